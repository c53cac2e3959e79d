//! Runs any program as the agent. docs/agents.md has the protocol.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tokio::process::Command;

use super::json::{first_of, string, total};
use super::outage::{self, Cause, unavailable};
use super::{Adapter, Agent, NextTurn, Outage, Trace, TrialInput};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::process::Finished;
use crate::record::{Ending, Message, Tool, Usage};
use crate::settings::{Harness, Settings};
use crate::tree::{Blob, Tree};
use crate::workspace::{self, MAX_FILE, Shell, Sources, Workspace};
use crate::{limits, shell};

static EVENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""event"\s*:\s*"(start|skill|tool|usage|message|answer|error)""#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Program {
    line: String,
    /// Where the files that the line names may be.
    folders: Vec<PathBuf>,
    /// An edit to a script is a new version of the program, whatever `command_version` says.
    scripts_digest: String,
}

impl Program {
    pub fn new(config: &Config, settings: &Settings) -> Result<Program> {
        let line = settings.command.clone().ok_or_else(|| {
            Error::invalid("the command harness has no program to run")
                .hint("pass --command, or set `command:` in skillgate.yaml")
        })?;
        let folders = std::env::current_dir().into_iter().chain([config.root.clone()]).collect();
        let program = Program { line, folders, ..Program::default() };
        // A compiled program, such as a Python that is named by its path, differs from one machine to
        // the next.
        let scripts = program.scripts().filter(|path, _| Shell::is_script(path) || !path.starts_with('/'));
        Ok(Program { scripts_digest: crate::files::digest_of(&scripts)?, ..program })
    }

    /// The user's own files that the command line runs, under the paths that the line uses.
    fn scripts(&self) -> Tree {
        let parsed = shell::parse(&self.line).unwrap_or_default();
        let run = parsed.commands.iter().flat_map(shell::Command::words).filter(|(_, role)| role.is_run());
        let mut scripts = Tree::default();
        for path in run.filter_map(|(word, _)| word.literal()) {
            if let Some(blob) = self.folders.iter().find_map(|folder| Blob::at(&folder.join(path)).ok()) {
                scripts.insert(path.to_owned(), blob);
            }
        }
        scripts
    }

    fn command(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
        let staged = agent.skill_folder(trial, workspace);
        let shell = self.shell(trial, staged.as_ref());
        if let Some(program) = absent_first_program(&shell.line, workspace) {
            return Err(workspace::not_installed(&program));
        }
        let mut command = shell.command(workspace, &agent.environment)?;
        describe(&mut command, agent, trial, workspace)?;
        command.env("SKILLGATE_ACTIVATION", if trial.forced { "forced" } else { "observed" });
        command.envs(agent.model.iter().map(|model| ("SKILLGATE_MODEL", model)));
        command.envs(agent.effort.iter().map(|effort| ("SKILLGATE_REASONING_EFFORT", effort)));
        Ok(command)
    }

    /// `staged` is the folder of the skill's copy.
    fn shell(&self, trial: &TrialInput, staged: Option<&PathBuf>) -> Shell {
        Shell::new(&self.line, |named| {
            let path = &named.path;
            let others = self.folders.iter().filter(|folder| **folder != trial.pack.root);
            let is_in_workspace = path.starts_with("output/") || trial.case.fixtures.get(path).is_some();
            if is_in_workspace {
                return None;
            }
            let folders = others.chain(staged).chain([&trial.pack.root]);
            folders.map(|folder| folder.join(path)).find(|place| place.is_file())
        })
    }
}

/// A program in the first pipeline whose path does not exist. The exit status would not show this.
/// The line itself may create later programs, so those are looked for only after it has run.
fn absent_first_program(line: &str, workspace: &Workspace) -> Option<String> {
    let parsed = shell::parse(line).ok()?;
    let mut started =
        parsed.commands.iter().filter(|command| command.program.is_some() && !command.is_wrapper);
    let first = started.next()?;
    let mut pipeline = [first].into_iter().chain(started.take_while(|command| command.reads_pipe));
    pipeline.find_map(|command| absent_path(command, workspace))
}

/// The command's program, if it is named by a path at which there is no file.
fn absent_path(command: &shell::Command, workspace: &Workspace) -> Option<String> {
    let written = command.literal_program()?;
    let path = command.locate(written);
    let is_known_path = written.contains('/') && !path.starts_with('~') && !path.contains(shell::UNKNOWN);
    let is_absent = is_known_path && !workspace.path.join(path).exists();
    is_absent.then(|| written.to_owned())
}

