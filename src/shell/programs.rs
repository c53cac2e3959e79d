//! What the usual programs do with their arguments.

use std::sync::LazyLock;

use regex::Regex;

use super::options::{Arguments, Value, is_among};
use super::wrappers::{SHELL_OPTIONS, is_shell};
use super::{Command, Word};

/// What a command does with one of its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is the program that runs.
    Program,
    /// An interpreter runs it.
    Script,
    /// A known program reads this file, and fails without it.
    Read,
    /// It is created, changed or removed.
    Written,
    /// Only its name or its attributes are looked at, as by `test` and `ls`.
    Tested,
    /// We do not know what the program does with it.
    Argument,
    /// It goes into a variable, so any later command may use it.
    Value,
    /// It is not used as a file: an option, a pattern, or text to print.
    Text,
}

impl Role {
    pub fn is_run(self) -> bool {
        matches!(self, Role::Program | Role::Script)
    }
}

/// What a program is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It looks for files, or for lines in them.
    Search,
    /// It copies the files that it reads, and shows nothing of them.
    Copy,
    /// It fetches from the web.
    Fetch,
    /// The roles of its words say all that it does.
    Other,
    Unknown,
}

type Roles<'a> = Vec<(&'a Word, Role)>;

const BUILTINS: &str = ". : [ [[ alias bg break builtin caller cd command compgen complete continue coproc \
    declare dirs disown echo enable eval exec exit export false fc fg getopts hash help history jobs kill let \
    local mapfile popd printf pushd pwd read readarray readonly return set shift shopt source test times trap \
    true type typeset ulimit umask unalias unset wait";

pub fn is_builtin(name: &str) -> bool {
    is_among(name, BUILTINS)
}

/// Whether the command after `COMMAND &&` is sure to run.
pub fn always_succeeds(command: &Command) -> bool {
    let arguments: Vec<&str> = command.arguments.iter().map(|word| word.text.as_str()).collect();
    let succeeds = match command.name() {
        "" | ":" | "true" | "echo" | "printf" | "pwd" | "export" => true,
        "cd" => arguments == ["."],
        "ls" => arguments.iter().all(|word| is_among(word, ". -l -a -la -al")),
        _ => false,
    };
    succeeds && command.redirections.is_empty()
}

/// The names that a command looks for on PATH.
pub fn probed(command: &Command) -> Vec<&Word> {
    if !is_among(command.name(), "command which type hash") {
        return Vec::new();
    }
    Arguments::split(&command.arguments, "").operands
}

/// The purpose of a command, and the role of each of its arguments.
pub fn describe(command: &Command) -> (Purpose, Roles<'_>) {
    let words = &command.arguments[..];
    let (purpose, known) = if command.is_wrapper { wrapper(command) } else { by_name(command.name(), words) };
    let others = if purpose == Purpose::Unknown { Role::Argument } else { Role::Text };
    let mut roles: Roles = words.iter().map(|word| (word, others)).collect();
    for (word, role) in known {
        if let Some(index) = words.element_offset(word) {
            roles[index].1 = role;
        }
    }
    (purpose, roles)
}

fn wrapper(command: &Command) -> (Purpose, Roles<'_>) {
    if command.name() == "xargs" {
        let arguments = Arguments::split_leading(&command.arguments, "-a --arg-file");
        return (Purpose::Copy, option_files(&arguments, "-a --arg-file", Role::Read));
    }
    if is_shell(command.name()) {
        // The words after the script become its `$0`, `$1` and so on.
        let arguments = Arguments::split_leading(&command.arguments, SHELL_OPTIONS);
        return (Purpose::Other, all(arguments.operands.get(1..).unwrap_or_default(), Role::Value));
    }
    (Purpose::Other, Vec::new())
}

