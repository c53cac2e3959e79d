//! A file that a trial changed, as the judge and the reports see it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created,
    Modified,
    Deleted,
    /// The agent's answer. skillgate saved it as a file, because the agent left output/ empty.
    Answer,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Change::Created => "created",
            Change::Modified => "modified",
            Change::Deleted => "deleted",
            Change::Answer => "saved from the answer",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    /// The path, relative to the workspace.
    pub path: String,
    pub change: Change,
    pub size: u64,
    pub executable: bool,
    pub content: Content,
    /// The SHA-256 of its bytes, if the store keeps them under that name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl ChangedFile {
    pub fn new(path: &str, change: Change, content: Content) -> ChangedFile {
        ChangedFile { path: path.to_owned(), change, size: 0, executable: false, content, digest: None }
    }
}

/// The folders and links of a workspace, which a verifier may look for.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Layout {
    pub empty_folders: BTreeSet<String>,
    /// The links that stay in the workspace, each with its target from the link's folder.
    pub links: BTreeMap<String, String>,
    /// The repository that every workspace starts with was removed.
    #[serde(default)]
    pub no_repository: bool,
}

impl Layout {
    pub(super) fn is_empty(&self) -> bool {
        self.empty_folders.is_empty() && self.links.is_empty() && !self.no_repository
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Content {
    Text {
        text: String,
    },
    Binary {
        base64: String,
    },
    /// A PDF, DOCX, XLSX or PPTX file, with the text read from it.
    Document {
        base64: String,
        text: String,
        pages: Option<usize>,
    },
    /// The agent made something invalid, such as a broken PDF, a pipe, or a link out of the workspace.
    Invalid {
        cause: String,
    },
    /// It may be valid, but skillgate could not read or keep it.
    Unread {
        cause: String,
    },
}

impl Content {
    pub fn of(bytes: Vec<u8>) -> Content {
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Content::Text { text },
            Ok(text) => Content::Binary { base64: BASE64_STANDARD.encode(text) },
            Err(bytes) => Content::Binary { base64: BASE64_STANDARD.encode(bytes.as_bytes()) },
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Content::Text { text } | Content::Document { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Content::Text { text } => Some(text.as_bytes().into()),
            Content::Binary { base64 } | Content::Document { base64, .. } => {
                BASE64_STANDARD.decode(base64).ok().map(Cow::Owned)
            }
            Content::Invalid { .. } | Content::Unread { .. } => None,
        }
    }

    pub fn has_bytes(&self) -> bool {
        !matches!(self, Content::Invalid { .. } | Content::Unread { .. })
    }

    /// Keeps only its kind, and the text that was read from a document.
    pub fn drop_bytes(&mut self) {
        match self {
            Content::Text { text: bytes }
            | Content::Binary { base64: bytes }
            | Content::Document { base64: bytes, .. } => {
                *bytes = String::new();
            }
            Content::Invalid { .. } | Content::Unread { .. } => {}
        }
    }

    /// The reverse of [`Content::drop_bytes`].
    pub fn put_bytes(&mut self, bytes: Vec<u8>) {
        if let Content::Document { base64, .. } = self {
            *base64 = BASE64_STANDARD.encode(bytes);
        } else {
            *self = Content::of(bytes);
        }
    }

    /// Keeps only the start of a binary file, which is enough to detect its type.
    pub fn keep_start(&mut self) {
        if let Content::Binary { base64 } = self {
            *base64 = start(base64).to_owned();
        }
    }

    /// The media type of a binary file, told by its first bytes. `None` if it may be text in another encoding.
    pub fn media_type(&self) -> Option<&'static str> {
        let Content::Binary { base64 } = self else { return None };
        let bytes = BASE64_STANDARD.decode(start(base64)).ok()?;
        if encoding_rs::Encoding::for_bom(&bytes).is_some() {
            return None;
        }
        match infer::get(&bytes) {
            Some(known) if known.matcher_type() != infer::MatcherType::Text => Some(known.mime_type()),
            _ => bytes.iter().any(|byte| *byte < b'\t').then_some("application/octet-stream"),
        }
    }

    /// The format and base64 data of a PNG, JPEG, GIF or WebP image.
    pub fn image(&self) -> Option<(&'static str, &str)> {
        let Content::Binary { base64 } = self else { return None };
        let format = self.media_type()?.strip_prefix("image/")?;
        ["png", "jpeg", "gif", "webp"].contains(&format).then_some((format, base64))
    }
}

/// The first 3 KiB of what a base64 text holds.
fn start(base64: &str) -> &str {
    base64.get(..4096).unwrap_or(base64)
}
