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

    pub fn error(&self, provider: &Provider, verbose: bool) -> Error {
        let (key, address) = (&provider.key_name, provider.url.origin().ascii_serialization());
        let model =
            provider.model.as_deref().map_or("the model".to_owned(), |model| format!("the model `{model}`"));
        let set = format!("`skillgate judge provider set {}`", provider.preset.id);
        let again = "run this again later; finished trials are kept, so only the grading is repeated";
        let (what, hint) = match self.cause {
            Cause::BadKey if provider.key.is_none() => {
                ("needs a key".to_owned(), format!("run `skillgate keys set {key}`"))
            }
            Cause::BadKey if provider.preset.id == "clef" => (
                "did not accept the key for this account".to_owned(),
                format!(
                    "check the account id and that the token has Workers AI Read, then run `skillgate keys set {key}`"
                ),
            ),
            Cause::BadKey => (
                "did not accept the key".to_owned(),
                format!("run `skillgate keys set {key}` with a valid key"),
            ),
            Cause::NoCredit => (
                "has no credit left for this key".to_owned(),
                "add credit or raise the key's limit, then run this again".to_owned(),
            ),
            Cause::UnknownModel => {
                (format!("does not know {model}"), format!("choose another with --model on {set}"))
            }
            Cause::UnknownAccount => {
                ("does not know that account id".to_owned(), format!("correct it with --account-id on {set}"))
            }
            Cause::Refusal => (
                "refused to answer a question".to_owned(),
                "reword the question, or select another judge".to_owned(),
            ),
            Cause::NoRoute => (
                format!("has no decision endpoint at {}", provider.address()),
                format!("correct --base-url on {set}; it usually ends in /v1"),
            ),
            Cause::Redirect => (
                "redirects elsewhere, and the key is not sent on".to_owned(),
                format!("give the final address as --base-url on {set}"),
            ),
            Cause::Chat => (
                "is a chat endpoint, not a decision model".to_owned(),
                format!("correct --base-url on {set}"),
            ),
            Cause::Rejected => (
                "rejected the request".to_owned(),
                "see its reason with --verbose, and check that the model is a decision model".to_owned(),
            ),
            Cause::TooLong => (
                "could not read the whole of this trial, which is too long for it".to_owned(),
                format!("give its real window with --window on {set}"),
            ),
            Cause::Malformed => (
                format!("sent a reply that cannot be used: {}", self.upstream),
                "run `skillgate judge test`".to_owned(),
            ),
            Cause::Busy => ("is overloaded or rate limited, and stayed so".to_owned(), again.to_owned()),
            Cause::Unreachable => (
                format!("cannot be reached at {address}"),
                "check the network and the base URL, then run this again".to_owned(),
            ),
            Cause::Slow => ("did not answer in time".to_owned(), again.to_owned()),
        };
        let mut secrets = Secrets::default();
        secrets.add(provider.key.as_deref().unwrap_or_default());
        Error {
            upstream: verbose.then(|| text::one_line(&secrets.mask(&self.upstream), 500)),
            ..Error::new(ErrorKind::JudgeUnavailable, format!("{} {what}", provider.preset.name)).hint(hint)
        }
    }
}
