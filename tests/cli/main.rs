//! Tests of the binary, one module for each topic. They share one program so that it is linked once.
//!
//! Those for Unix only need a real `sh`, links, modes or signals. docs/platforms.md says how the others run on Windows.

// Much of `support` is for the tests that only Unix has.
#![cfg_attr(windows, allow(dead_code, unused_imports))]

#[cfg(unix)]
mod action;
#[cfg(unix)]
mod against;
#[cfg(unix)]
mod agent_judge;
#[cfg(unix)]
mod audit;
#[cfg(unix)]
mod authoring;
#[cfg(unix)]
mod baseline;
#[cfg(unix)]
mod chat_judge;
#[cfg(unix)]
mod checks;
mod compare;
#[cfg(unix)]
mod confirm;
#[cfg(unix)]
mod conversations;
mod deploy;
#[cfg(unix)]
mod diagnose;
mod digest;
#[cfg(unix)]
mod documents;
mod examples;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod formats;
#[cfg(unix)]
mod front_matter;
#[cfg(unix)]
mod guides;
#[cfg(unix)]
mod harnesses;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod html;
// Other systems take no certificate from a variable.
#[cfg(target_os = "linux")]
mod https;
#[cfg(unix)]
mod inherit;
#[cfg(unix)]
mod isolation;
#[cfg(unix)]
mod judging;
#[cfg(unix)]
mod library;
#[cfg(unix)]
mod limits;
mod lint;
#[cfg(unix)]
mod llm;
#[cfg(unix)]
mod local_model;
#[cfg(unix)]
mod masking;
#[cfg(unix)]
mod mocks;
#[cfg(unix)]
mod mutate;
#[cfg(unix)]
mod outside_evals;
#[cfg(unix)]
mod own_skill;
#[cfg(unix)]
mod packs;
mod platforms;
#[cfg(unix)]
mod plugins;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod providers;
#[cfg(unix)]
mod real_agents;
#[cfg(unix)]
mod repeats;
#[cfg(unix)]
mod replies;
#[cfg(unix)]
mod reports;
#[cfg(unix)]
mod results_in_packs;
mod reuse;
#[cfg(unix)]
mod services;
#[cfg(unix)]
mod setup;
#[cfg(unix)]
mod shard_conditions;
#[cfg(unix)]
mod shell_lines;
#[cfg(unix)]
mod spending;
#[cfg(unix)]
mod streams;
#[cfg(unix)]
mod suggest;
mod support;
#[cfg(unix)]
mod surroundings;
#[cfg(unix)]
mod transcript;
#[cfg(unix)]
mod tune;
mod ui;
#[cfg(unix)]
mod user_setup;
mod verdict;
#[cfg(unix)]
mod verifiers;
#[cfg(unix)]
mod workspace;
