//! Tells a provider's failures apart, by status and body together, and puts each in plain words.

use std::time::Duration;

use serde_json::Value;

use crate::config::Provider;
use crate::error::{Error, ErrorKind};
use crate::secrets::Secrets;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    BadKey,
    NoCredit,
    UnknownModel,
    UnknownAccount,
    Refusal,
    /// Nothing at that address speaks the protocol.
    NoRoute,
    Redirect,
    Chat,
    Rejected,
    TooLong,
    Malformed,
    Busy,
    Unreachable,
    Slow,
}

#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    upstream: String,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
}

impl Cause {
    pub fn because(self, upstream: &str) -> Fault {
        Fault { cause: self, upstream: upstream.to_owned(), retry_after: None }
    }

    /// Codes decide where there are any. Wording is used only for the cases that no code tells apart.
    pub fn of_reply(status: u16, body: &Value) -> Cause {
        let error = [&body["errors"][0], &body["error"], &body["detail"]]
            .into_iter()
            .find(|part| !part.is_null())
            .unwrap_or(body);
        let message = error.as_str().or(error["message"].as_str()).unwrap_or_default().to_lowercase();
        let words =
            ["code", "type", "error_type"].map(|field| error[field].as_str().unwrap_or_default()).join(" ");
        let coded = |codes: &[&str]| codes.iter().any(|code| words.contains(code));
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let limit = error["metadata"]["limit_source"].as_str();
        // OpenRouter can put an upstream's status in the body of a 200.
        let status = error["code"]
            .as_u64()
            .filter(|code| status == 200 && (400..600).contains(code))
            .unwrap_or(status.into());
        match (status, body["errors"][0]["code"].as_u64()) {
            (_, Some(10000)) => Cause::BadKey,
            (_, Some(7003)) => Cause::UnknownAccount,
            (_, Some(7000 | 5007 | 3042)) => Cause::UnknownModel,
            (_, Some(4006 | 3036)) => Cause::NoCredit,
            (413, _) | (_, Some(5021 | 3006)) => Cause::TooLong,
            _ if limit == Some("openrouter_in_flight_budget") => Cause::Busy,
            (402, _) => Cause::NoCredit,
            (403, _) if limit.is_some() => Cause::NoCredit,
            _ if coded(&[
                "insufficient_quota",
                "credit_balance_exhausted",
                "spend_limit_exceeded",
                "usage_limit_exceeded",
                "billing_error",
            ]) =>
            {
                Cause::NoCredit
            }
            // OpenRouter's moderation, which has nothing to do with the key.
            (403, _) if !error["metadata"]["flagged_input"].is_null() => Cause::Refusal,
            (401 | 403, _) => Cause::BadKey,
            _ if says(&["refused to answer"]) => Cause::Refusal,
            _ if coded(&["max_tokens_exceeded", "context_length_exceeded"]) => Cause::TooLong,
            (400 | 404, _)
                if coded(&["model_not_found"])
                    || (says(&["model"]) && says(&["unknown", "does not exist", "not found"])) =>
            {
                Cause::UnknownModel
            }
            (404 | 405 | 501, _) => Cause::NoRoute,
            (408 | 409 | 429 | 500.., _) | (_, Some(3040 | 3007)) => Cause::Busy,
            (300..400, _) => Cause::Redirect,
            _ => Cause::Rejected,
        }
    }
}

impl Fault {
    pub fn is_temporary(&self) -> bool {
        matches!(self.cause, Cause::Busy | Cause::Unreachable)
    }

    /// Whether there is no point in paying for more trials. This is asked once the retries are spent.
    pub fn is_lasting(&self) -> bool {
        !matches!(self.cause, Cause::TooLong | Cause::Malformed)
    }

