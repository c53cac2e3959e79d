//! Changes values in a YAML text, and keeps all other bytes, including comments.
//!
//! The caller changes the [`meaning`] as plain data. [`rewrite`] splices the differences into the
//! text and reads the result back, so a layout that it gets wrong is refused and never written.
//!
//! The crate `yaml-edit` (0.3.6) is not used, because it loses comments. It deletes those beside a key that
//! is removed, and those inside a value that is replaced. Reading the result back would not notice that.

mod changes;
mod layout;
#[cfg(test)]
mod tests;
mod write;

use serde_json::Value;

use self::changes::{Added, Change, same};
use self::layout::{Entry, Kind, Layout, Place};
use self::write::Style;
use crate::diagnostic::{Source, Span};

/// The data in a text, with aliases and merges resolved and every scalar as a string.
/// `None` if it is not valid YAML, which is then reported.
pub fn meaning(source: &mut Source) -> Option<Value> {
    let node = super::parse_yaml(source)?;
    if source.has_errors() {
        return None;
    }
    Some(node.data(&|_| None))
}

/// `text`, which means `old`, changed to mean `new`. `None` if that cannot be done without changing
/// more, as when the value is under an anchor that is used elsewhere.
pub fn rewrite(text: &str, old: &Value, new: &Value) -> Option<String> {
    let (layout, root) = Layout::of(text);
    let crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    // A comment after a `|` block would become part of its text. If that happens, quotes are tried next.
    [true, false].into_iter().find_map(|blocks| {
        let mut editor = Editor { text, layout: &layout, style: Style { blocks }, splices: Vec::new() };
        if !same(old, new) {
            let is_edited = root.as_ref().is_some_and(|root| editor.edit_entries(root, old, new));
            if !is_edited {
                editor.replace_root(root.as_ref(), new)?;
            }
        }
        let edited = editor.finish(if crlf { "\r\n" } else { "\n" })?;
        let mut source = Source::new("", edited);
        meaning(&mut source).is_some_and(|read| same(&read, new)).then_some(source.text)
    })
}

struct Editor<'a> {
    text: &'a str,
    layout: &'a Layout<'a>,
    style: Style,
    splices: Vec<(Span, String)>,
}

