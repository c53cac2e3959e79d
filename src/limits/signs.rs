//! The words in which shells, interpreters, sandboxes and agents say that something is missing or refused.

use std::sync::LazyLock;

use regex::Regex;

use super::{Access, pack_text};
use crate::harness::ToolKind;
use crate::record::{Limit, LimitKind, ServiceOutput, Tool, ToolCall};

/// The most matches of one pattern in one result.
const MAX_MATCHES: usize = 20;

/// What git says when it cannot write to the repository that it pushes to. It does not give the cause.
pub const REFUSED_PUSH: &str = "unable to create temporary object directory";
/// Claude Code's sandbox keeps this folder read-only, and no setting changes that.
pub const WORKTREES: &str = ".git/worktrees";

const FAILED_CONNECTION: &str = "Could not resolve host|Failed to connect to |Failed to establish a new connection\
    |getaddrinfo E[A-Z_]+|Temporary failure in name resolution|Name or service not known|nodename nor servname\
    |[Nn]etwork is unreachable|dial tcp|dns error|from versions: none|error NU1301";

/// Something that may be a limit.
#[derive(Clone)]
pub struct Sign {
    pub limit: Limit,
    /// `None` if it was observed, and not read in what a command printed.
    pub words: Option<Words>,
    /// The agent only asked whether the program is there.
    pub is_probe: bool,
}

#[derive(Clone)]
pub struct Words {
    /// The part that made it a sign.
    pub phrase: String,
    pub line: String,
}

/// Where a sign can be a limit.
#[derive(Clone, Copy)]
enum When {
    Always,
    Sandboxed,
    NetworkDenied,
    /// The network is denied, and so is the address on the sign's line.
    AddressDenied,
    /// The sandbox refuses even the sockets through which Node talks to its child processes.
    SocketsDenied,
    ServicesBehindProxy,
}

/// The sandboxes of Claude Code and Codex guard these paths. Any other file is denied by its own mode.
macro_rules! guarded_path {
    () => {
        concat!(
            r"\.(?:bashrc|bash_profile|zshrc|zprofile|profile|gitconfig|gitmodules|mcp\.json|ripgreprc|vscode|idea",
            "|aws|codex",
            r"|claude/(?:settings|hooks|agents|commands|output-styles|routines|workflows|launch|loop|scheduled_tasks))\b",
        )
    };
}

/// The sandbox mounts a device on a guarded path, so the error depends on what the command tried.
macro_rules! refusal_of_guarded_path {
    () => {
        "(?:[Pp]ermission denied|[Nn]ot a directory|[Ff]ile (?:already )?exists|[Rr]esource busy)"
    };
}

