//! The short report for coding agents and logs.

use super::screen::{self, PLAIN, Screen};
use super::words;
use crate::record::Library;
use crate::text;

const PREVIEWS: usize = 3;
const PREVIEW_LINES: usize = 8;

pub fn render(library: &Library) -> String {
    let mut screen = Screen::default();
    screen.line(PLAIN, format!("{} {}", words::headline(library).to_uppercase(), words::verdict(library)));
    for flaky in words::flaky_cases(library) {
        screen.line(PLAIN, format!("flaky {}: {}", flaky.name(), flaky.line(400)));
    }
    if library.passed || library.nothing_selected {
        return screen::plain(&screen.finish());
    }
    let problems = words::problems(library);
    let mut previews = 0;
    for problem in &problems {
        screen.line(PLAIN, format!("{} {}: {}", problem.outcome.name(), problem.name(), problem.line(400)));
        if let Some(detail) = problem.detail
            && previews < PREVIEWS
        {
            previews += 1;
            let start: Vec<_> =
                detail.lines().take(PREVIEW_LINES).map(|line| text::shorten(line, 160)).collect();
            screen.quote(2, &start.join("\n"));
        }
    }
    let mut runs: Vec<&str> =
        problems.iter().filter_map(|problem| problem.run).map(|run| &*run.run_id).collect();
    runs.sort_unstable();
    runs.dedup();
    if !runs.is_empty() {
        let partial = if library.shard.is_some() { " --partial" } else { "" };
        let sources = library.sources.clone().unwrap_or_else(|| runs.join(" "));
        screen.line(PLAIN, format!("full report: skillgate report {sources}{partial}"));
    }
    screen::plain(&screen.finish())
}
