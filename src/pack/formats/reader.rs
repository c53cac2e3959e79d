//! What the readers of all the other tools' formats share.

use super::case_lists::has_prompts;
use super::fields::{Entry, Fields, Read, ReadError};
use super::find;
use super::locator::Locator;
use crate::diagnostic::{Source, Span};
use crate::pack::needed::NeededSkills;
use crate::pack::validation::{self, Ids};
use crate::pack::{Case, Check, Skill, unread};
use crate::settings;
use crate::text::{self, near_miss, plain};
use crate::tree::{Blob, Tree};
use crate::yaml::Node;

/// The maximum number of unknown keys that one message or one case names.
const MAX_NAMED: usize = 20;
const NO_SUCH_CHECK: &str = "skillgate has no such check";
pub const NOTHING_TO_CHECK: &str = "it lists nothing to check";
/// Keys that are for people. `trap` names the mistake that a case is meant to catch.
pub const NOTES: [&str; 7] = ["name", "title", "description", "trap", "slug", "comment", "metadata"];
/// A typo in one of these would drop a check or an input.
const IMPORTANT_KEYS: [&str; 10] = [
    "assertions",
    "expectations",
    "expected_output",
    "expected_behavior",
    "expected_skill",
    "ground_truth",
    "success_criteria",
    "should_trigger",
    "preconditions",
    "files",
];
/// A key that holds one of these words asks for something to be checked.
const CHECK_WORDS: &str = "answer validat keyword pattern negative expect assert check must should require forbid \
    grade grading judge criteri verif rubric scorer contain golden prohibit disallow banned avoid never reject \
    exclud includ regex match equals budget maxtoken passif failif redflag acceptance";
/// Keys that change what the agent is given, in ways that skillgate cannot reproduce.
const UNSUPPORTED_KEYS: [&str; 20] = [
    "conversation",
    "responder",
    "simulateduser",
    "usersimulator",
    "scripteduser",
    "followup",
    "followupprompts",
    "turns",
    "messages",
    "followups",
    "historyfile",
    "environment",
    "env",
    "mocks",
    "setup",
    "systemprompt",
    "appendsystemprompt",
    "supportingskills",
    "distractorskills",
    "resources",
];

pub struct Reader<'a> {
    pub source: &'a mut Source,
    pub locator: &'a Locator<'a>,
    pub skill: &'a Skill,
    /// The eval file, from the pack's folder.
    pub path: &'a str,
    pub blob: &'a Blob,
    /// The inputs that were found outside the pack, by their paths from it.
    pub outside: &'a mut Tree,
    pub needed: &'a mut NeededSkills,
    pub ids: Ids,
    pub unused: Vec<(String, Span)>,
}