    /// `secrets` is given under `--verbose`, which keeps the provider's own words.
    pub fn error(&self, provider: &Provider, secrets: Option<&Secrets>) -> Error {
        let (what, hint) = self.words(provider);
        Error {
            upstream: secrets.map(|secrets| self.masked(provider, secrets.clone())),
            ..Error::new(ErrorKind::JudgeUnavailable, format!("{} {what}", provider.preset.name)).hint(hint)
        }
    }

    fn masked(&self, provider: &Provider, mut secrets: Secrets) -> String {
        provider.key.iter().for_each(|key| secrets.add(&key.value));
        // OpenAI quotes both ends of a key, with stars between them.
        for word in self.upstream.split([' ', '"']).filter(|word| word.contains("***")).take(8) {
            secrets.add(word);
        }
        text::one_line(&secrets.mask(&self.upstream), 500)
    }

    /// What happened, and the next step.
    fn words(&self, provider: &Provider) -> (String, String) {
        let correct = |flag: &str, variable: &str| {
            format!("correct {flag} on `{}`, or {}", provider.set_command(), provider.seat.variable(variable))
        };
        let again = "run this again later; finished trials are kept, so only the grading is repeated";
        let fixed = |what: &str, hint: &str| (what.to_owned(), hint.to_owned());
        match self.cause {
            Cause::BadKey => match &provider.key {
                None => fixed("needs a key", &provider.key_hint()),
                Some(key) if provider.preset.is_cloudflare() => (
                    format!("did not accept the key from {} for this account", key.origin),
                    format!(
                        "check the account id and that the token has Workers AI Read, then {}",
                        provider.key_hint()
                    ),
                ),
                Some(key) => (format!("did not accept the key from {}", key.origin), provider.key_hint()),
            },
            Cause::NoCredit => fixed(
                "has no credit left for this key",
                "add credit or raise the key's limit, then run this again",
            ),
            Cause::UnknownModel => {
                let named = |model| format!("does not know the model `{model}`");
                let what = provider.model.as_ref().map_or("needs the name of a model".to_owned(), named);
                (what, correct("--model", "MODEL"))
            }
            Cause::UnknownAccount => {
                fixed("does not know that account id", &correct("--account-id", "ACCOUNT_ID"))
            }
            Cause::Refusal => {
                fixed("refused to answer a question", "reword the question, or select another judge")
            }
            Cause::NoRoute => (
                format!("has no decision endpoint at {}", provider.address()),
                format!("{}; it usually ends in /v1", correct("--base-url", "BASE_URL")),
            ),
            Cause::Redirect => fixed(
                "redirects elsewhere, and skillgate does not follow",
                &correct("--base-url", "BASE_URL"),
            ),
            Cause::Chat => {
                fixed("is a chat endpoint, not a decision model", &correct("--base-url", "BASE_URL"))
            }
            Cause::Rejected => fixed(
                "rejected the request",
                "see its reason with --verbose, and check that the model is a decision model",
            ),
            Cause::TooLong => fixed(
                "could not read the whole of this trial, which is too long for it",
                &format!("{}, to the tokens that it can read", correct("--window", "WINDOW")),
            ),
            Cause::Malformed => (
                format!("sent a reply that cannot be used: {}", self.upstream),
                format!("check that {} is a decision model's address", provider.address()),
            ),
            Cause::Busy => fixed("is busy or out of order for longer than skillgate waits", again),
            Cause::Unreachable => (
                format!("cannot be reached at {}", provider.url.origin().ascii_serialization()),
                "check the network and the base URL, then run this again".to_owned(),
            ),
            Cause::Slow => fixed(
                "did not answer in time",
                "run this again later, or allow it more seconds with SKILLGATE_JUDGE_TIMEOUT_SEC",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn flagged_input_is_a_refusal_and_not_a_bad_key() {
        let cause = |metadata| Cause::of_reply(403, &json!({"error": {"code": 403, "metadata": metadata}}));
        assert_eq!(cause(json!({"reasons": ["violence"], "flagged_input": "…"})), Cause::Refusal);
        assert_eq!(cause(json!({})), Cause::BadKey);
    }
}
