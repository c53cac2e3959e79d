//! What a case asks of an answer with claims and citations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path_error::{PathError, in_workspace};
use crate::pack::validation::non_blank;

/// The rules for an answer of the form
/// `{"status", "answer", "claims": [{"text", "citations": [{"file", "line"}]}]}`.
/// The skill or the prompt must ask for that form. Cited paths start at the workspace.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Grounding {
    pub status: AnswerStatus,
    /// Each must be on a cited line, ignoring case, if the status is `answered`.
    pub required_symbols: Vec<String>,
    /// Each must be cited, if the status is `answered`.
    pub required_files: Vec<String>,
    /// Neither the answer nor a claim may contain any of these, ignoring case.
    pub forbidden_claims: Vec<String>,
}

impl Grounding {
    /// Blank symbols and claims are dropped.
    pub fn new(
        status: AnswerStatus,
        required_symbols: &[String],
        required_files: &[String],
        forbidden_claims: &[String],
    ) -> Result<Grounding, PathError> {
        let confined = non_blank(required_files).into_iter().map(|path| in_workspace(&path));
        Ok(Grounding {
            status,
            required_symbols: non_blank(required_symbols),
            required_files: confined.collect::<Result<_, _>>()?,
            forbidden_claims: non_blank(forbidden_claims),
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerStatus {
    #[default]
    Answered,
    InsufficientEvidence,
    Refused,
}

impl AnswerStatus {
    pub fn new(name: &str) -> Result<AnswerStatus, String> {
        [AnswerStatus::Answered, AnswerStatus::InsufficientEvidence, AnswerStatus::Refused]
            .into_iter()
            .find(|status| status.name() == name)
            .ok_or_else(|| format!("`{name}` is not answered, insufficient_evidence or refused"))
    }

    pub fn name(self) -> &'static str {
        match self {
            AnswerStatus::Answered => "answered",
            AnswerStatus::InsufficientEvidence => "insufficient_evidence",
            AnswerStatus::Refused => "refused",
        }
    }
}
