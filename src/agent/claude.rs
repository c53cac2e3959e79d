//! Claude Code.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::outage::Cause;
use super::trace::{first_of, items, string, total, words};
use super::{Adapter, Agent, Job, Trace};
use crate::config::{self, Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Tool, Usage};
use crate::secrets::Secrets;
use crate::settings::Harness;
use crate::workspace::{self, Environment, Home, Workspace};
use crate::{files, text};

const OWN_VARIABLES: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CODE_USE_*",
    "CLAUDE_CODE_SKIP_*",
    "CLAUDE_CODE_CLIENT_*",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_GIT_BASH_PATH",
    "API_TIMEOUT_MS",
    "MAX_THINKING_TOKENS",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_PROMPT_CACHING",
];

/// Each switch for a cloud provider, and the variables that the provider then needs.
const CLOUDS: [(&str, &[&str]); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_*"]),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_*", "GCLOUD_*", "CLOUD_ML_REGION", "VERTEX_*"]),
    ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_*"]),
];

const CREDENTIALS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/// A gateway's key often travels in here.
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// The user's settings that say how to reach a model. `--setting-sources project` would drop them.
const CARRIED_SETTINGS: [&str; 5] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model", "effortLevel"];

#[derive(Default)]
pub struct Claude {
    carried: Map<String, Value>,
}

impl Claude {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Claude> {
        let folder =
            config::variable("CLAUDE_CONFIG_DIR").map_or_else(|| config.home.join(".claude"), PathBuf::from);
        let settings = read_settings(&folder.join("settings.json"))?;
        let from_settings = |environment: &mut Environment, names: &[&str]| {
            let set = settings["env"].as_object().into_iter().flatten();
            for (name, value) in set.filter(|(name, _)| workspace::fits(names, name)) {
                environment.set(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        };
        from_settings(environment, &[OWN_VARIABLES, &CREDENTIALS, workspace::NETWORK].concat());
        environment.allow_family(OWN_VARIABLES, &[]);
        for name in CREDENTIALS.into_iter().chain([HEADERS]) {
            environment.allow_key(keys, name);
        }
        for (switch, names) in CLOUDS {
            if environment.get(switch).is_some() {
                from_settings(environment, names);
                environment.allow(names);
            }
        }
        let carried: Map<_, _> = CARRIED_SETTINGS
            .iter()
            .filter_map(|key| Some(((*key).to_owned(), settings.get(key)?.clone())))
            .collect();
        let cloud = CLOUDS.iter().any(|(switch, _)| environment.get(switch).is_some());
        // A stored login is lost with the home that holds it. The flags below then do the isolating.
        if cloud
            || carried.contains_key("apiKeyHelper")
            || CREDENTIALS.iter().all(|name| environment.get(name).is_none())
        {
            environment.home = Home::Real;
            environment.allow(&["CLAUDE_CONFIG_DIR"]);
        }
        secrets.add_from_json(&folder.join(".credentials.json"));
        Ok(Claude { carried })
    }

    /// Whether there is a way to a model that `claude auth status` need not be asked about.
    pub fn has_credentials(&self, environment: &Environment) -> bool {
        let switches = CLOUDS.iter().map(|(switch, _)| switch);
        CREDENTIALS.iter().chain(switches).any(|name| environment.get(name).is_some())
            || self.carried.contains_key("apiKeyHelper")
    }

    /// A headless run that sees none of the user's own skills, hooks or MCP servers.
    pub fn command(program: &Path, environment: &Environment, workspace: &Workspace) -> Command {
        let mut command = workspace.command(program, environment);
        // Left alone, it retries a refused key for three minutes.
        command.env("CLAUDE_CODE_MAX_RETRIES", "2");
        for name in
            ["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "DISABLE_AUTOUPDATER"]
        {
            command.env(name, "1");
        }
        command
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(["--setting-sources", "project", "--strict-mcp-config"]);
        command
    }

    pub fn carried_settings(&self) -> Value {
        Value::Object(self.carried.clone())
    }

    fn settings(&self, agent: &Agent, workspace: &Workspace) -> Value {
        let memories = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**"];
        let above =
            workspace.path.ancestors().skip(1).flat_map(|folder| memories.map(|name| folder.join(name)));
        let mut settings = self.carried_settings();
        settings["claudeMdExcludes"] = above.map(|path| path.to_string_lossy().into_owned()).collect();
        // Its file tools would be refused what its commands leave in TMPDIR.
        settings["permissions"] = json!({"additionalDirectories": [workspace.temp().to_string_lossy()]});
        if agent.sandbox {
            let hidden: Vec<Value> =
                agent.environment.hidden().iter().map(|name| json!({"name": name, "mode": "deny"})).collect();
            settings["sandbox"] = json!({
                "enabled": true,
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "credentials": {"envVars": hidden},
            });
            if agent.network {
                settings["sandbox"]["network"] = json!({"allowedDomains": ["*"]});
            }
        }
        settings
    }
}

/// Writes the shell that its commands run in. Its usual one sees its key and, where a stored login
/// needs the real home, runs the user's start-up files, which may well export a judge's key.
fn write_shell(agent: &Agent, workspace: &Workspace) -> Result<PathBuf> {
    let quoted = |path: &Path| text::shell_word(&path.to_string_lossy()).to_string();
    let hidden: Vec<_> =
        agent.environment.hidden().iter().map(|name| text::shell_word(name).to_string()).collect();
    let script = format!(
        r#"#!/usr/bin/env bash
unset -v {hidden} 2>/dev/null
export HOME={home}
startup='source "'{bashrc}'"'
exec "$BASH" --noprofile --norc "${{@/"$startup"/:}}"
"#,
        hidden = hidden.join(" "),
        home = quoted(&workspace.home()),
        bashrc = quoted(&agent.home.join(".bashrc")),
    );
    let path = workspace.scratch.join("bash");
    fs::write(&path, script).and_then(|()| files::set_mode(&path, 0o700)).map_err(Error::writing(&path))?;
    Ok(path)
}

fn read_settings(path: &Path) -> Result<Value> {
    let text = files::read_optional(path)?.and_then(|bytes| text::decode(&bytes)).unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&text).map_err(|cause| Error::reading(path)(cause).hint("correct that file"))
}

impl Adapter for Claude {
    fn skills_folder(&self) -> &'static str {
        ".claude/skills"
    }

