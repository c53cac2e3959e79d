//! What a form would run and cost. Its page fetches this, and again whenever a field changes.

use std::ops::RangeInclusive;

use askama::Template;
use axum::response::Html;
use serde::{Deserialize, Serialize};

use super::App;
use crate::error::{Error, Result};
use crate::report::forecast;
use crate::report::html::parts::ErrorView;
use crate::runner::{Forecast, Options};
use crate::text;

#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub total: String,
    pub notes: Vec<String>,
    pub obstacles: Vec<Obstacle>,
}

/// One reason why cases cannot run.
#[derive(Serialize, Deserialize)]
pub struct Obstacle {
    cases: Vec<String>,
    cause: String,
    hint: Option<String>,
}

impl Obstacle {
    pub fn all(forecast: &Forecast) -> Vec<Obstacle> {
        let mut all: Vec<Obstacle> = Vec::new();
        for case in forecast.packs.iter().flat_map(|pack| &pack.cases) {
            let Some(cause) = &case.not_scored else { continue };
            match all.iter_mut().find(|known| known.cause == *cause) {
                // Each arm of a plan names the case again.
                Some(known) if known.cases.contains(&case.id) => {}
                Some(known) => known.cases.push(case.id.clone()),
                None => all.push(Obstacle {
                    cases: vec![case.id.clone()],
                    cause: cause.clone(),
                    hint: case.hint.clone(),
                }),
            }
        }
        all
    }

    pub fn names(&self) -> String {
        text::one_line(&self.cases.join(", "), 300)
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl Cost {
    /// Fails if a run of the plan could not start.
    pub fn of(expected: &Forecast) -> Result<Cost> {
        if let Some(error) = expected.packs.iter().find_map(|pack| pack.error.clone()) {
            return Err(error);
        }
        let mut total = forecast::total(expected);
        if expected.most_trials > expected.trials_to_run {
            total = format!("{total} {}", forecast::with_extra_trials(expected));
        }
        Ok(Cost { total, notes: Vec::new(), obstacles: Obstacle::all(expected) })
    }
}

#[derive(Template)]
#[template(path = "cost.html")]
struct CostPanel<'a> {
    cost: Result<Cost>,
    button: &'a str,
}

/// The form's button is part of the panel, so the form can be sent only once its cost is shown.
pub fn panel(app: &App, mut cost: Result<Cost>, button: &str) -> Result<Html<String>> {
    app.secrets().mask_record(&mut cost)?;
    Ok(Html(CostPanel { cost, button }.render()?))
}

/// Adds the spending limit of a form, if one was typed. A lower limit from `skillgate ui` still applies.
pub fn limited(mut options: Options, typed: &str) -> Result<Options> {
    let typed = typed.trim();
    if typed.is_empty() {
        return Ok(options);
    }
    let Some(usd) = typed.parse::<f64>().ok().filter(|usd| usd.is_finite() && *usd >= 0.0) else {
        return Err(Error::invalid(format!("the spending limit `{typed}` is not an amount of dollars"))
            .hint("write a number such as 5, or leave it empty"));
    };
    options.flags.max_spend_usd = Some(options.flags.max_spend_usd.map_or(usd, |launch| launch.min(usd)));
    Ok(options)
}

/// Reads the number in a field. `what` names the things that it counts.
pub fn count(typed: &str, what: &str, allowed: RangeInclusive<usize>) -> Result<usize> {
    typed.trim().parse::<usize>().ok().filter(|count| allowed.contains(count)).ok_or_else(|| {
        let (least, most) = allowed.into_inner();
        Error::invalid(format!("the number of {what} must be from {least} to {most}"))
            .hint("change the number in the form")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_must_be_a_whole_number_in_its_range() {
        for (typed, expected) in
            [(" 3 ", Some(3)), ("5", Some(5)), ("0", None), ("6", None), ("2.5", None), ("", None)]
        {
            assert_eq!(count(typed, "cases", 1..=5).ok(), expected, "{typed}");
        }
    }

    #[test]
    fn a_form_can_lower_the_spending_limit_but_not_raise_it() {
        let limit = |typed: &str| {
            let mut options = Options::default();
            options.flags.max_spend_usd = Some(5.0);
            limited(options, typed).ok()?.flags.max_spend_usd
        };
        assert_eq!(["", "2", "9", "-1", "inf"].map(limit), [Some(5.0), Some(2.0), Some(5.0), None, None]);
    }
}
