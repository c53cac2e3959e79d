//! Patterns, globs and counts. Each constructor validates its input, and its error is a message for the user.

use std::fmt;
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use serde::Serialize;

use super::path_error::{PathError, in_workspace};
use crate::{files, text};

/// A regular expression. Look-around and back-references work, as they do in JavaScript and Python.
#[derive(Debug, Clone, Serialize)]
pub struct Pattern {
    source: String,
    flags: String,
    #[serde(skip)]
    pub regex: Arc<fancy_regex::Regex>,
}

impl Pattern {
    /// `flags` has any of `i`, `m`, `s` and `x`. JavaScript's `g` and `u` change nothing.
    pub fn new(source: &str, flags: &str) -> Result<Pattern, String> {
        if source.is_empty() {
            return Err("the pattern is empty".to_owned());
        }
        if let Some(flag) = flags.chars().find(|flag| !"imsxgu".contains(*flag)) {
            return Err(format!("`{flag}` is not a flag; the flags are i, m, s and x"));
        }
        let regex = fancy_regex::RegexBuilder::new(source)
            .case_insensitive(flags.contains('i'))
            .multi_line(flags.contains('m'))
            .dot_matches_new_line(flags.contains('s'))
            .ignore_whitespace(flags.contains('x'))
            .build()
            .map_err(|cause| {
                let cause = text::one_line(&cause.to_string(), 200);
                format!("`{}` is not a valid pattern: {cause}", text::one_line(source, 80))
            })?;
        Ok(Pattern { source: source.to_owned(), flags: flags.to_owned(), regex: Arc::new(regex) })
    }

    /// For a pattern whose flags the user did not write.
    pub fn without_flags(&self) -> String {
        format!("/{}/", text::shorten(&self.source, 200))
    }

    /// Matches plain text. With the flag `i`, this is a `contains` that ignores case.
    pub fn literal(text: &str, flags: &str) -> Result<Pattern, String> {
        Pattern::new(&regex::escape(text), flags)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.without_flags(), self.flags)
    }
}

/// Files of the workspace: one file, all below a folder, or a pattern with `*`, `**`, `?`, `[ab]` and `{a,b}`.
#[derive(Debug, Clone, Serialize)]
pub struct Glob {
    pub text: String,
    #[serde(skip)]
    matchers: Vec<GlobMatcher>,
}

impl Glob {
    pub fn new(written: &str) -> Result<Glob, PathError> {
        let text = in_workspace(written)?;
        if text.is_empty() {
            return Err(PathError::Invalid("the path is empty; `**` matches every file".to_owned()));
        }
        if Glob::is_too_large(&text) {
            return Err(PathError::Invalid(format!(
                "`{}` is too long for a glob",
                text::one_line(&text, 40)
            )));
        }
        let build =
            |text: &str| GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build();
        let glob = build(&text).map_err(|cause| {
            PathError::Invalid(format!("`{written}` is not a valid glob: {}", cause.kind()))
        })?;
        let mut matchers = vec![glob.compile_matcher()];
        // Web frameworks have folders with names such as `[slug]`.
        if text.contains('[') {
            matchers.extend(build(&text.replace('[', "[[]")).map(|glob| glob.compile_matcher()));
        }
        Ok(Glob { text, matchers })
    }

    /// A glob is compiled by recursion, which panics on a very large pattern.
    pub(in crate::pack) fn is_too_large(pattern: &str) -> bool {
        pattern.len() > 1000 || pattern.matches('{').count() > 32
    }

    pub fn matches(&self, path: &str) -> bool {
        files::below(path, &self.text).is_some() || self.matchers.iter().any(|matcher| matcher.is_match(path))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// How many times something may occur, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Count {
    pub min: u64,
    pub max: Option<u64>,
}

impl Count {
    /// Once or more.
    pub const SOME: Count = Count { min: 1, max: None };

    /// With neither end, it is [`Count::SOME`]. With only `max`, zero is allowed too.
    pub fn new(min: Option<u64>, max: Option<u64>) -> Result<Count, String> {
        match (min, max) {
            (None, None) => Ok(Count::SOME),
            (Some(0), None) => Err("`min: 0` without a `max` cannot fail".to_owned()),
            (Some(min), Some(max)) if min > max => {
                Err(format!("`min` is {min}, which is greater than `max` ({max})"))
            }
            _ => Ok(Count { min: min.unwrap_or(0), max }),
        }
    }

    pub fn allows(self, count: usize) -> bool {
        (self.min..=self.max.unwrap_or(u64::MAX)).contains(&(count as u64))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(f, "{min} or more"),
            (min, Some(max)) if min == max => write!(f, "exactly {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pack::JsonPath;

    #[test]
    fn a_count_includes_both_ends() {
        for (min, max, allowed) in [
            (None, None, [false, true, true, true]),
            (None, Some(1), [true, true, false, false]),
            (Some(2), None, [false, false, true, true]),
            (Some(1), Some(2), [false, true, true, false]),
        ] {
            let count = Count::new(min, max).unwrap();
            assert_eq!([0, 1, 2, 3].map(|times| count.allows(times)), allowed, "{count}");
        }
        assert!(Count::new(Some(0), None).is_err());
        assert!(Count::new(Some(2), Some(1)).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_gives_a_matcher_or_a_cause(text in r#"[-a1é$.*?+|/\\(){}\[\]<>=!^,'" ]{0,12}"#) {
            let of_glob = Glob::new(&text).err().map(|error| error.to_string());
            let causes = [Pattern::new(&text, "").err(), of_glob, JsonPath::new(&text).err()];
            prop_assert!(causes.iter().flatten().all(|cause| !cause.is_empty()));
            if let Ok(glob) = Glob::new(&text) {
                prop_assert!(glob.matches(&glob.text));
            }
            if !text.is_empty() {
                prop_assert!(Pattern::literal(&text, "").unwrap().regex.is_match(&*text).unwrap());
            }
        }
    }
}
