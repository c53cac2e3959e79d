//! Writes an edit into a pack, so that a killed process never leaves a half-written file.
//!
//! The files are written to a folder that is not part of the pack. Only then are they renamed into place.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::ignored::UNFINISHED_EDITS;
use crate::tree::Blob;

/// Removes what a killed edit left. The caller holds the pack's lock.
pub fn remove_leftovers(root: &Path) {
    let _ = fs::remove_dir_all(root.join(UNFINISHED_EDITS));
}

/// Each blob's `path` is its place in the pack or in its outside evals. They are moved there in order.
pub fn write_all(root: &Path, blobs: &[&Blob]) -> Result<()> {
    if blobs.is_empty() {
        return Ok(());
    }
    let edits = root.join(UNFINISHED_EDITS);
    let written = stage_and_move(root, &edits, blobs);
    let _ = fs::remove_dir(edits);
    written
}

fn stage_and_move(root: &Path, edits: &Path, blobs: &[&Blob]) -> Result<()> {
    let prepare = || {
        fs::create_dir_all(edits)?;
        let own = tempfile::tempdir_in(edits)?;
        fs::write(own.path().join(".gitignore"), "*\n")?;
        io::Result::Ok(own)
    };
    let own = prepare().map_err(Error::writing(root))?;
    let staged = |place: &Path| {
        own.path().join("files").join(&files::digest(place.as_os_str().as_encoded_bytes())[..16])
    };
    // A new folder is moved with all its files in one rename.
    let mut places: Vec<&Path> = Vec::new();
    for blob in blobs {
        let missing = blob.path.ancestors().take_while(|path| path.symlink_metadata().is_err());
        let place = missing.last().unwrap_or(&blob.path);
        let mut file = staged(place);
        file.extend(blob.path.components().skip(place.components().count()));
        write(blob, &file)?;
        places.retain(|earlier| *earlier != place);
        places.push(place);
    }
    let mut created: Vec<PathBuf> = Vec::new();
    for place in places {
        let is_new = !place.exists();
        let moved = match fs::rename(staged(place), place) {
            // Evals that are mounted from another disk can only be written one by one.
            Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => {
                let mut within = blobs.iter().filter(|blob| blob.path.starts_with(place));
                within.try_for_each(|blob| write(blob, &blob.path))
            }
            moved => moved.map_err(Error::writing(place)),
        };
        if let Err(error) = moved {
            for place in created {
                let _ = fs::rename(&place, staged(&place));
            }
            return Err(error);
        }
        if is_new {
            created.push(place.to_owned());
        }
    }
    Ok(())
}

fn write(blob: &Blob, file: &Path) -> Result<()> {
    let bytes = blob.read()?;
    let attempt = || {
        files::replace(file, &bytes, Access::Shared)?;
        if let Ok(old) = fs::metadata(&blob.path) {
            fs::set_permissions(file, old.permissions())?;
        }
        if blob.executable { files::set_mode(file, 0o755) } else { Ok(()) }
    };
    attempt().map_err(Error::writing(&blob.path))
}
