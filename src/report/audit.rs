//! What `judge audit` prints.

use anstyle::Style;

use super::screen::{BOLD, DIM, GREEN, PLAIN, RED, Screen, YELLOW};
use super::words::UNCALIBRATED;
use crate::audit::{
    Audit, FALSE_FAILS, FALSE_PASSES, FLIPS, Figures, Forecast, Graded, Share, Source, Verdict,
};
use crate::text::{self, count, percent};

/// The most false passes that are listed, and the most false fails. `--json` lists all of them.
const MAX_MISSES: usize = 5;
const NONE: &str = "-";

pub fn render(audit: &Audit) -> String {
    let mut screen = Screen::default();
    if audit.overall.agreement.of > 0 {
        overall(&mut screen, audit);
        questions(&mut screen, audit);
        misses(&mut screen, &audit.items);
    }
    notes(&mut screen, &audit.notes);
    let (style, word) = match audit.verdict {
        Verdict::Fit => (GREEN, "FIT"),
        Verdict::Unfit => (RED, "UNFIT"),
        Verdict::NotScored => (YELLOW, "NOT SCORED"),
    };
    let second = audit.second_judge.as_ref().map(|second| format!(" with {second}")).unwrap_or_default();
    let mut facts = vec![format!(
        "{}{second} on {}",
        audit.judge,
        subject(audit.source, audit.path.as_deref(), audit.items.len())
    )];
    let unanswered = audit.items.len() - audit.overall.agreement.of;
    facts.extend((unanswered > 0).then(|| format!("{unanswered} unanswered")));
    facts.extend(audit.uncalibrated.then(|| UNCALIBRATED.to_owned()));
    facts.extend(audit.usage.cost_usd.map(text::dollars));
    facts.push(text::duration(audit.duration_ms));
    screen.gap().put(style.bold(), word).line(PLAIN, format!("  {}", facts.join(", ")));
    for reason in audit.reasons.iter().chain(audit.error.iter().map(|error| &error.message)) {
        screen.line(PLAIN, format!("  {reason}"));
    }
    if let Some(upstream) = audit.error.as_ref().and_then(|error| error.upstream.as_ref()) {
        screen.quote(2, upstream);
    }
    if let Some(next) = next_step(audit) {
        screen.next_step(next);
    }
    screen.finish()
}

fn next_step(audit: &Audit) -> Option<&str> {
    if !matches!(audit.verdict, Verdict::Unfit) {
        return audit.error.as_ref()?.hint.as_deref();
    }
    Some(if audit.source == Source::Pack {
        "make sure that each golden file answers only its own prompt; if it does, select another judge"
    } else {
        "select another judge with `skillgate judge provider set`, and use code checks where you can"
    })
}

pub fn forecast(plan: &Forecast) -> String {
    let mut screen = Screen::default();
    let rows = plan.kinds.iter().map(|(kind, items)| {
        let expected = if kind.is_right() { "should pass" } else { "should not pass" };
        vec![(PLAIN, kind.name().to_owned()), (PLAIN, items.to_string()), (DIM, expected.to_owned())]
    });
    screen.table(2, &rows.collect::<Vec<_>>());
    notes(&mut screen, &plan.notes);
    let (items, least, most) =
        (subject(plan.source, plan.path.as_deref(), plan.items), plan.least_asks, plan.most_asks);
    screen.gap().put(BOLD, "DRY RUN  ").line(
        PLAIN,
        format!("{items}: {least} requests to the judge, or up to {most} if the judge is unsure."),
    );
    match plan.judge.as_ref().zip(plan.input_tokens) {
        Some((judge, tokens)) => {
            screen.line(PLAIN, format!("{least} requests would send about {tokens} tokens to {judge}."))
        }
        None => screen.line(PLAIN, "No judge is selected."),
    };
    screen.finish()
}

fn subject(source: Source, path: Option<&str>, items: usize) -> String {
    let noun = if source == Source::Pack { "control" } else { "item" };
    format!("{} of {}", count(items, noun), path.unwrap_or("the built-in set"))
}

