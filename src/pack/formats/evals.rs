//! evals.json in its many dialects, JSON Lines, files of one case, and trigger sets.

use super::case_lists::{NEGATIVE_LISTS, POSITIVE_LISTS, PROMPTS, STEPS, listed_cases, lists_of_prompts};
use super::check_keys::Search;
use super::fields::{Entry, Fields, Read};
use super::find;
use super::reader::{self, Reader, checks_nothing};
use super::surroundings::inherit;
use crate::pack::{Case, Check, CheckTarget, Glob, TriggerSource};
use crate::settings::Activation;
use crate::text::plain;
use crate::yaml::Node;

pub const OUTCOMES: [&str; 5] =
    ["expected_output", "ground_truth", "expected", "expected_outcome", "expected_result"];
const STATEMENTS: [&str; 14] = [
    "assertions",
    "final_assertions",
    "expectations",
    "expected_behavior",
    "expected_behaviors",
    "expected_behaviour",
    "required_behavior",
    "required_behaviors",
    "success_criteria",
    "criteria",
    "checks",
    "rubric",
    "must",
    "should",
];
/// These are in the form that [`plain`] returns.
const PROHIBITIONS: [&str; 6] =
    ["mustnot", "shouldnot", "forbiddenbehavior", "forbiddenbehaviors", "antipatterns", "redflags"];
/// Keys that only say what a file or a case is for.
const LABELS: [&str; 7] =
    ["skill_name", "skill", "skills", "agent_name", "version", "schema", "schema_version"];

