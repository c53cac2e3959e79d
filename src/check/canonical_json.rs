//! Writes JSON in one standard form, so that equal values give equal text.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The standard form has sorted keys and one value to a line, so that a diff shows only real differences.
pub fn of(text: &str) -> serde_json::Result<String> {
    // This parse bounds the depth, which the one below does not.
    serde_json::from_str::<serde_json::Value>(text)?;
    Ok(canonical(serde_json::from_str(text)?, 0)? + "\n")
}

fn canonical(raw: &RawValue, depth: usize) -> serde_json::Result<String> {
    let text = raw.get();
    let (members, open, close) = match text.as_bytes().first() {
        Some(b'{') => {
            let Fields(fields) = serde_json::from_str(text)?;
            let members = fields.into_iter().map(|(key, value)| {
                Ok(format!("{}: {}", serde_json::to_string(&key)?, canonical(value, depth + 1)?))
            });
            (members.collect::<serde_json::Result<Vec<_>>>()?, '{', '}')
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            (items.into_iter().map(|item| canonical(item, depth + 1)).collect::<Result<_, _>>()?, '[', ']')
        }
        Some(b'"') => return serde_json::to_string(&serde_json::from_str::<String>(text)?),
        Some(b'-' | b'0'..=b'9') => return Ok(number(text).unwrap_or_else(|| text.to_owned())),
        _ => return Ok(text.to_owned()),
    };
    let indent = "  ".repeat(depth);
    Ok(if members.is_empty() {
        format!("{open}{close}")
    } else {
        format!("{open}\n{indent}  {}\n{indent}{close}", members.join(&format!(",\n{indent}  ")))
    })
}

/// This works on the digits. As floats, two long ids that differ in the last digit would be equal.
fn number(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_matches('0');
    let leading_zeros = all.len() - all.trim_start_matches('0').len();
    let point = exponent
        .parse::<isize>()
        .ok()?
        .checked_add_unsigned(whole.len())?
        .checked_sub_unsigned(leading_zeros)?;
    if digits.is_empty() {
        return Some("0".to_owned());
    }
    if point.unsigned_abs() > 40 {
        return Some(format!("{sign}0.{digits}e{point}"));
    }
    Some(match usize::try_from(point) {
        Ok(0) | Err(_) => format!("{sign}0.{}{digits}", "0".repeat(point.unsigned_abs())),
        Ok(point) if point >= digits.len() => format!("{sign}{digits:0<point$}"),
        Ok(point) => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
    })
}

/// An object's fields. A repeated key is refused, since readers disagree on which value counts.
struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(BTreeMap::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(serde::de::Error::custom(format!("the key {key:?} is repeated")));
            }
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn json_is_compared_by_value() {
        let same = |a, b| of(a).unwrap() == of(b).unwrap();
        assert!(same(r#"{"b": 1.50, "a": [1e2, -0, "\u00e9"]}"#, r#"{"a":[100.0,0,"é"],"b":15e-1}"#));
        assert!(!same("123456789012345678901234567890", "123456789012345678901234567891"));
        assert!(!same("[1, 2]", "[2, 1]"));
        assert!(!same("1", "\"1\""));
        assert!(of(r#"{"a": 1, "a": 2}"#).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_number_keeps_its_value(text in r"-?(0|[1-9][0-9]{0,5})(\.[0-9]{1,5})?(e-?[0-9]{1,2})?") {
            prop_assert_eq!(number(&text).unwrap().parse::<f64>(), text.parse::<f64>());
        }
    }
}