/// A pattern's group is the sign's subject. Without one, the whole line is. On a line, the first sign counts.
const PATTERNS: &[(LimitKind, When, &str)] = &[
    // zsh; then bash and dash; then programs that start another; then Python, Node, Go and Windows.
    (LimitKind::Program, When::Always, r"command not found: ([\w.+-]+)\r?$"),
    (LimitKind::Program, When::Always, r"(?:^|: )([\w.+-]+): command not found\r?$"),
    (LimitKind::Program, When::Always, r": \d+: (?:(?:eval|exec): )?([\w.+-]+): not found\r?$"),
    (
        LimitKind::Program,
        When::Always,
        r"(?:env|xargs|make(?:\[\d+\])?|failed to run command):? ['‘]?([\w+-][\w.+-]*)['’]?: No such file",
    ),
    (
        LimitKind::Program,
        When::Always,
        r"_execute_child\r?\n(?:.*\n){0,3}FileNotFoundError: .*directory: '([\w.+-]+)'",
    ),
    (LimitKind::Program, When::Always, r"spawn(?:Sync)? ([\w.+-]+) ENOENT"),
    (LimitKind::Program, When::Always, r#"exec: "([\w.+-]+)": executable file not found"#),
    (LimitKind::Program, When::Always, r"'([\w.+-]+)' is not recognized as"),
    // By its whole path, in a folder where programs are installed.
    (
        LimitKind::Program,
        When::Always,
        r"\d: (/(?:\S*/)?(?:s?bin|\.[\w-]+)/[\w.+-]+): (?:No such file|not found)",
    ),
    // git says the same of a typo, so only its well-known additions count.
    (
        LimitKind::Package,
        When::Always,
        r"git: '(lfs|filter-repo|flow|crypt|subtree|svn|annex)' is not a git command",
    ),
    // Python, Node, Ruby, Perl, R, the dynamic linker and Playwright.
    (LimitKind::Package, When::Always, r"ModuleNotFoundError: No module named '([\w.]+)'"),
    (LimitKind::Package, When::Always, r"python[\d.]*(?:\.exe)?: No module named ([\w.]+)\r?$"),
    (LimitKind::Package, When::Always, r"Error.*: Cannot find (?:module|package) '(@?[\w-][\w./-]*)'"),
    (LimitKind::Package, When::Always, r"cannot load such file -- (\w[\w/-]*) \(LoadError\)"),
    (LimitKind::Package, When::Always, r"Can't locate \S+ in @INC \(you may need to install the ([\w:]+) "),
    // Windows has a `python3` on PATH that says only this.
    (LimitKind::Package, When::Always, r"^(Python) was not found; run without arguments"),
    (LimitKind::Package, When::Always, r"there is no package called ['‘]([\w.]+)['’]"),
    (LimitKind::Package, When::Always, r"(lib[\w.+-]+): cannot open shared object file"),
    (LimitKind::Package, When::Always, r"Executable doesn't exist at \S*ms-(playwright)"),
    // Codex loads a skill by reading its file.
    (LimitKind::Skill, When::Always, r"(?:\.\.|skills)/([\w-]+)/SKILL\.md['’]?: No such file"),
    // Claude Code adds this to a command's result.
    (LimitKind::Network, When::NetworkDenied, r"^deny network-outbound "),
    // Codex says this where its proxy is in use.
    (LimitKind::Network, When::NetworkDenied, r#"^Network access to "[^"]*" was blocked"#),
    // A client that ignores the proxy finds only the sandbox's own loopback.
    (
        LimitKind::Service,
        When::ServicesBehindProxy,
        r"[Cc]onnection refused|ECONNREFUSED|ConnectException|fetch failed|(?:Failed to|Cannot) connect to (?:host )?(?:127\.0\.0\.1|localhost)",
    ),
    // Codex's sandbox refuses to make a socket, and each program has its own words for that.
    (LimitKind::Network, When::NetworkDenied, r"(?:connect|listen) EPERM|urlopen error \[Errno 1\]"),
    (LimitKind::Network, When::SocketsDenied, r"spawn(?:Sync)? (?:\S+ )?EPERM"),
    // `node --test` names a whole file as the failed test when it gets no report from that file's process.
    (LimitKind::Network, When::SocketsDenied, r"^(?:not ok \d+ -|✖) \S+\.[cm]?[jt]s(?: \(|\r?$)"),
    (LimitKind::Network, When::NetworkDenied, r"socket: [Oo]peration not permitted"),
    (LimitKind::Network, When::NetworkDenied, r"socket\.py.*\n(?:.*\n){0,3}PermissionError: \[Errno 1\]"),
    (LimitKind::Network, When::AddressDenied, FAILED_CONNECTION),
    (
        LimitKind::Offline,
        When::Always,
        "Temporary failure in name resolution|getaddrinfo EAI_AGAIN|[Nn]etwork is unreachable",
    ),
    (LimitKind::Sandbox, When::Sandboxed, r"[Rr]ead-only file system|[Oo]peration not permitted"),
    (LimitKind::Sandbox, When::Sandboxed, r"^(?:deny file-\w+|bwrap:|apply-seccomp:|sandbox-exec:)"),
    (LimitKind::Sandbox, When::Sandboxed, REFUSED_PUSH),
    // Claude Code's sandbox keeps git's configuration from being changed.
    (LimitKind::Sandbox, When::Sandboxed, r"could not (?:lock|write) config file (?:\S*/)?\.git/config"),
    // Some programs print the path first, and others the cause.
    (LimitKind::Sandbox, When::Sandboxed, concat!(guarded_path!(), ".*", refusal_of_guarded_path!())),
    (LimitKind::Sandbox, When::Sandboxed, concat!(refusal_of_guarded_path!(), ".*", guarded_path!())),
];

static COMPILED: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PATTERNS.iter().map(|(_, _, pattern)| regex(&format!("(?m){pattern}"))).collect());
/// The same patterns for output that is all ASCII. The classes for all of Unicode are slow to compile:
/// they took a quarter of the time of a short run.
static COMPILED_FOR_ASCII: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let narrowed = |pattern: &str| pattern.replace(r"\w", "[[:word:]]").replace(r"\d", "[0-9]");
    PATTERNS.iter().map(|(_, _, pattern)| regex(&format!("(?m){}", narrowed(pattern)))).collect()
});
/// Each agent has its own words for this.
static NO_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:<tool_use_error>)?(?:[Ee]rror: )?(?:No such tool available|there is no tool `|Tool '[^']*' does not exist|Tool \x22\S*\x22 not found|Model tried to call unavailable tool)",
    )
});
static NO_SKILL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"Unknown skill|^Skill (?:\S+ )?not found|^params/name must be equal to one of"));
static LOOPBACK: LazyLock<Regex> = LazyLock::new(|| regex(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]"));
/// The last line of a Python traceback, and Node's and the system's words for a missing file.
static SERVICE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?m)^Traceback \(most recent call last\):\r?\n(?:[ \t].*\n)*(.+)|^(.*(?:ENOENT|No such file or directory).*)",
    )
});
static MISSING: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)not found|install|require|missing|need"));
static IS_ABSENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)not (?:installed|found|available)|missing|required?s?\b|no module"));
static INSTALL_ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?:\b(?:pip[3x]?|npm|brew|apt|apt-get|gem|cargo) install(?: -\S+)*| --with) ['"]?(@?\w[\w./-]*\w)"#,
    )
});
static NOT_INSTALLED: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(@?\w[\w./-]*)['"`]? (?:(?:library|module|package) )?(?:is )?not installed"#));

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

