//! Turns what a case says of its output into checks.

use std::sync::Arc;

use super::cases_file::Reader;
use super::{Case, Check, GOLDENS, Golden, Match, Subject, written};
use crate::diagnostic::Span;
use crate::document::Format;
use crate::yaml::Spanned;
use crate::{files, text};

impl Reader<'_> {
    /// Reads the keys that say what the output must be.
    pub(super) fn content(&mut self, written: &written::Case, pending: bool, case: &mut Case) {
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
        if let Some(pages) = written.min_pages.as_ref().filter(|pages| pages.value > 0) {
            self.check(&written::Check::MinPages(pages.value), &pages.span, &subject, case);
        }
        for check in &written.checks {
            self.check(check, &check.span, &subject, case);
        }
    }

    fn golden(&mut self, golden: &Spanned<written::Golden>, pending: bool, case: &mut Case) {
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

    fn check(&mut self, check: &written::Check, span: &Span, subject: &Subject, case: &mut Case) {
        let blank = |texts: &[String]| texts.is_empty() || texts.iter().any(String::is_empty);
        match (check, subject) {
            (written::Check::Contains(texts), _) if !blank(texts) => {
                case.checks.extend(texts.iter().map(|text| Check::Contains(subject.clone(), text.clone())));
            }
            (written::Check::NotContains(texts), _) if !blank(texts) => {
                case.checks.extend(
                    texts.iter().map(|text| Check::Contains(subject.clone(), text.clone()).negated()),
                );
            }
            (written::Check::MinPages(0), _) => {
                self.source.error("check", span, "`min_pages: 0` cannot fail", "write 1 or more");
            }
            (written::Check::MinPages(pages), Subject::File(path))
                if Format::of(path) == Some(Format::Pdf) =>
            {
                case.checks.push(Check::MinPages(path.clone(), *pages));
            }
            (written::Check::MinPages(_), _) => {
                self.source.error(
                    "check",
                    span,
                    "`min_pages` needs a PDF to count",
                    "add `golden: {output_path: output/NAME.pdf}`",
                );
            }
            (written::Check::ChangesWithin(paths), _) if paths.iter().any(|path| path.contains('*')) => {
                let fix = "name files and folders; a folder covers everything below it";
                self.source.error("check", span, "`changes_within` takes no patterns", fix);
            }
            (written::Check::ChangesWithin(paths), _) => {
                let paths = paths.iter().filter_map(|path| self.confined(path, span, "workspace"));
                case.checks.push(Check::ChangesWithin(paths.collect()));
            }
            (written::Check::Command(line), _) if !line.trim().is_empty() => {
                case.checks.extend(super::Script::new(line, None).map(Check::Command))
            }
            _ => self.source.error("check", span, "this check is empty", "give it a value, or remove it"),
        }
    }
}
