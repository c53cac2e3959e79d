//! Decides whether a call showed a skill's instructions to the model.
//!
//! The call's result decides, since `cat SKILL.md | wc -l` reads the file and shows none of it. The
//! path only says whose text it is: skills that were made from one template share lines.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Act, Acts, Certainty, STAGED_SKILL, Shown};
use crate::pack::Skill;
use crate::record::{Tool, ToolCall};
use crate::shell::UNKNOWN;

/// A shorter line is in many texts by chance.
const SHORTEST_LINE: usize = 12;
/// Tools cut long lines, so only this many bytes of a line are looked for.
const LINE_START: usize = 40;
/// This many lines from the start of the body identify a skill, even without a path.
const OPENING_LINES: usize = 8;
/// A body with fewer lines could be in another file by chance.
const FEWEST_LINES: usize = 3;

static SKILL_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|/)skills/([^/]+)/SKILL\.md$").expect("the pattern is valid"));

/// Whether the call's result holds instructions of `skill`. It is `Possible` where that cannot be told.
pub fn shows_skill(call: &ToolCall, acts: &Acts, skill: &Skill) -> Option<Certainty> {
    if matches!(call.tool, Tool::Write | Tool::Skill) {
        return None;
    }
    let is_shown = |line: &&str| call.output.contains(line);
    let body = instructions(skill);
    let front = front_matter(skill);
    let shows_some = || body.iter().any(is_shown);
    let file = format!("/{}/SKILL.md", skill.name);
    let own: Vec<&Act> = acts.reads().filter(|read| format!("/{}", read.target).ends_with(&file)).collect();
    if !own.is_empty() {
        if shows_some() {
            return Some(Certainty::Sure);
        }
        // It was cut inside its first line, or is another version. Or the rest came from another command.
        if goes_past_front_matter(&call.output, &skill.name) {
            let has_one_source = call.tool == Tool::Read || acts.is_one_command;
            return Some(if has_one_source { Certainty::Sure } else { Certainty::Possible });
        }
        // The result stops before the instructions.
        if front.iter().any(is_shown) {
            return None;
        }
        return by_path_alone(call, &own);
    }
    if !front.is_empty() && front.iter().all(is_shown) && shows_some() {
        return Some(Certainty::Sure);
    }
    let skill_files: Vec<&Act> = acts.reads().filter(|read| read.target.ends_with("SKILL.md")).collect();
    let is_of_another = |read: &&Act| read.is_literal() && SKILL_FILE.is_match(&read.target);
    if !skill_files.is_empty() && skill_files.iter().all(is_of_another) {
        return None;
    }
    let is_near = !skill_files.is_empty() || acts.reads().any(|read| read.target.contains("skills"));
    let is_distinctive = body.len() >= FEWEST_LINES || (is_near && !body.is_empty());
    if is_distinctive && body.iter().take(OPENING_LINES).all(is_shown) {
        return Some(Certainty::Sure);
    }
    // Some lines of a SKILL.md in a folder that is not known.
    (!skill_files.is_empty() && shows_some()).then_some(Certainty::Possible)
}

/// The skills other than `own` whose SKILL.md the call read. Their texts are not available, so the result is
/// judged by its form. The name is [`UNKNOWN`] if the path does not give it.
pub fn other_loads(call: &ToolCall, acts: &Acts, own: &str) -> Vec<(String, Certainty)> {
    let mut loads = Vec::new();
    for read in acts.reads() {
        let Some(found) = SKILL_FILE.captures(&read.target) else { continue };
        if found[1] == *own {
            continue;
        }
        if read.is_glob || found[1].contains(UNKNOWN) {
            loads.push((UNKNOWN.to_string(), Certainty::Possible));
            continue;
        }
        let is_printed = read.shown == Shown::Whole && read.is_sure() && call.ok == Some(true);
        let certainty = if is_printed || goes_past_front_matter(&call.output, &found[1]) {
            Some(Certainty::Sure)
        } else if has_words(&call.output.replace(&read.target, "")) {
            Some(Certainty::Possible)
        } else {
            by_path_alone(call, &[read])
        };
        loads.extend(certainty.map(|certainty| (found[1].to_owned(), certainty)));
    }
    loads
}