impl Sign {
    pub fn reported(limit: Limit) -> Sign {
        Sign { limit, words: None, is_probe: false }
    }
}

/// The limit behind a tool that the agent says it does not have.
pub fn of_tool(name: &str, calls: usize) -> Limit {
    if ToolKind::of(name) == Some(ToolKind::Web) || name == "web__run" {
        return Limit::new(LimitKind::Network, format!("the agent called {name}"), calls);
    }
    Limit::new(LimitKind::Tool, name, calls)
}

/// A service's own error is a limit, because the service may then have failed to answer a request.
pub fn of_service(service: &ServiceOutput) -> Option<Limit> {
    let found = SERVICE_ERROR.captures(&service.output)?;
    let line = found.get(1).or(found.get(2))?.as_str().trim();
    Some(Limit::new(LimitKind::Service, format!("`{}` printed {line}", service.name), 0))
}

/// A verifier's failure to reach another machine. A local server may be the agent's own work.
pub fn of_failed_connection(output: &str) -> Option<Limit> {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| regex(FAILED_CONNECTION));
    let line = last_lines(output).find(|line| FAILED.is_match(line) && !names_loopback(line))?;
    Some(Limit::new(LimitKind::Offline, line.trim(), 0))
}

/// The signs in the result of the call with this number.
pub fn of(call: &ToolCall, number: usize, access: Access) -> Vec<Sign> {
    if is_to_absent_tool(call) {
        // Any other name is one that the model made up.
        let exists = call.output.contains("is disabled for this session")
            || call.name.starts_with("mcp_")
            || ToolKind::of(&call.name).is_some();
        return if exists { vec![Sign::reported(of_tool(&call.name, number))] } else { Vec::new() };
    }
    match call.tool {
        Tool::Shell => of_output(&call.output, number, access),
        Tool::Skill if call.ok == Some(false) && NO_SKILL.is_match(&call.output) => {
            vec![Sign::reported(Limit::new(LimitKind::Skill, &call.target, number))]
        }
        Tool::Skill | Tool::Read | Tool::Write | Tool::Search | Tool::Other => Vec::new(),
    }
}

