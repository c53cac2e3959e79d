//! Records the size and time of the store's file when skillgate last closed it undamaged.
//!
//! SQLite goes on writing to a file that is damaged in a part that it has not read, and reading all of a
//! large store at each opening would be slow. So that is done only when something else has touched the file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files::{self, Access};

#[derive(Debug)]
pub struct IntegrityStamp {
    store: PathBuf,
    file: PathBuf,
}

impl IntegrityStamp {
    pub fn of(store: &Path) -> IntegrityStamp {
        IntegrityStamp { store: store.to_owned(), file: store.with_extension("seal") }
    }

    fn current(&self) -> Option<String> {
        let now = fs::metadata(&self.store).ok()?;
        Some(format!("{} {:?}\n", now.len(), now.modified().ok()?))
    }

    pub fn is_intact(&self) -> bool {
        self.file.is_file()
            && fs::read_to_string(&self.file).is_ok_and(|stamped| Some(stamped) == self.current())
    }

    /// A stamp that cannot be written only means that the whole store is read again.
    pub fn renew(&self) {
        if !self.is_intact()
            && let Some(stamp) = self.current()
        {
            let _ = files::replace(&self.file, stamp.as_bytes(), Access::Shared);
        }
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.file);
    }
}
