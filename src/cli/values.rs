//! Parsers for the values of flags that more than one command has.

use std::ops::RangeBounds;
use std::str::FromStr;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use encoding_rs::Encoding;

use crate::agent::AGENTS;
use crate::settings::Harness;

/// Accepts only the harnesses that are agents.
pub fn agent() -> impl TypedValueParser<Value = Harness> {
    PossibleValuesParser::new(AGENTS.iter().filter_map(Harness::to_possible_value))
        .try_map(|name| Harness::from_str(&name, false))
}

pub fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(name.as_bytes())
        .ok_or("there is no such encoding; use a name such as utf-8 or windows-1252")
}

/// Accepts a number in the range. `rule` is the error message, which is clearer than clap's `1..=256`.
pub fn within<T: FromStr + PartialOrd>(
    range: impl RangeBounds<T> + Clone,
    rule: &'static str,
) -> impl Fn(&str) -> Result<T, &'static str> + Clone {
    move |text| text.parse().ok().filter(|number| range.contains(number)).ok_or(rule)
}
