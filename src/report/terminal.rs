//! The report for a person at a terminal. The verdict is the last line, so that it stays on the screen.

use super::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use super::{comparison, words};
use crate::record::{CaseResult, Grader, Library, Outcome, Run, Trial};
use crate::text;

/// The widest column of ids. A longer id makes only its own line longer.
const MAX_ID_WIDTH: usize = 40;

pub fn render(library: &Library) -> String {
    let mut screen = Screen::default();
    for section in words::against::sections(library) {
        screen.gap().line(screen::mark(section.outcome).0.bold(), &section.title);
        for line in &section.lines {
            screen.line(PLAIN, format!("  {line}"));
        }
    }
    match library.pack() {
        Some(run) => details(&mut screen, library, run),
        None => packs(&mut screen, library),
    }
    screen.gap();
    for note in words::unrun_notes(library.all_unrun_evals()) {
        screen.note(note);
    }
    if let Some(step) = words::against::next_step(library) {
        screen.gap().next_step(step);
    }
    screen.gap().finish() + &verdict(library)
}

pub fn verdict(library: &Library) -> String {
    let headline = words::headline(library).to_uppercase();
    Screen::default()
        .put(screen::gate_style(library.gate).bold(), headline)
        .line(PLAIN, format!("  {}", words::verdict(library)))
        .finish()
}

/// In a library, a green pack gets only one line, unless it has something else to show.
fn needs_details(run: &Run) -> bool {
    let is_notable = |task: &CaseResult| task.flaky || words::neighbours_that_loaded(task).is_some();
    !run.passed || run.baseline.is_some() || run.tasks.iter().any(is_notable)
}

fn pack_summary(run: &Run) -> String {
    if run.tasks.is_empty() {
        return run.error.as_ref().map_or("it has no case left".to_owned(), |error| error.message.clone());
    }
    let mut parts = vec![words::tally(&run.tasks.iter())];
    parts.extend(words::reuse(run, run.all_trials()));
    parts.join("; ")
}

fn packs(screen: &mut Screen, library: &Library) {
    for run in library.runs.iter().filter(|run| needs_details(run)) {
        details(screen, library, run);
    }
    let mut notes: Vec<&String> =
        library.runs.iter().filter(|run| run.passed).flat_map(|run| &run.notes).collect();
    notes.sort();
    notes.dedup();
    screen.gap();
    for note in notes {
        screen.note(note);
    }
    let row = |run: &Run| {
        vec![
            (screen::gate_style(run.gate), run.gate.name().to_owned()),
            (BOLD, run.pack.clone()),
            (PLAIN, pack_summary(run)),
        ]
    };
    let unchecked =
        library.without_evals.iter().map(|pack| vec![(DIM, "no evals".to_owned()), (PLAIN, pack.clone())]);
    screen.gap().table(2, &library.runs.iter().map(row).chain(unchecked).collect::<Vec<_>>());
    if let Some(spent) = words::spent(library.spent()) {
        screen.gap().put(DIM, "  Spent  ").line(PLAIN, spent);
    }
}

