//! Reads the text of PDF, DOCX, XLSX and PPTX files.
//!
//! The parsers can panic, loop or use too much memory on a bad file, and an agent wrote the file. So they run
//! in a supervised copy of this program.

mod docx;
mod extras;
mod pdf_extras;
mod slides;
mod xlsx;

use std::io::Cursor;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::process;

pub use extras::{Extra, ExtraKind, Extras};

/// The hidden subcommand that calls [`extract`].
pub const SUBCOMMAND: &str = "read-document";
const TIME_LIMIT: Duration = Duration::from_mins(1);
const MAX_UNPACKED: u64 = 256 << 20;
const NEEDS_PASSWORD: &str = "it needs a password";
/// PDF files often join these letters, but a user searches for the separate letters.
const LIGATURES: [(char, &str); 5] = [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Pdf,
    Docx,
    Xlsx,
    Pptx,
}

impl Format {
    pub fn of(path: &str) -> Option<Format> {
        clap::ValueEnum::from_str(path.rsplit_once('.')?.1, true).ok()
    }

    pub fn name(self) -> &'static str {
        match self {
            Format::Pdf => "PDF",
            Format::Docx => "DOCX",
            Format::Xlsx => "XLSX",
            Format::Pptx => "PPTX",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reading {
    Text {
        text: String,
        pages: Option<usize>,
    },
    /// The file is not of the type that its name says. Its author made a mistake.
    Invalid(String),
    /// The file may be valid, but we could not read it.
    Unreadable(String),
}

/// `None` if the reader crashed, ran out of time or could not start, which may not happen a second time.
pub async fn read(format: Format, bytes: &[u8]) -> Option<Reading> {
    Some(run_reader(format, bytes).await?.0)
}

/// What a document holds outside its main text. `None` if that cannot be read.
pub async fn read_extras(format: Format, bytes: &[u8]) -> Option<Extras> {
    run_reader(format, bytes).await?.1
}

async fn run_reader(format: Format, bytes: &[u8]) -> Option<(Reading, Option<Extras>)> {
    let mut command = tokio::process::Command::new(std::env::current_exe().ok()?);
    command.args([SUBCOMMAND, &format.name().to_lowercase()]);
    let (_, stdout) = process::capture(command, bytes, TIME_LIMIT).await.ok()?;
    // The PDF library prints warnings of its own before our line.
    serde_json::from_str(stdout.lines().last()?).ok()
}

/// Reads a document in this process.
pub fn extract(format: Format, bytes: &[u8]) -> (Reading, Option<Extras>) {
    let reading = main_text(format, bytes);
    let extras = match reading {
        Reading::Text { .. } => extras::read(format, bytes).ok(),
        Reading::Invalid(_) | Reading::Unreadable(_) => None,
    };
    (reading, extras)
}

fn main_text(format: Format, bytes: &[u8]) -> Reading {
    if format != Format::Pdf && unpacked_size(bytes).is_ok_and(|size| size > MAX_UNPACKED) {
        return Reading::Unreadable("it unpacks to more than the limit of 256 MiB".to_owned());
    }
    if format != Format::Pdf && is_locked_office_file(bytes) {
        return Reading::Unreadable(NEEDS_PASSWORD.to_owned());
    }
    let read = match format {
        Format::Pdf => pdf(bytes),
        Format::Docx => docx::read(bytes).map(|text| Reading::Text { text, pages: None }),
        Format::Pptx => slides::read(bytes).map(|text| Reading::Text { text, pages: None }),
        Format::Xlsx => xlsx::read(bytes).map(|text| Reading::Text { text, pages: None }),
    };
    read.unwrap_or_else(|cause| {
        Reading::Invalid(format!("it is not a valid {} file ({cause})", format.name()))
    })
}

type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

fn pdf(bytes: &[u8]) -> Parsed<Reading> {
    let document = pdf_extract::Document::load_mem(bytes)?;
    // One that opens without a password has been decrypted by now.
    if document.is_encrypted() {
        return Ok(Reading::Unreadable(NEEDS_PASSWORD.to_owned()));
    }
    let (mut text, pages) = (String::new(), document.get_pages());
    if pages.is_empty() {
        return Err("it has no pages".into());
    }
    for page in pages.keys() {
        let mut output = pdf_extract::PlainTextOutput::new(&mut text);
        if let Err(cause) = pdf_extract::output_doc_page(&document, &mut output, *page) {
            return Ok(Reading::Unreadable(format!("the text of page {page} cannot be read ({cause})")));
        }
        text.push('\n');
    }
    let text = LIGATURES.iter().fold(text, |text, (joined, letters)| text.replace(*joined, letters));
    Ok(Reading::Text { text, pages: Some(pages.len()) })
}

/// Office stores a document with a password in a compound file, as a stream named `EncryptedPackage`.
/// An old `.doc` or `.xls` file is a compound file too, but has no such stream.
fn is_locked_office_file(bytes: &[u8]) -> bool {
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let is_compound_file = bytes.starts_with(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    is_compound_file && bytes.windows(name.len()).any(|window| window == name)
}

fn unpacked_size(bytes: &[u8]) -> Parsed<u64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    (0..archive.len()).try_fold(0_u64, |sum, index| Ok(sum.saturating_add(archive.by_index(index)?.size())))
}

/// Ends the text with `ending`. If its last character is `instead_of`, that character is replaced.
fn end_with(text: &mut String, instead_of: char, ending: char) {
    if text.ends_with(instead_of) {
        text.pop();
    }
    text.push(ending);
}
