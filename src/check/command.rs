//! Runs a case's own commands: its setup and its verifiers.

use std::path::Path;
use std::time::Duration;

use super::Checker;
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{Script, Setup};
use crate::process::{self, Exit, Tail};
use crate::secrets::Masked;
use crate::workspace::{self, MissingPrograms, PackCopy, Shell, Sources, Workspace};
use crate::{files, limits, text};

const OUTPUT_KEPT: usize = 2000;

/// One command, and everything that it needs to run.
pub struct Execution<'a> {
    pub script: &'a Script,
    pub shell: &'a Shell,
    pub sources: &'a Sources,
    pub workspace: &'a Workspace,
    /// A copy of the pack.
    pub pack: &'a Path,
    pub stdin: &'a str,
}

pub struct CommandResult {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    /// The end of what it printed.
    pub output: Masked<String>,
}

impl CommandResult {
    pub fn succeeded(&self, script: &Script) -> bool {
        self.code == Some(script.exit_code.into())
    }

    /// Whether it ended with the status that a shell gives when it cannot find a program.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(127)
    }

    pub fn ending(&self, script: &Script) -> String {
        match (self.code, script.exit_code) {
            (None, _) => "was ended by a signal".to_owned(),
            (Some(0), 0) => "succeeded".to_owned(),
            (Some(_), 0) => "failed".to_owned(),
            (Some(code), _) if self.succeeded(script) => format!("exited with {code}"),
            (Some(code), wanted) => format!("exited with {code}, not {wanted}"),
        }
    }
}

pub fn name(checker: &Checker, script: &Script) -> String {
    format!("`{}`", text::one_line(&checker.secrets.mask_keys(&script.line), 120))
}

/// Runs the case's `setup` in a workspace that holds its fixtures.
pub async fn set_up(checker: &Checker<'_>, workspace: &Workspace) -> Result<()> {
    for setup in &checker.case.setup {
        let script = &setup.script;
        let message = |what: &str| format!("the setup command {} {what}", name(checker, script));
        let finished = run_setup(checker, setup, workspace).await.map_err(|error| Error {
            message: message(&format!("could not be run: {}", error.message)),
            ..error
        })?;
        if !finished.succeeded(script) {
            let last = finished.output.lines().rfind(|line| !line.trim().is_empty());
            let last_line = last.map(|line| format!(": {}", text::one_line(line, 200))).unwrap_or_default();
            return Err(Error::invalid(message(&(finished.ending(script) + &last_line)))
                .hint("fix the case's `setup`"));
        }
    }
    Ok(())
}

/// A setup command gets its own copy of the pack, because it may move files from there into the workspace.
async fn run_setup(
    checker: &Checker<'_>,
    Setup { script, files }: &Setup,
    workspace: &Workspace,
) -> Result<CommandResult> {
    let (pack, fixtures) = (workspace.own("pack"), &checker.case.fixtures);
    tokio::task::block_in_place(|| files.write_to(&pack))?;
    let shell = &Shell::for_setup(&script.line, PackCopy { files, folder: &pack, fixtures });
    let sources = Sources::of(&script.line, [files, fixtures]);
    let finished =
        execute(checker, Execution { script, shell, sources: &sources, workspace, pack: &pack, stdin: "" })
            .await?;
    files::remove_folder(&pack).map_err(Error::writing(&pack))?;
    Ok(finished)
}

/// An error says why the command has no result.
pub async fn execute(checker: &Checker<'_>, execution: Execution<'_>) -> Result<CommandResult> {
    let Execution { script, shell, sources, workspace, pack, stdin } = execution;
    let mut command = shell.command(workspace, checker.environment)?;
    command.env("SKILLGATE_PACK_DIR", pack);
    let programs = sources.programs().into_iter().chain(shell.interpreters.iter().cloned());
    let missing = MissingPrograms::watch(programs, &mut command, workspace, checker.environment)?;
    workspace::Wrapper::Git.apply(&mut command, workspace)?;
    let mut stdout = Tail::default();
    let mut keep_end = |line: &[u8]| {
        stdout.push(line);
        true
    };
    let limit = script.timeout.map_or(checker.timeout, Duration::from_secs);
    let finished = process::supervise(command, stdin.as_bytes(), limit, checker.cancel, &mut keep_end).await;
    workspace.scratch.check_disk()?;
    let finished = finished.map_err(|cause| {
        Error::new(ErrorKind::AgentUnavailable, format!("cannot start sh: {cause}"))
            .hint("make sure that `sh` is on PATH")
    })?;
    workspace::check_disk_full_message(&finished.stderr, &checker.pack.files)?;
    if let Some(program) = missing.called() {
        return Err(limits::missing_program(program, checker.environment));
    }
    let code = exit_code(finished.exit, script, limit)?;
    let [stdout, stderr] = [stdout.text(), finished.stderr].map(|text| checker.secrets.masked(text));
    let output = stdout.zip(stderr).map(|(stdout, stderr)| {
        let start = stdout.ceil_char_boundary(stdout.len().saturating_sub(OUTPUT_KEPT));
        format!("{}{}", &stdout[start..], text::shorten(&stderr, OUTPUT_KEPT))
    });
    Ok(CommandResult { code, output })
}

fn exit_code(exit: Exit, script: &Script, limit: Duration) -> Result<Option<i32>> {
    match exit {
        Exit::Status(status) => match exit.killed_by() {
            Some(signal) if status.code() != Some(script.exit_code.into()) => {
                Err(workspace::killed("it", signal))
            }
            _ => Ok(status.code()),
        },
        Exit::TimedOut => {
            let whose = if script.timeout.is_some() { "its" } else { "the case's" };
            let message = format!("it did not finish within {whose} timeout of {} s", limit.as_secs());
            Err(Error::new(ErrorKind::Timeout, message).hint("raise that `timeout`"))
        }
        Exit::Flooded => {
            Err(Error::invalid("its output is over the limit of 256 MiB").hint("make it print less"))
        }
        Exit::Cancelled | Exit::Stopped => Err(Error::new(ErrorKind::Cancelled, "it was stopped")),
    }
}
