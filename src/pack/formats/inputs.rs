//! Chooses a place in the workspace for each file that a case names.

use std::sync::Arc;

use super::fields::{Fields, Read};
use super::find;
use super::locator::{Found, from_pack};
use super::reader::Reader;
use crate::diagnostic::Span;
use crate::files;
use crate::pack::{Case, validation};
use crate::tree::Blob;
use crate::yaml::Node;

impl Reader<'_> {
    /// Reads a list of paths, `{src, dest}` pairs and `{path, content}` texts.
    pub fn inputs(&mut self, items: &[&Node], case: &mut Case) -> Read<()> {
        let paths: Vec<&str> = items.iter().filter_map(|item| item.text()).collect();
        let mut places = places(&paths, &case.prompt).into_iter();
        for item in items {
            if let Some(path) = item.text() {
                self.copy(path, &places.next().unwrap_or_default(), &item.span, case);
                continue;
            }
            let mut fields = Fields::of(item);
            let dest = fields.text(&["dest", "path", "name"])?;
            match (fields.text(&["content"])?, fields.text(&["src", "source"])?.or(dest)) {
                (Some(content), Some(path)) => {
                    let blob = self.blob.with(content.into());
                    self.place(dest.unwrap_or(path), blob, &item.span, case);
                }
                (None, Some(src)) => self.copy(src, dest.unwrap_or(find::name(src)), &item.span, case),
                (_, None) => return Err("a file must be a path, or have `src` or `path`".into()),
            }
            self.unused(fields);
        }
        Ok(())
    }

    /// Copies all that is in the eval file's folder, except the files that hold cases or goldens.
    pub fn copy_own_folder(&mut self, span: &Span, case: &mut Case) {
        let Ok(Found { place, files }) = self.locator.locate("./", self.path) else { return };
        for (path, blob) in files.into_iter().filter(|(_, blob)| !self.locator.reveals_answer(blob)) {
            if !place.starts_with(self.locator.root) {
                self.outside.insert(from_pack(self.locator.root, &blob.path), Arc::clone(&blob));
            }
            self.place(&path, blob, span, case);
        }
    }

    /// Copies a file to `dest`, or the contents of a folder into it.
    pub fn copy(&mut self, written: &str, dest: &str, span: &Span, case: &mut Case) {
        let found =
            if written.trim().is_empty() { Err(Vec::new()) } else { self.locator.locate(written, self.path) };
        let Found { place, files: found } = match found {
            Ok(found) => found,
            Err(tried) => {
                let tried: Vec<String> = tried.iter().map(|place| files::shown(place)).collect();
                let cause = format!("the input `{written}` is missing; tried {}", tried.join(", "));
                let fix = "put it under evals/files/ and write its path from the pack's folder, or remove it from the list";
                self.source.warn("missing-input", span, &cause, fix);
                case.obstacle.get_or_insert(cause);
                return;
            }
        };
        let outside = !place.starts_with(self.locator.root);
        if outside && !find::is_from_outside(self.locator.root, self.blob) {
            let message = format!("`{written}` is outside the pack, at {}", files::shown(&place));
            self.source.warn(
                "outside-pack",
                span,
                message,
                "copy it into evals/files/, so that it is part of the pack",
            );
        }
        for (path, blob) in found {
            if self.locator.reveals_answer(&blob) {
                let message = format!(
                    "`{}` contains the expected answer, so it is not given to the agent",
                    files::shown(&blob.path)
                );
                self.source.warn("golden-as-fixture", span, message, "keep inputs under evals/files/");
                continue;
            }
            if outside {
                self.outside.insert(from_pack(self.locator.root, &blob.path), Arc::clone(&blob));
            }
            let into_folder = path.is_empty() && (dest.ends_with('/') || ["", "."].contains(&dest));
            let path = if into_folder { find::name(written) } else { &path };
            self.place(&files::join(dest, path), blob, span, case);
        }
    }

    pub fn place(&mut self, dest: &str, blob: Arc<Blob>, span: &Span, case: &mut Case) {
        if let Some(target) = files::confine(dest).filter(|target| !target.is_empty()) {
            validation::place(self.source, &mut case.fixtures, target, blob, span);
        } else {
            let message = format!("`{dest}` is outside the workspace");
            self.source.error("path-escapes", span, message, validation::WORKSPACE_PATH_FIX);
        }
    }
}

/// Where listed paths go in the workspace. No format says, so they go where the prompt expects them:
/// the folders that they share are dropped, down to the first that the prompt uses.
fn places(paths: &[&str], prompt: &str) -> Vec<String> {
    let is_name = |part: &&str| !["", ".", ".."].contains(part);
    let paths: Vec<Vec<&str>> =
        paths.iter().map(|path| path.split(['/', '\\']).filter(is_name).collect()).collect();
    let Some(first) = paths.first() else { return Vec::new() };
    let is_shared =
        |depth: &usize| paths.iter().all(|path| depth + 1 < path.len() && path[*depth] == first[*depth]);
    let shared = (0..first.len()).take_while(is_shared).count();
    let from = |depth: usize, lead: &str| -> Vec<String> {
        paths.iter().map(|path| format!("{lead}{}", path[depth..].join("/"))).collect()
    };
    let under_input =
        |depth: &usize| first.get(*depth).is_some_and(|name| prompt.contains(&format!("input/{name}")));
    if let Some(depth) = (0..=shared).find(under_input).filter(|depth| !first[..*depth].contains(&"input")) {
        return from(depth, "input/");
    }
    let is_named = |depth: &usize| {
        prompt.contains(&format!("{}/", first[*depth..shared].join("/")))
            || from(*depth, "").iter().any(|path| prompt.contains(path) || names_folder_of(prompt, path))
    };
    from((0..shared).find(is_named).unwrap_or(shared), "")
}

/// Whether the prompt has the path of a folder that holds this file. A name with no `/` does not count,
/// because it may be an ordinary word.
fn names_folder_of(prompt: &str, file: &str) -> bool {
    let words = prompt.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
    let paths = words.filter(|word| word.contains('/'));
    let mut folders = paths.filter_map(|path| files::confine(path.trim_end_matches('.')));
    folders.any(|folder| !folder.is_empty() && files::below(file, &folder).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_goes_where_the_prompt_expects_it() {
        for (prompt, expected) in [
            ("Review evals/files/app/", "evals/files/app/main.py"),
            ("The code is in evals/files/app.", "evals/files/app/main.py"),
            ("Review `./files`", "files/app/main.py"),
            ("Review the app, and not evals/files/ap", "main.py"),
            ("Review input/app", "input/app/main.py"),
            ("Review app/", "app/main.py"),
            ("Review the code", "main.py"),
        ] {
            assert_eq!(places(&["evals/files/app/main.py"], prompt), [expected], "{prompt}");
        }
        assert_eq!(places(&["files/a/x.py", "files/b/y.py"], "Review"), ["a/x.py", "b/y.py"]);
    }
}
