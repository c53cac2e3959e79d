//! The text of an XLSX file. Number formats are not applied, and charts are not read.

use std::io::Cursor;

use calamine::{Data, DataRef, ExcelDateTime, Reader as _};

use super::Parsed;
use super::extras::{ExtraKind, Extras};
use super::slides::{attributes, part, tags};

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

/// Adds the formulas, and notes which cells may show another text than [`read`] gives.
pub fn read_extras(bytes: &[u8], extras: &mut Extras) -> Parsed<()> {
    let has_formats = has_number_formats(bytes)?;
    let mut workbook = calamine::Xlsx::new(Cursor::new(bytes))?;
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != calamine::SheetType::WorkSheet {
            continue;
        }
        let mut cells = workbook.worksheet_cells_reader(&sheet.name)?;
        while let Some(cell) = cells.next_cell_with_formula()? {
            let value = Data::from(cell.value);
            extras.has_dates |= matches!(value, Data::DateTime(_));
            if has_formats
                && let Data::Float(number) = value
                && number.is_finite()
            {
                extras.formatted_numbers.push(number);
            }
            let Some(formula) = cell.formula else { continue };
            if value == Data::Empty {
                // The main text has this formula already.
                extras.has_uncalculated = true;
            } else {
                let label = format!("Formula in {}!{}", sheet.name, cell_name(cell.pos));
                extras.add(ExtraKind::Formula, label, &format!("={formula}"));
            }
        }
    }
    Ok(())
}

fn has_number_formats(bytes: &[u8]) -> Parsed<bool> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let styles = part(&mut archive, "xl/styles.xml").unwrap_or_default();
    let styles = tags(&styles, "xf")?;
    Ok(styles.iter().any(|style| attributes(style, "numFmtId").any(|id| id != "0")))
}

/// A name such as `B3`.
fn cell_name((row, column): (u32, u32)) -> String {
    let mut name = (u64::from(row) + 1).to_string();
    let mut left = Some(column);
    while let Some(column) = left {
        name.insert(0, char::from(b'A' + (column % 26) as u8));
        left = (column / 26).checked_sub(1);
    }
    name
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
