//! Cursor's CLI. This adapter is written from its documentation and public captures, and has never run
//! against it.
//!
//! The calls of its subagents may be missing from its stream, and `network: false` has no effect on it.

use serde_json::Value;
use tokio::process::Command;

use super::cli::Cli;
use super::json::{content_text, first_of, string, total};
use super::outage::{self, Cause, unavailable};
use super::sandbox::SandboxProbe;
use super::{Adapter, Agent, NextTurn, Outage, Trace, TrialInput};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::harness::{CURSOR, Harness};
use crate::pack::{self, Pack};
use crate::process::Finished;
use crate::record::{Ending, Tool, Usage};
use crate::secrets::Secrets;
use crate::workspace::{Environment, Home, Workspace};

#[cfg(any(test, fuzzing))]
pub use super::claude::ends_normally;

const KEY: &str = CURSOR.keys[0].name;
const STORE: &str = "AGENT_CLI_CREDENTIAL_STORE";

#[derive(Default)]
pub struct Cursor;

impl Cursor {
    #[allow(clippy::unnecessary_wraps, reason = "every agent is made in the same way")]
    pub fn new(_: &Config, keys: &Keys, environment: &mut Environment, _: &mut Secrets) -> Result<Cursor> {
        environment.allow_family(
            &["CURSOR_*", STORE],
            &["CURSOR_AGENT*", "CURSOR_SANDBOX*", "CURSOR_ORIG_*", "CURSOR_TRACE_ID", "CURSOR_CONFIG_DIR"],
        );
        // A login shell takes its PATH from /etc/profile, and so loses the user's tools.
        environment.set("CURSOR_LOGIN_SHELL", "0");
        environment.allow_key(keys, KEY);
        if environment.get(KEY).is_none() {
            environment.home = Home::Real;
            // On Linux the login is in the keyring, which is reached over D-Bus.
            environment.allow(&[
                "CURSOR_CONFIG_DIR",
                "XDG_CONFIG_HOME",
                "DBUS_SESSION_BUS_ADDRESS",
                "XDG_RUNTIME_DIR",
            ]);
        } else {
            // On macOS it would save its token in the Keychain, and a scratch home has none: a dialog opens.
            environment.set(STORE, "memory");
        }
        Ok(Cursor)
    }
}

impl Cli for Cursor {
    fn has_credentials(&self, environment: &Environment) -> bool {
        environment.get(KEY).is_some()
    }

    fn sandbox_probe(&self) -> SandboxProbe {
        SandboxProbe::Obstacle("a trial runs cursor with --force, which disables its sandbox".to_owned())
    }

    /// Cursor has no switch that hides the user's skills, and it reads the other agents' too.
    /// Refuses to run beside a copy of this skill, and otherwise gives a note if there is a risk.
    fn check_isolation(
        &self,
        config: &Config,
        pack: &Pack,
        environment: &Environment,
    ) -> Result<Option<String>> {
        if environment.home == Home::Scratch {
            return Ok(None);
        }
        let name = &pack.skill.name;
        let folders: Vec<_> = CURSOR.skill_folders.iter().map(|folder| config.home.join(folder)).collect();
        // It finds skills at any depth.
        let nested = folders.iter().flat_map(|folder| pack::find_packs(folder).unwrap_or_default());
        let mut copies = folders.iter().map(|folder| folder.join(name)).chain(nested);
        if let Some(copy) = copies.find(|copy| copy.ends_with(name) && copy.exists()) {
            return Err(unavailable(
                format!("cursor would see the installed copy of this skill in {}", copy.display()),
                format!(
                    "run `skillgate keys set {KEY}`, so that it can use an empty home folder, or move that copy to another place"
                ),
            ));
        }
        Ok(Some(format!(
            "Cursor's stored login needs your real home folder, so it can see your own skills and MCP servers. Set {KEY} to prevent that."
        )))
    }
}

impl Adapter for Cursor {
    fn harness(&self) -> Harness {
        Harness::Cursor
    }

