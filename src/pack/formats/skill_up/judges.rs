//! skill-up's judges, which are rules, a script or criteria, and the conditions between its turns.

use crate::pack::formats::check_keys::{Search, call_to, files_exist, negated};
use crate::pack::formats::fields::{Entry, Fields, Read};
use crate::pack::formats::reader::{self, NOTHING_TO_CHECK, Reader, no_such_check};
use crate::pack::formats::turns::written_turn;
use crate::pack::{Call, Case, Check, CheckTarget, Count, Mocks, Script};
use crate::{files, text};

/// skill-up's defaults: the share of criteria that must hold, and the seconds for a script.
const PASS_THRESHOLD: f64 = 0.7;
const SCRIPT_TIME: u64 = 30;

impl Reader<'_> {
    /// Returns whether a judge was found. A case's judges take the place of those in eval.yaml.
    pub(super) fn skill_up_judges(&mut self, fields: &mut Fields, case: &mut Case) -> bool {
        let mut has_any = false;
        for item in fields.items(&["judge", "judges"]) {
            let mut judge = Fields::of(item);
            // These choose skill-up's judge model and what it sees.
            judge.all(&["id", "model", "engine", "context"]);
            let kind = judge.text(&["type"]).ok().flatten();
            has_any |= kind.is_some();
            let read = self.skill_up_judge(kind, judge, case);
            self.add(&mut case.checks, kind.unwrap_or("judge"), item, read);
        }
        has_any
    }

    fn skill_up_judge(&mut self, kind: Option<&str>, mut judge: Fields, case: &mut Case) -> Read<Vec<Check>> {
        let seconds = judge.number::<u64>(&["timeout_seconds"])?.filter(|seconds| *seconds > 0);
        let threshold = reader::share(&mut judge, &["pass_threshold"])?.unwrap_or(PASS_THRESHOLD);
        let mut checks = Vec::new();
        match kind {
            None => {}
            Some("rule_based") => {
                for (list, is_wanted) in [("success", true), ("failure", false)] {
                    let items = judge.items(&[list]);
                    for entry in
                        items.iter().flat_map(|item| Fields::of(item).take_where(|entry| !entry.is_empty()))
                    {
                        let read = rule(entry, is_wanted, case);
                        self.add(&mut case.checks, entry.name(), entry.key, read);
                    }
                    if items.iter().any(|item| !item.is_map()) {
                        return Err(format!("each rule under `{list}` must be a mapping").into());
                    }
                }
            }
            Some("script") => {
                checks.push(self.judging_script(judge.required_text(&["script_path"])?, seconds)?)
            }
            Some("agent_judge") => {
                let criteria = judge.texts(&["criteria"])?;
                judge.clone().finish()?;
                case.assertions.extend(statements(criteria, threshold)?);
            }
            Some(_) => return no_such_check(),
        }
        judge.finish().map(|()| checks)
    }

    fn judging_script(&mut self, written: &str, seconds: Option<u64>) -> Read<Check> {
        // Elsewhere, a file that the agent wrote at that path would be run in its place.
        let path = files::confine(written)
            .filter(|path| path.starts_with("evals/") && self.locator.tree.get(path).is_some());
        let path = path.ok_or_else(|| format!("`{written}` is not a file under the pack's evals/"))?;
        let script = self.text_of(&path)?;
        if script.contains("EVAL_TRANSCRIPT_PATH") {
            return Err("the script reads a transcript in skill-up's own format".into());
        }
        // skill-up runs a script by its first line, even one that is not executable.
        let first_line = script.lines().next().and_then(|line| line.strip_prefix("#!"));
        let interpreter = first_line.ok_or_else(|| format!("`{written}` does not start with `#!`"))?;
        let words: Vec<_> = interpreter.split_whitespace().chain([&*path]).map(text::shell_word).collect();
        let line = format!(r#"EVAL_FINAL_MESSAGE="$(cat)" EVAL_EXIT_CODE=0 {}"#, words.join(" "));
        Ok(Check::Command(Script::new(&line, seconds.or(Some(SCRIPT_TIME)))?))
    }
}

/// A statement for each criterion if all must hold, and otherwise one for them all.
fn statements(mut criteria: Vec<String>, threshold: f64) -> Read<Vec<String>> {
    criteria.retain(|criterion| !criterion.trim().is_empty());
    let all = criteria.len();
    let needed = (0..=all).find(|passed| *passed as f64 / all as f64 >= threshold).unwrap_or(0);
    if needed == 0 {
        return Err("it would pass even if no criterion is met".into());
    }
    if needed == all {
        return Ok(criteria);
    }
    let list: Vec<String> =
        (1..).zip(criteria).map(|(number, text)| format!("({number}) {}", text.trim())).collect();
    Ok(vec![format!("At least {needed} of these {all} criteria hold: {}", list.join(" "))])
}

