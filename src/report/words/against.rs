//! What a change did: to the cases under `--against`, and to the skills under any selection by change.

use crate::record::{
    AS_IT_WAS, Against, CaseEdit, CaseResult, ChangedSkill, ComparedCase, Library, Outcome, Run, SkillChange,
    Standing,
};
use crate::text::{self, count};

/// A list that a report shows first.
pub struct Section {
    pub title: String,
    /// The outcome whose colour the title has.
    pub outcome: Outcome,
    pub lines: Vec<String>,
}

/// The ways in which a case is listed, in the order of the lists.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Regressed,
    NewlyFailing,
    /// A rule about all of a pack's cases, such as its threshold.
    BrokenRule,
    NotScored,
    /// It still reaches its floor, with a clearly lower pass rate.
    Worse,
    Fixed,
    Edited,
    Accepted,
    AlreadyFailing,
}

const KINDS: [Kind; 9] = [
    Kind::Regressed,
    Kind::NewlyFailing,
    Kind::BrokenRule,
    Kind::NotScored,
    Kind::Worse,
    Kind::Fixed,
    Kind::Edited,
    Kind::Accepted,
    Kind::AlreadyFailing,
];

impl Kind {
    fn title(self, reference: &str) -> (String, Outcome) {
        match self {
            Kind::Regressed => (format!("Regressed since {reference}"), Outcome::Failed),
            Kind::NewlyFailing => ("New or edited, and failing".to_owned(), Outcome::Failed),
            Kind::BrokenRule => ("Rules not met".to_owned(), Outcome::Failed),
            Kind::NotScored => (format!("Could not be compared with {reference}"), Outcome::NotScored),
            Kind::Worse => (format!("Passing less often than at {reference}"), Outcome::NotScored),
            Kind::Fixed => ("Fixed".to_owned(), Outcome::Passed),
            Kind::Edited => ("Tests changed".to_owned(), Outcome::Skipped),
            Kind::Accepted => ("Accepted by --accept-case-changes".to_owned(), Outcome::Skipped),
            Kind::AlreadyFailing => {
                (format!("Already failing at {reference}, so not blocking"), Outcome::Skipped)
            }
        }
    }

    fn counted(self, number: usize) -> String {
        match self {
            Kind::Regressed => format!("{number} regressed"),
            Kind::NewlyFailing => format!("{number} newly failing"),
            Kind::BrokenRule => format!("{} not met", count(number, "rule")),
            Kind::NotScored => format!("{number} not compared"),
            Kind::Worse => format!("{number} passing less often"),
            Kind::Fixed => format!("{number} fixed"),
            Kind::Edited => format!("{} changed", count(number, "test")),
            Kind::Accepted => format!("{} accepted", count(number, "earlier case")),
            Kind::AlreadyFailing => format!("{number} already failing"),
        }
    }
}

pub fn sections(library: &Library) -> Vec<Section> {
    let mut sections = Vec::new();
    if let Some(against) = library.runs.iter().find_map(|run| run.against.as_ref()) {
        let all: Vec<(Kind, String)> = library.runs.iter().flat_map(listed).collect();
        for kind in KINDS {
            let (title, outcome) = kind.title(&against.reference);
            let lines = all.iter().filter(|(own, _)| *own == kind).map(|(_, line)| line.clone()).collect();
            sections.push(Section { title, outcome, lines });
        }
    }
    let title = "No evals, but --require-evals needs them".to_owned();
    sections.push(Section { title, outcome: Outcome::Failed, lines: library.lacking_evals.clone() });
    if library.pack().is_none() {
        let lines = library.changed_skills.iter().map(|skill| changed_skill(library, skill)).collect();
        sections.push(Section { title: "Changed skills".to_owned(), outcome: Outcome::Skipped, lines });
    }
    sections.retain(|section| !section.lines.is_empty());
    sections
}

/// "against main: 1 regressed, 2 tests changed"
pub fn tally(runs: &[Run]) -> Option<String> {
    let reference = &runs.iter().find_map(|run| run.against.as_ref())?.reference;
    let all: Vec<Kind> = runs.iter().flat_map(listed).map(|(kind, _)| kind).collect();
    let numbers = KINDS.into_iter().map(|kind| (kind, all.iter().filter(|own| **own == kind).count()));
    let shown = numbers.filter(|(kind, number)| *number > 0 || *kind == Kind::Regressed);
    let counts: Vec<String> = shown.map(|(kind, number)| kind.counted(number)).collect();
    Some(format!("against {reference}: {}", counts.join(", ")))
}

/// What to do when only the base commit's version of a case blocks the gate.
pub fn next_step(library: &Library) -> Option<&'static str> {
    let blocks = library.runs.iter().any(|run| !blocking_earlier_forms(run).is_empty());
    blocks.then_some(
        "make the skill pass the earlier version of those cases, or add --accept-case-changes if you changed them on purpose",
    )
}

