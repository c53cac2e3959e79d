//! The sentences that all formats of a mutation result share.

use crate::record::{Gate, Mutant, MutantOutcome, Mutation, Outcome};
use crate::report::words;
use crate::settings::Harness;
use crate::text::{self, count, percent};

/// Follows the count of trials that a mutation would run.
pub const FORECAST: &str = "This assumes that every mutant is missed. A failed case gets one more trial. When a mutant is caught, its other cases are skipped.";

/// What to do about the missed mutants, if there are any.
pub fn advice(mutation: &Mutation) -> Option<&'static str> {
    if mutation.count(MutantOutcome::Missed) == 0 {
        None
    } else if mutation.has_all_cases() {
        Some(
            "for each missed mutant, add a case that catches it, or remove the text if the skill does not need it",
        )
    } else {
        Some("another case may catch a missed mutant; leave out --case and --tag to run all cases")
    }
}

/// The result in a word or two, and the outcome that gives it its colour. It is green or red only with
/// `--min-score`.
pub fn headline(mutation: &Mutation) -> (&'static str, Outcome) {
    if mutation.gate == Some(Gate::Green) {
        ("green", Outcome::Passed)
    } else if mutation.gate == Some(Gate::Red) {
        ("red", Outcome::Failed)
    } else if mutation.error.is_some() {
        ("not scored", Outcome::NotScored)
    } else if mutation.mutants.is_empty() {
        ("nothing mutated", Outcome::Skipped)
    } else if mutation.count(MutantOutcome::Missed) > 0 {
        ("gaps found", Outcome::Failed)
    } else if mutation.untried.count() > 0 {
        ("partly tried", Outcome::Skipped)
    } else {
        ("all caught", Outcome::Passed)
    }
}

pub fn outcome(fate: MutantOutcome) -> Outcome {
    match fate {
        MutantOutcome::Caught => Outcome::Passed,
        MutantOutcome::Missed => Outcome::Failed,
        MutantOutcome::NotScored => Outcome::NotScored,
    }
}

/// What follows the headline.
pub fn verdict(mutation: &Mutation) -> String {
    let mut tally = vec![format!(
        "{} of {} caught",
        mutation.count(MutantOutcome::Caught),
        count(mutation.mutants.len(), "mutant")
    )];
    for fate in
        [MutantOutcome::Missed, MutantOutcome::NotScored].into_iter().filter(|fate| mutation.count(*fate) > 0)
    {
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

/// The ways in which it did less than try every mutant on every case.
pub fn limits(mutation: &Mutation) -> Vec<String> {
    let untried = mutation.untried;
    let mut limits = Vec::new();
    if let Some(since) = &mutation.changed_since {
        limits.push(format!("only what was edited since {since}"));
    }
    if untried.over_limit > 0 {
        limits.push(format!("{} more left out by the maximum number of mutants", untried.over_limit));
    }
    if untried.need_model > 0 {
        let mutants = count(untried.need_model, "mutant");
        limits.push(format!("offline: no model read SKILL.md, so this run skips {mutants} of its text"));
    }
    if untried.need_scripts > 0 {
        let mutants = count(untried.need_scripts, "mutant");
        limits.push(format!("this harness runs no script, so this run skips {mutants}"));
    }
    if !mutation.cases.is_empty() {
        limits.push(format!("only case {}", mutation.cases.join(", ")));
    }
    if !mutation.tags.is_empty() {
        limits.push(format!("only tag {}", mutation.tags.join(", ")));
    }
    if let Some(setup) = &mutation.setup {
        if setup.uncalibrated {
            limits.push(words::UNCALIBRATED.to_owned());
        }
        if setup.judge.is_none() && setup.harness != Harness::Script {
            limits.push("no judge: code checks only".to_owned());
        }
    }
    limits
}

/// Why a mutant has its outcome.
pub fn reason(mutant: &Mutant) -> String {
    let reason = text::one_line(mutant.reason.as_deref().unwrap_or_default(), 300);
    match (mutant.outcome, &mutant.caught_by) {
        (MutantOutcome::Caught, Some(case)) => format!("{case} failed twice: {reason}"),
        (MutantOutcome::Missed, _) if mutant.tried.is_empty() => {
            "no case that ran can show this change to the agent".to_owned()
        }
        (MutantOutcome::Missed, _) if mutant.unconfirmed.is_empty() => {
            format!("it passed {}", count(mutant.tried.len(), "case"))
        }
        (MutantOutcome::Missed, _) => format!(
            "it passed {}; failed once and then passed: {}",
            count(mutant.tried.len(), "case"),
            text::one_line(&mutant.unconfirmed.join(", "), 200)
        ),
        _ => reason,
    }
}

/// The mutants with this outcome. There are none unless the unchanged skill was green.
pub fn mutants_with(mutation: &Mutation, fate: MutantOutcome) -> impl Iterator<Item = &Mutant> {
    let tried: &[Mutant] = if mutation.control == Some(Gate::Green) { &mutation.mutants } else { &[] };
    tried.iter().filter(move |mutant| mutant.outcome == fate)
}

pub fn figures(mutation: &Mutation) -> Vec<(&'static str, String)> {
    let of = if mutation.count(MutantOutcome::NotScored) > 0 { " of the scored mutants" } else { "" };
    let mut figures = Vec::new();
    figures.extend(mutation.score.map(|score| ("Score", format!("{}{of}", percent(score)))));
    figures.extend(mutation.setup.as_ref().map(|setup| ("Set-up", words::setup(setup))));
    let (trials, reused) = (mutation.trials, mutation.reused_trials);
    figures.extend(words::trials(trials, reused).map(|trials| ("Trials", trials)));
    // A result that an older version stored has only `spent_usd`.
    let spent = words::spent(mutation.spent).or(mutation.spent_usd.map(text::dollars));
    figures.extend(spent.map(|spent| ("Spent", spent)));
    if mutation.score.is_some() {
        let duration = text::duration(mutation.duration_ms);
        figures.push(("Result", format!("{}, {duration}", mutation.mutation_id)));
    }
    figures
}
