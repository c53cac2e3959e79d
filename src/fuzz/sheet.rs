//! A sheet of cases, through `case import` and back out of the pack.
//!
//! The same rows must read alike as a table and as JSON. An import gives a pack that loads with those prompts,
//! or it writes nothing and says why.

use std::fs;

use serde_json::Value;

use crate::error::{Error, ErrorKind};
use crate::pack::Pack;
use crate::scaffold::{CaseImport, import_cases};
use crate::sheet::{self, Layout, Sheet};

pub fn check(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let (root, sheets) = (folder.path().join("demo"), folder.path().join("sheets"));
    for (folder, name, text) in
        [(&root, "SKILL.md", "---\ndescription: Greets.\n---\n"), (&sheets, "a.txt", "a")]
    {
        fs::create_dir(folder).and_then(|()| fs::write(folder.join(name), text)).unwrap();
    }
    // The file has no extension, so the text itself says whether it is a table or JSON.
    let file = sheets.join(if bytes.starts_with(b"cases:") { "rows.yaml" } else { "rows" });
    let read = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        sheet::read(&file, None, |name| name.trim().eq_ignore_ascii_case("prompt"), "prompt")
    };
    // A workbook is known by its first bytes, and nothing saves one with a byte order mark.
    let is_workbook = bytes.starts_with(b"PK\x03\x04");
    if !is_workbook && let Some(windows) = super::as_on_windows(bytes) {
        assert_eq!(format!("{:?}", read(&windows)), format!("{:?}", read(bytes)));
    }
    if let Ok(sheet) = read(bytes).inspect_err(check_error) {
        // As a script would write the same rows, in ASCII.
        let lines: Vec<String> = records(&sheet).iter().map(|record| ascii(&record.to_string())).collect();
        if sheet.layout == Layout::Table && !lines.is_empty() && !lines.concat().contains("\"cases\":") {
            assert_eq!(records(&read(lines.join("\n").as_bytes()).unwrap()), records(&sheet));
        }
    }

    let rows = read(bytes).map(|sheet| records(&sheet));
    let imported = import_cases(&root, &file, CaseImport::default()).inspect_err(check_error);
    let Ok(imported) = imported else {
        return assert!(!root.join("evals").exists(), "a refused import wrote something");
    };
    let pack = Pack::load(&root, None).unwrap();
    assert!(pack.cases.iter().map(|case| &case.id).eq(&imported.added));
    let plain = |text: &str| text.trim().replace("\r\n", "\n");
    // The import takes more spellings of `prompt`, and may then have found another header.
    let rows = rows.unwrap_or_default();
    if rows.len() != pack.cases.len() {
        return;
    }
    for (row, case) in rows.iter().zip(&pack.cases) {
        let prompt = row["prompt"].as_str().unwrap_or_default();
        assert!(prompt.is_empty() || plain(prompt) == plain(&case.prompt));
    }
}

fn check_error(error: &Error) {
    assert!(error.kind == ErrorKind::InvalidInput, "{error}");
    assert!(error.hint.is_some() || !error.diagnostics.is_empty(), "{error}");
    assert!(error.message.contains("rows") || !error.diagnostics.is_empty(), "{error}");
}

fn records(sheet: &Sheet) -> Vec<Value> {
    sheet.rows.iter().map(|row| row.cells.iter().cloned().collect()).collect()
}

fn ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
