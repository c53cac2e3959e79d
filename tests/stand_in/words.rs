//! Splits a script into words, and expands them. A backslash escapes only `"`, since paths are full of them.

use crate::Shell;

pub enum Token<'a> {
    /// With its quotes.
    Word(&'a str),
    Redirect(&'static str),
    /// What ends a command.
    End(&'static str),
}

pub fn split(script: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches([' ', '\r']);
        let starts = |sign: &&str| rest.starts_with(*sign);
        let (token, length) = if rest.is_empty() {
            return tokens;
        } else if rest.starts_with('#') {
            (Token::End(";"), rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(sign) = ["&&", "||", "|", "&", ";", "\n"].into_iter().find(starts) {
            (Token::End(sign), sign.len())
        } else if let Some(sign) = [">>", ">", "<"].into_iter().find(starts) {
            (Token::Redirect(sign), sign.len())
        } else {
            let length = length_until(rest, " \r\n&|;<>");
            (Token::Word(&rest[..length]), length)
        };
        tokens.push(token);
        rest = &rest[length..];
    }
}

/// The length of `text` before the first of `ends` that is outside quotes and substitutions.
fn length_until(text: &str, ends: &str) -> usize {
    let is_quoted = ends == "\"";
    let mut at = 0;
    while let Some(next) = text[at..].chars().next().filter(|next| !ends.contains(*next)) {
        let rest = &text[at..];
        at += if rest.starts_with("\\\"") {
            2
        } else if let Some(script) = rest.strip_prefix("$(") {
            length_until(script, ")") + 3
        } else if next == '"' {
            length_until(&rest[1..], "\"") + 2
        } else if next == '\'' && !is_quoted {
            rest[1..].find('\'').unwrap() + 2
        } else {
            next.len_utf8()
        };
    }
    at
}

impl Shell {
    pub fn expand(&mut self, word: &str) -> String {
        let (mut text, mut rest, mut is_quoted) = (String::new(), word, false);
        while let Some(next) = rest.chars().next() {
            rest = &rest[next.len_utf8()..];
            let used = match next {
                '"' => {
                    is_quoted = !is_quoted;
                    0
                }
                '\\' if rest.starts_with('"') => {
                    text.push('"');
                    1
                }
                '\'' if !is_quoted => {
                    let length = rest.find('\'').unwrap();
                    text.push_str(&rest[..length]);
                    length + 1
                }
                '$' => self.substitute(rest, &mut text),
                _ => {
                    text.push(next);
                    0
                }
            };
            rest = &rest[used..];
        }
        text
    }

    /// Adds the value of what follows a `$`, and gives the length of that.
    fn substitute(&mut self, rest: &str, text: &mut String) -> usize {
        if let Some(script) = rest.strip_prefix('(') {
            let (length, mut printed) = (length_until(script, ")"), Vec::new());
            self.run(&script[..length], &mut printed);
            text.push_str(String::from_utf8_lossy(&printed).trim_end());
            return length + 2;
        }
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_*".contains(letter);
        let length = rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len());
        assert!(length > 0, "the stand-in for sh cannot expand ${rest}");
        text.push_str(self.variable(&rest[..length]));
        length
    }

    pub fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }
}
