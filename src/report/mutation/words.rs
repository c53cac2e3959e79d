//! The sentences that all formats of a mutation result share.

use crate::record::{Fate, Gate, Mutant, Mutation, Outcome};
use crate::report::words;
use crate::settings::Harness;
use crate::text::{self, count, percent};

/// Follows the count of trials that a mutation would run.
pub const FORECAST: &str = "That is with every mutant missed. A failure costs one more trial, and a catch saves the mutant's other cases.";

/// What to do about the missed mutants, if there are any.
pub fn advice(mutation: &Mutation) -> Option<&'static str> {
    if mutation.count(Fate::Missed) == 0 {
        None
    } else if mutation.has_all_cases() {
        Some("each missed mutant is a case to add, or text that can go")
    } else {
        Some("another case may catch a missed mutant; leave out --case and --tag to try them all")
    }
}

/// The result in a word or two, and the outcome whose colour it takes. Only a minimum makes it a gate.
pub fn headline(mutation: &Mutation) -> (&'static str, Outcome) {
    match mutation.gate {
        Some(Gate::Green) => ("green", Outcome::Passed),
        Some(Gate::Red) => ("red", Outcome::Failed),
        _ if mutation.error.is_some() => ("not scored", Outcome::NotScored),
        _ if mutation.mutants.is_empty() => ("nothing mutated", Outcome::Skipped),
        _ if mutation.count(Fate::Missed) > 0 => ("gaps found", Outcome::Failed),
        _ if mutation.untried.count() > 0 => ("partly tried", Outcome::Skipped),
        _ => ("all caught", Outcome::Passed),
    }
}

pub fn outcome(fate: Fate) -> Outcome {
    match fate {
        Fate::Caught => Outcome::Passed,
        Fate::Missed => Outcome::Failed,
        Fate::NotScored => Outcome::NotScored,
    }
}

/// What follows the headline.
pub fn verdict(mutation: &Mutation) -> String {
    let mut tally = vec![format!(
        "{} of {} caught",
        mutation.count(Fate::Caught),
        count(mutation.mutants.len(), "mutant")
    )];
    for fate in [Fate::Missed, Fate::NotScored].into_iter().filter(|fate| mutation.count(*fate) > 0) {
        tally.push(format!("{} {}", mutation.count(fate), fate.name()));
    }
    let tally = if mutation.control == Some(Gate::Green) {
        tally.join(", ")
    } else {
        "no mutant was tried".to_owned()
    };
    let needs = mutation.min_score.map(|least| format!("needs {}", percent(least)));
    let parts: Vec<String> = [tally].into_iter().chain(needs).chain(limits(mutation)).collect();
    format!("{}: {}", mutation.skill, parts.join("; "))
}

/// How it falls short of trying every mutant on every case.
pub fn limits(mutation: &Mutation) -> Vec<String> {
    let untried = mutation.untried;
    let listed =
        |lead: &str, names: &[String]| (!names.is_empty()).then(|| format!("{lead} {}", names.join(", ")));
    let limits = [
        mutation.changed_since.as_ref().map(|since| format!("only what was edited since {since}")),
        (untried.over_limit > 0).then(|| format!("{} more left out by --max-mutants", untried.over_limit)),
        (untried.need_model > 0).then(|| {
            format!(
                "offline: no model read SKILL.md, so {} of its text went untried",
                count(untried.need_model, "mutant")
            )
        }),
        (untried.need_scripts > 0).then(|| {
            format!("this harness runs no script, so {} went untried", count(untried.need_scripts, "mutant"))
        }),
        listed("only case", &mutation.cases),
        listed("only tag", &mutation.tags),
        mutation.setup.as_ref().filter(|setup| setup.uncalibrated).map(|_| words::UNCALIBRATED.to_owned()),
        mutation
            .setup
            .as_ref()
            .filter(|setup| setup.judge.is_none() && setup.harness != Harness::Script)
            .map(|_| "no judge: code checks only".to_owned()),
    ];
    limits.into_iter().flatten().collect()
}

/// How a mutant came by its outcome.
pub fn reason(mutant: &Mutant) -> String {
    let reason = text::one_line(mutant.reason.as_deref().unwrap_or_default(), 300);
    match (mutant.outcome, &mutant.caught_by) {
        (Fate::Caught, Some(case)) => format!("{case} failed twice: {reason}"),
        (Fate::Missed, _) if mutant.tried.is_empty() => {
            "no case that ran lets the agent meet this change".to_owned()
        }
        (Fate::Missed, _) if mutant.unconfirmed.is_empty() => {
            format!("it passed {}", count(mutant.tried.len(), "case"))
        }
        (Fate::Missed, _) => format!(
            "it passed {}; failed once and then passed: {}",
            count(mutant.tried.len(), "case"),
            text::one_line(&mutant.unconfirmed.join(", "), 200)
        ),
        _ => reason,
    }
}

/// The mutants with this outcome. None, if the control kept them all from being tried.
pub fn mutants_with(mutation: &Mutation, fate: Fate) -> impl Iterator<Item = &Mutant> {
    mutation
        .mutants
        .iter()
        .filter(move |mutant| mutant.outcome == fate && mutation.control == Some(Gate::Green))
}

pub fn figures(mutation: &Mutation) -> Vec<(&'static str, String)> {
    let of = if mutation.count(Fate::NotScored) > 0 { " of what was scored" } else { "" };
    let mut figures = Vec::new();
    figures.extend(mutation.score.map(|score| ("Score", format!("{}{of}", percent(score)))));
    figures.extend(mutation.setup.as_ref().map(|setup| ("Set-up", words::setup(setup))));
    let (trials, reused) = (mutation.trials, mutation.reused_trials);
    figures.extend(words::trials(trials, reused).map(|trials| ("Trials", trials)));
    // A result from before the field `spent` has only `spent_usd`.
    let spent = words::spent(mutation.spent).or(mutation.spent_usd.map(text::dollars));
    figures.extend(spent.map(|spent| ("Spent", spent)));
    if mutation.score.is_some() {
        let duration = text::duration(mutation.duration_ms);
        figures.push(("Result", format!("{}, {duration}", mutation.mutation_id)));
    }
    figures
}
