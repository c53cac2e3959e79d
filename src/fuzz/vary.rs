//! Changes an input by whole words and lines, which mostly leaves it well formed enough to be read deeply.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Target;

#[rustfmt::skip]
const AWKWARD: [&str; 40] = [
    "", "null", "true", "0", "-1", "1e308", "18446744073709551616", "0.5", "[]", "{}", "\"\"", "\"", "'", "\\", "`",
    "é", "ſ", "😀", "\\ud83d\\ude00", "\\ud83d", "\u{a0}", "\u{2028}", "\u{feff}", "\u{1b}[2J", "\0", "\r", "\n", "\t",
    " #", ": ", ",", "- ", "&a ", "*a", "<<", "|\n", "---\n", "../", "/", "%ff",
];

/// A word, a quoted text, something in brackets, and a line.
static PARTS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [r"[\w.]+", r#""[^"\n]*""#, r"\[[^\[\]]*\]|\{[^{}]*\}", r"[^\n]*\n"]
        .map(|pattern| Regex::new(&format!("(?-u){pattern}")).unwrap())
});

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit.max(1)
    }

    fn part(&mut self, kind: &Regex, bytes: &[u8]) -> Range<usize> {
        let parts: Vec<_> = kind.find_iter(bytes).map(|part| part.range()).collect();
        parts.get(self.below(parts.len())).cloned().unwrap_or_default()
    }
}

impl Target {
    /// `bytes` with one change, which `seed` chooses.
    #[must_use]
    pub fn vary(&self, bytes: &[u8], seed: u32) -> Vec<u8> {
        let mut random = Random(seed.into());
        let kind = &PARTS[random.below(PARTS.len())];
        let (own, sample) = (random.part(kind, bytes), &self.samples[random.below(self.samples.len())]);
        let (borrowed, awkward) = (&sample[random.part(kind, sample)], AWKWARD[random.below(AWKWARD.len())]);
        let (removed, new) = match random.below(12) {
            0 => (random.below(bytes.len())..bytes.len(), &[][..]),
            1 => (own, &[][..]),
            2 => (own.start..own.start, &bytes[own]),
            3 => (own.start..own.start, borrowed),
            4 => (own.end..own.end, awkward.as_bytes()),
            5 | 6 => (own, awkward.as_bytes()),
            7 | 8 => (own, &bytes[random.part(kind, bytes)]),
            _ => (own, borrowed),
        };
        [&bytes[..removed.start], new, &bytes[removed.end..]].concat()
    }
}
