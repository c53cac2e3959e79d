//! Masks keys before anything is stored, shown or sent to the judge.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;

pub const MASK: &str = "[masked key]";
/// Shorter values, such as the `none` given to a local server, would mask ordinary words.
const SHORTEST: usize = 8;

/// Key formats with a fixed prefix, which are masked even when skillgate was never told the key.
static KEY_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"(?-u)\b(sk-(ant|or|proj|svcacct)-[\w-]{16,}|sk-[A-Za-z0-9]{24,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|AKIA[A-Z0-9]{16})";
    Regex::new(shapes).expect("the pattern is valid")
});

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST {
            return;
        }
        // Tool calls and error bodies are JSON text, where a quote or a line break is escaped.
        let quoted = Value::from(value).to_string();
        self.0.extend([value.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        // Longest first, so that no tail is left of a key that begins with another.
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.0.dedup();
    }

    /// These keys, and each as `spell` writes it.
    pub fn also_spelt(mut self, spell: impl Fn(&str) -> String) -> Secrets {
        for key in self.0.clone() {
            self.add(&spell(&key));
        }
        self
    }

    /// Adds the login in an address such as a proxy's. The password alone is often an ordinary word.
    pub fn add_from_url(&mut self, url: &str) {
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if let Some((login, _)) = authority.and_then(|authority| authority.rsplit_once('@'))
            && login.contains(':')
        {
            self.add(login);
        }
    }

    /// Adds the tokens in an agent's stored login, which the agent's own tools can read.
    pub fn add_from_json(&mut self, file: &Path) {
        let bytes = std::fs::read(file).unwrap_or_default();
        let mut pending = vec![(String::new(), serde_json::from_slice(&bytes).unwrap_or_default())];
        while let Some((name, value)) = pending.pop() {
            match value {
                Value::Object(fields) => pending.extend(fields),
                Value::String(text) if name.ends_with("Token") || is_secret_name(&name) => self.add(&text),
                _ => {}
            }
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for key in &self.0 {
            if text.contains(key) {
                text = text.replace(key, MASK).into();
            }
        }
        if KEY_SHAPES.is_match(&text) {
            text = KEY_SHAPES.replace_all(&text, MASK).into_owned().into();
        }
        text
    }

    /// Masks every string in a record, and says whether any held a key.
    pub fn mask_record<T: Serialize + DeserializeOwned>(&self, record: &mut T) -> Result<bool> {
        let mut value = serde_json::to_value(&*record)?;
        let masked = self.mask_value(&mut value);
        if masked {
            *record = serde_json::from_value(value)?;
        }
        Ok(masked)
    }

    pub fn mask_value(&self, value: &mut Value) -> bool {
        let each = |masked, item: &mut Value| self.mask_value(item) | masked;
        match value {
            Value::String(text) => {
                let Cow::Owned(masked) = self.mask(text) else { return false };
                *text = masked;
                true
            }
            Value::Array(items) => items.iter_mut().fold(false, each),
            Value::Object(fields) => fields.values_mut().fold(false, each),
            _ => false,
        }
    }
}

/// Whether a variable's name says that its value is a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let secret = |word| matches!(word, "KEY" | "APIKEY" | "TOKEN" | "SECRET" | "PASSWORD" | "PASSPHRASE");
    name.split('_').any(secret) && !["_FILE", "_PATH", "_DIR"].iter().any(|place| name.ends_with(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_whole_and_in_json_text() {
        let mut secrets = Secrets::default();
        for key in ["none", "open-sesame", "open-sesame-now", "two\"line\nsecret"] {
            secrets.add(key);
        }
        assert_eq!(secrets.mask("none open-sesame-now."), "none [masked key].");
        assert_eq!(secrets.mask(r#"{"a": "two\"line\nsecret"}"#), r#"{"a": "[masked key]"}"#);
    }

    #[test]
    fn a_place_where_keys_are_kept_is_no_secret() {
        let names = ["GITHUB_TOKEN", "db_password", "MONKEY", "SSH_KEY_FILE", "PASSWORD_STORE_DIR"];
        assert_eq!(names.map(is_secret_name), [true, true, false, false, false]);
    }
}
