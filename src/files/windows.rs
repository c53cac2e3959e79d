//! Permissions, owners and links, as Windows has them. A file takes its access list from its folder.

use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use regex::{Captures, Regex};

const PRIVILEGE_NOT_HELD: i32 = 1314;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

#[expect(clippy::unnecessary_wraps)]
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn is_executable(_: &fs::Metadata) -> bool {
    false
}

pub fn is_own(_: &fs::Metadata) -> bool {
    true
}

/// Most accounts are not allowed to make links, and the error is then `Unsupported`.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let folder = link.parent().unwrap_or(link);
    let make = if folder.join(target).is_dir() { symlink_dir } else { symlink_file };
    make(target, link).map_err(|cause| match cause.raw_os_error() {
        Some(PRIVILEGE_NOT_HELD) => io::Error::new(io::ErrorKind::Unsupported, cause),
        _ => cause,
    })
}

/// Some file systems do not remove a read-only file, and all of git's objects are read-only.
#[expect(clippy::permissions_set_readonly_false, reason = "on Windows it gives nobody else access")]
pub fn allow_removal(entry: &fs::DirEntry) {
    if let Ok(metadata) = entry.metadata()
        && metadata.is_file()
    {
        let mut permissions = metadata.permissions();
        permissions.set_readonly(false);
        let _ = fs::set_permissions(entry.path(), permissions);
    }
}

/// `text` with its paths as Git's shell writes them, so that `C:\a`, `c:/a` and `/c/a` are all the same.
pub fn in_unix_form(text: &str) -> String {
    static DRIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b([A-Za-z]):/").expect("the pattern is valid"));
    let as_folder = |drive: &Captures| format!("/{}/", drive[1].to_lowercase());
    DRIVE.replace_all(&text.replace('\\', "/"), as_folder).into_owned()
}
