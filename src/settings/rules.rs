//! The `judge:` block: which questions are asked, and what an unsure answer does.

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Choice, Form, GUARD, MAX_QUESTIONS, Question, is_share};
use crate::diagnostic::Source;
use crate::text::near_miss;
use crate::yaml::Spanned;

/// What a call does that is still unsure after voting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum OnUnsure {
    #[default]
    Majority,
    Fail,
    NotScored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OnFail {
    #[serde(alias = "fail", alias = "fail the check")]
    Block,
    #[serde(alias = "warn only", alias = "warning")]
    Warn,
}

/// How trials are judged. Blocks in skillgate.yaml, the pack and the case are merged in that order.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JudgeRules {
    /// Ask a blocking question again when its confidence is under this [default: 0.5]
    #[arg(long, env = "SKILLGATE_JUDGE_MIN_CONFIDENCE", value_name = "0..1", value_parser = share, help_heading = "Judge")]
    min_confidence: Option<Spanned<f64>>,
    /// What a call does that is still unsure after voting [default: majority]
    #[arg(long, env = "SKILLGATE_JUDGE_ON_UNSURE", help_heading = "Judge")]
    on_unsure: Option<OnUnsure>,
    /// Makes a built-in question, by its id, block or only warn.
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

/// A question of your own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ExtraQuestion {
    id: Option<Spanned<String>>,
    #[serde(rename = "type")]
    form: Option<Form>,
    /// Word it so that yes, or a high score, is good.
    #[serde(alias = "instructions")]
    ask: String,
    on_fail: Option<OnFail>,
    include_when: Option<IncludeWhen>,
    /// If none is marked `pass`, the first one passes.
    choices: Vec<Choice>,
    /// Lowest first. The default is 1 to 5.
    levels: Vec<Choice>,
    pass_if: Option<Spanned<PassIf>>,
    #[serde(skip)]
    on_case: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IncludeWhen {
    Always,
    /// Only when the agent called a tool.
    PathRecorded,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct PassIf {
    /// The least probability of yes, or the lowest passing level of a score.
    gte: Option<f64>,
    /// The passing choices or levels.
    #[serde(rename = "in")]
    among: Vec<String>,
}

/// The merged rules for one case.
#[derive(Debug, Clone, Serialize)]
pub struct Policy {
    pub questions: Vec<Question>,
    pub min_confidence: f64,
    pub on_unsure: OnUnsure,
    /// Text aimed at the grader only warns. Left out when false, so that the digests of stored greens hold.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guard_warns: bool,
}

impl Policy {
    /// Narrows the questions to those for one trial, and adds the guard if there is a verdict to sway.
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
            min_confidence: self.min_confidence.as_ref().map_or(0.5, |least| least.value),
            on_unsure: self.on_unsure.unwrap_or_default(),
            guard_warns: self.on_fail.get(&GUARD.to_owned().into()) == Some(&OnFail::Warn),
        }
    }

    /// Reports the faults in one block.
    pub fn check(&self, source: &mut Source) {
        if let Some(least) = self.min_confidence.as_ref().filter(|least| !is_share(least.value)) {
            source.error(
                "setting",
                &least.span,
                "`min_confidence` must be from 0 to 1",
                "the default is 0.5",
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
        let mut taken = built_in;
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
            } else if taken.contains(&id.as_str()) || id.starts_with("assertion_") {
                source.error(
                    "question",
                    &id.span,
                    format!("the question id `{}` is taken", id.value),
                    "choose another",
                );
            }
            taken.push(id);
        }
    }
}

impl ExtraQuestion {
    fn form(&self) -> Form {
        self.form.unwrap_or(match (self.choices.is_empty(), self.levels.is_empty()) {
            (false, _) => Form::Choice,
            (true, false) => Form::Score,
            (true, true) => Form::YesNo,
        })
    }