fn details(screen: &mut Screen, library: &Library, run: &Run) {
    if run.tasks.is_empty() {
        return;
    }
    let setup = run.setup.as_ref().map(|setup| format!("  {}", words::setup(setup))).unwrap_or_default();
    screen.gap().put(BOLD, &run.skill).line(DIM, setup);
    let width = run.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    let mut last_cause = None;
    for task in &run.tasks {
        case(screen, run, task, width);
        if task.outcome != Outcome::NotScored {
            continue;
        }
        let Some(error) = task.representative_trial().and_then(|trial| trial.error.as_ref()) else {
            continue;
        };
        // An outage usually gives many cases the same error, so it is printed once.
        if last_cause == Some(&error.message) {
            screen.line(DIM, "      the same error as above");
            continue;
        }
        last_cause = Some(&error.message);
        screen.line(PLAIN, format!("      {}", error.message));
        if let Some(upstream) = &error.upstream {
            screen.quote(6, upstream);
        }
    }
    let mut figures = words::figures(run);
    if let Some(earlier) = &run.scope.rescored_from {
        figures.push(("Changed", changes_by_rescore(run, earlier)));
    }
    figures.push(("Run", format!("{}, {}", run.run_id, text::duration(run.duration_ms))));
    screen.gap().figures(figures).gap();
    if let Some(baseline) = &run.baseline {
        screen.put(BOLD, "Baseline").line(DIM, format!("  {}", comparison::words::tally(baseline)));
        comparison::terminal::details(screen, baseline);
        // If only the lift is not scored, no case above has shown the cause.
        if let Some(error) = &run.error
            && run.trials().all(|trial| trial.error.is_none())
        {
            screen.put(YELLOW, "not scored: ").line(PLAIN, &error.message);
        }
    }
    for note in &run.notes {
        screen.note(note);
    }
    if let Some(hint) = run.error.as_ref().and_then(|error| error.hint.as_ref()) {
        screen.next_step(hint);
    }
    if let Some(id) = run.failed_task_ids.first() {
        let source = library.sources.as_ref().unwrap_or(&run.run_id);
        screen.next_step(format!("see what happened with `skillgate replay {source} --case {id}`"));
    }
}

/// The cases whose outcome differs from that in the run with the id `earlier`.
fn changes_by_rescore(run: &Run, earlier: &str) -> String {
    let mut changed = Vec::new();
    for task in &run.tasks {
        if let Some(was) = task.earlier_outcome
            && was != task.outcome
        {
            changed.push(format!("{} ({} → {})", task.id, was.name(), task.outcome.name()));
        }
    }
    if changed.is_empty() { format!("no verdict differs from run {earlier}") } else { changed.join(", ") }
}

fn case(screen: &mut Screen, run: &Run, task: &CaseResult, width: usize) {
    let (style, sign) = screen::mark(task.outcome);
    screen
        .put(style, format!("  {sign} "))
        .put(PLAIN, format!("{:width$}  ", task.id))
        .put(style, task.outcome.name());
    let mut remarks = words::remarks_with_skip_cause(task);
    remarks.extend(words::reuse(run, task.trials.iter()));
    screen.line(DIM, if remarks.is_empty() { String::new() } else { format!("  {}", remarks.join("; ")) });
    if let Some(trial) = task.representative_trial() {
        findings(screen, task, trial);
    }
    for explanation in words::explanations(task) {
        screen.line(YELLOW, format!("      {explanation}"));
    }
    for workspace in task.trials.iter().filter_map(|trial| trial.workspace.as_ref()) {
        screen.line(DIM, format!("      workspace kept in {workspace}"));
    }
}

fn findings(screen: &mut Screen, task: &CaseResult, trial: &Trial) {
    let number = if task.trials.len() > 1 { format!("trial {}: ", trial.number) } else { String::new() };
    let mut shown = Vec::new();
    for finding in trial.failures() {
        screen.line(PLAIN, format!("      {number}{}", finding.message));
        // Several questions often fail on the same evidence.
        if let Some(detail) = finding.detail.as_ref().filter(|detail| !shown.contains(detail)) {
            screen.quote(6, detail);
            shown.push(detail);
        }
    }
    let is_of_another_trial =
        |message: &&String| trial.failures().all(|finding| finding.message != **message);
    for other in task.failures.iter().filter(is_of_another_trial).take(5) {
        screen.line(PLAIN, format!("      in another trial: {other}"));
    }
    let unanswered = trial.findings.iter().filter(|finding| {
        !finding.blocking && finding.outcome == Outcome::NotScored && trial.error.is_none()
    });
    for finding in trial.warnings().chain(unanswered) {
        screen.put(YELLOW, "      warning: ").line(PLAIN, &finding.message);
    }
    let unasked = trial
        .findings
        .iter()
        .filter(|finding| finding.by == Grader::Judge && finding.outcome == Outcome::Skipped)
        .count();
    if unasked > 0 {
        screen.line(DIM, format!("      {} not judged", text::count(unasked, "assertion")));
    }
}
