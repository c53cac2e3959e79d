//! The ways in which an agent fails to finish, and what to do about each.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Trace;
use crate::error::{Error, ErrorKind};
use crate::process::{Exit, Finished};
use crate::record::Ending;
use crate::settings::Harness;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// The problem is temporary, so the trial is run again.
    Retry,
    /// Every other trial would end in the same way, so the run stops.
    Stop,
    /// The problem affects only this trial, so the run continues.
    Continue,
}

#[derive(Debug)]
pub struct Outage {
    pub error: Box<Error>,
    pub recovery: Recovery,
}

impl Outage {
    /// An outage that every other trial would meet too, so that the run stops.
    pub fn fatal(error: Error) -> Outage {
        Outage { error: Box::new(error), recovery: Recovery::Stop }
    }
}

impl From<Error> for Outage {
    fn from(error: Error) -> Outage {
        Outage { error: Box::new(error), recovery: Recovery::Continue }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Login,
    Quota,
    Model,
    Sandbox,
    /// It refused to start, for a reason other than its sandbox.
    Start,
    RateLimit,
    Unreachable,
    Other,
}

/// The phrases of an error that show its cause, in lower case. The first cause that matches is used.
const PHRASES: [(Cause, &[&str]); 5] = [
    (
        Cause::Quota,
        &[
            "quota",
            "usage limit",
            "credit balance",
            "out of credits",
            "spend cap",
            "upgrade to plus",
            "actionrequirederror",
            "status 402",
        ],
    ),
    (
        Cause::Login,
        &[
            "status 401",
            "unauthorized",
            "failed to authenticate",
            "authentication required",
            "not logged in",
            "not authenticated",
            "failed to resolve amazon bedrock auth",
            "sign in again",
            "api key",
            "status 403",
        ],
    ),
    (
        Cause::Model,
        &[
            "model_not_found",
            "` does not exist",
            "the requested model",
            "model is not supported",
            "cannot use this model",
            "status 404",
        ],
    ),
    (Cause::RateLimit, &["status: 429", "status 429", "rate limit", "too many requests"]),
    (
        Cause::Unreachable,
        &[
            "at capacity",
            "high demand",
            "overloaded",
            "stream disconnected",
            "status 5",
            "status: 5",
            "request timed out",
            "error while reading the server response",
            "connection failed",
            "could not connect",
        ],
    ),
];

impl Cause {
    /// The cause for the HTTP status of a failed request to the model.
    pub fn of_status(status: u64) -> Cause {
        match status {
            401 | 403 => Cause::Login,
            402 => Cause::Quota,
            404 => Cause::Model,
            429 => Cause::RateLimit,
            500.. => Cause::Unreachable,
            _ => Cause::Other,
        }
    }

    /// The cause for an error that has text but no code. Never call this on an answer.
    pub fn of_message(message: &str) -> Cause {
        let message = message.to_lowercase();
        let found = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)));
        found.map_or(Cause::Other, |(cause, _)| *cause)
    }

    /// `said` is the agent's own error text.
    /// It goes last and is not shortened here, because keys must be masked first.
    /// The Gemini adapter takes it out again after the first `: `.
    pub fn outage(self, harness: Harness, said: &str) -> Outage {
        let name = harness.name();
        let login = match harness.description() {
            Some(_) => format!("run `skillgate login {name}`, or set a valid key"),
            None => "renew its credentials".to_owned(),
        };
        let (what, hint, recovery) = match self {
            Cause::Login => ("is not signed in, or its key was refused", &*login, Recovery::Stop),
            Cause::Quota => (
                "has used up its quota or credit",
                "add credit or wait until the quota is reset, then run this again",
                Recovery::Stop,
            ),
            Cause::Model => (
                "cannot use this model",
                "make sure that --model and the base URL are correct",
                Recovery::Stop,
            ),
            Cause::Sandbox => (
                "could not start its sandbox",
                "run `skillgate doctor`, or pass --sandbox off",
                Recovery::Stop,
            ),
            Cause::Start => {
                ("refused to start", "fix that error, then run `skillgate doctor`", Recovery::Stop)
            }
            Cause::RateLimit => {
                ("is being rate limited", "run this again later, or with fewer --jobs", Recovery::Retry)
            }
            Cause::Unreachable => {
                ("could not get an answer from its model", "run this again later", Recovery::Retry)
            }
            Cause::Other => (
                "did not finish normally",
                "run this again; pass --keep-workspaces to keep the trial's files",
                Recovery::Continue,
            ),
        };
        let said = said.trim();
        let message =
            if said.is_empty() { format!("{name} {what}") } else { format!("{name} {what}: {said}") };
        Outage { error: Box::new(unavailable(message, hint)), recovery }
    }
}

/// An error that says nothing about the skill, with the next step.
pub fn unavailable(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(ErrorKind::AgentUnavailable, message).hint(hint)
}

/// A run is normal only if the agent said so, exited 0, and all of its stream was read.
pub fn conclude(harness: Harness, finished: &Finished, trace: &mut Trace) -> Result<Ending, Outage> {
    if let Some(outage) = trace.outage.take() {
        return Err(outage);
    }
    // A gateway can answer with nothing at all, which would pass any negative case.
    let is_silent = harness != Harness::Command && trace.is_silent();
    let said = if !finished.exit.success() {
        exit_details(finished)
    } else if let Some(line) = &trace.unreadable {
        format!("a line of its output cannot be read: {line}")
    } else if !trace.completed {
        "its output ended without a result".to_owned()
    } else if is_silent {
        "its model's reply was empty".to_owned()
    } else {
        return Ok(Ending::Finished);
    };
    Err(Cause::Other.outage(harness, &said))
}

