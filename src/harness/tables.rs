//! The tables that are generated from the agents' descriptions.

use std::fmt::Write;

use clap::ValueEnum;

use super::{Ability, Description, agents};
use crate::generated;

/// The abilities that decide what a user can check. The others only guide skillgate.
const SHOWN: &[(Ability, &str)] = &[
    (Ability::Conversations, "Several turns"),
    (Ability::McpServers, "`mocks.mcp`"),
    (Ability::MarksOwnCalls, "Mocks of `git` and `rg`"),
    (Ability::TakesImages, "`input.images`"),
    (Ability::TakesHistory, "`history_file`"),
    (Ability::Plugins, "A plugin's skills and files"),
    (Ability::WholePlugins, "A plugin's agents, commands and variables"),
    (Ability::FixedTools, "`subagents: false`"),
    (Ability::TakesEffort, "`--reasoning-effort`"),
    (Ability::ReportsCost, "Cost in dollars"),
    (Ability::Judge, "Can be the judge"),
];

fn row(label: &str, cell: impl Fn(&'static Description) -> String) -> String {
    let cells: Vec<String> = agents().map(cell).collect();
    format!("| {label} | {} |\n", cells.join(" | "))
}

#[test]
fn the_manual_shows_what_each_agent_can_do() {
    let mut page = "\n## What each agent can do\n\n".to_owned();
    page += &row("", |agent| format!("`{}`", agent.name()));
    let _ = writeln!(page, "{}|", "|---".repeat(agents().count() + 1));
    page += &row("Path of the program", |agent| format!("`{}`", agent.program_variable));
    page += &row("Skill staged in", |agent| format!("`{}`", agent.project_skills));
    for (ability, label) in SHOWN {
        page += &row(label, |agent| String::from(if agent.harness.has(*ability) { "Yes" } else { "No" }));
    }
    generated::assert_page("docs/agents.md", "src/harness/tables.rs", &page);
}

#[test]
fn the_action_knows_each_agent() {
    let mut table = "# Generated from src/harness. The agents, in the order that `auto` tries them.\n\
                     # NAMES PROGRAM-VARIABLE PROGRAMS NPM-PACKAGE KEYS...\n"
        .to_owned();
    for agent in agents() {
        let value = agent.harness.to_possible_value().unwrap();
        assert_eq!(value.get_name(), agent.name());
        let names: Vec<&str> = value.get_name_and_aliases().collect();
        let keys: Vec<&str> = agent.key_names().collect();
        let columns = [
            names.join(","),
            agent.program_variable.to_owned(),
            agent.programs.join(","),
            agent.tested_package.unwrap_or("-").to_owned(),
            keys.join(" "),
        ];
        let _ = writeln!(table, "{}", columns.join(" ").trim_end());
    }
    generated::assert_file("action/agents.txt", &table);
}
