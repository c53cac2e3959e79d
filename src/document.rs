//! Reads the text of PDF, DOCX and XLSX files.
//!
//! The parsers can panic, loop or balloon on a bad file, and an agent wrote the file. So they run
//! in a supervised copy of this program.

use std::io::{BufReader, Cursor};
use std::time::Duration;

use calamine::Reader as _;
use quick_xml::events::Event;
use serde::{Deserialize, Serialize};

use crate::process;

/// The hidden subcommand that calls [`extract`].
pub const SUBCOMMAND: &str = "read-document";
const TIME_LIMIT: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Pdf,
    Docx,
    Xlsx,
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
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reading {
    Text {
        text: String,
        pages: Option<usize>,
    },
    /// The file is not what its name says, which is the fault of whoever wrote it.
    Invalid(String),
    /// The file may be sound; we could not read it.
    Unreadable(String),
}

pub async fn read(format: Format, bytes: &[u8]) -> Reading {
    let run = async {
        let mut command = tokio::process::Command::new(std::env::current_exe().ok()?);
        command.args([SUBCOMMAND, &format.name().to_lowercase()]);
        let (_, stdout) = process::capture(command, bytes, TIME_LIMIT).await.ok()?;
        // The PDF library prints warnings of its own before our line.
        serde_json::from_str(stdout.lines().last()?).ok()
    };
    run.await.unwrap_or_else(|| Reading::Unreadable(format!("the {} reader gave up on it", format.name())))
}

/// Reads a document in this process.
pub fn extract(format: Format, bytes: &[u8]) -> Reading {
    let read = match format {
        Format::Pdf => pdf(bytes),
        Format::Docx => docx(bytes).map(|text| Reading::Text { text, pages: None }),
        Format::Xlsx => xlsx(bytes).map(|text| Reading::Text { text, pages: None }),
    };
    read.unwrap_or_else(|cause| {
        Reading::Invalid(format!("it is not a valid {} file ({cause})", format.name()))
    })
}

type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

fn pdf(bytes: &[u8]) -> Parsed<Reading> {
    let document = pdf_extract::Document::load_mem(bytes)?;
    let mut text = String::new();
    let pages = document.get_pages();
    for page in pages.keys() {
        let mut output = pdf_extract::PlainTextOutput::new(&mut text);
        if let Err(cause) = pdf_extract::output_doc_page(&document, &mut output, *page) {
            return Ok(Reading::Unreadable(format!("the text of page {page} cannot be read ({cause})")));
        }
        text.push('\n');
    }
    Ok(Reading::Text { text, pages: Some(pages.len()) })
}

fn docx(bytes: &[u8]) -> Parsed<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let margins = ["word/header", "word/footer", "word/footnotes", "word/endnotes"];
    let mut parts = vec!["word/document.xml".to_owned()];
    for index in 0..archive.len() {
        let name = archive.by_index(index)?.name()?.into_owned();
        if margins.iter().any(|prefix| name.starts_with(prefix)) {
            parts.push(name);
        }
    }
    let (mut text, mut buffer, mut in_text) = (String::new(), Vec::new(), false);
    for part in parts {
        let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.by_name(&part)?));
        loop {
            match xml.read_event_into(&mut buffer)? {
                Event::Start(tag) => in_text = tag.local_name().as_ref() == "t",
                Event::Text(run) if in_text => text.push_str(&run.xml10_content()),
                Event::GeneralRef(name) if in_text => {
                    text.push_str(&quick_xml::escape::unescape(&format!("&{};", name.xml10_content()))?);
                }
                Event::Empty(tag) => match tag.local_name().as_ref() {
                    "br" => text.push('\n'),
                    // With attributes it defines a tab stop.
                    "tab" if tag.attributes().next().is_none() => text.push('\t'),
                    _ => {}
                },
                Event::End(tag) => {
                    in_text = false;
                    if tag.local_name().as_ref() == "p" {
                        text.push('\n');
                    }
                }
                Event::Eof => break,
                _ => {}
            }
            buffer.clear();
        }
    }
    Ok(text)
}

/// Each sheet under its name, a row to a line, with tabs between the cells.
fn xlsx(bytes: &[u8]) -> Parsed<String> {
    let mut workbook = calamine::Xlsx::new(Cursor::new(bytes))?;
    let mut lines = Vec::new();
    for sheet in workbook.sheet_names() {
        lines.push(format!("# {sheet}"));
        for row in workbook.worksheet_range(&sheet)?.rows() {
            lines.push(row.iter().map(ToString::to_string).collect::<Vec<_>>().join("\t"));
        }
    }
    Ok(lines.join("\n") + "\n")
}