fn notes(screen: &mut Screen, notes: &[String]) {
    screen.gap();
    for note in notes {
        screen.note(note);
    }
}

fn row<const N: usize>(style: Style, cells: [&str; N]) -> Vec<(Style, String)> {
    cells.map(|cell| (style, cell.to_owned())).into()
}

/// "3/36"
fn fraction(share: Share) -> String {
    if share.of == 0 { NONE.to_owned() } else { format!("{}/{}", share.count, share.of) }
}

/// "3/36, 8% (3% to 22%)"
fn with_interval(share: Share) -> String {
    let Some(rate) = share.rate else { return NONE.to_owned() };
    format!("{}, {} ({} to {})", fraction(share), percent(rate.value), percent(rate.low), percent(rate.high))
}

fn overall(screen: &mut Screen, audit: &Audit) {
    let measure = |name: &str, limit: Option<f64>, of: fn(&Figures) -> Share| {
        let (judge, baseline) = (with_interval(of(&audit.overall)), with_interval(of(&audit.baseline)));
        row(PLAIN, [name, &judge, &limit.map(percent).unwrap_or_default(), &baseline])
    };
    let rows = [
        row(DIM, ["with 95% intervals", "judge", "limit", "text search, no model"]),
        measure("false passes", Some(FALSE_PASSES), |figures| figures.false_passes),
        measure("false fails", Some(FALSE_FAILS), |figures| figures.false_fails),
        measure("agreement", None, |figures| figures.agreement),
        measure("flips, reworded", Some(FLIPS), |figures| figures.wording_flips),
        measure("flips, reordered", Some(FLIPS), |figures| figures.order_flips),
    ];
    screen.table(2, &rows);
}

fn questions(screen: &mut Screen, audit: &Audit) {
    let mut rows = vec![row(
        DIM,
        ["question", "false pass", "false fail", "agreement", "reworded", "reordered", "Brier"],
    )];
    for question in &audit.questions {
        let Figures { false_passes, false_fails, agreement, wording_flips, order_flips, calibration } =
            &question.figures;
        let [passes, fails, reworded, reordered] =
            [*false_passes, *false_fails, *wording_flips, *order_flips].map(fraction);
        let brier = calibration.as_ref().map_or(NONE.to_owned(), |found| format!("{:.2}", found.brier));
        rows.push(row(
            PLAIN,
            [&question.id, &passes, &fails, &with_interval(*agreement), &reworded, &reordered, &brier],
        ));
    }
    screen.gap().table(2, &rows).gap();
    let Some(calibration) = &audit.overall.calibration else {
        screen.line(DIM, "  Calibration is not measured: the judge gave no probabilities.");
        return;
    };
    let (answers, brier, error) =
        (count(calibration.answers, "answer"), calibration.brier, calibration.error);
    screen.line(PLAIN, format!("  Calibration over {answers}: Brier score {brier:.2}, mean gap {error:.2}"));
    for bin in &calibration.bins {
        let (given, actual, answers) =
            (percent(bin.mean_p), percent(bin.should_pass), count(bin.answers, "answer"));
        screen.line(
            DIM,
            format!(
                "    when the judge gave a pass a probability of {given}, {actual} of {answers} should pass"
            ),
        );
    }
}

fn misses(screen: &mut Screen, items: &[Graded]) {
    screen.gap();
    for (should_pass, label) in [(false, "false pass"), (true, "false fail")] {
        let mut missed = items.iter().filter(|item| item.is_miss() && item.should_pass == should_pass);
        for item in missed.by_ref().take(MAX_MISSES) {
            screen.put(RED, format!("  ✗ {label}  ")).put(PLAIN, &item.id);
            if let Some(objection) = item.objections.first() {
                screen.put(DIM, format!("  {objection}"));
            }
            screen.end();
        }
        if let more @ 1.. = missed.count() {
            screen.line(DIM, format!("    and {more} more, which --json lists"));
        }
    }
}
