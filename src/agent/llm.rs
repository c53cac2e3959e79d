//! skillgate's own small agent, for any OpenAI-compatible server. It runs as a child process, so
//! that it is isolated, timed and stopped like any other.

mod conversation;
mod tools;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

use super::outage::{Cause, unavailable};
use super::{Adapter, Agent, NextTurn, Trace, TrialInput};
use crate::config::{self, Keys};
use crate::error::{Error, Result};
use crate::http;
use crate::pack::Skill;
use crate::record::{Tool, Usage};
use crate::settings::{Harness, Settings};
use crate::workspace::{Environment, Workspace};

pub use conversation::converse;

/// The hidden command that runs the loop.
pub const SUBCOMMAND: &str = "llm-loop";
const SKILLS: &str = ".agents/skills";
const BASE_URL: &str = "LLM_BASE_URL";
const KEY: &str = config::LLM_KEY;
const MAX_ROUNDS: &str = "LLM_MAX_ROUNDS";
const DEFAULT_ROUNDS: u64 = 30;

/// The first line of the loop's stdin. Each later line is the prompt of another turn, as a JSON string.
/// The address and the key are in its environment.
#[derive(Serialize, Deserialize)]
pub struct LoopInput {
    model: String,
    effort: Option<String>,
    prompt: String,
    /// The skill that is invoked by name.
    forced: Option<String>,
    rounds: u64,
}

/// A line of the loop's stdout.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "event")]
pub enum Event {
    Start { skills: Vec<String> },
    Reply { model: Option<String>, usage: Usage, text: String },
    Call { tool: Tool, name: String, target: String, input: Value, output: String, ok: bool },
    Done,
    Outage { cause: Cause, said: String, hint: Option<String> },
}

pub struct Llm {
    model: String,
    rounds: Option<u64>,
}

impl Llm {
    pub fn new(keys: &Keys, settings: &Settings, environment: &mut Environment) -> Result<Llm> {
        let (base, _) = base_url()?;
        // The name is required even if the server has one model.
        // Without it, another model's trials would be reused.
        let model = settings.model.clone().or_else(|| config::variable("LLM_MODEL"));
        let model = model.ok_or_else(|| not_configured("model", "set LLM_MODEL, or pass --model"))?;
        let rounds = config::variable(MAX_ROUNDS).as_deref().map(parse_rounds).transpose()?;
        environment.set(BASE_URL, base);
        environment.allow_key(keys, KEY);
        Ok(Llm { model, rounds })
    }

    /// The address of its server's chat completions, and the key for it.
    pub fn server(keys: &Keys) -> Result<(Url, Option<String>)> {
        Ok((http::chat_route(base_url()?.1), keys.get(KEY)))
    }

    /// Describes the harness and the model that a run would use.
    pub fn describe(agents: &super::Agents, settings: &Settings) -> Result<String> {
        let mut environment = Environment::new(agents.config, agents.keys, &[]);
        let llm = Llm::new(agents.keys, settings, &mut environment)?;
        Ok(format!("runs use the llm harness, with {}", llm.model))
    }
}

fn parse_rounds(text: &str) -> Result<u64> {
    if let Ok(rounds @ 1..) = text.parse() {
        return Ok(rounds);
    }
    let message = format!("{MAX_ROUNDS} is `{text}`, but it must be a whole number of 1 or more");
    Err(Error::invalid(message).hint(format!("set it to a number such as {DEFAULT_ROUNDS}")))
}

fn not_configured(what: &str, hint: &str) -> Error {
    unavailable(format!("the llm harness has no {what}"), hint)
}

/// The server's address, both as it is written and parsed.
fn base_url() -> Result<(String, Url)> {
    let example = "set LLM_BASE_URL to an OpenAI-compatible server, such as http://127.0.0.1:11434/v1";
    let base = config::variable(BASE_URL).ok_or_else(|| not_configured("server", example))?;
    let url = http::web_address(&base)
        .ok_or_else(|| Error::invalid("LLM_BASE_URL is not a web address").hint(example))?;
    Ok((base, url))
}

/// A note for a skill with scripts, which may fail here only because this harness cannot run them.
pub fn scripts_note(skill: &Skill) -> Option<String> {
    let note = "The llm harness runs no commands, so its model cannot run this skill's scripts.";
    skill.files.iter().any(|(path, _)| path.starts_with("scripts/")).then(|| note.to_owned())
}

impl Adapter for Llm {
    fn harness(&self) -> Harness {
        Harness::Llm
    }

    fn skills_folder(&self) -> &'static str {
        SKILLS
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let program = std::env::current_exe().map_err(Error::reading("skillgate's own program".as_ref()))?;
        let mut command = workspace.command(program, &agent.environment);
        command.arg(SUBCOMMAND);
        // A declared budget must be able to fail the trial before the usual limit leaves it unscored.
        let usual = DEFAULT_ROUNDS.max(trial.max_steps.unwrap_or(0).saturating_add(1));
        let input = LoopInput {
            model: self.model.clone(),
            effort: agent.effort.clone(),
            prompt: trial.case.prompt.clone(),
            forced: trial.forced.then(|| trial.pack.skill.name.clone()),
            rounds: self.rounds.unwrap_or(usual),
        };
        Ok((command, format!("{}\n", serde_json::to_string(&input)?)))
    }

    fn reads_turns(&self) -> bool {
        true
    }

    fn next_turn(
        &self,
        _: &Agent,
        _: &TrialInput,
        _: &Workspace,
        _: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        Ok(NextTurn::Write(format!("{}\n", Value::from(prompt))))
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        let Some(event) = trace.event(line) else { return };
        match serde_json::from_value(event) {
            Ok(Event::Start { skills }) => trace.listed = Some(skills),
            Ok(Event::Reply { model, usage, text }) => {
                (trace.model, trace.usage) = (model, trace.usage.plus(usage));
                if text.is_empty() { trace.answer.clear() } else { trace.say(&text) }
            }
            Ok(Event::Call { tool, name, target, input, output, ok }) => {
                trace.start("", tool, &name, &target, &input);
                trace.finish("", output, ok);
            }
            Ok(Event::Done) => (trace.completed, trace.session.is_waiting) = (true, true),
            Ok(Event::Outage { cause, said, hint }) => {
                let mut outage = cause.outage(Harness::Llm, &said);
                outage.error.hint = hint.or(outage.error.hint.take());
                trace.outage = Some(outage);
            }
            Err(cause) => trace.unreadable = Some(cause.to_string()),
        }
    }

    fn carried(&self) -> Value {
        self.rounds.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_on_rounds_is_a_positive_whole_number() {
        for (text, rounds) in [("1", Some(1)), ("0", None), ("-1", None), ("many", None)] {
            assert_eq!(parse_rounds(text).ok(), rounds, "{text}");
        }
    }
}
