//! The suite files of skillgate-ai.

use super::fields::{self, Fields, Read};
use super::find;
use super::reader::{self, NOTES, NOTHING_TO_CHECK, Reader, checks_nothing, no_such_check};
use crate::pack::{Case, Check, CheckTarget, Glob, Script};
use crate::settings::Activation;
use crate::yaml::Node;
use crate::{files, text};

impl Reader<'_> {
    pub fn suite(&mut self, file: &Node) -> Read<Vec<Case>> {
        let mut top = Fields::of(file);
        let skills = top.texts(&["skill", "skills"])?;
        let timeout = reader::seconds(&mut top, &["timeout_sec"])?;
        top.all(&["suite", "from_pack"]);
        let mut cases = self.cases(&top.items(&["tasks"]), |reader, fields, case| {
            case.timeout = reader::seconds(fields, &["timeout_sec"])?.or(timeout);
            reader.task(fields, &skills, case)
        });
        self.rest_of_file(top, "tasks", &mut cases);
        Ok(cases)
    }

    fn task(&mut self, fields: &mut Fields, skills: &[String], case: &mut Case) -> Read<()> {
        fields.text(&["prompt"])?.unwrap_or_default().clone_into(&mut case.prompt);
        case.activation = (fields.flag(&["trigger_mode"])? == Some(true)).then_some(Activation::Observed);
        self.inputs(&fields.items(&["files"]), case)?;
        let (expected, scorers) = (fields.text(&["expect_skill"])?, fields.items(&["scorers"]));
        let mut budgets = fields.inner(&["budgets"])?;
        match expected {
            Some(name) => case.expect_trigger(self.is_this_skill(name)),
            None => case.should_trigger = false,
        }
        if let Some(other) = expected
            && !case.should_trigger
        {
            // Its scorers are used when that other skill is tested. This skill must only not load.
            case.trigger_only = true;
            if !skills.iter().any(|path| find::name(path.trim_end_matches('/')) == other) {
                return Err(format!("`expect_skill` is `{other}`, which is not a skill of this suite").into());
            }
            return Ok(());
        }
        case.budgets.tokens_total = reader::positive(&mut budgets, &["tokens_total"])?;
        case.budgets.max_steps = reader::positive(&mut budgets, &["max_steps"])?;
        let within_budget = budgets.finish().map(|()| Vec::new());
        self.add(&mut case.checks, "budgets", fields.node, within_budget);
        for node in &scorers {
            let (name, mut arguments) = fields::named(node);
            let read =
                scorer(name, &mut arguments, case).and_then(|checks| arguments.finish().map(|()| checks));
            self.add(&mut case.checks, name, node, read);
        }
        let asks_trigger = scorers.iter().all(|node| fields::named(node).0 == "skill_trigger");
        case.trigger_only = !scorers.is_empty() && asks_trigger && checks_nothing(case);
        Ok(())
    }
}

fn scorer(name: &str, arguments: &mut Fields, case: &mut Case) -> Read<Vec<Check>> {
    let mut checks = Vec::new();
    match name {
        "skill_trigger" => return Ok(checks),
        "answer_contains" => {
            for text in arguments.texts(&["answer"])? {
                checks.push(Check::contains(CheckTarget::Answer, &text)?);
            }
        }
        "task_completion" => {
            for file in arguments.items(&["files"]) {
                checks.extend(file_checks(Fields::of(file))?);
            }
        }
        "rubric" => {
            if arguments.number::<f64>(&["min_score"])?.is_some_and(|least| least < 1.0) {
                return Err("skillgate gives no partial credit, so `min_score` must be 1".into());
            }
            let items = arguments.items(&["checks"]);
            for mut item in items.iter().map(|item| Fields::of(item)) {
                item.take(&["id"]);
                if item.has(&["file"]) {
                    checks.extend(file_checks(item)?);
                } else {
                    case.assertions.push(item.required_text(&["description"])?.to_owned());
                    item.finish()?;
                }
            }
            if !items.is_empty() {
                return Ok(checks);
            }
        }
        _ => return no_such_check(),
    }
    if checks.is_empty() { Err(NOTHING_TO_CHECK.into()) } else { Ok(checks) }
}

fn file_checks(mut fields: Fields) -> Read<Vec<Check>> {
    let written = fields.node.text().map_or_else(|| fields.required_text(&["path", "file"]), Ok)?;
    let (subject, exists) = (CheckTarget::file(written)?, Check::FileExists(Glob::new(written)?));
    let path = files::confine(written.trim()).unwrap_or_default();
    fields.all(&NOTES);
    if fields.flag(&["exists"])? == Some(false) {
        return fields.finish().map(|()| vec![exists.negated()]);
    }
    let mut checks = vec![exists.clone()];
    for text in fields.texts(&["contains"])? {
        checks.push(Check::contains(subject.clone(), &text)?);
    }
    if let Some(least) = fields.number::<u64>(&["min_bytes"])? {
        let line = format!("test $(wc -c <{}) -ge {least}", text::shell_word(&format!("./{path}")));
        checks.push(Check::Command(Script::new(&line, None)?));
    }
    let least = reader::positive(&mut fields, &["min_pages", "pdf_pages"])?;
    checks.extend(least.map(|least| Check::MinPages(path.clone(), least)));
    let most = reader::positive(&mut fields, &["max_pages"])?;
    checks.extend(most.map(|most| Check::MinPages(path, most.saturating_add(1)).negated()));
    if fields.flag(&["optional"])? == Some(true) {
        let unless_absent = |check| Check::AnyOf(vec![exists.clone().negated(), check]);
        checks = checks.into_iter().map(unless_absent).collect();
    }
    fields.finish().map(|()| checks)
}
