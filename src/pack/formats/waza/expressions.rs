//! The Python expressions of waza's `code` grader, as far as they only look for text in the answer.
//!
//! Those are `len(output) > N` and `'text' in output`, also with `not in` or `output.lower()`, joined by
//! either `or` or `and`. Nothing is run.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pack::formats::check_keys::{Search, negated};
use crate::pack::formats::fields::Read;
use crate::pack::{Check, CheckTarget, Count, Pattern};
use crate::text;

static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let length = r"len\(output\)\s*(?<sign>[<>]=?)\s*(?<length>[0-9]{1,9})";
    let search = r#"(?<text>'[^'\\]+'|"[^"\\]+")\s*(?<not>not\s+)?in\s+output(?<lower>\.lower\(\))?"#;
    Regex::new(&format!(r"\A\s*(?:{length}|{search})(?:\s+(?<joint>or|and)\b|\s*\z)"))
        .expect("the pattern is valid")
});

pub fn check(expression: &str) -> Read<Check> {
    let unknown = || format!("skillgate does not run code such as `{}`", text::one_line(expression, 60));
    let (mut rest, mut terms, mut joint) = (expression, Vec::new(), None);
    loop {
        let found = TERM.captures(rest).ok_or_else(unknown)?;
        terms.push(term(&found).ok_or_else(unknown)?);
        let Some(next) = found.name("joint") else { break };
        if *joint.get_or_insert(next.as_str()) != next.as_str() {
            return Err(unknown().into());
        }
        rest = &rest[next.end()..];
    }
    Ok(match joint {
        None => terms.swap_remove(0),
        Some("or") => Check::AnyOf(terms),
        Some(_) => Check::AnyOf(negated(terms)).negated(),
    })
}

fn term(found: &Captures) -> Option<Check> {
    if let Some(quoted) = found.name("text") {
        let text = &quoted.as_str()[1..quoted.len() - 1];
        let search = match found.name("lower") {
            // A capital letter never matches `output.lower()`. Ignoring case here would hide that mistake.
            Some(_) if text != text.to_lowercase() => return None,
            Some(_) => Search::AnyCase,
            None => Search::Exact,
        };
        let check = search.one(&CheckTarget::Reply, text).ok()?;
        return Some(if found.name("not").is_some() { check.negated() } else { check });
    }
    let length: u64 = found["length"].parse().ok()?;
    let count = match &found["sign"] {
        ">" => Count { min: length + 1, max: None },
        ">=" => Count { min: length, max: None },
        "<" => Count { min: 0, max: Some(length.checked_sub(1)?) },
        _ => Count { min: 0, max: Some(length) },
    };
    Some(Check::Matches(CheckTarget::Reply, Pattern::new(".", "s").ok()?, count))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_words_are_never_taken_for_code(texts in prop::collection::vec(r#"( or | and |é|"|in output){1,3}"#, 1..4)) {
            let terms: Vec<String> = texts.iter().map(|text| format!("'{text}' in output")).collect();
            let Ok(read) = check(&terms.join(" or ")) else { panic!("{terms:?}") };
            let found = read.leaves().into_iter().map(|leaf| match leaf {
                Check::Contains(_, text) => text.clone(),
                other => panic!("{other:?}"),
            });
            prop_assert_eq!(found.collect::<Vec<_>>(), texts);
            for tail in [" or", ".split()", " or True", " == False"] {
                prop_assert!(check(&(terms.join(" or ") + tail)).is_err());
            }
        }
    }
}
