//! Tells a server's failures apart, by status and body together.

use std::time::Duration;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    BadKey,
    NoCredit,
    UnknownModel,
    UnknownAccount,
    /// The key is good, but its project may not use this model.
    ModelNotAllowed,
    /// The account's rules on data allow no provider of this model.
    DataPolicy,
    /// The provider does not serve the caller's country.
    Region,
    /// Something in front of the provider, such as a proxy, refused the request.
    Blocked,
    /// The model or its filter would not answer. This says nothing about other requests.
    Refusal,
    /// That address has no endpoint for this protocol.
    NoRoute,
    Redirect,
    Chat,
    Rejected,
    TooLong,
    Malformed,
    RateLimited,
    Busy,
    Unreachable,
    /// This machine does not trust the server's TLS certificate. A retry cannot help.
    Certificate,
    Slow,
}

#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    pub upstream: String,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
}

impl Cause {
    pub fn because(self, upstream: &str) -> Fault {
        Fault { cause: self, upstream: upstream.to_owned(), retry_after: None }
    }

    /// Codes decide where there are any. Wording is used only for the cases that no code tells apart.
    /// `body` is null if the reply was not JSON.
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
        let status = match error["code"].as_u64() {
            Some(upstream @ 400..600) if status == 200 => upstream,
            _ => u64::from(status),
        };
        let cloudflare_code = body["errors"][0]["code"].as_u64();
        if let Some(cause) = cloudflare_code.and_then(Cause::of_cloudflare_code) {
            return cause;
        }
        let is_over_parallel_limit = limit == Some("openrouter_in_flight_budget");
        let has_no_credit = coded(&[
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit_exceeded",
            "usage_limit_exceeded",
            "billing_error",
        ]);
        // OpenRouter's moderation answers 403, although the key is good.
        let is_flagged = status == 403 && !error["metadata"]["flagged_input"].is_null();
        let is_filtered = coded(&["content_filter", "content_policy_violation", "invalid_prompt"]);
        let is_too_long = coded(&["max_tokens_exceeded", "context_length_exceeded", "exceed_context_size"])
            || (status == 400 && says(&["maximum context length"]));
        let is_unknown_model = coded(&["model_not_found"])
            || (says(&["model"]) && says(&["unknown", "does not exist", "not found"]));
        // The order matters, because one reply can show several of these signs.
        if status == 413 {
            Cause::TooLong
        } else if is_over_parallel_limit {
            Cause::Busy
        } else if status == 402 || (status == 403 && limit.is_some()) || has_no_credit {
            Cause::NoCredit
        } else if is_flagged || is_filtered {
            Cause::Refusal
        } else if status == 403 && coded(&["model_not_found"]) {
            Cause::ModelNotAllowed
        } else if status == 403 && coded(&["unsupported_country"]) {
            Cause::Region
        } else if status == 407 || (status == 403 && body.is_null()) {
            // Every provider explains its own 403 in JSON.
            Cause::Blocked
        } else if matches!(status, 400 | 403) && says(&["logprobs"]) {
            // OpenAI answers 403 for a model that does not give log probabilities.
            Cause::Rejected
        } else if matches!(status, 401 | 403) {
            Cause::BadKey
        } else if says(&["refused to answer"]) {
            Cause::Refusal
        } else if is_too_long {
            Cause::TooLong
        } else if matches!(status, 400 | 404) && is_unknown_model {
            Cause::UnknownModel
        } else {
            Cause::of_status(status, cloudflare_code, &message)
        }
    }

    fn of_cloudflare_code(code: u64) -> Option<Cause> {
        match code {
            10000 => Some(Cause::BadKey),
            7003 => Some(Cause::UnknownAccount),
            7000 | 5007 | 3042 => Some(Cause::UnknownModel),
            4006 | 3036 => Some(Cause::NoCredit),
            5021 | 3006 => Some(Cause::TooLong),
            _ => None,
        }
    }

    /// For a reply that has no error code that we know. `message` is in lower case.
    fn of_status(status: u64, cloudflare_code: Option<u64>, message: &str) -> Cause {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        match (status, cloudflare_code) {
            // OpenRouter answers 404 whenever it has no provider left to send a request to.
            (404, _) if says(&["data policy", "no allowed providers"]) => Cause::DataPolicy,
            (404, _) if says(&["no endpoints found for"]) => Cause::UnknownModel,
            (404, _) if says(&["no endpoints"]) => Cause::Rejected,
            (404 | 405 | 501, _) => Cause::NoRoute,
            (429, _) => Cause::RateLimited,
            (408 | 409 | 500.., _) | (_, Some(3040 | 3007)) => Cause::Busy,
            (300..400, _) => Cause::Redirect,
            _ => Cause::Rejected,
        }
    }
}

impl Fault {
    pub fn is_temporary(&self) -> bool {
        matches!(self.cause, Cause::RateLimited | Cause::Busy | Cause::Unreachable)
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

    #[test]
    fn the_status_and_the_body_together_give_the_cause() {
        let coded = |code: &str| json!({"error": {"code": code}});
        let saying = |message: &str| json!({"error": {"message": message}});
        for (status, body, expected) in [
            (400, json!({"errors": [{"code": 10000}]}), Cause::BadKey),
            (400, json!({"errors": [{"code": 3040}]}), Cause::Busy),
            (200, json!({"error": {"code": 429}}), Cause::RateLimited),
            (429, coded("insufficient_quota"), Cause::NoCredit),
            (
                402,
                json!({"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}}),
                Cause::Busy,
            ),
            (403, coded("model_not_found"), Cause::ModelNotAllowed),
            (404, coded("model_not_found"), Cause::UnknownModel),
            (403, Value::Null, Cause::Blocked),
            (403, saying("You may not request logprobs"), Cause::Rejected),
            (400, saying("This is over the maximum context length"), Cause::TooLong),
            (404, saying("No endpoints match your data policy"), Cause::DataPolicy),
            (404, Value::Null, Cause::NoRoute),
            (503, Value::Null, Cause::Busy),
            (302, Value::Null, Cause::Redirect),
        ] {
            assert_eq!(Cause::of_reply(status, &body), expected, "{status} {body}");
        }
    }
}
