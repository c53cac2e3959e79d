//! What a case sets up besides its prompt, and why it cannot run. Pages fetch both after they have loaded.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use serde::Deserialize;
use serde_json::Value;

use super::Shared;
use super::check::Mode;
use super::cost::Obstacle;
use super::form::{ByPack, Query};
use crate::error::{Error, Result};
use crate::pack::{Case, MockFilter, MockRule, Pack, Turn};
use crate::record::Run;
use crate::runner::{Options, Plan, Selection};
use crate::text;

/// The cases of a pack that have turns or mocks, each with a line that says so.
#[derive(Default)]
pub struct Scenarios(BTreeMap<String, String>);

impl Scenarios {
    pub fn of(pack: &Pack) -> Scenarios {
        Scenarios(pack.cases.iter().filter_map(|case| Some((case.id.clone(), summary(case)?))).collect())
    }

    pub fn all(&self) -> Vec<(&String, &String)> {
        self.0.iter().collect()
    }

    pub fn keep_cases_of(&mut self, run: &Run) {
        self.0.retain(|id, _| run.tasks.iter().any(|task| task.id == *id));
    }

    pub fn summary(&self, case: &str) -> Option<&str> {
        self.0.get(case).map(String::as_str)
    }
}

/// "2 turns, then a simulated user · mocks gh, tracker"
fn summary(case: &Case) -> Option<String> {
    let mut parts = Vec::new();
    if case.is_conversation() {
        let user = if case.user.is_some() { ", then a simulated user" } else { "" };
        parts.push(format!("{}{user}", text::count(case.prompts().count(), "turn")));
    }
    let mocks = &case.surroundings.mocks;
    if !mocks.is_empty() {
        let names: Vec<&str> =
            mocks.commands.keys().chain(mocks.servers.keys()).map(String::as_str).collect();
        parts.push(format!("mocks {}", names.join(", ")));
    }
    (!parts.is_empty()).then(|| parts.join(" · "))
}

#[derive(Deserialize)]
pub struct ByCase {
    pack: String,
    case: String,
}

#[derive(Template)]
#[template(path = "scenario.html")]
struct ScenarioPanel<'a> {
    case: &'a Case,
    /// Each prompt, with what must hold after the agent's reply. Empty unless the case is a conversation.
    turns: Vec<(&'a str, Vec<String>)>,
    /// Each program or tool, with its rules in the order in which they are tried.
    mocks: Vec<(String, Vec<Rule>)>,
}

struct Rule {
    when: String,
    reply: String,
    remarks: Vec<String>,
}

/// Nothing here is cut, so the mask on every page finds a key in it.
pub async fn show(State(app): Shared, Query(query): Query<ByCase>) -> Result<Html<String>> {
    let pack = Pack::read(&app.pack(&query.pack)?)?;
    let case = pack.cases.iter().find(|case| case.id == query.case).ok_or_else(|| {
        Error::invalid(format!("the pack has no case `{}`", query.case)).hint("reload the page")
    })?;
    let mut turns = Vec::new();
    if case.is_conversation() {
        for (at, prompt) in case.prompts().enumerate() {
            turns.push((prompt, case.turns.get(at).map(expectations).unwrap_or_default()));
        }
    }
    let mut mocks: Vec<(String, Vec<Rule>)> = Vec::new();
    for (name, rules) in &case.surroundings.mocks.commands {
        mocks.push((name.clone(), rules.iter().map(|rule| Rule::of(rule, false)).collect()));
    }
    for (server, tools) in &case.surroundings.mocks.servers {
        for (name, tool) in tools {
            let rules = tool.rules.iter().map(|rule| Rule::of(rule, true)).collect();
            mocks.push((format!("{server}.{name}"), rules));
        }
    }
    Ok(Html(ScenarioPanel { case, turns, mocks }.render()?))
}

fn expectations(turn: &Turn) -> Vec<String> {
    let checks = (!turn.checks.is_empty()).then(|| text::count(turn.checks.len(), "code check"));
    checks.into_iter().chain(turn.assertions.iter().cloned()).collect()
}

impl Rule {
    fn of(rule: &MockRule, is_tool: bool) -> Rule {
        let MockRule { when, reply, times } = rule;
        let output = match &reply.output {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let mut remarks = Vec::new();
        if reply.exit_code != 0 {
            remarks.push(if is_tool {
                "an error".to_owned()
            } else {
                format!("exit code {}", reply.exit_code)
            });
        }
        remarks.extend(times.map(|times| format!("at most {times}×")));
        Rule { when: conditions(when), reply: output + &reply.stderr, remarks }
    }
}

fn conditions(filter: &MockFilter) -> String {
    let MockFilter { args, stdin, input, fields, unless } = filter;
    let mut parts = Vec::new();
    parts.extend(args.iter().map(|pattern| format!("args /{}/", pattern.regex.as_str())));
    parts.extend(stdin.iter().map(|pattern| format!("stdin /{}/", pattern.regex.as_str())));
    parts.extend(input.iter().map(|input| format!("input {input}")));
    parts.extend(fields.iter().map(|(path, pattern)| format!("{} /{}/", path.text, pattern.regex.as_str())));
    parts.extend(unless.iter().map(|(path, expected)| format!("{} other than {expected}", path.text)));
    if filter.matches_all() { "any call".to_owned() } else { parts.join(" and ") }
}

#[derive(Template)]
#[template(path = "obstacles.html")]
struct ObstaclesPanel {
    found: Vec<Obstacle>,
}

/// What `check --dry-run` would say. It needs no judge, and the Run button names what stops the whole pack.
pub async fn obstacles(State(app): Shared, Query(query): Query<ByPack>) -> Result<Html<String>> {
    let (folder, selection) = (app.pack(&query.pack)?, Selection::default());
    let options = Options { dry_run: true, ..Mode::Full.options(&app) };
    let plan = Box::pin(Plan::check(&app.config, &folder, &selection, options)).await;
    let forecast = plan.and_then(|plan| plan.forecast(&app.config));
    let mut found = forecast.as_ref().map(Obstacle::all).unwrap_or_default();
    app.secrets().mask_record(&mut found)?;
    Ok(Html(ObstaclesPanel { found }.render()?))
}
