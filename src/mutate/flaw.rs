//! The ways in which one skill can be broken. Nothing here touches the user's files.

use std::ops::RangeInclusive;
use std::path::Path;

use super::markdown::{self, Edit};
use crate::error::Result;
use crate::pack::Skill;
use crate::record::{Mutant, MutantOutcome, Mutator};
use crate::tree::Blob;
use crate::{diff, text};

pub const SKILL_FILE: &str = "SKILL.md";
/// Agents refuse a skill whose description is empty, and that would be an outage.
const BLANK: &str = "A skill.";
const SCRIPT_ENDINGS: [&str; 10] = ["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "pl", "ps1"];
/// A larger file is a program that was built, or data.
const MAX_SCRIPT: u64 = 2 << 20;

/// One thing to break. It is small, so that all the flaws of a long skill can be listed before a few are
/// applied.
#[derive(Debug)]
pub struct Flaw {
    pub kind: Mutator,
    /// The file that changes.
    pub path: String,
    /// The lines in SKILL.md, or in the script if a script changes.
    pub lines: RangeInclusive<usize>,
    file_change: FileChange,
}

#[derive(Debug)]
enum FileChange {
    Edit(Edit),
    /// The edit of the description, and the text that it removes.
    Describe(Edit, String),
    Replace(String),
    Remove,
}

/// In the order of the file, with scripts last.
pub fn flaws(skill: &Skill) -> Result<Vec<Flaw>> {
    let text = &skill.text;
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at: usize| breaks.partition_point(|end| *end < at) + 1;
    let in_text =
        |edit: &Edit| line(edit.span.start)..=line(edit.span.end.saturating_sub(1).max(edit.span.start));
    let body = skill.front_matter().map_or(0, |(_, body)| body);
    let mut flaws = Vec::new();
    let mut add = |kind, path: &str, lines, file_change| {
        flaws.push(Flaw { kind, path: path.to_owned(), lines, file_change })
    };
    for (edit, lost) in descriptions(skill).unwrap_or_default() {
        add(edit.kind, SKILL_FILE, in_text(&edit), FileChange::Describe(edit, lost));
    }
    for edit in markdown::edits(text, body) {
        add(edit.kind, SKILL_FILE, in_text(&edit), FileChange::Edit(edit));
    }
    for (path, blob) in skill.files.iter().filter(|(path, _)| *path != SKILL_FILE) {
        if let Some(script) = script(path, blob)? {
            if !is_test(path)
                && let Some(stub) = stub(&script)
            {
                add(Mutator::StubScript, path, 1..=script.lines().count(), FileChange::Replace(stub));
            }
        } else if let Some(at) = mention(&text[body..], path) {
            add(Mutator::RemoveReference, path, line(body + at)..=line(body + at), FileChange::Remove);
        }
    }
    flaws.sort_by_key(|flaw| (flaw.kind == Mutator::StubScript, *flaw.lines.start(), flaw.kind));
    Ok(flaws)
}

/// The description blanked, and without each of its sentences. Each comes with the text that it loses.
fn descriptions(skill: &Skill) -> Option<Vec<(Edit, String)>> {
    const MAX_SENTENCES: usize = 20;
    // No model chooses such a skill, so none reads its description.
    if skill.manual_only {
        return None;
    }
    let (description, span) = (&skill.description()?, skill.description_lines()?);
    let edit = |kind, text: &str| {
        // A JSON string is a YAML one.
        Edit {
            kind,
            span: span.clone(),
            with: format!("description: {}", serde_json::Value::from(text.trim())),
        }
    };
    let mut edits = vec![(edit(Mutator::BlankDescription, BLANK), description.clone())];
    let sentences = markdown::sentences(description, 0..description.len(), |_| true);
    // Removing the only sentence is the same as blanking the description.
    if sentences.len() <= 1 {
        return Some(edits);
    }
    for sentence in sentences.iter().take(MAX_SENTENCES) {
        let rest = format!("{}{}", &description[..sentence.start], description[sentence.end..].trim_start());
        edits.push((edit(Mutator::TrimDescription, &rest), description[sentence.clone()].to_owned()));
    }
    Some(edits)
}

/// The text of a file that is a script.
fn script(path: &str, blob: &Blob) -> Result<Option<String>> {
    let ending = Path::new(path).extension().and_then(|ending| ending.to_str());
    let by_name = ending.is_some_and(|ending| SCRIPT_ENDINGS.contains(&ending));
    if blob.size > MAX_SCRIPT || !(by_name || blob.executable || ending.is_none()) {
        return Ok(None);
    }
    Ok(text::decode(&blob.read()?).filter(|text| by_name || text.starts_with("#!")))
}

/// A script that does nothing and succeeds, unless this one does nothing already.
fn stub(script: &str) -> Option<String> {
    let has_code = script
        .lines()
        .map(str::trim)
        .any(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"));
    let shebang = script.split_inclusive('\n').next().filter(|line| line.starts_with("#!"));
    has_code.then(|| shebang.unwrap_or_default().to_owned())
}

fn is_test(path: &str) -> bool {
    path.split('/')
        .any(|name| ["test", "tests"].contains(&name) || name.starts_with("test_") || name.contains(".test."))
}

/// Where a text first names a file. A longer name that contains this one does not count.
fn mention(text: &str, path: &str) -> Option<usize> {
    let in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let stands_alone = |at: &usize| {
        let after = &text[at + path.len()..];
        !text[..*at].ends_with(in_name) && !after.strip_prefix('.').unwrap_or(after).starts_with(in_name)
    };
    text.match_indices(path).map(|(at, _)| at).find(stands_alone)
}

impl Flaw {
    /// The text that is lost, from which to guess the case that would notice.
    pub fn subject<'a>(&'a self, skill: &'a Skill) -> &'a str {
        match &self.file_change {
            FileChange::Edit(edit) => &skill.text[edit.span.clone()],
            FileChange::Describe(_, lost) => lost,
            FileChange::Replace(_) | FileChange::Remove => &self.path,
        }
    }

    /// The broken skill and its record. `None` if the result is the same skill, or no skill.
    pub fn apply(&self, skill: &Skill) -> Result<Option<(Skill, Mutant)>> {
        let Some(blob) = skill.files.get(&self.path) else { return Ok(None) };
        let new = match &self.file_change {
            FileChange::Edit(edit) | FileChange::Describe(edit, _) => {
                Some([&skill.text[..edit.span.start], &edit.with, &skill.text[edit.span.end..]].concat())
            }
            FileChange::Replace(stub) => Some(stub.clone()),
            FileChange::Remove => None,
        };
        let old = if blob.size > MAX_SCRIPT { None } else { text::decode(&blob.read()?) };
        if new.is_some() && new == old {
            return Ok(None);
        }
        let Some(broken) = skill.with_file(&self.path, new.as_deref()) else { return Ok(None) };
        let after = if new.is_some() { &self.path } else { "/dev/null" };
        let old = old.unwrap_or_else(|| format!("({} bytes)\n", blob.size));
        let mutant = Mutant {
            file: if self.kind == Mutator::StubScript { &self.path } else { SKILL_FILE }.to_owned(),
            line: *self.lines.start(),
            end_line: *self.lines.end(),
            kind: self.kind,
            outcome: MutantOutcome::NotScored,
            change: self.change(skill),
            diff: diff::unified((&self.path, &old), (after, &new.unwrap_or_default())),
            caught_by: None,
            reason: Some("it was not run".to_owned()),
            tried: Vec::new(),
            unconfirmed: Vec::new(),
        };
        Ok(Some((broken, mutant)))
    }

    fn change(&self, skill: &Skill) -> String {
        let lost = self.subject(skill).trim();
        match (&self.file_change, self.kind) {
            (_, Mutator::BlankDescription) => "blank the description".to_owned(),
            (_, Mutator::DropSection) => {
                let heading = lost.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
                format!("drop the section “{}”", first_words(heading))
            }
            (FileChange::Edit(edit), _) if !edit.with.is_empty() => {
                format!("{} → {}", first_words(lost), first_words(&edit.with))
            }
            (FileChange::Edit(_) | FileChange::Describe(..), _) => format!("drop “{}”", first_words(lost)),
            (FileChange::Replace(_), _) => "make it do nothing".to_owned(),
            (FileChange::Remove, _) => format!("remove {lost}"),
        }
    }
}

/// The first words of a text. No word is cut, because half a key could not be masked.
fn first_words(text: &str) -> String {
    let mut start = String::new();
    for word in text.split_whitespace() {
        if start.len() + word.len() > 60 {
            return start + "…";
        }
        start = start + word + " ";
    }
    start.trim_end().to_owned()
}
