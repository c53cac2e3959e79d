//! skill-up's eval.yaml, and the files of the cases that it lists.

mod judges;
mod mocks;
mod workspace;

use super::check_keys::{Search, equals};
use super::fields::{Fields, Read};
use super::listed::Shared;
use super::reader::{self, Reader};
use super::turns::{add_turn, add_user};
use crate::pack::{Case, CheckTarget, TriggerSource, Turn};
use crate::yaml::Node;

/// Keys that say how skill-up itself runs and reports. skillgate has its own settings for that.
const FOR_RUNNER: [&str; 9] = [
    "schema_version",
    "engine",
    "report",
    "benchmark",
    "user_simulator",
    "files",
    "parallelism",
    "retry_policy",
    "collect_artifacts",
];
/// For a simulated user, where the files give no limit.
const MAX_TURNS: u64 = 10;

impl Reader<'_> {
    pub fn skill_up_suite(&mut self, file: &Node, shared: &mut Shared) -> Read<()> {
        let mut top = Fields::of(file);
        let case = &mut shared.case;
        case.trigger_source = TriggerSource::Guess;
        for name in ["cases", "defaults"] {
            let inner = top.inner(&[name])?;
            top.join(inner);
        }
        top.all(&FOR_RUNNER);
        case.timeout = reader::seconds(&mut top, &["timeout_seconds"])?;
        shared.max_turns = reader::positive(&mut top, &["max_turns"])?;
        self.skill_up_environment(top.inner(&["environment"])?, case);
        self.skill_up_skills(&mut top, case);
        self.skill_up_servers(top.inner(&["mcp"])?, case);
        self.skill_up_expect(top.inner(&["expect"])?, case);
        shared.replaceable.surroundings.mocks = case.surroundings.mocks.clone();
        self.skill_up_judges(&mut top, &mut shared.replaceable);
        self.report_unread_keys(top, std::slice::from_mut(case));
        Ok(())
    }

    pub fn skill_up_case(&mut self, file: &Node, shared: &Shared) -> Vec<Case> {
        self.cases(&[file], |reader, fields, case| {
            shared.start(case);
            fields.take(&["collect_artifacts"]);
            case.tags = fields.texts(&["tag", "tags"])?;
            // skill-up has no key for this, so it is ours.
            if let Some(wanted) = fields.flag(&["should_trigger"])? {
                case.expect_trigger(wanted);
            }
            for name in ["input", "constraints"] {
                let inner = fields.inner(&[name])?;
                fields.join(inner);
            }
            case.timeout = reader::seconds(fields, &["timeout_seconds"])?.or(case.timeout);
            let max_turns = reader::positive(fields, &["max_turns"])?.or(shared.max_turns);
            fields.text(&["prompt"])?.unwrap_or_default().clone_into(&mut case.prompt);
            let read = conversation(fields, max_turns.unwrap_or(MAX_TURNS), case);
            reader.not_scored_on_error(read, file, case);
            reader.skill_up_context(fields.inner(&["context"])?, case);
            reader.skill_up_servers(fields.inner(&["mcp"])?, case);
            reader.skill_up_expect(fields.inner(&["expect"])?, case);
            if !reader.skill_up_judges(fields, case) {
                case.checks.extend_from_slice(&shared.replaceable.checks);
                case.assertions.extend_from_slice(&shared.replaceable.assertions);
            }
            Ok(())
        })
    }

    fn skill_up_expect(&mut self, mut expect: Fields, case: &mut Case) {
        self.check_keys(&mut expect, Search::Exact, &CheckTarget::Answer, case);
        if let Some(entry) = expect.take(&["exit_code"]) {
            self.add(&mut case.checks, "exit_code", entry.key, judges::exit_code(entry, true));
        }
        if let Some(entry) = expect.take(&["golden_file"]) {
            let golden = self.text_of(entry.value.text().unwrap_or_default());
            let read = golden.and_then(|text| Ok(vec![equals(CheckTarget::Answer, &text)?]));
            self.add(&mut case.checks, "golden_file", entry.key, read);
        }
        self.unknown_checks(expect, case);
    }
}

fn conversation(fields: &mut Fields, max_turns: u64, case: &mut Case) -> Read<()> {
    let (turns, user) = (fields.items(&["turns"]), fields.take(&["user_simulator"]));
    for item in &turns {
        let mut turn = Fields::of(item);
        if turn.has(&["respond", "capture"]) {
            return Err("skillgate does not support `respond` and `capture` in a turn".into());
        }
        if let Some(role) = turn.take(&["role"]).filter(|role| role.value.text() != Some("user")) {
            return Err(role.must_be("user"));
        }
        turn.take(&["timeout_seconds"]);
        let prompt = turn.required_text(&["content"])?.to_owned();
        let checks = judges::post_condition(turn.inner(&["post_condition"])?)?;
        turn.finish()?;
        add_turn(case, Turn { prompt, checks, assertions: Vec::new() })?;
    }
    // With written turns, the simulator writes only those that have `respond`.
    let Some(user) = user else { return Ok(()) };
    if !turns.is_empty() {
        return Ok(());
    }
    let mut user = Fields::of(user.value);
    add_user(case, user.required_text(&["scenario"])?, None, max_turns)?;
    user.finish()
}
