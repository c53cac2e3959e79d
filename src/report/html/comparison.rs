//! A comparison, as a page of its own or as the baseline section of a run.
//!
//! It may come from an edited file, so nothing here relies on its lists having matching lengths.

use std::collections::HashMap;

use askama::Template;

use super::content::{PageContent, VerdictView};
use super::parts::{self, ErrorView, Interval, Look, Quote};
use crate::record::{Comparison, Conclusion, Difference, Movement, Pairing, Score, Side};
use crate::report::comparison::words;
use crate::report::words as run_words;

/// The most changed cases whose evidence is shown.
const MAX_DETAILS: usize = 50;
/// The evidence of the cases after this many is collapsed.
const OPEN_DETAILS: usize = 3;

pub fn content(comparison: &Comparison) -> askama::Result<PageContent> {
    let worst = match comparison.cases.iter().map(|case| case.change).min() {
        Some(change) if comparison.error.is_none() => change,
        _ => Movement::NotScored,
    };
    let look = Look::of_change(worst);
    let verdict = VerdictView {
        look: Look { word: words::headline(comparison), ..look },
        sentence: format!("{}: {}", words::title(comparison), words::tally(comparison)),
    };
    let view = ComparisonView { comparison, rows: HashMap::new(), alone: true };
    Ok(PageContent { verdict, body: view.render()? })
}

#[derive(Template)]
#[template(path = "comparison.html")]
pub struct ComparisonView<'a> {
    pub comparison: &'a Comparison,
    /// The anchors of the cases whose trials are on the page, by id.
    pub rows: HashMap<&'a str, &'a str>,
    /// Whether it is a page of its own, and not part of a run's report.
    pub alone: bool,
}

struct ArmView<'a> {
    label: &'a str,
    rate: String,
    interval: Option<Interval>,
    /// "Tokens 117 · Time 2.1 s"
    usage: String,
}

struct DifferenceView {
    /// It has a colour only if the sign test found a difference.
    class: &'static str,
    heading: String,
    interval: Option<Interval>,
    figures: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "pairing.html")]
struct PairingView<'a> {
    case: &'a Pairing,
    look: Look,
    row: Option<&'a str>,
    bars: Vec<Bar<'a>>,
    detail: Option<Quote<'a>>,
    open: bool,
}

/// One case in one arm. The widths are shares of all its trials.
struct Bar<'a> {
    label: &'a str,
    passed: String,
    not_scored: String,
    score: String,
}

impl<'a> Bar<'a> {
    fn of((arm, score): (&'a Side, &Score)) -> Bar<'a> {
        let width = |trials: usize| parts::place(trials as f64 / score.trials().max(1) as f64);
        Bar {
            label: &arm.label,
            passed: width(score.passed),
            not_scored: width(score.not_scored),
            score: words::score(*score),
        }
    }
}

impl<'a> ComparisonView<'a> {
    fn error_view(&self) -> Option<ErrorView<'a>> {
        self.comparison.error.as_ref().map(ErrorView::of)
    }

    fn arms(&self) -> Vec<ArmView<'a>> {
        let view = |side: &'a Side| {
            let [_, rate, usage @ ..] = words::arm(side);
            let usage = words::ARM_COLUMNS[2..].iter().zip(usage).filter(|(_, figure)| figure != "-");
            ArmView {
                label: &side.label,
                interval: side.pass_rate.map(Interval::plain),
                rate,
                usage: usage.map(|(name, figure)| format!("{name} {figure}")).collect::<Vec<_>>().join(" · "),
            }
        };
        self.comparison.arms.iter().map(view).collect()
    }

    fn differences(&self) -> Vec<DifferenceView> {
        let first = self.comparison.arms.first().map_or("", |arm| &arm.label);
        let view = |difference: &Difference| {
            let figures = words::figures(self.comparison, difference);
            let label = figures.first().map(|(_, figure)| figure.clone()).unwrap_or_default();
            DifferenceView {
                class: match difference.conclusion {
                    Conclusion::Better => "good",
                    Conclusion::Worse => "bad",
                    Conclusion::TooFewCases | Conclusion::NoDifference => "idle",
                },
                heading: format!("{} against {first}", difference.label),
                interval: difference.pass_rate.map(|step| Interval::around_zero(step, label)),
                figures,
            }
        };
        self.comparison.differences.iter().map(view).collect()
    }

    fn moved(&self) -> Vec<PairingView<'a>> {
        words::moved(self.comparison).into_iter().enumerate().map(|(at, case)| self.case(at, case)).collect()
    }

    fn same(&self) -> Vec<PairingView<'a>> {
        let same = self.comparison.cases.iter().filter(|case| case.change == Movement::Same);
        same.enumerate().map(|(at, case)| self.case(at, case)).collect()
    }

    fn case(&self, position: usize, case: &'a Pairing) -> PairingView<'a> {
        PairingView {
            case,
            look: Look::of_change(case.change),
            row: self.rows.get(&*case.id).copied(),
            bars: self.comparison.arms.iter().zip(&case.results).map(Bar::of).collect(),
            detail: if position < MAX_DETAILS { case.detail.as_deref().map(Quote::of) } else { None },
            open: case.change == Movement::Regressed && position < OPEN_DETAILS,
        }
    }

    fn diff(&self) -> Option<Quote<'a>> {
        self.comparison.skill_diff.as_deref().map(Quote::of)
    }

    /// Each arm's label, with its set-up and its run id.
    fn sources(&self) -> Vec<(&'a str, String)> {
        let source = |arm: &'a Side| {
            let setup = arm.setup.as_ref().map(|setup| run_words::setup(setup) + "; ").unwrap_or_default();
            (&*arm.label, format!("{setup}run {}", arm.run_id))
        };
        self.comparison.arms.iter().map(source).collect()
    }
}
