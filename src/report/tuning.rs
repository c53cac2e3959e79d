//! The result of `tune`, for a person at a terminal.

use super::comparison;
use super::screen::{BOLD, DIM, GREEN, PLAIN, Screen, YELLOW};
use super::{words, writing};
use crate::record::{Comparison, Difference};
use crate::text::{self, count};
use crate::tune::{PARTS, Tuning, Verdict};

pub fn render(tuning: &Tuning) -> String {
    let mut screen = Screen::default();
    let parts = &tuning.parts;
    let setup = tuning.setup.as_ref().map(|setup| format!("  {}", words::setup(setup))).unwrap_or_default();
    screen.put(BOLD, &tuning.skill).put(DIM, setup);
    if !tuning.neighbours.is_empty() {
        screen.put(DIM, format!(", together with {}", count(tuning.neighbours.len(), "other skill")));
    }
    screen.end();

    screen.gap().put(BOLD, format!("1. Learn from {}", count(parts.learn.len(), "case")));
    screen.line(PLAIN, format!("  {} failed with the current description", tuning.failures.len()));
    if !tuning.candidates.is_empty() {
        screen
            .gap()
            .line(BOLD, format!("2. Pick the best description on {}", count(parts.pick.len(), "other case")));
        candidates(&mut screen, tuning);
    }
    if let Some(whole) = &tuning.comparison {
        screen.gap().line(BOLD, format!("3. Test on {}", count(parts.test.len(), "unseen case")));
        // The notes of all three parts follow below, and only SKILL.md differs.
        let differences = difference(tuning).into_iter().collect();
        let shown = Comparison { differences, notes: Vec::new(), changed_files: Vec::new(), ..whole.clone() };
        comparison::terminal::details(&mut screen, &shown);
    }
    writing::closing(&mut screen, &tuning.totals, &notes(tuning), tuning.error.as_ref());
    if let Some(step) = next_step(tuning) {
        screen.next_step(step);
    }
    if let Some(line) = line_to_paste(tuning) {
        screen
            .next_step("replace the description in SKILL.md with the line below, and run `skillgate check`");
        screen.gap().line(PLAIN, line);
    }
    let (style, headline) = match tuning.result {
        Verdict::Gain => (GREEN, "GAIN"),
        Verdict::NoEvidence => (PLAIN, "NO GAIN SHOWN"),
        Verdict::NotScored => (YELLOW, "NOT SCORED"),
    };
    screen.gap().put(style.bold(), headline).line(PLAIN, format!("  {}", verdict(tuning))).finish()
}

fn candidates(screen: &mut Screen, tuning: &Tuning) {
    for candidate in &tuning.candidates {
        screen.put(PLAIN, format!("  {}  ", candidate.label));
        if let Some(reason) = &candidate.refused {
            screen.line(YELLOW, format!("refused: {reason}"));
            continue;
        }
        let lead = candidate.lead.map(|lead| format!("{:+.0} points", (lead * 100.0).round() + 0.0));
        let mark = if tuning.winner.as_ref() == Some(&candidate.label) { ", the winner" } else { "" };
        screen.line(PLAIN, format!("{}{mark}", lead.as_deref().unwrap_or("not scored")));
        screen.quote(4, &candidate.description);
    }
}

fn notes(tuning: &Tuning) -> Vec<String> {
    let mut notes = tuning.notes.clone();
    if !tuning.left_out.is_empty() {
        let all: Vec<String> =
            tuning.left_out.iter().map(|case| format!("{} ({})", case.id, case.reason)).collect();
        notes.push(format!(
            "{} left out: {}",
            count(all.len(), "case"),
            text::one_line(&all.join(", "), 400)
        ));
    }
    if tuning.unscored_trials > 0 {
        let trials = count(tuning.unscored_trials, "trial");
        notes.push(format!(
            "{trials} could not be scored. Such a trial counts as neither a pass nor a failure."
        ));
    }
    notes
}

fn next_step(tuning: &Tuning) -> Option<String> {
    if let Some(error) = &tuning.error {
        return error.hint.clone();
    }
    if tuning.written {
        return Some("run `skillgate check`; the skill has changed, so it must pass again".to_owned());
    }
    if tuning.result == Verdict::Gain {
        return None;
    }
    let promising = difference(tuning).filter(|difference| difference.improved > difference.regressed);
    let step = if let Some(needed) = promising.and_then(|difference| difference.cases_needed) {
        format!(
            "add more cases: the pack needs about {needed} in all, because only a third of them test the winner"
        )
    } else if tuning.failures.is_empty() {
        "add harder cases: less obvious prompts that need the skill, and similar prompts that do not"
            .to_owned()
    } else {
        let failed = text::one_line(&tuning.failures.join(", "), 200);
        format!("keep the description, or rewrite it yourself for the cases that failed: {failed}")
    };
    Some(step)
}

/// The winner as a line of SKILL.md, if it shows a gain and is not written. A second `tune` with `--write`
/// is no way to get it, because the writer may then give another text.
fn line_to_paste(tuning: &Tuning) -> Option<String> {
    if tuning.result != Verdict::Gain || tuning.written {
        return None;
    }
    let label = tuning.winner.as_ref()?;
    let winner = tuning.candidates.iter().find(|candidate| candidate.label == *label)?;
    // A JSON string is also valid YAML.
    Some(format!("description: {}", serde_json::Value::from(winner.description.as_str())))
}

/// What the third part shows, if it is scored. The cases that are needed are counted for the whole pack.
fn difference(tuning: &Tuning) -> Option<Difference> {
    if tuning.result == Verdict::NotScored {
        return None;
    }
    let difference = tuning.comparison.as_ref()?.differences.first()?;
    let cases_needed = difference.cases_needed.map(|needed| needed * PARTS);
    Some(Difference { cases_needed, ..difference.clone() })
}

fn verdict(tuning: &Tuning) -> String {
    let file = if tuning.written { "SKILL.md has the new description" } else { "SKILL.md is unchanged" };
    let found = match (tuning.result, &difference(tuning)) {
        (Verdict::NotScored, _) => return format!("{}: {file}", tuning.skill),
        (Verdict::Gain, Some(difference)) => {
            format!("{} is {}", difference.label, comparison::words::conclusion(difference))
        }
        (Verdict::NoEvidence, Some(difference)) => {
            format!("no evidence of a gain: {}", comparison::words::conclusion(difference))
        }
        (Verdict::Gain | Verdict::NoEvidence, None) => {
            let why = if tuning.failures.is_empty() {
                "there was no failure to learn from"
            } else {
                "no candidate did better than the current description"
            };
            format!("no evidence of a gain: {why}")
        }
    };
    format!("{}: {found}; {file}", tuning.skill)
}