/// The cases whose version from the base commit blocks the gate. A case is left out if its current version has
/// the same result, because that is already reported.
pub fn blocking_earlier_forms(run: &Run) -> Vec<&CaseResult> {
    let counted = run.against.iter().filter(|against| !against.accepts_case_changes);
    counted.flat_map(|against| unresolved_earlier_forms(run, against)).collect()
}

fn unresolved_earlier_forms<'a>(run: &'a Run, against: &'a Against) -> Vec<&'a CaseResult> {
    let unresolved = |case: &'a ComparedCase| {
        let result = case.as_it_was.as_ref()?;
        let is_unresolved = result.outcome == Outcome::NotScored
            || matches!(result.standing, Some(Standing::Regressed | Standing::BaseNotScored));
        let is_reported = |task: &CaseResult| {
            case.id.as_ref() == Some(&task.id)
                && (task.outcome, task.standing) == (result.outcome, result.standing)
        };
        (is_unresolved && !run.tasks.iter().any(is_reported)).then_some(result)
    };
    against.cases.iter().filter_map(unresolved).collect()
}

fn listed(run: &Run) -> Vec<(Kind, String)> {
    let Some(against) = &run.against else { return Vec::new() };
    let line = |result: &CaseResult, form: &str| {
        let name = format!("{}/{}{form}", run.skill, result.id);
        match reason_of(result) {
            Some(reason) => format!("{name}: {}", text::one_line(reason, 200)),
            None => name,
        }
    };
    let broken_rule = |reason| (Kind::BrokenRule, format!("{}: {reason}", run.skill));
    let mut listed: Vec<(Kind, String)> = run.reasons.iter().map(broken_rule).collect();
    for task in &run.tasks {
        let worse = task.standing_reason.is_some().then_some(Kind::Worse);
        listed.extend(task.standing.map(kind_of).or(worse).map(|kind| (kind, line(task, ""))));
    }
    for result in unresolved_earlier_forms(run, against) {
        let kind = result.standing.map_or(Kind::NotScored, kind_of);
        let kind = if against.accepts_case_changes { Kind::Accepted } else { kind };
        listed.push((kind, line(result, AS_IT_WAS)));
    }
    // Every case of a new pack is new, so listing them would not help.
    if against.pack.is_none() {
        return listed;
    }
    for case in &against.cases {
        let id = case.id.as_deref().or(case.base_id.as_deref()).unwrap_or_default();
        listed.extend(edit(case).map(|edit| (Kind::Edited, format!("{}/{id}: {edit}", run.skill))));
    }
    listed
}

fn kind_of(standing: Standing) -> Kind {
    match standing {
        Standing::Regressed => Kind::Regressed,
        Standing::NewlyFailing => Kind::NewlyFailing,
        Standing::AlreadyFailing => Kind::AlreadyFailing,
        Standing::BaseNotScored => Kind::NotScored,
        Standing::Fixed => Kind::Fixed,
    }
}

fn reason_of(result: &CaseResult) -> Option<&String> {
    let failure = if result.outcome == Outcome::Failed { result.failures.first() } else { None };
    result.standing_reason.as_ref().or(failure).or(result.cause.as_ref())
}

fn edit(case: &ComparedCase) -> Option<String> {
    let differences = case.differences.join(", ");
    let renamed = case.base_id.as_ref().filter(|old| case.id.as_ref().is_some_and(|id| id != *old));
    let mut parts = vec![
        renamed.map(|old| format!("renamed from {old}")),
        match case.edit {
            CaseEdit::Same => None,
            CaseEdit::New => Some("new".to_owned()),
            CaseEdit::Stricter => Some(format!("stricter ({differences})")),
            CaseEdit::Changed => Some(format!("changed ({differences})")),
            CaseEdit::Drafted => Some("changed to a draft".to_owned()),
            CaseEdit::Removed => Some("removed".to_owned()),
        },
    ];
    parts.push(case.as_it_was.as_ref().map(|result| match result.standing {
        Some(Standing::AlreadyFailing) => "earlier version: already failing".to_owned(),
        _ => format!("earlier version: {}", result.outcome.name()),
    }));
    parts.into_iter().flatten().reduce(|all, part| format!("{all}; {part}"))
}

fn changed_skill(library: &Library, skill: &ChangedSkill) -> String {
    let mut parts = vec![match &skill.moved_from {
        Some(from) => format!("moved from {from}"),
        None => skill.change.name().to_owned(),
    }];
    let run = library.runs.iter().find(|run| run.pack == skill.pack);
    if !skill.has_evals && skill.change != SkillChange::Removed {
        parts.push("it has no evals".to_owned());
    }
    parts.extend(run.map(|run| match &run.error {
        Some(error) if run.digest.is_none() => format!("not scored: {}", text::one_line(&error.message, 200)),
        _ => run.gate.name().to_owned(),
    }));
    if let warnings @ 1.. = run.map_or(skill.warnings.len(), |run| run.warnings.len()) {
        parts.push(count(warnings, "lint warning"));
    }
    format!("{}: {}", skill.pack, parts.join("; "))
}
