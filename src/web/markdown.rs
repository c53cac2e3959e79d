//! A skill's Markdown, as markup that can do nothing: it loads nothing, and links only to the web.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

use crate::text;

pub fn render(markdown: &str) -> String {
    let markdown = text::printable(markdown);
    let mut is_linked = false;
    let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| {
            Some(match event {
                // Shown and not dropped, since the agent reads it too.
                Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
                Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                }
                Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
                Event::Start(Tag::Image { .. }) => Event::Text("[image: ".into()),
                Event::End(TagEnd::Image) => Event::Text("]".into()),
                // A relative link would lead into the UI, with its token.
                Event::Start(Tag::Link { ref dest_url, .. }) => {
                    is_linked = is_elsewhere(dest_url);
                    is_linked.then_some(event)?
                }
                Event::End(TagEnd::Link) => std::mem::take(&mut is_linked).then_some(event)?,
                // The page's policy allows no style attribute.
                Event::Start(Tag::Table(columns)) => {
                    Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
                }
                Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                    Event::Start(Tag::Heading { level: lowered(level), id, classes, attrs })
                }
                Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
                event => event,
            })
        });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

fn is_elsewhere(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// Below the page's own headings.
fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}
