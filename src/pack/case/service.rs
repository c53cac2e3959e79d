//! A program of the pack that serves one trial on a loopback port.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::{Script, Setup};
use crate::files;
use crate::pack::GOLDENS;
use crate::tree::{Blob, Tree};

const MAX_SOURCE: u64 = 1 << 20;

/// The extensions of files that are imported by a name without the extension.
const MODULE_ENDINGS: [&str; 8] = ["py", "js", "mjs", "cjs", "ts", "rb", "pm", "sh"];

#[derive(Debug, Clone, Serialize)]
pub struct Service {
    /// A line for `sh`.
    pub line: String,
    /// The variable in which the agent gets its URL.
    pub url_env: String,
    /// A path that answers with a status of 2xx once it is ready.
    pub ready: Option<String>,
    /// The seconds that it may take to start. Evidence exists only if it did, so this is no part of the input.
    #[serde(skip)]
    pub timeout: u64,
    /// The files of the pack that it can read. These are part of the trial's input.
    pub files: Tree,
}

impl Service {
    const DEFAULT_TIMEOUT: u64 = 30;

    /// `pack` is the pack's files. The script's timeout is for its start.
    pub fn new(script: Script, url_env: &str, ready: Option<&str>, pack: &Tree) -> Result<Service, String> {
        let is_path = |path: &str| path.starts_with('/') && path.chars().all(|c| c.is_ascii_graphic());
        if ready.is_some_and(|path| !is_path(path)) {
            return Err("`ready` must be a path such as /health".to_owned());
        }
        let Setup { script, mut files } = Setup::new(script, pack);
        add_named_files(&mut files, pack);
        Ok(Service {
            line: script.line,
            url_env: url_env.to_owned(),
            ready: ready.map(str::to_owned),
            timeout: script.timeout.unwrap_or(Service::DEFAULT_TIMEOUT),
            files,
        })
    }
}

/// Adds the files under evals/ that its scripts name, and in turn those that these name.
fn add_named_files(files: &mut Tree, pack: &Tree) {
    let is_in = |path: &str, folder: &str| files::below(path, folder).is_some();
    let is_source = |path: &str, blob: &Blob| {
        blob.size <= MAX_SOURCE && !is_in(path, "evals/fixtures") && (blob.executable || stem(path).is_some())
    };
    let sources = files.iter().filter(|(path, blob)| is_source(path, blob));
    let mut waiting: Vec<Arc<Blob>> = sources.map(|(_, blob)| Arc::clone(blob)).collect();
    while let Some(source) = waiting.pop() {
        let text = String::from_utf8_lossy(&source.read().unwrap_or_default()).into_owned();
        let code = text.lines().filter(|line| !crate::text::is_comment(line)).collect::<Vec<_>>().join("\n");
        let words: HashSet<&str> = code.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
        for (path, blob) in pack.iter() {
            let Some(inside) = files::below(path, "evals") else { continue };
            let is_named = match inside.split_once('/') {
                Some((folder, _)) => words.contains(folder),
                None => code.contains(inside) || stem(inside).is_some_and(|stem| words.contains(stem)),
            };
            if is_named && !is_in(path, GOLDENS) && files.get(path).is_none() {
                files.insert(path.to_owned(), Arc::clone(blob));
                if is_source(path, blob) {
                    waiting.push(Arc::clone(blob));
                }
            }
        }
    }
}

/// A module's path without its extension.
fn stem(path: &str) -> Option<&str> {
    let (stem, ending) = path.rsplit_once('.')?;
    MODULE_ENDINGS.contains(&ending).then_some(stem)
}
