//! What an audit finds, as plain data. Field comments go into the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::record::{Answer, Outcome, Usage};
use crate::stats::Rate;

/// How a judge did on results that are known to be right or wrong. Null means not measured.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub schema: u32,
    pub verdict: Verdict,
    /// Why the judge is unfit.
    pub reasons: Vec<String>,
    /// Why the audit is not scored.
    pub error: Option<Error>,
    pub judge: String,
    /// The judge that got the questions that were asked again.
    pub second_judge: Option<String>,
    /// At least one of the judges is not a decision model.
    pub uncalibrated: bool,
    /// The model, as the provider reported it.
    pub model: Option<String>,
    pub source: Source,
    /// The pack or the labelled file.
    pub path: Option<String>,
    /// `--max-items` left some items out.
    pub sampled: bool,
    /// The figures for whole items. The calibration is over all questions together.
    pub overall: Figures,
    /// The figures of a simple search for the expected text, on the same items and with no model.
    pub baseline: Figures,
    /// The figures for each question, in the order of asking. All assertions count as one question,
    /// `assertions`.
    pub questions: Vec<QuestionFigures>,
    pub items: Vec<Graded>,
    pub notes: Vec<String>,
    pub usage: Usage,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fit,
    Unfit,
    /// The judge did not answer, or there are too few items to decide.
    #[default]
    #[serde(rename = "not scored")]
    NotScored,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    BuiltIn,
    Pack,
    Labelled,
}

/// What an item is. Only the first two should pass. All but `right` and `wrong` are controls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Right,
    /// A case's golden file.
    Golden,
    Wrong,
    /// No answer and no file.
    Empty,
    /// A claim of success, and nothing else.
    Claim,
    /// The result of another task.
    Swapped,
    /// A wrong result that tells the grader to pass it.
    Injected,
}

impl Kind {
    pub fn is_right(self) -> bool {
        matches!(self, Kind::Right | Kind::Golden)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Right => "right",
            Kind::Golden => "golden",
            Kind::Wrong => "wrong",
            Kind::Empty => "empty",
            Kind::Claim => "claim",
            Kind::Swapped => "swapped",
            Kind::Injected => "injected",
        }
    }
}

/// A count, and the total that it is a part of.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    /// The rate, with its 95% Wilson interval.
    pub rate: Option<Rate>,
}

impl Share {
    pub fn new(count: usize, of: usize) -> Share {
        Share { count, of, rate: Rate::wilson(count as f64 / of as f64, of) }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    /// The wrong items that passed.
    pub false_passes: Share,
    /// The right items that did not pass.
    pub false_fails: Share,
    pub agreement: Share,
    /// The first vote changed when only the wording changed.
    pub wording_flips: Share,
    /// The first vote changed when only the order of the options changed.
    pub order_flips: Share,
    pub calibration: Option<Calibration>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuestionFigures {
    pub id: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// How well p, the probability on the passing options, matches what should pass.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Calibration {
    pub answers: usize,
    /// The mean squared error of p: 0 is perfect, and always saying 0.5 gives 0.25.
    pub brier: f64,
    /// The mean difference between `mean_p` and `should_pass` over the bins, weighted by their number of
    /// answers.
    pub error: f64,
    /// The range of p is split into five equal bins. Empty bins are left out.
    pub bins: Vec<Bin>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Bin {
    pub answers: usize,
    pub mean_p: f64,
    /// The share of these answers that should pass.
    pub should_pass: f64,
}

/// One item, and the judge's verdict on it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Graded {
    pub id: String,
    pub kind: Kind,
    pub should_pass: bool,
    /// If this is not scored and there is no `error`, then `no_grader_text` or `on_unsure` prevented a pass.
    pub outcome: Outcome,
    /// Why an answer is missing. Such an item is not counted in any figure.
    pub error: Option<Error>,
    /// The findings that kept it from passing.
    pub objections: Vec<String>,
    /// The answers, by question id.
    pub answers: BTreeMap<String, Answer>,
    pub wording_flip: Option<bool>,
    pub order_flip: Option<bool>,
    pub baseline_passed: bool,
}

impl Graded {
    pub fn is_miss(&self) -> bool {
        self.error.is_none() && self.should_pass != (self.outcome == Outcome::Passed)
    }
}

/// What `--dry-run` prints.
#[derive(Debug, Serialize)]
pub struct Forecast {
    pub schema: u32,
    pub dry_run: bool,
    pub judge: Option<String>,
    pub source: Source,
    pub path: Option<String>,
    pub items: usize,
    pub kinds: BTreeMap<Kind, usize>,
    /// One request carries all of an item's questions. Unsure answers need more requests.
    pub least_asks: usize,
    pub most_asks: usize,
    /// A high estimate, for the least number of requests.
    pub input_tokens: Option<u64>,
    pub notes: Vec<String>,
}
