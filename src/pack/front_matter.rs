//! The YAML at the top of SKILL.md, read as leniently as agents read it.

use crate::diagnostic::{Source, Span};
use crate::yaml::{self, Node};

/// The front matter, and where the body starts.
pub fn read(source: &mut Source) -> Option<(Node, usize)> {
    let (front, body) = locate(source)?;
    let mut unquoted = unquoted_values(&source.text, &front);
    if !unquoted.is_empty() && is_yaml(&source.text[front.clone()]) {
        unquoted.clear();
    }
    for value in &unquoted {
        let message = "this is not valid YAML; Claude Code and Codex repair it, but other readers may not";
        source.warn("unquoted-value", value, message, "put quotes around the value");
    }
    Some((yaml::parse_with_literals(source, front, &unquoted)?, body))
}

/// Whether a reader that repairs nothing could read the front matter of this SKILL.md.
pub fn is_valid(text: &str) -> bool {
    locate(&mut Source::new("", text)).is_some_and(|(front, _)| text.get(front).is_some_and(is_yaml))
}

/// The text between the two `---` lines, and where the body starts.
fn locate(source: &mut Source) -> Option<(Span, usize)> {
    let mut lines = source.text.split_inclusive('\n');
    let Some(start) = lines.next().filter(|first| first.trim_end() == "---").map(str::len) else {
        let fix = "start the file with a `---` line, `name:` and `description:`, and another `---` line";
        source.error("front-matter", &(0..0), "there is no front matter at the top", fix);
        return None;
    };
    let mut end = start;
    for line in lines {
        if line.trim_end() == "---" {
            return Some((start..end, end + line.len()));
        }
        end += line.len();
    }
    source.error(
        "front-matter",
        &(0..3),
        "the front matter has no closing `---` line",
        "add a `---` line after its last key",
    );
    None
}

fn is_yaml(text: &str) -> bool {
    yaml::parse_yaml(&mut Source::new("", text)).is_some()
}

/// The values that Claude Code and Codex both take as text although YAML forbids it: those that
/// hold `: ` or start with a reserved character. Neither repairs a value of several lines.
fn unquoted_values(text: &str, front: &Span) -> Vec<Span> {
    let (mut values, mut end) = (Vec::new(), front.start);
    for line in text[front.clone()].split_inclusive('\n') {
        end += line.len();
        let Some((key, rest)) = line.split_once(": ") else { continue };
        let (value, start) = (rest.trim(), end - rest.trim_start().len());
        let top_level = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let repairable = value.starts_with(['[', '{', '@', '`'])
            || (value.contains(": ") && !value.starts_with(['"', '\'', '|', '>']));
        let continues = || text[end..].trim_start_matches(['\r', '\n']).starts_with([' ', '\t']);
        if top_level && repairable && !continues() && !is_yaml(line) {
            values.push(start..start + value.len());
        }
    }
    values
}
