//! Names, modes, owners, times and special files, as Unix has them.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::Kind;

/// A name as text. A byte that is not UTF-8 becomes a NUL, which no name can hold, and two hex digits.
pub fn encode_name(name: &OsStr) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\0{byte:02x}");
        }
    }
    text
}

pub fn decode_name(text: &str) -> OsString {
    let mut parts = text.split('\0');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).unwrap_or_default();
        // Only bytes outside ASCII are encoded like this. A stored path must not hide a `/` or a `.` this way.
        bytes.push(u8::from_str_radix(digits, 16).unwrap_or(0) | 0x80);
        bytes.extend(rest.as_bytes());
    }
    OsString::from_vec(bytes)
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    crate::files::set_mode(path, mode)
}

pub fn modified(metadata: &Metadata) -> (i64, u32) {
    (metadata.mtime(), u32::try_from(metadata.mtime_nsec()).unwrap_or(0))
}

pub fn set_modified(path: &Path, (seconds, nanoseconds): (i64, u32)) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: nanoseconds.into() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

#[expect(clippy::unnecessary_wraps, reason = "Windows has no such ids")]
pub fn owner(metadata: &Metadata) -> Option<(u32, u32)> {
    Some((metadata.uid(), metadata.gid()))
}

/// The folder above `root` is new, so it shows which group a new file gets.
pub fn usual_owner(root: &Path) -> Option<(u32, u32)> {
    owner(&fs::metadata(root.parent()?).ok()?)
}

pub fn set_owner(path: &Path, (user, group): (u32, u32)) -> io::Result<()> {
    std::os::unix::fs::lchown(path, Some(user), Some(group))
}

/// What the names of a file have in common, if it has several.
pub fn hard_link_id(metadata: &Metadata) -> Option<(u64, u64)> {
    (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
}

pub fn special_kind(metadata: &Metadata) -> Kind {
    if metadata.file_type().is_fifo() {
        Kind::Pipe
    } else if metadata.file_type().is_socket() {
        Kind::Socket
    } else {
        Kind::Device
    }
}

/// This runs `mkfifo`, since Rust has no safe call for it that also works on macOS.
pub fn create_pipe(path: &Path) -> io::Result<()> {
    let made = Command::new("mkfifo").arg(path).output()?;
    if made.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&made.stderr))) }
}

pub fn create_socket(path: &Path) -> io::Result<()> {
    UnixListener::bind(path).map(drop)
}
