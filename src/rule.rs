//! Every kind of problem that the loader or `lint` can report. The tables in docs/lint.md come from here.
//!
//! Code that finds a problem says only whether it is fatal: `Source::error` if a run could not be trusted,
//! and `Source::warn` otherwise. The level of the latter comes from this table and from the settings.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::Severity;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Group {
    /// The files can be read, and follow the specification
    Structure,
    /// An agent can tell when to pick the skill
    Activation,
    /// Linked files exist, and SKILL.md is not too long
    Context,
    /// Destructive commands have safety instructions
    Instructions,
    /// The cases can tell good work from bad
    Tests,
    /// Fixtures and scripts exist and can run
    Verifiers,
    /// Cases have a budget, where one is required
    Budgets,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    #[serde(alias = "warn")]
    Warning,
    Note,
    Off,
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Level::Error => Some(Severity::Error),
            Level::Warning => Some(Severity::Warning),
            Level::Note => Some(Severity::Note),
            Level::Off => None,
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    pub code: &'static str,
    /// `None` if the problem is always fatal.
    pub level: Option<Level>,
    pub fault: &'static str,
    pub remedy: &'static str,
}

pub fn all() -> impl Iterator<Item = (Group, &'static Rule)> {
    TABLE.iter().flat_map(|(group, rules)| rules.iter().map(|rule| (*group, rule)))
}

pub fn find(code: &str) -> Option<(Group, &'static Rule)> {
    all().find(|(_, rule)| rule.code == code)
}

const FATAL: Option<Level> = None;
const ERROR: Option<Level> = Some(Level::Error);
const WARNING: Option<Level> = Some(Level::Warning);
const NOTE: Option<Level> = Some(Level::Note);
const OFF: Option<Level> = Some(Level::Off);

const fn rule(code: &'static str, level: Option<Level>, fault: &'static str, remedy: &'static str) -> Rule {
    Rule { code, level, fault, remedy }
}

