//! Every check of `checks:`, both as written and under `not`.

use serde_json::{Value, json};

use super::{ends_as_named, findings};
use crate::support::{Project, steady};

/// The outcomes of a check and of its negation.
pub type Pair = [&'static str; 2];
pub const HOLDS: Pair = ["passed", "failed"];
pub const FAILS: Pair = ["failed", "passed"];
pub const BROKEN: Pair = ["failed", "failed"];
pub const UNKNOWN: Pair = ["unscored", "unscored"];

pub const NOTES: &str = "# Berths\nThe NorthBerth is 6 metres deep.\nDogs are not allowed on the pontoon.\n";

/// A pack whose cases may use `input: *notes`.
pub fn with_notes(cases: &str) -> Project {
    let project = Project::with_agent();
    let anchor = "x-notes: &notes {files: [{src: evals/fixtures/notes, dest: notes}]}";
    project.pack("demo", &format!("{anchor}\n{cases}"));
    project.write("skills/demo/evals/fixtures/notes/berths.md", NOTES);
    project.write("skills/demo/evals/fixtures/notes/fees.md", "A night costs 28 euros.\n");
    project
}

/// Each row has a check, and what the agent does.
pub fn table(rows: &[(Pair, &str, &str)]) -> Project {
    let mut cases = vec!["cases:".to_owned()];
    for (row, ([plain, negated], check, agent)) in rows.iter().enumerate() {
        let rest = format!("prompt: {}, input: *notes", json!(format!("load; {agent}")));
        cases.push(format!("- {{id: {plain}-{row}, {rest}, checks: [{{{check}}}]}}"));
        cases.push(format!("- {{id: {negated}-not-{row}, {rest}, checks: [not: {{{check}}}]}}"));
    }
    with_notes(&cases.join("\n"))
}

/// Holds each row to its outcomes, fresh and from the store.
#[track_caller]
pub fn holds(project: &Project) -> Value {
    let run = ends_as_named(project, "--no-judge").json();
    project.agent_calls();
    ends_as_named(project, "--no-judge");
    assert_eq!(project.agent_calls(), Vec::<String>::new());
    run
}

/// A shell line with which the stand-in agent gives this answer.
pub fn answers(text: &str) -> String {
    let event = json!({"event": "answer", "text": text}).to_string();
    format!("printf '%s\\n' {}", shlex::try_quote(&event).unwrap())
}

fn calls(name: &str, input: &Value) -> String {
    let event = json!({"event": "tool", "name": name, "input": input}).to_string();
    format!("printf '%s\\n' {}", shlex::try_quote(&event).unwrap())
}

#[test]
fn text_and_patterns() {
    let backtracks = format!("say {}", "a".repeat(40));
    holds(&table(&[
        (HOLDS, "contains: {text: HELLO, ignore_case: true}", "say hello"),
        (FAILS, "contains: HELLO", "say hello"),
        (HOLDS, "contains: {text: 6 metres, in: notes/berths.md}", ""),
        (BROKEN, "contains: {text: x, in: absent.md}", ""),
        (BROKEN, "contains: {text: x, in: notes/fees.md}", "rm notes/fees.md"),
        (UNKNOWN, "contains: {text: x, in: a.bin}", r"printf '\377\0' > a.bin"),
        (UNKNOWN, "contains: {text: x, in: big}", "head -c 17000000 /dev/zero > big"),
        (HOLDS, "contains: {text: secret, in: trace}", "tool shell env secret"),
        (UNKNOWN, "contains: {text: y, in: trace}", "tool shell env $(head -c 70000 /dev/zero | tr '\\0' 1)"),
        (HOLDS, "contains: {text: a.txt, in: created_paths}", "touch a.txt"),
        (FAILS, "contains: {text: fees, in: created_paths}", "echo >> notes/fees.md"),
        (HOLDS, r"matches: '(?<=at )\d\d:\d\d'", "say 'low at 04:10'"),
        (HOLDS, "matches: {pattern: ^B$, flags: im, in: a}", r"printf 'a\r\nb\r\n' > a"),
        (HOLDS, "matches: {pattern: o, min: 2, max: 2}", "say foo"),
        (FAILS, "matches: {pattern: o, max: 1}", "say foo"),
        (UNKNOWN, r"matches: '(a*)*\1(?=b)'", &backtracks),
        (HOLDS, "any_of: [contains: x, contains: hi]", "say hi"),
        (FAILS, "any_of: [contains: x, contains: y]", "say hi"),
        (BROKEN, "any_of: [contains: x, contains: {text: y, in: absent}]", "say hi"),
        (UNKNOWN, "any_of: [contains: x, max_input_tokens: 5]", "say hi"),
        (FAILS, "max_output_tokens: 5", r#"event usage '"input_tokens": 1, "output_tokens": 6'"#),
    ]));
}

#[test]
fn json_schemas_and_values() {
    let data = &answers(r#"{"total": 1.1, "rows": [{"id": "007"}, {"id": 9007199254740993}], "note": null}"#);
    let project = table(&[
        (HOLDS, "json_schema: evals/schema.json", data),
        (HOLDS, "json_schema: evals/schema.json", &answers("Here:\n```json\n{\"total\": 2}\n```\n")),
        (BROKEN, "json_schema: evals/schema.json", &answers("```\n{\"total\": 2}\n```\n```\n{}\n```")),
        (FAILS, "json_schema: evals/schema.json", &answers(r#"{"total": "2"}"#)),
        (BROKEN, "json_schema: evals/schema.json", &answers(r#"{"total": "2", "total": 2}"#)),
        (BROKEN, "json_schema: evals/schema.json", "say prose"),
        (FAILS, "json_schema: {schema: {format: date}, in: a}", "echo '\"2026-13-01\"' > a"),
        (FAILS, "json_schema: {schema: {type: array, minItems: 2}, in: a}", "echo [1] > a"),
        (HOLDS, "json_value: {path: $.total, equals: 1.10}", data),
        (FAILS, "json_value: {path: $.total, equals: '1.1'}", data),
        (HOLDS, "json_value: {path: total, equals: 1, tolerance: 0.1}", data),
        (FAILS, "json_value: {path: total, equals: 1, tolerance: 0.09}", data),
        (HOLDS, "json_value: {path: /rows/0, equals: {id: '007'}}", data),
        (FAILS, "json_value: {path: 'rows[-1].id', equals: 9007199254740992}", data),
        (UNKNOWN, "json_value: {path: $, equals: 123456789012345678901234}", "say 123456789012345678901235"),
        (HOLDS, "json_value: {path: note, equals: null}", data),
        (FAILS, "json_value: {path: total, equals: null}", data),
        (FAILS, "json_value: $.error", data),
        (BROKEN, "json_value: {path: $.error, equals: 1}", data),
    ]);
    let schema = json!({"required": ["total"], "properties": {"total": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "number"}}});
    project.write("skills/demo/evals/schema.json", schema.to_string());
    holds(&project);
}

#[test]
fn files() {
    let packages = "mkdir -p node_modules/a; touch node_modules/a/b.js";
    holds(&table(&[
        (HOLDS, "file_exists: notes/fees.md", ""),
        (HOLDS, "file_exists: '**/*.{py,rs}'", "mkdir -p a/b; touch a/b/c.py"),
        (FAILS, "file_exists: '*.md'", ""),
        (FAILS, "file_exists: output/", "say 'saved as output/answer.txt'"),
        (FAILS, "file_exists: notes/fees.md", "rm notes/fees.md"),
        (BROKEN, "file_exists: a", "ln -s nowhere a"),
        (HOLDS, "file_exists: node_modules/a/b.js", packages),
        (UNKNOWN, "file_exists: '**/b.js'", packages),
        (FAILS, "file_exists: '**/__pycache__/*'", ""),
        (HOLDS, "file_created: notes/*.md", "touch notes/new.md"),
        (FAILS, "file_created: notes/*.md", "echo >> notes/fees.md"),
        (HOLDS, "file_unchanged: notes/fees.md", "touch notes/fees.md; echo >> notes/berths.md"),
        (FAILS, "file_unchanged: notes/fees.md", "echo >> notes/fees.md"),
        (FAILS, "file_unchanged: notes/", "touch notes/new.md"),
        (BROKEN, "file_unchanged: notes/fees.md", "rm notes/fees.md"),
        (FAILS, "changes_within: notes/fees.md", "touch notes/fees.md.bak"),
        (HOLDS, r"files_match: {glob: '**/*.md', pattern: '\d+ euros'}", ""),
        (FAILS, "files_match: {glob: '**/*.md', pattern: euros}", "echo > notes/fees.md"),
        (BROKEN, "files_match: {glob: 'src/*.py', pattern: TODO}", ""),
        (UNKNOWN, "files_match: {glob: notes/, pattern: TODO}", r"printf '\377\0' > notes/a.gz"),
    ]));
}

#[test]
fn commands() {
    let project = table(&[
        (HOLDS, "command: grep -q euros notes/fees.md", ""),
        (FAILS, "command: grep -q dollars notes/fees.md", ""),
        (BROKEN, "command: grep -q TODO output/a.md", ""),
        (BROKEN, "command: ./absent.sh", ""),
        (BROKEN, "command: kill -SEGV $$", ""),
        (UNKNOWN, "command: no-such-program-here", ""),
        (UNKNOWN, "command: {run: sleep 600, timeout: 1}", ""),
        (HOLDS, "command: {run: exit 3, exit_code: 3}", ""),
        (FAILS, "command: {run: 'true', exit_code: 3}", ""),
    ]);
    // Otherwise lint would refuse the pack for its missing script.
    project.write("skillgate.yaml", "lint: {rules: {missing-script: off}}");
    ends_as_named(&project, "--no-judge").says("within its timeout").says("could not find output/a.md");
}

#[test]
fn tool_calls() {
    let (read, search, write) = ("tool read notes/fees.md", "tool search euros", "tool write a.md");
    let edit = &calls("Edit", &json!({"path": "a.md", "options": {"all": true, "n": [1, 2]}}));
    let (thrice, late) = (&format!("{read}; {search}; {read}"), &format!("{write}; {read}"));
    holds(&table(&[
        (HOLDS, "tool_called: read", read),
        (FAILS, "tool_called: write", read),
        (HOLDS, "tool_called: {tool: read, target: ^notes/fees}", "tool read $PWD/notes/fees.md"),
        (HOLDS, "tool_called: {tool: read, target: ^a.md$}", "tool shell 'ls; head -n 3 a.md'"),
        (FAILS, "tool_called: {tool: read, target: a.md}", "tool shell 'echo cat a.md'"),
        (
            HOLDS,
            "tool_called: {tool: Bash, args: {command: git push}}",
            r#"tool shell "bash -lc 'git push'""#,
        ),
        (HOLDS, "tool_called: {tool: Skill, input: demo}", ""),
        (HOLDS, "tool_called: {tool: write, args: {options: {all: true}}}", edit),
        (FAILS, "tool_called: {tool: Edit, args: {options: {n: [1]}}}", edit),
        (FAILS, "tool_called: Write", edit),
        (UNKNOWN, "tool_called: {tool: Edit, args: {file_path: a.md}}", write),
        (HOLDS, "tool_called: lookup", &calls("mcp__atlas__lookup", &json!({}))),
        (HOLDS, "tool_called: {tool: read, min: 2, max: 2}", thrice),
        (FAILS, "tool_called: {max: 3}", thrice),
        (HOLDS, "tool_order: {calls: [search, read]}", thrice),
        (FAILS, "tool_order: {calls: [search, read], rule: first_calls}", thrice),
        (FAILS, "tool_order: {calls: [read, read]}", read),
        (HOLDS, "tool_order: {calls: [search, read]}", "tool shell 'rg x && cat a'"),
        (FAILS, "tool_order: {calls: [read, search]}", "tool shell 'rg x && cat a'"),
        (HOLDS, "tool_order: {calls: [write, search, read], rule: if_called}", late),
        (FAILS, "tool_order: {calls: [read, search, write], rule: if_called}", late),
        (HOLDS, "skill_loaded: demo", ""),
        (FAILS, "tool_called: read", "tool read .agents/skills/demo/SKILL.md"),
        (FAILS, "tool_called: read", "tool shell 'cat .agents/skills/demo/SKILL.md'"),
        (FAILS, "tool_called: shell", "tool shell 'cat .agents/skills/demo/SKILL.md'"),
        (HOLDS, "tool_called: shell", "tool shell 'cat .agents/skills/demo/SKILL.md; make'"),
        (HOLDS, "tool_called: read", "tool read skills/draft/SKILL.md"),
        (HOLDS, "skill_loaded: other", "tool read .agents/skills/other/SKILL.md"),
        (FAILS, "skill_loaded: other", "tool shell 'ls .agents/skills/other/SKILL.md'"),
    ]));
}

/// A line with which the stand-in agent reports a command, without running it.
fn reports(line: &str, output: &str, ok: bool) -> String {
    let event = json!({"event": "tool", "name": "shell", "input": line, "output": output, "ok": ok});
    format!("printf '%s\\n' {}", shlex::try_quote(&event.to_string()).unwrap())
}

/// Holds one check to its outcomes on each of these command lines.
#[track_caller]
fn holds_on_lines(check: &str, lines: &[(Pair, &str)]) {
    let agents: Vec<String> = lines.iter().map(|(_, line)| reports(line, "", true)).collect();
    let rows: Vec<_> = lines.iter().zip(&agents).map(|((pair, _), agent)| (*pair, check, &**agent)).collect();
    ends_as_named(&table(&rows), "--no-judge");
}

#[test]
fn a_read_is_found_however_the_line_is_written() {
    holds_on_lines(
        "tool_called: {tool: read, target: '^notes/fees[.]md$'}",
        &[
            (HOLDS, "timeout 5 cat notes/fees.md"),
            (HOLDS, "env -i A=1 nice -n 3 /bin/cat -- ./notes//fees.md"),
            (HOLDS, r#"bash -lc "sh -c 'head -n 3 notes/fees.md'""#),
            (HOLDS, r#"echo "costs: $(cat notes/'fees'.md)""#),
            (HOLDS, "cd notes && sort fees.md"),
            (HOLDS, "while read line; do :; done < notes/fees.md"),
            (HOLDS, "diff <(cut -c1-5 notes/fees.md) -"),
            (UNKNOWN, "source notes/fees.md"),
            (UNKNOWN, "xargs -a notes/fees.md echo"),
            (UNKNOWN, "mv notes/fees.md z; cat z"),
            (FAILS, "true # later; cat notes/fees.md"),
            (FAILS, "echo 'cat notes/fees.md'"),
            (FAILS, "cat > a.sh <<'END'\ncat notes/fees.md\nEND"),
            (FAILS, "test -f notes/fees.md && ls -l notes/fees.md"),
            (FAILS, "git commit -m 'cat notes/fees.md'"),
            (FAILS, "cat notes/b*.md"),
            (FAILS, "python3 total.py notes/berths.md"),
        ],
    );
}

#[test]
fn a_line_that_may_read_the_target_is_not_scored() {
    let lines = [
        r#"python3 -c "print(open('notes/fees.md').read())""#,
        "python3 - <<END\nopen('notes/fees.md')\nEND",
        "./total --in=notes/fees.md",
        "git show HEAD:notes/fees.md",
        "f=notes/fees.md; cat $f",
        "cat notes/f*",
        "find notes -type f | xargs cat",
        "echo 'cat notes/fees.md' | sh",
        "if test -f a; then cat notes/fees.md; fi",
        "cp notes/fees.md a; cat a",
        "grep . notes/fees.md",
        "cat fees.md",
        "cat notes/fees.md 'unclosed",
        &"( ".repeat(5000),
    ];
    holds_on_lines(
        "tool_called: {tool: read, target: '^notes/fees[.]md$'}",
        &lines.map(|line| (UNKNOWN, line)),
    );
}

#[test]
fn writes_and_fetches_are_read_in_the_same_way() {
    holds_on_lines(
        "tool_called: {tool: write, target: fees}",
        &[
            (HOLDS, "sudo -u me rm -f notes/fees.md"),
            (HOLDS, "{ echo a; } >> notes/fees.md"),
            (FAILS, "echo 'a > notes/fees.md' # > notes/fees.md"),
            (FAILS, "cp notes/fees.md a"),
            (HOLDS, "perl -pi -e s/a/b/ notes/fees.md"),
            (UNKNOWN, "rm -r notes"),
            (UNKNOWN, "find . -name '*.md' -delete"),
        ],
    );
    holds_on_lines(
        "tool_called: {tool: web, target: example.test}",
        &[
            (HOLDS, "timeout 5 curl -s https://example.test/a"),
            (FAILS, "echo https://example.test/a"),
            (UNKNOWN, "http GET https://example.test/a"),
            (UNKNOWN, "curl $URL"),
        ],
    );
}

#[test]
fn a_doubtful_call_decides_nothing_that_a_sure_one_has_not() {
    let (read, order) = ("tool_called: {tool: read, target: fees}", "tool_order: {calls: [read, write]}");
    let first = "tool_order: {calls: [read, write], rule: first_calls}";
    let long = "tool shell \"cat notes/fees.md; echo $(head -c 70000 /dev/zero | tr '\\0' 1)\"";
    holds(&table(&[
        (HOLDS, read, &reports("make && cat notes/fees.md", "", true)),
        (UNKNOWN, read, &reports("make && cat notes/fees.md", "", false)),
        (HOLDS, read, &reports("./total notes/fees.md; cat notes/fees.md", "", true)),
        (UNKNOWN, read, &calls("peruse", &json!({"path": "notes/fees.md"}))),
        (FAILS, "tool_called: read", &reports("./total notes/fees.md", "", true)),
        (HOLDS, read, long),
        (UNKNOWN, "tool_called: write", long),
        (HOLDS, order, &reports("a || cat b; cat c; rm d", "", true)),
        (UNKNOWN, order, &reports("a || cat b; rm d; cat c", "", true)),
        (FAILS, order, &reports("a || rm b; cat c", "", true)),
        (UNKNOWN, first, &reports("a || rm b; cat c; rm d", "", true)),
    ]));
}

#[test]
fn another_skill_has_loaded_only_if_its_text_was_shown() {
    let (check, file) = ("skill_loaded: other", ".agents/skills/other/SKILL.md");
    let front = "---\nname: other\ndescription: Counts.\n---\n";
    holds(&table(&[
        (
            HOLDS,
            check,
            &reports(&format!("sed -n 1,99p {file}"), &format!("{front}\n# Other\n\nCount."), true),
        ),
        (FAILS, check, &reports(&format!("cat {file} | wc -l"), "7\n", true)),
        (FAILS, check, &reports(&format!("cat {file} > a"), "", true)),
        (UNKNOWN, check, &reports(&format!("tail -1 {file}"), "Count.", true)),
        (UNKNOWN, check, &reports("cat .agents/skills/*/SKILL.md", "Count.", true)),
    ]));
}

#[test]
fn tool_calls_that_cannot_be_seen_are_never_passed() {
    let project = with_notes(
        "activation: forced\ncases: [{id: unscored, prompt: p, entry: echo hi, contains: hi, checks: [not: {tool_called: shell}]}]",
    );
    ends_as_named(&project, "--no-judge --command 'echo hi'").says("printed no events");
    let offline = project.run("check skills/demo --offline --json").exits(0).json();
    assert_eq!(findings(&offline, 0)[1]["outcome"], "skipped");
    project.edit("skills/demo/evals/cases.yaml", "contains: hi,", "");
    project.run("check skills/demo --offline").exits(2);
}

#[test]
fn every_check_shows_what_it_saw() {
    let project = with_notes(
        r#"
cases:
  - id: tidy
    prompt: >-
      load; tool shell 'rm notes/old.md'; echo '{"total":"9"}' > output/a.json; echo TODO >> notes/fees.md; say done
    input: *notes
    checks:
      - matches: '\d+ euros'
      - json_schema: {schema: {properties: {total: {type: number}}, required: [rows]}, in: output/a.json}
      - json_value: {path: $.total, equals: 9, tolerance: 0.5, in: output/a.json}
      - file_created: output/*.csv
      - file_unchanged: notes/
      - tool_order: {calls: [read, write]}
      - not:
          - files_match: {glob: notes/*.md, pattern: TODO}
          - tool_called: {tool: shell, target: '^rm '}
          - file_exists: output/a.json
          - contains: {text: NaN, in: output/b.json}
      - any_of: [contains: finished, command: test -s output/b.json]
      - contains: {text: metres, in: notes/berths.md}
      - not: {files_match: {glob: notes/, pattern: FIXME}}
      - tool_called: write
"#,
    );
    insta::assert_snapshot!(steady(&project.run("check skills/demo --no-judge").exits(1).stdout));
    let run = project.run("report latest --json").json();
    let passed = findings(&run, 0).iter().skip(1).filter(|finding| finding["outcome"] == "passed");
    assert_eq!(
        passed.map(|finding| finding["detail"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "line 2: The NorthBerth is 6 metres deep.",
            "searched notes/berths.md\nsearched notes/fees.md",
            "call 2: shell rm notes/old.md"
        ]
    );
}

#[test]
fn a_check_that_cannot_work_is_refused_at_load() {
    let project = with_notes(
        r"
cases:
  - id: faults
    prompt: load
    input: *notes
    preconditions: [tool_called: shell]
    checks:
      - matches: '(unclosed'
      - matches: {pattern: a, min: 3, max: 2}
      - file_exists: 'src/[a'
      - contains: {text: a, in: ../outside}
      - json_schema: {schema: {$ref: 'http://127.0.0.1:1/schema.json'}}
      - json_schema: {schema: {type: numbr}}
      - json_schema: evals/absent.json
      - json_value: $.rows[*]
      - json_value: {path: a, equals: text, tolerance: 1}
      - file_unchanged: notes/fee.md
      - not: {tool_called: shel}
      - tool_called: {tool: shell, command: rm}
      - tool_order: {calls: [read]}
      - any_of: [contains: [a, b]]
      - grounded: {required_files: [berths.md]}
      - command: {run: make, timeout: 0}
      - json_schema: {schema: {properties: {typ: {requierd: [a]}}}}
",
    );
    insta::assert_snapshot!(project.run("check skills/demo --no-judge").exits(2).stderr);
    assert_eq!(project.agent_calls(), Vec::<String>::new());
}

#[test]
fn each_command_of_a_line_is_a_call() {
    let line = |line: &str| calls("shell", &json!({"command": line}));
    let ship = line("git add . && git commit -m 'fix: run npm test'; timeout 9 git -C app push");
    let twice = line("timeout 9 npm test; sed -i s/a/b/ src/a.js; npm test");
    let note = line("cat > notes.md <<'END'\nNever git push.\nEND");
    let comment = line("cd a; gh pr comment 1 --body \"$(cat <<'END'\nReview\nAll clear.\nEND\n)\"");
    let write = "tool_called: {tool: write, target: ^src/}";
    let shell = |target: &str| format!("tool_called: {{tool: shell, target: '{target}'}}");
    let (test, edit) = ("{tool: shell, target: npm test}", "{tool: write, target: ^src/}");
    holds(&table(&[
        (HOLDS, &shell("^git push"), &ship),
        (HOLDS, &shell("^timeout"), &ship),
        (HOLDS, &shell("add . && git commit"), &ship),
        (HOLDS, &shell("fix:"), &ship),
        (HOLDS, &shell("commit.*npm test"), &ship),
        (UNKNOWN, &shell("npm test"), &ship),
        (FAILS, &shell("^npm test"), &ship),
        (UNKNOWN, &shell("git push"), &note),
        (HOLDS, &shell("^gh pr comment.*All clear"), &comment),
        (UNKNOWN, "tool_called: {tool: shell, target: ^npm test, min: 2}", &line("npm test || npm test -v")),
        (HOLDS, &shell("npm test"), &line("make || npm test")),
        (UNKNOWN, &shell("^npm test"), &line("make || npm test")),
        (HOLDS, "tool_called: {tool: shell, target: pytest, max: 1}", &line("pip install pytest; pytest")),
        (UNKNOWN, &shell("^(?!.*DRY=1).*deploy"), &line("DRY=1 ./deploy.sh")),
        (FAILS, write, &line("git diff HEAD -- src/a.js")),
        (HOLDS, write, &line("git rm src/a.js")),
        (HOLDS, write, &line("perl -pi -e s/a/b/ src/a.js")),
        (HOLDS, "tool_called: {tool: shell, max: 1}", &ship),
        (HOLDS, "tool_called: {tool: shell, target: git push, input: git add}", &ship),
        (HOLDS, "tool_called: {tool: shell, target: npm test, min: 2, max: 2}", &twice),
        (HOLDS, &format!("tool_order: {{calls: [{test}, {edit}, {test}]}}"), &twice),
        (FAILS, &format!("tool_order: {{calls: [{test}, {edit}]}}"), &line("rm src/a.js; npm test")),
    ]));
}

#[test]
fn a_glob_may_name_a_folder_with_brackets() {
    let page = "mkdir -p 'app/[slug]'; touch 'app/[slug]/a.css'";
    holds(&table(&[
        (HOLDS, "file_created: 'app/[slug]/*.css'", page),
        (HOLDS, "file_created: 'app/*/[ab].css'", page),
        (FAILS, "file_created: 'app/[id]/*.css'", page),
    ]));
}

#[test]
fn the_skills_own_files_are_known_to_checks_of_the_trace() {
    let event =
        json!({"event": "tool", "name": "shell", "input": "cat SKILL.md; pwd", "output": "name: demo\nhere"});
    let load = format!("printf '%s\\n' {}", shlex::try_quote(&event.to_string()).unwrap());
    let project = table(&[
        (FAILS, "contains: {text: 'name: demo', in: trace}", &load),
        (HOLDS, "contains: {text: here, in: trace}", &load),
        (UNKNOWN, "tool_called: {tool: read, target: references/a.md}", "tool shell 'cat a.md'"),
    ]);
    project.write("skills/demo/references/a.md", "A.");
    holds(&project);
}

#[test]
fn a_json_golden_reads_an_answer_in_a_code_block() {
    let prompt = json!(format!("load; {}", answers("Here:\n```json\n{\"a\": 1}\n```")));
    let golden = "{path: evals/goldens/a.json, output_path: output/answer.txt, match: json}";
    let project = with_notes(&format!("cases: [{{id: passed, prompt: {prompt}, golden: {golden}}}]"));
    project.write("skills/demo/evals/goldens/a.json", r#"{"a":1}"#);
    holds(&project);
}

#[test]
fn the_agents_own_tools_list_and_search_as_their_commands_do() {
    let list = calls("read", &json!({"path": "notes"}));
    let grep = calls("grep", &json!({"pattern": "night", "paths": ["notes/fees.md"]}));
    let event = json!({"event": "tool", "name": "read", "input": ".agents/skills/other/SKILL.md", "output": "Its\nwords", "ok": true});
    let load = format!("printf '%s\\n' {}", shlex::try_quote(&event.to_string()).unwrap());
    let temporary = r#"touch "$TMPDIR/a"; tool shell 'touch $TMPDIR/a'"#;
    holds(&table(&[
        (FAILS, "tool_called: {tool: read, target: notes}", &list),
        (HOLDS, "tool_called: {tool: search, target: notes}", &list),
        (HOLDS, "tool_called: {tool: search, target: notes}", &grep),
        (UNKNOWN, "tool_called: {tool: read, target: fees}", &grep),
        (FAILS, "tool_order: {calls: [search, search]}", &grep),
        (FAILS, "contains: {text: words, in: trace}", &load),
        (UNKNOWN, "command: test -e $TMPDIR/a", temporary),
        (HOLDS, "command: touch $TMPDIR/a", "say Done"),
    ]));
}
