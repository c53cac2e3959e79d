//! Every edit of a pack goes through a [`Draft`], which locks the pack, validates the result and writes it.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::values::{list, mapping};
use super::writing;
use crate::diagnostic::{Diagnostic, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, CASE_FILES, EvalFile, Pack};
use crate::text::near_miss;
use crate::tree::{Blob, Tree};
use crate::yaml;

/// What an edit did.
#[derive(Debug, Serialize)]
pub struct Saved {
    /// The case or the question that it was about.
    pub id: Option<String>,
    /// The files that changed, relative to the current folder.
    pub files: Vec<String>,
    /// The warnings that the pack did not have before.
    pub warnings: Vec<Diagnostic>,
}

/// A pack with changes that are not written yet.
pub struct Draft {
    /// The pack on disk. It may have errors, because the edit may fix them.
    pub pack: Pack,
    /// The new data of the cases file, as a mapping. Every scalar that was read from the file is a string.
    pub file: Value,
    /// The path of the cases file, relative to the pack.
    pub path: &'static str,
    bytes: Vec<u8>,
    text: String,
    meaning: Value,
    added: Tree,
    _lock: Option<File>,
}

impl Draft {
    /// Waits for any other draft of this pack to end.
    pub fn open(folder: &Path) -> Result<Draft> {
        let root = pack::folder(folder)?;
        // Where a folder cannot be locked, `save` still notices that another edit came first.
        let lock = File::open(&root).ok().filter(|folder| folder.lock().is_ok());
        if lock.is_some() {
            writing::remove_leftovers(&root);
        }
        let pack = Pack::read(&root)?;
        if pack.files.get("SKILL.md").is_none() {
            return Err(Error::faults(&files::shown(&root), pack.diagnostics).hint(
                "give the path of a folder that contains SKILL.md, or create one with `skillgate new NAME`",
            ));
        }
        let path =
            CASE_FILES.into_iter().find(|path| pack.files.get(path).is_some()).unwrap_or(CASE_FILES[0]);
        let bytes = match pack.files.get(path) {
            Some(blob) if pack.diagnostics.iter().all(|error| error.code != "limit") => blob.read()?,
            Some(_) => return Err(Error::faults(&files::shown(&root), pack.diagnostics)),
            None => Vec::new(),
        };
        let file = pack.files.get(path).map_or_else(|| root.join(path), |blob| blob.path.clone());
        let mut source = Source::decode(files::shown(&file), &bytes);
        let Some(meaning) = yaml::edit::meaning(&mut source) else {
            return Err(Error::faults(path, source.finish()).hint("fix the file in an editor first"));
        };
        let file = match &meaning {
            Value::Null => json!({"schema": 1, "skill": pack.skill.name, "cases": []}),
            other => other.clone(),
        };
        let text = source.text;
        Ok(Draft { pack, file, path, bytes, text, meaning, added: Tree::default(), _lock: lock })
    }

    /// Whether the cases file is in skillgate's own format, which is also true if it does not exist yet.
    pub fn is_ours(&self) -> bool {
        let mut errors = self.pack.diagnostics.iter().filter(|error| error.file.ends_with(self.path));
        self.file.is_object()
            && !self.pack.eval_files.iter().any(|file| file.path == self.path && file.foreign)
            && errors.all(|error| error.code != "foreign-format")
    }

    /// The top-level mapping of the cases file. This fails for a file in another tool's format.
    pub fn top(&mut self) -> Result<&mut Map<String, Value>> {
        if !self.is_ours() {
            let message = format!(
                "{} is in another tool's format, which skillgate does not edit",
                self.shown(self.path)
            );
            return Err(Error::invalid(message)
                .hint("change it in an editor; if it is in skillgate's format, add `schema: 1` to it"));
        }
        Ok(mapping(&mut self.file))
    }

