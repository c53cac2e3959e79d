//! Markdown, for a job summary or a comment on a pull request.

use super::comparison;
use super::markdown_blocks::{bullets, escape, fenced, finish, labelled, rest, table};
use super::words::{self, Problem};
use crate::record::{CaseResult, Gate, Library, Run};

/// GitHub drops a job summary of over 1 MiB, so the number of problems is limited.
const MAX_PROBLEMS: usize = 40;

pub fn render(library: &Library) -> String {
    let gate_sign = match library.gate {
        Gate::Green => "✅",
        Gate::Red => "❌",
        Gate::NotScored => "⚠️",
    };
    let sign = if library.nothing_selected { "➖" } else { gate_sign };
    let mut blocks =
        vec![format!("## {sign} skillgate: {}", words::headline(library)), escape(&words::verdict(library))];
    for section in words::against::sections(library) {
        blocks.extend(bullets(section.lines).map(|list| format!("**{}**\n\n{list}", escape(&section.title))));
    }
    blocks.extend(words::against::next_step(library).map(|step| format!("Next: {step}.")));
    let problems = words::problems(library);
    blocks.extend(problems.iter().take(MAX_PROBLEMS).map(problem));
    blocks.extend(rest(problems.len(), MAX_PROBLEMS, "more problem"));
    let flaky =
        words::flaky_cases(library).into_iter().map(|case| format!("{} {}", case.name(), case.line(400)));
    blocks.extend(bullets(flaky).map(|list| format!("Flaky:\n\n{list}")));
    blocks.extend(library.pack().map_or_else(|| packs(library), pack));
    let mut notes: Vec<String> = library.runs.iter().flat_map(|run| run.notes.clone()).collect();
    let warnings = library.warnings();
    notes.extend(
        warnings.map(|diagnostic| format!("{}:{}: {}", diagnostic.file, diagnostic.line, diagnostic.message)),
    );
    notes.sort();
    notes.dedup();
    notes.splice(0..0, words::unrun_notes(library.all_unrun_evals()));
    blocks.extend(bullets(notes).map(|list| format!("Notes:\n\n{list}")));
    for baseline in library.runs.iter().filter_map(|run| run.baseline.as_ref()).take(MAX_PROBLEMS) {
        blocks.push(format!("### {}", escape(&comparison::words::title(baseline))));
        blocks.extend(comparison::markdown::details(baseline));
    }
    finish(&blocks)
}

fn packs(library: &Library) -> Vec<String> {
    let row = |run: &Run| vec![run.pack.clone(), run.gate.name().to_owned(), words::tally(&run.tasks.iter())];
    let unchecked =
        |pack: &String| vec![pack.clone(), "not checked".to_owned(), "it has no evals".to_owned()];
    let rows: Vec<_> =
        library.runs.iter().map(row).chain(library.without_evals.iter().map(unchecked)).collect();
    let mut blocks = table(&["Pack", "Gate", "Cases"], &rows);
    blocks.extend(words::spent(library.spent()).map(|spent| escape(&format!("Spent: {spent}"))));
    blocks
}

fn pack(run: &Run) -> Vec<String> {
    let row = |task: &CaseResult| {
        let remarks = words::remarks_with_skip_cause(task);
        vec![task.id.clone(), task.outcome.name().to_owned(), remarks.join("; ")]
    };
    let mut blocks = table(&["Case", "Outcome", "Remarks"], &run.tasks.iter().map(row).collect::<Vec<_>>());
    blocks.extend(bullets(figure_lines(run)));
    blocks
}

/// A run's set-up, figures and id, as the items of a list.
pub fn figure_lines(run: &Run) -> Vec<String> {
    let mut figures: Vec<_> = run.setup.iter().map(|setup| ("Set-up", words::setup(setup))).collect();
    figures.extend(words::figures(run));
    figures.push(("Run", run.run_id.clone()));
    labelled(figures)
}

fn problem(problem: &Problem) -> String {
    let heading =
        format!("**{}** {}: {}", escape(&problem.name()), problem.outcome.name(), escape(&problem.message));
    problem.detail.map_or(heading.clone(), |detail| format!("{heading}\n\n{}", fenced(detail)))
}