fn by_name<'a>(name: &str, words: &'a [Word]) -> (Purpose, Roles<'a>) {
    let operands = |with_value, role| all(&Arguments::split(words, with_value).operands, role);
    let roles = match name {
        "cat" | "tac" | "rev" | "less" | "more" | "wc" | "md5sum" | "sha1sum" | "sha256sum" | "sha512sum"
        | "cksum" | "comm" | "zcat" | "Get-Content" => operands("", Role::Read),
        "head" | "tail" | "strings" => operands("-n -c --lines --bytes", Role::Read),
        "nl" => operands("-b -d -f -h -i -l -n -s -v -w", Role::Read),
        "bat" => operands("-l -r -H --language --line-range --style", Role::Read),
        "cut" | "paste" => operands("-b -c -d -f --delimiter --fields", Role::Read),
        "fold" | "base64" => operands("-w --width --wrap", Role::Read),
        "od" | "hexdump" => operands("-A -j -N -t -n -s -e", Role::Read),
        "shasum" => operands("-a", Role::Read),
        "cmp" => operands("-i -n", Role::Read),
        "diff" => operands("-C -U -I -x -L -W -F --label --exclude --ignore-matching-lines", Role::Read),
        "sort" => sort(words),
        "uniq" | "xxd" => input_then_output(words),
        "sed" | "gsed" => sed(words),
        "awk" | "gawk" | "mawk" => awk(words),
        "jq" => jq(words),
        "tee" | "rm" | "unlink" => operands("", Role::Written),
        "touch" | "truncate" => operands("-d -r -t -s", Role::Written),
        "mv" => operands("-S", Role::Written),
        "test" | "[" | "[[" => test(words),
        "stat" | "du" | "file" => operands("-c -d --format --printf", Role::Tested),
        "cd" | "pushd" | "mkdir" | "rmdir" | "chmod" | "chown" | "realpath" | "readlink" => {
            operands("", Role::Tested)
        }
        "export" | "local" | "declare" | "readonly" | "typeset" | "set" => operands("", Role::Value),
        "" | "basename" | "dirname" | "which" | "sleep" | "date" | "seq" | "tr" | "uname" => Vec::new(),
        "cp" => return (Purpose::Copy, copy(words)),
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => return (Purpose::Search, grep(name, words)),
        "ls" | "tree" => return (Purpose::Search, operands("-I -L -P", Role::Tested)),
        "find" => return (Purpose::Search, find(words)),
        "fd" => return (Purpose::Search, Vec::new()),
        "curl" | "wget" => return (Purpose::Fetch, fetch(name, words)),
        "git" => return git(words),
        "." | "source" => return (Purpose::Unknown, script(words, "", "")),
        // These keep text to run later.
        "trap" | "alias" | "coproc" => return (Purpose::Unknown, Vec::new()),
        name if is_builtin(name) => Vec::new(),
        _ => return (Purpose::Unknown, interpreted(name, words)),
    };
    (Purpose::Other, roles)
}

fn all<'a>(words: &[&'a Word], role: Role) -> Roles<'a> {
    // A lone `-` is the standard input or output.
    words.iter().filter(|word| word.text != "-").map(|word| (*word, role)).collect()
}

/// The files that the listed options name.
fn option_files<'a>(arguments: &Arguments<'a>, list: &str, role: Role) -> Roles<'a> {
    let mut roles = Vec::new();
    for option in arguments.options.iter().filter(|option| is_among(&option.name, list)) {
        match option.value {
            Value::Next(file) => roles.extend(all(&[file], role)),
            Value::Attached(word) => roles.push((word, Role::Argument)),
            Value::None => {}
        }
    }
    roles
}

/// The operands without the first, which is a pattern or a program's text. If one of the options in `instead`
/// gives that text, all operands are returned.
fn after_pattern<'a, 'b>(arguments: &'b Arguments<'a>, instead: &str) -> &'b [&'a Word] {
    let patterns = usize::from(!arguments.has(instead));
    arguments.operands.get(patterns..).unwrap_or_default()
}

/// The words in which a program such as awk is told to open files or to run commands by itself.
fn opening_files<'a>(words: &'a [Word], sign: &Regex) -> Roles<'a> {
    words.iter().filter(|word| sign.is_match(&word.text)).map(|word| (word, Role::Argument)).collect()
}

fn sort(words: &[Word]) -> Roles<'_> {
    let arguments = Arguments::split(words, "-k -t -o -S -T --key --output");
    [all(&arguments.operands, Role::Read), option_files(&arguments, "-o --output", Role::Written)].concat()
}

