//! One self-contained page, with no script. Each view here has its template in templates/.
//!
//! Anchors are made of positions, never of names, so no text from a run gets into a link.

mod comparison;
mod content;
mod mutation;
pub mod parts;
mod run;
mod trial;

use std::collections::HashMap;
use std::{fmt, ptr};

use askama::Template;
use askama::filters::{Escaper, Html};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::comparison::words as compared;
use super::words::{self, Problem};
use crate::error::{Error, Result};
use crate::record::{CaseResult, Comparison, Gate, Library, Mutation, Outcome, Run};
use crate::text;

pub use content::PageContent;
use content::VerdictView;
use parts::{DiagnosticList, ErrorView, Look, Quote};
use run::RunView;

/// Problems after this many are collapsed and shown without evidence. Their trials still have it.
const OPEN_PROBLEMS: usize = 20;
/// The most names in a problem's heading. The rest are collapsed.
const OPEN_SUBJECTS: usize = 3;
/// The most failures listed for a case. There can be many, because each trial may word them differently.
const MAX_FAILURES: usize = 6;

pub const STYLE: &str = include_str!("templates/style.css");

impl PageContent {
    pub fn of(library: &Library) -> Result<PageContent> {
        Ok(content(library)?)
    }

    pub fn of_comparison(comparison: &Comparison) -> Result<PageContent> {
        Ok(comparison::content(comparison)?)
    }

    pub fn of_mutation(mutation: &Mutation) -> Result<PageContent> {
        Ok(mutation::content(mutation)?)
    }

    pub fn into_document(self) -> Result<String> {
        // A browser turns CRLF into LF before it computes the digest, and a git checkout may have CRLF.
        let style = STYLE.replace('\r', "");
        let style_digest = BASE64_STANDARD.encode(Sha256::digest(&style));
        Ok(Frame { style: &style, style_digest, verdict: self.verdict, body: &self.body }.render()?)
    }
}

impl From<askama::Error> for Error {
    fn from(cause: askama::Error) -> Error {
        Error::bug(format!("cannot make the page: {cause}"))
    }
}

/// askama.toml sends every value in every template through this.
#[derive(Clone, Copy)]
pub struct AsText;

impl Escaper for AsText {
    fn write_escaped_str<W: fmt::Write>(&self, page: W, value: &str) -> fmt::Result {
        Html.write_escaped_str(page, &text::inert(&text::printable(value)))
    }
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    style: &'a str,
    /// The page's policy allows this stylesheet and no other.
    style_digest: String,
    verdict: VerdictView,
    body: &'a str,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    library: &'a Library,
    problems: Vec<ProblemView<'a>>,
    more_problems: Vec<ProblemView<'a>>,
    runs: &'a [RunView<'a>],
    warnings: DiagnosticList<'a>,
}

fn content(library: &Library) -> askama::Result<PageContent> {
    let mut runs: Vec<RunView> =
        (1..).zip(&library.runs).map(|(number, run)| RunView::of(run, number)).collect();
    runs.sort_by_key(|view| (view.run.gate != Gate::Red, view.run.gate == Gate::Green));
    run::write_trials(&mut runs)?;
    let mut problems = problems(library, &runs);
    let more_problems = problems.split_off(problems.len().min(OPEN_PROBLEMS));
    let warnings = super::faults::distinct_warnings(library);
    let report =
        Report { library, problems, more_problems, runs: &runs, warnings: DiagnosticList::of(warnings) };
    Ok(PageContent { verdict: VerdictView::of(library), body: report.render()? })
}

/// One problem, with all the consecutive cases that have it. An outage usually gives many cases the same problem.
#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemView<'a> {
    look: Look,
    /// Each name, with the anchor that shows more.
    subjects: Vec<(String, Option<&'a str>)>,
    more_subjects: Vec<(String, Option<&'a str>)>,
    lines: Vec<String>,
    detail: Option<Quote<'a>>,
    error_view: Option<ErrorView<'a>>,
}

fn problems<'a>(library: &'a Library, runs: &'a [RunView<'a>]) -> Vec<ProblemView<'a>> {
    let cases = runs.iter().flat_map(|view| &view.cases);
    let anchors: HashMap<*const CaseResult, &str> =
        cases.map(|case| (ptr::from_ref(case.task), case.main_anchor())).collect();
    let subject = |problem: &Problem| {
        (problem.name(), problem.task.and_then(|task| anchors.get(&ptr::from_ref(task)).copied()))
    };
    let problems = words::problems(library);
    let groups =
        problems.chunk_by(|a, b| (a.outcome, &a.message, a.detail) == (b.outcome, &b.message, b.detail));
    let view = |(position, group): (usize, &[Problem<'a>])| {
        let (first, open) = (&group[0], position < OPEN_PROBLEMS);
        let error = if open { cause(library, first) } else { None };
        let lines = if error.is_some() {
            Vec::new()
        } else if let Some(task) = first.task
            && open
            && first.outcome == Outcome::Failed
        {
            failures(task)
        } else {
            vec![first.line(400)]
        };
        ProblemView {
            look: Look::of(first.outcome),
            subjects: group.iter().take(OPEN_SUBJECTS).map(subject).collect(),
            more_subjects: group.iter().skip(OPEN_SUBJECTS).map(subject).collect(),
            lines,
            detail: if open { first.detail.map(Quote::of) } else { None },
            error_view: error.map(ErrorView::of),
        }
    };
    groups.enumerate().map(view).collect()
}

fn failures(task: &CaseResult) -> Vec<String> {
    let mut lines: Vec<String> = task.failures.iter().take(MAX_FAILURES).cloned().collect();
    if let more @ 1.. = task.failures.len() - lines.len() {
        lines.push(format!("… and {}, which its trials show", text::count(more, "more failure")));
    }
    lines.extend(words::explanations(task));
    lines
}

/// The error that caused a problem. It has more detail than the problem's one line.
fn cause<'a>(library: &'a Library, problem: &Problem<'a>) -> Option<&'a Error> {
    if problem.outcome != Outcome::NotScored {
        return None;
    }
    match (problem.run, problem.task) {
        (_, Some(task)) => task.representative_trial()?.error.as_ref(),
        (Some(Run { error, .. }), None) => error.as_ref(),
        (None, None) => library.error.as_ref(),
    }
}
