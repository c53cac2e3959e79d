//! Saves an output as a case's golden file. The first step shows the diff, and the second writes the file.

mod contents;
mod source;

use std::path::Path;

use serde::Serialize;

use self::contents::Contents;
use self::source::Source;
use super::draft::{Draft, Saved};
use super::values::{items, mapping, set};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::pack::{Case, GOLDENS};
use crate::record::{Change, Content, Ending, Evidence};
use crate::{files, text};

pub use self::source::OutputChoice;

/// What accepting would do.
#[derive(Debug, Serialize)]
pub struct Proposal {
    pub case: String,
    pub run_id: String,
    pub trial: u32,
    /// The golden file's path, relative to the pack.
    pub golden: String,
    /// The diff from the golden file to the output, shortened if it is long. `None` if they are the same.
    pub diff: Option<String>,
    /// What the user should know before accepting.
    pub notes: Vec<String>,
    /// A digest of the golden file and the output. [`accept_golden`] requires it, so that it writes only
    /// what the user has seen.
    pub token: String,
}

/// Shows what [`accept_golden`] would write, and writes nothing. It fails if the trial did not finish,
/// if the prompt or the fixtures have changed, or if the output contains a masked key.
pub fn propose_golden(config: &Config, folder: &Path, pick: &OutputChoice) -> Result<Proposal> {
    let (mut draft, proposal) = prepare(config, folder, pick)?;
    draft.check(None)?;
    Ok(proposal)
}

/// Writes the golden file of the proposal with this `token`. A case without a golden file gets its path.
pub fn accept_golden(config: &Config, folder: &Path, pick: &OutputChoice, token: &str) -> Result<Saved> {
    let (draft, proposal) = prepare(config, folder, pick)?;
    if proposal.token != token {
        return Err(Error::invalid("the golden file or the output has changed since the diff was shown")
            .hint("read the new diff, and then accept it"));
    }
    draft.save(Some(&pick.case))
}

fn prepare(config: &Config, folder: &Path, pick: &OutputChoice) -> Result<(Draft, Proposal)> {
    let mut draft = Draft::open(folder)?;
    let (at, id) = (draft.position(&pick.case)?, &pick.case);
    let case = draft.pack.cases.iter().find(|case| case.id == *id && case.should_trigger).cloned();
    let case = case.ok_or_else(|| {
        Error::invalid(format!("`{id}` is a case on which the skill must not load, so it has no golden file"))
            .hint("test its answer with `checks` or `assertions`")
    })?;
    let command =
        format!("run `skillgate check {} --case {id}`", text::shell_word(&files::shown(&draft.pack.root)));
    let run_again =
        |error: Error| error.hint(&command).ui_hint("run the pack again, and accept from that run");
    let source = Source::find(config, &draft.pack, pick).map_err(|error| match error.hint {
        None => run_again(error),
        Some(_) => error,
    })?;
    let unusable = |cause: String| {
        let run = &source.run.run_id;
        Error::invalid(format!("the output of `{id}` in run {run} cannot be the golden file: {cause}"))
    };
    let content = output(&case, &source.evidence).map_err(|cause| run_again(unusable(cause)))?;

    let written = draft.cases()?[at]["golden"].clone();
    let named = written["path"].as_str().and_then(|path| files::confine(path.trim()));
    let golden = named.clone().unwrap_or_else(|| unused_path(&draft, &case));
    if named.is_none() {
        set(mapping(&mut draft.cases()?[at]), &["golden", "path"], golden.clone().into());
    }
    let old = draft.get(&golden).map(|blob| blob.read()).transpose()?;
    let contents = Contents::of(&content, &golden, &case).map_err(|cause| {
        unusable(cause).hint("give the case a golden file of the same type as its output")
    })?;
    let mut notes = source.warnings(&draft.pack)?;
    notes.extend_from_slice(&contents.notes);
    let mut diff = None;
    if old.as_ref() != Some(&contents.bytes) {
        let label = case.output.as_deref().unwrap_or("the answer");
        let (shown, explanations) = contents.difference(&golden, old.as_deref(), label);
        diff = Some(shown);
        notes.extend(explanations);
    }
    for other in items(&draft.file["cases"]) {
        let other_golden = other["golden"]["path"].as_str().and_then(files::confine);
        if other["id"] != **id && other_golden.as_ref() == Some(&golden) {
            let other_id = other["id"].as_str().unwrap_or("?");
            notes.push(format!("the case `{other_id}` has the same golden file"));
        }
    }
    if written["match"].is_null() {
        notes.push("the case has no `match`, so its golden file is only an example for the judge".to_owned());
    }
    let proposal = Proposal {
        case: id.clone(),
        run_id: source.run.run_id.clone(),
        trial: source.trial.number,
        diff,
        token: files::digest_of(&(
            &golden,
            old.as_deref().map(files::digest),
            files::digest(&contents.bytes),
        ))?,
        golden,
        notes,
    };
    draft.put(&proposal.golden, contents.bytes, false)?;
    Ok((draft, proposal))
}

/// The output that would become the golden file. The error says why it cannot be used.
fn output(case: &Case, evidence: &Evidence) -> Result<Content, String> {
    if evidence.ending != Ending::Finished {
        return Err("the trial did not finish normally".to_owned());
    }
    if case.input_digest().is_ok_and(|now| now != evidence.input) {
        return Err(
            "the prompt, the fixtures, `setup` or the surroundings have changed since that run".to_owned()
        );
    }
    let content = match &case.output {
        None => Content::Text { text: evidence.answer.clone() },
        Some(path) => {
            let file = evidence.file(path).filter(|file| file.change != Change::Deleted);
            file.ok_or_else(|| format!("the agent did not write {path}"))?.content.clone()
        }
    };
    if let Content::Invalid { cause } | Content::Unread { cause } = &content {
        return Err(cause.clone());
    }
    if content.bytes().is_none_or(|bytes| bytes.trim_ascii().is_empty()) {
        return Err("it is empty".to_owned());
    }
    if evidence.masked && content.text().is_none_or(|text| text.contains(crate::secrets::MASK)) {
        return Err("it contains a secret key, which was masked".to_owned());
    }
    Ok(content)
}

fn unused_path(draft: &Draft, case: &Case) -> String {
    let extension =
        case.output.as_ref().and_then(|path| Path::new(path).extension()?.to_str()).unwrap_or("txt");
    let (mut path, mut number) = (format!("{GOLDENS}/{}.{extension}", case.id), 1);
    while draft.get(&path).is_some() {
        number += 1;
        path = format!("{GOLDENS}/{}-{number}.{extension}", case.id);
    }
    path
}
