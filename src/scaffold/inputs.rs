//! The files that a case names: finding them, copying them into the pack, and their places in the workspace.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::draft::Draft;
use super::values::{items, mapping};
use crate::error::{Error, Result};
use crate::files;
use crate::ignored::Ignored;
use crate::pack::{self, GOLDENS};
use crate::tree::{self, Tree};

pub const FIXTURES: &str = "evals/fixtures";
/// Separates an input's `src` from its `dest`.
const ARROW: &str = " -> ";

pub fn source_of(fixture: &Value) -> Option<&str> {
    fixture.as_str().or(fixture["src"].as_str())
}

fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path)
}

fn dest_of(fixture: &Value) -> &str {
    fixture["dest"].as_str().unwrap_or_else(|| file_name(source_of(fixture).unwrap_or_default()))
}

/// The inputs of a case as they are typed, each with its `dest` if it has one.
pub fn input_lines(case: &Value) -> Vec<String> {
    let line = |fixture: &Value| {
        let src = source_of(fixture)?;
        Some(fixture["dest"].as_str().map_or_else(|| src.to_owned(), |dest| format!("{src}{ARROW}{dest}")))
    };
    items(&case["input"]["files"]).iter().filter_map(line).collect()
}

/// Puts a file in evals/fixtures/, and returns its path in the pack. It never replaces a different file.
pub fn add_fixture(folder: &Path, name: &str, bytes: Vec<u8>) -> Result<String> {
    let is_plain = |path: &String| {
        let has_bad_character = path.contains(char::is_control) || path.contains(ARROW);
        !path.is_empty() && !has_bad_character && Ignored::along(path).next().is_none()
    };
    let Some(path) = files::confine(name.trim()).filter(is_plain) else {
        return Err(Error::invalid(format!("`{name}` cannot be the name of a file in {FIXTURES}"))
            .hint("give the file a simple name such as orders.csv"));
    };
    let path = files::join(FIXTURES, &path);
    let mut draft = Draft::open(folder)?;
    let there = draft.get(&path).map(|blob| blob.digest()).transpose()?;
    if there.is_some_and(|digest| digest != files::digest(&bytes)) || draft.pack.files.clashes_with(&path) {
        return Err(Error::invalid(format!(
            "{} already exists, and differs from this file",
            draft.shown(&path)
        ))
        .hint("rename your file, or use the existing one"));
    }
    let size: u64 = draft.pack.files.iter().map(|(_, blob)| blob.size).sum();
    tree::check_size(&draft.pack.root, draft.pack.files.iter().count() + 1, 0, size + bytes.len() as u64)?;
    draft.put(&path, bytes, false)?;
    // The pack is not validated here, because another fixture may still be missing.
    draft.write()?;
    Ok(path)
}

/// An input that was named, once its file is in the pack.
struct Input<'a> {
    src: String,
    /// The `dest` that the user typed, if any.
    dest: Option<&'a str>,
    /// Another input of the case has the same file name.
    shares_name: bool,
    /// The entry that the case already had for this file.
    old: Option<&'a Value>,
}

impl Input<'_> {
    fn written(&self) -> Value {
        match (self.old, self.dest) {
            (Some(old), None) => old.clone(),
            (Some(old), Some(dest)) => {
                let mut fixture = old.clone();
                mapping(&mut fixture).insert("src".to_owned(), self.src.as_str().into());
                mapping(&mut fixture).insert("dest".to_owned(), dest.into());
                fixture
            }
            (None, dest) => json!({"src": self.src, "dest": dest.unwrap_or(file_name(&self.src))}),
        }
    }
}

/// Whether a file that replaces this fixture must keep its `dest`. It must if the `dest` is not just the
/// file's name, or if the prompt mentions it.
fn dest_matters(fixture: &Value, prompt: &str) -> bool {
    let dest = dest_of(fixture);
    dest != file_name(source_of(fixture).unwrap_or_default()) || names_path(prompt, dest)
}

fn names_path(prompt: &str, path: &str) -> bool {
    let mut words = prompt.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    words.any(|word| word.trim_end_matches(['.', '/']) == path)
}

/// Finds the files that an edit names.
pub struct Finder<'a> {
    pub draft: &'a mut Draft,
    /// Another folder to search. Files found there are copied into the pack.
    pub copy_from: Option<&'a Path>,
}

