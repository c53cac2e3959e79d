//! What evidence keeps of a file.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::document::{self, Extras, Format, Reading};
use crate::record::Content;
use crate::tree::Blob;

/// The largest file that a check can read. It also limits the answer, which is cut off past this size.
pub const MAX_FILE: u64 = 16 << 20;

pub fn too_large(what: &str) -> Content {
    Content::Unread { cause: format!("{what} is over the limit of 16 MiB for one file") }
}

pub fn reader_failed() -> Content {
    Content::Unread { cause: "the document reader crashed, timed out or could not start".to_owned() }
}

pub fn of_answer(answer: &str) -> Content {
    if answer.len() as u64 > MAX_FILE { too_large("it") } else { Content::Text { text: answer.to_owned() } }
}

/// The content of one of the pack's own files.
pub async fn read(path: &str, blob: &Blob) -> Content {
    if blob.size > MAX_FILE {
        return too_large("it");
    }
    match blob.read() {
        Ok(bytes) => interpret(path, bytes).await.unwrap_or_else(reader_failed),
        Err(error) => Content::Unread { cause: error.to_string() },
    }
}

/// A file's content, with the text read out of it if it is a document. `None` if the reader failed.
pub async fn interpret(path: &str, bytes: Vec<u8>) -> Option<Content> {
    let Some(format) = Format::of(path) else { return Some(Content::of(bytes)) };
    if bytes.is_empty() {
        return Some(Content::Invalid { cause: "it is empty".to_owned() });
    }
    Some(match document::read(format, &bytes).await? {
        Reading::Text { text, .. } if text.len() as u64 > MAX_FILE => too_large("its text"),
        Reading::Text { text, pages } => {
            Content::Document { base64: BASE64_STANDARD.encode(bytes), text, pages }
        }
        Reading::Invalid(cause) => Content::Invalid { cause },
        Reading::Unreadable(cause) => Content::Unread { cause },
    })
}

/// What the file at `path` holds outside its main text. `None` if that cannot be read.
pub async fn read_extras(path: &str, content: &Content) -> Option<Extras> {
    let (Some(format), Content::Document { .. }) = (Format::of(path), content) else {
        return Some(Extras::default());
    };
    document::read_extras(format, &content.bytes()?).await
}
