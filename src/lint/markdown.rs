//! The parts of a skill's body that rules look at.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::diagnostic::Span;

#[derive(Debug)]
pub struct Piece {
    pub kind: Kind,
    /// A link's target, or the code.
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Link,
    /// In backticks, and not the text of a link.
    Code,
    /// A line of a block that may be meant for a shell or a database.
    Command,
}

/// The pieces of `file` from byte `body` on.
pub fn pieces(file: &str, body: usize) -> Vec<Piece> {
    let (mut pieces, mut in_link, mut in_shell) = (Vec::new(), false, false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    for (event, span) in Parser::new_ext(&file[body..], options).into_offset_iter() {
        let span = body + span.start..body + span.end;
        match event {
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                in_link = true;
                if link_type != LinkType::Email {
                    pieces.push(Piece { kind: Kind::Link, text: dest_url.into_string(), span });
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => in_link = false,
            Event::Code(code) if !in_link => {
                pieces.push(Piece { kind: Kind::Code, text: code.into_string(), span });
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                in_shell = ["", "sh", "bash", "zsh", "shell", "console", "sql"].contains(&&*language);
            }
            Event::End(TagEnd::CodeBlock) => in_shell = false,
            Event::Text(_) if in_shell => {
                let mut start = span.start;
                for line in file[span].split_inclusive('\n') {
                    let text = line.trim_end().to_owned();
                    pieces.push(Piece { kind: Kind::Command, span: start..start + text.len(), text });
                    start += line.len();
                }
            }
            _ => {}
        }
    }
    pieces
}

/// The text around a span: up to `reach` bytes on each side.
pub fn around<'a>(file: &'a str, span: &Span, reach: usize) -> (&'a str, &'a str) {
    let from = file.floor_char_boundary(span.start.saturating_sub(reach));
    (&file[from..span.start], &file[span.end..file.ceil_char_boundary(span.end + reach)])
}

/// The text before and after a span in its sentence, list item or row.
pub fn in_sentence<'a>(file: &'a str, span: &Span) -> (&'a str, &'a str) {
    const ENDS: [&str; 7] = [". ", ".\n", ".\r", "\n\n", "\n\r", "\n- ", "\n|"];
    let (before, after) = around(file, span, 240);
    let start = ENDS.iter().filter_map(|end| before.rfind(end)).max();
    let end = ENDS.iter().filter_map(|end| after.find(end)).min();
    // `e.g.` does not end a sentence.
    let start = start.filter(|at| !before[..*at].ends_with("e.g"));
    (&before[start.unwrap_or(0)..], &after[..end.unwrap_or(after.len())])
}
