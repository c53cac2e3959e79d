//! Why a path that a check names cannot be used.

use std::fmt;

use crate::files;

#[derive(Debug)]
pub enum PathError {
    /// It leaves the workspace. This holds the path as it was written.
    Escapes(String),
    /// This holds the message.
    Invalid(String),
}

/// A path in the workspace, in its normal form.
pub fn in_workspace(written: &str) -> Result<String, PathError> {
    files::confine(written.trim()).ok_or_else(|| PathError::Escapes(written.to_owned()))
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PathError::Escapes(path) => write!(f, "`{path}` is outside the workspace"),
            PathError::Invalid(message) => f.write_str(message),
        }
    }
}
