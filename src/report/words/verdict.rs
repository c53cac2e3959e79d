//! The verdict line.

use super::unrun::unrun_in_verdict;
use crate::record::{CaseResult, Gate, Library, Outcome, Partial, Run, UnreadKeys};
use crate::text::count;

pub const UNCALIBRATED: &str = "uncalibrated judge";
const REUSED_FAILURE: &str = "a failed trial was reused (--fresh runs it again)";

/// The verdict in a word or two.
pub fn headline(library: &Library) -> &'static str {
    if library.nothing_selected { "nothing checked" } else { library.gate.name() }
}

/// The sentence after the headline: the name, the counts and the limits of the run.
pub fn verdict(library: &Library) -> String {
    if let Some(run) = library.pack()
        && !library.nothing_selected
    {
        return run_verdict(run);
    }
    let packs = |gate| library.runs.iter().filter(|run| run.gate == gate).count();
    let mut parts = Vec::new();
    if library.nothing_selected {
        let why = if library.shard.is_some() {
            "this shard has no case that can run"
        } else if library.without_evals.is_empty() {
            "no pack is selected"
        } else {
            "no pack with evals is selected"
        };
        parts.push(format!("{why}, so nothing was checked"));
    } else if library.runs.is_empty() {
        parts.push("nothing was checked".to_owned());
    } else {
        let others = [Gate::Red, Gate::NotScored].into_iter().filter(|gate| packs(*gate) > 0);
        let others: Vec<String> = others.map(|gate| format!(", {} {}", packs(gate), gate.name())).collect();
        parts.push(format!(
            "{} of {} green{}",
            packs(Gate::Green),
            count(library.runs.len(), "pack"),
            others.concat()
        ));
        parts.extend(super::against::tally(&library.runs));
        parts.push(tally(&library.runs.iter().flat_map(|run| &run.tasks)));
    }
    if !library.lacking_evals.is_empty() {
        parts.push(format!(
            "{} without the evals that are required",
            count(library.lacking_evals.len(), "skill")
        ));
    }
    if let Some(error) = &library.error
        && !library.runs.is_empty()
    {
        parts.push(error.message.clone());
    }
    if !library.without_evals.is_empty() {
        parts.push(format!("{} without evals, not checked", count(library.without_evals.len(), "pack")));
    }
    parts.extend(unrun_in_verdict(library.all_unrun_evals()));
    if !library.not_selected.is_empty() {
        parts.push(format!("{} not selected", count(library.not_selected.len(), "pack")));
    }
    parts.extend(library.selection.iter().map(|selection| format!("only {selection}")));
    let shard = library.shard.map(|shard| format!("shard {shard}"));
    for limit in shard.into_iter().chain(library.runs.iter().flat_map(limits)) {
        if !parts.contains(&limit) {
            parts.push(limit);
        }
    }
    parts.extend(UnreadKeys::of(&library.runs).in_verdict());
    named(&library.path, &parts)
}

/// The same sentence for the UI, where it names a checkbox in place of `--fresh`.
pub fn verdict_in_ui(library: &Library) -> String {
    verdict(library).replace(REUSED_FAILURE, "a failed trial was reused (“Reuse nothing” runs it again)")
}

pub fn run_verdict(run: &Run) -> String {
    let mut parts = Vec::new();
    if run.count(Outcome::Skipped) == run.tasks.len() {
        let has_earlier_forms = run.against.iter().any(|against| against.earlier_forms().next().is_some());
        let lead = if has_earlier_forms { "it has no case left to run" } else { "nothing was checked" };
        parts.push(lead.to_owned());
    }
    parts.extend(super::against::tally(std::slice::from_ref(run)));
    if !run.tasks.is_empty() {
        parts.push(tally(&run.tasks.iter()));
    }
    parts.extend(run.reasons.iter().cloned());
    parts.extend(limits(run));
    parts.extend(unrun_in_verdict(&run.unrun_evals));
    parts.extend(UnreadKeys::of([run]).in_verdict());
    named(&run.skill, &parts)
}

fn named(name: &str, parts: &[String]) -> String {
    format!("{name}{}{}", if name.is_empty() { "" } else { ": " }, parts.join("; "))
}

/// "2 of 4 cases passed, 1 failed, 1 skipped (1 draft)"
pub fn tally<'a>(tasks: &(impl Iterator<Item = &'a CaseResult> + Clone)) -> String {
    let with = |outcome| tasks.clone().filter(|task| task.outcome == outcome).count();
    let mut parts =
        vec![format!("{} of {} passed", with(Outcome::Passed), count(tasks.clone().count(), "case"))];
    for outcome in [Outcome::Failed, Outcome::NotScored, Outcome::Skipped] {
        if with(outcome) > 0 {
            parts.push(format!("{} {}", with(outcome), outcome.name()));
        }
    }
    let mut tally = parts.join(", ");
    if let drafts @ 1.. = tasks.clone().filter(|task| task.draft).count() {
        tally = format!("{tally} ({})", count(drafts, "draft"));
    }
    match tasks.clone().filter(|task| task.flaky).count() {
        0 => tally,
        flaky => format!("{tally}; {flaky} flaky"),
    }
}

/// Whether the positive cases are drafts, so that a skill that never loads would pass.
fn ran_only_negative_cases(run: &Run) -> bool {
    let has_positive_draft = run.tasks.iter().any(|task| task.draft && task.should_trigger);
    let ran: Vec<&CaseResult> = run.tasks.iter().filter(|task| task.outcome != Outcome::Skipped).collect();
    has_positive_draft && !ran.is_empty() && ran.iter().all(|task| !task.should_trigger)
}

/// What a reader must know before trusting the verdict.
fn limits(run: &Run) -> Vec<String> {
    let mut limits: Vec<String> = run.partial().into_iter().map(Partial::in_verdict).collect();
    if run.cancelled {
        limits.insert(0, "cancelled before it finished".to_owned());
    }
    if run.baseline.as_ref().is_some_and(|baseline| baseline.error.is_some()) {
        limits.push("the baseline is not fully scored".to_owned());
    }
    if run.setup.as_ref().is_some_and(|setup| setup.uncalibrated) {
        limits.push(UNCALIBRATED.to_owned());
    }
    if run.tasks.iter().any(|task| task.simulated_user && !task.trials.is_empty()) {
        limits.push("the user was simulated".to_owned());
    }
    if run.passed_over.partly_reused.is_some() {
        limits.push("failed trials of an earlier run were left out".to_owned());
    }
    if !run.passed_over.reds.is_empty() {
        limits.push("the same files failed in an earlier run".to_owned());
    }
    if ran_only_negative_cases(run) {
        limits.push(format!("only negative cases ran, so nothing shows that {} loads", run.skill));
    }
    if run.passed_over.timeouts > 0 {
        limits.push("the same files timed out in an earlier run".to_owned());
    }
    let has_reused_failure = run.trials().any(|trial| trial.reused && trial.outcome == Outcome::Failed);
    if run.gate == Gate::Red && has_reused_failure && run.scope.rescored_from.is_none() {
        limits.push(REUSED_FAILURE.to_owned());
    }
    limits
}
