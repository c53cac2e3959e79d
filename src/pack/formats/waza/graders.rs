//! waza's graders.

use std::collections::BTreeMap;
use std::path::Path;

use super::expressions;
use crate::pack::formats::check_keys::{Search, call_to, equals, files_exist, negated, tools_used};
use crate::pack::formats::fields::{Fields, Read};
use crate::pack::formats::reader::{self, NOTES, NOTHING_TO_CHECK, Reader, no_such_check};
use crate::pack::{Call, Case, Check, CheckTarget, Count, Mocks, Order, Pattern, Schema, Script};
use crate::{files, text};

/// waza's default for a program, in seconds.
const PROGRAM_TIME: u64 = 30;

impl Reader<'_> {
    /// `folder` is that of eval.yaml.
    pub(super) fn waza_graders(&mut self, fields: &mut Fields, folder: &Path, case: &mut Case) {
        for item in fields.items(&["graders"]) {
            let mut grader = Fields::of(item);
            let kind = grader.text(&["type"]).ok().flatten().unwrap_or("grader");
            grader.all(&[&NOTES[..], &["weight"]].concat());
            let read = self.waza_grader(kind, grader, folder, case);
            self.add(&mut case.checks, kind, item, read);
        }
    }

    fn waza_grader(
        &mut self,
        kind: &str,
        mut grader: Fields,
        folder: &Path,
        case: &mut Case,
    ) -> Read<Vec<Check>> {
        let config = grader.inner(&["config"])?;
        grader.join(config);
        let (fields, mocks) = (&mut grader, &case.surroundings.mocks);
        let checks = match kind {
            "text" | "regex" => answer(fields)?,
            "code" => {
                fields.take(&["language"]);
                let assertions = fields.texts(&["assertions"])?;
                assertions.iter().map(|assertion| expressions::check(assertion)).collect::<Read<_>>()?
            }
            "file" => file(fields)?,
            "diff" => self.diff(fields)?,
            "json_schema" => vec![self.schema(fields, folder)?],
            "program" => vec![self.grading_program(fields)?],
            "behavior" | "tool_calls" => behavior(fields, mocks)?,
            "action_sequence" => sequence(fields, mocks)?,
            "tool_constraint" => [
                constraints(fields, "expect_tools", mocks)?,
                negated(constraints(fields, "reject_tools", mocks)?),
            ]
            .concat(),
            "prompt" | "llm" => return statement(grader, case),
            "skill_invocation" | "trigger" => return self.invocation(grader, kind, case),
            _ => return no_such_check(),
        };
        grader.finish()?;
        if checks.is_empty() { Err(NOTHING_TO_CHECK.into()) } else { Ok(checks) }
    }

    fn diff(&mut self, fields: &mut Fields) -> Read<Vec<Check>> {
        fields.take(&["update_snapshots"]);
        let snapshots = fields.text(&["context_dir"])?;
        let mut checks = Vec::new();
        for item in fields.items(&["expected_files"]) {
            let mut file = Fields::of(item);
            let target = CheckTarget::file(file.required_text(&["path"])?)?;
            if let Some(path) = file.text(&["snapshot"])? {
                let path = snapshots.map_or(path.to_owned(), |folder| format!("{folder}/{path}"));
                checks.push(equals(target.clone(), &self.text_of(&path)?)?);
            }
            for line in file.texts(&["contains"])? {
                let check =
                    Search::Exact.one(&target, line.strip_prefix(['+', '-']).unwrap_or(&line).trim())?;
                checks.push(if line.starts_with('-') { check.negated() } else { check });
            }
            file.finish()?;
        }
        Ok(checks)
    }

    fn schema(&mut self, fields: &mut Fields, folder: &Path) -> Read<Check> {
        let document = if let Some(schema) = fields.take(&["schema"]) {
            schema.value.json()
        } else {
            let path = fields.required_text(&["schema_file"])?;
            let text = self.text_of(&self.path_from(folder, path)).or_else(|_| self.text_of(path))?;
            serde_json::from_str(&text).map_err(|cause| format!("`{path}` is not valid JSON: {cause}"))?
        };
        Ok(Check::JsonSchema(CheckTarget::Answer, Schema::new(document)?))
    }

    /// waza starts it in the folder where waza itself was started, so each path is looked for around the pack.
    fn grading_program(&self, fields: &mut Fields) -> Read<Check> {
        let words = [vec![fields.required_text(&["command"])?.to_owned()], fields.texts(&["args"])?].concat();
        let mut line = vec![r#"WAZA_WORKSPACE_DIR="$PWD""#.to_owned()];
        for word in words {
            let is_path = word.contains(['/', '.']);
            let found = if is_path { self.locator.locate(&word, self.path).ok() } else { None };
            let in_pack = found.as_ref().and_then(|found| files::relative(&found.place, self.locator.root));
            match in_pack.filter(|path| path.starts_with("evals/")) {
                Some(path) => line.push(text::shell_word(&path).into_owned()),
                None if found.is_some() || word.contains('/') => {
                    let word = text::one_line(&word, 60);
                    return Err(format!("`{word}` is not a file under the pack's evals/").into());
                }
                None => line.push(text::shell_word(&word).into_owned()),
            }
        }
        let seconds = reader::seconds(fields, &["timeout"])?.unwrap_or(PROGRAM_TIME);
        Ok(Check::Command(Script::new(&line.join(" "), Some(seconds))?))
    }

    /// waza's `trigger` guesses from keywords whether the skill would load. skillgate observes it.
    fn invocation(&self, mut fields: Fields, kind: &str, case: &mut Case) -> Read<Vec<Check>> {
        let mode = fields.text(&["mode"])?;
        let wanted = if kind == "trigger" {
            fields.all(&["skill_path", "threshold"]);
            match mode {
                Some("positive") => true,
                Some("negative") => false,
                _ => return Err("`mode` must be positive or negative".into()),
            }
        } else {
            fields.take(&["allow_extra"]);
            let (required, forbidden) =
                (fields.texts(&["required_skills"])?, fields.texts(&["forbidden_skills"])?);
            if let Some(other) = required.iter().chain(&forbidden).find(|name| !self.is_this_skill(name)) {
                return Err(format!("the skill `{other}` is not staged").into());
            }
            if required.is_empty() == forbidden.is_empty() {
                return Err("it must either require or forbid the skill".into());
            }
            forbidden.is_empty()
        };
        fields.finish()?;
        case.expect_trigger(wanted);
        Ok(Vec::new())
    }
}

