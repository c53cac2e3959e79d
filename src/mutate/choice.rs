//! Which mutants to try, and on which cases first.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flaw::{Flaw, SKILL_FILE};
use crate::error::Result;
use crate::git::Changes;
use crate::pack::{Case, Skill};
use crate::record::Mutator;
use crate::{diff, files, text};

/// Keeps the flaws that are in what has been edited. What git does not have counts as edited.
pub async fn keep_edited(flaws: &mut Vec<Flaw>, skill: &Skill, changes: &Changes) -> Result<()> {
    let mut edited = HashMap::new();
    let paths: BTreeSet<String> =
        flaws.iter().map(|flaw| flaw.path.clone()).chain([SKILL_FILE.to_owned()]).collect();
    for (path, blob) in skill.files.iter().filter(|(path, _)| paths.contains(*path)) {
        let (old, new) = (changes.before(&blob.path).await?.unwrap_or_default(), blob.read()?);
        let lines = match (text::decode(&old), text::decode(&new)) {
            (Some(old), Some(new)) => diff::edited_lines(&old, &new),
            // A binary file has no lines, so any change counts as an edit of line 1.
            _ => {
                if old == new {
                    BTreeSet::new()
                } else {
                    BTreeSet::from([1])
                }
            }
        };
        edited.insert(path, lines);
    }
    flaws.retain(|flaw| {
        let in_skill =
            |lines| edited.get(SKILL_FILE).is_some_and(|edited| edited.range(lines).next().is_some());
        let in_file = edited.get(&*flaw.path).is_some_and(|lines| !lines.is_empty());
        match flaw.kind {
            Mutator::StubScript => in_file,
            Mutator::RemoveReference => in_file || in_skill(flaw.lines.clone()),
            // Only a section with an edited heading counts. An old one would be caught because of its old
            // lines.
            Mutator::DropSection => in_skill(*flaw.lines.start()..=*flaw.lines.start()),
            _ => in_skill(flaw.lines.clone()),
        }
    });
    Ok(())
}

/// Keeps `most`, taking from each kind in turn. Within a kind a digest of the text decides, so the
/// sample is spread over the file and is the same every time.
pub fn sample(flaws: &mut Vec<Flaw>, skill: &Skill, most: usize) {
    let mut kinds: BTreeMap<Mutator, Vec<(String, usize)>> = BTreeMap::new();
    for (at, flaw) in flaws.iter().enumerate() {
        kinds.entry(flaw.kind).or_default().push((files::digest(flaw.subject(skill).as_bytes()), at));
    }
    let mut turns = Vec::new();
    for mut of_kind in kinds.into_values() {
        of_kind.sort();
        turns.extend(of_kind.into_iter().enumerate().map(|(turn, (_, at))| (turn, at)));
    }
    turns.sort_unstable();
    let kept: BTreeSet<usize> = turns.into_iter().take(most).map(|(_, at)| at).collect();
    let all = std::mem::take(flaws).into_iter().enumerate();
    flaws.extend(all.filter(|(at, _)| kept.contains(at)).map(|(_, flaw)| flaw));
}

/// For each word, the cases that use it. The order of cases depends only on the pack, so a second run tries
/// the same cases and reuses them all.
pub struct Vocabulary {
    users: HashMap<String, Vec<usize>>,
    cases: usize,
}

impl Vocabulary {
    pub fn of(cases: &[Case]) -> Result<Vocabulary> {
        const MAX_GOLDEN: u64 = 64 << 10;
        let mut users: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, case) in cases.iter().enumerate() {
            let golden = case.golden.iter().find(|golden| golden.blob.size <= MAX_GOLDEN);
            let golden = golden.map(|golden| golden.blob.read()).transpose()?.unwrap_or_default();
            let written =
                (&case.id, &case.prompt, &case.entry, &case.expected, &case.assertions, &case.checks);
            let turns = case.turns.iter().map(|turn| (&turn.prompt, &turn.assertions, &turn.checks));
            let written = (written, turns.collect::<Vec<_>>());
            let all =
                serde_json::to_string(&written)?.replace("\\n", " ") + &String::from_utf8_lossy(&golden);
            for word in words(&all) {
                users.entry(word).or_default().push(at);
            }
        }
        Ok(Vocabulary { users, cases: cases.len() })
    }

    /// The positions of all cases, those that share the most with `text` first. A rare word counts for more.
    pub fn cases_by_relevance(&self, text: &str) -> Vec<usize> {
        let mut shared = vec![0.0_f64; self.cases];
        for users in words(text).iter().filter_map(|word| self.users.get(word)) {
            for at in users {
                shared[*at] += 1.0 / users.len() as f64;
            }
        }
        let mut order: Vec<usize> = (0..self.cases).collect();
        order.sort_by(|a, b| shared[*b].total_cmp(&shared[*a]));
        order
    }
}

fn words(text: &str) -> BTreeSet<String> {
    let is_distinctive = |word: &&str| {
        word.len() > 3
            || word.contains(|c: char| c.is_ascii_digit())
            || (word.len() > 1 && !word.contains(char::is_lowercase))
    };
    text.split(|c: char| !c.is_alphanumeric()).filter(is_distinctive).map(str::to_lowercase).collect()
}
