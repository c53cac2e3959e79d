//! The error for each limit, with the setting that removes it.

use crate::error::{Error, ErrorKind};
use crate::record::{Limit, LimitKind};
use crate::workspace::{self, Environment};
use crate::{files, text};

/// `limit` must have had its keys masked, because its text is shortened here.
pub fn error(limit: &Limit, environment: &Environment) -> Error {
    let subject = text::one_line(&limit.subject, 300);
    let (message, hint) = match limit.kind {
        LimitKind::Program => return missing_program(&subject, environment),
        LimitKind::CommandRule | LimitKind::ToolRule => super::mocks::message_and_hint(limit.kind, &limit.subject),
        LimitKind::Package => {
            (format!("the package `{subject}` is not installed"), hint_for_package(environment))
        }
        LimitKind::Network => {
            (format!("the trial has no network: {subject}"), "set `network: true`".to_owned())
        }
        LimitKind::Offline => (
            format!("this machine could not reach the network: {subject}"),
            "make sure that its connection and its proxy work, then run this again".to_owned(),
        ),
        LimitKind::Service => (
            format!("a request to a service failed: {subject}"),
            "if the error comes from the service, fix the service; if the client ignores HTTP_PROXY, pass --sandbox off".to_owned(),
        ),
        LimitKind::Sandbox => (
            format!("the sandbox refused a command: {subject}"),
            hint_for_sandbox(&limit.subject).to_owned(),
        ),
        LimitKind::Tool => {
            (format!("the agent has no tool `{subject}` in a trial"), hint_for_tool(&subject).to_owned())
        }
        LimitKind::Skill => (
            format!("the skill `{subject}` is not available in a trial"),
            "list its folder under `skills`, or pass --neighbours".to_owned(),
        ),
        LimitKind::Approval => (
            format!("the agent needed a person's approval, which a trial cannot give: {subject}"),
            "if the agent protects that file, use another file name in the case; if a setting blocks the command, \
             allow the command there; or use another --harness"
                .to_owned(),
        ),
        LimitKind::Background => (
            format!("the agent stopped waiting for a command that was still running: {subject}"),
            "if the answer depends on that command, raise --timeout; the agent waits for a third of it".to_owned(),
        ),
        LimitKind::Outside => (
            format!("the agent needed a person's approval to leave the workspace: {subject}"),
            "add that file to the case under `input`, or use a path inside the workspace in the prompt"
                .to_owned(),
        ),
    };
    Error::new(ErrorKind::AgentUnavailable, message).hint(hint)
}

pub fn missing_program(name: &str, environment: &Environment) -> Error {
    let error = workspace::not_installed(name);
    match environment.off_path.iter().find(|folder| which::which_in(name, Some(folder), folder).is_ok()) {
        Some(folder) => {
            error.hint(format!("pass `--env PATH`, which keeps {} on PATH", files::shown(folder)))
        }
        None => error,
    }
}

/// The project's own environment is hidden from a trial, because it may hold the code that the agent
/// must write.
fn hint_for_package(environment: &Environment) -> String {
    match environment.off_path.first() {
        Some(folder) => {
            format!("install it, or pass `--env PATH` if it comes with {}", files::shown(folder))
        }
        None => "install it on this machine, or in the case's `setup`".to_owned(),
    }
}

fn hint_for_sandbox(refusal: &str) -> &'static str {
    if refusal.contains(super::WORKTREES) {
        "pass --sandbox off, because the sandbox does not let git change worktrees"
    } else if refusal.contains(super::REFUSED_PUSH) {
        "pass --sandbox off, or make the remote in `setup` with `git init --bare ../remote.git`"
    } else {
        "pass --sandbox off, or make the command write only in $TMPDIR or the workspace, and not to settings files such as .git/config"
    }
}

fn hint_for_tool(name: &str) -> &'static str {
    if name.starts_with("mcp_") {
        return "add that tool under `mocks.mcp`";
    }
    match name {
        "Agent" | "Task" | "task" | "spawn_agent" | "invoke_agent" => "set `subagents: true`",
        "AskUserQuestion" | "request_user_input" => "put the answer to its question in the case's prompt",
        _ => {
            "write the case so that it needs no such tool, or give the agent that tool with --harness command"
        }
    }
}