    fn launch(&self, agent: &Agent, job: &Job, workspace: &Workspace) -> Result<(Command, String)> {
        let mut command = Claude::command(&agent.program, &agent.environment, workspace);
        // After its answer it would wait for a background command, such as a server, until the timeout.
        command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        if cfg!(unix) && which::which("bash").is_ok() {
            command.env("CLAUDE_CODE_SHELL", write_shell(agent, workspace)?);
        }
        let web = if agent.network { ",WebFetch,WebSearch" } else { "" };
        command
            .args(["--permission-mode", "acceptEdits"])
            .args(["--allowedTools", &format!("Bash,Skill{web}")])
            .args(["--tools", &format!("Bash,Read,Write,Edit,Glob,Grep,Skill{web}")])
            .args(["--settings", &self.settings(agent, workspace).to_string()])
            .args(agent.model.iter().flat_map(|model| ["--model", model]))
            .args(agent.effort.iter().flat_map(|effort| ["--effort", effort]));
        Ok((command, super::slash_prompt(job)?))
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        super::is_slash_command(prompt, skill)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        let Some(event) = trace.event(line) else { return };
        match (string(&event["type"]), string(&event["subtype"])) {
            ("system", "init") => {
                trace.model = event["model"].as_str().map(str::to_owned);
                trace.listed = serde_json::from_value(event["skills"].clone()).ok();
            }
            // Unless a model was named, it moves to another when one fails.
            ("system", "model_fallback") => trace.model = event["fallback_model"].as_str().map(str::to_owned),
            ("system", "task_started") if event["task_type"] == "local_agent" => {
                trace.subagents.push((string(&event["task_id"]).to_owned(), false));
            }
            ("system", "task_notification") => {
                if let Some((_, failed)) = trace.subagents.iter_mut().find(|(id, _)| event["task_id"] == **id)
                {
                    *failed = event["status"] != "completed";
                }
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                // With extra usage switched on, a plan's limit is reported and the run goes on.
                let overage =
                    limit["isUsingOverage"] == true || string(&limit["overageStatus"]).starts_with("allowed");
                if limit["status"] == "rejected" && !overage {
                    trace.outage =
                        Some(Cause::Quota.outage(Harness::Claude, "the plan's usage limit is reached"));
                }
            }
            ("assistant", _) => read_assistant(&event, trace),
            ("user", _) => read_tool_results(&event, trace),
            ("result", _) => read_result(&event, trace),
            _ => {}
        }
    }

