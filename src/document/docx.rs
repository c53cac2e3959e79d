//! The main text of a DOCX file. Images and the numbers of lists are not read.

use std::io::{BufReader, Cursor};

use quick_xml::events::Event;

use super::{Parsed, end_with};

/// Gives one line for each paragraph or table row, with tabs between the cells. Headers, footers and notes
/// follow.
pub fn read(bytes: &[u8]) -> Parsed<String> {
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
                    "br" | "cr" => text.push('\n'),
                    "noBreakHyphen" => text.push('-'),
                    // With attributes it defines a tab stop.
                    "tab" if tag.attributes().next().is_none() => text.push('\t'),
                    _ => {}
                },
                Event::End(tag) => {
                    in_text = false;
                    match tag.local_name().as_ref() {
                        "p" => text.push('\n'),
                        "tc" => end_with(&mut text, '\n', '\t'),
                        "tr" => end_with(&mut text, '\t', '\n'),
                        _ => {}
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
