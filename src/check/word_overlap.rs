//! Tests whether some lines support a statement, only by comparing their words.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// English words that would be found on any line.
const STOP_WORDS: &str = "a about above according after again all also am an and any are as at be because been \
    before being between both but by can could did do does doing done during each either for from get gets had has \
    have having he her here him his how however i if in into is it its itself just line may me might more most must \
    my of on once one only onto or other our out over own per s said same say says shall she should so some such \
    than that the their them then there these they this those through to too under until up upon us use used uses \
    very via was we were what when where whether which while who whom whose why will with within would yes you your";
const NEGATIONS: &str =
    "no not never none nothing nobody neither nor cannot without forbidden prohibited banned";
const NUMBERS: &str = "zero - two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "- - - thirty forty fifty sixty seventy eighty ninety hundred";

/// Matches a run of characters in a language without spaces, a number, a word, or one part of a camel-cased
/// word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}";
    let rest = format!(r"[\p{{Ll}}\p{{Lo}}\p{{M}}--[{unspaced}]]");
    Regex::new(&format!(r"([{unspaced}]+)|[0-9]+(?:,[0-9]{{3}})*(?:[.:][0-9]+)*|\p{{Lu}}+{rest}*|{rest}+"))
        .expect("the pattern is valid")
});
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[.,;:!?](?:\s|$)|[\n|()。，；]|\b(?:and|but|while|unless|if|so)\b")
        .expect("the pattern is valid")
});

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn words(text: &str) -> Vec<String> {
    let text =
        text.replace('’', "'").replace("can't", "cannot").replace("won't", "not").replace("n't", " not");
    let mut words = Vec::new();
    for found in WORD.captures_iter(&text) {
        let letters: Vec<char> = found[0].chars().collect();
        if found.get(1).is_some() && letters.len() > 1 {
            words.extend(letters.windows(2).map(String::from_iter));
        } else {
            words.push(found[0].to_lowercase());
        }
    }
    words
}

/// The words that carry meaning, each in one spelling.
pub fn content_words(text: &str) -> BTreeSet<String> {
    let meaningful =
        words(text).into_iter().filter(|word| !is_among(STOP_WORDS, word) && !is_among(NEGATIONS, word));
    meaningful.map(|word| stem(&word)).collect()
}

fn stem(word: &str) -> String {
    if let Some(number) = NUMBERS.split_whitespace().position(|name| name == word) {
        return number.to_string();
    }
    if let Some(tens) = TENS.split_whitespace().position(|name| name == word) {
        return (tens * 10).to_string();
    }
    if is_number(word) {
        let plain = word.replace(',', "");
        let is_decimal = plain.matches('.').count() == 1;
        return if is_decimal { plain.trim_end_matches('0').trim_end_matches('.').to_owned() } else { plain };
    }
    let stems = ["ies", "ied", "ing", "ed", "es", "s"].iter().filter_map(|ending| word.strip_suffix(ending));
    let stem = stems.chain([word]).find(|stem| stem.len() >= 3).unwrap_or(word);
    let mut letters: Vec<char> =
        stem.strip_suffix(['e', 'y']).filter(|rest| rest.len() >= 3).unwrap_or(stem).chars().collect();
    // This gives "stopped" and "stops" the same stem.
    letters.dedup();
    letters.into_iter().collect()
}

pub fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

fn is_negated(clause: &str) -> bool {
    words(clause).iter().any(|word| is_among(NEGATIONS, word))
}

/// Why `source` does not support `statement`. Words of `context` count as found, but its numbers do not.
pub fn why_unsupported(statement: &str, source: &str, context: &str) -> Option<String> {
    let (claimed, found, known) = (content_words(statement), content_words(source), content_words(context));
    if let Some(number) = claimed.iter().find(|word| is_number(word) && !found.contains(*word)) {
        return Some(format!("the number {number} is not in the cited text"));
    }
    let shared = claimed.iter().filter(|word| found.contains(*word) || known.contains(*word)).count();
    if shared * 2 < claimed.len() {
        return Some(format!("only {shared} of its {} important words are in the cited text", claimed.len()));
    }
    let clauses: Vec<_> = CLAUSE_END.split(source).map(|clause| (clause, content_words(clause))).collect();
    CLAUSE_END
        .split(statement)
        .any(|clause| is_reversed(clause, &clauses))
        .then(|| "it says the opposite of the cited text (only one of them is negated)".to_owned())
}

/// Whether all the clauses of the source that are closest to `clause` say the opposite of it.
fn is_reversed(clause: &str, source: &[(&str, BTreeSet<String>)]) -> bool {
    let claimed = content_words(clause);
    let overlap = |words: &BTreeSet<String>| words.intersection(&claimed).count();
    let best = source.iter().map(|(_, words)| overlap(words)).max().unwrap_or(0);
    // A word list cannot find negation in code, so a clause that looks like code is never the opposite.
    let differs = |other: &str| !other.contains(['!', '=', '{']) && is_negated(other) != is_negated(clause);
    best * 2 > claimed.len()
        && source.iter().filter(|(_, words)| overlap(words) == best).all(|(other, _)| differs(other))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn support_depends_on_content_words_numbers_and_negation() {
        let berth = "The NorthBerth is 6.0 metres deep, and it is not lit at night.";
        for (claim, source, holds) in [
            ("The north berth is six metres deep", berth, true),
            ("The north berth isn't lit at night", berth, true),
            ("The north berth is 9 metres deep", berth, false),
            ("The north berth is not 6 metres deep", berth, false),
            ("The north berth is thirty metres deep", berth, false),
            ("It is lit at night", berth, false),
            ("That is the one with free parking and deep pockets", berth, false),
            ("The service publishes user events", "bus.publish(new UserCreatedEvent(id));", true),
            ("The fee is 1200", "fee: 1,200.00", true),
            ("Причал закрыт зимой", "Северный причал закрыт зимой.", true),
            ("Причал закрыт зимой", "Маяк работает летом.", false),
            ("北码头水深六米", "北码头的水深六米。", true),
        ] {
            assert_eq!(why_unsupported(claim, source, "").is_none(), holds, "{claim}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_line_supports_itself(line in r"(not |and |ies|[a-cA-Bé北码0-2.,:!' ]){0,24}") {
            prop_assert_eq!(why_unsupported(&line, &line, ""), None);
        }
    }
}
