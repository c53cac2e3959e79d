//! Tells a program's options from its operands, by the usual rules of `getopt`.

use super::Word;

/// Whether a list of names with spaces between them holds this one.
pub fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

pub struct GivenOption<'a> {
    /// Such as `-n` or `--lines`.
    pub name: String,
    pub value: Value<'a>,
}

pub enum Value<'a> {
    None,
    /// The word after the option.
    Next(&'a Word),
    /// The option's own word holds the value, as in `-n5` and `--lines=5`.
    Attached(&'a Word),
}

#[derive(Default)]
pub struct Arguments<'a> {
    pub options: Vec<GivenOption<'a>>,
    pub operands: Vec<&'a Word>,
}

impl<'a> Arguments<'a> {
    /// `with_value` lists the options that take a value. Options may appear anywhere.
    pub fn split(words: &'a [Word], with_value: &str) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let mut rest = words;
        loop {
            let (ended, after) = arguments.read_options(rest, with_value);
            match after.split_first() {
                Some((operand, others)) if !ended => {
                    arguments.operands.push(operand);
                    rest = others;
                }
                _ => {
                    arguments.operands.extend(after);
                    return arguments;
                }
            }
        }
    }

    /// Like `split`, but for a program whose options end at its first operand.
    pub fn split_leading(words: &'a [Word], with_value: &str) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let (_, after) = arguments.read_options(words, with_value);
        arguments.operands.extend(after);
        arguments
    }

    /// Reads up to the next operand. Returns whether `--` has ended the options, and the words left.
    fn read_options(&mut self, mut words: &'a [Word], with_value: &str) -> (bool, &'a [Word]) {
        while let Some((word, rest)) = words.split_first() {
            if word.text == "--" {
                return (true, rest);
            }
            if !word.text.starts_with('-') || word.text == "-" {
                break;
            }
            words = rest;
            let (names, is_attached) = names(&word.text, with_value);
            for name in names {
                let mut value = Value::None;
                if is_attached && (name.starts_with("--") || is_among(&name, with_value)) {
                    value = Value::Attached(word);
                } else if is_among(&name, with_value)
                    && let Some(next) = words.split_off_first()
                {
                    value = Value::Next(next);
                }
                self.options.push(GivenOption { name, value });
            }
        }
        (false, words)
    }

    /// Whether one of the listed options is given.
    pub fn has(&self, list: &str) -> bool {
        self.options.iter().any(|option| is_among(&option.name, list))
    }

    /// The values of the listed options that are words of their own.
    pub fn values(&self, list: &str) -> impl Iterator<Item = &'a Word> {
        self.options.iter().filter_map(move |option| match option.value {
            Value::Next(value) if is_among(&option.name, list) => Some(value),
            _ => None,
        })
    }
}

/// The options in one word, and whether the word also holds the value of the last.
fn names(word: &str, with_value: &str) -> (Vec<String>, bool) {
    if word.starts_with("--") || is_among(word, with_value) {
        let name = word.split_once('=').map_or(word, |(name, _)| name);
        return (vec![name.to_owned()], name != word);
    }
    let mut names = Vec::new();
    let mut letters = word.chars().skip(1);
    while let Some(letter) = letters.next() {
        let name = format!("-{letter}");
        let takes_value = is_among(&name, with_value);
        names.push(name);
        if takes_value {
            return (names, letters.next().is_some());
        }
    }
    (names, false)
}
