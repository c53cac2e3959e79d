//! Calls brush-parser, and refuses input that would make it overflow its stack, panic or never end. Agents
//! write this text, so it can be anything.

use std::ops::Range;
use std::sync::Once;
use std::{panic, thread};

use brush_parser::{ParserOptions, SourceSpan, Token, TokenizerOptions, ast};

use super::Unreadable;

/// More than the longest command that evidence keeps.
const MAX_BYTES: usize = 128 << 10;
/// Nested text is read once for each level. This bounds the sum, in bytes.
const MAX_WORK: usize = 2 << 20;
/// The parser may go one call deeper for each expansion, and for each word that opens a block.
const MAX_EXPANSIONS: usize = 2000;
const MAX_BLOCKS: usize = 500;
/// The parser's time may double with each level of parentheses or of `case`.
const MAX_BACKTRACKING: usize = 8;
const STACK_BYTES: usize = 32 << 20;
const THREAD: &str = "shell parser";

/// Runs `read` with a stack of known size. A panic in the parser only makes the text unreadable.
pub fn on_own_thread<T: Send>(read: impl FnOnce() -> Result<T, Unreadable> + Send) -> Result<T, Unreadable> {
    static SILENCE_PANICS: Once = Once::new();
    SILENCE_PANICS.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD) {
                report(panic);
            }
        }));
    });
    thread::scope(|scope| {
        let builder = thread::Builder::new().name(THREAD.to_owned()).stack_size(STACK_BYTES);
        let reader = builder.spawn_scoped(scope, read).map_err(|_| Unreadable)?;
        reader.join().map_err(|_| Unreadable)?
    })
}

/// A piece of shell text.
pub struct Source<'a> {
    pub text: &'a str,
    /// Where it starts in the whole text. `None` if it is written differently there, such as inside quotes.
    offset: Option<usize>,
    /// The byte at which each character starts. The parser counts in characters.
    starts: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, offset: Option<usize>) -> Source<'a> {
        Source { text, offset, starts: text.char_indices().map(|(at, _)| at).collect() }
    }

    pub fn range(&self, span: &SourceSpan) -> Range<usize> {
        let byte = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        let end = byte(span.end.index);
        byte(span.start.index).min(end)..end
    }

    /// The range of a token, without the blanks and continued lines that the parser counts as its start.
    pub fn trimmed_range(&self, span: &SourceSpan) -> Range<usize> {
        let range = self.range(span);
        let mut rest = self.text[range.clone()].trim_start_matches([' ', '\t', '\n']);
        while let Some(next_line) = rest.strip_prefix("\\\n") {
            rest = next_line.trim_start_matches([' ', '\t']);
        }
        range.end - rest.len()..range.end
    }

    /// Where a byte of this piece is in the whole text.
    pub fn place(&self, at: usize) -> Option<usize> {
        self.offset.map(|offset| offset + at)
    }
}

#[derive(Default)]
pub struct Parser {
    work: usize,
}

impl Parser {
    pub fn program(&mut self, text: &str) -> Result<ast::Program, Unreadable> {
        let tokens = self.tokens(text)?.ok_or(Unreadable)?;
        let tokens = for_grammar(tokens);
        check_nesting(&tokens)?;
        brush_parser::parse_tokens(&tokens, &ParserOptions::default()).map_err(|_| Unreadable)
    }

    /// The words of a text that has no operator, with their quotes.
    pub fn only_words(&mut self, text: &str) -> Result<Vec<String>, Unreadable> {
        let mut tokens = self.tokens(text)?.ok_or(Unreadable)?;
        while tokens.pop_if(|token| token.to_str() == "\n").is_some() {}
        let word = |token| match token {
            Token::Word(word, _) => Ok(word),
            Token::Operator(..) => Err(Unreadable),
        };
        tokens.into_iter().map(word).collect()
    }

