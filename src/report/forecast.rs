//! What `--dry-run` prints.

mod errors;
mod library;

use super::screen::{BOLD, DIM, PLAIN, Screen, YELLOW};
use super::words;
use crate::record::AS_IT_WAS;
use crate::runner::{Forecast, PackForecast, RELIABILITY};
use crate::text::{self, count, percent};

pub fn render(forecast: &Forecast) -> String {
    let mut screen = Screen::default();
    if forecast.selection.len() > 1 {
        library::render(&mut screen, forecast);
    } else {
        for candidate in forecast.selection.iter().filter(|only| !only.selected || only.by_change) {
            let row = vec![
                library::chosen(candidate.selected),
                (PLAIN, candidate.pack.clone()),
                (DIM, candidate.reason.clone()),
            ];
            screen.table(2, &[row]);
        }
        for pack in &forecast.packs {
            cases(&mut screen, pack);
        }
    }
    screen.gap();
    for note in words::unrun_notes(&forecast.unrun_evals) {
        screen.note(note);
    }
    screen.gap().put(BOLD, "DRY RUN  ").line(PLAIN, total(forecast));
    if forecast.most_trials > forecast.trials_to_run {
        screen.line(PLAIN, with_extra_trials(forecast));
    }
    errors::render(&mut screen, forecast);
    screen.finish()
}

pub fn with_extra_trials(forecast: &Forecast) -> String {
    let cost = |usd: Option<f64>| usd.map(|usd| format!(" ({})", text::dollars(usd))).unwrap_or_default();
    format!(
        "With `confirm`, expect {:.1} trials{} if {} of trials pass, and at most {}{}.",
        forecast.expected_trials,
        cost(forecast.expected_cost_usd),
        percent(RELIABILITY),
        forecast.most_trials,
        cost(forecast.most_cost_usd)
    )
}

/// A line for each case of a pack.
fn cases(screen: &mut Screen, pack: &PackForecast) {
    let mut rows = Vec::new();
    let mut hints = Vec::new();
    for case in &pack.cases {
        let plan = match (&case.skipped, &case.not_scored) {
            (Some(cause), _) => (DIM, format!("skipped: {cause}")),
            (_, Some(cause)) => (YELLOW, format!("not scored: {}", text::one_line(cause, 100))),
            _ => (PLAIN, format!("{} to run, {} to reuse", case.run, case.reuse)),
        };
        let arm = if case.baseline { " without the skill" } else { "" };
        let form = if case.as_it_was { AS_IT_WAS } else { "" };
        rows.push(vec![(PLAIN, format!("{}{arm}{form}", case.id)), plan]);
        if let Some(hint) = &case.hint
            && !hints.contains(&hint)
        {
            hints.push(hint);
        }
    }
    let name = pack.arm.as_ref().map_or(pack.pack.clone(), |arm| format!("{}, {arm}", pack.pack));
    let setup = pack.setup.as_ref().map(|setup| format!("  {}", words::setup(setup))).unwrap_or_default();
    screen.gap().put(BOLD, name).line(DIM, setup).table(2, &rows);
    for hint in hints {
        screen.next_step(hint);
    }
    for note in pack.notes.iter().cloned().chain(pack.error.iter().map(ToString::to_string)) {
        screen.note(note);
    }
}

pub fn total(forecast: &Forecast) -> String {
    let (cost, time) = (forecast.cost_usd.map(text::dollars), forecast.duration_ms.map(text::duration));
    let estimate = if forecast.most_trials == 0 {
        "No agent would run.".to_owned()
    } else if forecast.trials_to_run == 0 {
        "An agent would run only to confirm a failure.".to_owned()
    } else {
        match (cost, time) {
            (Some(cost), Some(time)) => {
                format!("From past trials, expect {cost} for the agent and a run of {time}.")
            }
            (None, Some(time)) => format!("From past trials, expect a run of {time}. They reported no cost."),
            (_, None) => "There are no past trials to estimate the cost and time from.".to_owned(),
        }
    };
    let user = forecast.trials_with_simulated_user.map(|trials| {
        let cost = forecast.user_cost_usd.map_or("an unknown amount".to_owned(), text::dollars);
        format!(" A simulated user in {} adds {cost}.", count(trials, "trial"))
    });
    let user = user.unwrap_or_default();
    format!(
        "{} to run, {} to reuse. {estimate}{user}",
        count(forecast.trials_to_run, "trial"),
        forecast.trials_to_reuse
    )
}
