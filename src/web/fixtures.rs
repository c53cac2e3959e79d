//! The files that the form of a case offers, and uploading one more.

use std::collections::BTreeSet;
use std::path::Path;

use axum::body::{self, Body};
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::Shared;
use super::form::Query;
use crate::error::Error;
use crate::files;
use crate::ignored::Ignored;
use crate::pack::{GOLDENS, Pack};
use crate::scaffold::{self, FIXTURES};

pub const MAX_UPLOAD_MIB: usize = 8;
/// A longer list would not help. The user can still type any path.
const MAX_OFFERED: usize = 500;

/// The paths are relative to the pack.
#[derive(Default)]
pub struct PackFiles {
    /// This includes folders.
    pub fixtures: Vec<String>,
    pub goldens: Vec<String>,
}

impl PackFiles {
    /// The lists are empty if the pack cannot be read. Saving the form reports that error.
    pub fn of(folder: &Path) -> PackFiles {
        let Ok(pack) = Pack::read(folder) else { return PackFiles::default() };
        // Paths are sorted by depth, so that a large folder does not push the others out of the list.
        let mut by_depth: BTreeSet<(usize, &str)> = BTreeSet::new();
        for (path, _) in pack.files.within(FIXTURES) {
            let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            by_depth.extend(ends.map(|end| &path[..end]).enumerate());
        }
        let paths = by_depth.into_iter().map(|(_, path)| path);
        let paths = paths.filter(|path| Ignored::along(path).next().is_none());
        let mut fixtures: Vec<String> =
            paths.take(MAX_OFFERED).map(|path| files::join(FIXTURES, path)).collect();
        fixtures.sort();
        let goldens =
            pack.files.within(GOLDENS).take(MAX_OFFERED).map(|(path, _)| files::join(GOLDENS, path));
        PackFiles { fixtures, goldens: goldens.collect() }
    }
}

#[derive(Deserialize)]
pub struct Upload {
    pack: String,
    name: String,
}

/// The body is the file. The answer is text for the page's script: the file's path in the pack, or why it was refused.
pub async fn upload(State(app): Shared, Query(upload): Query<Upload>, file: Body) -> (StatusCode, String) {
    let added = match body::to_bytes(file, MAX_UPLOAD_MIB << 20).await {
        Ok(bytes) => app
            .pack(&upload.pack)
            .and_then(|folder| scaffold::add_fixture(&folder, &upload.name, bytes.to_vec())),
        Err(_) => Err(Error::invalid(format!(
            "{} is over {MAX_UPLOAD_MIB} MiB, or its upload was interrupted",
            upload.name
        ))
        .hint(format!("copy it into {FIXTURES}/ yourself"))),
    };
    match added {
        Ok(path) => (StatusCode::OK, path),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()),
    }
}
