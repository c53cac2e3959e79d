//! The one case type, whatever file it was read from.

mod check;
mod grounding;
mod history;
mod json;
mod matchers;
mod mocks;
mod path_error;
mod script;
mod service;
mod surroundings;
mod tools;
mod traits;
mod turns;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::error::Result;
use crate::files;
use crate::settings::{Activation, Budgets, JudgeRules, Settings};
use crate::tree::{Blob, Tree};

pub use crate::harness::ToolKind;
pub use check::{Check, CheckTarget, Match};
pub use grounding::{AnswerStatus, Grounding};
pub use history::History;
pub use json::{JsonPath, JsonValue, Schema, includes};
pub use matchers::{Count, Glob, Pattern};
pub use mocks::{Expected, MockFilter, MockReply, MockRule, MockTool, Mocks};
pub use path_error::PathError;
pub use script::{Script, Setup};
pub use service::Service;
pub use surroundings::{Image, Surroundings, Variables};
pub use tools::{Call, Order};
pub use traits::Reads;
pub use turns::{MAX_TURNS, SimulatedUser, Turn};

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    /// The file that it was read from, from the pack's folder.
    pub file: String,
    /// Where it starts in that file.
    pub line: usize,
    /// The first prompt.
    pub prompt: String,
    /// Every written turn, the first too, or none for a plain prompt. [`Case::add_turn`] fills it.
    pub turns: Vec<Turn>,
    pub user: Option<SimulatedUser>,
    pub tags: Vec<String>,
    pub draft: bool,
    /// Why it cannot be run or scored.
    pub obstacle: Option<String>,
    /// The unknown keys in the case and at the top of its file. Notes and ignored keys are left out.
    pub unread_keys: BTreeSet<String>,
    pub should_trigger: bool,
    pub trigger_source: TriggerSource,
    /// It is graded on whether the skill loads, and on nothing else.
    pub trigger_only: bool,
    pub activation: Option<Activation>,
    pub subagents: Option<bool>,
    /// Files by their paths in the workspace.
    pub fixtures: Tree,
    pub surroundings: Surroundings,
    /// Commands that run in the workspace before the agent does. Their changes are not the agent's.
    pub setup: Vec<Setup>,
    /// What must hold after `setup`. If one does not, the trial is not scored and no agent runs.
    /// Only checks that [read the workspace](Reads::is_workspace) can hold.
    pub preconditions: Vec<Check>,
    /// The command that the script harness runs.
    pub entry: Option<String>,
    /// The file that the agent is to write.
    pub output: Option<String>,
    /// The agent may leave that file out, or empty.
    pub output_optional: bool,
    pub golden: Option<Golden>,
    /// The checks for the end of the trial. [`Case::all_checks`] includes those of each turn too.
    pub checks: Vec<Check>,
    /// A good outcome in prose, for the judge.
    pub expected: Vec<String>,
    pub assertions: Vec<String>,
    pub budgets: Budgets,
    pub timeout: Option<u64>,
    pub min_pass_rate: Option<f64>,
    pub judge: JudgeRules,
}

#[derive(Debug, Clone)]
pub struct Golden {
    /// From the pack's folder.
    pub path: String,
    pub blob: Arc<Blob>,
}

/// Where a case's `should_trigger` comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TriggerSource {
    /// The format's default, which a key that was not read may reverse.
    #[default]
    Default,
    Written,
    /// In this format, a case that says nothing about loading may be a negative case.
    Guess,
}

impl Case {
    /// The command lines that it runs with any harness: its setup, its verifiers and its services.
    pub fn own_lines(&self) -> impl Iterator<Item = &String> {
        let checks = self.preconditions.iter().chain(self.all_checks()).flat_map(Check::leaves);
        let verifiers =
            checks.filter_map(|check| if let Check::Command(script) = check { Some(script) } else { None });
        let scripts = self.setup.iter().map(|setup| &setup.script).chain(verifiers);
        let services = self.surroundings.services.values().map(|service| &service.line);
        scripts.map(|script| &script.line).chain(services)
    }