    pub fn cases(&mut self) -> Result<&mut Vec<Value>> {
        // Turning a mapping into a list would rewrite the whole case, and lose its layout.
        if self.file.get("cases").is_some_and(Value::is_object) && self.is_ours() {
            return Err(Error::invalid(format!("`cases` in {} is not a list", self.shown(self.path)))
                .hint("put `- ` before the first key of the case"));
        }
        Ok(list(self.top()?.entry("cases").or_insert(Value::Null)))
    }

    /// The index in [`Draft::cases`] of the case with this id.
    pub fn position(&mut self, id: &str) -> Result<usize> {
        let own_file = self.pack.place_of(self.path);
        if let Some(case) = self.pack.cases.iter().find(|case| case.id == id && case.file != own_file) {
            let file = self.pack.eval_files.iter().find(|file| file.place == case.file);
            let file = file.map_or_else(|| self.shown(&case.file), |file| files::shown(&file.real));
            let place = format!("{file}:{}", case.line);
            let message = format!("the case `{id}` is in {place}, which skillgate runs but does not edit");
            return Err(
                Error::invalid(message).hint(format!("change it in an editor, or move it to {}", self.path))
            );
        }
        self.cases()?.iter().position(|case| case["id"] == id).ok_or_else(|| no_case(&self.pack, id))
    }

    pub fn shown(&self, path: &str) -> String {
        files::shown(&self.place(path))
    }

    /// The path on disk of a file of the pack. If the cases file is outside the skill, new evals go there too.
    fn place(&self, path: &str) -> PathBuf {
        let is_own = self.pack.files.get(path).is_some_and(|blob| blob.path.starts_with(&self.pack.root));
        let mut mounts = self.pack.outside.mounts.iter();
        let mount = mounts.find(|mount| mount.place_of(self.path).is_some_and(|file| file.exists()));
        if !is_own && let Some(outside) = mount.and_then(|mount| mount.place_of(path)) {
            return outside;
        }
        self.pack.root.join(path)
    }

    /// A file of the pack, with this draft's changes.
    pub fn get(&self, path: &str) -> Option<&Arc<Blob>> {
        self.added.get(path).or_else(|| self.pack.files.get(path))
    }