    fn skills_folder(&self) -> &'static str {
        CURSOR.project_skills
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        Ok((command(agent, trial, workspace)?, super::slash_prompt(trial)?))
    }

    fn next_turn(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        workspace: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let mut command = command(agent, trial, workspace)?;
        command.args(["--resume", super::session_id(Harness::Cursor, trace)?]);
        Ok(NextTurn::Start(Box::new(command), prompt.to_owned()))
    }

    /// It would pass `/NAME` on as plain text, and its stream would not show that.
    fn refusal(&self, trial: &TrialInput) -> Option<Error> {
        let skill = &trial.pack.skill;
        let is_refused = if trial.forced {
            skill.model_only && skill.manual_only
        } else {
            skill.model_only && trial.case.prompts().any(|prompt| self.is_invoked_by(prompt, &skill.name))
        };
        let message = format!("cursor cannot invoke `{}`, which has `user-invocable: false`", skill.name);
        is_refused.then(|| {
            Error::invalid(message)
                .hint("remove that key from SKILL.md, or remove the skill's name from the prompt")
        })
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        super::is_slash_command(prompt, skill)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        let Some(event) = trace.event(line) else { return };
        match string(&event["type"]) {
            "system" => {
                trace.model = event["model"].as_str().map(str::to_owned).or(trace.model.take());
                if let Some(id) = event["session_id"].as_str() {
                    trace.note_session(Harness::Cursor, id);
                }
            }
            "assistant" => trace.say(&content_text(&event["message"]["content"])),
            "tool_call" => read_call(&event, trace),
            // Its `result` runs all the messages together, so the last message stays the answer.
            "result" => {
                let usage = &event["usage"];
                let input_tokens = total(usage, &["inputTokens", "cacheReadTokens", "cacheWriteTokens"]);
                let output_tokens = total(usage, &["outputTokens"]);
                trace.usage = trace.usage.plus(Usage { input_tokens, output_tokens, cost_usd: None });
                trace.completed = event["is_error"] != true && event["subtype"] == "success";
                if !trace.completed {
                    trace.outage = Some(Cause::Other.outage(Harness::Cursor, string(&event["result"])));
                }
            }
            _ => {}
        }
    }

    fn conclude(
        &self,
        _: &Agent,
        _: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        // It reports its failures on stderr alone. The other agents write errors there on good runs too.
        if trace.outage.is_none() && !finished.exit.success() {
            let details = outage::exit_details(finished);
            return Err(Cause::of_message(&details).outage(Harness::Cursor, &details));
        }
        outage::conclude(Harness::Cursor, finished, trace)
    }
}

fn command(agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
    let mut command = workspace.command(&agent.program, &agent.environment);
    command
        .args(["-p", "--output-format", "stream-json", "--force", "--trust", "--workspace"])
        .arg(&workspace.path)
        .args(["--sandbox", "disabled"])
        .args(agent.model.iter().flat_map(|model| ["--model", model]));
    if !trial.case.surroundings.mocks.servers.is_empty() {
        let file = workspace.home().join(CURSOR.user_folder).join("mcp.json");
        super::mocks::write_servers(&file, trial, workspace, str::to_owned)?;
        command.arg("--approve-mcps");
    }
    Ok(command)
}

/// A call is under a key such as `readToolCall`, or under `function` with a name of its own.
fn name_and_call(tool_call: &Value) -> Option<(&str, &Value)> {
    for (key, call) in tool_call.as_object()? {
        let name = key.strip_suffix("ToolCall");
        if name.unwrap_or(key) == "function" {
            return Some((call["name"].as_str().unwrap_or("function"), call));
        }
        if let Some(name) = name {
            return Some((name, call));
        }
    }
    None
}

fn read_call(event: &Value, trace: &mut Trace) {
    let Some((name, call)) = name_and_call(&event["tool_call"]) else { return };
    let tool = CURSOR.tool_kind(name).map_or(Tool::Other, Tool::from);
    let id = string(&event["call_id"]);
    let input = call.get("args").unwrap_or(&call["arguments"]);
    trace.start(id, tool, name, first_of(input, &["command", "pattern", "globPattern", "path"]), input);
    if event["subtype"] == "completed" {
        let result = &call["result"];
        let outcomes = ["success", "failure", "error", "rejected", "permissionDenied"];
        let body = outcomes.iter().find_map(|outcome| result.get(outcome)).unwrap_or(result);
        let text = ["content", "stdout", "stderr"].map(|field| string(&body[field])).concat();
        let output = if text.is_empty() { body.to_string() } else { text };
        trace.finish(id, output, result.get("success").is_some());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_is_named_by_its_key_or_by_its_function() {
        for (call, name) in [
            (json!({"id": 1, "readToolCall": {"name": "a"}}), Some("read")),
            (json!({"function": {"name": "fetch"}}), Some("fetch")),
            (json!({"id": 1}), None),
        ] {
            assert_eq!(name_and_call(&call).map(|(name, _)| name), name, "{call}");
        }
    }
}
