//! Decides what happens to each entry of a list or a mapping, so that a comment stays with its entry.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use similar::{DiffTag, TextDiff};

use super::layout::{Kind, Place};

/// How many items further on an edited item is looked for.
const MAX_SHIFT: usize = 20;

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Kept,
    Edited(&'a Value, &'a Value),
    Removed,
    /// It is among the added entries too.
    Moved,
}

impl<'a> Change<'a> {
    fn of(old: Option<&'a Value>, new: Option<&'a Value>) -> Change<'a> {
        match (old, new) {
            (Some(old), Some(new)) if !same(old, new) => Change::Edited(old, new),
            (Some(_), None) => Change::Removed,
            _ => Change::Kept,
        }
    }

    pub fn stays(self) -> bool {
        matches!(self, Change::Kept | Change::Edited(..))
    }
}

pub struct Added<'a> {
    pub key: Option<&'a str>,
    pub value: &'a Value,
    /// The written entry that it goes in front of, which is one that stays. With none, it goes last.
    pub before: Option<usize>,
    /// The written entry that it was.
    pub moved_from: Option<usize>,
}

/// Whether two values read the same, given that scalars are read as text.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::String(text), Value::Bool(_) | Value::Number(_)) => text == &b.to_string(),
        _ => a == b,
    }
}

/// The change to each written entry of a collection, and what is added to it.
pub fn of<'a>(place: &Place, old: &'a Value, new: &'a Value) -> Option<(Vec<Change<'a>>, Vec<Added<'a>>)> {
    match (place.kind, old, new) {
        (Kind::Map, Value::Object(old), Value::Object(new)) => {
            let keys = place.entries.iter().map(|entry| entry.key.as_deref().unwrap_or("<<"));
            // A key that came from a merge is overridden by writing it out.
            let added = new.iter().filter(|(key, value)| {
                old.get(*key).is_none_or(|old| !same(old, value) && keys.clone().all(|own| own != *key))
            });
            let added = added
                .map(|(key, value)| Added { key: Some(key.as_str()), value, before: None, moved_from: None })
                .collect();
            Some((keys.map(|key| Change::of(old.get(key), new.get(key))).collect(), added))
        }
        (Kind::List, Value::Array(old), Value::Array(new)) if old.len() == place.entries.len() => {
            Some(of_list(old, new))
        }
        _ => None,
    }
}

/// The positions of the old and of the new items that are between two unchanged items.
#[derive(Default)]
struct Gap {
    old: Vec<usize>,
    new: Vec<usize>,
}

fn of_list<'a>(old: &'a [Value], new: &'a [Value]) -> (Vec<Change<'a>>, Vec<Added<'a>>) {
    let old_texts: Vec<String> = old.iter().map(Value::to_string).collect();
    let new_texts: Vec<String> = new.iter().map(Value::to_string).collect();
    let (mut origins, gaps) = unchanged(&old_texts, &new_texts);

    let mut changes = vec![Change::Removed; old.len()];
    let mut left_over: HashMap<&str, usize> =
        gaps.iter().flat_map(|gap| &gap.old).map(|&from| (old_texts[from].as_str(), from)).collect();
    let mut moves: HashMap<usize, usize> = HashMap::new();
    for &to in gaps.iter().flat_map(|gap| &gap.new) {
        if let Some(from) = left_over.remove(new_texts[to].as_str()) {
            changes[from] = Change::Moved;
            moves.insert(to, from);
        }
    }

    let similarity = |from: usize, to: usize| {
        if start_alike(&old[from], &new[to]) {
            return 1.0;
        }
        strsim::sorensen_dice(&old_texts[from], &new_texts[to])
    };
    for mut gap in gaps {
        gap.old.retain(|from| !matches!(changes[*from], Change::Moved));
        gap.new.retain(|to| !moves.contains_key(to));
        for (from, to) in edited(&gap, &similarity) {
            origins[to] = Some(from);
        }
    }

    let mut added = Vec::new();
    let mut before = None;
    for (to, value) in new.iter().enumerate().rev() {
        if let Some(from) = origins[to] {
            changes[from] = Change::of(Some(&old[from]), Some(value));
            before = Some(from);
        } else {
            added.push(Added { key: None, value, before, moved_from: moves.get(&to).copied() });
        }
    }
    added.reverse();
    (changes, added)
}

/// For each new item, the old one that it equals and whose place it keeps. The other items are in the gaps.
fn unchanged(old: &[String], new: &[String]) -> (Vec<Option<usize>>, Vec<Gap>) {
    let mut origins = vec![None; new.len()];
    // The ends are matched first. Among equal items, a diff may see one edit as a removal and an addition.
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    for (from, to) in (0..head).chain(old_end..old.len()).zip((0..head).chain(new_end..new.len())) {
        origins[to] = Some(from);
    }
    let old: Vec<&str> = old[head..old_end].iter().map(String::as_str).collect();
    let new: Vec<&str> = new[head..new_end].iter().map(String::as_str).collect();
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_slices(&old, &new);
    let mut gaps = vec![Gap::default()];
    for op in diff.ops() {
        let froms = op.old_range().map(|at| head + at);
        let tos = op.new_range().map(|at| head + at);
        if op.tag() == DiffTag::Equal {
            for (from, to) in froms.zip(tos) {
                origins[to] = Some(from);
            }
            gaps.push(Gap::default());
        } else if let Some(gap) = gaps.last_mut() {
            gap.old.extend(froms);
            gap.new.extend(tos);
        }
    }
    (origins, gaps)
}

/// Two mappings with the same first entry, such as an id, are most likely one that was edited.
fn start_alike(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().next() == new.iter().next(),
        _ => false,
    }
}

/// Pairs each item of a gap's shorter side with the most similar item of its longer side, in order.
fn edited(gap: &Gap, similarity: &dyn Fn(usize, usize) -> f64) -> Vec<(usize, usize)> {
    let (mut old, mut new) = (gap.old.as_slice(), gap.new.as_slice());
    let mut pairs = Vec::new();
    while !old.is_empty() && !new.is_empty() {
        let spare_old = old.len().saturating_sub(new.len()).min(MAX_SHIFT);
        let spare_new = new.len().saturating_sub(old.len()).min(MAX_SHIFT);
        let (mut best, mut best_similarity) = ((0, 0), -1.0);
        for (from, to) in (0..=spare_old).flat_map(|from| (0..=spare_new).map(move |to| (from, to))) {
            let score = similarity(old[from], new[to]);
            if score > best_similarity {
                (best, best_similarity) = ((from, to), score);
            }
        }
        pairs.push((old[best.0], new[best.1]));
        old = &old[best.0 + 1..];
        new = &new[best.1 + 1..];
    }
    pairs
}