fn of_output(output: &str, number: usize, access: Access) -> Vec<Sign> {
    if output.is_empty() {
        return Vec::new();
    }
    let compiled = if output.is_ascii() { &COMPILED_FOR_ASCII } else { &COMPILED };
    let mut signs = Vec::new();
    let mut lines_taken = Vec::new();
    for ((kind, when, _), pattern) in PATTERNS.iter().zip(compiled.iter()) {
        for found in pattern.captures_iter(output).take(MAX_MATCHES) {
            let whole = found.get_match();
            let start = output[..whole.end()].rfind('\n').map_or(0, |at| at + 1);
            let line = output[start..].lines().next().unwrap_or_default().trim();
            let applies = match when {
                When::Always => true,
                When::Sandboxed => access.sandbox,
                When::NetworkDenied => access.denies_network(),
                When::AddressDenied => access.denies(line),
                When::SocketsDenied => access.denies("localhost"),
                When::ServicesBehindProxy => access.has_services_behind_proxy(),
            };
            if !applies || lines_taken.contains(&start) {
                continue;
            }
            lines_taken.push(start);
            let subject = found.get(1).map_or(line, |name| name.as_str());
            let words =
                Words { phrase: whole.as_str().trim_start_matches(": ").to_owned(), line: line.to_owned() };
            signs.push(Sign { words: Some(words), ..Sign::reported(Limit::new(*kind, subject, number)) });
        }
    }
    signs
}

/// Whether the agent answered a call by saying that it has no such tool.
pub fn is_to_absent_tool(call: &ToolCall) -> bool {
    call.ok == Some(false) && NO_TOOL.is_match(&call.output)
}

pub fn names_loopback(text: &str) -> bool {
    LOOPBACK.is_match(text)
}

/// Whether one of the last things that a script said is that this program is missing.
pub fn says_is_missing(output: &str, program: &str) -> bool {
    last_lines(output).any(|line| pack_text::has_word(line, program) && MISSING.is_match(line))
}

/// The package that a script ends by calling missing, as after an import that it caught.
pub fn package_called_missing(output: &str) -> Option<&str> {
    if !last_lines(output).any(|line| IS_ABSENT.is_match(line)) {
        return None;
    }
    let name_in = |pattern: &Regex| last_lines(output).find_map(|line| pattern.captures(line)?.get(1));
    Some(name_in(&NOT_INSTALLED).or_else(|| name_in(&INSTALL_ADVICE))?.as_str())
}