    /// The length of the `$(…)` or `${…}` at the start of `text`. The crate's own reader of words is not
    /// used: it takes exponential time, and it misreads a here-document inside `$(…)`.
    pub fn expansion_length(&mut self, text: &str, closer: char) -> Result<usize, Unreadable> {
        for (at, _) in text.match_indices(closer) {
            if self.tokens(&text[..=at])?.is_some() {
                return Ok(at + 1);
            }
        }
        Err(Unreadable)
    }

    /// `None` if a quote, an expansion or a here-document is left open.
    fn tokens(&mut self, text: &str) -> Result<Option<Vec<Token>>, Unreadable> {
        self.work += text.len();
        if text.len() > MAX_BYTES || self.work > MAX_WORK {
            return Err(Unreadable);
        }
        let expansions: usize = ["$(", "${", "$["].iter().map(|opener| text.matches(opener).count()).sum();
        if expansions > MAX_EXPANSIONS {
            return Err(Unreadable);
        }
        // The tokenizer never ends on `<<''` in a last line without a line break. The first break that is
        // added here may only continue that line.
        let ended = format!("{text}\n\n");
        Ok(brush_parser::uncached_tokenize_str(&ended, &TokenizerOptions::default()).ok())
    }
}

/// Fixes the tokens that the grammar cannot handle. The real words are later taken from the text.
fn for_grammar(tokens: Vec<Token>) -> Vec<Token> {
    let mut fixed: Vec<Token> = Vec::new();
    for token in tokens {
        let Token::Word(text, span) = token else {
            fixed.push(token);
            continue;
        };
        // In `cat <<END > ${dir}/a`, the tokenizer also gives `dir` as a token of its own.
        let is_inside = |earlier: &Token| {
            earlier.location().start.index > span.start.index && earlier.location().end.index < span.end.index
        };
        while fixed.last().is_some_and(is_inside) {
            fixed.pop();
        }
        fixed.push(Token::Word(harmless(text), span));
    }
    fixed
}

fn harmless(word: String) -> String {
    // The grammar reads the index of `a[…]=b` in exponential time.
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    if after_name.starts_with('[') && after_name.len() < word.len() {
        return if word.contains("]=") { "a=b" } else { "a" }.to_owned();
    }
    // It panics on a number before `>` that is too large for a file descriptor.
    let is_long_number = word.len() > 9 && word.bytes().all(|byte| byte.is_ascii_digit());
    // `coproc` nests without a closing word, so it is read as an unknown program.
    if is_long_number || word == "coproc" {
        return "a".to_owned();
    }
    word
}

/// Refuses deep nesting. A word that only looks like an opening one is counted too, and a word that only
/// looks like a closing one is not.
fn check_nesting(tokens: &[Token]) -> Result<(), Unreadable> {
    const BLOCKS: [&str; 7] = ["{", "if", "for", "while", "until", "case", "!"];
    if tokens.iter().filter(|token| BLOCKS.contains(&token.to_str())).count() > MAX_BLOCKS {
        return Err(Unreadable);
    }
    let text = |at: usize| tokens.get(at).map_or("", Token::to_str);
    let mut awaited: Vec<&str> = Vec::new();
    for at in 0..tokens.len() {
        match text(at) {
            "(" => awaited.push(")"),
            "[[" => awaited.push("]]"),
            "case" if ["in", "\n"].contains(&text(at + 2)) => awaited.push("esac"),
            "esac" => {
                let follows_command =
                    [";", ";;", ";&", ";;&", "&", "\n"].contains(&text(at.saturating_sub(1)));
                let is_pattern = [")", "|"].contains(&text(at + 1));
                if follows_command && !is_pattern {
                    awaited.pop_if(|closer| *closer == "esac");
                }
            }
            other => {
                awaited.pop_if(|closer| *closer == other);
            }
        }
        if awaited.len() > MAX_BACKTRACKING {
            return Err(Unreadable);
        }
    }
    Ok(())
}