/// A call's result without the text of a skill that it loaded. Only some agents show that text there.
pub fn without_skill_text<'a>(call: &'a ToolCall, known: &[&Skill]) -> Cow<'a, str> {
    if call.tool != Tool::Skill && !call.target.contains("SKILL.md") {
        return Cow::Borrowed(&call.output);
    }
    let acts = Acts::of(call);
    let is_one_source = call.tool == Tool::Read || acts.is_one_command;
    let reads_skill =
        is_one_source && acts.reads().all(|read| read.is_sure() && STAGED_SKILL.is_match(&read.target));
    // The result of a skill that ran in a subagent is its work.
    let is_load = call.tool == Tool::Skill && !call.output.contains("(forked execution)");
    let only_loads = is_load || (reads_skill && acts.reads().next().is_some());
    // One line is the agent's own note that the skill has loaded.
    if only_loads && call.ok == Some(true) && call.output.trim().contains('\n') {
        return Cow::Borrowed("");
    }
    let lines = known.iter().flat_map(|skill| skill.text.lines()).map(without_margin);
    let lines: HashSet<&str> = lines.filter(|line| !line.is_empty()).collect();
    call.output.split_inclusive('\n').filter(|line| !lines.contains(without_margin(line))).collect()
}

/// Tools may put a number before each line.
fn without_margin(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || c == '→').trim_end()
}

/// Whether a result has the front matter of the skill `name`, and after it some text that is not a heading.
fn goes_past_front_matter(output: &str, name: &str) -> bool {
    let mut lines = output.lines().map(without_margin);
    let is_name = |line: &str| {
        line.strip_prefix("name:").is_some_and(|value| value.trim_matches([' ', '"', '\'']) == name)
    };
    if !lines.any(is_name) || !lines.any(|line| line == "---") {
        return false;
    }
    let next = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    // These start the next file, or a note of the agent's own.
    next.is_some_and(|line| !["---", "==>", "<"].iter().any(|start| line.starts_with(start)))
}

/// Decides by the path when the result has none of the file's text. A harness may report no result, or its
/// own summary of one.
fn by_path_alone(call: &ToolCall, reads: &[&Act]) -> Option<Certainty> {
    if call.ok != Some(true) {
        return None;
    }
    let has = |shown| reads.iter().any(|read| read.is_sure() && read.shown == shown);
    if has(Shown::Whole) {
        return Some(Certainty::Sure);
    }
    (has(Shown::Part) && call.output.is_empty()).then_some(Certainty::Possible)
}

/// Whether a result is more than a count.
fn has_words(output: &str) -> bool {
    output.contains(char::is_alphabetic)
}

/// The starts of the lines by which the body is known. A title says no more than the description does.
fn instructions(skill: &Skill) -> Vec<&str> {
    let body = line_starts(&skill.body);
    let front = front_matter_text(skill);
    let is_distinctive =
        |line: &&str| line.len() >= SHORTEST_LINE && !line.starts_with('#') && !front.contains(line);
    let telling: Vec<&str> = body.iter().copied().filter(is_distinctive).collect();
    [telling, body, front_matter(skill)].into_iter().find(|lines| !lines.is_empty()).unwrap_or_default()
}

fn front_matter(skill: &Skill) -> Vec<&str> {
    line_starts(front_matter_text(skill))
}

fn front_matter_text(skill: &Skill) -> &str {
    skill.text.trim_end().strip_suffix(skill.body.trim_end()).unwrap_or_default()
}

/// The start of each line that has words.
fn line_starts(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim).filter(|line| has_words(line));
    lines.map(|line| line[..line.floor_char_boundary(LINE_START)].trim_end()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_after_the_front_matter_and_the_title_counts() {
        for (output, expected) in [
            ("---\nname: greet\n---\n# Title\n\nSay hello.", true),
            ("  1→---\n  2→name: 'greet'\n  3→---\n  4→Say hello.", true),
            ("---\nname: greet\n---\n# Title", false),
            ("---\nname: greet\n---\n==> next/SKILL.md <==", false),
            ("---\nname: greeter\n---\nSay hello.", false),
        ] {
            assert_eq!(goes_past_front_matter(output, "greet"), expected, "{output}");
        }
    }
}
