use proptest::prelude::*;

use super::*;

/// Each command as its words, with `?` for what is unknown.
fn commands(text: &str) -> Vec<String> {
    let parsed = parse(text).unwrap_or_else(|_| panic!("cannot read {text:?}"));
    let with_program = parsed.commands.iter().filter(|command| command.program.is_some());
    let written = |command: &Command| {
        let words: Vec<&str> =
            command.program.iter().chain(&command.arguments).map(|word| &*word.text).collect();
        words.join(" ").replace(UNKNOWN, "?")
    };
    with_program.map(written).collect()
}

#[test]
fn every_command_is_found_and_nothing_else() {
    for (text, expected) in [
        ("true # later; cat notes.txt", &["true"][..]),
        ("a 'b c' \"d $e\" f\\ g é | h && (i; { j; }) &", &["a b c d ? f g é", "h", "i", "j"]),
        ("if a; then b; elif c; then d; else e; fi", &["a", "b", "c", "d", "e"]),
        ("for x in $(a); do b $x; done; while c; do d; done", &["a", "b ?", "c", "d"]),
        ("case $1 in a) b;; *) c;; esac; f() { g; }", &["b", "c", "g"]),
        (
            "a \"$(b \"$(c)\")\" `d` <(e) ${f:-$(g)} $((1 + $(h)))",
            &["c", "b ?", "d", "e", "g", "h", "a ? ? /dev/fd/63 ? ?"],
        ),
        ("( (a) ); (( $(b) > 1 )); [[ -f $(c) ]]", &["a", "b", "c", "[[ ?"]),
        ("cat <<'END'\nrm $(a)\nEND\ncat <<END\nit's $(b)\nEND", &["cat", "b", "cat"]),
        ("cat <<END > ${folder}/a\nb\nEND\nc", &["cat", "c"]),
        ("git commit -m \"$(cat <<'END'\n1) it's (new\nEND\n)\" && a", &["cat", "git commit -m ?", "a"]),
        ("a \\\n  b \\\n c $'d\\te'", &["a b c d\te"]),
        ("timeout -k 1 5 env -i A=1 nice -n 3 a b", &["timeout -k 1 5", "env -i", "nice -n 3", "a b"]),
        ("sudo -u me nohup time -p command a", &["sudo -u me", "nohup", "time -p", "command", "a"]),
        ("/bin/bash -lc \"a 'b c'; d $e\"", &["/bin/bash -lc a 'b c'; d ?", "a b c", "d ?"]),
        ("sh <<'END'\na\nEND\neval 'b c'", &["sh", "a", "eval b c", "b c"]),
        ("a | xargs -n1 b; xargs -I{} c {}.txt d", &["a", "xargs -n1", "b ?", "xargs -I{}", "c ?.txt d"]),
        ("find . -exec a {} \\; -print", &["find . -print", "a ?"]),
        ("a[1]=b c d[2] 99999999999>e", &["c d[2] 99999999999"]),
    ] {
        assert_eq!(commands(text), expected, "{text}");
    }
}

#[test]
fn programs_are_told_from_builtins_functions_and_probes() {
    let script =
        "#!/bin/sh\nf() { jq .; }\ncommand -v rg || which fd\ncd a && f | timeout 5 grep x; ./b; $c; jq";
    let parsed = parse(script).unwrap();
    assert_eq!(parsed.programs(), ["jq", "which", "timeout", "grep"]);
    assert_eq!(parsed.probed(), ["rg", "fd"]);
}

#[test]
fn each_path_has_its_role() {
    for (text, expected) in [
        ("./a.sh b", "Program a.sh, Argument b"),
        ("python3 -u -W ignore a.py b", "Argument -u, Argument -W, Argument ignore, Script a.py, Argument b"),
        ("bash -eo pipefail a.sh", "Argument -eo, Argument pipefail, Script a.sh"),
        ("uv run a.py", "Argument run, Script a.py"),
        ("grep -qm 1 a/b c d", "Read c, Read d"),
        ("grep -e a -f b c", "Read b, Read c"),
        ("head -n 5 a - > b 2>&1 < c", "Read a, Read c, Written b"),
        ("sed -n 1,5p a; sed -i '' s/x/y/ b", "Read a, Written b"),
        ("jq -e --arg x y .z a; awk -F , -f b x=1 c", "Read a, Script b, Read c"),
        ("diff -u a b; cmp -s c d; cp -r e f", "Read a, Read b, Read c, Read d, Read e, Written f"),
        ("test -f a && [ ! -e b ] && [[ -s c ]]", "Tested a, Tested b, Tested c"),
        ("echo a/b; git commit -m c/d", ""),
        ("cat /a ../b *.md $c \"$d/e\" '*'", "Read *"),
        (
            "cd a && cat b; (cd c; cat d); cat e; cd $f; cat g",
            "Tested a, Read a/b, Tested a/c, Read a/c/d, Read a/e, Read ?",
        ),
    ] {
        let parsed = parse(text).unwrap();
        let is_name = |named: &NamedPath| named.role == Role::Program && !named.word.text.contains('/');
        let files = parsed.paths().into_iter().filter(|named| named.role != Role::Text && !is_name(named));
        let roles =
            files.map(|named| format!("{:?} {}", named.role, named.after_cd().unwrap_or("?".to_owned())));
        assert_eq!(roles.collect::<Vec<_>>().join(", "), expected, "{text}");
    }
}

