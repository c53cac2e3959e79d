//! Finds and replaces a skill's description.

use super::Skill;
use crate::diagnostic::Span;

/// The front matter is parsed again for each `#` that may start a comment, so their number is limited.
const MAX_POSSIBLE_COMMENTS: usize = 50;

impl Skill {
    pub fn description(&self) -> Option<String> {
        Some(self.front_matter()?.0.get("description")?.text()?.trim().to_owned())
    }

    /// Where the key `description` and its value are in SKILL.md, with the comments on those lines.
    pub fn description_lines(&self) -> Option<Span> {
        let (front, body) = self.front_matter()?;
        let (key, _) = front.entries().iter().find(|(key, _)| key.text() == Some("description"))?;
        let entry = self.text.get(key.span.start..body)?;
        let indent = self.text.get(..key.span.start)?.rsplit('\n').next()?;
        let continues = |line: &&str| {
            line.trim().is_empty()
                || line.strip_prefix(indent).is_some_and(|rest| rest.starts_with([' ', '\t']))
        };
        let mut lines = entry.split_inclusive('\n');
        let length = lines.next()?.len() + lines.take_while(continues).map(str::len).sum::<usize>();
        Some(key.span.start..key.span.start + entry[..length].trim_end().len())
    }

    /// This skill with another description, and every other byte of SKILL.md as it is. `None` if that would
    /// change more, as when another key shares the description through an anchor.
    pub fn with_description(&self, description: &str) -> Option<Skill> {
        let lines = self.description_lines()?;
        // A JSON string is also valid YAML.
        let entry = format!("description: {}", serde_json::Value::from(description));
        let edited = self.spliced(&(lines.start..self.start_of_comments(&lines)), &entry)?;
        let other_keys = |skill: &Skill| Some(skill.front_matter()?.0.split(&["description"]).1.json());
        let is_right = edited.description()? == description && other_keys(&edited) == other_keys(self);
        is_right.then_some(edited)
    }

    /// A `#` starts a comment if the description reads the same without all that follows it.
    fn start_of_comments(&self, lines: &Span) -> usize {
        let entry = &self.text[lines.clone()];
        let marks = entry.match_indices('#').take(MAX_POSSIBLE_COMMENTS);
        let mut starts = marks.map(|(at, _)| lines.start + entry[..at].trim_end().len());
        let is_comment = |start: &usize| {
            self.spliced(&(*start..lines.end), "").is_some_and(|cut| cut.description() == self.description())
        };
        starts.find(is_comment).unwrap_or(lines.end)
    }

    fn spliced(&self, span: &Span, with: &str) -> Option<Skill> {
        self.with_file("SKILL.md", Some(&[&self.text[..span.start], with, &self.text[span.end..]].concat()))
    }
}
