//! Turns what a case says of its output into checks.

mod items;
pub(super) mod literal;
pub mod written;

use std::sync::Arc;

use super::cases_file::Reader;
use super::{Case, Check, GOLDENS, Golden, Match, Subject};
use crate::yaml::Spanned;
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
        let subject = case.output.clone().map_or(Subject::Answer, Subject::File);
        case.checks.extend(case.output.clone().filter(|_| !optional).map(Check::Output));
        if let Some(golden) = golden {
            self.golden(golden, pending, case);
            case.checks.extend(golden.compare.map(|compare| Check::Golden(subject.clone(), compare)));
        }
        let trimmed = |texts: &[Spanned<String>]| -> Vec<String> {
            texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
        };
        if optional {
            case.expected = trimmed(&written.contains);
        } else {
            case.checks.extend(
                trimmed(&written.contains).into_iter().map(|text| Check::Contains(subject.clone(), text)),
            );
        }
        case.checks.extend(
            trimmed(&written.not_contains)
                .into_iter()
                .map(|text| Check::Contains(subject.clone(), text).negated()),
        );
        self.items(written, &subject, pending, case);
    }

    fn golden(&mut self, golden: &Spanned<super::written::Golden>, pending: bool, case: &mut Case) {
        let Some(written) = &golden.path else {
            if golden.compare.is_some() || golden.output_path.is_none() {
                self.source.error(
                    "golden",
                    &golden.span,
                    "this golden has no `path`",
                    "name a file under evals/goldens/",
                );
            }
            return;
        };
        let Some(path) = self.confined(written, &written.span, "pack") else { return };
        if files::below(&path, GOLDENS).is_none() {
            let fix = "move it there, where no agent is given it";
            return self.source.error("golden", &written.span, "a golden must be under evals/goldens/", fix);
        }
        let Some(blob) = self.tree.get(&path) else {
            if !case.output_optional || golden.compare.is_some() {
                self.missing("golden", &path, &written.span, pending, case);
            }
            return;
        };
        if golden.compare == Some(Match::Json) {
            let text = blob.read().ok().and_then(|bytes| text::decode(&bytes)).unwrap_or_default();
            if let Err(cause) = serde_json::from_str::<serde_json::Value>(&text) {
                let fix = "correct the golden, or use `match: lines`";
                self.source.error(
                    "golden",
                    &written.span,
                    format!("`{path}` is not valid JSON: {cause}"),
                    fix,
                );
            }
        }
        case.golden = Some(Golden { path, blob: Arc::clone(blob) });
    }
}
