//! agents/openai.yaml, in which a skill tells Codex when to offer it and what it needs.

use crate::agent::TrialInput;
use crate::diagnostic::Source;
use crate::error::Error;
use crate::pack::Skill;
use crate::text;
use crate::yaml::{self, Node};

const FILE: &str = "agents/openai.yaml";

fn read(skill: &Skill, key: &str) -> Option<Node> {
    let mut source = Source::decode(FILE, &skill.files.get(FILE)?.read().ok()?);
    let whole = 0..source.text.len();
    yaml::parse(&mut source, whole)?.get(key).cloned()
}

/// Why Codex would keep the skill from its model. `is_invoked` says that the prompt itself names it.
pub fn refusal(trial: &TrialInput, is_invoked: bool) -> Option<Error> {
    let name = &trial.pack.skill.name;
    let policy = read(&trial.pack.skill, "policy")?;
    let products = policy.get("products").map_or(&[][..], Node::items);
    let is_codex = |product: &Node| product.text().is_some_and(|name| name.eq_ignore_ascii_case("codex"));
    // Codex then silently ignores the skill, even if it is invoked by name.
    if !products.is_empty() && !products.iter().any(is_codex) {
        let message = format!("codex never loads `{name}`, because its {FILE} names only other products");
        return Some(
            Error::invalid(message).hint("add `codex` to `policy.products`, or use another --harness"),
        );
    }
    let must_choose = trial.case.should_trigger && !trial.forced && !is_invoked;
    if must_choose && policy.get("allow_implicit_invocation")?.flag() == Some(false) {
        let message = format!("codex never chooses `{name}`, because its {FILE} forbids that");
        let hint = "set `activation: forced`, or remove `allow_implicit_invocation: false`";
        return Some(Error::invalid(message).hint(hint));
    }
    None
}

/// A note on the MCP servers that Codex would ask a user to install.
pub fn dependency_note(skill: &Skill) -> Option<String> {
    let dependencies = read(skill, "dependencies")?;
    let tools = dependencies.get("tools")?.items().iter();
    let servers = tools.filter(|tool| tool.get("type").and_then(Node::text) == Some("mcp"));
    let names: Vec<&str> = servers.filter_map(|server| server.get("value")?.text()).collect();
    if names.is_empty() {
        return None;
    }
    let names = text::one_line(&names.join(", "), 200);
    Some(format!(
        "A trial does not install the MCP servers that {FILE} asks for: {names}. You can mock them under `mocks.mcp`."
    ))
}
