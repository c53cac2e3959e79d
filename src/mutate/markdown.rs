//! Finds what can be broken in the body of SKILL.md.

use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::diagnostic::Span;
use crate::record::Mutator;

/// Puts `with` in the place of `span`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub kind: Mutator,
    pub span: Span,
    pub with: String,
}

/// A longer phrase comes before the word that it starts with.
const OPPOSITES: [(&str, &str); 13] = [
    ("must not", "must"),
    ("must never", "must always"),
    ("must always", "must never"),
    ("must", "must not"),
    ("should not", "should"),
    ("should never", "should always"),
    ("should always", "should never"),
    ("should", "should not"),
    ("do not", "do"),
    ("don't", "do"),
    ("never", "always"),
    ("always", "never"),
    ("avoid", "prefer"),
];

static MODAL: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = OPPOSITES.map(|(phrase, _)| phrase.replace(' ', r"\s+").replace('\'', "['’]"));
    pattern(&format!(r"(?i)\b({})\b", phrases.join("|")))
});
/// This matches a whole word, so that `utf-8` and `v2` are not taken for numbers.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+([-./:,]\w+)*"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([0-9]{1,9})(\.[0-9]+|(,[0-9]{3})+)?$"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\B"[^"\s][^"]{0,79}"\B|“[^”]{1,80}”"#));
static LETTERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{L}\p{N}]+"));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[.!?]["”)]?\s+|[。！？]\s*"#));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The edits of `file` from byte `body` on.
pub fn edits(file: &str, body: usize) -> Vec<Edit> {
    let mut walk = Walk { file, ..Walk::default() };
    for (event, span) in Parser::new_ext(&file[body..], Options::ENABLE_TABLES).into_offset_iter() {
        walk.take(&event, body + span.start..body + span.end);
    }
    walk.close_sections(HeadingLevel::H1, file.len());
    walk.edits
}

#[derive(Default)]
struct Walk<'a> {
    file: &'a str,
    edits: Vec<Edit>,
    /// The elements that the walk is inside.
    open: Vec<TagEnd>,
    /// The headings whose sections have not ended.
    sections: Vec<(HeadingLevel, Span)>,
    /// The parts of this paragraph in which a sentence may end: outside code, links and emphasis.
    plain: Vec<Span>,
}

