//! Runs, evidence and grades, in one SQLite file that several checks can use at once.

mod comparisons;
mod evidence;
mod mutations;
mod notes;
mod runs;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, TransactionBehavior};
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};
use crate::files::{self, Access};

pub use evidence::{Label, Typical};
pub use notes::Notes;
pub use runs::{Heading, Pruned};

/// Applied in order. The database's `user_version` says how many it has had. Never edit a released one.
const MIGRATIONS: [&str; 5] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
];
const FILE: &str = "runs.sqlite";

#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    /// Opens the store in `folder`, creating it if need be.
    pub fn open(folder: &Path) -> Result<Store> {
        let prepare = || {
            files::create_folder(folder, Access::OwnerOnly)?;
            if !folder.join(".gitignore").exists() {
                fs::write(folder.join(".gitignore"), "*\n")?;
            }
            // SQLite does not wait its turn when it switches a new file to WAL, so openers queue here.
            let lock = File::create(folder.join("open.lock"))?;
            let _ = lock.lock();
            std::io::Result::Ok(lock)
        };
        let _turn = prepare().map_err(Error::writing(folder))?;
        let path = folder.join(FILE);
        let is_new = !path.exists();
        let connection = Connection::open(&path).map_err(|cause| failure(&path, &cause))?;
        if is_new {
            // Transcripts can hold whatever the fixtures did.
            files::set_mode(&path, 0o600).map_err(Error::writing(&path))?;
        }
        let store = Store { path, connection: Mutex::new(connection) };
        store.migrate()?;
        Ok(store)
    }

    /// For commands that only read: no store is made where there is none.
    pub fn existing(folder: &Path) -> Result<Option<Store>> {
        folder.join(FILE).exists().then(|| Store::open(folder)).transpose()
    }

    fn migrate(&self) -> Result<()> {
        let version = |connection: &Connection| {
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        };
        let found = self.with(|connection| {
            connection.busy_timeout(Duration::from_secs(30))?;
            version(connection)
        })? as usize;
        if found > MIGRATIONS.len() {
            let message = format!(
                "{} was written by a newer skillgate, and is left as it is",
                files::shown(&self.path)
            );
            return Err(Error::new(ErrorKind::Storage, message).hint("upgrade skillgate"));
        }
        self.with(|connection| {
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON",
            )?;
            for (done, migration) in (1_u32..).zip(MIGRATIONS).skip(found) {
                let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
                if version(&transaction)? < done {
                    transaction.execute_batch(migration)?;
                    transaction.pragma_update(None, "user_version", done)?;
                }
                transaction.commit()?;
            }
            Ok(())
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|cause| failure(&self.path, &cause))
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

    /// The document whose id is or starts with `id`, or for `latest` the newest.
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
            return Err(Error::invalid(format!("more than one id starts with `{id}`")).hint(hint));
        }
        Ok(found.pop())
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        serde_json::from_str(text).map_err(|cause| {
            Error::new(
                ErrorKind::Storage,
                format!("a record in {} cannot be read: {cause}", files::shown(&self.path)),
            )
            .hint("upgrade skillgate if a newer one wrote it")
        })
    }
}

fn failure(path: &Path, cause: &rusqlite::Error) -> Error {
    let hint = match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "it is damaged and is left as it is; move it away to start a new one"
        }
        Some(ErrorCode::DatabaseBusy) => "another program is holding it; run this again",
        _ => "check the folder's permissions and the free space on its disk",
    };
    Error::new(ErrorKind::Storage, format!("cannot use the store {}: {cause}", files::shown(path))).hint(hint)
}
