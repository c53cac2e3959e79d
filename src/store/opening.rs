//! Opens and closes the store's file, and never changes one that is damaged or is from a newer version.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::integrity::IntegrityStamp;
use crate::error::{Error, ErrorKind, Result};
use crate::files::{self, Access};

/// Applied in order. The database's `user_version` says how many it has had. Never edit a released one.
const MIGRATIONS: [&str; 7] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
    include_str!("migrations/6.sql"),
    include_str!("migrations/7.sql"),
];
/// The migrations after these only add tables.
const NEEDED_TO_READ: usize = 5;
/// Without this setting, closing moves SQLite's log into the file.
const LEAVE_ON_CLOSE: DbConfig = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

/// Where SQLite keeps what it needs to undo a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Journal {
    OnDisk,
    /// For making room on a full disk. A crash in the middle of a change can then damage the store.
    InMemory,
}

pub fn open(folder: &Path, path: &Path, journal: Journal) -> Result<Connection> {
    let failed = |cause| failure(path, &cause);
    let lock = prepare(folder, path);
    let connection = match &lock {
        Ok(_) => Connection::open(path),
        Err(_) if path.exists() => open_to_read(path),
        Err(cause) => return Err(Error::writing(folder)(cause)),
    };
    let mut connection = connection.map_err(failed)?;
    if journal == Journal::InMemory {
        // With an exclusive lock, SQLite needs no index of its log on disk.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE").map_err(failed)?;
    }
    let version = inspect(&connection, path).map_err(failed)??;
    let can_grow = configure(&connection, journal).map_err(failed)?;
    if can_grow || version < NEEDED_TO_READ {
        migrate(&mut connection, version).map_err(failed)?;
    } else {
        add_temporary_tables(&connection, version).map_err(failed)?;
    }
    Ok(connection)
}

pub fn close(connection: Connection, path: &Path, is_undamaged: bool) {
    let _ = connection.set_db_config(LEAVE_ON_CLOSE, !is_undamaged);
    drop(connection);
    if is_undamaged { IntegrityStamp::of(path).renew() } else { IntegrityStamp::of(path).remove() }
}

/// Creates the folder and the file. Returns the lock to hold while the store is being opened.
fn prepare(folder: &Path, path: &Path) -> io::Result<File> {
    files::create_folder(folder, Access::OwnerOnly)?;
    // SQLite does not wait for other processes when it switches a new file to WAL, so they wait here.
    // Nothing here is written through a link, which a repository could have brought.
    let lock = File::options().append(true).create(true).open(folder.join("open.lock"))?;
    let _ = lock.lock();
    // A kill or a full disk can have left either of these empty.
    let is_missing_or_empty = |file: &Path| !file.metadata().is_ok_and(|file| file.len() > 0);
    if is_missing_or_empty(&folder.join(".gitignore")) {
        files::replace(&folder.join(".gitignore"), b"*\n", Access::Shared)?;
    }
    if !path.exists() {
        File::create_new(path)?;
    }
    if is_missing_or_empty(path) {
        // Transcripts can hold whatever the fixtures did.
        files::set_mode(path, 0o600)?;
    }
    Ok(lock)
}

/// For a folder that cannot be written, where SQLite cannot start the log that it wants even to read.
fn open_to_read(path: &Path) -> rusqlite::Result<Connection> {
    let has_log = path.with_extension("sqlite-wal").exists();
    let escaped = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let address = format!("file:{escaped}?immutable={}", !has_log);
    Connection::open_with_flags(address, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

/// Returns how many migrations the store has had, or the reason why it must not be used.
fn inspect(connection: &Connection, path: &Path) -> rusqlite::Result<Result<usize>> {
    connection.set_db_config(LEAVE_ON_CLOSE, true)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    let query = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    let (version, tables): (i64, i64) =
        connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let version = match usize::try_from(version) {
        Ok(newer) if newer > MIGRATIONS.len() => {
            let message = format!(
                "{} was written by a newer skillgate, so this version does not use or change it",
                files::shown(path)
            );
            return Ok(Err(Error::new(ErrorKind::Storage, message).hint("upgrade skillgate")));
        }
        Ok(version) if version > 0 || tables == 0 => version,
        _ => return Ok(Err(damaged(path, "it is not a store of runs"))),
    };
    if !IntegrityStamp::of(path).is_intact() {
        let found: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if found != "ok" {
            return Ok(Err(damaged(path, found.lines().last().unwrap_or_default())));
        }
    }
    Ok(Ok(version))
}

/// Returns whether new tables can be written to the file.
fn configure(connection: &Connection, journal: Journal) -> rusqlite::Result<bool> {
    if connection.is_readonly("main")? {
        connection.execute_batch("PRAGMA temp_store = MEMORY")?;
        return Ok(false);
    }
    connection.execute_batch(match journal {
        Journal::OnDisk => "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
        Journal::InMemory => "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY",
    })?;
    connection.execute_batch("PRAGMA foreign_keys = ON")?;
    Ok(journal == Journal::OnDisk)
}

fn add_temporary_tables(connection: &Connection, version: usize) -> rusqlite::Result<()> {
    for migration in &MIGRATIONS[version..] {
        connection.execute_batch(&migration.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
    }
    Ok(())
}

fn migrate(connection: &mut Connection, version: usize) -> rusqlite::Result<()> {
    for (done, migration) in (1_u32..).zip(MIGRATIONS).skip(version) {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? < done {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done)?;
        }
        transaction.commit()?;
    }
    Ok(())
}

pub fn is_damage(cause: &rusqlite::Error) -> bool {
    matches!(cause.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

fn damaged(path: &Path, how: &str) -> Error {
    let path = files::shown(path);
    Error::new(
        ErrorKind::Storage,
        format!("the store {path} is damaged ({how}), so skillgate does not use or change it"),
    )
    .hint("move it and its -wal file, if there is one, to another folder; skillgate then creates a new store")
}

pub fn failure(path: &Path, cause: &rusqlite::Error) -> Error {
    if is_damage(cause) {
        return damaged(path, &cause.to_string());
    }
    let hint = if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
        "another program has locked it; run this command again when that program has finished"
    } else {
        "make sure that you can write to the folder, and that its disk has free space"
    };
    Error::new(ErrorKind::Storage, format!("cannot use the store {}: {cause}", files::shown(path))).hint(hint)
}
