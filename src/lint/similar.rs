//! Finds texts that share most of their words, without comparing each with every other.
//!
//! Two sets that share four fifths of their words must have one in common among the rarest fifth of
//! each, plus one. So only those words are indexed, and only texts that meet in the index are compared.

use std::collections::HashMap;

use rayon::prelude::*;

/// Bounds the work where even a text's rarest words are common, at the cost of a pair that may be missed.
const MAX_PER_WORD: usize = 16;

/// For each text that is nearly an earlier one, its position and the earlier one's.
pub fn pairs(texts: &[&str]) -> Vec<(usize, usize)> {
    let lowered: Vec<String> = texts.par_iter().map(|text| text.to_lowercase()).collect();
    let sets = by_rarity(&lowered.par_iter().map(|text| words(text)).collect::<Vec<_>>());
    let mut index = HashMap::<Word, Vec<usize>>::new();
    for (at, set) in sets.iter().enumerate() {
        for word in rarest(set) {
            let holders = index.entry(*word).or_default();
            if holders.len() < MAX_PER_WORD {
                holders.push(at);
            }
        }
    }
    let first_alike = |(at, set): (usize, &Vec<Word>)| {
        let earlier = rarest(set).flat_map(|word| &index[word]).filter(|other| **other < at);
        Some((at, *earlier.filter(|other| are_alike(set, &sets[**other])).min()?))
    };
    sets.par_iter().enumerate().filter_map(first_alike).collect()
}

fn rarest(set: &[Word]) -> impl Iterator<Item = &Word> {
    set.iter().take(set.len() / 5 + 1)
}

/// How many texts have a word, and a number that identifies the word.
type Word = (usize, usize);

fn by_rarity(texts: &[Vec<&str>]) -> Vec<Vec<Word>> {
    let mut known = HashMap::<&str, Word>::new();
    for word in texts.iter().flatten() {
        let next = known.len();
        known.entry(word).or_insert((0, next)).0 += 1;
    }
    let ordered = |text: &Vec<&str>| {
        let mut set: Vec<Word> = text.iter().map(|word| known[word]).collect();
        set.sort_unstable();
        set
    };
    texts.par_iter().map(ordered).collect()
}

/// The distinct words. Chinese and Japanese have no spaces, so each two characters in a row count as one.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if word.contains(|c| ('\u{3040}'..='\u{9fff}').contains(&c)) {
            let starts: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
            words.extend(starts.windows(3).map(|three| &word[three[0]..three[2]]));
        } else {
            words.push(word);
        }
    }
    words.sort_unstable();
    words.dedup();
    words
}

fn are_alike(one: &[Word], other: &[Word]) -> bool {
    // Sharing four fifths of all the words leaves a ninth of the two lengths for those that differ.
    let allowed = (one.len() + other.len()) / 9;
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while i < one.len() && j < other.len() && i + j - 2 * shared <= allowed {
        let (a, b) = (one[i], other[j]);
        i += usize::from(a <= b);
        j += usize::from(b <= a);
        shared += usize::from(a == b);
    }
    one.len() + other.len() - 2 * shared <= allowed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_without_spaces_is_compared_too() {
        let texts = [
            "当用户想按季节收纳衣物时整理衣柜清单",
            "计算面包配方",
            "当用户想按季节收纳衣物时整理衣柜清单吧",
            "",
            "",
        ];
        assert_eq!(pairs(&texts), [(2, 0)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_index_finds_what_comparing_every_pair_finds(
            texts in prop::collection::vec("([a-l] ){1,30}", 0..=MAX_PER_WORD),
        ) {
            let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
            let alike = |a: usize, b: usize| {
                let (a, b) = (words(texts[a]), words(texts[b]));
                let shared = a.iter().filter(|word| b.contains(word)).count();
                shared * 5 >= (a.len() + b.len() - shared) * 4
            };
            let first_alike = |at| Some((at, (0..at).find(|earlier| alike(at, *earlier))?));
            prop_assert_eq!(pairs(&texts), (0..texts.len()).filter_map(first_alike).collect::<Vec<_>>());
        }
    }
}
