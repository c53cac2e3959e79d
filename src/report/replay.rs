//! One stored trial, step by step.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::screen::{self, BOLD, DIM, PLAIN, RED, Screen};
use super::turns::ShownTurn;
use crate::error::{Error, Result};
use crate::record::{
    AS_IT_WAS, AT_BASE, CaseResult, Change, Content, Ending, Evidence, Outcome, Run, SCHEMA, Trial,
};
use crate::text;

/// The lines shown of a tool's output and of a file.
const MAX_LINES: usize = 20;

/// One trial, with its run, its case and its prompt.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub schema: u32,
    pub run_id: String,
    pub skill: String,
    pub case: String,
    pub prompt: String,
    /// The agent did not have the skill.
    pub baseline: bool,
    /// The trial belongs to `--diagnose`, and the skill was forced.
    #[serde(default)]
    pub forced: bool,
    /// With `--against`, the trial ran the base commit's version of the case. This says which version of the skill it used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_case_on: Option<SkillVersion>,
    pub trial: Trial,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillVersion {
    Head,
    Base,
}

impl Replay {
    /// A task's trials, and then those of its baseline and its diagnosis.
    pub fn of(run: &Run, task: &CaseResult) -> impl Iterator<Item = Replay> {
        let trials = task
            .trials
            .iter()
            .map(|trial| (trial, false, false))
            .chain(task.baseline.iter().map(|trial| (trial, true, false)))
            .chain(task.forced.iter().map(|trial| (trial, false, true)));
        trials.filter(|(trial, ..)| !trial.dropped).map(|(trial, baseline, forced)| Replay {
            schema: SCHEMA,
            run_id: run.run_id.clone(),
            skill: run.skill.clone(),
            case: task.id.clone(),
            prompt: task.prompt.clone(),
            baseline,
            forced,
            earlier_case_on: None,
            trial: trial.clone(),
        })
    }

    pub fn all(run: &Run) -> impl Iterator<Item = Replay> {
        run.tasks.iter().flat_map(|task| Replay::of(run, task)).chain(Replay::of_earlier_cases(run))
    }

    /// The trials that `--against` added.
    fn of_earlier_cases(run: &Run) -> impl Iterator<Item = Replay> {
        let cases = run.against.iter().flat_map(|against| &against.cases);
        let sides = cases
            .flat_map(|case| [(&case.as_it_was, SkillVersion::Head), (&case.at_base, SkillVersion::Base)]);
        sides.flat_map(move |(result, version)| {
            let replays = result.iter().flat_map(move |result| Replay::of(run, result));
            replays.map(move |replay| Replay { earlier_case_on: Some(version), ..replay })
        })
    }

    /// The trial in a replay file, or all those in a summary.json.
    pub fn read(path: &Path) -> Result<Vec<Replay>> {
        let document = super::saved::read_json(path)?;
        if document.get("trial").is_none() {
            return Ok(super::saved::read(path)?.runs.iter().flat_map(Replay::all).collect());
        }
        serde_json::from_value(document).map(|replay| vec![replay]).map_err(|cause| {
            Error::invalid(format!("{} is not a replay: {cause}", path.display()))
                .hint("use a file from the replays/ folder that `skillgate check --output DIR` writes")
        })
    }

    /// Names the arm twice: as the suffix of a file name, and as the words after the trial's number.
    pub fn arm(&self) -> (&'static str, &'static str) {
        match (self.baseline, self.forced, self.earlier_case_on) {
            (true, ..) => (".baseline", " without the skill"),
            (_, true, _) => (".forced", " with the skill forced"),
            (.., Some(SkillVersion::Head)) => (".as-it-was", AS_IT_WAS),
            (.., Some(SkillVersion::Base)) => (".at-base", AT_BASE),
            _ => ("", ""),
        }
    }

    /// With `tail`, only that many of the last tool calls are shown.
    pub fn render(&self, tail: Option<usize>) -> String {
        let (mut screen, trial) = (Screen::default(), &self.trial);
        let (style, sign) = screen::mark(trial.outcome);
        screen.put(style, format!("{sign} ")).put(BOLD, format!("{}/{}", self.skill, self.case));
        screen
            .put(PLAIN, format!(", trial {}{}: ", trial.number, self.arm().1))
            .put(style, trial.outcome.name());
        screen.line(DIM, format!("  run {}{}", self.run_id, if trial.reused { ", reused" } else { "" }));
        if let Some(evidence) = &trial.evidence {
            let all = evidence.tool_calls.len();
            let skipped = tail.map_or(0, |tail| all.saturating_sub(tail));
            for turn in ShownTurn::all(&self.prompt, evidence) {
                screen.gap().line(BOLD, turn.prompt_heading()).quote(2, turn.prompt);
                calls(&mut screen, &turn, skipped);
                mock_calls(&mut screen, &turn);
                answer(&mut screen, &turn);
            }
            results(&mut screen, evidence);
        } else {
            screen.gap().line(BOLD, "Prompt").quote(2, &self.prompt);
        }
        findings(&mut screen, trial);
        screen.gap().finish()
    }
}

