//! SARIF 2.1.0, with only the fields that GitHub code scanning needs.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::diagnostic::Diagnostic;
use crate::lint::Review;
use crate::rule;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(review: &Review) -> Value {
    let codes: BTreeSet<&str> = review.all().map(|diagnostic| &*diagnostic.code).collect();
    let rules = codes.into_iter().filter_map(rule::find).map(|(group, rule)| {
        json!({
            "id": rule.code,
            "shortDescription": {"text": plain(rule.fault)},
            "fullDescription": {"text": plain(&format!("{}. {}", rule.fault.trim_end_matches('.'), rule.remedy))},
            "help": {"text": plain(rule.remedy)},
            "properties": {"tags": [format!("{group:?}").to_lowercase()]},
        })
    });
    let driver = json!({"name": "skillgate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": review.all().map(result).collect::<Vec<_>>()}],
    })
}

fn result(diagnostic: &Diagnostic) -> Value {
    let path = utf8_percent_encode(&diagnostic.file.replace('\\', "/"), ESCAPED).to_string();
    let uri = if Path::new(&diagnostic.file).is_absolute() {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        path
    };
    let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": diagnostic.line}});
    json!({
        "ruleId": diagnostic.code,
        "level": diagnostic.severity.name(),
        "message": {"text": plain(&format!("{}; {}", diagnostic.message, diagnostic.fix))},
        "locations": [{"physicalLocation": place}],
    })
}

/// In SARIF's messages, a single brace starts a placeholder.
fn plain(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn braces_are_no_placeholders() {
        assert_eq!(super::plain("write `{0}`"), "write `{{0}}`");
    }
}
