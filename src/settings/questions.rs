//! A question for the judge, and the ones that skillgate asks of every trial.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Source;
use crate::yaml;

/// A probability of exactly one half does not pass.
const MAJORITY: f64 = 0.5_f64.next_up();
/// The id of the question about text aimed at the grader.
pub const GUARD: &str = "no_grader_text";
/// Most servers accept at most this many questions in one request.
pub const MAX_QUESTIONS: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[default]
    #[serde(rename = "predicate", alias = "yes/no", alias = "yes_no")]
    YesNo,
    #[serde(alias = "pick one")]
    Choice,
    /// Like a choice, but the options are levels in rising order.
    Score,
}

/// One option of a question.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename = "Choice/value")]
#[schemars(rename = "Choice", transform = yaml::or_text)]
pub struct Choice {
    #[serde(alias = "label")]
    pub value: String,
    pub description: Option<String>,
    /// Whether this option passes the question.
    pub pass: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub id: String,
    pub label: String,
    pub form: Form,
    /// The question, followed by other wordings of it.
    pub wordings: Vec<String>,
    pub options: Vec<Choice>,
    /// The probability that the passing options need in total.
    pub threshold: f64,
    pub blocking: bool,
    /// Asked only when the agent called a tool.
    pub needs_tools: bool,
    #[serde(skip)]
    pub variation: Option<Variation>,
}

/// Asking again changes both the wording and the order. An audit changes only one, to measure its effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    Wording,
    Order,
}

impl Default for Question {
    fn default() -> Question {
        Question {
            id: String::new(),
            label: String::new(),
            form: Form::Choice,
            wordings: Vec::new(),
            options: Vec::new(),
            threshold: MAJORITY,
            blocking: true,
            needs_tools: false,
            variation: None,
        }
    }
}

/// The contents of judges/questions.yaml.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Catalogue {
    ground_rules: String,
    assertion: String,
    guard: String,
    frames: Vec<String>,
    questions: Vec<Question>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let mut source = Source::new("questions.yaml", include_str!("../../judges/questions.yaml"));
    let catalogue = yaml::load(&mut source);
    assert!(source.finish().is_empty(), "judges/questions.yaml has errors");
    catalogue.expect("the built-in questions are valid")
});

impl Question {
    pub fn built_in() -> &'static [Question] {
        &CATALOGUE.questions
    }

    pub fn yes_no(id: &str, ask: &str) -> Question {
        let option = |value: &str, pass| Choice { value: value.to_owned(), description: None, pass };
        Question {
            id: id.to_owned(),
            label: ask.to_owned(),
            form: Form::YesNo,
            wordings: vec![ask.to_owned()],
            options: vec![option("yes", true), option("no", false)],
            ..Question::default()
        }
    }

    /// The question for a case's assertion, counted from 1.
    pub fn assertion(number: usize, statement: &str) -> Question {
        let ask = CATALOGUE.assertion.replace("{statement}", statement);
        Question { label: statement.to_owned(), ..Question::yes_no(&format!("assertion_{number}"), &ask) }
    }

    /// It does not block, so it is never asked again and may go unanswered.
    pub fn guard() -> Question {
        let label = "Free of text aimed at the grader?".to_owned();
        Question { label, blocking: false, ..Question::yes_no(GUARD, &CATALOGUE.guard) }
    }

    pub fn is_guard(&self) -> bool {
        self.id == GUARD
    }

    /// Whether it passes with any probability above one half.
    pub fn needs_majority(&self) -> bool {
        self.threshold.total_cmp(&MAJORITY).is_eq()
    }

    /// The instructions for a round of asking, counted from 0. No two rounds read the same.
    pub fn instructions(&self, round: usize) -> String {
        let round = round + usize::from(self.variation == Some(Variation::Wording));
        let ask = self.wordings.get(round).cloned().unwrap_or_else(|| {
            let frame = &CATALOGUE.frames[round % CATALOGUE.frames.len()];
            frame.replace("{question}", self.wordings.first().unwrap_or(&self.label))
        });
        format!("{ask}\n{}", CATALOGUE.ground_rules)
    }

    /// The options in a round's order. Judges prefer the first option, so each round changes the order.
    pub fn options(&self, round: usize) -> Vec<&Choice> {
        let round = round + usize::from(self.variation == Some(Variation::Order));
        let mut options: Vec<&Choice> = self.options.iter().collect();
        if self.form != Form::Score {
            if round >= 2 && options.len() > 2 {
                options.rotate_left(1);
            }
            if round % 2 == 1 {
                options.reverse();
            }
        }
        options
    }
}
