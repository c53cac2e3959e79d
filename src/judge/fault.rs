//! Puts a judge's failure in plain words, with the next step.

use crate::config::{Provider, Wire};
use crate::error::{Error, ErrorKind};
pub use crate::http::{Cause, Fault};
use crate::secrets::Secrets;
use crate::settings::Question;
use crate::text;

impl Fault {
    /// Whether later requests would fail too, so that no more trials should start. This is asked after all
    /// retries.
    pub fn is_lasting(&self) -> bool {
        !matches!(self.cause, Cause::TooLong | Cause::Malformed | Cause::Refusal)
    }

    /// Why `question` has no answer. `secrets` is given under `--verbose`, which keeps the provider's own words.
    pub fn error(&self, provider: &Provider, question: &Question, secrets: Option<&Secrets>) -> Error {
        let (what, hint) = self.message_and_hint(provider, question);
        Error {
            upstream: secrets.map(|secrets| self.masked(provider, secrets.clone())),
            ui_hint: self.ui_hint(provider),
            ..Error::new(ErrorKind::JudgeUnavailable, format!("{} {what}", provider.preset.name)).hint(hint)
        }
    }

    /// The next step, where the UI has a field for it.
    fn ui_hint(&self, provider: &Provider) -> Option<Box<str>> {
        let address = || provider.field_ui_hint("Address", "BASE_URL");
        match self.cause {
            Cause::BadKey if provider.preset.is_cloudflare() => {
                let check = "check the account id and that the token has Workers AI Read";
                provider.key_ui_hint().map(|step| format!("{check}, then {step}").into())
            }
            Cause::BadKey => provider.key_ui_hint(),
            Cause::UnknownModel => provider.field_ui_hint("Model", "MODEL"),
            Cause::ModelNotAllowed | Cause::DataPolicy => provider
                .field_ui_hint("Model", "MODEL")
                .map(|step| format!("allow the model in your account, or {step}").into()),
            Cause::UnknownAccount => provider.field_ui_hint("Account id", "ACCOUNT_ID"),
            Cause::NoRoute => address().map(|step| format!("{step}; it usually ends in /v1").into()),
            Cause::Redirect => address(),
            Cause::Chat => address().map(|step| format!("{step}, or choose “Chat” there").into()),
            _ => None,
        }
    }

    fn masked(&self, provider: &Provider, mut secrets: Secrets) -> String {
        if let Some(key) = &provider.key {
            secrets.add(&key.value);
        }
        // OpenAI quotes both ends of a key, with stars between them.
        for word in self.upstream.split([' ', '"']).filter(|word| word.contains("***")).take(8) {
            secrets.add(word);
        }
        text::one_line(&secrets.mask(&self.upstream), 500)
    }

    /// What happened, and the next step.
    fn message_and_hint(&self, provider: &Provider, question: &Question) -> (String, String) {
        let change_setting = |flag: &str, variable: &str| {
            let (command, variable) = (provider.set_command(), provider.role.variable(variable));
            format!("run `{command}` with the right {flag}, or set {variable}")
        };
        let again = "run this again later; finished trials are kept, so only the grading is repeated";
        let fixed = |what: &str, hint: &str| (what.to_owned(), hint.to_owned());
        let kind = if provider.wire == Wire::Chat { "chat" } else { "decision" };
        let model =
            provider.model.as_ref().map_or("the model".to_owned(), |name| format!("the model `{name}`"));
        match self.cause {
            Cause::Rejected | Cause::Busy | Cause::Malformed if provider.wire == Wire::Agent => {
                let check =
                    "run `skillgate doctor` to test the agent's login; also check its quota and the judge's --model";
                let hint = if self.cause == Cause::Rejected { check } else { again };
                fixed(&format!("gave no answer: {}", self.upstream), hint)
            }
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
            Cause::UnknownModel if provider.model.is_none() => {
                fixed("needs the name of a model", &change_setting("--model", "MODEL"))
            }
            Cause::UnknownModel => (format!("does not know {model}"), change_setting("--model", "MODEL")),
            Cause::UnknownAccount => {
                fixed("does not know that account id", &change_setting("--account-id", "ACCOUNT_ID"))
            }
            Cause::ModelNotAllowed => (
                format!("does not let this key use {model}"),
                format!("allow the model for the key's project, or {}", change_setting("--model", "MODEL")),
            ),
            Cause::DataPolicy => (
                format!("has no provider of {model} that your account's data policy allows"),
                format!("change the account's privacy settings, or {}", change_setting("--model", "MODEL")),
            ),
            Cause::Region => fixed("does not serve this country or region", "select another judge"),
            Cause::Blocked => (
                format!("is blocked by a proxy or a firewall on the way to {}", provider.origin()),
                "check the proxy variables, and ask for that address to be allowed; --verbose shows the reply"
                    .to_owned(),
            ),
            Cause::Refusal => fixed(
                &format!("refused to answer the question `{}`", question.id),
                "reword the question, or select another judge",
            ),
            Cause::NoRoute => (
                format!("has no {kind} endpoint at {}", provider.address()),
                format!("{}; it usually ends in /v1", change_setting("--base-url", "BASE_URL")),
            ),
            Cause::Redirect => fixed(
                "redirects to another address, and skillgate does not follow redirects",
                &change_setting("--base-url", "BASE_URL"),
            ),
            Cause::Chat => {
                let hint = format!("{}, or select the provider chat", change_setting("--base-url", "BASE_URL"));
                fixed("is a chat endpoint, not a decision model", &hint)
            }
            Cause::Rejected => fixed(
                "rejected the request",
                &format!("see its reason with --verbose, and check that the model is a {kind} model"),
            ),
            Cause::TooLong => fixed(
                "could not read all of this trial, because it is too long",
                &format!("{}; set it to the number of tokens that the model can read", change_setting("--window", "WINDOW")),
            ),
            Cause::Malformed if provider.is_uncalibrated() => (
                format!("sent a reply that cannot be used: {}", self.upstream),
                "run this again, or select a model that can follow a JSON schema".to_owned(),
            ),
            Cause::Malformed => (
                format!("sent a reply that cannot be used: {}", self.upstream),
                format!("check that {} is a decision model's address", provider.address()),
            ),
Cause::RateLimited | Cause::Busy => {
fixed("was still busy or unavailable after all retries", again)
}
            Cause::Unreachable => (
                format!("cannot be reached at {}", provider.origin()),
                "check the network, the proxy variables and the base URL, then run this again".to_owned(),
            ),
            Cause::Certificate => (
                format!("at {} has a certificate that this machine does not trust", provider.origin()),
                crate::http::CERTIFICATE_HINT.to_owned(),
            ),
            Cause::Slow => fixed(
                "did not answer in time",
                "run this again later, or set SKILLGATE_JUDGE_TIMEOUT_SEC to more seconds",
            ),
        }
    }
}
