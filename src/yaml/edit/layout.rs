//! The position of each part of a YAML text. Unlike a `Node`, it shows aliases and merges as they are written.

use std::iter::Peekable;
use std::vec;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use crate::diagnostic::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A scalar, an alias, or a pair in a list without braces. It can only be replaced whole.
    Leaf,
    List,
    Map,
}

#[derive(Debug)]
pub struct Place {
    pub kind: Kind,
    /// It is written between brackets.
    pub flow: bool,
    /// Just after the `:` or `-` that leads to it.
    pub lead: usize,
    /// Just after its last character.
    pub end: usize,
    pub entries: Vec<Entry>,
}

/// An item of a list, or a key with its value.
#[derive(Debug)]
pub struct Entry {
    /// At its key or its dash.
    pub start: usize,
    pub key: Option<String>,
    pub value: Place,
}

pub struct Layout<'a> {
    text: &'a str,
    events: Peekable<vec::IntoIter<(Event<'a>, Span)>>,
    /// In order. A `#` in one of these starts no comment.
    scalars: Vec<Span>,
}

impl<'a> Layout<'a> {
    /// `text` has been through `parse`, which bounds its depth.
    pub fn of(text: &'a str) -> (Layout<'a>, Option<Place>) {
        let events = Parser::new_from_str(text).map_while(Result::ok).filter(|(event, _)| {
            use Event::{Alias, MappingEnd, MappingStart, Scalar, SequenceEnd, SequenceStart};
            matches!(event, Scalar { .. } | Alias { .. } | SequenceStart { .. } | MappingStart { .. })
                || matches!(event, SequenceEnd { .. } | MappingEnd { .. })
        });
        let events: Vec<_> =
            events.map(|(event, span)| (event, span.byte_range().unwrap_or_default())).collect();
        let mut layout = Layout { text, events: events.into_iter().peekable(), scalars: Vec::new() };
        let root = layout.place(0);
        (layout, root)
    }

