//! The part of a dry run that says how often the gate would be wrong.

use crate::report::screen::{PLAIN, Screen};
use crate::runner::{FALSE_RED_LIMIT, Forecast, POOR_RELIABILITY, RELIABILITY, Suggestion};
use crate::text::percent;

pub fn render(screen: &mut Screen, forecast: &Forecast) {
    let (Some(red), Some(green)) = (forecast.rates.chance_of_red, forecast.rates.chance_of_green) else {
        return;
    };
    let (good, poor) = (percent(RELIABILITY), percent(POOR_RELIABILITY));
    let greens = forecast.packs.iter().filter_map(|pack| Some((&pack.pack, pack.rates.chance_of_green?)));
    let greens: Vec<(&String, f64)> = greens.collect();
    let easiest = greens.iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
    let (red, green) = (chance(red), chance(green));
    if let (Some((pack, most)), 2..) = (easiest, greens.len()) {
        let most = chance(*most);
        let worst = if most == green { String::new() } else { format!(" on average, and {most} in {pack}") };
        screen.line(
            PLAIN,
            format!("If every skill passes {good} of its trials, the library is red {red} of the time."),
        );
        screen.line(
            PLAIN,
            format!("A skill that passes {poor} of its trials is green {green} of the time{worst}."),
        );
    } else {
        screen.line(PLAIN, format!("A skill that passes {good} of its trials is red {red} of the time."));
        screen.line(PLAIN, format!("A skill that passes {poor} of its trials is green {green} of the time."));
    }
    if let Some(suggestion) = &forecast.suggestion {
        suggest(screen, forecast, suggestion);
    } else if !forecast.rates.is_fair() {
        screen.note(format!(
            "No value of `confirm` keeps false reds under {}, because of `max_flaky_rate` or the cases' own `min_pass_rate`.",
            percent(FALSE_RED_LIMIT)
        ));
    }
}

fn suggest(screen: &mut Screen, forecast: &Forecast, suggestion: &Suggestion) {
    let Suggestion { confirm, rates, trials_per_case } = suggestion;
    let [red, green] = [rates.chance_of_red, rates.chance_of_green].map(|rate| chance(rate.unwrap_or(0.0)));
    let setting = if *confirm == 0 { "runs: 1".to_owned() } else { format!("confirm: {confirm}") };
    let has_runs = forecast.packs.iter().any(|pack| pack.rules.runs > 1);
    let place = if has_runs && *confirm > 0 { " in place of `runs`" } else { "" };
    let limit = percent(FALSE_RED_LIMIT);
    screen
        .gap()
        .line(PLAIN, format!("The cheapest setting with false reds under {limit} is `{setting}`{place}."));
    screen.line(
        PLAIN,
        format!(
            "It gives {red} false reds and {green} false greens, for {trials_per_case:.2} trials per case."
        ),
    );
}

/// A small chance keeps one decimal, so that a reader can see that 4.6% is under 5%.
fn chance(share: f64) -> String {
    if share < 0.001 {
        "under 0.1%".to_owned()
    } else if share < 0.0995 {
        format!("{:.1}%", share * 100.0)
    } else {
        percent(share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_chance_keeps_one_decimal() {
        for (share, expected) in [(0.0, "under 0.1%"), (0.046, "4.6%"), (0.0996, "10%"), (0.5, "50%")] {
            assert_eq!(chance(share), expected);
        }
    }
}
