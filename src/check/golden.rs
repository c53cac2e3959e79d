//! Compares an output with its golden file.

use super::observation::{Observation, Truth};
use super::{canonical_json, json};
use crate::pack::{Case, CheckTarget, Match};
use crate::record::Content;
use crate::{diff, text, workspace};

pub async fn compare(
    case: &Case,
    how: Match,
    target: &CheckTarget,
    label: &str,
    actual: &Content,
) -> Observation {
    let Some(golden) = &case.golden else {
        return Observation::unknown("the golden file is missing");
    };
    let (name, expected) = (&golden.path, workspace::read(&golden.path, &golden.blob).await);
    if let Content::Invalid { cause } | Content::Unread { cause } = &expected {
        return Observation::unknown(format!("{name}: {cause}"));
    }
    let matches = || Observation::new(Truth::Holds, format!("{label} matches {name}"));
    let differs = |how: &str| Observation::new(Truth::Fails, format!("{label} differs from {name}{how}"));
    if expected.bytes() == actual.bytes() {
        return matches();
    }
    let (wanted, got) = (readable(&expected), readable(actual));
    if how == Match::Exact && (wanted.is_none() || got.is_none()) {
        let [wanted, got] = [&expected, actual].map(|content| content.bytes().map_or(0, |bytes| bytes.len()));
        return differs("").detail(format!("the golden file has {wanted} bytes and the output has {got}"));
    }
    let Some(wanted) = wanted else {
        return Observation::unknown(format!("{name} is not text; use `match: exact`"));
    };
    let Some(got) = got else { return Observation::broken(format!("{label} is not text")) };
    // On Windows git may have changed the golden file's line ends, and most programs write CRLF by default.
    if cfg!(windows) && how == Match::Exact && differ_only_in_line_ends(&expected, actual) {
        return Observation::unknown(format!(
            "{label} differs from {name} only in line ends, which Windows changes; `match: lines` ignores those"
        ));
    }
    let (wanted, got) = match how {
        Match::Exact if lines(&wanted) == lines(&got) => {
            let only = match actual {
                Content::Document { .. } => "parts that are not text, such as layout and dates",
                _ => "line endings, encoding or trailing white space",
            };
            return differs(&format!(" only in {only}; `match: lines` ignores those"));
        }
        // Without this, any two scanned documents would be equal.
        Match::Lines if matches!(expected, Content::Document { .. }) && wanted.trim().is_empty() => {
            return Observation::unknown(format!("{name} has no text to compare"));
        }
        // Different line endings would mark every line of the diff, and hide the real differences.
        Match::Exact | Match::Lines => (lines(&wanted), lines(&got)),
        Match::Json => {
            match (canonical_json::of(&wanted), canonical_json::of(&json::json_and_prose(target, &got).0)) {
                (Ok(wanted), Ok(got)) => (wanted, got),
                (Err(cause), _) => {
                    return Observation::unknown(format!("{name} is not valid JSON: {cause}"));
                }
                (_, Err(cause)) => {
                    return Observation::broken(format!("{label} is not valid JSON: {cause}"))
                        .detail(diff::excerpt(label, &got));
                }
            }
        }
    };
    if wanted == got { matches() } else { differs("").detail(diff::unified((name, &wanted), (label, &got))) }
}

fn differ_only_in_line_ends(one: &Content, other: &Content) -> bool {
    let with_lf = |content: &Content| {
        let text = String::from_utf8(content.bytes()?.into_owned()).ok()?;
        Some(text.replace("\r\n", "\n"))
    };
    with_lf(one).is_some_and(|one| Some(one) == with_lf(other))
}

fn readable(content: &Content) -> Option<String> {
    match content {
        Content::Document { text, .. } => Some(text.clone()),
        _ => text::decode(&content.bytes()?),
    }
}

fn lines(text: &str) -> String {
    text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
