//! Any OpenAI-compatible server as a judge. It is asked for structured output, and the log
//! probabilities of that output, if it gives any, say how sure it was of each answer.

use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;
use serde_json::{Value, json};

use super::ballot::{self, Ballot};
use super::fault::{Cause, Fault};
use super::reply::Reply;
use crate::http;
use crate::record::Usage;
use crate::settings::Question;

/// The fields of a request that some servers reject, in the order in which we leave them out.
const OPTIONAL: [&[&str]; 2] = [&["logprobs", "top_logprobs", "temperature"], &["response_format"]];
/// If the options together have a lower probability, the model wanted to write something else, and their
/// ratio means nothing.
const MIN_TOTAL: f64 = 0.5;

pub struct Chat {
    http: http::Client,
    /// How many groups of [`OPTIONAL`] this server is known to reject.
    dropped: AtomicUsize,
}

impl Chat {
    pub fn new(http: http::Client) -> Chat {
        Chat { http, dropped: AtomicUsize::new(0) }
    }

    pub async fn ask(&self, model: Option<&str>, ballot: &Ballot<'_>) -> Result<Reply, Fault> {
        let body = self.complete(model, ballot::ROLE, &ballot.prompt, &ballot.schema).await?;
        read(&body, ballot)
    }

    /// The server's whole reply to a prompt that asks for an object of this schema.
    pub async fn complete(
        &self,
        model: Option<&str>,
        role: &str,
        prompt: &str,
        schema: &Value,
    ) -> Result<Value, Fault> {
        let mut dropped = self.dropped.load(Ordering::Relaxed);
        loop {
            match self.http.post(&request(model, role, prompt, schema, dropped)).await {
                Err(fault) if fault.cause == Cause::Rejected && dropped < OPTIONAL.len() => dropped += 1,
                Err(fault) => return Err(fault),
                Ok(body) => {
                    self.dropped.fetch_max(dropped, Ordering::Relaxed);
                    return Ok(body);
                }
            }
        }
    }
}

fn request(model: Option<&str>, role: &str, prompt: &str, schema: &Value, dropped: usize) -> Value {
    let mut body = json!({
        "model": model,
        "messages": [{"role": "system", "content": role}, {"role": "user", "content": prompt}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answers", "strict": true, "schema": schema}},
        "temperature": 0,
        "logprobs": true,
        "top_logprobs": 20,
    });
    let left_out = OPTIONAL[..dropped].concat();
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, value| !value.is_null() && !left_out.contains(&name.as_str()));
    }
    body
}

