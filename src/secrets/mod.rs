//! Masks keys before anything is stored, shown or sent to the judge.

mod masked;
mod names;

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;

pub use masked::{Mask, Masked};
pub use names::{is_listed_secret, is_secret_name};

pub const MASK: &str = "[masked key]";
/// Shorter values, such as the `none` given to a local server, would mask ordinary text.
const SHORTEST: usize = 8;
const SHORTEST_PASSWORD: usize = 6;
/// Fields of our records that name something. A short password is not masked there, so that they can be looked up.
const IDENTIFIERS: [&str; 6] = ["skill", "pack", "id", "run_id", "digest", "failed_task_ids"];

/// Key formats with a fixed prefix, which are masked even when skillgate was never told the key.
static KEY_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"(?-u)\b(sk-(ant|or|proj|svcacct)-[\w-]{16,}|sk-[A-Za-z0-9]{24,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|AKIA[A-Z0-9]{16})";
    Regex::new(shapes).expect("the pattern is valid")
});

#[derive(Clone, Default)]
pub struct Secrets {
    /// Values that no text contains by chance. The longest come first, so that a key that starts with another
    /// key is masked completely.
    keys: Vec<String>,
    /// Passwords that are ordinary words, and that the trial was given. They are masked only in what the
    /// trial said and wrote, and never in a name or in the pack's own text.
    words: Vec<String>,
}

