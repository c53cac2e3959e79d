//! A mapping that tracks which keys were read, so that no key is ignored without a message.

use std::str::FromStr;

use crate::diagnostic::Span;
use crate::pack::PathError;
use crate::text::plain;
use crate::yaml::Node;

/// Why something cannot be read as it is written.
pub struct ReadError {
    pub message: String,
    pub span: Option<Span>,
    /// The keys that were left unread, if they are the cause.
    pub unread_keys: Vec<(String, Span)>,
}

pub type Read<T> = Result<T, ReadError>;

impl From<PathError> for ReadError {
    fn from(error: PathError) -> ReadError {
        error.to_string().into()
    }
}

impl From<&str> for ReadError {
    fn from(message: &str) -> ReadError {
        message.to_owned().into()
    }
}

impl From<String> for ReadError {
    fn from(message: String) -> ReadError {
        ReadError { message, span: None, unread_keys: Vec::new() }
    }
}

/// A key of a mapping, with its value.
#[derive(Clone, Copy)]
pub struct Entry<'n> {
    pub key: &'n Node,
    pub value: &'n Node,
}

impl<'n> Entry<'n> {
    pub fn name(self) -> &'n str {
        self.key.text().unwrap_or_default()
    }

    pub fn must_be(self, wanted: &str) -> ReadError {
        ReadError {
            span: Some(self.value.span.clone()),
            ..format!("`{}` must be {wanted}", self.name()).into()
        }
    }

    /// It is not empty, not marked as private, and not under `ignore_keys`.
    pub fn is_significant(self) -> bool {
        let is_private = ["x-", "_", "$"].iter().any(|mark| self.name().starts_with(mark));
        !self.is_empty() && !is_private && !self.key.is_ignored
    }

    /// Null, blank, or a list or a mapping with nothing in it.
    pub fn is_empty(self) -> bool {
        match self.value.text() {
            Some(text) => text.trim().is_empty(),
            None if self.value.is_map() => self.value.entries().is_empty(),
            None => self.value.items().is_empty(),
        }
    }
}

#[derive(Clone)]
pub struct Fields<'n> {
    pub node: &'n Node,
    left: Vec<(String, Entry<'n>)>,
}

impl<'n> Fields<'n> {
    /// Anything but a mapping has no keys.
    pub fn of(node: &'n Node) -> Fields<'n> {
        let entries = node.entries().iter().map(|(key, value)| Entry { key, value });
        Fields { node, left: entries.map(|entry| (plain(entry.name()), entry)).collect() }
    }

    /// A mapping of this one key.
    pub fn of_entry(entry: Entry<'n>) -> Fields<'n> {
        Fields { node: entry.value, left: vec![(plain(entry.name()), entry)] }
    }

    /// Whether one of these keys is there and still unread, even with no value.
    pub fn has(&self, names: &[&str]) -> bool {
        names.iter().map(|name| plain(name)).any(|name| self.left.iter().any(|(key, _)| *key == name))
    }

    pub fn has_list(&self, name: &str) -> bool {
        self.clone().take(&[name]).is_some_and(|entry| entry.value.text().is_none() && !entry.value.is_map())
    }

    /// Reads the first of these keys that has a value.
    pub fn take(&mut self, names: &[&str]) -> Option<Entry<'n>> {
        names.iter().map(|name| plain(name)).find_map(|name| {
            let at = self.left.iter().position(|(key, _)| *key == name)?;
            let (_, entry) = self.left.remove(at);
            (!entry.value.is_null()).then_some(entry)
        })
    }

    /// Reads each of these keys.
    pub fn all(&mut self, names: &[&str]) -> Vec<Entry<'n>> {
        let mut entries = Vec::new();
        for name in names.iter().map(|name| plain(name)) {
            entries.extend(self.left.extract_if(.., |(key, _)| *key == name).map(|(_, entry)| entry));
        }
        entries.retain(|entry| !entry.value.is_null());
        entries
    }