/// What the model wrote, unless it refused or was cut off.
pub fn whole_text(body: &Value) -> Result<String, Fault> {
    let choice = &body["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|words| !words.is_empty());
    if refusal.is_some() || choice["finish_reason"] == "content_filter" {
        return Err(Cause::Refusal.because(refusal.unwrap_or("its content filter stopped the reply")));
    }
    if choice["finish_reason"] == "length" {
        return Err(Cause::Malformed.because("it was cut off at the server's limit on tokens"));
    }
    text_of(&choice["message"]).ok_or_else(|| Cause::Malformed.because("it has no message"))
}

pub fn read(body: &Value, ballot: &Ballot) -> Result<Reply, Fault> {
    let mut answers = ballot.answers(&whole_text(body)?)?;
    let tokens = body["choices"][0]["logprobs"]["content"].as_array().map_or(&[][..], Vec::as_slice);
    for question in ballot.questions {
        if let Some(answer) = answers.get_mut(&question.id)
            && let Some(chances) = chances(tokens, question, &answer["choice"])
        {
            let names = question.options.iter().map(|option| &option.value);
            *answer = json!({"probabilities": names.zip(chances).collect::<Value>()});
        }
    }
    Ok(Reply::by_name(answers, body["model"].as_str(), Usage::of_chat(&body["usage"])))
}

/// What the model wrote, which is one text or a list of parts.
fn text_of(message: &Value) -> Option<String> {
    let content = match &message["content"] {
        Value::Array(parts) => {
            let texts = parts.iter().filter(|part| part["type"] == "text");
            texts.filter_map(|part| part["text"].as_str()).collect()
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    // With a schema the model cannot write the mark that ends its thinking, so some servers return its whole
    // answer as reasoning.
    let reasoning =
        ["reasoning_content", "reasoning"].map(|field| message[field].as_str().unwrap_or_default());
    std::iter::once(content.as_str()).chain(reasoning).find(|text| !text.trim().is_empty()).map(str::to_owned)
}

fn spelling(token: &Value) -> &str {
    token["token"].as_str().unwrap_or_default()
}

/// The schema allows only `no`, but the probability of `No` also counts against `yes`.
fn normalized(text: &str) -> String {
    text.to_lowercase().replace(' ', "")
}

fn chance(token: &Value) -> f64 {
    token["logprob"].as_f64().map_or(0.0, |log| log.min(0.0).exp())
}

/// The probability of each option, from the tokens that the model weighed as it wrote `chosen`.
/// Options that begin alike are followed token by token, until the text fits only one.
fn chances(tokens: &[Value], question: &Question, chosen: &Value) -> Option<Vec<f64>> {
    question.options.iter().find(|option| *chosen == *option.value)?;
    let text: String = tokens.iter().map(spelling).collect();
    let quoted = |value: &Value| regex::escape(&value.to_string());
    let field = Regex::new(&format!(r"{}\s*:\s*({})", quoted(&json!(question.id)), quoted(chosen))).ok()?;
    // The last match is used, because a model may draft its reply while it thinks.
    let start = field.captures_iter(&text).last()?.get(1)?.start();
    let names: Vec<String> =
        question.options.iter().map(|option| normalized(&json!(option.value).to_string())).collect();
    // The options that could follow if `token` were at this place in the text.
    let fitting = |at: usize, token: &Value| -> Vec<usize> {
        if spelling(token).is_empty() {
            return Vec::new();
        }
        let written = format!("{}{}", &text[..at], spelling(token));
        let value = normalized(written.strip_prefix(&text[..start]).unwrap_or_default());
        let fits = |name: &str| value.len() > 1 && (name.starts_with(&value) || value.starts_with(name));
        (0..names.len()).filter(|option| fits(&names[*option])).collect()
    };
    let (mut chances, mut reached, mut end) = (vec![0.0; names.len()], 1.0, 0);
    for token in tokens {
        let at = end;
        end += spelling(token).len();
        if end <= start + 1 {
            continue;
        }
        // Without alternatives to compare it with, any token would look certain.
        let candidates = token["top_logprobs"].as_array().filter(|candidates| candidates.len() > 1)?;
        for alternative in candidates.iter().filter(|alternative| spelling(alternative) != spelling(token)) {
            let options = fitting(at, alternative);
            for option in &options {
                chances[*option] += reached * chance(alternative) / options.len() as f64;
            }
        }
        reached *= chance(token);
        if let [only] = fitting(at, token)[..] {
            chances[only] += reached;
            let total: f64 = chances.iter().sum();
            let is_plausible = (MIN_TOTAL..1.05).contains(&total);
            return is_plausible.then(|| chances.iter().map(|chance| chance / total).collect());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::settings::Choice;

    /// The first of these was written, and the others were weighed.
    fn token(candidates: &[(&str, f64)]) -> Value {
        let top: Vec<Value> =
            candidates.iter().map(|(token, p)| json!({"token": token, "logprob": p.ln()})).collect();
        json!({"token": top[0]["token"], "logprob": top[0]["logprob"], "top_logprobs": top})
    }

    fn percents(options: &[&str], chosen: &str, tokens: &[&[(&str, f64)]]) -> Option<String> {
        let options = options.iter().map(|value| Choice { value: (*value).to_owned(), ..Choice::default() });
        let question = Question { options: options.collect(), ..Question::yes_no("q", "") };
        let tokens: Vec<Value> = tokens.iter().map(|candidates| token(candidates)).collect();
        let chances = chances(&tokens, &question, &json!(chosen))?;
        Some(chances.iter().map(|p| format!("{:.0}", p * 100.0)).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn options_that_begin_alike_are_told_apart_by_later_tokens() {
        let tokens: [&[_]; 4] = [
            &[("{\"q\": \"", 1.0)],
            &[("In", 0.8), ("Cor", 0.1), ("Correct", 0.1)],
            &[("correct", 0.75), ("suff", 0.25)],
            &[("\"}", 1.0)],
        ];
        assert_eq!(
            percents(&["Correct", "Incorrect", "Insufficient"], "Incorrect", &tokens).unwrap(),
            "20 60 20"
        );
        let tokens: [&[_]; 3] =
            [&[("{\"q\":", 1.0)], &[(" \"1", 0.8), (" \"2", 0.2)], &[("\"}", 0.5), ("0", 0.5)]];
        assert_eq!(percents(&["1", "2", "10"], "1", &tokens).unwrap(), "40 20 40");
    }

    #[test]
    fn an_answer_that_the_schema_forced_has_no_probabilities() {
        let with = |candidates| {
            percents(&["yes", "no"], "yes", &[&[("{\"q\":\"", 1.0)], candidates, &[("\"}", 1.0)]])
        };
        assert_eq!(with(&[("yes", 0.6), ("no", 0.2), ("The", 0.2)]).unwrap(), "75 25");
        assert_eq!(with(&[("yes", 0.55), ("No", 0.4), (" no", 0.05)]).unwrap(), "55 45");
        assert_eq!(with(&[("yes", 0.02), ("The", 0.9)]), None);
        assert_eq!(with(&[("yes", 0.6)]), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_tokens_give_probabilities_that_add_up_or_none(
            cut in 0..12_usize,
            rivals in prop::collection::vec(("[\"néyeso]{0,4}", 0.0..2.0), 0..5),
            p in 0.0..2.0,
        ) {
            let (first, rest) = "{\"q\": \"yes\"}é".split_at(cut);
            let rivals = rivals.iter().map(|(token, p)| (token.as_str(), *p));
            let tokens = [first, rest].map(|own| token(&[(own, p)].into_iter().chain(rivals.clone()).collect::<Vec<_>>()));
            if let Some(chances) = chances(&tokens, &Question::yes_no("q", ""), &json!("yes")) {
                prop_assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-9);
            }
        }
    }
}
