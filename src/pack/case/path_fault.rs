//! Why a path that a check names cannot be used.

use std::fmt;

use crate::files;

#[derive(Debug)]
pub enum PathFault {
    /// It leaves the workspace. This holds the path as it was written.
    Escapes(String),
    /// This holds the message.
    Invalid(String),
}

/// A path in the workspace, in its normal form.
pub fn in_workspace(written: &str) -> Result<String, PathFault> {
    files::confine(written.trim()).ok_or_else(|| PathFault::Escapes(written.to_owned()))
}

impl fmt::Display for PathFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PathFault::Escapes(path) => write!(f, "`{path}` is outside the workspace"),
            PathFault::Invalid(message) => f.write_str(message),
        }
    }
}
