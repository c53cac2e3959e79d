//! Which files a model may put into a workspace.

use serde::Deserialize;

use crate::files;
use crate::ignored::Ignored;

const MAX_FILES: usize = 5;
const MAX_BYTES: usize = 16 << 10;
const MAX_PATH: usize = 100;
/// An agent, or the runtime that it is built on, reads these as settings or instructions. `head` makes a
/// folder a git repository with settings of its own. Hidden names are refused too.
const SETTINGS: [&str; 10] = [
    "skill.md",
    "claude.md",
    "claude.local.md",
    "agents.md",
    "agents.override.md",
    "gemini.md",
    "opencode.json",
    "opencode.jsonc",
    "bunfig.toml",
    "head",
];
/// Windows looks for a program in the current folder first.
const PROGRAM_ENDINGS: [&str; 4] = [".bat", ".cmd", ".com", ".exe"];
/// On Windows these are names of devices, with any extension.
const DEVICES: [&str; 4] = ["con", "prn", "aux", "nul"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The path in the workspace.
    pub path: String,
    pub content: String,
}

/// The error says why the files are refused.
pub fn check(all: &[File]) -> Result<(), String> {
    if all.len() > MAX_FILES {
        return Err(format!("it is over the limit of {MAX_FILES} fixtures"));
    }
    for (at, file) in all.iter().enumerate() {
        if let Some(reason) = why_refused(file, &all[..at]) {
            return Err(format!("the fixture `{}` {reason}", crate::text::one_line(&file.path, MAX_PATH)));
        }
    }
    Ok(())
}

fn why_refused(file: &File, earlier: &[File]) -> Option<&'static str> {
    // Some file systems ignore the case of letters.
    let path = file.path.to_lowercase();
    let clashes = |other: &File| {
        let other = other.path.to_lowercase();
        files::below(&path, &other).or(files::below(&other, &path)).is_some()
    };
    let is_hidden = |name: &str| name.starts_with('.') && name != "." && name != "..";
    if path.split('/').any(is_hidden) {
        Some("is hidden, and agents may read a hidden file as settings")
    } else if path.len() > MAX_PATH || !file.path.split('/').all(is_plain) {
        Some("is not a simple path inside the workspace")
    } else if path.split('/').any(|name| SETTINGS.contains(&name) || Ignored::of(name).is_some()) {
        Some("has a name that agents or their tools treat specially")
    } else if PROGRAM_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        Some("has the name of a program")
    } else if files::below(&path, "output").is_some() {
        Some("is in output/, where only the agent may write")
    } else if earlier.iter().any(clashes) {
        Some("has the same path as another fixture")
    } else if file.content.len() > MAX_BYTES {
        Some("is over the limit of 16 KiB")
    } else {
        None
    }
}

/// Whether this is one name that is not hidden, and means the same on every system.
fn is_plain(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    let is_port = stem.len() == 4 && ["com", "lpt"].contains(&stem.trim_end_matches(char::is_numeric));
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !name.ends_with('.')
        && !is_port
        && !DEVICES.contains(&stem.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_is_visible_and_the_same_on_every_system() {
        for name in ["data.csv", "_notes", "common.txt", "com.txt", "2024-01.log"] {
            assert!(is_plain(name), "{name}");
        }
        for name in ["", "..", ".env", "-rf", "a b", "a.", "NUL.txt", "com1", "é.txt", "a\\b"] {
            assert!(!is_plain(name), "{name}");
        }
    }
}
