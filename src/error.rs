//! Why skillgate could not do or could not score something. A skill's failure is not an error.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Severity};
use crate::text::count;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    InvalidInput,
    AgentUnavailable,
    JudgeUnavailable,
    Timeout,
    Cancelled,
    Storage,
    Internal,
}

/// Why something could not be run or scored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
    /// The same step in the local UI, if the UI has a field or a button for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ui_hint: Option<Box<str>>,
    /// The provider's full error message. It is kept only with `--verbose`.
    pub upstream: Option<String>,
    /// The errors in the user's files, if those are the cause.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub diagnostics: Box<[Diagnostic]>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error { kind, message, hint: None, ui_hint: None, upstream: None, diagnostics: Box::default() }
    }

    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::InvalidInput, message)
    }

    pub fn bug(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Internal, message).hint("this is a bug in skillgate; please report it")
    }

    pub fn hint(self, hint: impl Into<String>) -> Error {
        Error { hint: Some(hint.into()), ui_hint: None, ..self }
    }

    /// Call this after a `hint` that names a flag or a command. The UI shows this hint instead.
    pub fn ui_hint(self, hint: impl Into<Box<str>>) -> Error {
        Error { ui_hint: Some(hint.into()), ..self }
    }

    /// Replaces the hint with the one for the UI, if there is one.
    pub fn use_ui_hint(&mut self) {
        if let Some(hint) = self.ui_hint.take() {
            self.hint = Some(hint.into());
        }
    }

    /// A copy for a page of the UI.
    pub fn in_ui(&self) -> Error {
        let mut error = self.clone();
        error.use_ui_hint();
        error
    }

    /// The error for a pack or a settings file that has errors.
    pub fn faults(subject: &str, diagnostics: Vec<Diagnostic>) -> Error {
        let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        let message = match (errors.next(), errors.count()) {
            (Some(first), 0) => format!("{}:{}: {}", first.file, first.line, first.message),
            (Some(first), more) => {
                let all = count(more + 1, "error");
                format!(
                    "{subject} has {all}; the first is at {}:{}: {}",
                    first.file, first.line, first.message
                )
            }
            (None, _) => format!("{subject} cannot be read"),
        };
        Error { diagnostics: diagnostics.into(), ..Error::invalid(message) }
    }

    /// For `map_err` on a failed read of something that the user named.
    pub fn reading<E: fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
        move |cause| {
            Error::invalid(format!("cannot read {}: {cause}", path.display()))
                .hint("check the path and its permissions")
        }
    }

    /// For `map_err` on a failed write.
    pub fn writing<E: fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
        move |cause| {
            Error::new(ErrorKind::Storage, format!("cannot write {}: {cause}", path.display()))
                .hint("check the folder's permissions and the free space on its disk")
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, "; {hint}"),
            None => Ok(()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Error {
        Error::bug(format!("cannot convert a record: {cause}"))
    }
}
