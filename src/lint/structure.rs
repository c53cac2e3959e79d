//! The specification's limits on SKILL.md, and the layout of the folder.

use crate::diagnostic::{Diagnostic, Source};
use crate::pack::{self, Pack};
use crate::settings::LintRules;
use crate::text::{self, near_miss};
use crate::yaml::Node;

const SPECIFIED: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
/// Fields that agents read. They are long enough that a similar word is a typo, and not another field.
const ACTED_ON: [&str; 7] = [
    "compatibility",
    "allowed-tools",
    "disallowed-tools",
    "disable-model-invocation",
    "user-invocable",
    "argument-hint",
    "when_to_use",
];

/// Adds what agents do with a skill whose front matter they cannot read.
pub fn explain_consequences(found: &mut [Diagnostic], skill_file: &str) {
    for diagnostic in found.iter_mut().filter(|diagnostic| diagnostic.file == skill_file) {
        if ["syntax", "front-matter"].contains(&&*diagnostic.code) {
            diagnostic
                .message
                .push_str("; Codex skips such a skill, and Claude Code lists it without its description");
        }
    }
}

pub fn front_matter(pack: &Pack, front: &Node, source: &mut Source) {
    name(pack, front, source);
    for (key, limit) in [("description", 1024), ("compatibility", 500)] {
        let Some(value) = front.get(key) else { continue };
        let length = value.text().unwrap_or_default().trim().chars().count();
        if length > limit {
            let message = format!("`{key}` has {length} characters, and the specification allows {limit}");
            source.warn("field-length", &value.span, message, "move the detail into the body");
        }
    }
    for (key, value) in front.entries() {
        let written = key.text().unwrap_or_default();
        let (fits, wanted) = match written {
            "license" | "compatibility" => (value.text().is_some(), "text"),
            "metadata" => (!value.entries().is_empty(), "a mapping"),
            "allowed-tools" => (value.entries().is_empty(), "text"),
            _ => (true, ""),
        };
        if !fits && !value.items().is_empty() && &source.text[value.span.clone()] != "{}" {
            let message = format!("the specification says that `{written}` must be {wanted}");
            source.warn("field-type", &key.span, message, format!("write it as {wanted}"));
        }
        if let Some(meant) = near_miss(written, ACTED_ON).filter(|meant| front.get(meant).is_none()) {
            let message = format!("agents do not read `{written}`");
            source.warn("misspelt-field", &key.span, message, format!("did you mean `{meant}`?"));
        }
    }
    portability(front, source);
}

fn name(pack: &Pack, front: &Node, source: &mut Source) {
    let folder = pack::folder_name(&pack.root);
    let written = front.get("name").and_then(|node| Some((node.text()?.trim(), &node.span)));
    let Some((name, span)) = written.filter(|(name, _)| !name.is_empty()) else {
        let message = "the skill has no `name`, which the specification and Cursor require";
        return source.warn("name", &(0..3), message, format!("add `name: {folder}`"));
    };
    // The loader has reported a name that it could not use.
    if name != pack.skill.name {
        return;
    }
    if name.split('-').any(str::is_empty) {
        let message = format!(
            "`{name}` starts or ends with a hyphen, or has two in a row, which the specification forbids"
        );
        source.warn("name", span, message, "put single hyphens between words");
    }
    // The folder of a repository can have any name, because the user chooses it when cloning.
    if name != folder && !pack.root.join(".git").exists() {
        let message = format!(
            "the skill's name is `{name}` but its folder is `{folder}`, so agents will use different names for it"
        );
        source.warn("name-mismatch", span, message, format!("write `name: {folder}`, or rename the folder"));
    }
}

/// Gives one note for everything that works in agents, but that strict validators refuse.
fn portability(front: &Node, source: &mut Source) {
    let non_standard = |(key, value): &(Node, Node)| {
        let what = match (key.text()?, value.text()) {
            ("metadata", _) if value.entries().iter().any(|(_, inner)| inner.text().is_none()) => {
                "values in `metadata` that are not text".to_owned()
            }
            ("description", Some(text)) if text.contains(['<', '>']) => {
                "`<` or `>` in the description".to_owned()
            }
            ("allowed-tools", None) if !value.items().is_empty() => "`allowed-tools` as a list".to_owned(),
            ("allowed-tools", Some(list)) => match count_tools(list) {
                ..=1 => return None,
                count => format!("commas between the {} of `allowed-tools`", text::count(count, "tool")),
            },
            (name, _) if SPECIFIED.contains(&name) => return None,
            (name, _) => format!("`{name}`"),
        };
        Some((key.span.clone(), what))
    };
    let (spans, all): (Vec<_>, Vec<_>) = front.entries().iter().filter_map(non_standard).unzip();
    if let Some(first) = spans.first() {
        let message =
            format!("a strict validator would refuse this front matter because of {}", all.join(", "));
        let fix = "keep what your agents read, and move your own fields into `metadata`, as text";
        source.warn("not-portable", first, message, fix);
    }
}

/// Counts the tools in a comma-separated list. A comma inside `Bash(…)` belongs to its tool.
fn count_tools(list: &str) -> usize {
    let mut depth = 0_i32;
    let parts = list.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    parts.filter(|part| !part.trim().is_empty()).count()
}

pub fn layout(pack: &Pack, source: &mut Source) {
    let folder = pack::folder_name(&pack.root);
    let inner = [&folder, &pack.skill.name].map(|name| format!("{name}/SKILL.md"));
    if let Some(inner) = inner.iter().find(|path| pack.files.get(path).is_some()) {
        let message = format!("{inner} is a second copy inside the skill, and is installed with it");
        source.warn(
            "nested-duplicate",
            &(0..0),
            message,
            "keep only the newer copy, at the top of the skill's folder",
        );
    } else if pack.root.ends_with(format!("skills/{folder}/{folder}")) {
        let message = format!("this skill is in {folder}/{folder}/, a level below where Claude Code looks");
        source.warn("nested-duplicate", &(0..0), message, "move its files up one folder");
    }
    // An eval file gets its own warnings, and without a SKILL.md there is nothing to test.
    if !pack.eval_files.is_empty() || pack.files.get("SKILL.md").is_none() {
        return;
    }
    let fix = "write evals/cases.yaml; `skillgate example json-response` has one to copy";
    let seen: Vec<_> = pack.files.within("evals").map(|(path, _)| path).take(4).collect();
    if seen.is_empty() && !pack.root.join("evals").is_dir() {
        source.warn("no-evals", &(0..0), "this skill has no cases, so `skillgate check` cannot test it", fix);
    } else {
        let contents = if seen.is_empty() { "no file".to_owned() } else { seen.join(", ") };
        source.warn(
            "no-cases",
            &(0..0),
            format!("evals/ has no case that can be read; it contains {contents}"),
            fix,
        );
    }
}

pub fn size(rules: &LintRules, source: &mut Source) {
    let lines = source.line(source.text.len().saturating_sub(1));
    let Ok(limit) = usize::try_from(rules.max_skill_lines()) else { return };
    if lines > limit {
        let message =
            format!("SKILL.md has {lines} lines, over the limit of {limit}, and the agent reads all of them");
        let fix = "move details into files that it links to, or raise `max_skill_lines` under `lint`";
        source.warn("skill-size", &source.span_of_line(limit + 1), message, fix);
    }
}
