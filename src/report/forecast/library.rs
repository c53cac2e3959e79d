//! The dry run of a library: a line for each pack, and then the cases of all packs grouped by what would happen to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::report::screen::{BOLD, DIM, GREEN, PLAIN, Screen, YELLOW};
use crate::report::words;
use crate::runner::{CaseForecast, Forecast, PackForecast};
use crate::text::{self, count};

const MAX_NOTES: usize = 8;

/// What a run would do with a case. The totals are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CasePlan<'a> {
    Runs,
    Reused,
    /// Holds the label of the cause.
    NotScored(&'a str),
    Skipped(&'a str),
}

impl CasePlan<'_> {
    fn of(case: &CaseForecast) -> CasePlan<'_> {
        match (&case.skipped, case.obstacle) {
            (Some(cause), _) => CasePlan::Skipped(cause),
            (None, Some(kind)) => CasePlan::NotScored(kind.label()),
            (None, None) if case.run == 0 => CasePlan::Reused,
            (None, None) => CasePlan::Runs,
        }
    }

    fn words(self) -> String {
        match self {
            CasePlan::Runs => "will run".to_owned(),
            CasePlan::Reused => "reused".to_owned(),
            CasePlan::NotScored(cause) => format!("not scored ({cause})"),
            CasePlan::Skipped(cause) => format!("skipped ({cause})"),
        }
    }
}

pub fn render(screen: &mut Screen, forecast: &Forecast) {
    let by_path: HashMap<&str, &PackForecast> =
        forecast.packs.iter().map(|pack| (&*pack.pack, pack)).collect();
    let mut rows = Vec::new();
    for candidate in &forecast.selection {
        let mut row = vec![chosen(candidate.selected), (PLAIN, candidate.pack.clone())];
        row.extend(by_path.get(&*candidate.pack).map(|pack| summary(pack)));
        if !candidate.selected || candidate.by_change {
            row.push((DIM, candidate.reason.clone()));
        }
        rows.push(row);
    }
    screen.table(2, &rows);
    if !forecast.packs.is_empty() {
        totals(screen, &forecast.packs);
        notes(screen, &forecast.packs);
    }
}

pub fn chosen(is_selected: bool) -> (anstyle::Style, String) {
    if is_selected { (GREEN, "in".to_owned()) } else { (DIM, "out".to_owned()) }
}

/// Leaves out the baseline, which repeats the same cases. Only the count of trials includes it.
fn by_plan<'a>(
    packs: impl IntoIterator<Item = &'a PackForecast>,
) -> BTreeMap<CasePlan<'a>, Vec<(&'a PackForecast, &'a CaseForecast)>> {
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for pack in packs {
        for case in pack.cases.iter().filter(|case| !case.baseline) {
            cases.entry(CasePlan::of(case)).or_default().push((pack, case));
        }
    }
    cases
}

fn summary(pack: &PackForecast) -> (anstyle::Style, String) {
    if let Some(error) = &pack.error
        && pack.cases.is_empty()
    {
        return (YELLOW, format!("cannot be checked: {}", text::one_line(&error.message, 80)));
    }
    let cases = by_plan([pack]);
    let parts: Vec<String> =
        cases.iter().map(|(plan, cases)| format!("{} {}", cases.len(), plan.words())).collect();
    let has_unscored = cases.keys().any(|plan| matches!(plan, CasePlan::NotScored(_)));
    (if has_unscored { YELLOW } else { PLAIN }, parts.join(", "))
}

fn totals(screen: &mut Screen, packs: &[PackForecast]) {
    let cases = by_plan(packs);
    let all: usize = cases.values().map(Vec::len).sum();
    let setups: BTreeSet<String> =
        packs.iter().filter_map(|pack| pack.setup.as_ref()).map(words::setup).collect();
    let setups: String = setups.iter().flat_map(|setup| ["  ", setup]).collect();
    screen
        .gap()
        .put(BOLD, format!("{} in {}", count(all, "case"), count(packs.len(), "pack")))
        .line(DIM, setups);
    let width = all.to_string().len();
    for (plan, cases) in &cases {
        screen.line(PLAIN, format!("  {:>width$} {}", cases.len(), plan.words()));
        if let Some((pack, CaseForecast { not_scored: Some(cause), hint, id, .. })) = cases.first() {
            let margin = " ".repeat(width + 3);
            screen.line(
                DIM,
                format!("{margin}for example {}, case {id}: {}", pack.pack, text::one_line(cause, 160)),
            );
            if let Some(hint) = hint {
                screen.put(BOLD, format!("{margin}next: ")).line(PLAIN, hint);
            }
        }
    }
    let refused = packs.iter().filter(|pack| pack.error.is_some() && pack.cases.is_empty()).count();
    if refused > 0 {
        screen.line(
            YELLOW,
            format!("  The cases of {} that cannot be checked are not counted.", count(refused, "pack")),
        );
    }
    screen.gap().line(DIM, "To see each case, use --dry-run on one pack, or add --json.");
}

/// Each note once, with the most common first.
fn notes(screen: &mut Screen, packs: &[PackForecast]) {
    let mut packs_with_note = BTreeMap::<&str, Vec<&str>>::new();
    for pack in packs {
        for note in &pack.notes {
            packs_with_note.entry(note).or_default().push(&pack.pack);
        }
    }
    let mut notes: Vec<_> = packs_with_note.into_iter().collect();
    notes.sort_by_key(|(_, packs_with_note)| std::cmp::Reverse(packs_with_note.len()));
    for (note, packs_with_note) in notes.iter().take(MAX_NOTES) {
        let subject = if let [only] = packs_with_note[..] {
            only.to_owned()
        } else {
            count(packs_with_note.len(), "pack")
        };
        screen.note(format!("{subject}: {note}"));
    }
    if notes.len() > MAX_NOTES {
        screen
            .line(DIM, format!("… and {}; --json has them all", count(notes.len() - MAX_NOTES, "more note")));
    }
}
