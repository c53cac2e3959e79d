//! Files that look like evals, and are not run.

use crate::pack::UnrunEvals;
use crate::text::count;

/// The most files that are listed. The JSON and `lint` list all of them.
const MAX_LISTED: usize = 20;

/// The part of the verdict line about these files. It names only the first.
pub fn unrun_in_verdict<'a>(files: impl IntoIterator<Item = &'a UnrunEvals>) -> Option<String> {
    let mut files = files.into_iter();
    let UnrunEvals { file, fix, .. } = files.next()?;
    Some(match files.count() {
        0 => format!("1 eval file not run: {file} ({fix})"),
        more => format!("{} not run: {file} ({fix}) and {more} more", count(more + 1, "eval file")),
    })
}

pub fn why_unrun(unrun: &UnrunEvals) -> String {
    format!("{}; {}", unrun.reason, unrun.fix)
}

/// A sentence for each of the first files.
pub fn unrun_notes<'a>(files: impl IntoIterator<Item = &'a UnrunEvals>) -> Vec<String> {
    let mut files = files.into_iter();
    let note = |unrun: &UnrunEvals| format!("{} is not run: {}.", unrun.file, why_unrun(unrun));
    let mut notes: Vec<String> = files.by_ref().take(MAX_LISTED).map(note).collect();
    if let more @ 1.. = files.count() {
        notes.push(format!(
            "`skillgate lint` shows {} that skillgate does not run.",
            count(more, "more eval file")
        ));
    }
    notes
}
