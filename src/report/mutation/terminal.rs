//! A mutation result for a person at a terminal, and the list of mutants before any has run.

use super::words;
use crate::record::{Mutant, MutantOutcome, Mutation};
use crate::report::forecast;
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use crate::runner::Forecast;
use crate::text::count;

pub fn render(mutation: &Mutation) -> String {
    let mut screen = Screen::default();
    // Missed mutants need action, so they come last, next to the verdict.
    for fate in [MutantOutcome::Caught, MutantOutcome::NotScored, MutantOutcome::Missed] {
        for mutant in words::mutants_with(mutation, fate) {
            let (style, sign) = screen::mark(words::outcome(fate));
            screen.put(style, format!("  {sign} {} ", fate.name())).put(BOLD, mutant.place());
            screen.line(PLAIN, format!(" {}: {}", mutant.kind.name(), mutant.change));
            screen.line(DIM, format!("      {}", words::reason(mutant)));
            if fate == MutantOutcome::Missed {
                screen.quote(6, &mutant.diff);
            }
        }
        screen.gap();
    }
    screen.figures(words::figures(mutation)).gap();
    for note in &mutation.notes {
        screen.note(note);
    }
    if let Some(error) = &mutation.error {
        screen.put(YELLOW, "not scored: ").line(PLAIN, &error.message);
    }
    let advice = words::advice(mutation);
    for next in mutation.error.iter().filter_map(|error| error.hint.as_deref()).chain(advice) {
        screen.next_step(next);
    }
    let (headline, outcome) = words::headline(mutation);
    screen.gap().put(screen::mark(outcome).0.bold(), headline.to_uppercase());
    screen.line(PLAIN, format!("  {}", words::verdict(mutation))).finish()
}

pub fn list(mutation: &Mutation) -> String {
    let row = |mutant: &Mutant| {
        vec![(BOLD, mutant.place()), (DIM, mutant.kind.name().to_owned()), (PLAIN, mutant.change.clone())]
    };
    let parts: Vec<String> =
        [count(mutation.mutants.len(), "mutant")].into_iter().chain(words::limits(mutation)).collect();
    let mut screen = Screen::default();
    screen.table(0, &mutation.mutants.iter().map(row).collect::<Vec<_>>());
    screen.gap().line(PLAIN, format!("{}: {}", mutation.skill, parts.join("; "))).finish()
}

pub fn dry_run(mutation: &Mutation, forecast: &Forecast) -> String {
    let mut screen = Screen::default();
    for control in forecast.packs.iter().take(1) {
        for note in control.notes.iter().cloned().chain(control.error.iter().map(ToString::to_string)) {
            screen.note(note);
        }
    }
    screen.put(BOLD, "DRY RUN  ").line(PLAIN, forecast::total(forecast));
    screen.line(PLAIN, words::FORECAST);
    list(mutation) + &screen.finish()
}
