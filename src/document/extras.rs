//! What a document holds outside its main text: form values, comments, tracked changes and formulas.
//!
//! They are kept apart from that text, because golden files and patterns describe it line by line.

use std::io::Cursor;

use quick_xml::events::Event;
use serde::{Deserialize, Serialize};

use super::slides::{attributes, part};
use super::{Format, Parsed, pdf_extras, xlsx};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    pub items: Vec<Extra>,
    /// Whether a formula has no stored result, so that nobody knows what its cell will show.
    pub has_uncalculated: bool,
    /// The stored numbers of a workbook that has number formats. Their cells may show another text.
    pub formatted_numbers: Vec<f64>,
    pub has_dates: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Extra {
    pub kind: ExtraKind,
    /// Tells the judge what it is. These are our words, so no check searches them.
    pub label: String,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExtraKind {
    /// Text that a reader sees, such as a comment or the value of a form field.
    Text,
    Formula,
    /// Only the judge gets it. A deleted word is no longer in the document, and an inserted one is in the
    /// main text already.
    Markup,
}

impl Extras {
    pub(super) fn add(&mut self, kind: ExtraKind, label: String, text: &str) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            self.items.push(Extra { kind, label, text });
        }
    }
}

pub fn read(format: Format, bytes: &[u8]) -> Parsed<Extras> {
    let mut extras = Extras::default();
    match format {
        Format::Pdf => pdf_extras::read(bytes, &mut extras)?,
        Format::Docx => {
            let parts = ["word/comments", "word/document", "word/header", "word/foot", "word/endnotes"];
            office(bytes, &parts, &mut extras)?;
        }
        Format::Pptx => office(bytes, &["ppt/comments"], &mut extras)?,
        Format::Xlsx => {
            office(bytes, &["xl/comments", "xl/threadedComments"], &mut extras)?;
            xlsx::read_extras(bytes, &mut extras)?;
        }
    }
    Ok(extras)
}

/// Adds the comments and tracked changes in the parts whose names start with one of `prefixes`.
fn office(bytes: &[u8], prefixes: &[&str], extras: &mut Extras) -> Parsed<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let name = archive.by_index(index)?.name()?.into_owned();
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            office_part(&part(&mut archive, &name)?, extras)?;
        }
    }
    Ok(())
}

fn office_part(xml: &str, extras: &mut Extras) -> Parsed<()> {
    let mut reader = quick_xml::Reader::from_str(xml);
    loop {
        let tag = match reader.read_event()? {
            Event::Start(tag) => tag,
            Event::Eof => return Ok(()),
            _ => continue,
        };
        let (kind, what) = match tag.local_name().as_ref() {
            "comment" | "threadedComment" | "cm" => (ExtraKind::Text, "Comment"),
            "ins" | "moveTo" => (ExtraKind::Markup, "Tracked insertion"),
            "del" | "moveFrom" => (ExtraKind::Markup, "Tracked deletion"),
            _ => continue,
        };
        let mut label = what.to_owned();
        label.extend(attributes(&tag, "ref").map(|cell| format!(" on {cell}")));
        label.extend(attributes(&tag, "author").map(|author| format!(" by {author}")));
        let inside = reader.read_text(tag.name())?;
        extras.add(kind, label, &words(&inside.xml10_content())?);
    }
}

/// The text in a piece of Office XML.
fn words(xml: &str) -> Parsed<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let (mut text, mut in_text) = (String::new(), false);
    loop {
        match reader.read_event()? {
            Event::Start(tag) => in_text = ["t", "text", "delText"].contains(&tag.local_name().as_ref()),
            Event::Text(run) if in_text => text.push_str(&run.xml10_content()),
            Event::GeneralRef(name) if in_text => {
                text.push_str(&quick_xml::escape::unescape(&format!("&{};", name.xml10_content()))?);
            }
            Event::Empty(tag) if ["br", "tab"].contains(&tag.local_name().as_ref()) => text.push(' '),
            Event::End(tag) => {
                in_text = false;
                if tag.local_name().as_ref() == "p" {
                    text.push(' ');
                }
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}
