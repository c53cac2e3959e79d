//! What `case suggest` and `tune` both print.

use super::screen::{BOLD, PLAIN, Screen, YELLOW};
use super::{forecast, words};
use crate::error::Error;
use crate::runner::{Totals, WriterForecast};

/// "One request of about 900 tokens to claude. …"
pub fn forecast_total(forecast: &WriterForecast) -> String {
    let tokens = forecast.writer_input_tokens;
    let request =
        forecast.writer.as_ref().map(|writer| format!("One request of about {tokens} tokens to {writer}."));
    let trials = forecast.trials.as_ref().map(|trials| format!("At most {}", forecast::total(trials)));
    request.into_iter().chain(trials).collect::<Vec<_>>().join(" ")
}

pub fn dry_run(forecast: &WriterForecast) -> String {
    let mut screen = Screen::default();
    let of_trials = forecast.trials.iter().flat_map(|trials| trials.packs.iter().take(1));
    for note in forecast.notes.iter().chain(of_trials.flat_map(|pack| &pack.notes)) {
        screen.note(note);
    }
    screen.gap().put(BOLD, "DRY RUN  ").line(PLAIN, forecast_total(forecast)).finish()
}

/// What was run and paid, each with its label.
pub fn figures(totals: &Totals) -> Vec<(&'static str, String)> {
    let figures = [
        ("Trials", words::trials(totals.trials, totals.reused_trials)),
        ("Spent", words::spent_with_writer(totals.spent, totals.writer_spent)),
    ];
    figures.into_iter().filter_map(|(label, figure)| Some((label, figure?))).collect()
}

/// What was run and paid, the notes, and why the result is not scored.
pub fn closing(screen: &mut Screen, totals: &Totals, notes: &[String], error: Option<&Error>) {
    screen.gap().figures(figures(totals)).gap();
    for note in notes {
        screen.note(note);
    }
    if let Some(error) = error {
        screen.put(YELLOW, "not scored: ").line(PLAIN, &error.message);
    }
}
