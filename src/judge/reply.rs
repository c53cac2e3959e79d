//! How any judge's reply becomes votes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::fault::{Cause, Fault};
use super::{State, vote};
use crate::config::Provider;
use crate::record::{Usage, Vote};
use crate::settings::{Form, Question};

/// A reply that has answers in it. Its shape, not the request's, says which format it is in.
pub struct Reply {
    body: Value,
    /// Whatever the form of a question, its answer names an option.
    by_name: bool,
}

impl Reply {
    pub fn new(mut body: Value, provider: &Provider, state: &State) -> Result<Reply, Fault> {
        let body = body.get_mut("result").map(Value::take).unwrap_or(body);
        if body.get("choices").is_some() || body.get("output").is_some() {
            return Err(Cause::Chat.because("the reply is a chat completion"));
        }
        if !body["answers"].is_object() && !body["answers"].is_array() {
            return Err(Cause::Malformed.because("the reply has no answers"));
        }
        Reply { body, by_name: false }.whole(state, provider.may_cut())
    }

    /// The reply of a model that writes text. Each answer has a `choice` or `probabilities`.
    pub fn by_name(answers: Map<String, Value>, model: Option<&str>, usage: Usage) -> Reply {
        let usage = json!({"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost": usage.cost_usd});
        Reply {
            body: json!({"answers": Value::Object(answers), "model": model, "usage": usage}),
            by_name: true,
        }
    }

    /// Refuses a reply to a state that was cut. Cloudflare and Ollama cut long states without an error, and
    /// only the count of tokens shows it.
    pub fn whole(self, state: &State, may_cut: bool) -> Result<Reply, Fault> {
        let sent = || state.parts.to_string().split_whitespace().map(str::len).sum::<usize>() as u64;
        let too_few = |read: u64| may_cut && read >= 2000 && read.saturating_mul(8) < sent();
        if self.body["usage"]["truncated"] == true || self.usage().input_tokens.is_some_and(too_few) {
            return Err(Cause::TooLong.because("the reply shows that only a part of the state was read"));
        }
        Ok(self)
    }

    pub fn usage(&self) -> Usage {
        let usage = &self.body["usage"];
        let cost_usd = usage["cost"].as_f64().filter(|cost| *cost >= 0.0);
        Usage {
            input_tokens: usage["input_tokens"].as_u64(),
            output_tokens: usage["output_tokens"].as_u64(),
            cost_usd,
        }
    }

    pub fn model(&self) -> Option<String> {
        self.body["model"].as_str().map(str::to_owned)
    }

    /// The vote on the question that was sent in this position.
    pub fn vote(&self, position: usize, question: &Question) -> Result<Vote, Fault> {
        let answers = &self.body["answers"];
        let answer = match answers.as_array() {
            Some(list) => {
                let named = list.iter().find(|answer| answer["name"] == *question.id);
                let unnamed = list.get(position).filter(|answer| answer["name"].is_null());
                named.or(unnamed)
            }
            None => answers.get(&question.id),
        };
        let malformed =
            |what: &str| Cause::Malformed.because(&format!("its answer to `{}` {what}", question.id));
        let answer = answer.ok_or_else(|| malformed("is missing"))?;
        if self.by_name {
            return read(answer, &Question { form: Form::Choice, ..question.clone() }).map_err(malformed);
        }
        match (answer["type"].as_str(), question.form) {
            (Some("refusal"), _) => Err(Cause::Refusal.because(&format!("it refused `{}`", question.id))),
            (None | Some("noul" | "predicate"), Form::YesNo)
            | (None | Some("choice"), Form::Choice)
            | (None | Some("score"), Form::Score) => read(answer, question).map_err(malformed),
            _ => Err(malformed("is of the wrong type")),
        }
    }
}

