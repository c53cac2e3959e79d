//! The checks that code makes of a trial's evidence.

mod golden;
mod verifier;

use std::borrow::Cow;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::pack::{Case, Check, Pack, Subject};
use crate::record::{Change, Content, Ending, Evidence, Finding, Outcome, Trigger};
use crate::settings::Budgets;
use crate::workspace::{self, Environment};
use crate::{diff, files, text};

/// A case, and all else that its checks need.
pub struct Checker<'a> {
    pub pack: &'a Pack,
    pub case: &'a Case,
    /// False for the script harness, where nothing triggers and nothing is spent.
    pub has_model: bool,
    /// The agent did not have the skill, so it could not trigger.
    pub baseline: bool,
    pub budgets: Budgets,
    /// For verifiers.
    pub environment: &'a Environment,
    pub timeout: Duration,
    pub cancel: &'a CancellationToken,
}

impl Checker<'_> {
    pub async fn findings(&self, evidence: &Evidence) -> Vec<Finding> {
        if !self.case.setup.is_empty() || !self.case.preconditions.is_empty() {
            return vec![Finding::by_code("setup", Outcome::NotScored, "this case cannot be prepared yet")];
        }
        match &evidence.ending {
            Ending::Broken { .. } => return Vec::new(),
            Ending::ScriptFailed { status, stderr } => {
                return vec![
                    Finding::by_code("script", Outcome::Failed, format!("the script failed {status}"))
                        .detail(stderr),
                ];
            }
            // It was cut short, so what it left says nothing about the other checks.
            Ending::OverBudget => return vec![steps(self.budgets.max_steps, evidence)],
            Ending::Finished => {}
        }
        let mut findings = Vec::new();
        if self.has_model {
            findings.extend(self.trigger(evidence).filter(|_| !self.baseline));
            findings.extend(self.budgets.tokens_total.map(|most| tokens(most, evidence)));
            findings.extend(self.budgets.max_steps.map(|most| steps(Some(most), evidence)));
        }
        // A missing file is one fault, however many checks would have read it, or none if it is optional.
        let nothing_to_read = self.case.output.as_deref().is_some_and(|path| match evidence.file(path) {
            _ if !self.case.output_optional => output(self.case, path, evidence).outcome != Outcome::Passed,
            Some(file) => file.size == 0,
            None => self.case.fixtures.get(path).is_none(),
        });
        for check in &self.case.checks {
            if !nothing_to_read || check.subject() != self.case.output.clone().map(Subject::File) {
                findings.push(self.check(check, evidence).await);
            }
        }
        findings
    }

    async fn check(&self, check: &Check, evidence: &Evidence) -> Finding {
        let (name, subject) = match check {
            Check::Output(path) => return output(self.case, path, evidence),
            Check::ChangesWithin(allowed) => return changes_within(allowed, evidence),
            Check::Command(script) => return verifier::run(self, &script.line, evidence).await,
            Check::Contains(subject, _) => ("contains", Cow::Borrowed(subject)),
            Check::Not(inner) if let Check::Contains(subject, _) = &**inner => {
                ("not_contains", Cow::Borrowed(subject))
            }
            Check::Golden(subject, _) => ("golden", Cow::Borrowed(subject)),
            Check::MinPages(path, _) => ("min_pages", Cow::Owned(Subject::File(path.clone()))),
            Check::Unknown { name, cause } => {
                return Finding::by_code(
                    "unknown",
                    Outcome::NotScored,
                    format!("`{name}` cannot be checked: {cause}"),
                );
            }
            _ => return Finding::by_code(&check.name(), Outcome::NotScored, "this check cannot be made yet"),
        };
        let (label, content) = match &*subject {
            Subject::Answer => {
                ("the answer", Some(Cow::Owned(Content::Text { text: evidence.answer.clone() })))
            }
            Subject::File(path) => (path.as_str(), self.file(path, evidence).await),
            _ => return Finding::by_code(name, Outcome::NotScored, "this check cannot be made yet"),
        };
        let finding = |outcome, message: String| Finding::by_code(name, outcome, message);
        let content = match content.as_deref() {
            None => return finding(Outcome::Failed, format!("{label} does not exist")),
            Some(Content::Invalid { cause }) => return finding(Outcome::Failed, format!("{label}: {cause}")),
            Some(Content::Unread { cause }) => {
                return finding(Outcome::NotScored, format!("{label}: {cause}"));
            }
            Some(content) => content,
        };
        match (check.leaves()[0], content) {
            (Check::Golden(_, how), _) => golden::compare(self.case, *how, label, content).await,
            (Check::MinPages(_, least), Content::Document { pages: Some(pages), .. }) => {
                let message =
                    format!("{label} has {}; it needs {least} or more", text::count(*pages, "page"));
                finding(Outcome::of(*pages as u64 >= *least), message)
            }
            (Check::Contains(_, wanted), _) => {
                contains(name, label, content, wanted, matches!(check, Check::Contains(..)))
            }
            _ => finding(Outcome::Failed, format!("{label} is not a PDF")),
        }
    }

    /// A file as the trial left it, whether or not the agent touched it.
    async fn file<'e>(&self, path: &str, evidence: &'e Evidence) -> Option<Cow<'e, Content>> {
        if let Some(file) = evidence.file(path) {
            return (file.change != Change::Deleted).then_some(Cow::Borrowed(&file.content));
        }
        Some(Cow::Owned(workspace::read(path, self.case.fixtures.get(path)?).await))
    }

    /// `None` when the skill was invoked by name, which proves nothing about its description.
    fn trigger(&self, evidence: &Evidence) -> Option<Finding> {
        let (outcome, message) = match (evidence.trigger, self.case.should_trigger) {
            (Trigger::Forced, _) => return None,
            (Trigger::Loaded, true) => (Outcome::Passed, "the skill loaded"),
            (Trigger::NotLoaded, false) => (Outcome::Passed, "the skill did not load, as intended"),
            (Trigger::NotLoaded, true) => {
                (Outcome::Failed, "the skill never loaded; its description may not cover this prompt")
            }
            (Trigger::Loaded, false) => (
                Outcome::Failed,
                "the skill loaded on a prompt that is not for it; its description may be too broad",
            ),
            (Trigger::Unobserved, _) => (
                Outcome::NotScored,
                "the command printed no events, so there is no telling whether the skill loaded; see docs/agents.md",
            ),
        };
        let finding = Finding::by_code("trigger", outcome, message);
        Some(if outcome == Outcome::Failed { finding.detail(calls(evidence)) } else { finding })
    }
}

