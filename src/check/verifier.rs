//! Runs a case's own command on what the agent left.
//!
//! It runs in a workspace rebuilt from the evidence, and its scripts come from the pack only then,
//! so the agent can neither read nor replace them.

use super::Checker;
use crate::error::{Error, ErrorKind, Result};
use crate::process::{self, Exit};
use crate::record::{Content, Evidence, Finding, Outcome};
use crate::text;
use crate::workspace::{Shell, Workspace};

const OUTPUT_KEPT: usize = 2000;

pub async fn run(checker: &Checker<'_>, line: &str, evidence: &Evidence) -> Finding {
    let finding = |outcome, what: &str| {
        Finding::by_code("command", outcome, format!("`{}` {what}", text::one_line(line, 120)))
    };
    let (passed, output) = match verify(checker, line, evidence).await {
        Ok(result) => result,
        Err(error) => return finding(Outcome::NotScored, &format!("could not be run: {error}")),
    };
    // Any missing file may explain a failure. A missing output may also hide one.
    let is_output = |path: &String| checker.case.output.as_ref() == Some(path) || path.starts_with("output/");
    let unkept = evidence.files.iter().filter(|file| matches!(file.content, Content::Unread { .. }));
    let absent = unkept.map(|file| &file.path).find(|path| !passed || is_output(path)).map(String::as_str);
    let ending = if passed { "succeeded" } else { "failed" };
    match absent.or(evidence.files_cut.then_some("some of the agent's files")) {
        Some(absent) => finding(
            Outcome::NotScored,
            &format!("{ending}, but ran without {absent}, which skillgate could not keep"),
        ),
        None => finding(Outcome::of(passed), ending),
    }
    .detail(output)
}

/// Whether the command succeeded, and the end of what it printed.
async fn verify(checker: &Checker<'_>, line: &str, evidence: &Evidence) -> Result<(bool, String)> {
    let (pack, case) = (checker.pack, checker.case);
    let workspace = Workspace::rebuilt(&case.fixtures, &evidence.files)?;
    let copy = workspace.scratch.join("pack");
    pack.files.write_to(&copy)?;
    let shell = Shell::new(line, |path| {
        (pack.files.get(path).is_some() && case.fixtures.get(path).is_none()).then(|| copy.join(path))
    });
    let mut command = shell.command(&workspace, checker.environment);
    command.env("SKILLGATE_PACK_DIR", &copy);
    let mut stdout = String::new();
    let mut keep_end = |line: &[u8]| {
        stdout.push_str(&String::from_utf8_lossy(line));
        stdout.drain(..stdout.ceil_char_boundary(stdout.len().saturating_sub(OUTPUT_KEPT)));
        true
    };
    let finished = process::supervise(
        command,
        evidence.answer.as_bytes(),
        checker.timeout,
        checker.cancel,
        &mut keep_end,
    )
    .await;
    let finished =
        finished.map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot start sh: {cause}")))?;
    if let Some(error) = shell.missing_program(&finished, checker.environment) {
        return Err(error);
    }
    match finished.exit {
        Exit::Status(status) => {
            Ok((status.success(), stdout + &text::shorten(&finished.stderr, OUTPUT_KEPT)))
        }
        Exit::TimedOut => Err(Error::new(ErrorKind::Timeout, "it did not finish within the case's timeout")),
        _ => Err(Error::new(ErrorKind::Cancelled, "it was stopped")),
    }
}
