//! The text of an XLSX file. Number formats, charts and comments are not read.

use std::io::Cursor;

use calamine::{Data, DataRef, ExcelDateTime, Reader as _};

use super::Parsed;

/// Gives each sheet under its name, with one line for each row and tabs between the cells. Empty rows are
/// left out.
pub fn read(bytes: &[u8]) -> Parsed<String> {
    let mut workbook = calamine::Xlsx::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        text.extend(["# ", &sheet.name]);
        if sheet.typ == calamine::SheetType::WorkSheet {
            // The cells are read one by one, because one value in a far corner would make a grid of billions.
            let (mut cells, mut last) = (workbook.worksheet_cells_reader(&sheet.name)?, None);
            while let Some(cell) = cells.next_cell_with_formula()? {
                let (value, (row, column)) = (cell_text(cell.value, cell.formula), cell.pos);
                if value.is_empty() {
                    continue;
                }
                let start_column = match last.replace(cell.pos) {
                    Some((last_row, last_column)) if last_row == row => last_column,
                    _ => {
                        text.push('\n');
                        0
                    }
                };
                text.extend((start_column..column).map(|_| '\t'));
                text.push_str(&value);
            }
        }
        text.push('\n');
    }
    Ok(text)
}

fn cell_text(value: DataRef, formula: Option<String>) -> String {
    let shown = match Data::from(value) {
        Data::DateTime(date) if date.is_datetime() => date_text(&date),
        value => value.to_string(),
    };
    // Libraries write a formula without its result, which only a spreadsheet program works out.
    match formula {
        Some(formula) if shown.is_empty() => format!("={formula}"),
        _ => shown,
    }
}

fn date_text(date: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
    let (on, at) = (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
    match (date.as_f64() < 1.0, at == "00:00:00") {
        (true, _) => at,
        (false, true) => on,
        (false, false) => format!("{on} {at}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_is_shown_only_if_it_has_no_stored_result() {
        let sum = || Some("SUM(A1:A2)".to_owned());
        assert_eq!(cell_text(DataRef::Int(7), sum()), "7");
        assert_eq!(cell_text(DataRef::Empty, sum()), "=SUM(A1:A2)");
        assert_eq!(cell_text(DataRef::Empty, None), "");
    }
}
