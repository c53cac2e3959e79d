//! Which installed skills the argument of `--rollback` or `--status` means.

use std::path::{Path, PathBuf};

use super::target::resolve;
use crate::pack::{self, Pack};

/// A pack, a library or a skill's name. The pack may be broken or gone by now.
pub struct Selector {
    folder: PathBuf,
    is_library: bool,
    /// The argument is not a folder, so it may be a skill's name.
    word: Option<String>,
    /// What the pack in that folder calls its skill.
    skill: Option<String>,
}

impl Selector {
    pub fn new(path: &Path) -> Selector {
        let Ok(folder) = pack::folder(path) else {
            let word = Some(path.display().to_string());
            return Selector { folder: resolve(path), is_library: false, word, skill: None };
        };
        let is_library = !pack::is_pack(&folder);
        let pack = if is_library { None } else { Pack::read(&folder).ok() };
        Selector { folder, is_library, word: None, skill: pack.map(|pack| pack.skill.name) }
    }

    /// Whether it selects this installed skill, which a deploy took from the folder `pack`.
    pub fn selects(&self, skill: &str, pack: &Path) -> bool {
        let has_moved = self.skill.as_deref() == Some(skill) && !pack.exists();
        pack == self.folder
            || (self.is_library && pack.starts_with(&self.folder))
            || self.word.as_deref() == Some(skill)
            || has_moved
    }

    /// Whether it has the name of this installed skill, wherever that came from.
    pub fn is_called(&self, skill: &str) -> bool {
        self.word.as_deref() == Some(skill) || self.skill.as_deref() == Some(skill)
    }
}