fn calls(evidence: &Evidence) -> String {
    if evidence.tool_calls.is_empty() {
        return format!("the agent called no tool, and {}", diff::excerpt("its answer", &evidence.answer));
    }
    let first = evidence.tool_calls.iter().take(8).map(|call| format!("\n  {}", call.summary()));
    format!(
        "the agent made {}:{}",
        text::count(evidence.tool_calls.len(), "tool call"),
        first.collect::<Vec<_>>().concat()
    )
}

fn tokens(most: u64, evidence: &Evidence) -> Finding {
    match evidence.usage.tokens() {
        Some(used) => Finding::by_code(
            "tokens_total",
            Outcome::of(used <= most),
            format!("{used} tokens used; the budget is {most}"),
        ),
        None => Finding::by_code(
            "tokens_total",
            Outcome::NotScored,
            "the case has a token budget, but the agent reported no usage",
        ),
    }
}

fn steps(most: Option<u64>, evidence: &Evidence) -> Finding {
    let finding = |outcome, message: &str| Finding::by_code("max_steps", outcome, message);
    let made = evidence.tool_calls.len();
    let stopped = evidence.ending == Ending::OverBudget;
    match most {
        Some(most) if made as u64 > most => {
            let message = format!("{} made; the budget is {most}", text::count(made, "tool call"));
            finding(Outcome::Failed, &message).detail(calls(evidence))
        }
        Some(_) if !evidence.traced && !stopped => {
            finding(Outcome::NotScored, "the case has a step budget, but the command printed no events")
        }
        Some(most) if !stopped => finding(
            Outcome::Passed,
            &format!("{} made; the budget is {most}", text::count(made, "tool call")),
        ),
        _ => finding(
            Outcome::NotScored,
            "the agent was stopped by a step budget that no longer applies; run the case again",
        ),
    }
}

