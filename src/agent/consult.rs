//! Puts one question to Claude Code or Codex, isolated like a trial and with no tool that can act.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::claude::Claude;
use super::codex::Codex;
use super::installed::Installed;
use super::outage;
use super::{Adapter, Agents, Outage, Recourse, Trace};
use crate::error::{Error, ErrorKind, Result};
use crate::process::{self, Exit};
use crate::record::{Evidence, ToolCall};
use crate::secrets::Secrets;
use crate::settings::Harness;
use crate::tree::Tree;
use crate::workspace::{Environment, Workspace};
use crate::{files, text};

/// How Claude Code takes a structured answer. It does nothing else.
const ANSWER_TOOL: &str = "StructuredOutput";
const CATALOGUE_TIME: Duration = Duration::from_mins(1);

pub struct Consultant {
    installed: Arc<Installed>,
    model: Option<String>,
    environment: Environment,
    /// Its credentials, which its errors may repeat.
    secrets: Secrets,
    cli: Cli,
}

enum Cli {
    Claude(Claude),
    /// With its catalogue of models, as JSON.
    Codex(Codex, String),
}

pub struct Query<'a> {
    /// Replaces the agent's own instructions.
    pub role: &'a str,
    pub prompt: &'a str,
    pub schema: &'a Value,
    pub limit: Duration,
}

impl Consultant {
    /// The named agent, or else the first of the two that is signed in.
    pub async fn choose(agents: &mut Agents<'_>, named: Option<Harness>) -> Result<Arc<Installed>> {
        let chosen = agents.choose(named.unwrap_or_default()).await.and_then(|installed| {
            if installed.harness == Harness::Cursor {
                let message = "only cursor is signed in, and its tools cannot be taken away";
                return Err(
                    Error::invalid(message).hint("run `skillgate login claude`, or select another judge")
                );
            }
            Ok(installed)
        });
        chosen.map_err(|error| Error {
            kind: ErrorKind::JudgeUnavailable,
            message: format!("the judge needs Claude Code or Codex: {}", error.message),
            ..error
        })
    }

    pub async fn new(
        agents: &mut Agents<'_>,
        named: Option<Harness>,
        model: Option<String>,
    ) -> Result<Consultant> {
        let installed = Consultant::choose(agents, named).await?;
        let (config, keys) = (agents.config, agents.keys);
        let (mut environment, mut secrets) = (Environment::new(config, keys, &[]), keys.secrets());
        let cli = if installed.harness == Harness::Codex {
            let codex = Codex::new(config, keys, &mut environment, &mut secrets)?;
            let catalogue = catalogue_without_tools(&codex, &installed, &environment, &secrets).await?;
            Cli::Codex(codex, catalogue)
        } else {
            Cli::Claude(Claude::new(config, keys, &mut environment, &mut secrets)?)
        };
        environment.add_secrets_to(&mut secrets);
        Ok(Consultant { installed, model, environment, secrets, cli })
    }

    pub fn harness(&self) -> Harness {
        self.installed.harness
    }

    /// A digest of all about the agent that could change an answer.
    pub fn fingerprint(&self) -> Result<String> {
        let variables = super::deciding(&self.environment);
        files::digest_of(&(self.harness(), &self.installed.version, variables, self.adapter().carried()))
    }

    fn adapter(&self) -> &dyn Adapter {
        match &self.cli {
            Cli::Claude(claude) => claude,
            Cli::Codex(codex, _) => codex,
        }
    }

    /// The answer is JSON text. Dropping the future ends the agent and removes its folder.
    pub async fn ask(&self, query: &Query<'_>) -> Result<Evidence, Outage> {
        self.run(query).await.map_err(|mut outage| {
            outage.error.message = self.secrets.mask(&outage.error.message).into_owned();
            outage
        })
    }

