//! One trial: its findings, the judge's probabilities and votes, and its transcript.

use std::collections::HashSet;

use askama::Template;

use super::parts::{self, ErrorView, Look, Quote};
use crate::record::{
    Answer, CaseResult, Change, ChangedFile, Content, Ending, Evidence, Finding, Grader, Outcome, Run, Trial,
    Trigger, Vote,
};
use crate::report::turns::ShownTurn;
use crate::report::words;
use crate::text;

#[derive(Template)]
#[template(path = "trial.html")]
pub struct TrialView<'a> {
    pub run: &'a Run,
    pub task: &'a CaseResult,
    pub trial: &'a Trial,
    /// The words after its number, if it belongs to the baseline or the diagnosis.
    pub arm: &'a str,
    pub anchor: &'a str,
    /// The target of its "Close" link.
    pub case_anchor: &'a str,
}

struct FindingView<'a> {
    finding: &'a Finding,
    look: Look,
    detail: Option<Quote<'a>>,
    options: Vec<Bar<'a>>,
    votes: Vec<(&'a Vote, Look, Option<Bar<'a>>)>,
}

/// A probability.
struct Bar<'a> {
    label: &'a str,
    chosen: bool,
    width: String,
    number: String,
}

impl<'a> Bar<'a> {
    fn of(label: &'a str, p: f64, chosen: bool) -> Bar<'a> {
        Bar { label, chosen, width: parts::place(p), number: format!("{p:.2}") }
    }
}

struct FileView<'a> {
    file: &'a ChangedFile,
    remark: String,
    /// Its format and its base64.
    image: Option<(&'static str, &'a str)>,
    text: Option<&'a str>,
}

impl<'a> TrialView<'a> {
    fn look(&self) -> Look {
        Look::of(self.trial.outcome)
    }

    fn error_view(&self) -> Option<ErrorView<'a>> {
        self.trial.error.as_ref().map(ErrorView::of)
    }

    /// How it ran, in a few words each.
    fn facts(&self) -> Vec<String> {
        let mut facts = Vec::new();
        if let Some(evidence) = &self.trial.evidence {
            facts.extend(trigger(evidence.trigger).map(str::to_owned));
            facts.extend(evidence.model.clone());
            facts.push(text::duration(evidence.duration_ms));
            facts.extend(evidence.usage.tokens().map(|tokens| format!("{tokens} tokens")));
            facts.extend(evidence.usage.cost_usd.map(text::dollars));
            facts.extend(evidence.masked.then(|| "a key was masked".to_owned()));
        }
        facts.extend(words::reuse(self.run, [self.trial].into_iter()));
        if let Some(judge) = &self.trial.judge {
            facts.extend(judge.model.iter().map(|model| format!("judged by {model}")));
            facts.extend(judge.reused.then(|| "grade reused".to_owned()));
        }
        facts.extend(self.trial.workspace.iter().map(|path| format!("workspace kept in {path}")));
        facts
    }

    /// The findings by code, then the judge's, each under its heading. Those that passed come last.
    fn findings(&self) -> Vec<(&'static str, Vec<FindingView<'a>>)> {
        // Several questions often fail on the same evidence.
        let mut quoted = HashSet::new();
        let mut groups = Vec::new();
        for (heading, grader) in [("Checked by code", Grader::Code), ("For the judge", Grader::Judge)] {
            let mut findings: Vec<_> =
                self.trial.findings.iter().filter(|finding| finding.by == grader).collect();
            findings.sort_by_key(|finding| (finding.outcome == Outcome::Passed, !finding.blocking));
            let mut views = Vec::new();
            for finding in findings {
                let detail = finding.detail.as_deref().filter(|detail| quoted.insert(*detail));
                views.push(self.finding(finding, detail));
            }
            groups.extend((!views.is_empty()).then_some((heading, views)));
        }
        groups
    }

    fn finding(&self, finding: &'a Finding, detail: Option<&'a str>) -> FindingView<'a> {
        let judge = if finding.by == Grader::Judge { self.trial.judge.as_ref() } else { None };
        let votes = judge.iter().flat_map(|judge| &judge.votes).filter(|vote| vote.question == finding.check);
        let vote = |vote: &'a Vote| {
            (
                vote,
                Look::of(Outcome::of(vote.passed)),
                vote.p.map(|p| Bar::of("probability of a pass", p, true)),
            )
        };
        let warns = finding.outcome == Outcome::Failed && !finding.blocking;
        FindingView {
            finding,
            look: if warns { Look::WARNING } else { Look::of(finding.outcome) },
            detail: detail.map(Quote::of),
            options: judge
                .and_then(|judge| judge.answers.get(&finding.check))
                .map(options)
                .unwrap_or_default(),
            votes: votes.map(vote).collect(),
        }
    }

    fn turns(&self) -> Vec<ShownTurn<'a>> {
        let evidence = self.trial.evidence.iter();
        evidence.flat_map(|evidence| ShownTurn::all(&self.task.prompt, evidence)).collect()
    }

    fn files(&self) -> Vec<FileView<'a>> {
        self.trial.evidence.iter().flat_map(Evidence::work).map(file).collect()
    }

    /// How the skill's script ended and what it said, if it failed.
    fn script_failure(&self) -> Option<(&'a str, &'a str)> {
        match &self.trial.evidence.as_ref()?.ending {
            Ending::ScriptFailed { status, stderr } => Some((status, stderr)),
            _ => None,
        }
    }
}

fn trigger(trigger: Trigger) -> Option<&'static str> {
    match trigger {
        Trigger::Loaded => Some("skill loaded"),
        Trigger::NotLoaded => Some("skill not loaded"),
        Trigger::Forced => Some("skill invoked by name"),
        Trigger::Unobserved => None,
    }
}

/// The options, with the most likely first. Those that would be shown as 0.00 are left out.
fn options(answer: &Answer) -> Vec<Bar<'_>> {
    let mut options: Vec<(&String, &f64)> = answer.probabilities.iter().collect();
    options.retain(|(_, p)| **p >= 0.005);
    options.sort_by(|a, b| b.1.total_cmp(a.1));
    options.into_iter().map(|(option, p)| Bar::of(option, *p, *option == answer.choice)).collect()
}

fn file(file: &ChangedFile) -> FileView<'_> {
    // Only valid base64 may go into a `data:` URL.
    let image = match file.content.image() {
        Some(image) if file.content.bytes().is_some() => Some(image),
        _ => None,
    };
    let size = format!("{} bytes", file.size);
    let remark = if file.change == Change::Deleted {
        String::new()
    } else {
        match &file.content {
            Content::Invalid { cause } | Content::Unread { cause } => cause.clone(),
            Content::Binary { .. } if image.is_none() => format!("{size}, not shown"),
            Content::Document { .. } => format!("{size}, shown as the text read from it"),
            Content::Text { .. } | Content::Binary { .. } => size,
        }
    };
    FileView { file, remark, image, text: file.content.text().filter(|text| !text.is_empty()) }
}
