//! The address that a judge's requests go to, and the request format used there.

use reqwest::Url;

use super::{JudgeChoice, JudgeRole, Preset, Wire};
use crate::error::{Error, Result};
use crate::http;

/// Adds the route to the base URL, unless the base URL already ends in one.
pub fn endpoint(choice: &JudgeChoice, preset: &Preset, role: JudgeRole, model: &str) -> Result<(Url, Wire)> {
    let base = choice.base_url.as_ref().or(preset.base_url.as_ref()).ok_or_else(|| {
        Error::invalid(format!("the {} judge has no address", preset.id))
            .hint(format!("pass --base-url, or set {}", role.variable("BASE_URL")))
            .ui_hint("fill in “Address” on the Settings page")
    })?;
    let mut url = http::web_address(base).ok_or_else(|| {
        Error::invalid("the judge's base URL is not a web address")
            .hint("write it like http://127.0.0.1:11434/v1")
    })?;
    preset.check_host(&url)?;
    if preset.wire == Wire::Chat {
        return Ok((http::chat_route(url), Wire::Chat));
    }
    let path = url.path().trim_end_matches('/').to_owned();
    let chosen =
        choice.wire.filter(|wire| preset.is_custom() && matches!(wire, Wire::SystemOne | Wire::Decisions));
    let wire = chosen.unwrap_or(preset.wire);
    let last_segment = path.rsplit('/').next().unwrap_or_default();
    if ["completions", "responses", "messages", "chat"].contains(&last_segment) {
        return Err(Error::invalid("the judge's base URL is a chat endpoint, not a decision model").hint(
            "give the address of a server that answers /systemone or /decisions, or select the provider chat",
        ));
    }
    let (route, wire) = if preset.is_cloudflare() {
        (cloudflare_route(choice, role, model)?, wire)
    } else {
        let default_route = if wire == Wire::Decisions { "/decisions" } else { "/systemone" };
        match last_segment {
            "systemone" => (String::new(), Wire::SystemOne),
            "decisions" | "evaluate" if preset.is_custom() => {
                (String::new(), chosen.unwrap_or(Wire::Decisions))
            }
            // OpenRouter uses the System One format on both of its routes.
            "decisions" => (String::new(), wire),
            _ => (default_route.to_owned(), wire),
        }
    };
    url.set_path(&format!("{path}{route}"));
    Ok((url, wire))
}

fn cloudflare_route(choice: &JudgeChoice, role: JudgeRole, model: &str) -> Result<String> {
    // The model goes into the path, where `../` would take the token to any other part of the account.
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if !model.starts_with(|c: char| c.is_ascii_alphanumeric()) || !model.chars().all(in_name) {
        return Err(Error::invalid(format!("`{model}` is not the name of a Cloudflare model"))
            .hint("use a name such as clef or clef-flash"));
    }
    let hint = format!(
        "pass --account-id, or set {}, with the 32 hex digits from Cloudflare's dashboard",
        role.variable("ACCOUNT_ID")
    );
    let refusal = |message: &str| {
        Error::invalid(message).hint(&hint).ui_hint(
            "fill in “Account id” on the Settings page, with the 32 hex digits from Cloudflare's dashboard",
        )
    };
    match &choice.account_id {
        Some(id) if Preset::is_account_id(id) => Ok(format!("/accounts/{id}/ai/run/@cf/cloudflare/{model}")),
        // The value is not printed, because users often paste the token here.
        Some(_) => Err(refusal("that is not a Cloudflare account id")),
        None => Err(refusal("Cloudflare needs an account id")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_is_added_only_where_the_base_url_has_none() {
        for (path, chosen, expected) in [
            ("/v1/", None, Some(("/v1/systemone", Wire::SystemOne))),
            ("/v1", Some(Wire::Decisions), Some(("/v1/decisions", Wire::Decisions))),
            ("/v1/systemone", Some(Wire::Decisions), Some(("/v1/systemone", Wire::SystemOne))),
            ("/v1/evaluate", None, Some(("/v1/evaluate", Wire::Decisions))),
            ("/v1/chat/completions", None, None),
        ] {
            let base_url = Some(format!("http://judge.test{path}"));
            let choice = JudgeChoice { base_url, wire: chosen, ..JudgeChoice::default() };
            let found = endpoint(&choice, Preset::named("custom").unwrap(), JudgeRole::First, "").ok();
            assert_eq!(found.as_ref().map(|(url, wire)| (url.path(), *wire)), expected, "{path}");
        }
    }
}
