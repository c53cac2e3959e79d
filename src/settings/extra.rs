//! A question of the user's own, as it is written under `extra_questions`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Choice, Form, Question};
use crate::diagnostic::{Source, Span};
use crate::yaml::Spanned;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFail {
    #[serde(alias = "fail", alias = "fail the check")]
    Block,
    #[serde(alias = "warn only", alias = "warning")]
    Warn,
}

/// A question of your own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExtraQuestion {
    pub id: Option<Spanned<String>>,
    #[serde(rename = "type")]
    form: Option<Form>,
    /// Write it so that yes, or a high score, is good.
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
    pub on_case: bool,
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
    /// The minimum probability of yes, or the lowest passing level of a score.
    gte: Option<f64>,
    /// The passing choices or levels.
    #[serde(rename = "in")]
    among: Vec<String>,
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

    pub fn question(&self) -> Question {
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
        // A list of the passing choices is complete. In a score, N/A passes as it does in skillgate-ai.
        let lists_choices = base.form == Form::Choice && !among.is_empty();
        let upper_half = options.len().div_ceil(2);
        for (position, option) in options.iter_mut().enumerate() {
            let level = match option.value.parse() {
                Ok(number) if numbered => number,
                _ => position as f64,
            };
            let is_listed = among.iter().any(|passing| passing.eq_ignore_ascii_case(&option.value));
            let is_not_applicable =
                ["n/a", "not applicable", "not_applicable"].contains(&&*option.value.to_lowercase());
            let passes_by_position = if base.form == Form::Score {
                gte.map_or(unmarked && position >= upper_half, |minimum| level >= minimum)
            } else {
                unmarked && position == 0
            };
            option.pass |= is_listed || (is_not_applicable && !lists_choices) || passes_by_position;
        }
        Question { options, ..base }
    }

    pub fn check(&self, source: &mut Source, span: &Span) {
        let question = self.question();
        let at = self.pass_if.as_ref().map_or(span, |pass_if| &pass_if.span);
        let PassIf { gte, among } = self.pass_if.clone().unwrap_or_default().value;
        let mut names: Vec<String> =
            question.options.iter().map(|option| option.value.trim().to_lowercase()).collect();
        names.sort();
        names.dedup();
        let max_options = if question.form == Form::Score { 10 } else { 26 };
        let passing = question.options.iter().filter(|option| option.pass).count();
        if self.ask.trim().is_empty() {
            source.error("question", span, "this question has no `ask`", "add the question's text");
        } else if let Some(list) = self.unused_list() {
            let fix = "use `choices` with `type: choice`, and `levels` with `type: score`";
            source.error("question", span, format!("this type of question cannot have `{list}`"), fix);
        } else if !(2..=max_options).contains(&names.len())
            || names.len() < question.options.len()
            || names[0].is_empty()
        {
            let fix = "list them under `choices`, or under `levels` for a score";
            source.error(
                "question",
                span,
                format!("this question needs 2 to {max_options} different options"),
                fix,
            );
        } else if let Some(unknown) = among.iter().find(|name| !names.contains(&name.to_lowercase())) {
            let fix = format!("use one of {}", names.join(", "));
            source.error("question", at, format!("`{unknown}` is not an option of this question"), fix);
        } else if question.form == Form::YesNo
            && !(among.is_empty() && gte.is_none_or(|gte| gte > 0.0 && gte <= 1.0))
        {
            let fix = "write `pass_if: {gte: 0.8}`, and write the question so that yes is good";
            source.error(
                "question",
                at,
                "`pass_if` of a yes/no question must be a probability above 0 and at most 1",
                fix,
            );
        } else if question.form == Form::Choice && gte.is_some() {
            source.error(
                "question",
                at,
                "`gte` cannot be used with `choices`, because they have no order",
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
                "make at least one option fail",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passing_options_follow_from_what_is_written() {
        for (written, expected) in [
            ("choices: [a, b, c]", &["a"][..]),
            ("choices: [a, b, N/A]", &["a", "N/A"]),
            ("choices: [a, b, c], pass_if: {in: [B]}", &["b"]),
            ("type: score", &["4", "5"]),
            ("levels: [10, 20, 30], pass_if: {gte: 20}", &["20", "30"]),
            ("levels: [poor, fair, good], pass_if: {gte: 2}", &["good"]),
        ] {
            let mut source = Source::new("test.yaml", format!("{{ask: Why, {written}}}"));
            let extra: ExtraQuestion = crate::yaml::load(&mut source).unwrap();
            let options = extra.question().options;
            let passing: Vec<_> = options.iter().filter(|one| one.pass).map(|one| &*one.value).collect();
            assert_eq!(passing, expected, "{written}");
        }
    }
}
