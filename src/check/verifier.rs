//! The `command` check: a verifier of what the agent left.
//!
//! Its scripts come from a copy of the pack in another folder, so the agent can neither read nor replace them.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tokio::task::block_in_place;

use super::Checker;
use super::command::{CommandResult, Execution, execute, name};
use super::context::CheckContext;
use super::missing::{Missing, VerifierInputs};
use super::observation::{Observation, Truth};
use crate::error::{Error, Result};
use crate::files;
use crate::limits::{self, Access, Given};
use crate::pack::Script;
use crate::shell::{self, NamedPath, Parsed, Role};
use crate::snapshot::Moment;
use crate::workspace::{self, ANSWER_FILE, PackCopy, Shell, Sources};

/// The statuses with which a shell says that it could not read its line, and could not start a program.
const BAD_SYNTAX: i32 = 2;
const NOT_EXECUTABLE: i32 = 126;
/// git ends with this status when something that it was asked for does not exist. No signal gives this status.
const GIT_ERROR: i32 = 128;
/// With these words, the same status means that git could not look at all.
const GIT_COULD_NOT_LOOK: [&str; 6] = [
    "not a git repository",
    "does not appear to be a git repository",
    "cannot change to",
    "dubious ownership",
    "bad config",
    "unrecognized argument",
];
/// How shells, Python and Node name the home folder.
const HOME_WORDS: [&str; 7] = ["~/", "cd ~", "~\"", "~'", "HOME", "home(", "homedir("];
const UNREADABLE: &str = "it is not valid shell; fix the syntax, or put the command in a script under evals/";

static TEMPORARY_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"TMPDIR|gettempdir|mktemp|skillgate-trial-\w+[/\\]tmp[/\\]").expect("the pattern is valid")
});

struct Verifier<'a> {
    context: CheckContext<'a>,
    script: &'a Script,
    sources: Sources,
}

pub async fn run(context: CheckContext<'_>, script: &Script) -> Observation {
    let checker = context.checker;
    let sources = block_in_place(|| Sources::of(&script.line, [&checker.pack.files, &checker.case.fixtures]));
    let verifier = Verifier { context, script, sources };
    let digest = match verifier.digest() {
        Ok(digest) => digest,
        Err(error) => return verifier.not_run(&error.to_string()),
    };
    if let Some(known) = context.verifications.get(&digest) {
        tracing::debug!(line = script.line, "the verifier's result is known");
        return known;
    }
    let result = verifier.verify().await.unwrap_or_else(|error| verifier.not_run(&error.to_string()));
    context.verifications.add(digest, checker.secrets.masked(result.clone()));
    result
}

