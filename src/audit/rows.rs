//! Reads the rows of a labelled file: JSON Lines, a JSON list, or a table that a spreadsheet saved.

use std::path::Path;

use serde_json::Value;

use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::files;

const MAX_FILE: u64 = 32 << 20;
const MAX_ROWS: usize = 100_000;
/// How far down a table's header is looked for, since a title may stand above it.
const MAX_TITLE_ROWS: usize = 20;

pub struct Row {
    /// The file, with the line or the position in a list.
    pub place: String,
    /// Names are in lower case, with `_` between words.
    pub cells: Vec<(String, Value)>,
}

/// `is_header` tells the names of a table's columns from the rows above them.
pub fn read(path: &Path, is_header: fn(&[String]) -> bool) -> Result<Vec<Row>> {
    let shown = files::shown(path);
    let over =
        |limit| Error::invalid(format!("{shown} is over the limit of {limit}")).hint("audit a part of it");
    if path.metadata().map_err(Error::reading(path))?.len() > MAX_FILE {
        return Err(over("32 MiB"));
    }
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Error::invalid(format!("{shown} is a workbook or an archive"))
            .hint("save the sheet as CSV UTF-8"));
    }
    let source = Source::decode(&shown, &bytes);
    if source.has_errors() {
        return Err(Error::faults(&shown, source.finish()));
    }
    let rows = if source.text.trim_start().starts_with(['{', '[']) {
        json(&source)?
    } else {
        table(&source, is_header)?
    };
    if rows.len() > MAX_ROWS { Err(over("100,000 rows")) } else { Ok(rows) }
}

fn name(written: &str) -> String {
    written.trim().to_lowercase().replace([' ', '-'], "_")
}

fn json(source: &Source) -> Result<Vec<Row>> {
    let (file, mut rows) = (&source.file, Vec::new());
    let mut values = serde_json::Deserializer::from_str(&source.text).into_iter::<Value>();
    loop {
        let start = source.text.len() - source.text[values.byte_offset()..].trim_start().len();
        let Some(value) = values.next() else { return Ok(rows) };
        let value = value.map_err(|cause| {
            Error::invalid(format!("{file}:{}: this is not JSON: {cause}", cause.line()))
                .hint("write one object to a line, or one list of objects")
        })?;
        let placed = match value {
            Value::Array(list) => {
                (1..).map(|number: usize| format!("{file}, item {number}")).zip(list).collect()
            }
            value => vec![(format!("{file}:{}", source.line(start)), value)],
        };
        for (place, value) in placed {
            let Value::Object(cells) = value else {
                return Err(Error::invalid(format!("{place}: this is not an object"))
                    .hint(r#"write it as {"task": "…", "answer": "…", "ok": true}"#));
            };
            rows.push(Row {
                place,
                cells: cells.into_iter().map(|(key, value)| (name(&key), value)).collect(),
            });
        }
    }
}

fn table(source: &Source, is_header: fn(&[String]) -> bool) -> Result<Vec<Row>> {
    let names = |record: &csv::StringRecord| record.iter().map(name).collect::<Vec<_>>();
    for delimiter in *b",;\t|" {
        let mut builder = csv::ReaderBuilder::new();
        let mut reader = builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(source.text.as_bytes());
        let mut records = reader.records();
        let mut top = records.by_ref().take(MAX_TITLE_ROWS).flatten().map(|record| names(&record));
        let Some(header) = top.find(|names| is_header(names)) else { continue };
        let mut rows = Vec::new();
        for record in records {
            let record = record.map_err(Error::reading(source.file.as_ref()))?;
            // The reader's position is at the line breaks before a record.
            let after = record.position().and_then(|at| source.text.get(usize::try_from(at.byte()).ok()?..));
            let start = source.text.len() - after.unwrap_or_default().trim_start_matches(['\r', '\n']).len();
            let place = format!("{}:{}", source.file, source.line(start));
            let swallows_rows = record.len() < header.len() && record.iter().any(|cell| cell.contains('\n'));
            if swallows_rows || record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
                let (cells, columns) = (record.len(), header.len());
                return Err(Error::invalid(format!(
                    "{place}: this row has {cells} cells, and the header has {columns}"
                ))
                .hint("put a cell that holds the separator in double quotes, and close each quote"));
            }
            if record.iter().any(|cell| !cell.trim().is_empty()) && names(&record) != header {
                let cells = record.iter().chain(std::iter::repeat("")).map(Value::from);
                rows.push(Row { place, cells: header.iter().cloned().zip(cells).collect() });
            }
        }
        return Ok(rows);
    }
    Err(Error::invalid(format!("{} is not JSON, and no row of it names the columns", source.file))
        .hint("write JSON Lines, or CSV with a header such as `task,answer,expected,ok`"))
}
