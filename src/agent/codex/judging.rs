//! How Codex is asked a question.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;

use super::Codex;
use crate::agent::answering::{Judging, Query};
use crate::agent::outage;
use crate::error::{Error, ErrorKind, Result};
use crate::process;
use crate::tree::Tree;
use crate::workspace::{Environment, Workspace};

const CATALOGUE_TIME: Duration = Duration::from_mins(1);

/// No setting turns off the tools that Codex's catalogue grants a model, `apply_patch` and `exec`
/// among them. So the judge gets a copy of the catalogue without those tools.
pub struct CodexJudge {
    codex: Codex,
    /// The catalogue of models, as JSON.
    catalogue: String,
}

impl CodexJudge {
    pub async fn new(codex: Codex, program: &Path, environment: &Environment) -> Result<CodexJudge> {
        let workspace = Workspace::new(&Tree::default())?;
        let mut command = codex.command(program, environment, &workspace, toml::Table::new())?;
        command.args(["debug", "models"]);
        let listing = process::capture(command, b"", CATALOGUE_TIME).await;
        let (finished, listed) = listing.map_err(|cause| no_models(&cause.to_string()))?;
        let mut catalogue: Value = serde_json::from_str(&listed).unwrap_or_default();
        let Some(models) = catalogue.get_mut("models").and_then(Value::as_array_mut) else {
            return Err(no_models(&outage::last_lines(&finished.stderr, 1)));
        };
        for model in models.iter_mut().filter_map(Value::as_object_mut) {
            for grant in ["apply_patch_tool_type", "tool_mode", "multi_agent_version"] {
                model.remove(grant);
            }
            model.insert("experimental_supported_tools".to_owned(), json!([]));
            model.insert("supports_search_tool".to_owned(), json!(false));
        }
        Ok(CodexJudge { codex, catalogue: catalogue.to_string() })
    }
}

fn no_models(cause: &str) -> Error {
    Error::new(
        ErrorKind::JudgeUnavailable,
        format!("codex cannot be the judge, because it lists no models: {cause}"),
    )
    .hint("upgrade Codex so that `codex debug models` works, or select another judge")
}

impl Judging for CodexJudge {
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        query: &Query,
    ) -> Result<Command> {
        let write = |name: &str, text: &str| -> Result<String> {
            let path = workspace.scratch.join(name);
            fs::write(&path, text).map_err(Error::writing(&path))?;
            Ok(path.to_string_lossy().into_owned())
        };
        let role = write("role.md", query.role)?;
        let models = write("models.json", &self.catalogue)?;
        let schema = write("schema.json", &query.schema.to_string())?;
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
        let mut command = self.codex.command(program, environment, workspace, settings)?;
        command.args(["exec", "--json", "--skip-git-repo-check", "--ephemeral", "-s", "read-only"]).args([
            "--output-schema",
            &schema,
            "-",
        ]);
        Ok(command)
    }
}
