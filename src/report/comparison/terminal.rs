//! A comparison for a person at a terminal.

use anstyle::Style;

use super::words;
use crate::record::{Comparison, Movement};
use crate::report::screen::{BOLD, DIM, GREEN, PLAIN, RED, Screen, YELLOW};
use crate::stats::Rate;

const PLOT_WIDTH: u32 = 41;

pub fn render(comparison: &Comparison) -> String {
    let mut screen = Screen::default();
    screen
        .put(BOLD, words::title(comparison))
        .line(DIM, format!("  comparison {}", comparison.comparison_id));
    details(&mut screen, comparison);
    if let Some(error) = &comparison.error {
        screen.put(YELLOW, "not scored: ").line(PLAIN, error.to_string());
    }
    let style = comparison.cases.iter().map(|case| case.change).min().map_or(YELLOW, colour);
    screen.gap().put(style.bold(), words::headline(comparison).to_uppercase());
    screen.line(PLAIN, format!("  {}: {}", words::title(comparison), words::tally(comparison))).finish()
}

fn colour(change: Movement) -> Style {
    match change {
        Movement::Regressed => RED,
        Movement::NotScored => YELLOW,
        Movement::Improved => GREEN,
        Movement::Same => PLAIN,
    }
}

pub fn details(screen: &mut Screen, comparison: &Comparison) {
    let heads = words::ARM_COLUMNS.map(|head| (DIM, head.to_owned())).to_vec();
    let arms = comparison.arms.iter().map(|arm| words::arm(arm).map(|cell| (PLAIN, cell)).to_vec());
    screen.gap().table(2, &[heads].into_iter().chain(arms).collect::<Vec<_>>());
    cases(screen, comparison);
    let pass_in_both = words::pass_in_both(comparison);
    if !pass_in_both.is_empty() {
        screen.gap().line(PLAIN, format!("  {}:", words::PASS_IN_BOTH));
        screen.table(4, &pass_in_both.into_iter().map(|line| vec![(PLAIN, line)]).collect::<Vec<_>>());
    }
    for difference in &comparison.differences {
        let mut figures = words::figures(comparison, difference);
        if let Some(step) = difference.pass_rate {
            figures.insert(1, ("", format!("-100 {} +100", plot(step))));
        }
        screen.gap();
        if let [first, _, _, ..] = &comparison.arms[..] {
            screen.line(BOLD, format!("  {} against {}", difference.label, first.label));
        }
        screen.figures(figures);
    }
    screen.gap().figures(words::totals(comparison)).gap();
    for note in words::notes(comparison) {
        screen.note(note);
    }
}

fn cases(screen: &mut Screen, comparison: &Comparison) {
    let moved = words::moved(comparison);
    screen.gap();
    for case in &moved {
        let scores = comparison
            .arms
            .iter()
            .zip(&case.results)
            .map(|(arm, score)| format!("{} {}", arm.label, words::score(*score)));
        screen.put(colour(case.change), format!("  {:10} ", case.change.name())).put(BOLD, &case.id);
        screen.line(DIM, format!("  {}", scores.collect::<Vec<_>>().join("; ")));
        if let Some(reason) = &case.reason {
            let prefix = if case.change == Movement::Improved { "was: " } else { "" };
            screen.line(PLAIN, format!("      {prefix}{reason}"));
        }
        if let Some(detail) = &case.detail
            && case.change == Movement::Regressed
        {
            screen.quote(6, detail);
        }
    }
    if let Some(diff) = &comparison.skill_diff {
        screen.gap().quote(2, diff);
    }
}

/// The interval on a line from -1 to 1, with a tick at zero.
pub(super) fn plot(step: Rate) -> String {
    let half = f64::from(PLOT_WIDTH / 2);
    let cell = |share: f64| (share * half).round() + half;
    let glyph = |at: f64| {
        if (at - cell(step.value)).abs() < 0.5 {
            return '●';
        }
        let is_in_interval = (cell(step.low)..=cell(step.high)).contains(&at);
        let is_zero = (at - half).abs() < 0.5;
        match (is_in_interval, is_zero) {
            (true, true) => '┿',
            (true, false) => '━',
            (false, true) => '┼',
            (false, false) => '·',
        }
    };
    (0..PLOT_WIDTH).map(f64::from).map(glyph).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plot_shows_whether_the_interval_includes_zero() {
        for (low, value, high, middle) in
            [(-0.1, 0.1, 0.2, "━━┿━●━━"), (0.1, 0.15, 0.2, "┼·━●━"), (-0.05, 0.0, 0.05, "━●━")]
        {
            assert_eq!(plot(Rate { value, low, high }).trim_matches('·'), middle);
        }
    }
}