impl Secrets {
    /// Adds a key that skillgate can see. An ordinary word is left out: it is in many texts by chance.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST || names::is_plain_word(value) {
            return;
        }
        // Tool calls and error bodies are JSON text, where a quote or a line break is escaped.
        let quoted = Value::from(value).to_string();
        self.keys.extend([value.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        // Output is kept by whole lines, so a key of several lines can arrive in part.
        let long_lines = value.lines().map(str::trim).filter(|line| line.len() >= 32);
        self.keys.extend(long_lines.map(str::to_owned));
        self.keys.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.keys.dedup();
    }

    /// Adds a credential that was handed to a trial, which may repeat it. `name` is its variable.
    pub fn add_given(&mut self, name: &str, value: &str) {
        let value = value.trim();
        self.add(value);
        // A short value under another name, as in `JIRA_PROJECT_KEY=SHOP`, is seldom a secret.
        let shortest = if names::is_password_name(name) { SHORTEST_PASSWORD } else { SHORTEST };
        if value.len() >= shortest && !self.keys.iter().any(|key| key == value) {
            self.words.push(value.to_owned());
        }
    }

    pub fn add_all(&mut self, other: &Secrets) {
        for key in &other.keys {
            if !self.keys.contains(key) {
                self.add(key);
            }
        }
        for word in &other.words {
            if !self.words.contains(word) {
                self.words.push(word.clone());
            }
        }
    }

    /// These keys, and each as `spell` writes it.
    pub fn also_spelt(mut self, spell: impl Fn(&str) -> String) -> Secrets {
        for key in self.keys.clone() {
            self.add(&spell(&key));
        }
        self
    }

    /// Adds the login in an address such as a proxy's.
    pub fn add_from_url(&mut self, url: &str) {
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if let Some((login, _)) = authority.and_then(|authority| authority.rsplit_once('@'))
            && let Some((_, password)) = login.split_once(':')
        {
            self.add(login);
            self.add(password);
        }
    }

    /// Adds the tokens in an agent's stored login, which the agent's own tools can read.
    pub fn add_from_json(&mut self, file: &Path) {
        let bytes = std::fs::read(file).unwrap_or_default();
        self.add_from_value(serde_json::from_slice(&bytes).unwrap_or_default());
    }

    /// Adds each text whose field has the name of a secret.
    pub fn add_from_value(&mut self, value: Value) {
        let mut pending = vec![(String::new(), value)];
        while let Some((name, value)) = pending.pop() {
            match value {
                Value::Object(fields) => pending.extend(fields),
                Value::Array(items) => pending.extend(items.into_iter().map(|item| (String::new(), item))),
                Value::String(text) if is_secret_name(&name) => self.add(&text),
                _ => {}
            }
        }
    }

    /// Masks keys and passwords in what a trial said or wrote.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace_each(self.mask_keys(text), &self.words)
    }

    /// Masks only keys. This is for names, the pack's text and our own, where an ordinary word is not a
    /// password.
    pub fn mask_keys<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = replace_each(text.into(), &self.keys);
        match KEY_SHAPES.replace_all(text.as_bytes(), MASK.as_bytes()) {
            Cow::Borrowed(_) => text,
            Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
        }
    }

    /// [`Secrets::mask_keys`] in place. Gives whether there was a key.
    pub fn mask_name(&self, name: &mut String) -> bool {
        let Cow::Owned(masked) = self.mask_keys(name) else { return false };
        *name = masked;
        true
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        let mut known = self.keys.iter().chain(&self.words);
        known.any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some()) || KEY_SHAPES.is_match(bytes)
    }

    /// [`Secrets::are_in`], without holding the stream in memory.
    pub fn are_in_stream(&self, mut stream: impl Read) -> io::Result<bool> {
        const BLOCK: u64 = 1 << 20;
        // A key can be split across two blocks.
        let overlap = self.keys.first().map_or(0, String::len).max(256);
        let mut buffer = Vec::new();
        while stream.by_ref().take(BLOCK).read_to_end(&mut buffer)? > 0 {
            if self.are_in(&buffer) {
                return Ok(true);
            }
            buffer.drain(..buffer.len().saturating_sub(overlap));
        }
        Ok(false)
    }

    /// Masks the keys in every text of a record that is made from the pack and from our own words.
    pub fn mask_record<T: Serialize + DeserializeOwned>(&self, record: &mut T) -> Result<bool> {
        let mut value = serde_json::to_value(&*record)?;
        let masked = self.mask_value(&mut value);
        if masked {
            *record = serde_json::from_value(value)?;
        }
        Ok(masked)
    }

    /// A short password may well be part of a name by chance, as `postgres15` is of `postgres15-migrate`.
    fn is_long_key_in(&self, name: &str) -> bool {
        KEY_SHAPES.is_match(name.as_bytes())
            || self.keys.iter().any(|key| key.len() >= 24 && name.contains(key))
    }

    pub fn mask_value(&self, value: &mut Value) -> bool {
        let mut held_key = false;
        match value {
            Value::String(text) => held_key = self.mask_name(text),
            Value::Array(items) => {
                for item in items {
                    held_key |= self.mask_value(item);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    let is_identifier = IDENTIFIERS.contains(&name.as_str());
                    if !is_identifier || self.is_long_key_in(&field.to_string()) {
                        held_key |= self.mask_value(field);
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        held_key
    }
}

fn replace_each<'a>(mut text: Cow<'a, str>, secrets: &[String]) -> Cow<'a, str> {
    for secret in secrets {
        if text.contains(secret) {
            text = text.replace(secret, MASK).into();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_whole_and_in_json_text() {
        let mut secrets = Secrets::default();
        for key in ["none", "open-sesame-1", "open-sesame-1-now", "two\"line\nsecret"] {
            secrets.add(key);
        }
        assert_eq!(secrets.mask("none open-sesame-1-now."), "none [masked key].");
        assert_eq!(secrets.mask(r#"{"a": "two\"line\nsecret"}"#), r#"{"a": "[masked key]"}"#);
    }

    #[test]
    fn an_ordinary_word_is_masked_only_in_the_text_of_a_trial_that_was_given_it() {
        let mut secrets = Secrets::default();
        secrets.add("postgres");
        assert_eq!(secrets.mask("postgres"), "postgres");
        secrets.add_given("PGPASSWORD", "postgres");
        assert_eq!([secrets.mask("postgres"), secrets.mask_keys("postgres")], [MASK, "postgres"]);
    }

    #[test]
    fn a_key_across_two_blocks_of_a_stream_is_found() {
        let mut secrets = Secrets::default();
        secrets.add("made-up-key-1234");
        let stream = |key: &'static str| io::repeat(b' ').take((1 << 20) - 5).chain(key.as_bytes());
        assert!(secrets.are_in_stream(stream("made-up-key-1234")).unwrap());
        assert!(!secrets.are_in_stream(stream("made-up-key-123")).unwrap());
    }
}
