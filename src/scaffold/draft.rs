//! The one way in which a pack is edited: under a lock, checked as a whole, and then written.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::writing;
use crate::diagnostic::{Diagnostic, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, CASE_FILES, EvalFile, Pack};
pub use crate::sheet::items;
use crate::text::near_miss;
use crate::tree::{Blob, Tree};
use crate::yaml;

/// What an edit did.
#[derive(Debug, Serialize)]
pub struct Saved {
    /// The case or the question that it was about.
    pub id: Option<String>,
    /// The files that changed, as a person in the current folder would name them. Empty if none had to.
    pub files: Vec<String>,
    /// The warnings that the pack did not have before.
    pub warnings: Vec<Diagnostic>,
}

/// A pack with changes that are not written yet.
pub struct Draft {
    /// As it is on disk. It may have errors, since the edit may be what mends them.
    pub pack: Pack,
    /// What the cases file is to say. It is a mapping, and what was read has only strings for scalars.
    pub file: Value,
    /// Of the cases file, from the pack's folder.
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
            return Err(Error::faults(&files::shown(&root), pack.diagnostics)
                .hint("name a pack's folder, or make one with `skillgate new NAME`"));
        }
        let path =
            CASE_FILES.into_iter().find(|path| pack.files.get(path).is_some()).unwrap_or(CASE_FILES[0]);
        let bytes = match pack.files.get(path) {
            Some(blob) if pack.diagnostics.iter().all(|fault| fault.code != "limit") => blob.read()?,
            Some(_) => return Err(Error::faults(&files::shown(&root), pack.diagnostics)),
            None => Vec::new(),
        };
        let file = pack.files.get(path).map_or_else(|| root.join(path), |blob| blob.path.clone());
        let mut source = Source::decode(files::shown(&file), &bytes);
        let Some(meaning) = yaml::edit::meaning(&mut source) else {
            return Err(Error::faults(path, source.finish()).hint("mend the file in an editor first"));
        };
        let file = match &meaning {
            Value::Null => json!({"schema": 1, "skill": pack.skill.name, "cases": []}),
            other => other.clone(),
        };
        let text = source.text;
        Ok(Draft { pack, file, path, bytes, text, meaning, added: Tree::default(), _lock: lock })
    }

    /// Whether the cases file is in skillgate's own format, as one that does not exist yet will be.
    pub fn is_ours(&self) -> bool {
        let mut faults = self.pack.diagnostics.iter().filter(|fault| fault.file.ends_with(self.path));
        self.file.is_object()
            && !self.pack.eval_files.iter().any(|file| file.path == self.path && file.foreign)
            && faults.all(|fault| fault.code != "foreign-format")
    }

    /// The top of the cases file, unless it is another tool's.
    pub fn top(&mut self) -> Result<&mut Map<String, Value>> {
        if !self.is_ours() {
            let message = format!(
                "{} is in another tool's format, which skillgate does not edit",
                self.shown(self.path)
            );
            return Err(
                Error::invalid(message).hint("change it in an editor; if it is skillgate's, add `schema: 1`")
            );
        }
        Ok(mapping(&mut self.file))
    }

    pub fn cases(&mut self) -> Result<&mut Vec<Value>> {
        // To become a list it would have to be written out afresh.
        if self.file.get("cases").is_some_and(Value::is_object) && self.is_ours() {
            return Err(Error::invalid(format!("`cases` in {} is not a list", self.shown(self.path)))
                .hint("put `- ` before its one case"));
        }
        Ok(list(self.top()?.entry("cases").or_insert(Value::Null)))
    }

    /// Where the case with this id stands among [`Draft::cases`].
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

    /// Where a file of the pack is, or is to be. New evals join a cases file that is kept outside.
    fn place(&self, path: &str) -> PathBuf {
        let is_own = self.pack.files.get(path).is_some_and(|blob| blob.path.starts_with(&self.pack.root));
        let mut mounts = self.pack.outside.mounts.iter();
        let mount = mounts.find(|mount| mount.place_of(self.path).is_some_and(|file| file.exists()));
        let outside = mount.filter(|_| !is_own).and_then(|mount| mount.place_of(path));
        outside.unwrap_or_else(|| self.pack.root.join(path))
    }

    /// A file of the pack as it would be.
    pub fn get(&self, path: &str) -> Option<&Arc<Blob>> {
        self.added.get(path).or_else(|| self.pack.files.get(path))
    }

    /// Adds or replaces a file, by its confined path.
    pub fn put(&mut self, path: &str, bytes: Vec<u8>, executable: bool) -> Result<()> {
        let old = self.pack.files.get(path);
        let place = old.map_or_else(|| self.place(path), |blob| blob.path.clone());
        // A link that the pack's listing left out would carry the write somewhere else.
        let nearest = place.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&place);
        let inside = files::real(nearest).is_ok_and(|real| {
            real.starts_with(&self.pack.root) || self.pack.outside.path_of(&real).is_some()
        });
        if !inside || (old.is_none() && nearest == place) {
            let message = format!("{} is not a plain file inside the pack", self.shown(path));
            return Err(Error::invalid(message).hint("replace the link or the folder that is in its way"));
        }
        if old.map(|blob| blob.digest()).transpose()? != Some(&files::digest(&bytes)) {
            self.added.insert(path.to_owned(), Blob::held(place, bytes, executable));
        }
        Ok(())
    }

    /// Does all but write: the pack must load as it would be.
    pub fn check(&mut self, id: Option<&str>) -> Result<Saved> {
        let Some(text) = yaml::edit::rewrite(&self.text, &self.meaning, &self.file) else {
            let message =
                format!("{} cannot take this edit without more of it changing", self.shown(self.path));
            return Err(Error::invalid(message).hint(
                "the value is probably shared through an anchor or a `<<` merge; change it in an editor",
            ));
        };
        if text != self.text {
            self.put(self.path, encode_like(&self.bytes, &text), false)?;
        }
        let edited = self.pack.load_edited(&self.added).map_err(|error| {
            error.hint("nothing was written; the lines shown are as they would have been")
        })?;
        // Which files hold cases, and in what format, is told from what they say.
        let read_alike = |old: &&EvalFile| {
            edited.eval_files.iter().any(|new| (&new.path, new.foreign) == (&old.path, old.foreign))
        };
        if let Some(file) = self.pack.eval_files.iter().find(|old| !read_alike(old)) {
            return Err(Error::invalid(format!(
                "this edit would change how {} is read",
                self.shown(&file.path)
            ))
            .hint(format!("add `schema: 1` to {}, and use no eval file as an input", self.path)));
        }
        let known: HashSet<_> = self.pack.diagnostics.iter().map(|old| (&old.message, &old.text)).collect();
        let is_new = |fault: &Diagnostic| !known.contains(&(&fault.message, &fault.text));
        Ok(Saved {
            id: id.map(str::to_owned),
            files: self.added.iter().map(|(path, _)| self.shown(path)).collect(),
            warnings: edited.diagnostics.into_iter().filter(is_new).collect(),
        })
    }

    /// Checks and writes.
    pub fn save(mut self, id: Option<&str>) -> Result<Saved> {
        let saved = self.check(id)?;
        self.write()?;
        Ok(saved)
    }

    /// Writes the files that were put, unchecked. Only a file that nothing reads yet may skip [`Draft::save`].
    pub fn write(self) -> Result<()> {
        // An editor does not take our lock.
        for (path, blob) in self.added.iter() {
            let before = self.pack.files.get(path).map(|old| old.digest()).transpose()?;
            if files::read_optional(&blob.path)?.map(|now| files::digest(&now)).as_deref() != before {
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
            "{} was edited meanwhile, so it was not written",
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
        None => error.hint("`skillgate case list` names them").ui_hint("the pack's page lists its cases"),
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

/// Makes a value the list that it stands for.
pub fn list(value: &mut Value) -> &mut Vec<Value> {
    if let Value::Array(items) = value {
        return items;
    }
    *value = items(value).into();
    list(value)
}

/// Makes a value a mapping, an empty one if it was none.
pub fn mapping(value: &mut Value) -> &mut Map<String, Value> {
    if let Value::Object(entries) = value {
        return entries;
    }
    *value = json!({});
    mapping(value)
}

/// Sets the value at a path of keys. Null removes it, and with it the mappings that it leaves empty.
pub fn set(entries: &mut Map<String, Value>, path: &[&str], mut value: Value) {
    let [key, rest @ ..] = path else { return };
    if !rest.is_empty() {
        let mut inner = entries.get(*key).cloned().unwrap_or_default();
        if value.is_null() && inner.get(rest[0]).is_none() {
            return;
        }
        set(mapping(&mut inner), rest, value);
        value = if inner == json!({}) { Value::Null } else { inner };
    }
    if value.is_null() {
        entries.shift_remove(*key);
    } else {
        entries.insert((*key).to_owned(), value);
    }
}
