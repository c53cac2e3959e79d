//! Renders a skill's Markdown as safe HTML, which loads nothing and links only to the web.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

use crate::text;

pub fn render(markdown: &str) -> String {
    let markdown = text::printable(markdown);
    let mut is_linked = false;
    let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| {
            Some(match event {
                // Raw HTML is shown as text and not dropped, because the agent reads it too.
                Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
                Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                }
                Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
                Event::Start(Tag::Image { .. }) => Event::Text("[image: ".into()),
                Event::End(TagEnd::Image) => Event::Text("]".into()),
                // A relative link would lead into the UI, with its token.
                Event::Start(Tag::Link { ref dest_url, .. }) => {
                    is_linked = is_web_link(dest_url);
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

fn is_web_link(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// Moves a heading below the levels of the page's own headings.
fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_links_stay_active() {
        for (markdown, expected) in [
            ("[a](https://example.com)", "<p><a href=\"https://example.com\">a</a></p>\n"),
            ("[a](settings)", "<p>a</p>\n"),
            ("![a](https://example.com/a.png)", "<p>[image: a]</p>\n"),
            ("a <b>c</b>", "<p>a &lt;b&gt;c&lt;/b&gt;</p>\n"),
            ("# a", "<h3>a</h3>\n"),
            ("##### a", "<h6>a</h6>\n"),
        ] {
            assert_eq!(render(markdown), expected);
        }
    }
}
