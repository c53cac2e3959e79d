//! The keys of an eval file that nothing read. Each is recorded on the cases that it may affect.

use std::collections::{HashMap, HashSet};

use super::Case;
use crate::diagnostic::Source;
use crate::text::{self, plain};
use crate::yaml::Node;

/// The maximum number of unread keys that one case lists.
const MAX_KEYS: usize = 50;
/// Keys that are for people or for bookkeeping in every file that we have seen, in their [`plain`] spelling.
const HARMLESS: &str = "name title description trap slug comment metadata weight note notes reason rationale why \
    evalname purpose difficulty priority confidence failuremode author owner license date created \
    createdat updated updatedat";

pub fn is_harmless(key: &str) -> bool {
    let key = plain(key);
    HARMLESS.split_whitespace().any(|harmless| harmless == key)
}

/// Gives each case the unread keys that are inside it, at any depth. `nodes` has what each was read from.
pub fn record_on_own_cases<'n>(
    source: &mut Source,
    nodes: impl IntoIterator<Item = &'n Node>,
    cases: &mut [Case],
) {
    if source.unread_keys.is_empty() {
        return;
    }
    let unread: HashMap<usize, &str> =
        source.unread_keys.iter().map(|(name, span)| (span.start, name.as_str())).collect();
    let mut given = HashSet::new();
    for (node, case) in nodes.into_iter().zip(cases) {
        // The keys are walked, since those of an alias are outside the case's own text.
        let mut open = vec![node];
        while let Some(node) = open.pop() {
            for (key, value) in node.entries() {
                if let Some(name) = unread.get(&key.span.start) {
                    add(case, name);
                    given.insert(key.span.start);
                }
                open.push(value);
            }
            if !node.is_map() && node.text().is_none() {
                open.extend(node.items());
            }
        }
    }
    source.unread_keys.retain(|(_, span)| !given.contains(&span.start));
}

/// Gives all the cases of a file the unread keys that are outside every case. With no cases, it does nothing.
pub fn record_on_all_cases(source: &mut Source, cases: &mut [Case]) {
    if cases.is_empty() {
        return;
    }
    let mut shared = Case::default();
    for (name, _) in std::mem::take(&mut source.unread_keys) {
        add(&mut shared, &name);
    }
    for case in cases {
        for name in &shared.unread_keys {
            add(case, name);
        }
    }
}

fn add(case: &mut Case, name: &str) {
    if case.unread_keys.len() < MAX_KEYS && !is_harmless(name) {
        case.unread_keys.insert(text::one_line(name, 60));
    }
}