    /// Reads each entry that is wanted.
    pub fn take_where(&mut self, is_wanted: impl Fn(Entry) -> bool) -> Vec<Entry<'n>> {
        self.left.extract_if(.., |(_, entry)| is_wanted(*entry)).map(|(_, entry)| entry).collect()
    }

    /// Reads every entry that is still unread.
    pub fn take_rest(&mut self) -> Vec<Entry<'n>> {
        self.left.drain(..).map(|(_, entry)| entry).collect()
    }

    /// The items of the lists under these keys.
    pub fn items(&mut self, names: &[&str]) -> Vec<&'n Node> {
        self.all(names)
            .into_iter()
            .filter(|entry| !entry.is_empty())
            .flat_map(|entry| entry.value.items())
            .collect()
    }

    /// The keys of the mapping under one of these keys.
    pub fn inner(&mut self, names: &[&str]) -> Read<Fields<'n>> {
        match self.take(names) {
            Some(entry) if entry.value.is_map() => Ok(Fields::of(entry.value)),
            Some(entry) => Err(entry.must_be("a mapping")),
            None => Ok(Fields { node: self.node, left: Vec::new() }),
        }
    }

    /// Adds the unread keys of another mapping to this one's.
    pub fn join(&mut self, other: Fields<'n>) {
        self.left.extend(other.left);
    }

    pub fn text(&mut self, names: &[&str]) -> Read<Option<&'n str>> {
        self.take(names).map(|entry| entry.value.text().ok_or_else(|| entry.must_be("text"))).transpose()
    }

    /// Text that has to be there.
    pub fn required_text(&mut self, names: &[&str]) -> Read<&'n str> {
        self.text(names)?.ok_or_else(|| format!("it has no `{}`", names.first().unwrap_or(&"")).into())
    }

    pub fn texts(&mut self, names: &[&str]) -> Read<Vec<String>> {
        let mut texts = Vec::new();
        for entry in self.all(names) {
            for item in entry.value.items() {
                texts.push(item.text().ok_or_else(|| entry.must_be("a list of texts"))?.to_owned());
            }
        }
        Ok(texts)
    }

    pub fn number<T: FromStr>(&mut self, names: &[&str]) -> Read<Option<T>> {
        self.number_that(names, "a number, 0 or more", |_| true)
    }

    pub fn number_that<T: FromStr>(
        &mut self,
        names: &[&str],
        wanted: &str,
        holds: impl Fn(&T) -> bool,
    ) -> Read<Option<T>> {
        let Some(entry) = self.take(names) else { return Ok(None) };
        let text = entry.value.text().unwrap_or_default().trim();
        let number = text.strip_suffix(".0").unwrap_or(text).parse().ok().filter(holds);
        number.map(Some).ok_or_else(|| entry.must_be(wanted))
    }

    pub fn flag(&mut self, names: &[&str]) -> Read<Option<bool>> {
        let flag = |entry: Entry| entry.value.flag().ok_or_else(|| entry.must_be("true or false"));
        self.take(names).map(flag).transpose()
    }

    /// The keys that nothing read, without those that are empty, private or ignored.
    pub fn rest(self) -> impl Iterator<Item = Entry<'n>> {
        self.left.into_iter().map(|(_, entry)| entry).filter(|entry| entry.is_significant())
    }

    /// Fails if a key is still unread. Ignoring an argument of a check would change what the check means.
    pub fn finish(self) -> Read<()> {
        let unread_keys: Vec<(String, Span)> =
            self.rest().map(|entry| (entry.name().to_owned(), entry.key.span.clone())).collect();
        let Some((name, span)) = unread_keys.first() else { return Ok(()) };
        let message = if name.contains('.') {
            "its arguments must be a mapping".to_owned()
        } else {
            format!("skillgate does not know its argument `{name}`")
        };
        Err(ReadError { message, span: Some(span.clone()), unread_keys })
    }
}

/// A check's name and arguments, from `name`, `{type: name, ...}` or `{name: {...}}`.
pub fn named(node: &Node) -> (&str, Fields<'_>) {
    let mut fields = Fields::of(node);
    match (fields.text(&["type"]), node.entries()) {
        (Ok(Some(name)), _) => (name, fields),
        (_, [(name, arguments)]) if arguments.is_map() || arguments.items().is_empty() => {
            (name.text().unwrap_or_default(), Fields::of(arguments))
        }
        // The key is left unread, so that `tool.called: Bash` does not become a call of any tool.
        (_, [(name, _)]) => (name.text().unwrap_or_default(), Fields::of(node)),
        _ => (node.text().unwrap_or("check"), fields),
    }
}
