//! Reads back a result that was saved as JSON.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::alone;
use crate::error::{Error, Result};
use crate::record::{Library, SCHEMA};
use crate::text;

/// Reads a summary.json, of a pack or of a library.
pub fn read(path: &Path) -> Result<Library> {
    let document = read_json(path)?;
    let read = match document.get("runs") {
        Some(_) => serde_json::from_value(document),
        None => serde_json::from_value(document).map(alone),
    };
    read.map_err(|cause| {
        Error::invalid(format!("{} is not a skillgate result: {cause}", path.display()))
            .hint("use the summary.json that `skillgate check --output DIR` writes, or the output of `skillgate check --json`")
    })
}

/// Reads the output of `compare --json` or `mutate --json`. Returns `None` if the document has no field with the name in `id`.
pub fn read_experiment<T: DeserializeOwned>(path: &Path, id: &str) -> Result<Option<T>> {
    let document = read_json(path)?;
    let result = document.get(id).is_some().then(|| serde_json::from_value(document));
    result.transpose().map_err(Error::reading(path))
}

pub(super) fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    let unusable = |cause: String| {
        Error::invalid(format!("{} {cause}", path.display()))
            .hint("use a JSON file that skillgate wrote, and do not edit it")
    };
    let text = text::decode(&bytes).ok_or_else(|| unusable("is not text".to_owned()))?;
    let document: Value =
        serde_json::from_str(&text).map_err(|cause| unusable(format!("is not JSON: {cause}")))?;
    if document["schema"].as_u64().is_some_and(|schema| schema > SCHEMA.into()) {
        let message = format!("{} was written by a newer skillgate", path.display());
        return Err(Error::invalid(message).hint("upgrade skillgate"));
    }
    Ok(document)
}