/// The checks for the end of the trial. Those of a turn are added to that turn.
fn rule(entry: Entry, is_wanted: bool, case: &mut Case) -> Read<Vec<Check>> {
    let (mut fields, answer) = (Fields::of(entry.value), &CheckTarget::Answer);
    let mut turn = None;
    if entry.name().contains("turn") {
        turn = Some(reader::positive(&mut fields, &["turn"])?.unwrap_or(0));
    }
    let checks = match entry.name() {
        "exit_code" => return exit_code(entry, is_wanted),
        "output_contains" => all_any_not(Search::Exact, &mut fields, ["all", "any", "not"])?,
        "output_matches" => all_any_not(Search::Pattern, &mut fields, ["all", "any", "not"])?,
        "files_exist" => files_exist(&mut Fields::of_entry(entry), &[entry.name()])?,
        "files_not_exist" => negated(files_exist(&mut Fields::of_entry(entry), &[entry.name()])?),
        "tool_called" | "tool_called_in_turn" => vec![tool_called(&mut fields, &case.surroundings.mocks)?],
        "tool_not_called_in_turn" => vec![tool_called(&mut fields, &case.surroundings.mocks)?.negated()],
        "turn_response_contains" => {
            let all = Search::Exact.all(answer, &mut fields, &["contains_all"])?;
            [all, Search::Exact.any(answer, &mut fields, &["contains_any"])?].concat()
        }
        "turn_response_not_contains" => Search::Exact.none(answer, &mut fields, &["not_contains"])?,
        _ => return no_such_check(),
    };
    fields.finish()?;
    // A rule under `failure` fails the case only if all its parts hold.
    let checks = match (is_wanted, &checks[..]) {
        (_, []) => return Err(NOTHING_TO_CHECK.into()),
        (true, _) => checks,
        (false, [_]) => negated(checks),
        (false, _) => vec![Check::AnyOf(negated(checks))],
    };
    let Some(number) = turn else { return Ok(checks) };
    checks.into_iter().try_for_each(|check| add_to_turn(case, number, check))?;
    Ok(Vec::new())
}

/// A turn's check sees the calls of the earlier turns too, so after such a call this rule cannot be scored.
fn add_to_turn(case: &mut Case, number: u64, check: Check) -> Read<()> {
    written_turn(case, number)?;
    let unless_earlier = |never_called| {
        let cause = format!("the tool was called, and skillgate cannot tell whether in turn {number}");
        Check::AnyOf(vec![never_called, Check::unknown("tool_called_in_turn", cause)])
    };
    let is_of_calls = check.leaves().iter().any(|leaf| matches!(leaf, Check::ToolCalled(..)));
    let check = match check {
        check if number == 1 || !is_of_calls => check,
        Check::Not(_) => unless_earlier(check),
        check => {
            written_turn(case, number - 1)?.checks.push(unless_earlier(check.clone().negated()));
            check
        }
    };
    written_turn(case, number)?.checks.push(check);
    Ok(())
}

fn all_any_not(search: Search, fields: &mut Fields, [all, any, not]: [&str; 3]) -> Read<Vec<Check>> {
    let answer = &CheckTarget::Answer;
    Ok([
        search.all(answer, fields, &[all])?,
        search.any(answer, fields, &[any])?,
        search.none(answer, fields, &[not])?,
    ]
    .concat())
}

fn tool_called(fields: &mut Fields, mocks: &Mocks) -> Read<Check> {
    let call = call_to(fields.required_text(&["name"])?, mocks)?;
    let args = fields.take(&["args"]).map(|args| args.value.json());
    Ok(Check::ToolCalled(Call { args, ..call }, Count::SOME))
}

/// Only an agent that finishes normally is scored, so a rule that asks for no more than that needs no check.
pub fn exit_code(entry: Entry, is_wanted: bool) -> Read<Vec<Check>> {
    if (entry.value.text() == Some("0")) == is_wanted {
        return Ok(Vec::new());
    }
    Err("an agent that does not finish normally is not scored".into())
}

pub fn post_condition(mut condition: Fields) -> Read<Vec<Check>> {
    let keys = ["must_contain_all", "must_contain_any", "must_not_contain"];
    let checks = all_any_not(Search::Exact, &mut condition, keys)?;
    let on_fail = condition.text(&["on_fail"])?.unwrap_or("fail");
    condition.finish()?;
    let or_not_scored = |check| {
        Check::AnyOf(vec![check, Check::unknown("post_condition", "skill-up would skip the later turns")])
    };
    match on_fail {
        "fail" => Ok(checks),
        "skip_remaining" => Ok(checks.into_iter().map(or_not_scored).collect()),
        _ => Err("`on_fail` must be fail or skip_remaining".into()),
    }
}