impl Editor<'_> {
    /// Edits a collection entry by entry. False if it has to be replaced whole.
    fn edit_entries(&mut self, place: &Place, old: &Value, new: &Value) -> bool {
        let Some((changes, added)) = changes::of(place, old, new) else { return false };
        let kept = place.entries.iter().zip(&changes).rfind(|(_, change)| change.stays());
        let (Some((last_kept, _)), Some(last)) = (kept, place.entries.last()) else { return false };
        for (at, (entry, change)) in place.entries.iter().zip(&changes).enumerate() {
            match change {
                Change::Edited(old, new) => {
                    if !self.edit_entries(&entry.value, old, new) {
                        self.replace(place, entry, new);
                    }
                }
                Change::Removed | Change::Moved if place.flow => self.remove_from_flow(entry),
                Change::Removed => self.remove_from_block(entry, entry.start),
                Change::Moved => self.remove_from_block(entry, self.layout.entry_top(place, at)),
                Change::Kept => {}
            }
        }
        let mut appended = Vec::new();
        for item in added {
            match item.before {
                Some(at) => self.insert(place, at, &item),
                None => appended.push(item),
            }
        }
        if place.flow {
            self.add_to_flow(place, last_kept, last, &appended);
        } else {
            self.add_to_block(place, last, &appended);
        }
        true
    }

    fn replace(&mut self, parent: &Place, entry: &Entry, new: &Value) {
        let (part, column) = (entry.value.lead..entry.value.end, self.layout.before(entry.start).len());
        let mut written = if parent.flow && parent.kind == Kind::List {
            write::flow(new)
        } else if parent.flow || (entry.value.flow && !entry.value.entries.is_empty()) {
            format!(" {}", write::flow(new))
        } else {
            self.style.after(parent.kind == Kind::List, new, column)
        };
        let below = format!("\n{}", " ".repeat(column + 2));
        let comments = self.layout.comments(&part).join(&below);
        if !comments.is_empty() {
            written = format!(" {comments}{below}{}", written.trim_start());
        }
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

    /// The comments to keep when an entry is removed, each after a line break. Those in a list item are removed
    /// with it, or they would seem to be about the next item.
    fn kept_comments(&self, entry: &Entry, part: &Span) -> String {
        if entry.key.is_none() {
            return String::new();
        }
        let indent = " ".repeat(self.layout.before(entry.start).len());
        self.layout.comments(part).into_iter().flat_map(|comment| ["\n", &indent, comment]).collect()
    }

    /// `top` is the entry's start, or that of the comments above it if they are removed too.
    fn remove_from_block(&mut self, entry: &Entry, top: usize) {
        let (end, before) = (self.layout.entry_end(entry), self.layout.before(top));
        let above = &self.text[..top - before.len()];
        let mut start = without_break(above).map_or(top, str::len);
        if !before.trim().is_empty() {
            start = top;
        } else if let Some(higher) = without_break(&self.text[..start])
            && entry.key.is_none()
        {
            // The blank line above the item is removed with it.
            start = higher.len();
        }
        self.splices.push((start..end, self.kept_comments(entry, &(entry.start..end))));
    }

    fn remove_from_flow(&mut self, entry: &Entry) {
        let mut part = entry.start..entry.value.end;
        let mut kept_comments = self.kept_comments(entry, &part);
        if !kept_comments.is_empty() {
            kept_comments = format!("{kept_comments}\n{}", " ".repeat(self.layout.before(entry.start).len()));
        }
        let comma = self.layout.past(',', part.end);
        let spaces = |text: &str| text.len() - text.trim_start_matches(' ').len();
        if self.layout.own_comment(entry).is_some() {
            let above = &self.text[..entry.start - self.layout.before(entry.start).len()];
            part = without_break(above).map_or(entry.start, str::len)..self.layout.line_end(part.end);
        }
        self.splices.push((part.clone(), kept_comments));
        if comma > part.end {
            let rest = &self.text[comma..];
            let gap = if rest.trim_start_matches(' ').starts_with('#') { 0 } else { spaces(rest) };
            self.splices.push((comma - 1..comma + gap, String::new()));
        }
    }

    /// Puts a new item in front of the item at `at`, and of the comments above that.
    fn insert(&mut self, place: &Place, at: usize, item: &Added) {
        let start = place.entries[at].start;
        let (indent, top) = (self.layout.before(start), self.layout.entry_top(place, at));
        let above = without_break(&self.text[..top - self.layout.before(top).len()]);
        let (position, written) = if let Some(above) = above
            && indent.trim().is_empty()
        {
            let lines = if place.flow {
                format!("{indent}{}", self.flow_line(place, item, ","))
            } else {
                self.block_lines(place, item, indent.len())
            };
            // If blank lines separate the items, the new item gets one too.
            let gap = if without_break(above).is_some() { "\n" } else { "" };
            (above.len(), format!("\n{lines}{gap}"))
        } else if place.flow {
            (start, self.flow_piece(place, item, ", "))
        } else {
            let entry = self.style.entry(None, item.value, indent.len());
            (start, format!("{entry}\n{}", " ".repeat(indent.len())))
        };
        self.splices.push((position..position, written));
    }

    /// An added entry with its indentation. One that has moved keeps its spelling and its comments.
    fn block_lines(&self, place: &Place, item: &Added, column: usize) -> String {
        let Some(from) = item.moved_from else {
            return " ".repeat(column) + &self.style.entry(item.key, item.value, column);
        };
        let (top, end) = (self.layout.entry_top(place, from), self.layout.entry_end(&place.entries[from]));
        " ".repeat(self.layout.before(top).len()) + &self.text[top..end].replace("\r\n", "\n")
    }

    /// An added entry between brackets, for the end of a line. One that has moved keeps its comment.
    fn flow_line(&self, place: &Place, item: &Added, comma: &str) -> String {
        let entry = write::flow_entry(item.key, item.value) + comma;
        match self.moved_comment(place, item) {
            Some(comment) => format!("{} {comment}", entry.trim_end()),
            None => entry,
        }
    }

    /// Like [`Editor::flow_line`], where more may follow on the line.
    fn flow_piece(&self, place: &Place, item: &Added, comma: &str) -> String {
        let line = self.flow_line(place, item, comma);
        match item.moved_from {
            Some(from) if self.moved_comment(place, item).is_some() => {
                format!("{line}\n{}", self.layout.before(place.entries[from].start))
            }
            _ => line,
        }
    }

    fn moved_comment(&self, place: &Place, item: &Added) -> Option<&str> {
        self.layout.own_comment(&place.entries[item.moved_from?])
    }

    fn add_to_flow(&mut self, place: &Place, last_kept: &Entry, last: &Entry, added: &[Added]) {
        let end = last_kept.value.end;
        let own_line = self.layout.before(last.start);
        if !added.is_empty() && self.layout.comment_after(last_kept).is_some() {
            // The comment stays beside the entry that it is about.
            let has_comma = self.text[end..].trim_start().starts_with(',');
            let mut lines = String::new();
            for (number, item) in (1..).zip(added) {
                let comma = if has_comma || number < added.len() { "," } else { "" };
                lines.extend([
                    "\n".to_owned(),
                    " ".repeat(own_line.len()),
                    self.flow_line(place, item, comma),
                ]);
            }
            let line_end = self.layout.line_end(end);
            self.splices.push((end..end, if has_comma { "" } else { "," }.to_owned()));
            self.splices.push((line_end..line_end, lines));
            return;
        }
        let gap = if own_line.trim().is_empty() { format!(",\n{own_line}") } else { ", ".to_owned() };
        let entries: String =
            added.iter().flat_map(|item| [gap.clone(), self.flow_piece(place, item, "")]).collect();
        self.splices.push((end..end, entries));
        // All entries after it are removed, so its comma is removed too.
        if last_kept.start != last.start && self.text.get(end..).is_some_and(|rest| rest.starts_with(", ")) {
            let length = if self.layout.skip(end + 1) == end + 2 { 2 } else { 1 };
            self.splices.push((end..end + length, String::new()));
        }
    }

    fn add_to_block(&mut self, place: &Place, last: &Entry, added: &[Added]) {
        let (end, column) = (self.layout.entry_end(last), self.layout.before(last.start).len());
        // If blank lines separate the items, the new item gets one too.
        let above = without_break(&self.text[..last.start - column]).and_then(without_break);
        let gap = if place.kind == Kind::List && above.is_some() { "\n\n" } else { "\n" };
        let lines = added.iter().flat_map(|item| [gap.to_owned(), self.block_lines(place, item, column)]);
        let lines: String = lines.collect();
        self.splices.push((end..end, lines));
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

/// `text` without its final line break, or `None` if it has none.
fn without_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n'))
}
