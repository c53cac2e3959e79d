//! Runs, evidence and grades, in one SQLite file that several skillgate processes can use at once.
//!
//! An error here never changes a verdict. The run is then reported with a note that it may not be stored.

mod comparisons;
mod evidence;
mod facts;
mod integrity;
mod mutations;
mod notes;
mod opening;
mod outcomes;
mod prune;
mod runs;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::snapshot::Objects;

pub use evidence::{Label, NewEvidence, Typical};
pub use notes::Notes;
use opening::{Journal, failure, is_damage};
pub use prune::{Keep, prune};
pub use runs::Heading;

const FILE: &str = "runs.sqlite";

#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    /// `None` only while it is dropped.
    connection: Mutex<Option<Connection>>,
    /// Once this is set, nothing more is read or written.
    damage: OnceLock<Error>,
}

impl Store {
    /// Opens the store in `folder`, and creates it if it is missing.
    pub fn open(folder: &Path) -> Result<Store> {
        Store::open_with(folder, Journal::OnDisk)
    }

    fn open_with(folder: &Path, journal: Journal) -> Result<Store> {
        let path = folder.join(FILE);
        let connection = opening::open(folder, &path, journal)?;
        Ok(Store { path, connection: Mutex::new(Some(connection)), damage: OnceLock::new() })
    }

    /// For commands that only read. This does not create a missing store.
    pub fn existing(folder: &Path) -> Result<Option<Store>> {
        folder.join(FILE).exists().then(|| Store::open(folder)).transpose()
    }

    /// The contents of the trials' files. The folder's name starts with the file's, so that one pattern copies both.
    pub fn objects(&self) -> Objects {
        Objects::at(self.path.with_extension("sqlite-files"))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = self.damage.get() {
            return Err(error.clone());
        }
        let connection = connection.as_mut().expect("it is open until it is dropped");
        work(connection).map_err(|cause| {
            if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
                // The other program may keep its lock, and every later trial would then wait just as long.
                let _ = connection.busy_timeout(Duration::ZERO);
            }
            let error = failure(&self.path, &cause);
            if is_damage(&cause) {
                let _ = self.damage.set(error.clone());
            }
            error
        })
    }

    /// The JSON in the first column of the first row.
    fn document<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Option<T>> {
        let text: Option<String> = self.with(|connection| {
            connection.prepare_cached(query)?.query_row(parameters, |row| row.get(0)).optional()
        })?;
        text.map(|text| self.parse(&text)).transpose()
    }

    fn documents<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.with(|connection| {
            let parse = |row: &Row| Ok(self.parse(row.get_ref(0)?.as_str()?));
            connection.prepare_cached(query)?.query_map(parameters, parse)?.collect()
        })?
    }

    /// The document whose id starts with `id`. The id `latest` means the newest.
    fn by_id<T: DeserializeOwned>(&self, table: &str, id: &str, hint: &str) -> Result<Option<T>> {
        let mut found = match id {
            "latest" => {
                self.documents(&format!("SELECT document FROM {table} ORDER BY sequence DESC LIMIT 1"), [])?
            }
            "" => Vec::new(),
            // Ids are hex, so `g` sorts after whatever can follow.
            _ => self.documents(
                &format!("SELECT document FROM {table} WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2"),
                [id],
            )?,
        };
        if found.len() > 1 {
            return Err(Error::invalid(format!("more than one id starts with `{id}`"))
                .hint(hint)
                .ui_hint("give the whole id"));
        }
        Ok(found.pop())
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        serde_json::from_str(text).map_err(|cause| {
            Error::new(
                ErrorKind::Storage,
                format!("a record in {} cannot be read: {cause}", files::shown(&self.path)),
            )
            .hint("a newer version of skillgate may have written it; upgrade skillgate")
        })
    }
}

/// A value as JSON, for use inside a transaction.
fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            opening::close(connection, &self.path, self.damage.get().is_none());
        }
    }
}
