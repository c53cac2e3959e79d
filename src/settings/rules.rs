//! The `judge:` block: which questions are asked, and what an unsure answer does.

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::extra::{ExtraQuestion, OnFail};
use super::{GUARD, MAX_QUESTIONS, Question, is_share};
use crate::diagnostic::Source;
use crate::text::near_miss;
use crate::yaml::Spanned;

/// What happens when the judge is still unsure after voting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum OnUnsure {
    #[default]
    Majority,
    Fail,
    NotScored,
}

/// How trials are judged. Blocks in skillgate.yaml, the pack and the case are merged in that order.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JudgeRules {
    /// Ask a blocking question again when the judge's confidence is below this [default: 0.5]
    #[arg(long, env = "SKILLGATE_JUDGE_MIN_CONFIDENCE", value_name = "0..1", value_parser = share, help_heading = "Judge")]
    min_confidence: Option<Spanned<f64>>,
    /// What to do with an answer that is still unsure after voting [default: majority]
    #[arg(long, env = "SKILLGATE_JUDGE_ON_UNSURE", value_name = "RULE", help_heading = "Judge")]
    on_unsure: Option<OnUnsure>,
    /// For each id of a built-in question: whether a failing answer fails the trial, or only warns.
    #[arg(skip)]
    on_fail: BTreeMap<Spanned<String>, OnFail>,
    /// Judges the answers of negative cases too.
    #[arg(skip)]
    score_no_trigger: Option<bool>,
    #[arg(skip)]
    extra_questions: Vec<Spanned<ExtraQuestion>>,
}

fn share(text: &str) -> Result<Spanned<f64>, &'static str> {
    text.parse().ok().filter(|number| is_share(*number)).map(Spanned::from).ok_or("it must be from 0 to 1")
}

/// The merged rules for one case.
#[derive(Debug, Clone, Serialize)]
pub struct Policy {
    pub questions: Vec<Question>,
    pub min_confidence: f64,
    pub on_unsure: OnUnsure,
    /// Text aimed at the grader only warns. Left out when false, so that stored grades are reused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guard_warns: bool,
}

impl Policy {
    /// Whether a no to this question leaves a pass not scored.
    pub fn can_withhold_pass(&self, question: &Question) -> bool {
        question.is_guard() && !self.guard_warns
    }

    /// Narrows the questions to those for one trial, and adds the guard if any question can fail the trial.
    pub fn for_trial(mut self, used_tools: bool) -> Policy {
        self.questions.retain(|question| !question.needs_tools || used_tools);
        if self.questions.iter().any(|question| question.blocking) && self.questions.len() < MAX_QUESTIONS {
            self.questions.push(Question::guard());
        }
        self
    }
}

impl JudgeRules {
    pub fn or(self, below: JudgeRules) -> JudgeRules {
        let mut extra_questions = below.extra_questions;
        extra_questions.retain(|lower| self.extra_questions.iter().all(|upper| upper.id != lower.id));
        extra_questions.extend(self.extra_questions);
        let mut on_fail = below.on_fail;
        on_fail.extend(self.on_fail);
        JudgeRules {
            min_confidence: self.min_confidence.or(below.min_confidence),
            on_unsure: self.on_unsure.or(below.on_unsure),
            on_fail,
            score_no_trigger: self.score_no_trigger.or(below.score_no_trigger),
            extra_questions,
        }
    }

    /// These rules as one case's own. Its questions are asked even if it is a negative case.
    pub fn on_case(&self) -> JudgeRules {
        let mut rules = self.clone();
        for extra in &mut rules.extra_questions {
            extra.value.on_case = true;
        }
        rules
    }

    pub fn extra_count(&self) -> usize {
        self.extra_questions.len()
    }

    /// Whether this layer says anything about unsure answers.
    pub fn is_set(&self) -> bool {
        self.min_confidence.is_some() || self.on_unsure.is_some()
    }

    /// The rules for a case with these assertions. A negative case gets only what was written for it,
    /// unless `score_no_trigger` is set.
    pub fn policy(&self, should_trigger: bool, assertions: &[String]) -> Policy {
        let mut questions = Vec::new();
        let in_full = should_trigger || self.score_no_trigger == Some(true);
        if in_full {
            for built_in in Question::built_in() {
                let on_fail = self.on_fail.get(&built_in.id.clone().into());
                let blocking = on_fail.map_or(built_in.blocking, |on_fail| *on_fail == OnFail::Block);
                questions.push(Question { blocking, ..built_in.clone() });
            }
        }
        let extras = self.extra_questions.iter().filter(|extra| in_full || extra.on_case);
        questions.extend(extras.map(|extra| extra.question()));
        questions.extend((1..).zip(assertions).map(|(number, text)| Question::assertion(number, text)));
        Policy {
            questions,
            min_confidence: self.min_confidence.as_ref().map_or(0.5, |minimum| minimum.value),
            on_unsure: self.on_unsure.unwrap_or_default(),
            guard_warns: self.on_fail.get(&GUARD.to_owned().into()) == Some(&OnFail::Warn),
        }
    }

    /// The rules for one turn of a conversation. Only its assertions are asked.
    pub fn policy_of_turn(&self, turn: u32, assertions: &[String]) -> Policy {
        let question = |(number, text): (usize, &String)| {
            let question = Question::assertion(number, text);
            Question { id: format!("{}_in_turn_{turn}", question.id), ..question }
        };
        Policy { questions: (1..).zip(assertions).map(question).collect(), ..self.policy(false, &[]) }
    }

    /// Reports the errors in one block.
    pub fn check(&self, source: &mut Source) {
        if let Some(minimum) = self.min_confidence.as_ref().filter(|minimum| !is_share(minimum.value)) {
            source.error(
                "setting",
                &minimum.span,
                "`min_confidence` must be from 0 to 1",
                "write a number such as 0.5, which is the default",
            );
        }
        let built_in: Vec<&str> =
            Question::built_in().iter().map(|question| &*question.id).chain([GUARD]).collect();
        for id in self.on_fail.keys().filter(|id| !built_in.contains(&id.as_str())) {
            let fix = match near_miss(id, built_in.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    format!("use one of {}; your own questions have their own `on_fail`", built_in.join(", "))
                }
            };
            source.error("question", &id.span, format!("`{}` is not a built-in question", id.value), fix);
        }
        let mut used_ids = built_in;
        for extra in &self.extra_questions {
            extra.check(source, &extra.span);
            let Some(id) = &extra.id else {
                source.error(
                    "question",
                    &extra.span,
                    "this question has no `id`",
                    "add one, such as `id: cites_sources`",
                );
                continue;
            };
            let plain = id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
            if !plain || id.len() > 64 || !id.starts_with(|c: char| c.is_ascii_lowercase()) {
                let fix = "use up to 64 lower-case letters, digits and `_`, starting with a letter";
                source.error("question", &id.span, format!("`{}` is not a valid question id", id.value), fix);
            } else if used_ids.contains(&id.as_str()) || id.starts_with("assertion_") {
                source.error(
                    "question",
                    &id.span,
                    format!("the question id `{}` is already used or reserved", id.value),
                    "choose another id",
                );
            }
            used_ids.push(id);
        }
    }
}
