//! Reads rows of cases or of verdicts from a CSV, TSV, JSON Lines, JSON or YAML file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;

use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::files;
use crate::yaml::{self, Node};

const MAX_BYTES: u64 = 32 << 20;
/// This is the largest number of cases that a pack may have.
const MAX_ROWS: usize = 100_000;
/// Each cell holds a copy of its column's name, so a longer name is shortened.
const MAX_NAME: usize = 100;
/// The header may be below a title or some notes.
const MAX_ROWS_ABOVE: usize = 50;
/// This is added after the last row. If it is not parsed as a row of its own, a quote was never closed.
const END: &str = "\0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Named columns of text.
    Table,
    /// Objects, whose values may be lists and mappings.
    Records,
    /// Records under `cases`, whose keys mean what they do in a pack.
    CasesFile,
}

#[derive(Debug)]
pub struct Sheet {
    pub layout: Layout,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row {
    /// The file and the line, for a message.
    pub place: String,
    /// Each cell with the name of its column. A name may be repeated.
    pub cells: Vec<(String, Value)>,
}

/// `is_prompt` recognises the name of the one required column. `usual` is a header that errors suggest.
pub fn read(
    path: &Path,
    encoding: Option<&'static Encoding>,
    is_prompt: fn(&str) -> bool,
    usual: &str,
) -> Result<Sheet> {
    let shown = files::shown(path);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::reading(path))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid(format!("{shown} is over the eval file limit of 32 MiB"))
            .hint("split it into smaller files"));
    } else if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Error::invalid(format!("{shown} is a spreadsheet workbook, not a text file"))
            .hint("save its sheet as CSV UTF-8"));
    }
    let (text, used, malformed) = encoding.unwrap_or(UTF_8).decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Old tools end a file with Ctrl-Z.
    let source = Source::new(shown, text.trim_end_matches('\u{1a}'));
    if let Some(at) = source.text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        return Err(Error::invalid(format!(
            "{}:{}: this is not {} text",
            source.file,
            source.line(at),
            used.name()
        ))
        .hint(
            "save it as CSV UTF-8, or name its encoding; Excel's plain CSV needs `--encoding windows-1252`",
        ));
    }
    let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        Some("yaml" | "yml") => records(source, yaml::parse_yaml),
        Some("csv" | "tsv") => table(&source, is_prompt, usual),
        Some("jsonl" | "ndjson" | "json") => records(source, yaml::parse_json),
        _ => {
            let looks_like_json = source.text.trim_start().starts_with(['{', '[']);
            if looks_like_json { records(source, yaml::parse_json) } else { table(&source, is_prompt, usual) }
        }
    }
}

fn table(source: &Source, is_prompt: fn(&str) -> bool, usual: &str) -> Result<Sheet> {
    let text = format!("{}\n{END}", source.text);
    let records = |delimiter| {
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(delimiter);
        reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
    };
    // The right delimiter gives a row in which one cell is the name of the prompt column. A title may be
    // such a row too, so a row with several cells is preferred.
    let headers = b",\t;|".iter().rev().flat_map(|delimiter| {
        let found = records(*delimiter).take(MAX_ROWS_ABOVE).enumerate();
        found.filter(|(_, row)| row.iter().any(is_prompt)).take(2).map(|(at, row)| (*delimiter, at, row))
    });
    let named = |row: &csv::StringRecord| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let Some((delimiter, at, header)) =
        headers.max_by_key(|(_, at, row)| (named(row) > 1, std::cmp::Reverse(*at), named(row)))
    else {
        let needed = usual.split(',').find(|name| is_prompt(name)).unwrap_or(usual);
        return Err(Error::invalid(format!("{} has no column called `{needed}`", source.file))
            .hint(format!("start it with a row of column names, such as {usual}")));
    };
    let place = |record: &csv::StringRecord| {
        let start = record.position().and_then(|at| usize::try_from(at.byte()).ok()).unwrap_or(0);
        let rest = text.get(start..).unwrap_or_default().trim_start_matches('\n');
        format!("{}:{}", source.file, source.line(text.len() - rest.len()))
    };
    let (mut rows, mut values) = (Vec::new(), 0);
    for record in records(delimiter).skip(at + 1).filter(|record| named(record) > 0 && &record[0] != END) {
        let place = place(&record);
        if record.as_slice().ends_with(END) {
            return Err(Error::invalid(format!("{place}: a quote opens in this row and never closes"))
                .hint("close the quote; to put a quote inside a quoted cell, write it twice"));
        } else if record.iter().any(|cell| cell.starts_with(' ') && cell.trim_start().starts_with('"')) {
            return Err(Error::invalid(format!(
                "{place}: a space before a quote makes that quote part of the cell"
            ))
            .hint("remove the space"));
        } else if let Some(extra) = record.iter().skip(header.len()).find(|cell| !cell.trim().is_empty()) {
            return Err(Error::invalid(format!(
                "{place}: `{}` is in a cell after the last column",
                crate::text::one_line(extra, 60)
            ))
            .hint(format!("put quotes around a cell that contains {:?}", char::from(delimiter))));
        }
        // Sheets that were joined repeat their header.
        if record != header {
            values += record.len();
            if values > yaml::MAX_VALUES {
                return Err(too_large(&place, yaml::OVER_MAX_VALUES));
            }
            let names = header.iter().map(|name| crate::text::shorten(name.trim(), MAX_NAME).into_owned());
            let cells = names.zip(&record).map(|(name, cell)| (name, cell.trim().into()));
            add(&mut rows, Row { place, cells: cells.collect() })?;
        }
    }
    Ok(Sheet { layout: Layout::Table, rows })
}

/// Reads one object, a sequence of objects, a list of objects, or a list under `cases`.
fn records(mut source: Source, parse: fn(&mut Source) -> Option<Node>) -> Result<Sheet> {
    // A warning is an error here, because a value that a `#` has shortened would be saved in that form.
    let file = parse(&mut source);
    let (Some(file), []) = (file, source.faults()) else {
        return Err(Error::faults(&source.file.clone(), source.finish()));
    };
    let mut sheet = Sheet { layout: Layout::Records, rows: Vec::new() };
    for part in file.items() {
        let listed = part.get("cases");
        if listed.is_some() {
            sheet.layout = Layout::CasesFile;
        }
        for record in listed.unwrap_or(part).items() {
            let place = format!("{}:{}", source.file, source.line(record.span.start));
            let Value::Object(cells) = record.json_as_spelt() else {
                return Err(Error::invalid(format!("{place}: this is not an object"))
                    .hint(r#"write each row as {"name": "value", …}, with the column names as keys"#));
            };
            add(&mut sheet.rows, Row { place, cells: cells.into_iter().collect() })?;
        }
    }
    Ok(sheet)
}

fn add(rows: &mut Vec<Row>, row: Row) -> Result<()> {
    if rows.len() == MAX_ROWS {
        return Err(too_large(&row.place, "over the limit of 100,000 rows"));
    }
    rows.push(row);
    Ok(())
}

fn too_large(place: &str, how: &str) -> Error {
    Error::invalid(format!("{place}: from this line on, this file is {how}"))
        .hint("split it into smaller files")
}

/// A value as a list. Null is an empty list, and a single item is a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        item => std::slice::from_ref(item),
    }
}
