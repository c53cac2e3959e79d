//! Markdown, for a job summary or a comment on a pull request.

use super::words::{self, Problem};
use crate::record::{Gate, Library, Outcome, Run, Task};
use crate::text;

// GitHub drops a job summary of over 1 MiB, so each list has an end.
const MAX_PROBLEMS: usize = 40;
const MAX_ROWS: usize = 500;
const MAX_DETAIL: usize = 6000;

pub fn render(library: &Library) -> String {
    let sign = match library.gate {
        _ if library.nothing_selected => "➖",
        Gate::Green => "✅",
        Gate::Red => "❌",
        Gate::NotScored => "⚠️",
    };
    let mut blocks =
        vec![format!("## {sign} skillgate: {}", words::headline(library)), escape(&words::verdict(library))];
    let problems = words::problems(library);
    blocks.extend(problems.iter().take(MAX_PROBLEMS).map(problem));
    blocks.extend(rest(problems.len(), MAX_PROBLEMS, "more problem"));
    blocks.extend(library.pack().map_or_else(|| packs(library), pack));
    let mut notes: Vec<String> =
        library.runs.iter().flat_map(|run| &run.notes).map(|note| format!("- {}", escape(note))).collect();
    let warnings = library.runs.iter().flat_map(|run| &run.warnings);
    notes.extend(
        warnings.map(|fault| {
            format!("- {}", escape(&format!("{}:{}: {}", fault.file, fault.line, fault.message)))
        }),
    );
    notes.sort();
    notes.dedup();
    notes.truncate(MAX_PROBLEMS);
    blocks.extend((!notes.is_empty()).then(|| format!("Notes:\n\n{}", notes.join("\n"))));
    text::inert(&blocks.join("\n\n")).into_owned() + "\n"
}

fn packs(library: &Library) -> Vec<String> {
    let row = |run: &Run| [run.pack.clone(), run.gate.name().to_owned(), words::tally(&run.tasks.iter())];
    let unchecked = library
        .without_evals
        .iter()
        .map(|pack| [pack.clone(), "not checked".to_owned(), "it has no evals".to_owned()]);
    table("Pack | Gate | Cases", &library.runs.iter().map(row).chain(unchecked).collect::<Vec<_>>())
}

fn pack(run: &Run) -> Vec<String> {
    let row = |task: &Task| {
        let mut remarks = words::remarks(task);
        remarks.extend(task.cause.clone().filter(|_| task.outcome == Outcome::Skipped));
        [task.id.clone(), task.outcome.name().to_owned(), remarks.join("; ")]
    };
    let mut blocks = table("Case | Outcome | Remarks", &run.tasks.iter().map(row).collect::<Vec<_>>());
    let figures = run.setup.iter().map(|setup| ("Set-up", words::setup(setup))).chain(words::figures(run));
    let figures = figures
        .chain([("Run", run.run_id.clone())])
        .map(|(label, figure)| format!("- {label}: {}", escape(&figure)));
    blocks.push(figures.collect::<Vec<_>>().join("\n"));
    blocks
}

fn problem(problem: &Problem) -> String {
    let heading =
        format!("**{}** {}: {}", escape(&problem.name()), problem.outcome.name(), escape(&problem.message));
    let Some(detail) = problem.detail else { return heading };
    let detail = text::printable(&text::shorten(detail, MAX_DETAIL));
    let longest_run = detail.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!(
        "{heading}\n\n{fence}{}\n{}\n{fence}",
        if detail.starts_with("--- ") { "diff" } else { "text" },
        detail.trim_end()
    )
}

fn table(headings: &str, rows: &[[String; 3]]) -> Vec<String> {
    let lines: Vec<String> = rows
        .iter()
        .take(MAX_ROWS)
        .map(|row| format!("| {} |", row.each_ref().map(|cell| escape(cell)).join(" | ")))
        .collect();
    let table = (!rows.is_empty()).then(|| format!("| {headings} |\n|---|---|---|\n{}", lines.join("\n")));
    table.into_iter().chain(rest(rows.len(), MAX_ROWS, "more row")).collect()
}

fn rest(all: usize, shown: usize, noun: &str) -> Option<String> {
    (all > shown).then(|| format!("… and {}, which report.html shows.", text::count(all - shown, noun)))
}

/// One line that makes no markup, link or mention.
fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for c in text::printable(&text::one_line(line, 1000)).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions after it has undone any escape, so a word joiner parts the two.
            '@' => escaped.push_str("@&#8288;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "&#8288;://").replace("www.", "www&#8288;.")
}
