//! Chooses the cases that can test a description, and splits them into three parts.

use std::collections::HashSet;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::pack::{Case, TriggerSource};
use crate::record::LeftOut;
use crate::runner::ConfiguredPack;
use crate::settings::{Activation, Budgets};
use crate::{files, text};

/// Each part gets one of every three cases.
pub const PARTS: usize = 3;
/// The sign test needs six improved cases, and a description usually fails on one kind of case only. With
/// this many of one kind, the last part has six of them.
const MIN_OF_ONE_KIND: usize = 16;
/// One for each part.
const MIN_OF_EACH_KIND: usize = PARTS;

/// The ids of the cases in each part.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Parts {
    /// The writer is shown what fails here.
    pub learn: Vec<String>,
    /// These pick the winner.
    pub pick: Vec<String>,
    /// These measure the gain, and are used for nothing else.
    pub test: Vec<String>,
}

impl Parts {
    /// Each part gets its share of the positive cases and of the negative ones. The last part is dealt
    /// to first, so that its size does not depend on the number of cases of the other kind.
    pub fn of(cases: &[Case], seed: u64) -> Parts {
        let mut order: Vec<&Case> = cases.iter().collect();
        order.sort_by_cached_key(|case| {
            (case.should_trigger, files::digest(format!("{seed} {}", case.prompt).as_bytes()))
        });
        let part = |first: usize| -> Vec<String> {
            let kinds = order.chunk_by(|one, next| one.should_trigger == next.should_trigger);
            let dealt = kinds.flat_map(|kind| kind.iter().skip(first).step_by(PARTS));
            dealt.map(|case| case.id.clone()).collect()
        };
        Parts { test: part(0), pick: part(1), learn: part(2) }
    }
}

/// The selected cases that can test a description, and the others with the reason.
pub fn usable(configured: &ConfiguredPack, selected: &[usize]) -> (Vec<Case>, Vec<LeftOut>) {
    let (mut cases, mut left_out, mut prompts) = (Vec::new(), Vec::new(), HashSet::new());
    for case in selected.iter().map(|at| &configured.pack.cases[*at]) {
        let mut reason = why_unusable(configured, case);
        // If the same prompt were in two parts, the writer could see a prompt that it is tested on.
        if reason.is_none() && !prompts.insert(text::comparable(&case.prompt)) {
            reason = Some("another case has the same prompt");
        }
        match reason {
            Some(reason) => left_out.push(LeftOut { id: case.id.clone(), reason: reason.to_owned() }),
            None => cases.push(case.clone()),
        }
    }
    (cases, left_out)
}

fn why_unusable(configured: &ConfiguredPack, case: &Case) -> Option<&'static str> {
    let is_forced = case.activation.or(configured.settings.activation) == Some(Activation::Forced);
    let is_label_sure = match case.trigger_source {
        TriggerSource::Written => true,
        TriggerSource::Default => case.unread_keys.is_empty(),
        TriggerSource::Guess => false,
    };
    if case.draft {
        Some("it is a draft")
    } else if case.is_conversation() {
        Some("it is a conversation")
    } else if case.prompt.starts_with('/') || (is_forced && case.should_trigger && !case.trigger_only) {
        Some("it invokes a skill by name")
    } else if !is_label_sure {
        Some("it does not say whether the skill should load")
    } else {
        None
    }
}

pub fn check_enough(cases: &[Case], left_out: &[LeftOut], skill: &str) -> Result<()> {
    let positive = cases.iter().filter(|case| case.should_trigger).count();
    let negative = cases.len() - positive;
    if positive.max(negative) >= MIN_OF_ONE_KIND && positive.min(negative) >= MIN_OF_EACH_KIND {
        return Ok(());
    }
    let mut message = format!(
        "{skill} has too few cases to tune on: {positive} on which it should load, and {negative} on which it \
        should not"
    );
    if let Some(first) = left_out.first() {
        let others = left_out.len();
        message = format!("{message}; {others} left out, such as `{}`: {}", first.id, first.reason);
    }
    Err(Error::invalid(message).hint(format!(
        "to show a gain, tune needs at least {MIN_OF_ONE_KIND} cases of the kind that the description gets \
        wrong, and {MIN_OF_EACH_KIND} of the other kind; add cases with `skillgate case add` or `skillgate case suggest`"
    )))
}

/// The case as it is run here: graded only on whether the skill loads.
pub fn for_trial(case: &Case) -> Case {
    Case {
        trigger_only: true,
        turns: Vec::new(),
        output: None,
        golden: None,
        checks: Vec::new(),
        expected: Vec::new(),
        assertions: Vec::new(),
        budgets: Budgets::default(),
        ..case.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(positive: usize, negative: usize) -> Vec<Case> {
        let case = |number: usize| {
            let should_trigger = number < positive;
            let id = format!("{should_trigger}-{number}");
            Case { prompt: id.clone(), id, should_trigger, ..Case::default() }
        };
        (0..positive + negative).map(case).collect()
    }

    #[test]
    fn tuning_needs_16_cases_of_one_kind_and_3_of_the_other() {
        for (positive, negative, is_enough) in
            [(16, 3, true), (3, 16, true), (15, 15, false), (16, 2, false), (2, 16, false)]
        {
            let result = check_enough(&cases(positive, negative), &[], "demo");
            assert_eq!(result.is_ok(), is_enough, "{positive} and {negative}");
        }
    }

    #[test]
    fn the_parts_share_no_case_and_each_has_both_kinds() {
        let Parts { learn, pick, test } = Parts::of(&cases(15, 3), 7);
        for part in [&learn, &pick, &test] {
            let negative = part.iter().filter(|id| id.starts_with("false")).count();
            assert_eq!((part.len(), negative), (6, 1));
        }
        let all: HashSet<&String> = learn.iter().chain(&pick).chain(&test).collect();
        assert_eq!(all.len(), 18);
    }

    #[test]
    fn the_last_part_has_six_of_the_least_number_of_one_kind() {
        for negative in 3..6 {
            let test = Parts::of(&cases(MIN_OF_ONE_KIND, negative), 7).test;
            assert_eq!(test.iter().filter(|id| id.starts_with("true")).count(), 6, "{negative}");
        }
    }
}