    /// Adds or replaces a file, by its confined path.
    pub fn put(&mut self, path: &str, bytes: Vec<u8>, executable: bool) -> Result<()> {
        let old = self.pack.files.get(path);
        let place = old.map_or_else(|| self.place(path), |blob| blob.path.clone());
        // Writing through a link that is not part of the pack would change a file somewhere else.
        let nearest = place.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&place);
        let inside = files::real(nearest).is_ok_and(|real| {
            real.starts_with(&self.pack.root) || self.pack.outside.path_of(&real).is_some()
        });
        if !inside || (old.is_none() && nearest == place) {
            let message = format!("{} is not a regular file inside the pack", self.shown(path));
            return Err(Error::invalid(message).hint("remove or rename the link or the folder at that path"));
        }
        if old.map(|blob| blob.digest()).transpose()? != Some(&files::digest(&bytes)) {
            self.added.insert(path.to_owned(), Blob::held(place, bytes, executable));
        }
        Ok(())
    }

    /// Validates the edit without writing it. The edited pack must load without errors.
    pub fn check(&mut self, id: Option<&str>) -> Result<Saved> {
        let Some(text) = yaml::edit::rewrite(&self.text, &self.meaning, &self.file) else {
            let message = format!("this edit would also change other values in {}", self.shown(self.path));
            return Err(Error::invalid(message).hint(
                "the value is probably shared through an anchor or a `<<` merge; change it in an editor",
            ));
        };
        if text != self.text {
            self.put(self.path, encode_like(&self.bytes, &text), false)?;
        }
        let edited = self.pack.load_edited(&self.added).map_err(|error| {
            error.hint("nothing was written; the lines above show the file with the edit applied")
        })?;
        // The format of an eval file is detected from its contents, so an edit can change it.
        let read_alike = |old: &&EvalFile| {
            edited.eval_files.iter().any(|new| (&new.path, new.foreign) == (&old.path, old.foreign))
        };
        if let Some(file) = self.pack.eval_files.iter().find(|old| !read_alike(old)) {
            return Err(Error::invalid(format!(
                "this edit would change how {} is read",
                self.shown(&file.path)
            ))
            .hint(format!("add `schema: 1` to {}, and do not use an eval file as an input", self.path)));
        }
        let known: HashSet<_> = self.pack.diagnostics.iter().map(|old| (&old.message, &old.text)).collect();
        let is_new = |new: &Diagnostic| !known.contains(&(&new.message, &new.text));
        Ok(Saved {
            id: id.map(str::to_owned),
            files: self.added.iter().map(|(path, _)| self.shown(path)).collect(),
            warnings: edited.diagnostics.into_iter().filter(is_new).collect(),
        })
    }

    /// Validates the edit, and writes it.
    pub fn save(mut self, id: Option<&str>) -> Result<Saved> {
        let saved = self.check(id)?;
        self.write()?;
        Ok(saved)
    }

    /// Writes the added files without validation. Use [`Draft::save`], unless no case uses these files yet.
    pub fn write(self) -> Result<()> {
        // An editor does not take our lock.
        for (path, blob) in self.added.iter() {
            let before = self.pack.files.get(path).map(|old| old.digest()).transpose()?;
            let now = files::read_optional(&blob.path)?.map(|bytes| files::digest(&bytes));
            if now.as_deref() != before {
                let message = format!("{} changed during the edit, so nothing was written", self.shown(path));
                return Err(Error::invalid(message).hint("run the command again").ui_hint("save again"));
            }
        }
        // The cases file goes last, so that it never names a file that is not there yet.
        let mut order: Vec<_> = self.added.iter().collect();
        order.sort_by_key(|(path, _)| *path == self.path);
        let blobs: Vec<&Blob> = order.into_iter().map(|(_, blob)| &**blob).collect();
        writing::write_all(&self.pack.root, &blobs)
    }
}

/// Replaces the text of SKILL.md, which must still be `old`. The file keeps its encoding.
pub fn replace_skill_text(folder: &Path, old: &str, new: &str) -> Result<Saved> {
    const PATH: &str = "SKILL.md";
    let mut draft = Draft::open(folder)?;
    if draft.pack.skill.text != old {
        return Err(Error::invalid(format!(
            "{} was changed while this command ran, so it was not written",
            draft.shown(PATH)
        ))
        .hint("make the change by hand, or run the command again"));
    }
    let original = draft.get(PATH).map(|blob| blob.read()).transpose()?.unwrap_or_default();
    draft.put(PATH, encode_like(&original, new), false)?;
    // Otherwise a pack without a cases file would get an empty one.
    draft.file = draft.meaning.clone();
    draft.save(None)
}

pub fn no_case(pack: &Pack, id: &str) -> Error {
    let error = Error::invalid(format!("{} has no case `{id}`", pack.skill.name));
    match near_miss(id, pack.cases.iter().map(|case| &*case.id)) {
        Some(meant) => error.hint(format!("did you mean `{meant}`?")),
        None => {
            error.hint("run `skillgate case list` to see the ids").ui_hint("the pack's page lists its cases")
        }
    }
}

/// `text` in the encoding that `original` has.
fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match original {
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.as_bytes().to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_and_the_byte_order_mark_are_kept() {
        let table: [(&[u8], &[u8]); 4] = [
            (b"old", b"a"),
            (b"\xef\xbb\xbfold", b"\xef\xbb\xbfa"),
            (b"\xff\xfeo\0", b"\xff\xfea\0"),
            (b"\xfe\xff\0o", b"\xfe\xff\0a"),
        ];
        for (original, written) in table {
            assert_eq!(encode_like(original, "a"), written);
        }
    }
}
