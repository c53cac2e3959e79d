//! Pairs the current cases with those of the base, and says what the change did to each.

use std::collections::{HashMap, VecDeque};

use super::definition::{Definition, Verifiers};
use crate::error::Result;
use crate::pack::Case;
use crate::record::{CaseEdit, ComparedCase};
use crate::runner::{ConfiguredPack, Selection, skip_cause};
use crate::settings::Settings;

pub struct Pair {
    /// The position of the case in the pack of the base, and in the current pack.
    pub before: Option<usize>,
    pub now: Option<usize>,
    pub case: ComparedCase,
}

/// A selected case of either pack.
struct Entry<'a> {
    position: usize,
    case: &'a Case,
    runs: bool,
    definition: Definition,
}

/// A case that never ran at the base, such as a draft, proved nothing there. So it counts as new.
pub fn pair(
    earlier: Option<&ConfiguredPack>,
    current: &ConfiguredPack,
    selection: &Selection,
    flags: &Settings,
) -> Result<Vec<Pair>> {
    let now = entries(current, selection, flags)?;
    let mut before = match earlier {
        Some(earlier) => entries(earlier, selection, flags)?,
        None => Vec::new(),
    };
    before.retain(|entry| entry.runs);
    let partners = partners(&before, &now);
    let mut verifiers = earlier.map(|earlier| Verifiers::of(&earlier.pack, &current.pack)).transpose()?;

    let mut pairs = Vec::new();
    let mut is_removed = vec![true; before.len()];
    for (entry, partner) in now.iter().zip(partners) {
        let Some(at) = partner else {
            if entry.runs {
                pairs.push(new_pair(None, Some(entry), CaseEdit::New, Vec::new()));
            }
            continue;
        };
        is_removed[at] = false;
        let old = &before[at];
        let (mut weaker, stricter) = old.definition.differences(&entry.definition);
        if verifiers.as_mut().is_some_and(|verifiers| verifiers.may_differ(old.case)) {
            weaker.push("verifiers");
        }
        let edit = if entry.case.draft {
            CaseEdit::Drafted
        } else if !weaker.is_empty() {
            CaseEdit::Changed
        } else if !stricter.is_empty() {
            CaseEdit::Stricter
        } else {
            CaseEdit::Same
        };
        pairs.push(new_pair(Some(old), Some(entry), edit, [weaker, stricter].concat()));
    }
    let removed = before.iter().zip(is_removed).filter(|(_, is_removed)| *is_removed);
    pairs.extend(removed.map(|(old, _)| new_pair(Some(old), None, CaseEdit::Removed, Vec::new())));
    Ok(pairs)
}

fn entries<'a>(
    configured: &'a ConfiguredPack,
    selection: &Selection,
    flags: &Settings,
) -> Result<Vec<Entry<'a>>> {
    let harness = flags.harness.or(configured.settings.harness).unwrap_or_default();
    let entry = |position: usize| {
        let case = &configured.pack.cases[position];
        let settings = configured.settings_of(case, flags);
        let definition = Definition::of(case, &settings, configured.is_forced(case, &settings))?;
        Ok(Entry { position, case, runs: skip_cause(case, harness).is_none(), definition })
    };
    configured.select(&selection.cases, &selection.tags).into_iter().map(entry).collect()
}

/// For each of `now`, the position of its partner in `before`. Content is matched before the id, because some
/// formats number their cases, and one new case then changes the ids of all that follow.
fn partners(before: &[Entry], now: &[Entry]) -> Vec<Option<usize>> {
    let keys: [fn(&Entry) -> String; 4] = [
        |entry| format!("{} {}", entry.definition.digest, entry.case.id),
        |entry| entry.definition.digest.clone(),
        |entry| entry.case.id.clone(),
        |entry| entry.case.prompt.clone(),
    ];
    let (mut partners, mut is_taken) = (vec![None; now.len()], vec![false; before.len()]);
    for key in keys {
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, entry) in before.iter().enumerate().filter(|(at, _)| !is_taken[*at]) {
            free.entry(key(entry)).or_default().push_back(at);
        }
        for (partner, entry) in partners.iter_mut().zip(now).filter(|(partner, _)| partner.is_none()) {
            if let Some(at) = free.get_mut(&key(entry)).and_then(VecDeque::pop_front) {
                (*partner, is_taken[at]) = (Some(at), true);
            }
        }
    }
    partners
}

fn new_pair(before: Option<&Entry>, now: Option<&Entry>, edit: CaseEdit, differences: Vec<&str>) -> Pair {
    let id = |entry: &Entry| entry.case.id.clone();
    let case = ComparedCase {
        id: now.map(id),
        base_id: before.map(id),
        edit,
        differences: differences.into_iter().map(str::to_owned).collect(),
        as_it_was: None,
        at_base: None,
    };
    Pair { before: before.map(|entry| entry.position), now: now.map(|entry| entry.position), case }
}
