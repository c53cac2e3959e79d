//! A word as its program gets it: without quotes, and with a mark for each part that cannot be known.

use std::ops::Range;

use super::Unreadable;
use super::syntax::Parser;

/// In a word, this replaces the value of a variable or of a substitution.
pub const UNKNOWN: char = '\u{fffc}';

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub text: String,
    /// It has a `*`, `?`, `[…]` or `{a,b}` outside quotes.
    pub is_glob: bool,
    /// Its bytes in the parsed text. `None` if it is inside the script of `sh -c` or the like.
    pub span: Option<Range<usize>>,
    /// The quoted paths in a word such as `--in="a/b"` or `"a/b"/*`.
    pub(super) quoted_parts: Vec<Word>,
}

impl Word {
    pub(super) fn new(text: &str) -> Word {
        Word { text: text.to_owned(), ..Word::default() }
    }

    pub(super) fn unknown() -> Word {
        Word::new(&UNKNOWN.to_string())
    }

    /// Its value, if that can be known without running anything.
    pub fn literal(&self) -> Option<&str> {
        if self.is_glob || self.text.contains(UNKNOWN) {
            return None;
        }
        Some(&self.text)
    }
}

/// The parts of any text, such as a Python program, that could be a path or an address.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || "'\"`;&|<>()=,{}".contains(c);
    text.split(is_separator).filter(|part| !part.is_empty())
}

/// The script of a command substitution.
pub struct Substitution {
    pub script: String,
    /// Where it starts in the whole text.
    pub offset: Option<usize>,
    /// It may not run, as in `${a:-$(b)}`.
    pub is_optional: bool,
}

/// What a backslash or a quote means at some place.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    /// The body of a here-document, in which quotes are ordinary characters.
    Document,
}

/// Reads a word that starts at `offset` in the whole text.
pub fn read(
    written: &str,
    offset: Option<usize>,
    quoting: Quoting,
    parser: &mut Parser,
) -> Result<(Word, Vec<Substitution>), Unreadable> {
    let mut reader = Reader {
        written,
        offset,
        parser,
        at: 0,
        word: Word::default(),
        unquoted: String::new(),
        substitutions: Vec::new(),
    };
    reader.read(quoting)?;
    let span = reader.span(0..written.len());
    let word = Word { span, is_glob: is_glob(&reader.unquoted), ..reader.word };
    Ok((word, reader.substitutions))
}

/// The words of a text that has no operator.
pub fn only_words(text: &str) -> Result<Vec<Word>, Unreadable> {
    let mut parser = Parser::default();
    let mut words = Vec::new();
    for written in parser.only_words(text.trim())? {
        words.push(read(&written, None, Quoting::None, &mut parser)?.0);
    }
    Ok(words)
}

fn is_glob(unquoted: &str) -> bool {
    let between = |open: char, close: char| Some(unquoted.split_once(open)?.1.rsplit_once(close)?.0);
    let has_choice = between('{', '}').is_some_and(|inner| inner.contains(',') || inner.contains(".."));
    unquoted.contains(['*', '?', '(']) || between('[', ']').is_some() || has_choice
}