/// Tells a script or a command which trial this is, and where its skill and its MCP servers are.
pub fn describe(
    command: &mut Command,
    agent: &Agent,
    trial: &TrialInput,
    workspace: &Workspace,
) -> Result<()> {
    if let Some(folder) = agent.skill_folder(trial, workspace) {
        command.env("SKILLGATE_SKILL", &trial.pack.skill.name).env("SKILLGATE_SKILL_DIR", folder);
    }
    if let Some(plugin) = trial.plugin {
        command.env("SKILLGATE_PLUGIN_DIR", agent.adapter.plugin_folder(plugin, workspace));
    }
    command
        .env("SKILLGATE_CASE", &trial.case.id)
        .env("SKILLGATE_TRIAL", trial.number.to_string())
        .envs(agent.seed.map(|seed| ("SKILLGATE_SEED", seed.to_string())));
    if !trial.case.surroundings.mocks.servers.is_empty() {
        let file = workspace.own("mcp.json");
        super::mocks::write_servers(&file, trial, workspace, str::to_owned)?;
        command.env("SKILLGATE_MCP_CONFIG", file);
    }
    Ok(())
}

/// Tells the program which turn this is, and what has been said.
fn describe_turn(command: &mut Command, number: usize, said: &[Value], workspace: &Workspace) -> Result<()> {
    let file = workspace.own("conversation.json");
    std::fs::write(&file, json!(said).to_string()).map_err(Error::writing(&file))?;
    command.env("SKILLGATE_TURN", number.to_string()).env("SKILLGATE_CONVERSATION", file);
    Ok(())
}

/// A program that does not support turns would treat each prompt as a new task. One that does nothing
/// would pass every check that forbids something. Both are errors.
fn check_turn(trace: &Trace) -> Result<()> {
    let number = trace.turns.len();
    if trace.session.announced_turn != Some(number as u64) {
        let message = format!("the command printed no `start` event for turn {number} of the conversation");
        let hint = r#"make it print {"event": "start", "turn": N} in each turn, where N is the value of SKILLGATE_TURN"#;
        return Err(unavailable(message, hint));
    }
    if trace.is_silent() && trace.messages_of_turn().is_empty() {
        let message = format!("the command printed no answer and called no tool in turn {number}");
        return Err(unavailable(message, "make it print an answer in each turn"));
    }
    Ok(())
}

/// The field that an event must have, if it is missing or is not a string. Read as empty, it would pass
/// every check that forbids something.
fn missing_field(event: &Value) -> Option<&'static str> {
    let field = match string(&event["event"]) {
        "answer" | "message" => "text",
        "skill" | "tool" => "name",
        _ => return None,
    };
    (!event[field].is_string()).then_some(field)
}

/// Appends to the answer. A long answer is cut just past the limit, so that it is still seen to be too long.
pub fn add_to_answer(trace: &mut Trace, words: &str) {
    let bytes_left = usize::try_from(MAX_FILE + 1).unwrap_or(usize::MAX).saturating_sub(trace.answer.len());
    trace.answer.push_str(&words[..words.ceil_char_boundary(bytes_left)]);
}

impl Adapter for Program {
    fn harness(&self) -> Harness {
        Harness::Command
    }

