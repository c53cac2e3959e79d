//! How much a YAML or JSON file may hold, so that reading it cannot use up the memory.

use crate::diagnostic::{Source, Span};

pub(super) const MAX_DEPTH: usize = 64;
/// With its aliases expanded, a document may be twice as large as the largest file that we read.
pub(super) const MAX_WEIGHT: usize = 64 << 20;
/// Keys, lists and mappings count too. A value can take two bytes in a file and hundreds in memory.
pub const MAX_VALUES: usize = 2_000_000;
pub const OVER_MAX_VALUES: &str = "over the limit of 2,000,000 values";

pub(super) fn too_deep<T>(source: &mut Source, span: &Span) -> Option<T> {
    source.error("limit", span, "this is over the limit of 64 levels of nesting", "use fewer levels");
    None
}

pub(super) fn too_heavy<T>(source: &mut Source, span: &Span) -> Option<T> {
    source.error(
        "limit",
        span,
        "with its aliases expanded, this is over the limit of 64 MiB",
        "use fewer aliases",
    );
    None
}

pub(super) fn too_many_values<T>(source: &mut Source, span: &Span) -> Option<T> {
    let fix = "split the file, move data into fixtures, or use fewer aliases";
    source.error("limit", span, format!("from this line on, this file is {OVER_MAX_VALUES}"), fix);
    None
}

/// Where the first value past [`MAX_VALUES`] starts, if there is one. This builds nothing in memory.
pub fn json_value_past_limit(json: &str) -> Option<usize> {
    let (mut values, mut in_string, mut in_word) = (0, false, false);
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        if in_string {
            if byte == b'\\' {
                bytes.next();
            }
            in_string = byte != b'"';
            continue;
        }
        let is_word = byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
        if b"\"[{".contains(&byte) || (is_word && !in_word) {
            values += 1;
        }
        if values > MAX_VALUES {
            return Some(at);
        }
        (in_string, in_word) = (byte == b'"', is_word);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_counted_by_its_values_and_not_by_what_its_strings_hold() {
        let seven = r#"{"a,[\"": [-1.5e+3, true], "\\": null} "#;
        let at_limit = seven.to_owned() + &"1 ".repeat(MAX_VALUES - 7);
        assert_eq!(json_value_past_limit(&at_limit), None);
        assert_eq!(json_value_past_limit(&format!("{at_limit}[]")), Some(at_limit.len()));
    }
}