fn output(case: &Case, path: &str, evidence: &Evidence) -> Finding {
    let finding = |outcome, what: &str| Finding::by_code("output", outcome, format!("{path}{what}"));
    let Some(file) = evidence.file(path) else {
        if case.fixtures.get(path).is_some() {
            return finding(Outcome::Failed, " is still the fixture; the agent did not change it");
        }
        let written: Vec<&str> = evidence.work().take(8).map(|file| &*file.path).collect();
        let detail = match written[..] {
            [] => format!("no file was written, and {}", diff::excerpt("the answer", &evidence.answer)),
            _ => format!("written instead: {}", written.join(", ")),
        };
        return finding(Outcome::Failed, " was not written").detail(detail);
    };
    let textual = [".json", ".txt", ".md", ".csv"].iter().any(|ending| path.to_lowercase().ends_with(ending));
    match &file.content {
        Content::Invalid { cause } => finding(Outcome::Failed, &format!(": {cause}")),
        Content::Unread { cause } => finding(Outcome::NotScored, &format!(": {cause}")),
        _ if file.size == 0 => finding(Outcome::Failed, " is empty"),
        Content::Binary { .. } if textual => finding(Outcome::Failed, " is not UTF-8 text"),
        _ => finding(Outcome::Passed, " was written"),
    }
}

fn contains(name: &str, label: &str, content: &Content, needle: &str, wanted: bool) -> Finding {
    let bytes = if content.text().is_some() { Cow::default() } else { content.bytes().unwrap_or_default() };
    let decoded = || text::decode(&bytes).filter(|text| !text.contains('\0')).map(Cow::Owned);
    let readable = content.text().map(Cow::Borrowed).or_else(decoded);
    let is_text = readable.is_some();
    let whole = readable.unwrap_or_else(|| String::from_utf8_lossy(&bytes));
    // A document's line breaks are its layout's, not its author's.
    let flow = |text: &str| match content {
        Content::Document { .. } => text.split_whitespace().collect::<Vec<_>>().join(" "),
        _ => text.replace("\r\n", "\n"),
    };
    let flowed = flow(&whole);
    let found = flowed.find(&flow(needle));
    let quoted = format!("{:?}", text::shorten(needle, 200));
    if found.is_none() && !is_text {
        // It may be in there, compressed or in another encoding.
        let message = format!("{label} is not text that can be searched for {quoted}; use a `command` check");
        return Finding::by_code(name, Outcome::NotScored, message);
    }
    let message =
        format!("{label} {} {quoted}", if found.is_some() { "contains" } else { "does not contain" });
    let finding = Finding::by_code(name, Outcome::of(found.is_some() == wanted), message);
    match found {
        Some(at) if !wanted => {
            let from = flowed[..at]
                .rfind('\n')
                .map_or(0, |end| end + 1)
                .max(flowed.floor_char_boundary(at.saturating_sub(80)));
            let line = text::one_line(flowed[from..].lines().next().unwrap_or_default(), 240);
            finding.detail(match content {
                Content::Document { .. } => line,
                _ => format!("line {}: {line}", flowed[..at].split('\n').count()),
            })
        }
        None if wanted => finding.detail(diff::excerpt(label, &whole)),
        _ => finding,
    }
}

fn changes_within(allowed: &[String], evidence: &Evidence) -> Finding {
    let finding = |outcome, message: String| Finding::by_code("changes_within", outcome, message);
    let outside = evidence
        .work()
        .filter(|file| allowed.iter().all(|folder| files::below(&file.path, folder).is_none()));
    let outside: Vec<String> = outside.map(|file| format!("{} {}", file.change.name(), file.path)).collect();
    let scope = if allowed.is_empty() { "the allowed paths (none)".to_owned() } else { allowed.join(", ") };
    match outside.len() {
        0 if evidence.files_cut => {
            finding(Outcome::NotScored, "the agent changed more files than skillgate records".to_owned())
        }
        0 => finding(Outcome::Passed, format!("nothing changed outside {scope}")),
        count => finding(Outcome::Failed, format!("{} changed outside {scope}", text::count(count, "file")))
            .detail(outside[..count.min(12)].join("\n")),
    }
}