impl Finder<'_> {
    /// What `input.files` becomes. A fixture that the case has already keeps its `dest`.
    pub fn fixtures(&mut self, lines: &[String], old: &[Value], prompt: &str) -> Result<Vec<Value>> {
        let mut inputs = self.inputs(lines, old, prompt)?;
        // The old fixtures that no input names. An input in the position of one replaces it.
        let mut dropped: Vec<Option<&Value>> = old.iter().map(Some).collect();
        for input in &mut inputs {
            let is_own = |fixture: &Value| source_of(fixture) == Some(input.src.as_str());
            let own = dropped.iter().position(|fixture| fixture.is_some_and(is_own));
            input.old = own.and_then(|at| dropped[at].take());
        }
        for (input, replaced) in inputs.iter_mut().zip(dropped) {
            if let (None, None, Some(replaced)) = (input.old, input.dest, replaced)
                && dest_matters(replaced, prompt)
            {
                input.dest = Some(dest_of(replaced));
            }
        }
        let mut fixtures: Vec<Value> = inputs.iter().map(Input::written).collect();
        for (at, input) in inputs.iter().enumerate() {
            let is_taken =
                fixtures.iter().filter(|other| dest_of(other) == file_name(&input.src)).count() > 1;
            if input.old.is_none() && input.dest.is_none() && (input.shares_name || is_taken) {
                fixtures[at]["dest"] = files::below(&input.src, FIXTURES).unwrap_or(&input.src).into();
            }
        }
        Ok(fixtures)
    }

    fn inputs<'l>(&mut self, lines: &'l [String], old: &[Value], prompt: &str) -> Result<Vec<Input<'l>>> {
        let is_known = |src: &str| old.iter().any(|fixture| source_of(fixture) == Some(src));
        let mut named: Vec<(&str, Option<&str>)> = Vec::new();
        for line in lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
            named.push(match line.rsplit_once(ARROW) {
                Some((src, dest)) if !is_known(line) => (src.trim(), Some(dest.trim())),
                _ => (line, None),
            });
        }
        let mut inputs = Vec::new();
        for &(path, dest) in &named {
            let shares_name =
                named.iter().any(|&(other, _)| other != path && file_name(other) == file_name(path));
            let src = if is_known(path) {
                path.to_owned()
            } else {
                self.find_or_copy(path, FIXTURES, shares_name)?
            };
            // The agent will look for the file where the prompt says that it is.
            let is_plain = files::confine(path).is_some_and(|confined| confined == path);
            let is_placed_by_prompt =
                !is_known(path) && is_plain && path.contains('/') && names_path(prompt, path);
            let dest = dest.or(is_placed_by_prompt.then_some(path));
            inputs.push(Input { src, dest, shares_name, old: None });
        }
        Ok(inputs)
    }

    /// The path in the pack of a file or folder, which is copied into `home` if it is outside.
    /// A missing file is not an error here, because loading the pack reports it.
    /// With `keep_folders`, the copy has all of the path that was named, and not only its last part.
    pub fn find_or_copy(&mut self, named: &str, home: &str, keep_folders: bool) -> Result<String> {
        let draft = &mut *self.draft;
        let holds =
            |path: &String| draft.get(path).is_some() || draft.pack.files.within(path).next().is_some();
        let confined = files::confine(named).filter(|path| !path.is_empty());
        let outside = self.copy_from.and_then(|folder| files::real(&folder.join(named)).ok());
        let Some(found) = outside else {
            let places = confined.iter().flat_map(|path| [files::join(home, path), path.clone()]);
            return Ok(places.into_iter().find(holds).unwrap_or_else(|| named.to_owned()));
        };
        if let Some(path) = files::relative(&found, &draft.pack.root)
            && (home != GOLDENS || files::below(&path, GOLDENS).is_some())
        {
            return Ok(path);
        }
        let target = match &confined {
            Some(path) if keep_folders => files::join(home, path),
            _ => files::join(home, &pack::folder_name(&found)),
        };
        let mut copies = Vec::new();
        if found.is_dir() {
            for (path, blob) in Tree::read(&found, |_| true)?.0.iter() {
                copies.push((files::join(&target, path), blob.read()?, blob.executable));
            }
        } else {
            let metadata = fs::metadata(&found).map_err(Error::reading(&found))?;
            if !metadata.is_file() {
                return Err(Error::reading(&found)("it is not a regular file"));
            }
            tree::check_size(&found, 1, 0, metadata.len())?;
            let bytes = fs::read(&found).map_err(Error::reading(&found))?;
            copies.push((target.clone(), bytes, files::is_executable(&metadata)));
        }
        for (path, bytes, executable) in copies {
            let there = draft.get(&path).map(|blob| blob.digest()).transpose()?;
            if there.is_some_and(|digest| digest != files::digest(&bytes)) {
                return Err(Error::invalid(format!(
                    "{} already exists, and differs from {named}",
                    draft.shown(&path)
                ))
                .hint(format!("edit that copy, rename your file, or pass {path} to use the copy as it is")));
            }
            draft.put(&path, bytes, executable)?;
        }
        Ok(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dest_matters_if_it_was_chosen_or_the_prompt_mentions_it() {
        for (fixture, prompt, matters) in [
            (json!("evals/fixtures/a.csv"), "Total the file.", false),
            (json!("evals/fixtures/a.csv"), "Total a.csv.", true),
            (json!("evals/fixtures/a.csv"), "Total data.csv.", false),
            (json!({"src": "evals/fixtures/a.csv", "dest": "a.csv"}), "", false),
            (json!({"src": "evals/fixtures/a.csv", "dest": "in/a.csv"}), "", true),
        ] {
            assert_eq!(dest_matters(&fixture, prompt), matters, "{fixture} {prompt}");
        }
    }
}
