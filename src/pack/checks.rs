//! Turns what a case says of its output into checks.

mod items;
pub mod written;

pub(super) use items::EMPTY_CHECK;

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::cases_file::Reader;
use super::validation::non_blank;
use super::{Case, Check, CheckTarget, GOLDENS, Golden, Match};
use crate::tree::Blob;
use crate::yaml::{self, Spanned};
use crate::{files, text};

impl Reader<'_> {
    /// Reads the keys that say what the output must be.
    pub(super) fn content(&mut self, written: &super::written::Case, pending: bool, case: &mut Case) {
        let optional = case.output_optional;
        let golden = written.golden.as_ref();
        if let Some(path) = golden.and_then(|golden| golden.output_path.as_ref()) {
            case.output = self.confined(path, &path.span, "workspace");
            if path.ends_with('/') || matches!(case.output.as_deref(), Some("" | "output")) {
                let fix = "name one file, such as output/report.md; a `command` check can look at a folder";
                self.source.error("golden", &path.span, "`output_path` names a folder", fix);
            }
        }
        let subject = case.output.clone().map_or(CheckTarget::Answer, CheckTarget::File);
        if !optional {
            case.checks.extend(case.output.clone().map(Check::Output));
        }
        if let Some(golden) = golden {
            self.golden(golden, pending, case);
            case.checks.extend(golden.compare.map(|compare| Check::Golden(subject.clone(), compare)));
        }
        let contains = |text| Check::Contains(subject.clone(), text);
        if optional {
            case.expected = non_blank(written.contains.iter().map(|text| &text.value));
        } else {
            let wanted = non_blank(written.contains.iter().map(|text| &text.value));
            case.checks.extend(wanted.into_iter().map(contains));
        }
        let unwanted = non_blank(written.not_contains.iter().map(|text| &text.value));
        case.checks.extend(unwanted.into_iter().map(contains).map(Check::negated));
        self.items(written, &subject, pending, case);
    }

    fn golden(&mut self, golden: &Spanned<super::written::Golden>, pending: bool, case: &mut Case) {
        let Some(written) = &golden.path else {
            if golden.compare.is_some() || golden.output_path.is_none() {
                self.source.error(
                    "golden",
                    &golden.span,
                    "this `golden` has no `path`",
                    "name a file under evals/goldens/",
                );
            }
            return;
        };
        let Some(path) = self.in_pack(written, &written.span) else { return };
        if files::below(&path, GOLDENS).is_none() {
            let message = "a golden file must be under evals/goldens/";
            let fix = "move the file there; the agent never gets files from that folder";
            return self.source.error("golden", &written.span, message, fix);
        }
        let Some(blob) = self.tree.get(&path) else {
            if !case.output_optional || golden.compare.is_some() {
                self.missing("golden", &path, &written.span, pending, case);
            }
            return;
        };
        if golden.compare == Some(Match::Json)
            && let Err(message) = read_json::<serde_json::Value>(&path, blob)
        {
            self.source.error("golden", &written.span, message, "fix the golden file, or use `match: lines`");
        }
        case.golden = Some(Golden { path, blob: Arc::clone(blob) });
    }
}

/// A JSON file of the pack, or why it cannot be used.
pub(super) fn read_json<T: DeserializeOwned>(path: &str, blob: &Blob) -> Result<T, String> {
    let bytes = blob.read().map_err(|error| error.message)?;
    let text = text::decode(&bytes).ok_or_else(|| format!("`{path}` is not UTF-8 text"))?;
    if yaml::json_value_past_limit(&text).is_some() {
        return Err(format!("`{path}` is {}", yaml::OVER_MAX_VALUES));
    }
    serde_json::from_str(&text).map_err(|cause| format!("`{path}` is not valid JSON: {cause}"))
}
