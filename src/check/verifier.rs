//! Runs a case's own commands: its setup, and verifiers of what the agent left.
//!
//! A verifier runs in a workspace rebuilt from the evidence, and its scripts come from the pack only
//! then, so the agent can neither read nor replace them.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use super::scene::Scene;
use super::seen::{Seen, Truth};
use super::{Checker, acts};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{Script, Setup};
use crate::process::{self, Exit, Finished};
use crate::record::{Change, ChangedFile, Content};
use crate::tree::Tree;
use crate::workspace::{Shell, Workspace};
use crate::{files, text};

const OUTPUT_KEPT: usize = 2000;

struct Ran {
    status: ExitStatus,
    /// The end of what it printed.
    output: String,
}

impl Ran {
    fn succeeded(&self, script: &Script) -> bool {
        self.status.code() == Some(script.exit_code.into())
    }

    fn ending(&self, script: &Script) -> String {
        match (self.status.code(), script.exit_code) {
            (None, _) => "was ended by a signal".to_owned(),
            (Some(0), 0) => "succeeded".to_owned(),
            (Some(_), 0) => "failed".to_owned(),
            (Some(code), _) if self.succeeded(script) => format!("exited with {code}"),
            (Some(code), wanted) => format!("exited with {code}, not {wanted}"),
        }
    }
}

fn name(script: &Script) -> String {
    format!("`{}`", text::one_line(&script.line, 120))
}

/// Runs the case's `setup` in a workspace that holds its fixtures.
pub async fn set_up(checker: &Checker<'_>, workspace: &Workspace) -> Result<()> {
    for Setup { script, files } in &checker.case.setup {
        let fault = |what: &str| format!("the setup command {} {what}", name(script));
        let ran = execute(checker, script, files, workspace, "").await;
        let ran = ran.map_err(|error| Error {
            message: fault(&format!("could not be run: {}", error.message)),
            ..error
        })?;
        if !ran.succeeded(script) {
            let last = ran.output.lines().rfind(|line| !line.trim().is_empty());
            let said = last.map(|line| format!(": {}", text::one_line(line, 200))).unwrap_or_default();
            return Err(
                Error::invalid(fault(&(ran.ending(script) + &said))).hint("correct the case's `setup`")
            );
        }
    }
    Ok(())
}

pub async fn run(scene: Scene<'_>, script: &Script) -> Seen {
    let (case, evidence) = (scene.checker.case, scene.evidence);
    let seen = |truth, what: &str| Seen::new(truth, format!("{} {what}", name(script)));
    let verify = async {
        execute(scene.checker, script, &scene.checker.pack.files, &rebuild(scene).await?, &evidence.answer)
            .await
    };
    let ran = match verify.await {
        Ok(ran) => ran,
        Err(error) => return seen(Truth::Unknown, &format!("could not be run: {error}")),
    };
    let (passed, ending) = (ran.succeeded(script), ran.ending(script));
    // Any missing file may explain a failure. A missing output may also hide one.
    let is_output = |path: &String| case.output.as_ref() == Some(path) || path.starts_with("output/");
    let unkept = evidence.files.iter().filter(|file| matches!(file.content, Content::Unread { .. }));
    let absent =
        unkept.map(|file| &file.path).find(|path| !ran.status.success() || !passed || is_output(path));
    if let Some(absent) =
        absent.map(String::as_str).or(evidence.files_cut.then_some("some of the agent's files"))
    {
        let what = format!("{ending}, but ran without {absent}, which skillgate could not keep");
        return seen(Truth::Unknown, &what).detail(ran.output);
    }
    if let Some(path) = not_executable(scene, script).filter(|_| ran.status.code() == Some(126)) {
        return seen(Truth::Unknown, &format!("could not be run: {path} is not executable"))
            .detail(ran.output);
    }
    match missing_file(scene, script, &ran) {
        Some(path) if path.starts_with("evals/") => {
            seen(Truth::Unknown, &format!("names {path}, which the pack lacks"))
        }
        // It never got as far as an opinion.
        Some(path) => seen(Truth::Broken, &format!("{ending}, since it could not find {path}")),
        None if !passed && ran.status.code().is_none_or(|code| code >= 126) => seen(Truth::Broken, &ending),
        None => seen(Truth::of(passed), &ending),
    }
    .detail(ran.output)
}

/// A script of the case that the line starts, and that nobody asked the agent to make executable.
fn not_executable(scene: Scene, script: &Script) -> Option<String> {
    let Checker { case, pack, .. } = scene.checker;
    let direct = Shell::invocations(&script.line).into_iter().filter(|invocation| invocation.direct);
    let is_asked_for = ["executable", "chmod"].iter().any(|word| case.prompt.contains(word));
    direct.map(|invocation| invocation.path).find(|path| {
        let own = pack.files.get(path).filter(|_| !Shell::is_script(path));
        case.fixtures.get(path).or(own).is_some_and(|blob| !blob.executable) && !is_asked_for
    })
}

