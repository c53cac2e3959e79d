//! The paths that a case names: they must stay in the pack or the workspace, and exist.

use std::sync::Arc;

use super::cases_file::Reader;
use super::{CASE_FILES, Case, GOLDENS, validation, written};
use crate::diagnostic::Span;
use crate::files;
use crate::text::near_miss;
use crate::tree::Blob;
use crate::yaml::Spanned;

impl Reader<'_> {
    pub(super) fn fixtures(
        &mut self,
        fixtures: &[Spanned<written::Fixture>],
        pending: bool,
        case: &mut Case,
    ) {
        let mut all = Vec::new();
        for fixture in fixtures {
            let placed = self.files_of(fixture, "workspace", pending, case);
            for (target, blob) in &placed {
                validation::place(
                    self.source,
                    &mut case.fixtures,
                    target.clone(),
                    Arc::clone(blob),
                    &fixture.span,
                );
            }
            all.push((fixture, placed));
        }
        // Replacing some files of a folder is normal. Replacing all files of a fixture is a mistake.
        for (fixture, placed) in all {
            let is_replaced = placed
                .iter()
                .all(|(target, blob)| case.fixtures.get(target).is_some_and(|last| last.path != blob.path));
            if is_replaced && let Some((target, _)) = placed.first() {
                let message =
                    format!("a later input has the same path `{target}`, so the agent never gets this one");
                self.source.warn("same-dest", &fixture.span, message, "give each input a different `dest`");
            }
        }
    }

    /// The files of a fixture, each with its path in the folder that `within` names.
    pub(super) fn files_of(
        &mut self,
        fixture: &Spanned<written::Fixture>,
        within: &str,
        pending: bool,
        case: &mut Case,
    ) -> Vec<(String, Arc<Blob>)> {
        let mut placed = Vec::new();
        let Some(written) = &fixture.src else {
            let fix = "name a file or folder of the pack, as in `{src: evals/fixtures/a.csv, dest: a.csv}`";
            self.source.error("fixture", &fixture.span, "this fixture has no `src`", fix);
            return placed;
        };
        let dest = fixture.dest.as_ref().map(|dest| self.confined(dest, &dest.span, within));
        let Some(src) = self.in_pack(written, &written.span) else { return placed };
        let name = src.rsplit('/').next().unwrap_or_default();
        let dest = dest.flatten().unwrap_or_else(|| name.to_owned());
        let into_folder = dest.is_empty() || fixture.dest.as_ref().is_some_and(|dest| dest.ends_with('/'));
        let found: Vec<(&str, &Arc<Blob>)> = match self.tree.get(&src) {
            Some(blob) => vec![(if into_folder { name } else { "" }, blob)],
            None => self.tree.within(&src).collect(),
        };
        if found.is_empty() || self.external_links.iter().any(|link| files::below(link, &src).is_some()) {
            self.missing("fixture", &src, &written.span, pending, case);
            return placed;
        }
        for (path, blob) in found {
            let real = files::relative(&blob.path, self.root).unwrap_or_default();
            let named = if self.tree.get(&src).is_some() { src.clone() } else { files::join(&src, path) };
            let target = files::join(&dest, path);
            let golden = [&named, &real]
                .into_iter()
                .find(|path| files::below(path, GOLDENS).is_some() || CASE_FILES.contains(&path.as_str()));
            if let Some(secret) = golden.or(self.answers.contains(&blob.path).then_some(&real)) {
                let message =
                    format!("`{secret}` contains the expected answer, so it is not given to the agent");
                self.source.warn(
                    "golden-as-fixture",
                    &written.span,
                    message,
                    "keep inputs under evals/fixtures/",
                );
            } else {
                placed.push((target, Arc::clone(blob)));
            }
        }
        placed
    }

    /// The path among the pack's files. A file that is mounted may also name files in its own folder.
    pub(super) fn in_pack(&mut self, written: &str, span: &Span) -> Option<String> {
        let path = self.confined(written, span, "pack")?;
        let beside = files::join("evals", &path);
        let exists = self.tree.get(&beside).is_some() || self.tree.within(&beside).next().is_some();
        Some(if self.is_mounted && exists { beside } else { path })
    }

    pub(super) fn confined(&mut self, path: &str, span: &Span, within: &str) -> Option<String> {
        let confined = files::confine(path.trim());
        if confined.is_none() {
            let fix = format!("write a path relative to the {within} folder, without `..`");
            self.source.error("path-escapes", span, format!("`{path}` is outside the {within}"), fix);
        }
        confined
    }

    pub(super) fn missing(&mut self, what: &str, path: &str, span: &Span, pending: bool, case: &mut Case) {
        let touches = |link: &&String| files::below(path, link).or(files::below(link, path)).is_some();
        if let Some(link) = self.external_links.iter().find(touches) {
            return self.source.error("path-escapes", span, validation::bad_link(link), validation::LINK_FIX);
        }
        let state = match self.root.join(path).metadata() {
            Ok(found) if found.is_dir() && what == "golden" => "is a folder",
            Ok(found) if found.is_dir() => "has no file that can be used",
            Ok(_) => "is a kind of file that skillgate leaves out of a pack",
            Err(_) => "does not exist",
        };
        let message = format!("the {what} `{path}` {state}");
        let neighbours =
            self.tree.within("evals").take(200).map(|(path, _)| format!("evals/{path}")).collect::<Vec<_>>();
        let known = || neighbours.iter().map(String::as_str);
        let with_same_end = || known().find(|known| known.ends_with(&format!("/{path}")));
        let fix = match near_miss(path, known()).or_else(with_same_end) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "add the file, or fix the path; paths are relative to the pack's folder".to_owned(),
        };
        if pending {
            case.obstacle = Some(message.clone());
            self.source.warn("missing-file", span, message, fix);
        } else {
            self.source.error("missing-file", span, message, fix);
        }
    }
}
