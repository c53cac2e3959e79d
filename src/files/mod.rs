//! Confined paths, digests and atomic writes.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

pub use platform::{create_private_folder, in_unix_form, is_executable, is_own, set_mode, symlink};

/// Normalises a relative path to the form `a/b`. The result is called a confined path, and the starting
/// folder itself is the empty string. Returns `None` if the path would leave that folder.
pub fn confine(path: &str) -> Option<String> {
    let is_rooted = |path: &str| {
        let is_in_home = ["~/", "$HOME/", "${HOME}/"].iter().any(|home| path.starts_with(home));
        path.starts_with(['/', '\\']) || is_in_home || path.as_bytes().get(1) == Some(&b':')
    };
    if is_rooted(path) || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    // Without its `./`, `./C:/x` would start at a drive.
    let confined = parts.join("/");
    if is_rooted(&confined) { None } else { Some(confined) }
}

/// What is left of `path` below `folder`; empty if they are the same. Both are confined paths.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Joins two confined paths, either of which may be empty.
pub fn join(folder: &str, rest: &str) -> String {
    format!("{folder}/{rest}").trim_matches('/').to_owned()
}

/// `path` from `root`, with forward slashes. `None` if it is not under `root`.
pub fn relative(path: &Path, root: &Path) -> Option<String> {
    let names = path.strip_prefix(root).ok()?.components().filter(|part| *part != Component::CurDir);
    Some(names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/"))
}

/// `path` in the form that `sh` and globs accept on every system: `C:/a/b` on Windows.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// `path` as a person in the current folder would write it.
pub fn shown(path: &Path) -> String {
    match env::current_dir().ok().and_then(|here| relative(path, &here)) {
        Some(short) if short.is_empty() => ".".to_owned(),
        Some(short) => short,
        None => path.display().to_string(),
    }
}

/// The absolute path with links resolved, in a form that other programs accept on Windows too.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub fn digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The digest of a value's JSON form.
pub fn digest_of(value: &impl Serialize) -> Result<String> {
    Ok(digest(&serde_json::to_vec(value)?))
}

/// Copies a stream without holding it in memory, and returns its digest.
pub fn copy_with_digest(mut from: impl Read, mut to: impl Write) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = [0; 16 * 1024];
    loop {
        let read = from.read(&mut buffer)?;
        if read == 0 {
            return Ok(hex(&hasher.finalize()));
        }
        hasher.update(&buffer[..read]);
        to.write_all(&buffer[..read])?;
    }
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Reads a file that may not exist.
pub fn read_optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(Error::reading(path)(cause)),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    OwnerOnly,
}

/// Replaces a file in one step, so that a reader or a crash sees the old text or the new.
pub fn write_atomic(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    replace(path, bytes, access).map_err(Error::writing(path))
}

/// [`write_atomic`], for a caller that writes its own error message.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    create_folder(folder, access)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if access == Access::Shared {
        match fs::metadata(path) {
            Ok(old) => fs::set_permissions(file.path(), old.permissions())?,
            Err(_) => set_mode(file.path(), 0o644)?,
        }
    }
    file.persist(path).map(drop).map_err(io::Error::from)
}

/// Makes a folder and those above it. An existing folder keeps its permissions.
pub fn create_folder(path: &Path, access: Access) -> io::Result<()> {
    if access == Access::Shared {
        return fs::create_dir_all(path);
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    let created = create_private_folder(path);
    if path.is_dir() { Ok(()) } else { created }
}

/// The entries of a folder that can be read. A missing folder has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn is_disk_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Removes a folder, also when a program left read-only folders or files in it.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    if fs::remove_dir_all(path).is_ok() || !path.exists() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        set_mode(&folder, 0o700)?;
        for entry in fs::read_dir(&folder)?.flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else {
                platform::allow_removal(&entry);
            }
        }
    }
    fs::remove_dir_all(path)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn paths_that_leave_are_refused() {
        for path in
            ["../x", "a/../../x", "/etc/passwd", "\\x", "C:\\x", "~/x", "./C:/x", "a/../~/x", "a\\..\\..\\x"]
        {
            assert_eq!(confine(path), None, "{path}");
        }
        assert_eq!(confine("./a//b/../c/").as_deref(), Some("a/c"));
    }

    #[test]
    fn a_longer_name_is_not_below_a_shorter_one() {
        assert_eq!(below("a.md.bak", "a.md"), None);
        assert_eq!(below("a/b", "a"), Some("b"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_confined_path_only_descends(path in r"[ab.:~/\\]{0,12}") {
            if let Some(confined) = confine(&path) {
                prop_assert!(Path::new(&confined).components().all(|part| matches!(part, Component::Normal(_))));
                prop_assert_eq!(confine(&confined), Some(confined));
            }
        }
    }
}