    async fn run(&self, query: &Query<'_>) -> Result<Evidence, Outage> {
        let (harness, workspace) = (self.harness(), Workspace::new(&Tree::default())?);
        let mut command = match &self.cli {
            Cli::Claude(claude) => self.claude(claude, query, &workspace),
            Cli::Codex(codex, catalogue) => self.codex(codex, catalogue, query, &workspace)?,
        };
        command.args(self.model.iter().flat_map(|model| ["--model", model]));
        let mut trace = Trace::default();
        // Claude Code also shows a call that it refuses, after which its model may yet answer.
        let ran = |call: &ToolCall| {
            harness != Harness::Claude || (call.name != ANSWER_TOOL && call.ok == Some(true))
        };
        let acted = |trace: &Trace| trace.calls.iter().any(ran);
        let mut on_line = |line: &[u8]| {
            self.adapter().read(&String::from_utf8_lossy(line), &mut trace);
            !acted(&trace) && !trace.is_hopeless()
        };
        let never = CancellationToken::new();
        let finished =
            process::supervise(command, query.prompt.as_bytes(), query.limit, &never, &mut on_line)
                .await
                .map_err(|cause| stop(outage::unstarted(harness, &cause)))?;
        match finished.exit {
            _ if acted(&trace) => {
                let message = format!("{} used a tool, although it was given none", harness.name());
                Err(stop(outage::unavailable(message, "select another judge")))
            }
            Exit::TimedOut => Err(outage::timeout(harness, query.limit)),
            Exit::Flooded => Err(outage::flood(harness)),
            _ => outage::conclude(harness, &finished, &mut trace).map(|_| trace.into_evidence()),
        }
    }

    fn claude(&self, claude: &Claude, query: &Query, workspace: &Workspace) -> Command {
        let mut command = Claude::command(&self.installed.program, &self.environment, workspace);
        // It would otherwise read any file that the prompt names after an `@`.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1");
        command
            .args(["--tools", "", "--disable-slash-commands", "--max-turns", "4"])
            .args(["--settings", &claude.carried_settings().to_string()])
            .args(["--system-prompt", query.role, "--json-schema", &query.schema.to_string()]);
        command
    }

    fn codex(&self, codex: &Codex, catalogue: &str, query: &Query, workspace: &Workspace) -> Result<Command> {
        let write = |name: &str, text: &str| -> Result<String> {
            let path = workspace.scratch.join(name);
            fs::write(&path, text).map_err(Error::writing(&path))?;
            Ok(path.to_string_lossy().into_owned())
        };
        let (role, models) = (write("role.md", query.role)?, write("models.json", catalogue)?);
        let settings = toml::toml! {
            model_instructions_file = role
            model_catalog_json = models
            include_environment_context = false
            include_permissions_instructions = false
            web_search = "disabled"
            agents.enabled = false
            tools.experimental_request_user_input.enabled = false
            [features]
            shell_tool = false
            unified_exec = false
            view_image = false
            image_generation = false
            browser_use = false
            computer_use = false
            goals = false
            sleep_tool = false
            tool_suggest = false
            hooks = false
        };
        let mut command = codex.command(&self.installed.program, &self.environment, workspace, settings)?;
        command.args(["exec", "--json", "--skip-git-repo-check", "--ephemeral", "-s", "read-only"]).args([
            "--output-schema",
            &write("schema.json", &query.schema.to_string())?,
            "-",
        ]);
        Ok(command)
    }
}

fn stop(error: Error) -> Outage {
    Outage { recourse: Recourse::Stop, ..error.into() }
}

/// No setting turns off the tools that Codex's catalogue grants a model, `apply_patch` and `exec`
/// among them. So it gets its own catalogue back without those grants.
async fn catalogue_without_tools(
    codex: &Codex,
    installed: &Installed,
    environment: &Environment,
    secrets: &Secrets,
) -> Result<String> {
    let unlisted = |cause: &str| {
        let cause = text::one_line(&secrets.mask(cause), 200);
        Error::new(
            ErrorKind::JudgeUnavailable,
            format!("codex cannot judge, since it lists no models: {cause}"),
        )
        .hint("update it until `codex debug models` works, or select another judge")
    };
    let workspace = Workspace::new(&Tree::default())?;
    let mut command = codex.command(&installed.program, environment, &workspace, toml::Table::new())?;
    command.args(["debug", "models"]);
    let (finished, listed) =
        process::capture(command, b"", CATALOGUE_TIME).await.map_err(|cause| unlisted(&cause.to_string()))?;
    let mut catalogue: Value = serde_json::from_str(&listed).unwrap_or_default();
    let models = catalogue.get_mut("models").and_then(Value::as_array_mut);
    let models = models.ok_or_else(|| unlisted(&outage::last_lines(&finished.stderr, 1)))?;
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        for grant in ["apply_patch_tool_type", "tool_mode", "multi_agent_version"] {
            model.remove(grant);
        }
        model.insert("experimental_supported_tools".to_owned(), json!([]));
        model.insert("supports_search_tool".to_owned(), json!(false));
    }
    Ok(catalogue.to_string())
}