fn input_then_output(words: &[Word]) -> Roles<'_> {
    let operands = Arguments::split(words, "-f -s -w -l -g").operands;
    let is_file = |word: &&Word| word.text != "-" && word.text.parse::<u64>().is_err();
    operands.into_iter().filter(is_file).zip([Role::Read, Role::Written]).collect()
}

fn sed(words: &[Word]) -> Roles<'_> {
    static FILE_COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[;\n{\d$/])\s*[rRwWe] ").expect("the pattern is valid"));
    let arguments = Arguments::split(words, "-e -f -l --expression --file");
    let in_place = arguments.has("-i --in-place");
    // The sed of macOS has an empty word after `-i`.
    let operands: Vec<&Word> =
        arguments.operands.iter().copied().filter(|word| !word.text.is_empty()).collect();
    let has_empty_script = !in_place && operands.len() < arguments.operands.len();
    let scripts = usize::from(!arguments.has("-e -f --expression --file") && !has_empty_script);
    let files =
        all(operands.get(scripts..).unwrap_or_default(), if in_place { Role::Written } else { Role::Read });
    [opening_files(words, &FILE_COMMAND), option_files(&arguments, "-f --file", Role::Script), files].concat()
}

fn awk(words: &[Word]) -> Roles<'_> {
    static FILE_COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"getline|system|[>|]\s*""#).expect("the pattern is valid"));
    let arguments = Arguments::split(words, "-F -v -f -i --file");
    let in_place = arguments.values("-i").any(|library| library.text == "inplace");
    let mut files =
        all(after_pattern(&arguments, "-f --file"), if in_place { Role::Written } else { Role::Read });
    files.retain(|(word, _)| !word.text.contains('='));
    [opening_files(words, &FILE_COMMAND), option_files(&arguments, "-f --file", Role::Script), files].concat()
}

fn jq(words: &[Word]) -> Roles<'_> {
    let mut roles = Vec::new();
    let mut operands = Vec::new();
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        match word.text.as_str() {
            "--arg" | "--argjson" => {
                rest.nth(1);
            }
            "--slurpfile" | "--rawfile" => roles.extend(rest.nth(1).map(|file| (file, Role::Read))),
            "--indent" | "-L" => {
                rest.next();
            }
            "--args" | "--jsonargs" => break,
            option if option.starts_with('-') => {}
            _ => operands.push(word),
        }
    }
    if let Some((filter, files)) = operands.split_first() {
        if Arguments::split(words, "").has("-f --from-file") {
            roles.push((filter, Role::Script));
        }
        roles.extend(all(files, Role::Read));
    }
    roles
}

fn test(words: &[Word]) -> Roles<'_> {
    let is_operator = |word: &Word| word.text.starts_with('-') || is_among(&word.text, "] ! = == != ( )");
    words.iter().filter(|word| !is_operator(word)).map(|word| (word, Role::Tested)).collect()
}

fn copy(words: &[Word]) -> Roles<'_> {
    let arguments = Arguments::split(words, "-t -S --target-directory");
    let mut roles = all(&arguments.operands, Role::Read);
    if arguments.has("-t --target-directory") {
        roles.extend(option_files(&arguments, "-t --target-directory", Role::Written));
    } else if let Some((_, role)) = roles.last_mut() {
        *role = Role::Written;
    }
    roles
}

fn grep<'a>(name: &str, words: &'a [Word]) -> Roles<'a> {
    let shared = "-e -f -m -A -B -C --regexp --file --max-count --context --after-context --before-context";
    let own = match name {
        "rg" => {
            "-g -t -T -r -j -M -E -d --glob --iglob --type --type-not --replace --max-depth --sort --color"
        }
        _ => "-d -D --include --exclude --exclude-dir",
    };
    let arguments = Arguments::split(words, &format!("{shared} {own}"));
    let role = if arguments.has("--files") { Role::Tested } else { Role::Read };
    let files = all(after_pattern(&arguments, "-e -f --regexp --file --files"), role);
    [option_files(&arguments, "-f --file", Role::Read), files].concat()
}

fn find(words: &[Word]) -> Roles<'_> {
    let folders = words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!']));
    folders.map(|folder| (folder, Role::Tested)).collect()
}