impl Verifier<'_> {
    /// A digest of everything that could change the result. An eval file counts only if the verifier names
    /// it, so that adding a case does not run the other cases' verifiers again.
    fn digest(&self) -> Result<String> {
        let CheckContext { checker, verifications, moment, files, .. } = self.context;
        let salt = match files.turn {
            Some(number) => format!("{} turn {number}", verifications.salt),
            None => verifications.salt.clone(),
        };
        let pack = checker.pack;
        let mut named = Vec::new();
        for file in pack.eval_files.iter().filter(|file| self.sources.mentions_file(&file.path)) {
            named.push(pack.files.get(&file.path).map(|blob| blob.digest()).transpose()?);
        }
        let pack = checker.packs.digest_without_cases(pack)?;
        let scripts = self.sources.outside_pack();
        files::digest_of(&(salt, moment, self.script, pack, named, scripts, checker.environment))
    }

    fn observation(&self, truth: Truth, what: &str) -> Observation {
        Observation::new(truth, format!("{} {what}", name(self.context.checker, self.script)))
    }

    fn not_run(&self, cause: &str) -> Observation {
        self.observation(Truth::Unknown, &format!("could not be run: {cause}"))
    }

    /// A path in the home that the verifier names and that the trial changed. A verifier gets a new home,
    /// which does not have that change.
    fn changed_in_home(&self) -> Option<&String> {
        if !HOME_WORDS.iter().any(|words| self.sources.mentions(words)) {
            return None;
        }
        // A script may join the parts of a path.
        let is_named = |path: &&String| path.split('/').all(|part| self.sources.mentions(part));
        self.context.evidence.home_changes.iter().find(is_named)
    }

    /// Whether both the verifier and the agent use the temporary folder. A verifier gets an empty one.
    fn shares_temporary_folder(&self) -> bool {
        let is_named = |text: &str| TEMPORARY_FOLDER.is_match(text);
        let mut calls = self.context.evidence.tool_calls.iter();
        ["TMPDIR", "gettempdir", "tmpdir("].iter().any(|words| self.sources.mentions(words))
            && calls.any(|call| is_named(&call.target) || is_named(&call.output))
    }

    /// The variable with a service's URL, if it reads one.
    fn service_variable(&self) -> Option<&str> {
        let is_read = |name: &&str| {
            ["$", "${", "env.", "[\"", "['", "(\"", "('"]
                .iter()
                .any(|start| self.sources.mentions(&format!("{start}{name}")))
        };
        let services = self.context.checker.case.surroundings.services.values();
        services.map(|service| service.url_env.as_str()).find(is_read)
    }

    async fn verify(&self) -> Result<Observation> {
        let CheckContext { checker, evidence, files, moment, .. } = self.context;
        if !files.has_root(moment) {
            return Ok(self.observation(Truth::Broken, "could not be run: the workspace was removed"));
        }
        if self.context.is_answer_cut() {
            return Ok(self.not_run("the answer is over the limit of 16 MiB"));
        }
        if moment == Moment::End
            && let Some(path) = self.changed_in_home()
        {
            return Ok(self.not_run(&format!(
                "it reads ~/{path}, but changes in the trial's home folder are not kept; change the case to use a file in the workspace"
            )));
        }
        if self.shares_temporary_folder() {
            return Ok(self.not_run(
                "it reads the temporary folder, but the agent's files there are not kept; make the case ask for a file in the workspace, or use `mktemp` if the verifier only needs a file of its own"
            ));
        }
        if let Some(variable) = self.service_variable() {
            return Ok(self.not_run(&format!(
                "it reads {variable}, but a service runs only while the agent does; to check what the service printed, use `contains` or `matches` with `in: service:NAME`"
            )));
        }
        let workspace = files.for_verifier(moment, checker.cancel).await?;
        block_in_place(|| workspace.add_to_home(&checker.case.surroundings.home))?;
        if self.sources.mentions_file(ANSWER_FILE) && self.context.is_saved_answer(ANSWER_FILE) {
            workspace.save_answer(&evidence.answer)?;
        }
        let pack = block_in_place(|| checker.packs.take(checker.pack))?;
        let copy =
            PackCopy { files: &checker.pack.files, folder: &pack.path, fixtures: &checker.case.fixtures };
        let shell = Shell::for_verifier(&self.script.line, copy, &workspace.path);
        let execution = Execution {
            script: self.script,
            shell: &shell,
            sources: &self.sources,
            workspace: &workspace,
            pack: &pack.path,
            stdin: &evidence.answer,
        };
        let finished = execute(checker, execution).await;
        block_in_place(|| checker.packs.give_back(pack));
        let finished = finished?;
        if finished.code == Some(BAD_SYNTAX) && !shell.is_valid(&workspace, checker.environment).await {
            return Ok(self.not_run(UNREADABLE).detail(finished.output.into_inner()));
        }
        Ok(self.conclude(&finished, &shell, &workspace.path).detail(finished.output.into_inner()))
    }

    /// A package or a program that is missing on this machine. It counts with any exit status, because `!` or
    /// a pipe can hide the status.
    fn limit(&self, finished: &CommandResult) -> Option<Error> {
        let Checker { pack, case, environment, .. } = *self.context.checker;
        let line = &self.script.line;
        let workspace = self.context.snapshot();
        let given = Given { pack, case, environment, workspace, access: Access::FULL, mock_calls: &[] };
        let call = limits::as_call(line, &finished.output, false);
        let limit = limits::of_verifier(&given, &call, &self.sources.own_texts(&case.fixtures))?;
        Some(limits::error(&limit, environment))
    }

    fn conclude(&self, finished: &CommandResult, shell: &Shell, workspace: &Path) -> Observation {
        let (passed, ending) = (finished.succeeded(self.script), finished.ending(self.script));
        if let Some(error) = self.limit(finished) {
            return self.not_run(&error.to_string());
        }
        if !passed && let Err(error) = self.sources.check_line_ends() {
            return self.not_run(&error.to_string());
        }
        let line = match shell::parse(&self.script.line) {
            Ok(line) => line,
            Err(_) if finished.code == Some(0) => Parsed::default(),
            // Either its paths could not be rewritten to the copy of the pack, or it is not valid shell.
            Err(_) => return self.not_run(UNREADABLE),
        };
        let inputs = VerifierInputs {
            context: self.context,
            shell,
            workspace,
            line: &line,
            sources: &self.sources.parse(),
        };
        if let Some(missing) = inputs.missing(finished) {
            return match missing {
                Missing::FromPack(path) => {
                    self.observation(Truth::Unknown, &format!("names {path}, which is missing from the pack"))
                }
                Missing::PackFile(path) => {
                    let what = format!("names {path}, which is in the pack but not in the workspace");
                    let hint = format!("if you mean that file, write $SKILLGATE_PACK_DIR/{path}");
                    self.observation(Truth::Unknown, &format!("{what}; {hint}"))
                }
                Missing::Program(path) => self.not_run(&workspace::not_installed(&path).to_string()),
                Missing::Work(path) => {
                    self.observation(Truth::Broken, &format!("{ending}, because it could not find {path}"))
                }
            };
        }
        if passed {
            return self.observation(Truth::Holds, &ending);
        }
        if let Some(limit) = limits::of_failed_connection(&finished.output) {
            return self.not_run(&limits::error(&limit, self.context.checker.environment).to_string());
        }
        if finished.is_not_found() {
            return self.not_run("a program that it needs was not found; install it, or fix the command");
        }
        if finished.code == Some(NOT_EXECUTABLE)
            && let Some(named) =
                line.paths().iter().find(|named| self.is_given_as_not_executable(named, shell))
        {
            return self.not_run(&format!("{} is not executable", named.path));
        }
        if finished.code == Some(GIT_ERROR) && could_git_look(finished, workspace) {
            return self.observation(Truth::Fails, &ending);
        }
        // On Windows the status of a crash is negative.
        let has_crashed = finished.code.is_none_or(|code| !(0..NOT_EXECUTABLE).contains(&code));
        self.observation(if has_crashed { Truth::Broken } else { Truth::Fails }, &ending)
    }

    /// Whether the line starts a file of the case that was not executable, and still is not. That may be a
    /// mistake in the pack, or it may be what the agent was asked to fix.
    fn is_given_as_not_executable(&self, named: &NamedPath, shell: &Shell) -> bool {
        let CheckContext { checker, .. } = self.context;
        if named.role != Role::Program {
            return false;
        }
        if shell.pointed.contains(&named.path) {
            return !Shell::is_script(&named.path)
                && checker.pack.files.get(&named.path).is_some_and(|blob| !blob.executable);
        }
        let is_given = checker.case.fixtures.get(&named.path).is_some_and(|blob| !blob.executable);
        is_given
            && self.context.snapshot().resolve(&named.path).is_some_and(|(_, entry)| !entry.is_executable())
    }
}

/// The workspace is tested too, because a verifier may hide git's messages, or get them in another language.
fn could_git_look(finished: &CommandResult, workspace: &Path) -> bool {
    let has_repository = workspace.join(".git/HEAD").exists() || workspace.join(".git").is_file();
    has_repository && !GIT_COULD_NOT_LOOK.iter().any(|words| finished.output.contains(words))
}