#[rustfmt::skip]
const TABLE: [(Group, &[Rule]); 7] = [
    (Group::Structure, &[
        rule("unreadable", FATAL, "The pack's folder cannot be read, or is too large.", "Fix its permissions, or move files out of it."),
        rule("skill-file", FATAL, "SKILL.md is missing, has the wrong name, or is a broken link.", "Put a real SKILL.md in the folder."),
        rule("limit", FATAL, "A file is too large or too deeply nested.", "Split it."),
        rule("encoding", FATAL, "A file is not text.", "Save it as UTF-8."),
        rule("syntax", FATAL, "Front matter or an eval file cannot be parsed.", "Fix the quotes, brackets or indentation."),
        rule("front-matter", FATAL, "SKILL.md does not start with front matter.", "Put it between two `---` lines at the top."),
        rule("description", FATAL, "The skill has no description.", "Say what it does and when to use it."),
        rule("duplicate-key", FATAL, "A key is given twice.", "Remove one."),
        rule("invalid", FATAL, "A key is given in two spellings, or a code check has an unknown key.", "Remove one."),
        rule("misspelt-key", FATAL, "A key looks like a typo of a known key.", "Fix the spelling."),
        rule("misplaced-key", FATAL, "A code check is at the wrong level.", "Move it."),
        rule("wrong-type", FATAL, "A value has the wrong type or shape.", "Write it as the message shows."),
        rule("setting", FATAL, "A setting is out of range, or has an unknown value.", "Choose a value that the message allows."),
        rule("schema", FATAL, "The cases are for another version of the format.", "Write `schema: 1`, or upgrade."),
        rule("foreign-format", WARNING, "The cases have unknown keys and nothing that skillgate can grade, so they are not scored.", "Add code checks or assertions."),
        rule("unknown-format", WARNING, "An eval file's cases cannot be found. Fatal if the file's name says that it has cases, or if it has other cases.", "Put them in a list called `evals`."),
        rule("unused-key", NOTE, "Another tool's eval file has keys that skillgate does not read.", "Rewrite them, or list them under `ignore_keys`."),
        rule("unknown-key", WARNING, "A key is not known, and is ignored.", "Remove it, start its name with `x-`, or list it under `ignore_keys`."),
        rule("dropped-settings", WARNING, "A nested skillgate.yaml hides settings of the one above it.", "Add `inherit: true`, or `inherit: false` to hide the warning."),
        rule("unquoted-value", WARNING, "The front matter is invalid YAML that only some agents repair.", "Quote the value."),
        rule("cut-by-comment", WARNING, "YAML reads the text after ` #` as a comment, so the value is cut off.", "Quote the value."),
        rule("byte-order-mark", WARNING, "SKILL.md starts with a byte order mark, so Codex does not find it.", "Save it as plain UTF-8."),
        rule("stray-link", WARNING, "A symbolic link is broken, or points outside the pack.", "Replace it with a copy."),
        rule("name", WARNING, "`name` is missing, or not in the specification's form.", "Use up to 64 lower-case letters, digits and single hyphens."),
        rule("name-mismatch", WARNING, "`name` differs from the folder's name.", "Rename one of them."),
        rule("field-length", WARNING, "`description` is over 1,024 characters, or `compatibility` over 500.", "Move the detail into the body."),
        rule("field-type", WARNING, "A field of the specification has the wrong type.", "Write it as text, or `metadata` as a mapping."),
        rule("misspelt-field", WARNING, "A field looks like a typo of one that agents read.", "Fix the spelling."),
        rule("not-portable", NOTE, "The front matter has fields or values that the specification does not allow.", "Move your own fields into `metadata`, as text."),
        rule("nested-duplicate", WARNING, "The skill's folder is inside another of the same name.", "Keep one level."),
        rule("two-case-files", WARNING, "`cases.yml` is beside `cases.yaml`, and is not read.", "Merge them."),
        rule("no-cases", WARNING, "The pack has an evals folder or file, but no case that would run.", "Add a case, or pin a draft."),
        rule("unrun-evals", WARNING, "A file looks like evals, but no pack runs it.", "Assign it to a skill with `evals` in `skillgate.yaml`."),
        rule("no-evals", NOTE, "The skill has no tests.", "Add `evals/cases.yaml`."),
    ]),
    (Group::Activation, &[
        rule("vague-description", WARNING, "The description is a few general words.", "Name the task, and the requests that should load the skill."),
        rule("no-when", NOTE, "The description does not say when to use the skill.", "Add \"Use when …\"."),
        rule("no-when-not", NOTE, "The description does not say when not to use it.", "Add \"Do not use for …\"."),
        rule("duplicate-name", WARNING, "Two skills of a library have the same name.", "Rename one, or make the copy a link."),
        rule("similar-description", WARNING, "Two descriptions of a library share 80% of their words.", "Say how the two skills differ."),
        rule("listing-budget", WARNING, "The names and descriptions of one skills folder are longer than `max_listing_chars`.", "Shorten them, or split the folder."),
    ]),
    (Group::Context, &[
        rule("dead-link", ERROR, "A Markdown link names a file that is missing from the pack.", "Add the file, or fix the link."),
        rule("dead-outside-link", WARNING, "A link points to a missing file outside the pack.", "Copy the file into the pack."),
        rule("unshipped-link", NOTE, "A link leads to a file that is not installed with the skill.", "Copy the file into the pack, outside `evals/`."),
        rule("dead-path", WARNING, "A path in backticks is missing from a folder that the pack has.", "Add the file, or fix the path."),
        rule("skill-size", WARNING, "SKILL.md is longer than `max_skill_lines`.", "Move detail into linked files."),
    ]),
    (Group::Instructions, &[
        rule("unguarded-command", WARNING, "The skill tells the agent to run a destructive command, with no safeguard near it.", "Tell the agent to ask first, or to keep a copy."),
        rule("no-safe-editing", WARNING, "A case shows that the skill makes changes, but the skill has no safety instructions.", "Say what the agent must not change, or when to ask."),
        rule("nothing-forbidden", WARNING, "A case shows that the skill makes changes, but no case forbids anything.", "Add a code check with `not`, or `changes_within`."),
    ]),
    (Group::Tests, &[
        rule("skill-name", FATAL, "The cases are for another skill.", "Fix `skill`."),
        rule("case-id", FATAL, "A case has no valid id.", "Give it one."),
        rule("duplicate-id", FATAL, "Two cases have the same id.", "Rename one."),
        rule("prompt", FATAL, "A case has no prompt.", "Write one, or make the case a draft."),
        rule("turns", FATAL, "A turn has no prompt, or a case has no turn or too many.", "Write 1 to 50 turns."),
        rule("user", FATAL, "A simulated user has no goal, or `max_turns` is out of range.", "Follow the message."),
        rule("check", FATAL, "A code check is incomplete, or cannot work.", "Follow the message."),
        rule("mock", FATAL, "A mock has a name, a pattern or a rule that cannot work.", "Follow the message."),
        rule("unreachable-rule", WARNING, "An earlier rule of the mock answers every call that this one matches.", "Move it up, or give the earlier one `times`."),
        rule("question", FATAL, "A question for the judge is incomplete, or cannot pass.", "Follow the message."),
        rule("unknown-check", WARNING, "A grader in another tool's eval file cannot be run, so its case is not scored.", "Rewrite it, or remove it."),
        rule("unsupported", WARNING, "A case needs a conversation, mocks or another runner, and is not scored.", "Rewrite it so that it does not need them."),
        rule("other-skill", WARNING, "A case expects another skill to load, and is not scored.", "Add `should_trigger: false`, or fix the name."),
        rule("risky-without-negative", ERROR, "A case shows that the skill makes changes, but the pack has no negative case.", "Add a case with `should_trigger: false`."),
        rule("no-negative-case", NOTE, "No case tests when the skill must not load.", "Add a case with `should_trigger: false`."),
        rule("answer-in-prompt", WARNING, "The prompt contains the expected answer, so repeating it would pass.", "Expect something that is not in the prompt."),
        rule("vague-assertion", WARNING, "An assertion only says that the result is good.", "State a fact that could be false."),
        rule("cannot-fail", WARNING, "A case or a code check passes whatever the agent does.", "Make it depend on the agent's work."),
        rule("duplicate-prompt", WARNING, "One prompt is both a positive and a negative case.", "Change one of the two."),
        rule("question-cannot-fail", WARNING, "Every answer passes a question.", "Make at least one option fail."),
        rule("score-without-threshold", WARNING, "A score does not say which levels pass.", "Add `pass_if`."),
        rule("ignored-on-negative", WARNING, "A negative case has `golden`, `contains` or `min_pages`.", "Use `checks`, which always apply."),
        rule("expected-only", NOTE, "A case has only an expected outcome to grade.", "Add an assertion or a code check."),
        rule("single-case", NOTE, "The pack has only one case.", "Add a harder request and an unrelated one."),
    ]),
    (Group::Verifiers, &[
        rule("fixture", FATAL, "A fixture has no source, conflicts with another, or cannot be used as an image or a home file.", "Fix `src` or `dest`."),
        rule("golden", FATAL, "A golden file is incomplete, misplaced or invalid.", "Keep a valid one under `evals/goldens/`."),
        rule("path-escapes", FATAL, "A path points outside the pack or the workspace.", "Write it without `..`."),
        rule("needed-skill", FATAL, "A folder under `skills` is not another valid skill.", "Write its path from the pack's folder."),
        rule("missing-verifier", FATAL, "A command runs a script under `evals/` that does not exist.", "Add it, or fix the path."),
        rule("missing-file", WARNING, "A fixture, a golden file or a schema does not exist. Fatal unless the case is a draft or has `needs_upload`.", "Add it, or fix the path."),
        rule("missing-input", ERROR, "An input in another tool's eval file does not exist, so its case is not scored.", "Add it, or fix the path."),
        rule("unsupplied-file", WARNING, "A prompt tells the agent to read a file that no fixture provides.", "Add the file to the case's inputs, or put its text in the prompt."),
        rule("outside-pack", WARNING, "An input is outside the pack.", "Copy it into `evals/files/`."),
        rule("missing-script", ERROR, "A command runs a script that is not in the pack or the fixtures, and that nothing asks the agent to write.", "Add it, or fix the path."),
        rule("script-cannot-run", ERROR, "A command starts a script that is not executable.", "Run `chmod +x` on it, or name its interpreter."),
        rule("same-dest", WARNING, "A later fixture has the same place in the workspace, so the agent never gets this one.", "Give each a `dest` of its own."),
        rule("golden-as-fixture", WARNING, "A fixture would give the answer away, and is not copied.", "Keep inputs under `evals/fixtures/`."),
    ]),
    (Group::Budgets, &[
        rule("no-token-budget", OFF, "A case has no `tokens_total` budget. Give this rule a level to require one.", "Add `budgets` to the case, the pack or `skillgate.yaml`."),
    ]),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fmt::Write as _;
    use std::fs;

    use regex::Regex;

    use super::*;

    #[test]
    fn the_table_has_each_code_that_is_reported_and_no_other() {
        let files = walkdir::WalkDir::new("src").into_iter().map(|entry| entry.unwrap().into_path());
        let code: String = files
            .filter(|path| path.extension().is_some_and(|own| own == "rs") && !path.ends_with("rule.rs"))
            .map(|path| fs::read_to_string(path).unwrap())
            .collect();
        for found in Regex::new(r#"\.(error|warn)\(\s*"([a-z-]+)","#).unwrap().captures_iter(&code) {
            let (_, rule) = find(&found[2]).unwrap_or_else(|| panic!("add `{}` to src/rule.rs", &found[2]));
            assert!(&found[1] == "error" || rule.level.is_some(), "`{}` needs a level", rule.code);
        }
        let mut seen = BTreeSet::new();
        for (_, rule) in all() {
            assert!(code.contains(&format!("\"{}\"", rule.code)), "nothing reports `{}`", rule.code);
            assert!(seen.insert(rule.code), "`{}` is there twice", rule.code);
        }
    }

    #[test]
    fn the_manual_lists_the_rules() {
        let mut page = String::new();
        for (group, rules) in TABLE {
            let _ = write!(page, "\n### {group:?}\n\n| Code | Level | Problem | Fix |\n|---|---|---|---|\n");
            for Rule { code, level, fault, remedy } in rules {
                let level = level.map_or("fatal".to_owned(), |level| format!("{level:?}").to_lowercase());
                let _ = writeln!(page, "| `{code}` | {level} | {fault} | {remedy} |");
            }
        }
        crate::generated::assert_page("docs/lint.md", "src/rule.rs", &page);
    }
}