fn fetch<'a>(name: &str, words: &'a [Word]) -> Roles<'a> {
    let outputs = if name == "curl" { "-o --output" } else { "-O --output-document" };
    let mut roles = option_files(&Arguments::split(words, outputs), outputs, Role::Written);
    // Many other options name a file to send, as in `-d @notes.txt`.
    let may_be_file = |word: &&Word| !word.text.contains("://") || word.text.starts_with("file:");
    roles.splice(0..0, words.iter().filter(may_be_file).map(|word| (word, Role::Argument)));
    roles
}

/// git's subcommand, and the words after it.
fn git_action(words: &[Word]) -> Option<(&str, &[Word])> {
    let own = Arguments::split_leading(words, "-C -c --git-dir --work-tree");
    let action = own.operands.first()?;
    Some((&action.text, &words[words.len() - own.operands.len() + 1..]))
}

pub fn is_git_reader(words: &[Word]) -> bool {
    git_action(words).is_some_and(|(action, rest)| {
        is_among(action, "log show diff blame grep") && !Arguments::split(rest, "").has("--output")
    })
}

fn git(words: &[Word]) -> (Purpose, Roles<'_>) {
    let Some((action, rest)) = git_action(words) else { return (Purpose::Other, Vec::new()) };
    match action {
        "grep" => (Purpose::Search, Vec::new()),
        "rm" | "mv" => {
            let arguments = Arguments::split(rest, "");
            let role = if arguments.has("--cached -n --dry-run") { Role::Tested } else { Role::Written };
            (Purpose::Other, all(&arguments.operands, role))
        }
        "add" | "commit" | "status" | "tag" | "branch" | "init" | "ls-files" | "check-ignore"
        | "rev-parse" => {
            let arguments = Arguments::split(rest, "-m -F --message --file");
            let message = option_files(&arguments, "-F --file", Role::Argument);
            (Purpose::Other, [all(&arguments.operands, Role::Tested), message].concat())
        }
        _ => (Purpose::Unknown, Vec::new()),
    }
}

/// The script among the arguments, if the program is an interpreter.
fn interpreted<'a>(name: &str, words: &'a [Word]) -> Roles<'a> {
    if is_shell(name) {
        return script(words, SHELL_OPTIONS, "-c -s -n");
    }
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" => match words {
            [option, module, rest @ ..] if option.text == "-m" => interpreted(&module.text, rest),
            _ => script(words, "-c -m -W -X", "-c -m"),
        },
        "node" | "nodejs" | "tsx" | "ts-node" => {
            script(words, "-e -p -r --eval --print --require --import --loader", "-e -p --eval --print")
        }
        "ruby" => script(words, "-e -I -r -C", "-e"),
        "perl" => perl(words),
        "php" => script(words, "-r -d -c", "-r"),
        "lua" | "Rscript" => script(words, "-e", "-e"),
        "pytest" | "bats" => {
            all(&Arguments::split(words, "-k -m -p -c -o -W --rootdir --ignore").operands, Role::Script)
        }
        // These take other words before the script, as in `uv run python a.py`.
        "uv" | "poetry" | "pipenv" | "deno" | "bun" | "npx" | "go" | "pwsh" => {
            let is_script = |word: &&Word| {
                let extension = word.text.rsplit_once('.').map_or("", |(_, extension)| extension);
                is_among(extension, "py sh js mjs cjs ts go ps1")
            };
            let runs = is_among(name, "bun npx pwsh") || words.first().is_some_and(|word| word.text == "run");
            match words.iter().find(is_script) {
                Some(script) if runs => vec![(script, Role::Script)],
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}

fn perl(words: &[Word]) -> Roles<'_> {
    const WITH_VALUE: &str = "-e -E -I -M -m";
    let arguments = Arguments::split_leading(words, WITH_VALUE);
    if arguments.has("-i") && arguments.has("-e -E") {
        return all(&arguments.operands, Role::Written);
    }
    script(words, WITH_VALUE, "-e -E")
}

/// The first operand, unless one of the options in `instead` says where the program's text is.
fn script<'a>(words: &'a [Word], with_value: &str, instead: &str) -> Roles<'a> {
    let arguments = Arguments::split_leading(words, with_value);
    if arguments.has(instead) || arguments.has("--check") {
        return Vec::new();
    }
    all(arguments.operands.get(..1).unwrap_or_default(), Role::Script)
}
