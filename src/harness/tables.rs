//! The tables that are generated from the agents' descriptions.

use std::fmt::Write;

use clap::ValueEnum;

use super::agents;
use crate::generated;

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