fn read(answer: &Value, question: &Question) -> Result<Vote, &'static str> {
    let options = &question.options;
    let chances = chances(answer, question)?;
    let likeliest = chances
        .as_ref()
        .and_then(|chances| (0..chances.len()).rev().max_by(|a, b| chances[*a].total_cmp(&chances[*b])));
    let chosen = match (question.form, answer.get("choice").filter(|choice| !choice.is_null()), likeliest) {
        (Form::Choice, Some(choice), _) => {
            position(question, choice).ok_or("names an option that was not offered")?
        }
        (_, _, Some(likeliest)) => likeliest,
        (Form::Score, ..) => {
            let score =
                answer["score"].as_f64().filter(|score| (0.0..=(options.len() - 1) as f64).contains(score));
            let score = score.ok_or("has no score on the scale")?;
            // The score is a mean, which hardly ever reaches the top level. Halfway counts as the lower.
            (0..options.len()).rfind(|level| *level as f64 - 0.5 < score).unwrap_or(0)
        }
        _ => return Err("is empty"),
    };
    let mut vote = Vote {
        question: question.id.clone(),
        round: 1,
        judge: String::new(),
        passed: options[chosen].pass,
        choice: options[chosen].value.clone(),
        probabilities: BTreeMap::new(),
        p: None,
        confidence: None,
    };
    let (Some(chances), Some(likeliest)) = (chances, likeliest) else {
        vote.confidence =
            answer.get("confidence").filter(|figure| !figure.is_null()).map(probability).transpose()?;
        return Ok(vote);
    };
    // Probabilities come rounded to two places, so they neither sum to 1 nor rank exactly.
    let total: f64 = chances.iter().sum();
    if (total - 1.0).abs() > 0.05 + 0.005 * chances.len() as f64 {
        return Err("has probabilities that do not add up to 1");
    }
    if chances[chosen] + 0.021 < chances[likeliest] {
        return Err("contradicts its own probabilities");
    }
    let passing: f64 =
        options.iter().zip(&chances).filter(|(option, _)| option.pass).map(|(_, chance)| chance).sum();
    let p = vote::round(passing / total).abs();
    vote.probabilities = options
        .iter()
        .zip(chances)
        .map(|(option, chance)| (option.value.clone(), vote::round(chance)))
        .collect();
    Ok(Vote { passed: p >= question.threshold, p: Some(p), confidence: Some(vote::confidence(p)), ..vote })
}

/// The probability of each option, in the question's own order, if the provider sent any.
fn chances(answer: &Value, question: &Question) -> Result<Option<Vec<f64>>, &'static str> {
    if question.form == Form::YesNo {
        let yes = probability(answer.get("noul").unwrap_or(&answer["probability"]))?;
        return Ok(Some(vec![yes, 1.0 - yes]));
    }
    let given: Vec<(Value, &Value)> = match &answer["probabilities"] {
        Value::Object(by_name) => by_name.iter().map(|(name, chance)| (json!(name), chance)).collect(),
        Value::Array(list) => list.iter().map(|item| (item["value"].clone(), &item["probability"])).collect(),
        Value::Null => Vec::new(),
        _ => return Err("has probabilities that cannot be read"),
    };
    let mut chances = vec![0.0; question.options.len()];
    for (name, chance) in &given {
        chances[position(question, name).ok_or("names an option that was not offered")?] +=
            probability(chance)?;
    }
    Ok((!given.is_empty()).then_some(chances))
}

/// An option is identified by its name, and a level of a score by its number from 0.
fn position(question: &Question, name: &Value) -> Option<usize> {
    let name = name.as_str().map_or_else(|| name.to_string(), |name| name.trim().to_owned());
    match name.parse() {
        Ok(level) if question.form == Form::Score => (level < question.options.len()).then_some(level),
        _ => question.options.iter().position(|option| option.value.trim().eq_ignore_ascii_case(&name)),
    }
}

fn probability(value: &Value) -> Result<f64, &'static str> {
    value.as_f64().filter(|number| (0.0..=1.0).contains(number)).ok_or("has no probability from 0 to 1")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let words = prop::sample::select(vec![
            "type",
            "choice",
            "noul",
            "score",
            "probabilities",
            "probability",
            "value",
            "yes",
            "no",
            "0",
            "1",
        ]);
        let leaf = prop_oneof![
            Just(Value::Null),
            (-1.0..2.0).prop_map(|number: f64| json!(number)),
            words.clone().prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((words.clone(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_reply_gives_a_sound_vote_or_a_fault(answer in any_json(), form in prop::sample::select(vec![Form::YesNo, Form::Choice, Form::Score])) {
            let question = Question { form, ..Question::yes_no("q", "Is it?") };
            if let Ok(vote) = (Reply { body: json!({"answers": {"q": answer}}), by_name: false }).vote(0, &question) {
                prop_assert!(vote.p.is_none_or(|p| (0.0..=1.0).contains(&p) && vote.passed == (p > 0.5)));
                prop_assert!(["yes", "no"].contains(&&*vote.choice));
            }
        }
    }
}
