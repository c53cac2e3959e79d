//! The text of a PPTX file: each slide in the order in which it is shown, with its notes.

use std::fmt::Write;
use std::io::{Cursor, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::{Parsed, end_with};
use crate::files;

const PRESENTATION: &str = "ppt/presentation.xml";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// A link from one part of the file to another.
struct Relationship {
    id: String,
    kind: String,
    part: String,
}

pub fn read(bytes: &[u8]) -> Parsed<String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for (number, slide) in (1..).zip(slide_parts(&mut archive)?) {
        write!(text, "# Slide {number}\n{}", shapes_text(&part(&mut archive, &slide)?)?)?;
        for Relationship { kind, part: name, .. } in relationships(&mut archive, &slide)? {
            let (title, found) = match kind.rsplit('/').next() {
                Some("chart") => ("Chart", chart_text(&part(&mut archive, &name)?)?),
                Some("diagramData") => ("Diagram", shapes_text(&part(&mut archive, &name)?)?),
                Some("notesSlide") => ("Notes", shapes_text(&part(&mut archive, &name)?)?),
                _ => continue,
            };
            if !found.is_empty() {
                write!(text, "## {title}\n{found}")?;
            }
        }
    }
    Ok(text)
}

/// The names of the files say nothing of the order, since moving a slide does not rename it.
fn slide_parts(archive: &mut Archive) -> Parsed<Vec<String>> {
    let links = relationships(archive, PRESENTATION)?;
    let mut parts = Vec::new();
    for tag in tags(&part(archive, PRESENTATION)?, "sldId")? {
        // It also has a plain `id`, which is a number and names no link.
        let ids: Vec<String> = attributes(&tag, "id").collect();
        let link = links.iter().find(|link| ids.contains(&link.id)).ok_or("a slide is missing")?;
        parts.push(link.part.clone());
    }
    Ok(parts)
}

pub(super) fn part(archive: &mut Archive, name: &str) -> Parsed<String> {
    let mut xml = String::new();
    archive.by_name(name)?.read_to_string(&mut xml)?;
    Ok(xml)
}

fn relationships(archive: &mut Archive, of: &str) -> Parsed<Vec<Relationship>> {
    let (folder, name) = of.rsplit_once('/').unwrap_or(("", of));
    let Ok(xml) = part(archive, &format!("{folder}/_rels/{name}.rels")) else { return Ok(Vec::new()) };
    let mut links = Vec::new();
    for tag in tags(&xml, "Relationship")? {
        let [id, kind, target] =
            ["Id", "Type", "Target"].map(|name| attributes(&tag, name).collect::<String>());
        let path = target.strip_prefix('/').map_or_else(|| files::join(folder, &target), str::to_owned);
        links.extend(files::confine(&path).map(|part| Relationship { id, kind, part }));
    }
    Ok(links)
}

pub(super) fn tags<'a>(xml: &'a str, name: &str) -> Parsed<Vec<BytesStart<'a>>> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut tags = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == name => tags.push(tag),
            Event::Eof => return Ok(tags),
            _ => {}
        }
    }
}

/// The values of the attributes with this name, in any namespace.
pub(super) fn attributes<'a>(tag: &'a BytesStart, name: &'a str) -> impl Iterator<Item = String> {
    let named =
        tag.attributes().flatten().filter(move |attribute| attribute.key.local_name().as_ref() == name);
    named.filter_map(|attribute| Some(quick_xml::escape::unescape(&attribute.value).ok()?.into_owned()))
}

/// Gives one line for each paragraph or table row, with tabs between the cells. A picture is marked.
fn shapes_text(xml: &str) -> Parsed<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut text = String::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => text += &inner_text(&mut reader, &tag)?,
                "br" => text.push('\n'),
                "pic" => text += "[picture]\n",
                // Nobody wrote the slide's number, and a fallback repeats what came before it.
                "fld" | "Fallback" => {
                    reader.read_to_end(tag.name())?;
                }
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "p" if !text.is_empty() => end_with(&mut text, '\n', '\n'),
                "tc" => end_with(&mut text, '\n', '\t'),
                "tr" => end_with(&mut text, '\t', '\n'),
                _ => {}
            },
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

/// Gives the chart's titles, and then the name, the categories and the values of each series, each on its own
/// line.
fn chart_text(xml: &str) -> Parsed<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut text = String::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) if ["t", "v"].contains(&tag.local_name().as_ref()) => {
                text += &inner_text(&mut reader, &tag)?;
                text.push('\t');
            }
            Event::End(tag) if ["tx", "cat", "val", "xVal", "yVal"].contains(&tag.local_name().as_ref()) => {
                end_with(&mut text, '\t', '\n');
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

fn inner_text(reader: &mut quick_xml::Reader<&[u8]>, tag: &BytesStart) -> Parsed<String> {
    let written = reader.read_text(tag.name())?;
    Ok(quick_xml::escape::unescape(&written.xml10_content())?.into_owned())
}