#[test]
fn a_command_that_may_not_run_is_marked() {
    for (text, expected) in [
        ("a; x", Runs::Always),
        ("a | x || b", Runs::Always),
        ("pwd && x && b", Runs::Always),
        ("if x; then a; fi", Runs::Always),
        ("(exit 0); x", Runs::Always),
        ("a && x", Runs::IfAllSucceeds),
        ("a || b && x | c", Runs::IfAllSucceeds),
        ("sh -c 'a && x'", Runs::IfAllSucceeds),
        ("set -eu; a; x; b", Runs::IfAllSucceeds),
        ("a || exit 1; x", Runs::IfAllSucceeds),
        ("a && x; b", Runs::Maybe),
        ("a && x || b", Runs::Maybe),
        ("true || x", Runs::Maybe),
        ("! (a && x)", Runs::Maybe),
        ("(a && x) | b", Runs::Maybe),
        ("exit; x", Runs::Maybe),
        ("if a; then x; fi", Runs::Maybe),
        ("f() { x; }", Runs::Maybe),
    ] {
        let parsed = parse(text).unwrap();
        let command = parsed.commands.iter().find(|command| command.name() == "x").unwrap();
        assert_eq!(command.runs, expected, "{text}");
    }
}

#[test]
fn output_that_goes_elsewhere_is_marked() {
    let is_captured = |text: &str| {
        let parsed = parse(text).unwrap();
        parsed.commands.iter().find(|command| command.name() == "x").unwrap().is_captured
    };
    for text in ["x", "a | x", "x 2>/dev/null", "x >&2", "a > b; x"] {
        assert!(!is_captured(text), "{text}");
    }
    for text in ["x | a", "x > a", "x &> a", "a=$(x)", "a <(x)", "{ x; } >> a", "timeout 5 x > a"] {
        assert!(is_captured(text), "{text}");
    }
}

#[test]
fn words_are_rewritten_in_their_places() {
    let text =
        "é 'a/b' \\\n  a/b \"$(x a/b)\" `x a/b` --in=\"a/b\" <<END >a/b # a/b\na/b\nEND\nsh -c 'x a/b'";
    let parsed = parse(text).unwrap();
    let named = parsed.paths().into_iter().filter(|named| named.path == "a/b");
    let edits = named.filter_map(|named| Some((named.word.span.clone()?, "N".to_owned()))).collect();
    assert_eq!(
        rewrite(text, edits),
        "é N \\\n  N \"$(x N)\" `x N` --in=N <<END >N # a/b\na/b\nEND\nsh -c 'x a/b'"
    );
}

#[test]
fn text_that_would_hang_or_crash_the_parser_is_refused_or_read() {
    for opener in [
        "(",
        "( ",
        "{ ",
        "$(",
        "\"$(",
        "${a:-",
        "${a[",
        "$((",
        "$[",
        "<(",
        "a[",
        "if ",
        "! ",
        "[[ ! ",
        "[[ ( ",
        "f() { ",
        "case a in a) ",
        "case a in b) ;; esac) ",
        "case a in a) echo esac; ",
        "coproc ",
        "eval ",
        "env ",
        "cd a; ",
        "[[ a =~ (",
        "while ",
        "<<a ",
        "`",
    ] {
        for times in [7, 30, 490, 1990, 100_000] {
            let _ = parse(&opener.repeat(times));
            let _ = parse(&format!("cat <<END\n{}\nEND", opener.repeat(times)));
        }
    }
    for (opener, closer) in
        [("$(", ")"), ("${a:-", "}"), ("{ ", "; }"), ("( ", " )"), ("case a in a) ", "\nesac")]
    {
        assert!(parse(&format!("{}a{}", opener.repeat(3), closer.repeat(3))).is_ok(), "{opener}");
        for times in [490, 1990] {
            assert!(
                parse(&format!("{}a{}", opener.repeat(times), closer.repeat(times))).is_err(),
                "{opener}"
            );
        }
    }
    for text in ["cat <<'' ", "cat <<\"\" \\", "$(cat <<  ", "a 'b", "a |", "$(cat <<E a)\nE\n"] {
        let _ = parse(text);
    }
    assert!(parse(&format!("[[ a{} ]]", " && a".repeat(12_000))).is_ok());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_is_read_or_refused(text in r#"(cat |sh -c |<<|\$\(|\$\{|case |[a2é'"`\\;&|<>(){}#\n -]){0,24}"#) {
        if let Ok(parsed) = parse(&text) {
            for span in parsed.paths().iter().filter_map(|named| named.word.span.clone()) {
                prop_assert!(text.get(span).is_some());
            }
        }
    }

    #[test]
    fn quoted_words_come_back_as_they_were(words in prop::collection::vec(r#"[aé'"`$\\;&|<>(){}*#\n ]{0,8}"#, 0..5)) {
        let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap();
        let parsed = parse(&format!("x {quoted}")).unwrap();
        prop_assert_eq!(parsed.commands.len(), 1);
        let read: Vec<_> = parsed.commands[0].arguments.iter().filter_map(Word::literal).collect();
        prop_assert_eq!(read, words);
    }
}

#[test]
fn only_one_program_with_plain_arguments_needs_no_shell() {
    let arguments = vec!["a b.py".to_owned(), r"C:\c".to_owned(), "why?".to_owned()];
    assert_eq!(
        super::plain_command("python3 'a b.py' 'C:\\c' \"why?\"\n"),
        Some(("python3".to_owned(), arguments))
    );
    for line in
        ["a | b", "a > b", "a; b", "a\nb", "a $B", "a $(b)", "a *.md", "a ~/b", "A=1 b", "! a", "cd a", ""]
    {
        assert_eq!(super::plain_command(line), None, "{line}");
    }
}
