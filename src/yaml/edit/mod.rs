//! Changes what a YAML text means, and leaves every other byte of it alone.
//!
//! The caller changes the [`meaning`] as plain data. [`rewrite`] splices the differences into the
//! text and reads the result back, so a layout that it gets wrong is refused and never written.

mod layout;
#[cfg(test)]
mod tests;
mod write;

use serde_json::Value;

use self::layout::{Entry, Kind, Layout, Place};
use self::write::Style;
use crate::diagnostic::{Source, Span};

/// The data in a text, with aliases and merges worked out and every scalar as a string.
/// `None` if it is not sound YAML, which is then reported.
pub fn meaning(source: &mut Source) -> Option<Value> {
    super::parse_yaml(source).filter(|_| !source.has_errors()).map(|node| node.data(&|_| None))
}

/// `text`, which means `old`, changed to mean `new`. `None` if that cannot be done without changing
/// more, as when the value is under an anchor that is used elsewhere.
pub fn rewrite(text: &str, old: &Value, new: &Value) -> Option<String> {
    let (layout, root) = Layout::of(text);
    let crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    // A `|` block would swallow a comment that follows it, and quotes do not.
    [true, false].into_iter().find_map(|blocks| {
        let mut editor = Editor { text, layout: &layout, style: Style { blocks }, splices: Vec::new() };
        match &root {
            _ if same(old, new) => {}
            Some(root) if editor.within(root, old, new) => {}
            root => editor.replace_root(root.as_ref(), new)?,
        }
        let edited = editor.finish(if crlf { "\r\n" } else { "\n" })?;
        let mut source = Source::new("", edited);
        meaning(&mut source).is_some_and(|read| same(&read, new)).then_some(source.text)
    })
}

/// Whether two values read the same, given that scalars are read as text.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::String(text), Value::Bool(_) | Value::Number(_)) => text == &b.to_string(),
        _ => a == b,
    }
}

enum Fate<'a> {
    Kept,
    Changed(&'a Value, &'a Value),
    Removed,
}

type Added<'a> = Vec<(Option<&'a str>, &'a Value)>;

/// What becomes of each written entry of a collection, and what is added after them.
fn fates<'a>(place: &Place, old: &'a Value, new: &'a Value) -> Option<(Vec<Fate<'a>>, Added<'a>)> {
    let fate = |old: Option<&'a Value>, new: Option<&'a Value>| match (old, new) {
        (Some(old), Some(new)) if !same(old, new) => Fate::Changed(old, new),
        (Some(_), None) => Fate::Removed,
        _ => Fate::Kept,
    };
    match (place.kind, old, new) {
        (Kind::Map, Value::Object(old), Value::Object(new)) => {
            let keys = place.entries.iter().map(|entry| entry.key.as_deref().unwrap_or("<<"));
            // A key that came from a merge is overridden by writing it out.
            let added = new.iter().filter(|(key, value)| {
                old.get(*key).is_none_or(|old| !same(old, value) && keys.clone().all(|own| own != *key))
            });
            let added = added.map(|(key, value)| (Some(key.as_str()), value)).collect();
            Some((keys.map(|key| fate(old.get(key), new.get(key))).collect(), added))
        }
        (Kind::List, Value::Array(old), Value::Array(new)) => {
            let (mut surplus, mut rest) = (old.len().saturating_sub(new.len()), new.iter().peekable());
            let fates = old.iter().map(|item| {
                let gone = surplus > 0 && rest.peek().is_none_or(|next| !same(item, next));
                surplus -= usize::from(gone);
                fate(Some(item), if gone { None } else { rest.next() })
            });
            Some((fates.collect(), rest.map(|item| (None, item)).collect()))
        }
        _ => None,
    }
}

struct Editor<'a> {
    text: &'a str,
    layout: &'a Layout<'a>,
    style: Style,
    splices: Vec<(Span, String)>,
}