impl Reader<'_> {
    /// Reads each item of a list as a case. One that cannot be read is an error, and is still listed.
    pub fn cases<'n>(
        &mut self,
        items: &[&'n Node],
        mut read: impl FnMut(&mut Self, &mut Fields<'n>, &mut Case) -> Read<()>,
    ) -> Vec<Case> {
        if validation::are_too_many(self.source, items.iter().copied()) {
            return Vec::new();
        }
        let mut cases = Vec::new();
        for node in items {
            let mut fields = Fields::of(node);
            let line = self.source.line(node.span.start);
            let mut case = Case { id: self.id(&mut fields), line, should_trigger: true, ..Case::default() };
            if let Err(error) = read(self, &mut fields, &mut case) {
                self.report_error(error, node);
            } else {
                let mut unread_fields = fields.clone();
                self.report_unread_keys(fields, std::slice::from_mut(&mut case));
                // With no known check, an unknown key may be all that the case was meant to be graded on.
                if checks_nothing(&case) && !case.trigger_only && case.obstacle.is_none() {
                    // `context` may be an input, but is not a check.
                    unread_fields
                        .take_where(|entry| unread::is_harmless(entry.name()) || entry.name() == "context");
                    for entry in unread_fields.rest().filter(|entry| typo_of(entry.name()).is_none()) {
                        let cause = "the case has no other check, and skillgate does not know this key";
                        case.checks.push(self.unknown(entry.name(), &entry.key.span, cause));
                    }
                }
                if case.prompt.trim().is_empty() && case.obstacle.is_none() && !case.draft {
                    let fix = "write what the user would say, as `prompt`";
                    self.source.error("prompt", &node.span, "this case has no prompt", fix);
                }
            }
            cases.push(case);
        }
        unread::record_on_own_cases(self.source, items.iter().copied(), &mut cases);
        cases
    }

    /// Reports an error in `node`, after which the file cannot be run.
    pub fn report_error(&mut self, error: ReadError, node: &Node) {
        let span = error.span.unwrap_or(node.span.clone());
        self.source.error("wrong-type", &span, error.message, "fix this value, or remove it");
    }

    /// Empty if the case has neither an id nor a name.
    fn id(&mut self, fields: &mut Fields) -> String {
        let Some((id, written)) = fields.take(&["id"]).and_then(|id| Some((id, id.value.text()?))) else {
            let name = fields.clone().text(&["name", "slug", "title"]).ok().flatten();
            return slug(&name.unwrap_or_default().to_lowercase());
        };
        self.ids.claim(self.source, written, &id.value.span);
        slug(written)
    }

    /// Like [`Reader::report_unread_keys`], for the top of a file whose cases belong under `list`.
    pub fn rest_of_file(&mut self, mut top: Fields, list: &str, cases: &mut [Case]) {
        for entry in top.take_where(|entry| has_prompts(entry.value)) {
            let message = format!("the cases under `{}` would not be run", entry.name());
            self.source.error(
                "unknown-format",
                &entry.key.span,
                message,
                format!("move them into the list `{list}`"),
            );
        }
        self.report_unread_keys(top, cases);
    }

    /// Reports the keys that nothing read. They apply to all of `cases`.
    pub fn report_unread_keys(&mut self, fields: Fields, cases: &mut [Case]) {
        let (mut obstacle, mut checks) = (None, Vec::new());
        for entry in fields.rest().filter(|entry| !unread::is_harmless(entry.name())) {
            let (name, span) = (entry.name(), &entry.key.span);
            self.source.unread_keys.push((name.to_owned(), span.clone()));
            if let Some(meant) = typo_of(name) {
                let fix = format!("did you mean `{meant}`?");
                self.source.error("misspelt-key", span, format!("`{name}` is not a key"), fix);
            } else if UNSUPPORTED_KEYS.contains(&&*plain(name)) {
                let cause = format!("skillgate cannot provide `{name}`");
                self.unsupported(span, &cause, &mut []);
                obstacle.get_or_insert(cause);
            } else if asks_for_check(name) {
                checks.push(self.unknown(name, span, NO_SUCH_CHECK));
            } else {
                self.list_as_unused(entry);
            }
        }
        // One is enough to leave a case not scored, and each has had its warning.
        checks.truncate(MAX_NAMED);
        for case in cases {
            case.checks.extend_from_slice(&checks);
            case.obstacle = case.obstacle.take().or_else(|| obstacle.clone());
        }
    }

    /// Reports the keys that nothing read, in a place where none can be a check.
    pub fn unused(&mut self, fields: Fields) {
        for entry in fields.rest().filter(|entry| !unread::is_harmless(entry.name())) {
            self.source.unread_keys.push((entry.name().to_owned(), entry.key.span.clone()));
            self.list_as_unused(entry);
        }
    }

    /// Reports the keys that nothing read, in a place where each key is a check.
    pub fn unknown_checks(&mut self, fields: Fields, case: &mut Case) {
        for entry in fields.rest().filter(|entry| !unread::is_harmless(entry.name())).take(MAX_NAMED) {
            self.source.unread_keys.push((entry.name().to_owned(), entry.key.span.clone()));
            case.checks.push(self.unknown(entry.name(), &entry.key.span, NO_SUCH_CHECK));
        }
    }

    /// Leaves the case not scored if it has one of these keys, which change what the agent is given.
    pub fn reject_unsupported_keys(&mut self, fields: &mut Fields, names: &[&str], case: &mut Case) {
        for entry in fields.all(names).into_iter().filter(|entry| entry.is_significant()) {
            let cause = format!("skillgate cannot provide `{}`", entry.name());
            self.unsupported(&entry.key.span, &cause, std::slice::from_mut(case));
        }
    }

    fn list_as_unused(&mut self, entry: Entry) {
        if self.unused.len() < MAX_NAMED && self.unused.iter().all(|(name, _)| name != entry.name()) {
            self.unused.push((entry.name().to_owned(), entry.key.span.clone()));
        }
    }

    /// Adds the checks that were read from one item. If the item was not understood, adds an unknown check.
    pub fn add(&mut self, checks: &mut Vec<Check>, name: &str, node: &Node, read: Read<Vec<Check>>) {
        match read {
            Ok(read) => checks.extend(read),
            Err(error) => {
                checks.push(self.unknown(name, error.span.as_ref().unwrap_or(&node.span), &error.message));
                self.source.unread_keys.extend(error.unread_keys);
            }
        }
    }

    fn unknown(&mut self, name: &str, span: &Span, cause: &str) -> Check {
        let name = text::one_line(name, 60);
        let message = format!("the check `{name}` cannot be run, so its case is not scored: {cause}");
        let fix = "rewrite it as an assertion in plain text for the judge, or remove it";
        self.source.warn("unknown-check", span, message, fix);
        Check::unknown(name, cause)
    }

    /// Keeps cases from running, since they would not be the tests that were written.
    pub fn unsupported(&mut self, span: &Span, cause: &str, cases: &mut [Case]) {
        let fix = "rewrite the case so that it does not need this, or run another file with --cases";
        self.source.warn("unsupported", span, format!("{cause}, so this is not scored"), fix);
        for case in cases {
            case.obstacle.get_or_insert_with(|| cause.to_owned());
        }
    }

    /// Whether a name in an eval file means the skill under test. Publishers add prefixes to names.
    pub fn is_this_skill(&self, name: &str) -> bool {
        let name = name.trim().rsplit(':').next().unwrap_or_default();
        let prefix = self.skill.name.strip_suffix(name);
        let is_without_prefix = name.contains('-') && prefix.is_some_and(|prefix| prefix.ends_with('-'));
        name == self.skill.name || name == crate::pack::folder_name(self.locator.root) || is_without_prefix
    }

    /// Names the cases that have no id, and lists the unused keys once.
    pub fn finish(self, cases: &mut [Case]) {
        // A trial that is stopped at the load would never reach a check that was added late, or to a later turn.
        for case in &mut *cases {
            case.trigger_only &= checks_nothing(case) && !case.is_conversation();
        }
        unread::record_on_all_cases(self.source, cases);
        let (stem, alone) = (slug(find::stem(self.path)), cases.len() == 1);
        for (number, case) in (1..).zip(cases).filter(|(_, case)| case.id.is_empty()) {
            case.id =
                if alone && !stem.is_empty() { stem.clone() } else { slug(&format!("{stem}-{number}")) };
        }
        if let Some((_, span)) = self.unused.first() {
            let names: Vec<String> = self.unused.iter().map(|(name, _)| format!("`{name}`")).collect();
            let message = format!("skillgate does not read {}", names.join(", "));
            let fix = "rewrite a key that matters as an assertion, and list any other under `ignore_keys`";
            self.source.warn("unused-key", span, message, fix);
        }
    }
}