fn last_lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().rev().filter(|line| !line.trim().is_empty()).take(5)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::harness::Harness;

    const CLOSED: Access =
        Access { harness: Harness::Claude, sandbox: true, network: false, services: false };

    fn first(output: &str, access: Access) -> Option<(LimitKind, String)> {
        of_output(output, 1, access).into_iter().next().map(|sign| (sign.limit.kind, sign.limit.subject))
    }

    #[test]
    fn what_is_missing_is_read_from_each_programs_words() {
        use LimitKind::{Package, Program};
        let python = "  File \"subprocess.py\", line 9, in _execute_child\n    raise child_exception_type(n)\n\
            FileNotFoundError: [Errno 2] No such file or directory: 'pandoc'";
        for (output, kind, name) in [
            ("Exit code 127\n/usr/bin/bash: line 1: pandoc: command not found", Program, "pandoc"),
            ("zsh:1: command not found: pandoc", Program, "pandoc"),
            ("sh: 1: pandoc: not found", Program, "pandoc"),
            ("sh: 1: prüfer: not found", Program, "prüfer"),
            ("env: ‘pandoc’: No such file or directory", Program, "pandoc"),
            ("timeout: failed to run command ‘pandoc’: No such file or directory", Program, "pandoc"),
            ("Error: spawn pandoc ENOENT", Program, "pandoc"),
            (python, Program, "pandoc"),
            (
                "bash: line 1: /usr/local/bin/soffice: No such file or directory",
                Program,
                "/usr/local/bin/soffice",
            ),
            ("sh: 1: /home/a/.dotnet/dotnet: not found", Program, "/home/a/.dotnet/dotnet"),
            ("git: 'lfs' is not a git command. See 'git --help'.", Package, "lfs"),
            ("E   ModuleNotFoundError: No module named 'docx'", Package, "docx"),
            ("cat: ../house-style/SKILL.md: No such file or directory", LimitKind::Skill, "house-style"),
            ("/usr/bin/python3: No module named pytest", Package, "pytest"),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package '@a/b' imported from x", Package, "@a/b"),
            ("in `require': cannot load such file -- nokogiri (LoadError)", Package, "nokogiri"),
        ] {
            assert_eq!(first(output, CLOSED), Some((kind, name.to_owned())), "{output}");
        }
    }

    #[test]
    fn a_script_may_name_a_missing_package_in_its_own_words() {
        for (output, package) in [
            ("ERROR: @charts/cli not installed", Some("@charts/cli")),
            ("The 'sheets' library is not installed.", Some("sheets")),
            ("Missing dependency.\nRun: pip install -U py-sheets.", Some("py-sheets")),
            ("This requires Sheets. Use uv run --with sheets", Some("sheets")),
            ("Wrote setup.md. Next: pip install sheets", None),
            ("error: the argument FILE is required", None),
        ] {
            assert_eq!(package_called_missing(output), package, "{output}");
        }
    }

    #[test]
    fn a_commands_own_error_is_no_sign() {
        for output in [
            "FileNotFoundError: [Errno 2] No such file or directory: 'data'",
            "cat: data: No such file or directory",
            "sh: 1: ./build.sh: not found",
            "error: user: not found",
            "git: 'comit' is not a git command. See 'git --help'.",
            "bash: line 1: /tmp/a/out.txt: No such file or directory",
            "bash: ./a.sh: Permission denied",
            "Error: Cannot find module './util'",
            "ImportError: cannot import name 'a' from 'b'",
            "curl: (7) Failed to connect to localhost port 3000",
        ] {
            assert_eq!(first(output, CLOSED), None, "{output}");
        }
    }

    #[test]
    fn a_denial_needs_a_sandbox_that_could_have_made_it() {
        let codex = Access { harness: Harness::Codex, ..CLOSED };
        for (output, kind) in [
            ("curl: (7) Failed to connect to 127.0.0.1 port 80 after 0 ms", LimitKind::Network),
            ("URLError: <urlopen error [Errno 1] Operation not permitted>", LimitKind::Network),
            ("Error: spawnSync /bin/sh EPERM", LimitKind::Network),
            ("not ok 1 - /a/work/test/sum.test.js", LimitKind::Network),
            ("touch: cannot touch '/tmp/a': Read-only file system", LimitKind::Sandbox),
            ("bash: line 1: .claude/settings.json: Permission denied", LimitKind::Sandbox),
            ("PermissionError: [Errno 13] Permission denied: '/a/work/.mcp.json'", LimitKind::Sandbox),
            ("mkdir: cannot create directory '.vscode': File exists", LimitKind::Sandbox),
        ] {
            assert_eq!(first(output, codex), Some((kind, output.to_owned())));
            assert_eq!(first(output, Access::FULL), None, "{output}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_subject_is_part_of_the_output(
            output in "(: command not found|Read-only file system|dial tcp|[aé‘: \r\n]){0,12}",
        ) {
            for sign in of_output(&output, 1, CLOSED) {
                prop_assert!(!sign.limit.subject.is_empty() && output.contains(&sign.limit.subject));
            }
        }
    }
}