fn start_of(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().take(MAX_LINES).map(|line| text::shorten(line, 400)).collect();
    if let more @ 1.. = text.lines().count() - lines.len() {
        lines.push(format!("[… {} cut; --json has them …]", text::count(more, "line")).into());
    }
    lines.join("\n")
}

/// `skipped` counts from the start of the trial.
fn calls(screen: &mut Screen, turn: &ShownTurn, skipped: usize) {
    let all = turn.calls.len();
    let skipped = skipped.saturating_sub(turn.first_call - 1).min(all);
    if all > 0 {
        let shown =
            if skipped > 0 { format!("  the last {} of {all}", all - skipped) } else { String::new() };
        screen.gap().put(BOLD, "Tool calls").line(DIM, shown);
    }
    for (number, call) in (turn.first_call..).zip(turn.calls).skip(skipped) {
        if let Some(said) = &call.said {
            screen.line(DIM, format!("  said: {}", text::one_line(said, 400)));
        }
        screen
            .put(DIM, format!("  {number}. "))
            .line(if call.ok == Some(false) { RED } else { PLAIN }, call.summary());
        screen.quote(5, &start_of(&call.output));
    }
}

fn mock_calls(screen: &mut Screen, turn: &ShownTurn) {
    if !turn.mock_calls.is_empty() {
        screen.gap().line(BOLD, "Mock calls");
    }
    for (number, call) in (turn.first_mock_call..).zip(turn.mock_calls) {
        screen.put(DIM, format!("  {number}. ")).line(if call.ok { PLAIN } else { RED }, call.summary());
        if let Some(stdin) = call.stdin.as_ref().filter(|stdin| !stdin.is_empty()) {
            screen.line(DIM, format!("     stdin: {}", text::one_line(stdin, 400)));
        }
        screen.quote(5, &start_of(&call.output));
    }
}

fn answer(screen: &mut Screen, turn: &ShownTurn) {
    screen.gap().put(BOLD, turn.answer_heading());
    screen.line(DIM, if turn.answer.trim().is_empty() { "  none" } else { "" });
    for remark in &turn.remarks {
        screen.line(DIM, format!("  said: {}", text::one_line(remark, 400)));
    }
    screen.quote(2, turn.answer);
}

fn results(screen: &mut Screen, evidence: &Evidence) {
    if let Ending::ScriptFailed { status, stderr } = &evidence.ending {
        screen.gap().line(BOLD, format!("The script failed {status}")).quote(2, stderr);
    }
    for service in evidence.services.iter().filter(|service| !service.output.trim().is_empty()) {
        screen.gap().line(BOLD, format!("The service {} printed", service.name));
        screen.quote(2, &start_of(&service.output));
    }
    if evidence.work().next().is_some() {
        screen.gap().line(BOLD, "Files");
    }
    for file in evidence.work() {
        screen.put(PLAIN, format!("  {} {}", file.change.name(), file.path));
        if file.change == Change::Deleted {
            screen.end();
            continue;
        }
        match &file.content {
            Content::Invalid { cause } | Content::Unread { cause } => screen.line(DIM, format!("  {cause}")),
            content => screen
                .line(DIM, format!("  {} bytes", file.size))
                .quote(2, &start_of(content.text().unwrap_or_default())),
        };
    }
}

fn findings(screen: &mut Screen, trial: &Trial) {
    screen.gap().line(BOLD, "Findings");
    for finding in &trial.findings {
        let (style, sign) = screen::mark(finding.outcome);
        screen
            .put(style, format!("  {sign} "))
            .put(PLAIN, &finding.message)
            .line(DIM, if finding.blocking { "" } else { "  does not block" });
        if let Some(detail) = &finding.detail
            && finding.outcome != Outcome::Passed
        {
            screen.quote(4, detail);
        }
    }
    if let Some(error) = &trial.error {
        let (style, sign) = screen::mark(Outcome::NotScored);
        screen.put(style, format!("  {sign} ")).line(PLAIN, error.to_string());
    }
    let votes = trial.judge.iter().flat_map(|judge| &judge.votes).map(|vote| {
        let chance = vote.p.map(|p| format!("probability of a pass: {p:.2}")).unwrap_or_default();
        let style = screen::mark(Outcome::of(vote.passed)).0;
        vec![
            (PLAIN, vote.question.clone()),
            (DIM, format!("round {}", vote.round)),
            (style, vote.choice.clone()),
            (PLAIN, chance),
            (DIM, vote.judge.clone()),
        ]
    });
    let votes: Vec<_> = votes.collect();
    if !votes.is_empty() {
        screen.gap().line(BOLD, "Votes").table(2, &votes);
    }
}