/// The exit status of a program that failed, and the last lines of its stderr.
pub fn exit_details(finished: &Finished) -> String {
    format!("{} {}", status(finished), last_lines(&finished.stderr, 3))
}

pub fn status(finished: &Finished) -> String {
    match finished.exit {
        Exit::Status(status) => {
            status.code().map_or_else(|| format!("({status})"), |code| format!("(exit code {code})"))
        }
        _ => "(stopped)".to_owned(),
    }
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

pub fn cannot_start(harness: Harness, cause: &std::io::Error) -> Error {
    unavailable(format!("cannot start {}: {cause}", harness.name()), "run `skillgate doctor`")
}

pub fn timeout(harness: Harness, limit: Duration) -> Outage {
    let message = format!("{} did not finish within the timeout of {} s", harness.name(), limit.as_secs());
    Error::new(ErrorKind::Timeout, message).hint("raise --timeout, or the case's `timeout`").into()
}

/// The error for a command with no output at all, which would otherwise pass a negative case or
/// `not_contains`.
pub fn no_output() -> Error {
    unavailable(
        "the command printed no answer, called no tool and wrote no file",
        "run the command yourself, and make sure that each program in it works",
    )
}

pub fn too_much_output(harness: Harness) -> Outage {
    Cause::Other.outage(harness, "its output was larger than the limit of 256 MiB per trial")
}

pub fn too_many_calls(harness: Harness) -> Outage {
    Cause::Other.outage(harness, "it made more tool calls than the limit of 10,000 per trial")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_gives_the_cause() {
        for (status, cause) in [
            (400, Cause::Other),
            (401, Cause::Login),
            (402, Cause::Quota),
            (403, Cause::Login),
            (404, Cause::Model),
            (429, Cause::RateLimit),
            (499, Cause::Other),
            (500, Cause::Unreachable),
            (529, Cause::Unreachable),
        ] {
            assert_eq!(Cause::of_status(status), cause, "{status}");
        }
    }

    #[test]
    fn an_error_text_gives_the_cause() {
        for (message, cause) in [
            ("You have hit your Usage Limit.", Cause::Quota),
            // Waiting does not help when the quota is used up, so that cause comes first.
            ("status 429: insufficient_quota", Cause::Quota),
            ("unexpected status 401 Unauthorized", Cause::Login),
            ("The model `gpt-0` does not exist", Cause::Model),
            ("last status: 429 Too Many Requests", Cause::RateLimit),
            ("unexpected status 503", Cause::Unreachable),
            ("The file does not exist", Cause::Other),
            ("", Cause::Other),
        ] {
            assert_eq!(Cause::of_message(message), cause, "{message}");
        }
    }

    #[test]
    fn the_cause_decides_whether_the_run_continues() {
        for (cause, expected) in [
            (Cause::Login, Recovery::Stop),
            (Cause::Quota, Recovery::Stop),
            (Cause::Model, Recovery::Stop),
            (Cause::Sandbox, Recovery::Stop),
            (Cause::Start, Recovery::Stop),
            (Cause::RateLimit, Recovery::Retry),
            (Cause::Unreachable, Recovery::Retry),
            (Cause::Other, Recovery::Continue),
        ] {
            let outage = cause.outage(Harness::Codex, " one: two\n");
            assert_eq!(outage.recovery, expected, "{cause:?}");
            assert_eq!(outage.error.kind, ErrorKind::AgentUnavailable);
            assert_eq!(outage.error.message.split_once(": ").unwrap().1, "one: two");
        }
    }

    #[test]
    fn only_a_complete_and_readable_reply_is_a_normal_end() {
        let finished =
            Finished { exit: Exit::Status(std::process::ExitStatus::default()), stderr: String::new() };
        for (harness, answer, completed, unreadable, error) in [
            (Harness::Codex, "Done.", true, None, None),
            (Harness::Codex, "Done.", false, None, Some("without a result")),
            (Harness::Codex, "Done.", true, Some("{"), Some("cannot be read")),
            (Harness::Codex, " ", true, None, Some("reply was empty")),
            // A command may do its work by writing files.
            (Harness::Command, "", true, None, None),
        ] {
            let mut trace = Trace::default();
            trace.say(answer);
            trace.completed = completed;
            trace.unreadable = unreadable.map(str::to_owned);
            match (conclude(harness, &finished, &mut trace), error) {
                (Ok(Ending::Finished), None) => {}
                (Err(outage), Some(part)) => assert!(outage.error.message.contains(part), "{outage:?}"),
                (ending, _) => panic!("expected {error:?}, and got {ending:?}"),
            }
        }
    }

    #[test]
    fn the_last_lines_leave_out_blank_ones() {
        for (text, count, last) in [("a\nb\n \nc\n", 2, "b\nc"), ("a", 3, "a"), ("", 1, "")] {
            assert_eq!(last_lines(text, count), last);
        }
    }
}
