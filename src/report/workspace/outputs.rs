//! A trial's `outputs/`. The run may come from a file, so no path in it is trusted.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::record::{Change, Content, Evidence};
use crate::{files, text};

/// Writes the files that the agent left, and its answer. Returns a sentence for each that is cut or missing.
/// `whole` says that the evidence comes from the store. The evidence inside a run may be shortened.
pub fn write(evidence: &Evidence, whole: bool, folder: &Path) -> Result<Vec<String>> {
    fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    let mut gaps = Vec::new();
    // The files in output/ come first, so they keep their names. A file whose name is taken goes under workspace/.
    let mut left: Vec<_> = evidence.files.iter().filter(|file| file.change != Change::Deleted).collect();
    left.sort_by_key(|file| !file.path.starts_with("output/"));
    let keep = |name: &str, bytes: &[u8]| -> Result<Option<String>> {
        let own = files::below(name, "output").unwrap_or(name);
        let written = create(folder, own, bytes)? || create(folder, &format!("workspace/{name}"), bytes)?;
        let is_cut = !whole && str::from_utf8(bytes).is_ok_and(|own| text::CUT.is_match(own));
        Ok(match (written, is_cut) {
            (false, _) => Some("is left out: its name is taken, or this file system refuses it".to_owned()),
            (true, true) => Some("is shortened: the complete file is not stored on this machine".to_owned()),
            (true, false) => None,
        })
    };
    for file in left {
        let path = files::confine(&file.path).filter(|path| !path.is_empty());
        let gap = match (path, &file.content, file.content.bytes()) {
            (None, ..) => Some("is left out: its path leaves the workspace".to_owned()),
            // A .git folder is never written, because git would run the commands in its configuration.
            (Some(path), ..) if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) => None,
            (_, Content::Invalid { cause } | Content::Unread { cause }, _) => {
                Some(format!("is left out: {cause}"))
            }
            (Some(path), _, Some(bytes)) if !bytes.is_empty() || file.size == 0 => keep(&path, &bytes)?,
            _ => Some("is left out: the file is not stored on this machine".to_owned()),
        };
        gaps.extend(gap.map(|gap| format!("{} {gap}", text::one_line(&file.path, 200))));
    }
    if !evidence.answer.is_empty() && evidence.files.iter().all(|file| file.change != Change::Answer) {
        gaps.extend(keep("answer.txt", evidence.answer.as_bytes())?.map(|gap| format!("the answer {gap}")));
    }
    gaps.extend(evidence.files_cut.then(|| "the agent changed more files than skillgate records".to_owned()));
    Ok(gaps)
}

/// False if no new file can have this name.
fn create(folder: &Path, name: &str, bytes: &[u8]) -> Result<bool> {
    // After `output/` is removed, a path may start with a drive letter, so it is confined again.
    let Some(path) = files::confine(name).map(|name| folder.join(name)) else { return Ok(false) };
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::File::create_new(&path)?.write_all(bytes)
    };
    match write().map_err(|cause| (cause.kind(), cause)) {
        Ok(()) => Ok(true),
        Err((
            ErrorKind::AlreadyExists
            | ErrorKind::NotADirectory
            | ErrorKind::IsADirectory
            | ErrorKind::InvalidFilename,
            _,
        )) => Ok(false),
        Err((_, cause)) => Err(Error::writing(&path)(cause)),
    }
}