impl Reader<'_> {
    pub fn evals(&mut self, file: &Node) -> Vec<Case> {
        let mut top = Fields::of(file);
        let mut lists = lists_of_prompts(file).filter(|key| key.text() != Some("turns"));
        let is_one_case = (top.has(&PROMPTS) || top.has_list("turns")) && lists.next().is_none();
        if !file.is_map() || is_one_case {
            return self.cases(&file.items().iter().collect::<Vec<_>>(), Reader::eval);
        }
        let mut cases = self.steps(&mut top);
        cases.extend(self.cases(&listed_cases(&mut top), Reader::eval));
        for (lists, should_trigger) in [(&POSITIVE_LISTS[..], true), (&NEGATIVE_LISTS[..], false)] {
            let lists: Vec<&str> = lists.iter().copied().filter(|name| top.has_list(name)).collect();
            cases.extend(self.cases(&top.items(&lists), |reader, fields, case| {
                case.expect_trigger(should_trigger);
                case.trigger_only = true;
                fields.node.text().unwrap_or_default().clone_into(&mut case.prompt);
                reader.eval(fields, case)
            }));
        }
        top.all(&LABELS);
        let mut shared = Case::default();
        self.env(&mut top, &mut shared);
        for case in &mut cases {
            inherit(case, &shared);
        }
        self.rest_of_file(top, "evals", &mut cases);
        cases
    }

    fn steps(&mut self, top: &mut Fields) -> Vec<Case> {
        let Some(steps) = top.take(&[STEPS]) else { return Vec::new() };
        let mut cases = self.cases(&steps.value.items().iter().collect::<Vec<_>>(), Reader::eval);
        let has_blank = cases.iter().any(|case| case.prompt.contains("{{"));
        let needs = [
            (cases.len() > 1, "share one session"),
            (has_blank, "have a {{placeholder}} to fill in"),
            (!top.all(&["resources", "env", "platforms"]).is_empty(), "need that runner's machines"),
        ];
        let needs: Vec<&str> = needs.into_iter().filter(|(holds, _)| *holds).map(|(_, need)| need).collect();
        if !needs.is_empty() {
            let cause = format!("these steps are for another runner (they {})", needs.join(", "));
            self.unsupported(&steps.key.span, &cause, &mut cases);
        }
        cases
    }

    fn eval(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        let prompt_keys = if fields.has(&PROMPTS[..4]) { &PROMPTS[..4] } else { &["input", "text"] };
        if let Some(prompt) = fields.text(prompt_keys)? {
            prompt.clone_into(&mut case.prompt);
        }
        self.turns(fields, case);
        // If the case also has a prompt, `input` is material that the agent needs.
        if let Some(input) = fields.take(&["input", "inputs"]).filter(|input| !input.is_empty()) {
            let mut inner = Fields::of(input.value);
            self.inputs(&inner.items(&["files"]), case)?;
            if !input.value.is_map() || inner.finish().is_err() {
                let cause = "skillgate does not know how to give this input to the agent";
                self.unsupported(&input.key.span, cause, std::slice::from_mut(case));
            }
        }
        fields.all(&LABELS);
        case.tags = fields.texts(&["tags", "category"])?;
        case.draft = fields.flag(&["skip"])? == Some(true);
        case.timeout = reader::seconds(fields, &["timeout", "timeout_sec", "timeout_seconds"])?;
        case.min_pass_rate = reader::share(fields, &["min_pass_rate"])?;
        case.activation =
            (fields.flag(&["force_skill_invocation"])? == Some(true)).then_some(Activation::Forced);
        let says_trigger = self.triggering(fields, case)?;

        self.inputs(
            &fields.items(&["files", "file", "input_files", "fixture", "fixtures", "attachments"]),
            case,
        )?;
        self.env(fields, case);
        self.images(fields, case);
        self.setup(fields, case)?;

        self.statements(fields, case);
        self.outcome(fields, case)?;
        // The judge's own questions are not asked of a negative case, so nothing else would read this.
        if !case.should_trigger && case.assertions.is_empty() && !case.expected.is_empty() {
            case.assertions.push(format!("The outcome fits this description: {}", case.expected.join(" ")));
        }
        case.trigger_only =
            (case.trigger_only || says_trigger) && checks_nothing(case) && case.activation.is_none();
        Ok(())
    }

    /// Reads what must hold, and what must not.
    pub fn statements(&mut self, fields: &mut Fields, case: &mut Case) {
        for item in fields.items(&STATEMENTS) {
            self.assertion(item, case);
        }
        // These formats search for words in prose, so case is ignored.
        self.check_keys(fields, Search::AnyCase, &CheckTarget::Answer, case);
        // Anything but texts is left unread, and is then reported as an unknown check.
        let lists = fields.take_where(|entry| {
            PROHIBITIONS.contains(&&*plain(entry.name()))
                && entry.value.items().iter().all(|item| item.text().is_some())
        });
        let actions = lists.iter().flat_map(|list| list.value.items()).filter_map(Node::text);
        let prohibitions = actions.filter(|action| !action.trim().is_empty());
        case.assertions.extend(prohibitions.map(|action| format!("The agent does not do this: {action}")));
    }

    /// Whether the case says explicitly that the skill should load, or should not.
    fn triggering(&mut self, fields: &mut Fields, case: &mut Case) -> Read<bool> {
        let flag = fields.flag(&[
            "should_trigger",
            "expect_activation",
            "should_activate",
            "skill_should_trigger",
        ])?;
        let flag = flag.or(fields.flag(&["should_not_trigger"])?.map(|not| !not));
        let names_skill = fields.has(&["expected_skill"]);
        let skill = fields.take(&["expected_skill"]).filter(|skill| !skill.is_empty());
        fields.all(&["acceptable_skills", "acceptable_alternates"]);
        case.should_trigger = flag.unwrap_or(case.should_trigger && (skill.is_some() || !names_skill));
        if flag.is_some() || names_skill {
            case.trigger_source = TriggerSource::Written;
        }
        if let Some(skill) = skill
            && flag.is_none()
        {
            let name = skill.value.text().ok_or_else(|| skill.must_be("a skill's name, or null"))?;
            // Treating it as a negative case would reverse every case when a skill is renamed.
            if !self.is_this_skill(name) {
                let cause =
                    format!("this case expects the skill `{name}`, and only `{}` is staged", self.skill.name);
                let fix = "add `should_trigger: false` if this skill should not load, or fix the name";
                self.source.warn(
                    "other-skill",
                    &skill.value.span,
                    format!("{cause}, so it is not scored"),
                    fix,
                );
                case.obstacle.get_or_insert(cause);
            }
        }
        Ok(flag.is_some() || names_skill)
    }

    /// Reads the description of a good outcome. Any other `expected_*` key is a part of it.
    fn outcome(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        for entry in fields.all(&OUTCOMES).into_iter().filter(|entry| !entry.is_empty()) {
            case.expected.push(as_text(entry.value));
            // Keys in it that are checks also become code checks, so that the judge cannot overlook them.
            self.check_keys(&mut Fields::of(entry.value), Search::AnyCase, &CheckTarget::Answer, case);
        }
        // Python writes its null as `None`.
        for script in
            fields.texts(&["expected_script"])?.iter().filter(|script| !["", "None"].contains(&script.trim()))
        {
            let name = find::name(script);
            if case.should_trigger && self.skill.files.iter().any(|(path, _)| find::name(path) == name) {
                case.assertions.push(format!("The agent runs the skill's script {name}."));
            } else {
                case.expected.push(format!("expected_script: {script}"));
            }
        }
        // The key is left for the judge too, because it may also mean that these files are changed or cited.
        let files = fields.clone().take(&["expected_files"]).filter(|files| files.is_significant());
        let paths = files.iter().flat_map(|files| files.value.items()).filter_map(Node::text);
        case.checks.extend(paths.filter_map(|path| self.expected_file(path)));
        let is_part = |entry: Entry| {
            entry.is_significant()
                && plain(entry.name()).starts_with("expected")
                && reader::typo_of(entry.name()).is_none()
        };
        for entry in fields.take_where(is_part) {
            case.assertions.push(format!("The run agrees with `{}`: {}", entry.name(), as_text(entry.value)));
        }
        Ok(())
    }

    /// A check that the file is in some folder of the workspace. Prose and the skill's own files get none.
    fn expected_file(&self, written: &str) -> Option<Check> {
        let path = crate::files::confine(written)?;
        let name = find::name(&path);
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        let is_of_skill = self.skill.files.iter().any(|(own, _)| find::name(own) == name);
        if !is_plain || find::ending(name).is_empty() || is_of_skill {
            return None;
        }
        Glob::new(&format!("**/{path}")).ok().map(Check::FileExists)
    }
}

/// A value as the judge reads it. The file's own text would bring its comments, aliases and line ends.
fn as_text(node: &Node) -> String {
    node.text().map_or_else(|| node.json_as_spelt().to_string(), |text| text.trim().to_owned())
}
