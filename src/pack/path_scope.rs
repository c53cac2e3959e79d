//! `paths` in the front matter: the files for which an agent offers the skill.
//!
//! Claude Code matches these patterns as git matches the lines of a .gitignore, but ignoring case.

use globset::{GlobBuilder, GlobSet};

use super::Glob;
use crate::yaml::Node;

#[derive(Debug, Clone)]
pub struct PathScope {
    /// As they are written.
    pub patterns: Vec<String>,
    rules: Vec<Rule>,
}

#[derive(Debug, Clone)]
struct Rule {
    glob: GlobSet,
    is_negated: bool,
    is_for_folders: bool,
}

impl PathScope {
    /// `None` if the value puts no limit on the skill.
    pub fn read(value: &Node) -> Option<PathScope> {
        PathScope::new(value.items().iter().filter_map(Node::text))
    }

    fn new<'a>(items: impl Iterator<Item = &'a str>) -> Option<PathScope> {
        let patterns: Vec<String> = items.flat_map(split_at_commas).map(str::to_owned).collect();
        let lines = || patterns.iter().map(|pattern| pattern.strip_suffix("/**").unwrap_or(pattern));
        if lines().all(|line| line.is_empty() || line == "**") {
            return None;
        }
        let rules = lines().filter_map(Rule::new).collect();
        Some(PathScope { patterns, rules })
    }

    /// `path` is a file's, from the workspace. A pattern that matches a folder covers all that is in it.
    pub fn matches(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.any(|folder| self.matches_exactly(folder, true)) || self.matches_exactly(path, false)
    }

    /// The last rule that fits decides.
    fn matches_exactly(&self, path: &str, is_folder: bool) -> bool {
        let fits = |rule: &&Rule| (is_folder || !rule.is_for_folders) && rule.glob.is_match(path);
        self.rules.iter().rfind(fits).is_some_and(|rule| !rule.is_negated)
    }
}

impl Rule {
    /// `None` for a pattern that can match nothing.
    fn new(line: &str) -> Option<Rule> {
        if Glob::is_too_large(line) {
            return None;
        }
        let pattern = line.strip_prefix('!').unwrap_or(line).trim_end_matches('/');
        let from_workspace = if pattern.contains('/') {
            pattern.trim_start_matches('/').to_owned()
        } else {
            format!("**/{pattern}")
        };
        let mut builder = GlobBuilder::new(&from_workspace);
        builder.literal_separator(true).case_insensitive(true).empty_alternates(true);
        Some(Rule {
            glob: GlobSet::builder().add(builder.build().ok()?).build().ok()?,
            is_negated: line.starts_with('!'),
            is_for_folders: line.ends_with('/'),
        })
    }
}

/// A comma inside braces is part of its pattern.
fn split_at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts = text.split(move |letter| {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scope(patterns: &str) -> Option<PathScope> {
        PathScope::new([patterns].into_iter())
    }

    /// Each row is what Claude Code 2.1.358 did, for src/x/main.go and for new.go.
    #[test]
    fn patterns_match_as_in_claude_code() {
        for (patterns, expected) in [
            ("**/*.go", [true, true]),
            ("*.GO", [true, true]),
            ("*.py, *.go", [true, true]),
            ("*.{go,py}", [true, true]),
            ("**/*", [true, true]),
            ("**, *.zz", [true, true]),
            ("src", [true, false]),
            ("src/", [true, false]),
            ("src/**", [true, false]),
            ("*.go, !main.go", [false, true]),
            ("/main.go", [false, false]),
            ("x/*.go", [false, false]),
            ("./src/*.go", [false, false]),
        ] {
            let scope = scope(patterns).unwrap();
            assert_eq!(["src/x/main.go", "new.go"].map(|path| scope.matches(path)), expected, "{patterns}");
        }
        assert!(scope("**").is_none() && scope("").is_none());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_last_pattern_that_names_the_file_always_matches(before in r"[a*/!,\[\]\\é ]{0,12}") {
            let scope = PathScope::new([before.as_str(), "a.go"].into_iter()).unwrap();
            prop_assert!(scope.matches("src/a.go"));
        }
    }
}
