//! Adds the cases that a model wrote as drafts, and pins drafts.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::draft::{Draft, Saved};
use super::ids::IdMaker;
use super::values::mapping;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::{Check, Pack};
use crate::tree::{Blob, Tree};

/// Nothing in these folders is ever read as an eval file.
const FIXTURE_FOLDERS: [&str; 2] = ["evals/fixtures", "evals/files"];

/// A case that is not in the pack yet.
pub struct NewCase {
    /// The words from which its id is made.
    pub name: String,
    /// All its keys but `id`, `status` and `input`.
    pub keys: Map<String, Value>,
    /// Each fixture's confined path in the workspace, and its text.
    pub files: Vec<(String, String)>,
}

/// Fails if no case could be added to this pack, whatever the case.
pub fn check_editable(folder: &Path) -> Result<()> {
    let mut draft = Draft::open(folder)?;
    draft.cases()?;
    if draft.get(draft.path).is_none() {
        check_commands(&draft.pack)?;
    }
    fixture_folder(&draft.pack).map(drop)
}

/// Evals from outside the skill appear at evals/ only while the skill has no such folder. Creating the
/// folder would break a command that uses one of those paths.
fn check_commands(pack: &Pack) -> Result<()> {
    let mut lines: Vec<&str> = Vec::new();
    for case in &pack.cases {
        lines.extend(case.setup.iter().map(|setup| setup.script.line.as_str()));
        for check in case.all_checks().flat_map(Check::leaves) {
            if let Check::Command(script) = check {
                lines.push(&script.line);
            }
        }
    }
    for (path, blob) in pack.files.iter() {
        let would_move = !blob.path.starts_with(&pack.root) && !path.starts_with("evals/outside-");
        if would_move && lines.iter().any(|line| line.contains(path)) {
            let message =
                format!("a case runs {path}, which would not be found once the skill has its own evals/");
            let hint = format!(
                "in the same folder as {}, add a cases.yaml that has `schema: 1`",
                files::shown(&blob.path)
            );
            return Err(Error::invalid(message).hint(hint));
        }
    }
    Ok(())
}

/// Writes nothing. The case is checked as a pinned one, because the rules for a draft are less strict.
pub fn check_new_case(folder: &Path, case: &NewCase) -> Result<()> {
    let mut draft = Draft::open(folder)?;
    add_all(&mut draft, std::slice::from_ref(case), "pinned")?;
    draft.check(None).map(drop)
}

/// Returns the ids of the new cases.
pub fn add_drafts(folder: &Path, cases: &[NewCase]) -> Result<(Vec<String>, Saved)> {
    let mut draft = Draft::open(folder)?;
    let ids = add_all(&mut draft, cases, "draft")?;
    Ok((ids, draft.save(None)?))
}

fn add_all(draft: &mut Draft, cases: &[NewCase], status: &str) -> Result<Vec<String>> {
    let home = fixture_folder(&draft.pack)?;
    // A case's fixtures get a new folder named after its id, so they cannot replace any file.
    let folders = draft.pack.files.within(home).filter_map(|(path, _)| path.split('/').next());
    let taken = draft.pack.cases.iter().map(|case| case.id.as_str()).chain(folders);
    let mut names = IdMaker::new("-", taken.map(str::to_lowercase));
    let mut ids = Vec::new();
    for case in cases {
        let id = names.make(&case.name);
        let mut written = json!({"id": id, "status": status});
        mapping(&mut written).extend(case.keys.clone());
        let mut fixtures = Vec::new();
        for (dest, content) in &case.files {
            let src = format!("{home}/{id}/{dest}");
            draft.put(&src, content.clone().into_bytes(), false)?;
            fixtures.push(json!({"src": src, "dest": dest}));
        }
        if !fixtures.is_empty() {
            written["input"] = json!({"files": fixtures});
        }
        draft.cases()?.push(written);
        ids.push(id);
    }
    Ok(ids)
}

/// The first folder that is not itself the input of a case. Such a case would get the new fixtures too.
fn fixture_folder(pack: &Pack) -> Result<&'static str> {
    let given =
        |pack: &Pack| pack.cases.iter().map(|case| case.fixtures.digest()).collect::<Result<Vec<_>>>();
    if pack.cases.iter().all(|case| case.fixtures.is_empty()) {
        return Ok(FIXTURE_FOLDERS[0]);
    }
    for folder in FIXTURE_FOLDERS {
        let path = format!("{folder}/a new case/file");
        let mut edits = Tree::default();
        edits.insert(path.clone(), Blob::held(pack.root.join(path), Vec::new(), false));
        if given(&pack.load_edited(&edits)?)? == given(pack)? {
            return Ok(folder);
        }
    }
    let [first, second] = FIXTURE_FOLDERS;
    let pack = files::shown(&pack.root);
    Err(Error::invalid(format!("the cases of {pack} use the whole folders {first} and {second} as input"))
        .hint("move those inputs into a subfolder, so that the existing cases do not get the new fixtures"))
}

/// Pins the drafts with these ids, or all drafts if `ids` is empty. Returns the ids that it pinned.
pub fn pin_cases(folder: &Path, ids: &[String]) -> Result<(Vec<String>, Saved)> {
    let mut draft = Draft::open(folder)?;
    let own_file = draft.pack.place_of(draft.path);
    let drafts = draft.pack.cases.iter().filter(|case| case.draft && case.file == own_file);
    let mut pinned: Vec<String> = drafts.map(|case| case.id.clone()).collect();
    for id in ids {
        draft.position(id)?;
    }
    pinned.retain(|id| ids.is_empty() || ids.contains(id));
    if pinned.is_empty() {
        return Ok((pinned, Saved { id: None, files: Vec::new(), warnings: Vec::new() }));
    }
    for id in &pinned {
        let at = draft.position(id)?;
        mapping(&mut draft.cases()?[at]).insert("status".to_owned(), "pinned".into());
    }
    Ok((pinned, draft.save(None)?))
}