impl Editor<'_> {
    /// Edits a collection entry by entry. False if it has to be replaced whole.
    fn within(&mut self, place: &Place, old: &Value, new: &Value) -> bool {
        let Some((fates, added)) = fates(place, old, new) else { return false };
        let kept = place.entries.iter().zip(&fates).rfind(|(_, fate)| !matches!(fate, Fate::Removed));
        let (Some((last_kept, _)), Some(last)) = (kept, place.entries.last()) else { return false };
        for (entry, fate) in place.entries.iter().zip(&fates) {
            match fate {
                Fate::Changed(old, new) if !self.within(&entry.value, old, new) => {
                    self.replace(place, entry, new);
                }
                Fate::Removed if place.flow => self.remove_from_flow(entry),
                Fate::Removed => self.remove_from_block(entry),
                _ => {}
            }
        }
        if place.flow {
            self.add_to_flow(last_kept, last, &added);
        } else {
            self.add_to_block(place, last, &added);
        }
        true
    }

    fn replace(&mut self, parent: &Place, entry: &Entry, new: &Value) {
        let (part, column) = (entry.value.lead..entry.value.end, self.layout.before(entry.start).len());
        let written = match parent.kind {
            Kind::List if parent.flow => write::flow(new),
            _ if parent.flow || (entry.value.flow && !entry.value.entries.is_empty()) => {
                format!(" {}", write::flow(new))
            }
            kind => self.style.after(kind == Kind::List, new, column),
        };
        let below = format!("\n{}", " ".repeat(column + 2));
        let written = match self.layout.comments(&part).join(&below) {
            comments if comments.is_empty() => written,
            comments => format!(" {comments}{below}{}", written.trim_start()),
        };
        self.splices.push((part, written));
    }

    fn replace_root(&mut self, root: Option<&Place>, new: &Value) -> Option<()> {
        let entries = new.as_object()?.iter().map(|(key, value)| self.style.entry(Some(key), value, 0));
        let mut lines: Vec<String> = entries.collect();
        if lines.is_empty() {
            lines.push("{}".to_owned());
        }
        let end = self.text.len();
        let part = root.map_or(end..end, |root| self.layout.skip(0).min(root.end)..root.end);
        let part = if part.is_empty() { end..end } else { part };
        let comments = self.layout.comments(&part).into_iter().map(str::to_owned);
        let opening = if self.layout.before(part.start).is_empty() { "" } else { "\n" };
        let closing = if part.end == end { "\n" } else { "" };
        let lines: Vec<String> = comments.chain(lines).collect();
        self.splices.push((part, format!("{opening}{}{closing}", lines.join("\n"))));
        Some(())
    }

    /// The comments that stay when an entry goes, each after a line break. Those in a whole record, such
    /// as a case, are about that record and go with it.
    fn remains(&self, entry: &Entry, part: &Span) -> String {
        let indent = " ".repeat(self.layout.before(entry.start).len());
        let record = entry.key.is_none() && entry.value.kind == Kind::Map;
        let comments = self.layout.comments(part).into_iter().filter(|_| !record);
        comments.flat_map(|comment| ["\n", &indent, comment]).collect()
    }

    fn remove_from_block(&mut self, entry: &Entry) {
        let (end, before) = (self.layout.entry_end(entry), self.layout.before(entry.start));
        let above = &self.text[..entry.start - before.len()];
        let mut start = without_break(above).map_or(entry.start, str::len);
        if !before.trim().is_empty() {
            start = entry.start;
        } else if let Some(higher) = without_break(&self.text[..start])
            && entry.key.is_none()
        {
            // The blank line that set an item apart goes with it.
            start = higher.len();
        }
        self.splices.push((start..end, self.remains(entry, &(entry.start..end))));
    }

    fn remove_from_flow(&mut self, entry: &Entry) {
        let part = entry.start..entry.value.end;
        let mut remains = self.remains(entry, &part);
        if !remains.is_empty() {
            remains = format!("{remains}\n{}", " ".repeat(self.layout.before(entry.start).len()));
        }
        let comma = self.layout.past(',', part.end);
        let spaces = |text: &str| text.len() - text.trim_start_matches(' ').len();
        self.splices.push((part.clone(), remains));
        if comma > part.end {
            let rest = &self.text[comma..];
            let gap = if rest.trim_start_matches(' ').starts_with('#') { 0 } else { spaces(rest) };
            self.splices.push((comma - 1..comma + gap, String::new()));
        }
    }

    fn add_to_flow(&mut self, last_kept: &Entry, last: &Entry, added: &Added) {
        let end = last_kept.value.end;
        let own_line = self.layout.before(last.start);
        let gap = if own_line.trim().is_empty() { format!(",\n{own_line}") } else { ", ".to_owned() };
        let entries = added.iter().flat_map(|(key, value)| [gap.clone(), write::flow_entry(*key, value)]);
        self.splices.push((end..end, entries.collect()));
        // With all after it gone, its comma would dangle.
        if last_kept.start != last.start && self.text.get(end..).is_some_and(|rest| rest.starts_with(", ")) {
            let length = if self.layout.skip(end + 1) == end + 2 { 2 } else { 1 };
            self.splices.push((end..end + length, String::new()));
        }
    }

    fn add_to_block(&mut self, place: &Place, last: &Entry, added: &Added) {
        let (end, column) = (self.layout.entry_end(last), self.layout.before(last.start).len());
        // Items that are set apart by blank lines stay so.
        let above = without_break(&self.text[..last.start - column]).and_then(without_break);
        let gap = if place.kind == Kind::List && above.is_some() { "\n\n" } else { "\n" };
        let lines = added.iter().flat_map(|(key, value)| {
            [gap.to_owned(), " ".repeat(column), self.style.entry(*key, value, column)]
        });
        self.splices.push((end..end, lines.collect()));
    }

    fn finish(mut self, newline: &str) -> Option<String> {
        // The sort is stable, so what an inner collection adds comes before what the outer one does.
        self.splices.sort_by_key(|(part, _)| (part.start, part.end));
        let (mut edited, mut at) = (String::new(), 0);
        for (part, written) in &self.splices {
            edited += self.text.get(at..part.start.max(at))?;
            edited += &written.replace('\n', newline);
            at = part.end.max(at);
        }
        Some(edited + self.text.get(at..)?)
    }
}

/// `text` less the line break that it ends in.
fn without_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n'))
}
