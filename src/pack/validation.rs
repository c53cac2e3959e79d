//! Validation and messages that the readers of all formats share.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::{Source, Span};
use crate::tree::{Blob, Tree};
use crate::yaml::Node;

pub const WORKSPACE_PATH_FIX: &str = "write a path relative to the workspace, without `..`";
pub const PATTERN_FIX: &str =
    "fix the regular expression; to match a character such as `(` or `.`, put `\\` before it";
pub const LINK_FIX: &str = "replace the link with a copy";

const MAX_CASES: usize = 100_000;
/// Every workspace starts with these.
const WORKSPACE_FOLDERS: [&str; 2] = ["output", ".git"];

/// Whether there are more cases than a file may hold, which is then reported.
pub fn are_too_many<'n>(source: &mut Source, cases: impl IntoIterator<Item = &'n Node>) -> bool {
    let Some(extra) = cases.into_iter().nth(MAX_CASES) else { return false };
    source.error("limit", &extra.span, "this file is over the limit of 100,000 cases", "split the pack");
    true
}

/// The message for a link that cannot be followed.
pub fn bad_link(link: &str) -> String {
    format!("the link `{link}` is broken or points outside the pack")
}

/// The texts without the space around them. Blank texts are dropped.
pub fn non_blank<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let trimmed = texts.into_iter().map(|text| text.trim());
    trimmed.filter(|text| !text.is_empty()).map(str::to_owned).collect()
}

/// The ids of one file so far, each with its line.
#[derive(Default)]
pub struct Ids(HashMap<String, usize>);

impl Ids {
    /// Reports an id that is taken.
    pub fn claim(&mut self, source: &mut Source, id: &str, span: &Span) {
        if let Some(line) = self.0.insert(id.to_owned(), source.line(span.start)) {
            let message = format!("the id `{id}` is already used on line {line}");
            source.error("duplicate-id", span, message, "give each case a different id");
        }
    }
}

/// Adds a file to a case's fixtures, or reports that `target` would be a folder too.
pub fn place(source: &mut Source, fixtures: &mut Tree, target: String, blob: Arc<Blob>, span: &Span) {
    if WORKSPACE_FOLDERS.contains(&&*target) || fixtures.clashes_with(&target) {
        let message = format!("`{target}` would be both a file and a folder in the workspace");
        source.error("fixture", span, message, "choose another `dest`");
    } else {
        fixtures.insert(target, blob);
    }
}