    fn skills_folder(&self) -> &'static str {
        ".agents/skills"
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let mut command = self.command(agent, trial, workspace)?;
        if trial.case.is_conversation() {
            let said = [json!({"role": "user", "content": trial.case.prompt})];
            describe_turn(&mut command, 1, &said, workspace)?;
        }
        Ok((command, trial.case.prompt.clone()))
    }

    fn next_turn(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        workspace: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let mut said = Vec::new();
        for exchange in trace.evidence_so_far().exchanges() {
            said.push(json!({"role": "user", "content": exchange.turn.prompt}));
            said.push(json!({"role": "assistant", "content": Message::join(exchange.messages)}));
        }
        // The last turn has no reply yet.
        said.pop();
        let mut command = self.command(agent, trial, workspace)?;
        describe_turn(&mut command, trace.turns.len(), &said, workspace)?;
        Ok(NextTurn::Start(Box::new(command), prompt.to_owned()))
    }

    fn programs(&self, trial: &TrialInput) -> Vec<String> {
        let on_line = Sources::of(&self.line, [&self.scripts(), &Tree::default()]).programs();
        [on_line, self.shell(trial, None).interpreters].concat()
    }

    fn absent_program(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Option<String> {
        let staged = agent.skill_folder(trial, workspace);
        let commands = shell::parse(&self.shell(trial, staged.as_ref()).line).ok()?.commands;
        // The line may have removed a program after it ran. On Windows, `sh` has paths of its own.
        if cfg!(windows) || commands.iter().any(|command| command.name() == "rm") {
            return None;
        }
        let mut started = commands.iter().filter(|command| command.runs != shell::Runs::Maybe);
        started.find_map(|command| absent_path(command, workspace))
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        // .NET and PowerShell start their output with a byte order mark.
        let line = line.trim_start_matches('\u{feff}');
        // It may be an event that was mixed with other output, or an answer that quotes one.
        if trace.traced && !line.starts_with('{') && EVENT.is_match(line) {
            trace.unreadable.get_or_insert_with(|| format!("an event must start its line: {line}"));
        }
        // Any other line is part of a plain answer, which may be JSON itself.
        let is_event = line.starts_with('{') && line.contains("\"event\"");
        let was_traced = trace.traced;
        let event = if is_event { trace.event(line).unwrap_or_default() } else { Value::Null };
        if let Some(field) = missing_field(&event) {
            trace.unreadable.get_or_insert_with(|| format!("this event needs `{field}` as a string: {line}"));
        }
        match string(&event["event"]) {
            "start" => {
                trace.model = event["model"].as_str().map(str::to_owned);
                trace.session.announced_turn = event["turn"].as_u64();
            }
            "skill" => {
                trace.start("", Tool::Skill, "skill", string(&event["name"]), &Value::Null);
                trace.finish("", String::new(), true);
            }
            "tool" => {
                let (name, input) = (string(&event["name"]), &event["input"]);
                let tool = serde_json::from_value(event["name"].clone()).unwrap_or_default();
                let target =
                    input.as_str().unwrap_or(first_of(input, &["command", "path", "pattern", "skill"]));
                trace.start("", tool, name, target, input);
                let output = match &event["output"] {
                    Value::Null => String::new(),
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                };
                trace.finish("", output, event["ok"] != false);
            }
            "usage" => {
                trace.usage = trace.usage.plus(Usage {
                    input_tokens: total(&event, &["input_tokens"]),
                    output_tokens: total(&event, &["output_tokens"]),
                    cost_usd: event["cost_usd"].as_f64().filter(|cost| *cost >= 0.0),
                });
            }
            "message" => trace.add_message(string(&event["text"])),
            "answer" => {
                if trace.completed {
                    let earlier = std::mem::take(&mut trace.answer);
                    trace.add_message(&earlier);
                }
                trace.answer.clear();
                add_to_answer(trace, string(&event["text"]));
                trace.completed = true;
            }
            "error" => {
                let cause = match string(&event["kind"]) {
                    "login" => Cause::Login,
                    "quota" => Cause::Quota,
                    "rate_limit" => Cause::RateLimit,
                    _ => Cause::Other,
                };
                trace.outage = Some(cause.outage(Harness::Command, string(&event["message"])));
            }
            _ => {
                trace.traced = was_traced;
                if !trace.completed {
                    add_to_answer(trace, line);
                }
            }
        }
    }

    fn conclude(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        // The missing program may be the harness itself. Only an `answer` event shows that it was not needed.
        if !trace.completed
            && let Some(limit) = trace.observed.limits.first()
        {
            let error = limits::error(limit, &agent.environment);
            return Err(Outage::fatal(error));
        }
        workspace::check_disk_full_message(&finished.stderr, &trial.pack.files)?;
        trace.completed = true;
        let ending = outage::conclude(Harness::Command, finished, trace)?;
        if trial.case.is_conversation() {
            check_turn(trace)?;
        }
        Ok(ending)
    }

    fn carried(&self) -> Value {
        json!([self.line, self.scripts_digest])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace_of(stdout: &str) -> Trace {
        let mut trace = Trace::default();
        for line in stdout.split_inclusive('\n') {
            Program::default().read(line, &mut trace);
        }
        trace
    }

    #[test]
    fn an_answer_event_replaces_the_plain_lines() {
        for (stdout, answer, has_events) in [
            ("one\ntwo\n", "one\ntwo\n", false),
            (r#"{"event": "party"}"#, r#"{"event": "party"}"#, false),
            ("{\"event\": \"start\"}\none\n", "one\n", true),
            ("one\n{\"event\": \"answer\", \"text\": \"two\"}\nthree\n", "two", true),
        ] {
            let trace = trace_of(stdout);
            assert_eq!((trace.answer.as_str(), trace.traced), (answer, has_events), "{stdout}");
        }
    }

    #[test]
    fn an_event_names_its_tool_and_its_target() {
        for (line, tool, target, ok) in [
            (r#"{"event": "skill", "name": "greet"}"#, Tool::Skill, "greet", true),
            (r#"{"event": "tool", "name": "shell", "input": "ls", "ok": false}"#, Tool::Shell, "ls", false),
            (r#"{"event": "tool", "name": "read", "input": {"path": "a"}}"#, Tool::Read, "a", true),
            (r#"{"event": "tool", "name": "weather"}"#, Tool::Other, "", true),
        ] {
            let call = trace_of(line).calls.pop().unwrap();
            assert_eq!((call.tool, call.target.as_str(), call.ok), (tool, target, Some(ok)), "{line}");
        }
    }
}