/// A file that the line names, and that the command says it could not find. Before the agent runs its
/// outputs are meant to be missing, so then only a script counts.
fn missing_file(scene: Scene, script: &Script, ran: &Ran) -> Option<String> {
    let signs = ["No such file", "not found", "annot open", "an't open", "annot find module"];
    let complaints = ran.output.lines().filter(|line| signs.iter().any(|sign| line.contains(sign)));
    let complaints: Vec<&str> = complaints.filter(|_| !ran.status.success()).collect();
    let present = scene.paths_at_end();
    let is_missing = |path: &String| {
        let is_there = |own: &str| files::below(own, path).is_some();
        path.contains(['.', '/'])
            && (!scene.before || path.starts_with("evals/") || Shell::is_script(path))
            && complaints.iter().any(|line| line.contains(path.as_str()))
            && !present.iter().any(|own| is_there(own))
            && !scene.checker.pack.files.iter().any(|(own, _)| is_there(own))
    };
    acts::commands(&script.line).concat().iter().filter_map(|word| files::confine(word)).find(is_missing)
}

/// A workspace as the trial left it, as far as its evidence holds the files.
async fn rebuild(scene: Scene<'_>) -> Result<Workspace> {
    let (workspace, evidence) = (Workspace::new(&scene.checker.case.fixtures)?, scene.evidence);
    let is_kept = |file: &&ChangedFile| file.change == Change::Deleted || file.content.bytes().is_some();
    let kept: Vec<&ChangedFile> = evidence.prepared.iter().filter(is_kept).collect();
    // Installed packages and links are not in the evidence, but setup can make them again.
    if kept.len() < evidence.prepared.len() {
        set_up(scene.checker, &workspace).await?;
    }
    workspace.apply(kept)?;
    workspace.apply(evidence.files.iter().collect())?;
    Ok(workspace)
}

/// Runs a script in `workspace`, with a copy of `pack` that is gone when it ends.
async fn execute(
    checker: &Checker<'_>,
    script: &Script,
    pack: &Tree,
    workspace: &Workspace,
    input: &str,
) -> Result<Ran> {
    let copy = workspace.scratch.join("pack");
    pack.write_to(&copy)?;
    let shell = Shell::new(&script.line, |path| {
        let has = |tree: &Tree| tree.get(path).is_some() || tree.within(path).next().is_some();
        // Elsewhere a folder such as `scripts/` is more likely the agent's.
        let is_own = pack.get(path).is_some() || (path.starts_with("evals/") && has(pack));
        (is_own && !has(&checker.case.fixtures)).then(|| copy.join(path))
    });
    let mut command = shell.command(workspace, checker.environment);
    command.env("SKILLGATE_PACK_DIR", &copy);
    let mut stdout = String::new();
    let mut keep_end = |line: &[u8]| {
        stdout.push_str(&String::from_utf8_lossy(line));
        stdout.drain(..stdout.ceil_char_boundary(stdout.len().saturating_sub(OUTPUT_KEPT)));
        true
    };
    let limit = script.timeout.map_or(checker.timeout, Duration::from_secs);
    let finished = process::supervise(command, input.as_bytes(), limit, checker.cancel, &mut keep_end).await;
    if copy.exists() {
        files::remove_folder(&copy).map_err(Error::writing(&copy))?;
    }
    let finished =
        finished.map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot start sh: {cause}")))?;
    if let Some(error) = shell.missing_program(&finished, checker.environment) {
        return Err(error);
    }
    if let Some(program) = lacking_program(&finished, &copy) {
        let message = format!("`{program}` is not installed, or is not on PATH");
        return Err(
            Error::new(ErrorKind::AgentUnavailable, message).hint("install it, or correct the script")
        );
    }
    match finished.exit {
        Exit::Status(status) => {
            Ok(Ran { status, output: stdout + &text::shorten(&finished.stderr, OUTPUT_KEPT) })
        }
        Exit::TimedOut => {
            let whose = if script.timeout.is_some() { "its" } else { "the case's" };
            Err(Error::new(ErrorKind::Timeout, format!("it did not finish within {whose} timeout")))
        }
        _ => Err(Error::new(ErrorKind::Cancelled, "it was stopped")),
    }
}

/// A program that a failed script of the pack could not find, as in `PACK/a.sh: 3: jq: not found`.
fn lacking_program<'a>(finished: &'a Finished, pack: &Path) -> Option<&'a str> {
    let failed = matches!(finished.exit, Exit::Status(status) if !status.success());
    finished.stderr.lines().filter(|line| failed && line.starts_with(&*pack.to_string_lossy())).find_map(
        |line| {
            let blame = line.strip_suffix(": not found").or(line.strip_suffix(": command not found"))?;
            blame.rsplit(": ").next().filter(|program| !program.contains('/'))
        },
    )
}