    fn carried(&self) -> Value {
        json!([self.carried.get("model"), self.carried.get("effortLevel")])
    }
}

fn read_assistant(event: &Value, trace: &mut Trace) {
    let content = &event["message"]["content"];
    if let Some(error) = event["error"].as_str() {
        let cause = match error {
            "authentication_failed" => Cause::Login,
            "billing_error" => Cause::Quota,
            "model_not_found" => Cause::Model,
            "rate_limit" => Cause::RateLimit,
            "server_error" | "overloaded" => Cause::Unreachable,
            _ if event["api_error_status"] == 402 => Cause::Quota,
            // A spent monthly limit has no code of its own.
            _ if event["api_error_status"] == 400 => Cause::of_message(&words(content)),
            _ => Cause::Other,
        };
        trace.outage.get_or_insert_with(|| cause.outage(Harness::Claude, &words(content)));
        return;
    }
    for block in items(content) {
        match string(&block["type"]) {
            "text" if event["parent_tool_use_id"].is_null() => trace.say(string(&block["text"])),
            "tool_use" => {
                let (name, input) = (string(&block["name"]), &block["input"]);
                let tool = match name {
                    "Bash" | "PowerShell" => Tool::Shell,
                    "Read" => Tool::Read,
                    "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Tool::Write,
                    "Glob" | "Grep" => Tool::Search,
                    "Skill" => Tool::Skill,
                    _ => Tool::Other,
                };
                let target = first_of(
                    input,
                    &["skill", "command", "file_path", "notebook_path", "pattern", "url", "query"],
                );
                trace.start(string(&block["id"]), tool, name, target, input);
            }
            _ => {}
        }
    }
}

fn read_tool_results(event: &Value, trace: &mut Trace) {
    for block in items(&event["message"]["content"]) {
        if block["type"] == "tool_result" {
            trace.finish(string(&block["tool_use_id"]), words(&block["content"]), block["is_error"] != true);
        } else if let Some(rest) = string(&block["text"]).strip_prefix("Base directory for this skill: ") {
            trace.skill_folders.extend(rest.lines().next().map(str::to_owned));
        } else if event["parent_tool_use_id"].is_null() && string(&block["text"]).contains("Resume directly")
        {
            // After a lost connection or the limit on output, its result holds only the rest of the reply.
            trace.resume();
        }
    }
}

fn read_result(event: &Value, trace: &mut Trace) {
    // `usage` leaves out subagents; `modelUsage` has them.
    let by_model = event["modelUsage"].as_object().into_iter().flat_map(Map::values).map(|usage| Usage {
        input_tokens: total(usage, &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output_tokens: total(usage, &["outputTokens"]),
        cost_usd: None,
    });
    let tokens = by_model.reduce(Usage::plus).unwrap_or_else(|| Usage {
        input_tokens: total(
            &event["usage"],
            &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
        ),
        output_tokens: total(&event["usage"], &["output_tokens"]),
        cost_usd: None,
    });
    trace.usage = Usage { cost_usd: event["total_cost_usd"].as_f64(), ..tokens };
    // A failed call to the model comes with the subtype "success", and its error where the answer would be.
    trace.completed = event["is_error"] != true && event["subtype"] == "success";
    // It passes on the error of a forked skill's model as that skill's result, and reports success.
    if trace.completed && trace.subagents.last().is_some_and(|(_, failed)| *failed) {
        let call = trace.calls.iter().rfind(|call| call.tool == Tool::Skill);
        let said = call.map_or(string(&event["result"]), |call| &call.output);
        let said = said.rsplit_once("\nResult:\n").map_or(said, |(_, error)| error);
        trace.outage = Some(Cause::of_message(said).outage(Harness::Claude, said));
        return;
    }
    // It also reports success for its own reply to a built-in command, or to a skill that it could not expand.
    if trace.completed && event["modelUsage"].as_object().is_some_and(Map::is_empty) {
        let said = text::one_line(string(&event["result"]), 200);
        let message = format!("claude replied without asking its model: {said}");
        let hint = "check the start of the prompt, and the front matter and commands of SKILL.md";
        trace.outage = Some(Error::new(ErrorKind::AgentUnavailable, message).hint(hint).into());
        return;
    }
    if trace.completed {
        trace.outage = None;
        trace.answer = format!("{}{}", trace.begun, event["result"].as_str().unwrap_or(&trace.answer));
        if event["structured_output"].is_object() {
            trace.answer = event["structured_output"].to_string();
        }
        return;
    }
    let errors = items(&event["errors"]).iter().map(string).chain(event["result"].as_str());
    let said = errors.collect::<Vec<_>>().join(" ");
    let cause = match event["api_error_status"].as_u64() {
        Some(401) => Cause::Login,
        Some(429) => Cause::RateLimit,
        Some(500..) => Cause::Unreachable,
        None if event["subtype"] == "error_during_execution" && said.to_lowercase().contains("sandbox") => {
            Cause::Sandbox
        }
        _ => Cause::Other,
    };
    trace.outage.get_or_insert_with(|| cause.outage(Harness::Claude, &said));
}
