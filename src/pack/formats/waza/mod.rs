//! waza's eval.yaml, and the files of the tasks that it lists.

mod expressions;
mod graders;
mod mocks;

use super::check_keys::Search;
use super::fields::{Fields, Read};
use super::listed::Shared;
use super::reader::{self, Reader, no_such_check};
use super::turns::{add_turn, add_user};
use crate::pack::{Case, Check, CheckTarget, TriggerSource, Turn};
use crate::settings::Activation;
use crate::yaml::Node;

/// Keys that say how waza itself runs and reports. skillgate has its own settings for that.
const FOR_RUNNER: [&str; 9] =
    ["skill", "version", "schemaVersion", "tasks", "metrics", "baseline", "range", "executor", "golden"];
const CONFIG_FOR_RUNNER: [&str; 13] = [
    "trials_per_task",
    "parallel",
    "workers",
    "max_workers",
    "fail_fast",
    "executor",
    "model",
    "judge_model",
    "reasoning_effort",
    "judge_reasoning_effort",
    "max_attempts",
    "group_by",
    "skill_directories",
];

impl Reader<'_> {
    pub fn waza_suite(&mut self, file: &Node, shared: &mut Shared) -> Read<()> {
        let mut top = Fields::of(file);
        if let Some(rows) = top.take(&["tasks_from"]) {
            return Err(rows.must_be("removed, because skillgate cannot read tasks from a table"));
        }
        top.all(&FOR_RUNNER);
        let case = &mut shared.case;
        let mut config = top.inner(&["config"])?;
        config.all(&CONFIG_FOR_RUNNER);
        case.timeout = reader::seconds(&mut config, &["timeout_seconds"])?;
        // waza puts the skill's text into the system prompt, so a prompt need not call for the skill.
        if config.flag(&["inject_skill_body"])? != Some(false) {
            case.activation = Some(Activation::Forced);
        }
        for item in config.items(&["required_skills"]) {
            let name = item.text().unwrap_or_default();
            if !self.is_this_skill(name) {
                self.cannot_provide(
                    &item.span,
                    &format!("skillgate cannot find the skill `{name}` by its name"),
                    case,
                );
            }
        }
        top.join(config);
        self.reject_unsupported_keys(&mut top, &["hooks", "mcp_servers", "instruction_files"], case);
        self.waza_servers(&mut top, case);
        self.waza_programs(&mut top, &shared.folder, &mut shared.replaceable);
        self.waza_graders(&mut top, &shared.folder, case);
        self.report_unread_keys(top, std::slice::from_mut(case));
        Ok(())
    }

    pub fn waza_task(&mut self, file: &Node, shared: &Shared) -> Vec<Case> {
        self.cases(&[file], |reader, fields, case| {
            shared.start(case);
            fields.all(&FOR_RUNNER);
            case.tags = fields.texts(&["tags"])?;
            case.draft = fields.flag(&["enabled"])? == Some(false);
            case.timeout = reader::seconds(fields, &["timeout_seconds"])?.or(case.timeout);
            if fields.has(&["command_mocks"]) {
                reader.waza_programs(fields, &shared.folder, case);
            } else {
                super::surroundings::inherit(case, &shared.replaceable);
                case.checks.extend_from_slice(&shared.replaceable.checks);
            }
            reader.waza_inputs(fields, shared, case)?;
            reader.reject_unsupported_keys(
                fields,
                &["mcp_mocks", "instruction_files", "repos", "workdir"],
                case,
            );
            reader.waza_expected(fields.inner(&["expected"])?, case)?;
            reader.waza_graders(fields, &shared.folder, case);
            for item in fields.items(&["checkpoints"]) {
                let read = reader.checkpoint(Fields::of(item), shared, case);
                reader.add(&mut case.checks, "checkpoints", item, read.map(|()| Vec::new()));
            }
            if case.trigger_source == TriggerSource::Written {
                (case.activation, case.trigger_only) = (None, true);
            }
            Ok(())
        })
    }

    /// The keys of `inputs` that are not read join those of the task.
    fn waza_inputs(&mut self, task: &mut Fields, shared: &Shared, case: &mut Case) -> Read<()> {
        let mut inputs = task.inner(&["inputs"])?;
        case.prompt = match inputs.text(&["prompt_file"])? {
            Some(path) => self.text_of(&self.path_from(&self.folder(), path))?,
            None => inputs.text(&["prompt"])?.unwrap_or_default().to_owned(),
        };
        // The rest of `context` labels the task. waza does not show it to the agent.
        let mut context = inputs.inner(&["context"])?;
        if let Some(path) = context.text(&["fixture"])? {
            self.copy(&self.path_from(&shared.folder, path), "", &context.node.span, case);
        }
        let own_fixtures = task.text(&["context_dir"])?;
        for item in inputs.items(&["files"]) {
            let mut file = Fields::of(item);
            let path = item.text().map_or_else(|| file.required_text(&["path"]), Ok)?;
            if file.has(&["content"]) {
                self.inputs(&[item], case)?;
                continue;
            }
            let source = match own_fixtures {
                Some(folder) => format!("{folder}/{path}"),
                None => self.path_from(&shared.folder.join("fixtures"), path),
            };
            self.copy(&source, path, &item.span, case);
            self.report_unread_keys(file, std::slice::from_mut(case));
        }
        self.variables(&mut inputs, "environment", case);
        let read = later_turns(&mut inputs, case);
        self.not_scored_on_error(read, inputs.node, case);
        task.join(inputs);
        Ok(())
    }

    fn waza_expected(&mut self, mut expected: Fields, case: &mut Case) -> Read<()> {
        if let Some(wanted) = expected.flag(&["should_trigger"])? {
            case.expect_trigger(wanted);
        }
        for item in expected.items(&["outcomes"]) {
            // An agent that does not finish leaves its trial not scored in any case.
            let mut outcome = Fields::of(item);
            let is_completion = matches!(outcome.text(&["type"]), Ok(Some("task_completed")));
            let read = if is_completion { outcome.finish().map(|()| Vec::new()) } else { no_such_check() };
            self.add(&mut case.checks, "outcomes", item, read);
        }
        let mut behavior = expected.inner(&["behavior"])?;
        let read = graders::behavior(&mut behavior, &case.surroundings.mocks);
        self.add(&mut case.checks, "behavior", behavior.node, read);
        expected.join(behavior);
        self.check_keys(&mut expected, Search::AnyCase, &CheckTarget::Reply, case);
        self.unknown_checks(expected, case);
        Ok(())
    }

    fn checkpoint(&mut self, mut checkpoint: Fields, shared: &Shared, case: &mut Case) -> Read<()> {
        let number = reader::positive(&mut checkpoint, &["after_turn"])?.unwrap_or(0);
        // Whether the conversation goes on after a failure does not change that the case fails.
        checkpoint.take(&["on_failure"]);
        let mut graded = Case { surroundings: case.surroundings.clone(), ..Case::default() };
        self.waza_graders(&mut checkpoint, &shared.folder, &mut graded);
        checkpoint.finish()?;
        if graded.trigger_source == TriggerSource::Written {
            graded.checks.push(Check::unknown("checkpoints", "loading is graded only at the end"));
        }
        let turn = super::turns::written_turn(case, number)?;
        turn.checks.extend(graded.checks);
        turn.assertions.extend(graded.assertions);
        Ok(())
    }
}

fn later_turns(inputs: &mut Fields, case: &mut Case) -> Read<()> {
    for prompt in inputs.texts(&["follow_up_prompts"])? {
        add_turn(case, Turn { prompt, ..Turn::default() })?;
    }
    let Some(entry) = inputs.take(&["responder"]) else { return Ok(()) };
    let mut responder = Fields::of(entry.value);
    responder.take(&["model"]);
    let goal = responder.required_text(&["instructions"])?;
    let replies = reader::positive(&mut responder, &["max_followups"])?;
    let replies = replies.ok_or_else(|| entry.must_be("a mapping with `max_followups`"))?;
    responder.finish()?;
    add_user(case, goal, None, replies.saturating_add(case.prompts().count() as u64))
}
