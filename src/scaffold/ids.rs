//! Makes unique ids for cases and questions.

use std::collections::HashMap;

/// Makes ids from the first words of texts.
pub(super) struct IdMaker {
    separator: &'static str,
    /// Each name in use, with the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl IdMaker {
    pub fn new(separator: &'static str, taken: impl IntoIterator<Item = String>) -> IdMaker {
        IdMaker { separator, taken: taken.into_iter().map(|name| (name, 1)).collect() }
    }

    pub fn make(&mut self, text: &str) -> String {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| word.is_ascii() && (1..=12).contains(&word.len()));
        let words: Vec<&str> = words.skip_while(|word| word.starts_with(char::is_numeric)).take(4).collect();
        let stem = if words.is_empty() { "untitled".to_owned() } else { words.join(self.separator) };
        let mut name = stem.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(stem.clone()).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}{}{number}", self.separator);
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_up_to_four_words_and_is_unique() {
        let mut ids = IdMaker::new("-", ["taken".to_owned(), "taken-2".to_owned()]);
        for (text, id) in [
            ("Total the invoices, by currency.", "total-the-invoices-by"),
            ("2024 report for Q3", "report-for-q3"),
            ("Größe of internationalization files", "of-files"),
            ("你好", "untitled"),
            ("", "untitled-2"),
            ("Taken", "taken-3"),
        ] {
            assert_eq!(ids.make(text), id);
        }
    }
}