    fn place(&mut self, lead: usize) -> Option<Place> {
        let leaf = |end: usize| Place { kind: Kind::Leaf, flow: false, lead, end, entries: Vec::new() };
        let (kind, style, span) = match self.events.next()? {
            (Event::SequenceStart { style, .. }, span) => (Kind::List, style, span),
            (Event::MappingStart { style, .. }, span) => (Kind::Map, style, span),
            (Event::Scalar { value, style, .. }, span) => {
                return self.scalar(&value, style, span, lead).map(leaf);
            }
            (_, span) => return Some(leaf(span.end)),
        };
        let flow = style == StructureStyle::Flow;
        let bracketed = flow && self.text.get(span.start..)?.starts_with(['[', '{']);
        let (mut at, mut entries) = (if bracketed { span.start + 1 } else { lead }, Vec::new());
        while self
            .events
            .next_if(|(event, _)| matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }))
            .is_none()
        {
            let entry = self.entry(kind, flow, at)?;
            at = entry.value.end;
            entries.push(entry);
        }
        Some(match (flow, bracketed) {
            (true, false) => leaf(at),
            (true, true) => Place { kind, flow, lead, end: self.skip(self.past(',', at)) + 1, entries },
            (false, _) => Place { kind, flow, lead, end: at, entries },
        })
    }

    fn entry(&mut self, kind: Kind, flow: bool, at: usize) -> Option<Entry> {
        if kind == Kind::List && flow {
            let start = self.skip(self.past(',', at));
            return Some(Entry { start, key: None, value: self.place(start)? });
        } else if kind == Kind::List {
            let start = self.skip(self.past_properties(at));
            return Some(Entry { start, key: None, value: self.place(start + 1)? });
        }
        let (event, span) = self.events.peek()?;
        let key = if let Event::Scalar { value, .. } = event { Some(value.to_string()) } else { None };
        let start = span.start;
        let after_key = self.place(start)?.end;
        Some(Entry { start, key, value: self.place(self.past(':', after_key))? })
    }

    /// Records a scalar, and returns its end.
    fn scalar(&mut self, value: &str, style: ScalarStyle, span: Span, lead: usize) -> Option<usize> {
        let written = self.text.get(span.clone())?;
        let end = match style {
            ScalarStyle::Plain { .. } if span.is_empty() || !value.starts_with(written.chars().next()?) => {
                return Some(self.past_properties(lead));
            }
            // A block's span reaches the next key. Blank lines at its end belong to it only with `|+`.
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } if value.ends_with("\n\n") => {
                let lines = written.trim_end_matches(' ');
                span.start + lines.strip_suffix("\r\n").or(lines.strip_suffix('\n')).unwrap_or(lines).len()
            }
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                self.text[..span.end].trim_end_matches([' ', '\r', '\n']).len()
            }
            _ => span.end,
        };
        self.scalars.push(span.start..end.max(span.start));
        Some(end)
    }

    fn rest(&self, at: usize) -> &'a str {
        self.text.get(at..).unwrap_or_default()
    }

    /// The next position that is neither white space nor in a comment.
    pub fn skip(&self, mut at: usize) -> usize {
        loop {
            at = self.text.len() - self.rest(at).trim_start_matches([' ', '\t', '\r', '\n']).len();
            if !self.rest(at).starts_with('#') {
                return at;
            }
            at = self.line_end(at);
        }
    }

    /// Just after `sign` if that comes next, and else `at`.
    pub fn past(&self, sign: char, at: usize) -> usize {
        let next = self.skip(at);
        if self.rest(next).starts_with(sign) { next + 1 } else { at }
    }

    /// Just after any anchor, tag and `---` that come next.
    fn past_properties(&self, mut at: usize) -> usize {
        while let rest = self.rest(self.skip(at))
            && (rest.starts_with(['&', '!']) || rest.starts_with("---"))
        {
            at = self.skip(at) + rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len());
        }
        at
    }

    /// Just before the line break.
    pub fn line_end(&self, at: usize) -> usize {
        self.rest(at).find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }

    /// The text before `at` on its line.
    pub fn before(&self, at: usize) -> &'a str {
        self.text.get(..at).unwrap_or_default().rsplit(['\r', '\n']).next().unwrap_or_default()
    }

    /// The end of a block entry's last line, with the comments below it that are indented further than it is.
    pub fn entry_end(&self, entry: &Entry) -> usize {
        let (column, mut end) = (self.before(entry.start).len(), self.line_end(entry.value.end));
        while let Some(line) = self.rest(end).strip_prefix("\r\n").or(self.rest(end).strip_prefix('\n'))
            && let comment = line.trim_start_matches(' ')
            && comment.starts_with('#')
            && line.len() - comment.len() > column
        {
            end = self.line_end(self.text.len() - comment.len());
        }
        end
    }

    /// The start of the comment lines just above the entry at `at`, or else of the entry itself.
    pub fn entry_top(&self, place: &Place, at: usize) -> usize {
        let earlier = at.checked_sub(1).map(|earlier| &place.entries[earlier]);
        let floor = earlier.map_or(place.lead, |earlier| self.entry_end(earlier));
        let mut top = place.entries[at].start;
        while self.before(top).trim().is_empty()
            && let Some(above) = self.text[..top - self.before(top).len()].strip_suffix('\n')
            && let end = above.trim_end_matches('\r').len()
            && let comment = self.before(end).trim_start()
            && comment.starts_with('#')
            && end - comment.len() >= floor
        {
            top = end - comment.len();
        }
        top
    }

    /// The comment that follows an entry between brackets on its line, before or after its comma.
    pub fn comment_after(&self, entry: &Entry) -> Option<&'a str> {
        let rest = self.text.get(entry.value.end..self.line_end(entry.value.end))?;
        Some(rest.trim_start_matches([',', ' ', '\t'])).filter(|comment| comment.starts_with('#'))
    }

    /// The comment beside an item between brackets that has its line to itself.
    pub fn own_comment(&self, entry: &Entry) -> Option<&'a str> {
        let starts_line = entry.key.is_none() && self.before(entry.start).trim().is_empty();
        if starts_line { self.comment_after(entry) } else { None }
    }

    pub fn comments(&self, part: &Span) -> Vec<&'a str> {
        let (mut comments, mut at) = (Vec::new(), part.start);
        while let Some(found) = self.text.get(at..part.end).and_then(|rest| rest.find('#')) {
            let mark = at + found;
            let around = self.scalars.get(self.scalars.partition_point(|scalar| scalar.end <= mark));
            if let Some(scalar) = around
                && scalar.contains(&mark)
            {
                at = scalar.end;
            } else {
                at = self.line_end(mark);
                comments.push(&self.text[mark..at]);
            }
        }
        comments
    }
}