/// Text as a valid id.
pub fn slug(text: &str) -> String {
    let words =
        text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    let id = joined.trim_start_matches(|c: char| !c.is_alphanumeric());
    id[..id.floor_char_boundary(128)].to_owned()
}

pub fn seconds(fields: &mut Fields, names: &[&str]) -> Read<Option<u64>> {
    fields.number_that(names, "from 1 second to a week", |seconds| settings::is_timeout(*seconds))
}

/// A time that is written in milliseconds, in whole seconds.
pub fn millis(fields: &mut Fields, names: &[&str]) -> Read<Option<u64>> {
    let fits = |millis: &u64| settings::is_timeout(millis.div_ceil(1000));
    Ok(fields.number_that(names, "from 1 millisecond to a week", fits)?.map(|millis| millis.div_ceil(1000)))
}

pub fn share(fields: &mut Fields, names: &[&str]) -> Read<Option<f64>> {
    fields.number_that(names, "from 0 to 1", |share| settings::is_share(*share))
}

pub fn positive(fields: &mut Fields, names: &[&str]) -> Read<Option<u64>> {
    fields.number_that(names, "1 or more", |number| *number > 0)
}

pub fn no_such_check<T>() -> Read<T> {
    Err(NO_SUCH_CHECK.into())
}

/// Whether a case asks for nothing beyond the skill loading or not.
pub fn checks_nothing(case: &Case) -> bool {
    case.all_checks().next().is_none()
        && case.all_assertions().next().is_none()
        && case.expected.is_empty()
        && Check::of_budgets(case.budgets).is_empty()
}

/// The key that this one is probably a typo of.
pub fn typo_of(key: &str) -> Option<&'static str> {
    near_miss(key, IMPORTANT_KEYS).filter(|meant| plain(meant) != plain(key))
}

/// Whether the name of an unknown key suggests that it is a check.
pub fn asks_for_check(key: &str) -> bool {
    let key = plain(key);
    CHECK_WORDS.split_whitespace().any(|word| key.contains(word))
}