    /// Records that the case says explicitly whether the skill should load.
    pub fn expect_trigger(&mut self, should_trigger: bool) {
        (self.should_trigger, self.trigger_source) = (should_trigger, TriggerSource::Written);
    }

    /// The settings that are written on the case.
    pub fn settings(&self) -> Settings {
        let Case { activation, subagents, budgets, timeout, .. } = *self;
        Settings {
            activation,
            subagents,
            budgets,
            timeout,
            judge: self.judge.on_case(),
            ..self.surroundings.settings()
        }
    }

    /// Serializes the fields that affect what an agent does. Fields that only grade a trial are left out, so
    /// that editing a check does not run the agent again. Every field is named, so that the compiler asks for a
    /// decision about each new one.
    pub fn serialize_input<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Case {
            id,
            prompt,
            trigger_only,
            fixtures,
            surroundings,
            setup,
            entry,
            // `later_input` has the part of these that the agent gets.
            turns: _,
            user: _,
            // The trial's input already includes the settings that result from these.
            activation: _,
            subagents: _,
            budgets: _,
            timeout: _,
            // These grade it, or say whether it runs.
            file: _,
            line: _,
            tags: _,
            draft: _,
            obstacle: _,
            unread_keys: _,
            should_trigger: _,
            trigger_source: _,
            preconditions: _,
            output: _,
            output_optional: _,
            golden: _,
            checks: _,
            expected: _,
            assertions: _,
            min_pass_rate: _,
            judge: _,
        } = self;
        let first = (id, prompt, trigger_only, fixtures, surroundings, setup, entry);
        match self.later_input() {
            Some(later) => (first, later).serialize(serializer),
            None => first.serialize(serializer),
        }
    }

    /// Tells `rescore` and `case accept` whether stored evidence began with this prompt, these files and these
    /// surroundings.
    /// It is stored, so its form must not change.
    pub fn input_digest(&self) -> Result<String> {
        let mut given = files::digest_of(&(&self.prompt, self.fixtures.manifest()?));
        // Such a trial may be cut short, so its evidence must never serve a case that reads the output.
        if self.trigger_only {
            given = files::digest_of(&(given?, "trigger only"));
        }
        let surroundings = serde_json::to_value(&self.surroundings)?;
        if surroundings != serde_json::json!({}) {
            given = files::digest_of(&(given?, surroundings));
        }
        if let Some(later) = self.later_input() {
            given = files::digest_of(&(given?, later));
        }
        self.setup.iter().try_fold(given?, |before, Setup { script, files }| {
            files::digest_of(&(before, &script.line, script.exit_code, files.manifest()?))
        })
    }

    /// Whether a code check reads the content of the output, and does not only test that it exists.
    /// Checks of an optional file do not count, since there may be nothing for them to read.
    fn code_reads_content(&self) -> bool {
        let mut optional = None;
        if self.output_optional {
            optional = self.output.clone().map(CheckTarget::File).map(Reads::Text);
        }
        let is_sure_content = |reads: &Reads| reads.is_content() && Some(reads) != optional.as_ref();
        self.checks.iter().any(|check| check.reads_only(is_sure_content))
    }

    /// Whether the case says what the content should be in a way that only a judge can assess.
    pub fn needs_judge(&self) -> bool {
        let described = self.output.is_some() || self.golden.is_some() || !self.expected.is_empty();
        let is_for_judge = described || !self.assertions.is_empty() || self.judge.extra_count() > 0;
        let turn_needs_judge = |turn: &Turn| {
            !turn.assertions.is_empty()
                && !turn.checks.iter().any(|check| check.reads_only(Reads::is_content))
        };
        (is_for_judge && !self.code_reads_content()) || self.turns.iter().any(turn_needs_judge)
    }
}
