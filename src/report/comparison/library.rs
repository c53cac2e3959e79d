//! `compare versions` on a library: each pack's comparison, and the packs that have none.

use super::super::Format;
use super::super::markdown_blocks::{bullets, finish};
use super::super::screen::{self, BOLD, DIM, PLAIN, Screen};
use crate::error::{Error, Result};
use crate::record::{LibraryComparison, Movement};
use crate::text::count;

pub fn check_format(format: Format) -> Result<()> {
    if format == Format::Html {
        return Err(Error::invalid("the comparison of a library has no HTML format")
            .hint("use another --format, and then run `skillgate report ID --format html` for each pack"));
    }
    super::check_format(format)
}

pub fn render(library: &LibraryComparison, format: Format) -> Result<String> {
    if format == Format::Json {
        return crate::report::json(library);
    }
    let each = library.comparisons.iter().map(|comparison| Ok(super::render(comparison, format)? + "\n"));
    let each: String = each.collect::<Result<_>>()?;
    let left_out = library.left_out.iter().map(|pack| format!("{}: {}", pack.id, pack.reason));
    if format == Format::Markdown {
        let list = bullets(left_out).map(|list| format!("Not compared:\n\n{list}"));
        let blocks: Vec<String> =
            [format!("## skillgate: {}", tally(library))].into_iter().chain(list).collect();
        return Ok(format!("{}\n{each}", finish(&blocks)));
    }
    let mut screen = Screen::default();
    for line in left_out {
        screen.put(DIM, "not compared  ").line(PLAIN, line);
    }
    let end = screen.gap().put(BOLD, "LIBRARY  ").line(PLAIN, tally(library)).finish();
    let end = if format == Format::Brief { screen::plain(&end) } else { end };
    Ok(each + &end)
}

fn tally(library: &LibraryComparison) -> String {
    let cases = |change| library.comparisons.iter().map(|one| one.count(change)).sum::<usize>();
    let mut tally = format!(
        "{} compared, {} not compared; {} regressed, {} improved",
        count(library.comparisons.len(), "pack"),
        library.left_out.len(),
        count(cases(Movement::Regressed), "case"),
        cases(Movement::Improved)
    );
    if let unscored @ 1.. = library.comparisons.iter().filter(|one| one.error.is_some()).count() {
        tally = format!("{tally}; {} not scored", count(unscored, "pack"));
    }
    tally
}