impl Walk<'_> {
    fn take(&mut self, event: &Event, span: Span) {
        let is_prose = !self.open.iter().any(|tag| {
            matches!(
                tag,
                TagEnd::CodeBlock | TagEnd::Heading(_) | TagEnd::Link | TagEnd::Image | TagEnd::TableHead
            )
        });
        match event {
            Event::Start(tag) => {
                self.start(tag, span);
                self.open.push(tag.to_end());
            }
            Event::End(tag) => {
                self.open.pop();
                if *tag == TagEnd::Paragraph && !self.open.contains(&TagEnd::Item) {
                    self.drop_sentences(span);
                }
            }
            Event::Text(_) if is_prose => {
                self.change_words(&span);
                if self.open.last() == Some(&TagEnd::Paragraph) {
                    self.plain.push(span);
                }
            }
            Event::Code(_) if is_prose => self.change_literal(span),
            _ => {}
        }
    }

    fn start(&mut self, tag: &Tag, span: Span) {
        match tag {
            Tag::Heading { level, .. } if self.open.is_empty() => {
                self.close_sections(*level, span.start);
                self.sections.push((*level, span));
            }
            Tag::Item | Tag::TableRow | Tag::CodeBlock(_) => self.drop(Mutator::DropInstruction, span),
            Tag::Paragraph => self.plain.clear(),
            _ => {}
        }
    }

    fn close_sections(&mut self, level: HeadingLevel, end: usize) {
        while let Some((_, heading)) = self.sections.pop_if(|(open, _)| *open >= level) {
            if self.file.get(heading.end..end).is_some_and(|under| !under.trim().is_empty()) {
                self.drop(Mutator::DropSection, heading.start..end);
            }
        }
    }

    fn drop_sentences(&mut self, paragraph: Span) {
        let plain = std::mem::take(&mut self.plain);
        let is_plain = |at: usize| {
            plain.get(plain.partition_point(|part| part.end <= at)).is_some_and(|part| part.contains(&at))
        };
        for sentence in sentences(self.file, paragraph, is_plain) {
            self.drop(Mutator::DropInstruction, sentence);
        }
    }

    /// Removes whole lines if the span is alone on them. Otherwise it removes the span and the spaces on one
    /// side.
    fn drop(&mut self, kind: Mutator, span: Span) {
        let text = &self.file[span.clone()];
        let (start, end) = (span.end - text.trim_start().len(), span.start + text.trim_end().len());
        if start >= end {
            return;
        }
        let before = self.file[..start].trim_end_matches([' ', '\t']);
        let after = self.file[end..].trim_start_matches([' ', '\t', '\r']);
        let gap_end = self.file.len() - after.len();
        let starts_line = before.is_empty() || before.ends_with('\n');
        let ends_line = after.is_empty() || after.starts_with('\n');
        let span = match (starts_line, ends_line) {
            (true, true) => before.len()..self.file.len().min(gap_end + 1),
            (false, true) => before.len()..end,
            (_, false) => start..gap_end,
        };
        self.edits.push(Edit { kind, span, with: String::new() });
    }

    fn change_words(&mut self, span: &Span) {
        let text = &self.file[span.clone()];
        let within = |found: Span| span.start + found.start..span.start + found.end;
        for found in MODAL.find_iter(text) {
            // "must **not**" and a phrase that wraps go on past this piece of text.
            let next = self.file[span.start + found.end()..].trim_start_matches(['*', '_', ' ', '\r', '\n']);
            let negated =
                next.get(..4).is_some_and(|word| ["not ", "not*", "not_"].contains(&&*word.to_lowercase()));
            if !negated && let Some(with) = opposite(found.as_str()) {
                self.edits.push(Edit { kind: Mutator::Negate, span: within(found.range()), with });
            }
        }
        for found in WORD.find_iter(text) {
            if let Some(with) = other_number(found.as_str()) {
                self.edits.push(Edit { kind: Mutator::ChangeNumber, span: within(found.range()), with });
            }
        }
        for found in QUOTED.find_iter(text) {
            self.change_literal(within(found.range()));
        }
    }

    /// Changes the longest word, so that a path or a flag keeps its shape.
    fn change_literal(&mut self, span: Span) {
        let literal = &self.file[span.clone()];
        let Some(word) = LETTERS.find_iter(literal).min_by_key(|word| std::cmp::Reverse(word.len())) else {
            return;
        };
        let other = if word.as_str().eq_ignore_ascii_case("other") { "another" } else { "other" };
        let other = other_number(word.as_str()).unwrap_or_else(|| cased_like(word.as_str(), other));
        let with = format!("{}{other}{}", &literal[..word.start()], &literal[word.end()..]);
        self.edits.push(Edit { kind: Mutator::ChangeLiteral, span, with });
    }
}

/// The sentences of a span. One may end only at a byte that passes `may_end`.
pub fn sentences(file: &str, span: Span, may_end: impl Fn(usize) -> bool) -> Vec<Span> {
    let (mut sentences, mut start) = (Vec::new(), span.start);
    for found in SENTENCE_END.find_iter(&file[span.clone()]) {
        let (stop, next) = (span.start + found.start(), span.start + found.end());
        let abbreviated = ["e.g", "i.e", "vs"].iter().any(|short| file[..stop].ends_with(short));
        if may_end(stop) && !abbreviated && !file[next..span.end].starts_with(char::is_lowercase) {
            sentences.push(start..stop + found.as_str().trim_end().len());
            start = next;
        }
    }
    sentences.extend((start < span.end).then_some(start..span.end));
    sentences
}

fn opposite(phrase: &str) -> Option<String> {
    let plain = phrase.to_lowercase().replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ");
    OPPOSITES.iter().find(|(known, _)| *known == plain).map(|(_, opposite)| cased_like(phrase, opposite))
}

/// Changes n to 2n + 1, because a limit that is only one higher would rarely change the result.
fn other_number(word: &str) -> Option<String> {
    let whole = NUMBER.captures(word)?.get(1)?.as_str();
    Some(format!("{}{}", whole.parse::<u64>().ok()? * 2 + 1, &word[whole.len()..]))
}

fn cased_like(model: &str, word: &str) -> String {
    match model.chars().next() {
        Some(first) if first.is_uppercase() && !model.contains(char::is_lowercase) => word.to_uppercase(),
        Some(first) if first.is_uppercase() => word[..1].to_uppercase() + &word[1..],
        _ => word.to_owned(),
    }
}