struct Reader<'a> {
    written: &'a str,
    offset: Option<usize>,
    parser: &'a mut Parser,
    at: usize,
    word: Word,
    /// The characters that no quote protects.
    unquoted: String,
    substitutions: Vec<Substitution>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.written[self.at..]
    }

    fn take(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.at += next.len_utf8();
        Some(next)
    }

    fn span(&self, range: Range<usize>) -> Option<Range<usize>> {
        self.offset.map(|offset| offset + range.start..offset + range.end)
    }

    fn read(&mut self, quoting: Quoting) -> Result<(), Unreadable> {
        while let Some(next) = self.take() {
            match (next, quoting) {
                ('"', Quoting::Double) => return Ok(()),
                ('"' | '\'', Quoting::None) => self.quoted(next)?,
                ('\\', _) => self.escaped(quoting),
                ('$', _) => self.expansion(quoting)?,
                ('`', _) => self.backquoted()?,
                (_, Quoting::None) => {
                    self.unquoted.push(next);
                    self.word.text.push(next);
                }
                _ => self.word.text.push(next),
            }
        }
        if quoting == Quoting::Double { Err(Unreadable) } else { Ok(()) }
    }

    fn quoted(&mut self, quote: char) -> Result<(), Unreadable> {
        let start = self.at - 1;
        let length_before = self.word.text.len();
        if quote == '"' {
            self.read(Quoting::Double)?;
        } else {
            let (inner, _) = self.rest().split_once('\'').ok_or(Unreadable)?;
            self.word.text.push_str(inner);
            self.at += inner.len() + 1;
        }
        let is_value = self.written[..start].ends_with('=') && self.rest().is_empty();
        let is_folder = start == 0 && self.rest().starts_with('/');
        if is_value || is_folder {
            let part = Word::new(&self.word.text[length_before..]);
            self.word.quoted_parts.push(Word { span: self.span(start..self.at), ..part });
        }
        Ok(())
    }

    fn escaped(&mut self, quoting: Quoting) {
        let Some(next) = self.take() else { return };
        let is_escape = match quoting {
            Quoting::None => true,
            Quoting::Double => "$`\\\"\n".contains(next),
            Quoting::Document => "$`\\\n".contains(next),
        };
        if !is_escape {
            self.word.text.push('\\');
        }
        if next != '\n' {
            self.word.text.push(next);
        }
    }

    /// Reads what follows a `$`.
    fn expansion(&mut self, quoting: Quoting) -> Result<(), Unreadable> {
        let rest = self.rest();
        let with_dollar = &self.written[self.at - 1..];
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        match (rest.chars().next(), quoting) {
            (Some('('), _) if !rest.starts_with("((") => {
                let length = self.parser.expansion_length(with_dollar, ')')?;
                let script = with_dollar[2..length - 1].to_owned();
                let offset = self.offset.map(|offset| offset + self.at + 1);
                self.substitutions.push(Substitution { script, offset, is_optional: false });
                self.at += length - 1;
            }
            (Some(opener @ ('(' | '{')), _) => {
                let closer = if opener == '(' { ')' } else { '}' };
                let length = self.parser.expansion_length(with_dollar, closer)?;
                // Arithmetic and default values may hold substitutions of their own.
                let offset = self.offset.map(|offset| offset + self.at + 1);
                let (_, inner) = read(&with_dollar[2..length - 1], offset, Quoting::Document, self.parser)?;
                self.substitutions
                    .extend(inner.into_iter().map(|inner| Substitution { is_optional: true, ..inner }));
                self.at += length - 1;
            }
            (Some('\''), Quoting::None) => return self.with_c_escapes(),
            (Some('"'), Quoting::None) => return Ok(()),
            (Some('0'..='9' | '@' | '*' | '#' | '?' | '-' | '$' | '!'), _) => self.at += 1,
            (Some(first), _) if is_name(first) => {
                self.at += rest.len() - rest.trim_start_matches(is_name).len()
            }
            _ => {
                self.word.text.push('$');
                return Ok(());
            }
        }
        self.word.text.push(UNKNOWN);
        Ok(())
    }

    /// Reads `$'…'` from its first quote.
    fn with_c_escapes(&mut self) -> Result<(), Unreadable> {
        self.at += 1;
        loop {
            let next = match self.take().ok_or(Unreadable)? {
                '\'' => return Ok(()),
                '\\' => match self.take().ok_or(Unreadable)? {
                    'n' => '\n',
                    't' => '\t',
                    itself @ ('\\' | '\'' | '"') => itself,
                    _ => UNKNOWN,
                },
                other => other,
            };
            self.word.text.push(next);
        }
    }

    fn backquoted(&mut self) -> Result<(), Unreadable> {
        let mut offset = self.offset.map(|offset| offset + self.at);
        let mut script = String::new();
        loop {
            match self.take().ok_or(Unreadable)? {
                '`' => break,
                '\\' if self.rest().starts_with(['`', '\\', '$']) => {
                    script.extend(self.take());
                    offset = None;
                }
                other => script.push(other),
            }
        }
        self.substitutions.push(Substitution { script, offset, is_optional: false });
        self.word.text.push(UNKNOWN);
        Ok(())
    }
}
