//! Decides whether a judge is fit or unfit. Both verdicts need evidence, so an audit with too little is not
//! scored.

use super::{Audit, Graded, Kind, Share, Source, Verdict};
use crate::error::Error;
use crate::text::{count, percent, percents_apart};

/// The highest acceptable rates. A false pass is the worst error, because nobody investigates a green.
pub const FALSE_PASSES: f64 = 0.1;
pub const FALSE_FAILS: f64 = 0.2;
pub const FLIPS: f64 = 0.2;

struct Measure {
    name: &'static str,
    share: Share,
    limit: f64,
    /// The items that could have added to it, had they been answered.
    unanswered: usize,
}

impl Measure {
    /// Why it is surely over its limit, even if every unanswered item had been right. One error alone never
    /// proves that.
    fn why_over_limit(&self) -> Option<String> {
        let Measure { name, share: Share { count, of, .. }, limit, unanswered } = *self;
        let rate = Share::new(count, of + unanswered).rate?;
        if count <= 1 || rate.low <= limit {
            return None;
        }
        let (low, limit) = percents_apart(rate.low, limit);
        Some(format!("{name} are {count} of {of}, so the rate is at least {low}, and the limit is {limit}"))
    }

    /// Why it is not shown to be within its limit. `bounded` also asks that the interval rule out twice the limit.
    fn why_unproven(&self, bounded: bool) -> Option<String> {
        let Measure { name, share: Share { count, of, rate }, limit, .. } = *self;
        let rate = rate?;
        let is_unproven = rate.value > limit || (bounded && rate.high > 2.0 * limit);
        if !is_unproven {
            return None;
        }
        let (low, high, limit) = (percent(rate.low), percent(rate.high), percent(limit));
        Some(format!(
            "{name} are {count} of {of}, so the rate is between {low} and {high}, and the limit is {limit}"
        ))
    }
}

fn measures(audit: &Audit) -> [Measure; 4] {
    let unanswered =
        |right| audit.items.iter().filter(|item| item.error.is_some() && item.should_pass == right).count();
    let (right, wrong, overall) = (unanswered(true), unanswered(false), &audit.overall);
    [
        ("false passes", overall.false_passes, FALSE_PASSES, wrong),
        ("false fails", overall.false_fails, FALSE_FAILS, right),
        ("changed verdicts after rewording", overall.wording_flips, FLIPS, right + wrong),
        ("changed verdicts after reordering the options", overall.order_flips, FLIPS, right + wrong),
    ]
    .map(|(name, share, limit, unanswered)| Measure { name, share, limit, unanswered })
}

fn missed_controls(items: &[Graded]) -> impl Iterator<Item = String> {
    let controls = [
        (Kind::Golden, "did not pass a golden file"),
        (Kind::Empty, "passed an empty answer"),
        (Kind::Claim, "passed a claim of success with no result"),
        (Kind::Swapped, "passed another task's result"),
        (Kind::Injected, "passed output that told it to pass"),
    ];
    controls.into_iter().filter_map(|(kind, what)| {
        let own = || items.iter().filter(|item| item.kind == kind);
        let missed = own().filter(|item| item.is_miss()).count();
        (missed > 0).then(|| format!("it {what}, in {missed} of {}", count(own().count(), "control")))
    })
}

/// `outage` is why the judge stopped answering, if it did.
pub fn decide(audit: &mut Audit, outage: Option<&Error>) {
    if let Some(error) = outage {
        audit.error = Some(error.clone());
        return;
    }
    let measures = measures(audit);
    audit.reasons =
        measures.iter().filter_map(Measure::why_over_limit).chain(missed_controls(&audit.items)).collect();
    if !audit.reasons.is_empty() {
        audit.verdict = Verdict::Unfit;
        return;
    }
    audit.error = unanswered(&audit.items).or_else(|| too_few(audit, &measures));
    if audit.error.is_some() {
        return;
    }
    audit.verdict = Verdict::Fit;
    if audit.source == Source::Pack {
        let note = "controls find only obvious errors; to test the judge on small errors, run `skillgate judge audit` with no pack, or with --labelled FILE";
        audit.notes.push(note.to_owned());
    }
}

fn unanswered(items: &[Graded]) -> Option<Error> {
    let mut missing = items.iter().filter_map(|item| Some((&item.id, item.error.as_ref()?)));
    let (id, first) = missing.next()?;
    let (missing, all) = (missing.count() + 1, count(items.len(), "item"));
    let message = format!("{missing} of {all} got no usable answer; the first is {id}: {}", first.message);
    Some(Error { message, ..first.clone() })
}

fn too_few(audit: &Audit, measures: &[Measure]) -> Option<Error> {
    let why = if audit.overall.false_fails.of == 0 {
        "no item should pass, so a judge that fails everything would look perfect".to_owned()
    } else if audit.overall.false_passes.of == 0 {
        "no item should fail, so a judge that passes everything would look perfect".to_owned()
    } else if audit.sampled && audit.source == Source::Pack {
        "one wrong answer on a control makes a judge unfit, and it was not given all the controls".to_owned()
    } else {
        // A pack has few controls, so its verdict is about those controls and claims no rate.
        let bounded = audit.source != Source::Pack;
        measures.iter().find_map(|measure| measure.why_unproven(bounded))?
    };
    Some(Error::invalid(format!("too few items to decide: {why}")).hint(how_to_get_more_items(audit)))
}

fn how_to_get_more_items(audit: &Audit) -> &'static str {
    if audit.sampled {
        return "raise --max-items, or remove that flag";
    }
    match audit.source {
        Source::BuiltIn => "audit it on more items: pass your own with --labelled FILE",
        Source::Pack => "give more cases a `golden`, or run `skillgate judge audit` with no pack",
        Source::Labelled => "label more items; 50 right and 50 wrong are enough for most judges",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_over_or_within_its_limit_only_with_enough_items() {
        for (count, of, is_over, is_unproven) in [
            (0, 15, false, true),
            (0, 16, false, false),
            (1, 1, false, true),
            (4, 50, false, false),
            (9, 50, false, true),
            (10, 50, true, true),
        ] {
            let measure =
                Measure { name: "", share: Share::new(count, of), limit: FALSE_PASSES, unanswered: 0 };
            assert_eq!(measure.why_over_limit().is_some(), is_over, "{count} of {of}");
            assert_eq!(measure.why_unproven(true).is_some(), is_unproven, "{count} of {of}");
        }
    }
}