/// waza's `output` is all that the agent said, and not only its last message.
fn answer(fields: &mut Fields) -> Read<Vec<Check>> {
    let answer = &CheckTarget::Reply;
    Ok([
        Search::AnyCase.all(answer, fields, &["contains"])?,
        Search::AnyCase.none(answer, fields, &["not_contains"])?,
        Search::Exact.all(answer, fields, &["contains_cs"])?,
        Search::Exact.none(answer, fields, &["not_contains_cs"])?,
        Search::Pattern.all(answer, fields, &["regex_match", "must_match"])?,
        Search::Pattern.none(answer, fields, &["regex_not_match", "must_not_match"])?,
    ]
    .concat())
}

fn file(fields: &mut Fields) -> Read<Vec<Check>> {
    let mut checks = files_exist(fields, &["must_exist"])?;
    checks.extend(negated(files_exist(fields, &["must_not_exist"])?));
    for item in fields.items(&["content_patterns"]) {
        let mut file = Fields::of(item);
        let target = CheckTarget::file(file.required_text(&["path"])?)?;
        checks.extend(Search::Pattern.all(&target, &mut file, &["must_match"])?);
        checks.extend(Search::Pattern.none(&target, &mut file, &["must_not_match"])?);
        file.finish()?;
    }
    Ok(checks)
}

/// In waza, a limit of 0 is no limit.
pub fn behavior(fields: &mut Fields, mocks: &Mocks) -> Read<Vec<Check>> {
    let mut limit = |name| fields.number::<u64>(&[name]).map(|most| most.filter(|most| *most > 0));
    let limits =
        [limit("max_tool_calls")?.map(Check::MaxSteps), limit("max_tokens")?.map(Check::TokensTotal)];
    let mut checks: Vec<Check> = limits.into_iter().flatten().collect();
    checks.extend(tools_used(fields, &["required_tools"], mocks)?);
    checks.extend(negated(tools_used(fields, &["forbidden_tools"], mocks)?));
    Ok(checks)
}

fn sequence(fields: &mut Fields, mocks: &Mocks) -> Read<Vec<Check>> {
    let names = fields.texts(&["expected_actions"])?;
    match fields.required_text(&["matching_mode"])? {
        "in_order_match" if names.len() > 1 => {
            let calls = names.iter().map(|name| call_to(name, mocks)).collect::<Read<_>>()?;
            Ok(vec![Check::tool_order(calls, Order::Sequence)?])
        }
        "in_order_match" | "any_order_match" => {
            let mut times = BTreeMap::new();
            for name in &names {
                *times.entry(name).or_insert(0) += 1;
            }
            let check = |(name, min): (&String, u64)| {
                Ok(Check::ToolCalled(call_to(name, mocks)?, Count { min, max: None }))
            };
            times.into_iter().map(check).collect()
        }
        _ => Err("skillgate supports only the modes `in_order_match` and `any_order_match`".into()),
    }
}

fn constraints(fields: &mut Fields, key: &str, mocks: &Mocks) -> Read<Vec<Check>> {
    let mut checks = Vec::new();
    for item in fields.items(&[key]) {
        let mut tool = Fields::of(item);
        let name = item.text().map_or_else(|| tool.required_text(&["tool"]), Ok)?;
        let call = call_to(name.trim_start_matches('^').trim_end_matches('$'), mocks)?;
        let target = tool.text(&["command_pattern", "path_pattern", "skill_pattern"])?;
        let target = target.map(|pattern| Pattern::new(pattern, "i")).transpose()?;
        tool.finish()?;
        checks.push(Check::ToolCalled(Call { target, ..call }, Count::SOME));
    }
    Ok(checks)
}

fn statement(mut fields: Fields, case: &mut Case) -> Read<Vec<Check>> {
    fields.all(&["model", "continue_session"]);
    if fields.text(&["mode"])?.is_some_and(|mode| mode != "independent") {
        return Err("skillgate's judge sees one trial, and cannot compare two".into());
    }
    let instructions = fields.required_text(&["prompt", "rubric"])?.trim();
    // A single word names a rubric that comes with waza, or a file.
    if instructions.is_ascii() && !instructions.contains(' ') {
        return Err(format!("skillgate does not have the rubric `{instructions}`").into());
    }
    fields.finish()?;
    case.assertions.push(format!("A grader with these instructions would pass the run: {instructions}"));
    Ok(Vec::new())
}