    /// A list of options that the judge would never be offered.
    fn unused_list(&self) -> Option<&'static str> {
        [("choices", &self.choices, Form::Choice), ("levels", &self.levels, Form::Score)]
            .into_iter()
            .find(|(_, list, form)| !list.is_empty() && *form != self.form())
            .map(|(name, ..)| name)
    }

    fn question(&self) -> Question {
        let id = self.id.as_ref().map_or("", |id| id.as_str());
        let base = Question {
            form: self.form(),
            blocking: self.on_fail != Some(OnFail::Warn),
            needs_tools: self.include_when == Some(IncludeWhen::PathRecorded),
            ..Question::yes_no(id, self.ask.trim())
        };
        let PassIf { gte, among } = self.pass_if.clone().unwrap_or_default().value;
        let mut options = match base.form {
            Form::YesNo => return Question { threshold: gte.unwrap_or(0.8), ..base },
            Form::Choice => self.choices.clone(),
            Form::Score if self.levels.is_empty() => {
                (1..=5).map(|level| Choice { value: level.to_string(), ..Choice::default() }).collect()
            }
            Form::Score => self.levels.clone(),
        };
        let unmarked = gte.is_none() && among.is_empty() && options.iter().all(|option| !option.pass);
        let numbered = options.iter().all(|option| option.value.parse::<f64>().is_ok());
        let upper_half = options.len().div_ceil(2);
        for (position, option) in options.iter_mut().enumerate() {
            let level = option.value.parse().ok().filter(|_| numbered).unwrap_or(position as f64);
            option.pass |= among.iter().any(|passing| passing.eq_ignore_ascii_case(&option.value))
                || ["n/a", "not applicable", "not_applicable"].contains(&&*option.value.to_lowercase())
                || match base.form {
                    Form::Score => gte.map_or(unmarked && position >= upper_half, |least| level >= least),
                    _ => unmarked && position == 0,
                };
        }
        Question { options, ..base }
    }

    fn check(&self, source: &mut Source, span: &crate::diagnostic::Span) {
        let question = self.question();
        let at = self.pass_if.as_ref().map_or(span, |pass_if| &pass_if.span);
        let PassIf { gte, among } = self.pass_if.clone().unwrap_or_default().value;
        let mut names: Vec<String> =
            question.options.iter().map(|option| option.value.trim().to_lowercase()).collect();
        names.sort();
        names.dedup();
        let most = if question.form == Form::Score { 10 } else { 26 };
        let passing = question.options.iter().filter(|option| option.pass).count();
        if self.ask.trim().is_empty() {
            source.error("question", span, "this question has no `ask`", "add the question's text");
        } else if let Some(list) = self.unused_list() {
            let fix = "`choices` go with `type: choice`, and `levels` with `type: score`";
            source.error("question", span, format!("this type of question has no `{list}`"), fix);
        } else if !(2..=most).contains(&names.len())
            || names.len() < question.options.len()
            || names[0].is_empty()
        {
            let fix = "list them under `choices`, or under `levels` for a score";
            source.error("question", span, format!("this question needs 2 to {most} different options"), fix);
        } else if let Some(stranger) = among.iter().find(|name| !names.contains(&name.to_lowercase())) {
            let fix = format!("use one of {}", names.join(", "));
            source.error("question", at, format!("`{stranger}` is not an option of this question"), fix);
        } else if question.form == Form::YesNo
            && !(among.is_empty() && gte.is_none_or(|gte| gte > 0.0 && gte <= 1.0))
        {
            let fix = "write `pass_if: {gte: 0.8}`, and word the question so that yes is good";
            source.error("question", at, "a yes/no question passes on a probability above 0, up to 1", fix);
        } else if question.form == Form::Choice && gte.is_some() {
            source.error(
                "question",
                at,
                "a choice has no order for `gte` to go by",
                "use `pass_if: {in: [...]}`",
            );
        } else if passing == 0 {
            source.error(
                "question",
                at,
                "no answer can pass this question",
                "lower `gte` to one of its levels",
            );
        } else if passing == question.options.len() {
            source.warn(
                "question-cannot-fail",
                at,
                "every answer passes this question",
                "leave an option failing",
            );
        } else if question.form == Form::Score
            && gte.is_none()
            && among.is_empty()
            && self.levels.iter().all(|level| !level.pass)
        {
            let message = "this score has no `pass_if`, so the upper half of its levels pass";
            source.warn("score-without-threshold", span, message, "add `pass_if: {gte: LEVEL}`");
        }
    }
}
