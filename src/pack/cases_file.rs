//! Turns evals/cases.yaml into cases, checking it against the pack's files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{Case, Check, Golden, Match, Skill, Subject, written};
use crate::diagnostic::{Source, Span};
use crate::document::Format;
use crate::files;
use crate::settings::{self, Activation, Settings};
use crate::text::{self, near_miss};
use crate::tree::{Blob, Tree};
use crate::yaml::{self, Spanned};

const MAX_CASES: usize = 100_000;
const DEFAULT_ENTRY: &str = "scripts/agent_entry.py";
const GOLDENS: &str = "evals/goldens";

pub struct Reader<'a> {
    pub source: &'a mut Source,
    pub root: &'a Path,
    pub tree: &'a Tree,
    /// Links that lead out of the pack.
    pub strays: &'a [String],
}

impl Reader<'_> {
    pub fn read(mut self, skill: &Skill) -> (Settings, Vec<Case>) {
        let whole = 0..self.source.text.len();
        let Some(node) = (!self.source.has_errors()).then(|| yaml::parse(self.source, whole)).flatten()
        else {
            return Default::default();
        };
        let (own, rest) = node.split(&written::OWN_KEYS);
        let settings = Settings::read(self.source, &rest);
        let file: written::CasesFile = yaml::read(self.source, &own).unwrap_or_default();
        drop((node, own));
        if let Some(schema) = file.schema.filter(|schema| schema.value != 1) {
            let message = format!("this skillgate reads schema 1, not {}", schema.value);
            self.source.error("schema", &schema.span, message, "write `schema: 1`, or upgrade skillgate");
        }
        let folder = super::folder_name(self.root);
        if let Some(name) =
            file.skill.filter(|name| name.value != skill.name && name.value != folder && folder != "pack")
        {
            let message = format!("these cases are for `{}`, but the skill is `{}`", name.value, skill.name);
            self.source.error("skill-name", &name.span, message, format!("write `skill: {}`", skill.name));
        }
        if let Some(extra) = file.cases.get(MAX_CASES) {
            self.source.error(
                "limit",
                &extra.span,
                "this is past the limit of 100,000 cases",
                "split the pack",
            );
            return Default::default();
        }
        let entry = file.entry.or_else(|| self.tree.get(DEFAULT_ENTRY).map(|_| DEFAULT_ENTRY.to_owned()));
        let mut lines = HashMap::new();
        let cases = file.cases.into_iter().map(|Spanned { value, span }| {
            let id = self.id(value.id.as_ref(), &span, &mut lines);
            let case = self.case(value, &span);
            Case { id, entry: case.entry.or_else(|| entry.clone()), ..case }
        });
        (settings, cases.collect())
    }

    fn id(
        &mut self,
        id: Option<&Spanned<String>>,
        case: &Span,
        lines: &mut HashMap<String, usize>,
    ) -> String {
        let Some(id) = id else {
            self.source.error("case-id", case, "this case has no `id`", "add one, such as `id: empty-input`");
            return String::new();
        };
        let plain = id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !plain || id.len() > 128 || !id.starts_with(char::is_alphanumeric) {
            let fix = "use up to 128 letters, digits, `-`, `_` and `.`, starting with a letter or digit";
            self.source.error("case-id", &id.span, format!("`{}` is not a valid id", id.value), fix);
        } else if let Some(line) = lines.insert(id.value.clone(), self.source.line(id.span.start)) {
            let message = format!("the id `{}` is already used on line {line}", id.value);
            self.source.error("duplicate-id", &id.span, message, "give each case an id of its own");
        }
        id.value.clone()
    }

    fn case(&mut self, mut written: written::Case, span: &Span) -> Case {
        self.check_values(&written, span);
        let observed = (written.trigger_mode == Some(true)).then_some(Activation::Observed);
        let mut case = Case {
            line: self.source.line(span.start),
            draft: written.status == Some(written::Status::Draft),
            should_trigger: written.should_trigger.unwrap_or(true),
            activation: written.activation.or(observed),
            ..Case::default()
        };
        if !case.should_trigger {
            let golden = written.golden.take().map(|golden| golden.span);
            let contains = written.contains.drain(..).next().map(|text| text.span);
            if let Some(span) = golden.or(contains).or(written.min_pages.take().map(|pages| pages.span)) {
                let message =
                    "`golden`, `contains` and `min_pages` are ignored where `should_trigger` is false";
                self.source.warn(
                    "ignored-on-negative",
                    &span,
                    message,
                    "remove them, or use `checks:`, which always apply",
                );
            }
        }
        // What is missing from a case that will not run yet need not stop the others.
        let pending = case.draft || written.input.needs_upload == Some(true);
        for fixture in &written.input.files {
            self.fixture(fixture, pending, &mut case);
        }
        self.content(&written, pending, &mut case);
        let assertions = written.assertions.iter().map(|statement| statement.trim().to_owned());
        Case {
            prompt: written.prompt.unwrap_or_default().value,
            tags: written.tags,
            entry: written.entry,
            expected: written.expected.into_iter().chain(case.expected).collect(),
            assertions: assertions.filter(|statement| !statement.is_empty()).collect(),
            budgets: written.budgets.value,
            timeout: written.timeout.map(|seconds| seconds.value),
            min_pass_rate: written.min_pass_rate.map(|rate| rate.value),
            judge: written.judge,
            ..case
        }
    }

    fn check_values(&mut self, case: &written::Case, span: &Span) {
        case.judge.check(self.source);
        if case.status != Some(written::Status::Draft)
            && case.prompt.as_ref().is_none_or(|prompt| prompt.trim().is_empty())
        {
            let at = case.prompt.as_ref().map_or(span, |prompt| &prompt.span);
            self.source.error(
                "prompt",
                at,
                "this case has no `prompt`",
                "write what the user would say, or set `status: draft`",
            );
        }
        if case.budgets.has_zero() {
            self.source.error(
                "setting",
                &case.budgets.span,
                "`budgets` must be 1 or more",
                "leave a budget out to have none",
            );
        }
        if let Some(seconds) = case.timeout.as_ref().filter(|seconds| !settings::is_timeout(seconds.value)) {
            self.source.error(
                "setting",
                &seconds.span,
                "`timeout` must be from 1 second to a week",
                "write seconds, such as 600",
            );
        }
        if let Some(rate) = case.min_pass_rate.as_ref().filter(|rate| !settings::is_share(rate.value)) {
            self.source.error(
                "setting",
                &rate.span,
                "`min_pass_rate` must be from 0 to 1",
                "write 80% as 0.8",
            );
        }
    }

    fn fixture(&mut self, fixture: &Spanned<written::Fixture>, pending: bool, case: &mut Case) {
        let Some(written) = &fixture.src else {
            return self.source.error(
                "fixture",
                &fixture.span,
                "this fixture has no `src`",
                "name a file or folder of the pack",
            );
        };
        let dest = fixture.dest.as_ref().map(|dest| self.confined(dest, &dest.span, "workspace"));
        let Some(src) = self.confined(written, &written.span, "pack") else { return };
        let name = src.rsplit('/').next().unwrap_or_default();
        let dest = dest.flatten().unwrap_or_else(|| name.to_owned());
        let into_folder = dest.is_empty() || fixture.dest.as_ref().is_some_and(|dest| dest.ends_with('/'));
        let found: Vec<(&str, &Arc<Blob>)> = match self.tree.get(&src) {
            Some(blob) => vec![(if into_folder { name } else { "" }, blob)],
            None => self.tree.within(&src).collect(),
        };
        if found.is_empty() || self.strays.iter().any(|stray| files::below(stray, &src).is_some()) {
            return self.missing("fixture", &src, &written.span, pending, case);
        }
        for (path, blob) in found {
            let real = files::relative(&blob.path, self.root).unwrap_or_default();
            let target = files::join(&dest, path);
            let mut above = target.match_indices('/').map(|(end, _)| &target[..end]);
            if files::below(&real, GOLDENS).is_some() || super::CASE_FILES.contains(&&*real) {
                let message = format!("`{real}` would give the answer away, so it is not copied");
                self.source.warn(
                    "golden-as-fixture",
                    &written.span,
                    message,
                    "keep inputs under evals/fixtures/",
                );
            } else if target == "output"
                || above.any(|folder| case.fixtures.get(folder).is_some())
                || case.fixtures.within(&target).next().is_some()
            {
                let message = format!("`{target}` would be both a file and a folder in the workspace");
                self.source.error("fixture", &fixture.span, message, "choose another `dest`");
            } else {
                case.fixtures.insert(target, Arc::clone(blob));
            }
        }
    }

    /// Reads the keys that say what the output must be.
    fn content(&mut self, written: &written::Case, pending: bool, case: &mut Case) {
        let optional = written.output_optional == Some(true);
        let golden = written.golden.as_ref();
        if let Some(path) = golden.and_then(|golden| golden.output_path.as_ref()) {
            case.output = self.confined(path, &path.span, "workspace");
        }
        let subject = case.output.clone().map_or(Subject::Answer, Subject::File);
        case.checks.extend(case.output.clone().filter(|_| !optional).map(Check::Output));
        if let Some(golden) = golden {
            self.golden(golden, pending, optional, case);
            case.checks.extend(golden.compare.map(|compare| Check::Golden(subject.clone(), compare)));
        }
        let trimmed = |texts: &[Spanned<String>]| -> Vec<String> {
            texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
        };
        if optional && golden.is_some() {
            case.expected = trimmed(&written.contains);
        } else {
            case.checks.extend(
                trimmed(&written.contains).into_iter().map(|text| Check::Contains(subject.clone(), text)),
            );
        }
        case.checks.extend(
            trimmed(&written.not_contains).into_iter().map(|text| Check::NotContains(subject.clone(), text)),
        );
        if let Some(pages) = &written.min_pages {
            self.check(&written::Check::MinPages(pages.value), &pages.span, &subject, case);
        }
        for check in &written.checks {
            self.check(check, &check.span, &subject, case);
        }
    }

    fn golden(&mut self, golden: &Spanned<written::Golden>, pending: bool, optional: bool, case: &mut Case) {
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
            if !optional || golden.compare.is_some() {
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
                case.checks
                    .extend(texts.iter().map(|text| Check::NotContains(subject.clone(), text.clone())));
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
            (written::Check::ChangesWithin(paths), _) => {
                let paths = paths.iter().filter_map(|path| self.confined(path, span, "workspace"));
                case.checks.push(Check::ChangesWithin(paths.collect()));
            }
            (written::Check::Command(line), _) if !line.trim().is_empty() => {
                case.checks.push(Check::Command(line.clone()))
            }
            _ => self.source.error("check", span, "this check is empty", "give it a value, or remove it"),
        }
    }

    fn confined(&mut self, path: &str, span: &Span, within: &str) -> Option<String> {
        let confined = files::confine(path.trim());
        if confined.is_none() {
            let fix = format!("write a path from the {within}'s own folder, without `..`");
            self.source.error("path-escapes", span, format!("`{path}` leaves the {within}"), fix);
        }
        confined
    }

    fn missing(&mut self, what: &str, path: &str, span: &Span, pending: bool, case: &mut Case) {
        let touches = |stray: &&String| files::below(path, stray).or(files::below(stray, path)).is_some();
        if let Some(link) = self.strays.iter().find(touches) {
            let message = format!("the link `{link}` leaves the pack or leads nowhere");
            return self.source.error("path-escapes", span, message, "replace the link with a copy");
        }
        let state =
            if self.root.join(path).is_dir() { "holds no file that can be used" } else { "does not exist" };
        let message = format!("the {what} `{path}` {state}");
        let neighbours =
            self.tree.within("evals").take(200).map(|(path, _)| format!("evals/{path}")).collect::<Vec<_>>();
        let fix = near_miss(path, neighbours.iter().map(String::as_str))
            .or_else(|| {
                neighbours.iter().map(String::as_str).find(|known| known.ends_with(&format!("/{path}")))
            })
            .map_or("add it, or correct the path; paths start at the pack's folder".to_owned(), |meant| {
                format!("did you mean `{meant}`?")
            });
        if pending {
            case.obstacle = Some(message.clone());
            self.source.warn("missing-file", span, message, fix);
        } else {
            self.source.error("missing-file", span, message, fix);
        }
    }
}
