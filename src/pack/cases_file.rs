//! Turns evals/cases.yaml into cases, checking it against the pack's files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::mocks::InScope;
use super::needed::NeededSkills;
use super::validation::{self, Ids};
use super::{Case, Skill, Surroundings, unread, written};
use crate::diagnostic::{Source, Span};
use crate::settings::{self, Activation, Settings};
use crate::tree::Tree;
use crate::yaml::{self, Node, Spanned};

pub const DEFAULT_ENTRY: &str = "scripts/agent_entry.py";

/// Keys that users often write at the wrong level, grouped by where they belong.
/// They are errors elsewhere, because ignoring one would drop a check.
const KEYS_BY_PLACE: [(&str, &[&str]); 5] = [
    (
        "a case",
        &[
            "should_trigger",
            "golden",
            "contains",
            "not_contains",
            "min_pages",
            "checks",
            "assertions",
            "setup",
            "preconditions",
            "mocks",
            "requires",
            "env",
            "network",
            "services",
            "skills",
        ],
    ),
    ("a case's `golden`", &["match", "output_path"]),
    ("a case's `input`", &["files", "home", "images"]),
    (
        "a case's `checks`",
        &[
            "changes_within",
            "command",
            "not",
            "any_of",
            "matches",
            "json_schema",
            "json_value",
            "file_exists",
            "file_created",
            "file_unchanged",
            "files_match",
            "tool_called",
            "tool_order",
            "mock_called",
            "skill_loaded",
            "grounded",
        ],
    ),
    ("`budgets`", &["tokens_total", "max_steps", "max_input_tokens", "max_output_tokens"]),
];

/// Whether a file that could also be an evals.json must be read as our own format. That is so if a case has
/// a list or a mapping that only this reader can use, and the whole file fits our format.
pub fn needs_this_reader(node: &Node, source: &Source) -> bool {
    const KEYS: [&str; 7] = ["checks", "setup", "preconditions", "mocks", "requires", "services", "user"];
    let is_list_or_mapping = |value: &Node| value.text().is_none() && !value.items().is_empty();
    let has_key = |case: &Node| KEYS.iter().filter_map(|key| case.get(key)).any(is_list_or_mapping);
    let cases = node.get("cases").map_or(&[][..], Node::items);
    if !cases.iter().any(has_key) || cases.iter().any(|case| case.get("id").is_none()) {
        return false;
    }
    let mut scratch = Source::new("", &*source.text);
    let (own, rest) = node.split(&written::OWN_KEYS);
    Settings::read(&mut scratch, &rest);
    yaml::read::<written::CasesFile>(&mut scratch, &own).is_some() && scratch.faults().is_empty()
}

pub struct Reader<'a> {
    pub source: &'a mut Source,
    pub root: &'a Path,
    pub tree: &'a Tree,
    /// Links that lead out of the pack.
    pub external_links: &'a [String],
    /// The real paths of the eval files.
    pub answers: &'a HashSet<PathBuf>,
    /// The file is outside the pack, in a folder that is used as its evals/.
    pub is_mounted: bool,
    pub skill: &'a Skill,
    pub needed: &'a mut NeededSkills,
    pub mocks_in_scope: InScope,
}

impl Reader<'_> {
    /// The settings and the surroundings are for the cases of the pack's other eval files too.
    pub fn read(mut self, node: &Node) -> (Settings, Surroundings, Vec<Case>) {
        let skill = self.skill;
        let listed = node.get("cases").map_or(&[][..], Node::items);
        if validation::are_too_many(self.source, listed) {
            return Default::default();
        }
        self.misplaced_keys(node, listed);
        let (own, rest) = node.split(&written::OWN_KEYS);
        let (evals, rest) = rest.split(&["evals"]);
        if let Some((key, _)) = evals.entries().first() {
            let fix = "list cases under `cases`; the setting `evals` goes in skillgate.yaml";
            self.source.unread_keys.push(("evals".to_owned(), key.span.clone()));
            self.source.warn(
                "unknown-key",
                &key.span,
                "`evals` is not a key of this file and is ignored",
                fix,
            );
        }
        let mut settings = Settings::read(self.source, &rest);
        let file: written::CasesFile = yaml::read(self.source, &own).unwrap_or_default();
        let (shared, names) = self.shared(&file, &own);
        settings.env = names;
        let may_be_foreign = file.schema.is_none() && file.skill.is_none();
        if let Some(schema) = file.schema.filter(|schema| schema.value != 1) {
            let message = format!("this skillgate reads schema 1, not {}", schema.value);
            self.source.error("schema", &schema.span, message, "write `schema: 1`, or upgrade skillgate");
        }
        let folder = super::folder_name(self.root);
        // A folder called `pack` does not show which skill it holds, so any name is accepted there.
        let is_this_skill = |name: &str| name == skill.name || name == folder || folder == "pack";
        if let Some(name) = file.skill.filter(|name| !is_this_skill(name)) {
            let message = format!("these cases are for `{}`, but the skill is `{}`", name.value, skill.name);
            self.source.error("skill-name", &name.span, message, format!("write `skill: {}`", skill.name));
        }
        let first_case = file.cases.first().map(|case| case.span.clone());
        let entry = file.entry.or_else(|| self.tree.get(DEFAULT_ENTRY).map(|_| DEFAULT_ENTRY.to_owned()));
        let mut ids = Ids::default();
        let cases = file.cases.into_iter().zip(listed).map(|(Spanned { value, span }, node)| {
            let id = self.id(value.id.as_ref(), &span, &mut ids);
            let case = self.case(value, node);
            self.check_services(&case, &shared, &span);
            Case { id, entry: case.entry.or_else(|| entry.clone()), ..case }
        });
        let mut cases: Vec<Case> = cases.collect();
        unread::record_on_own_cases(self.source, listed, &mut cases);
        unread::record_on_all_cases(self.source, &mut cases);
        if let Some(first) = first_case
            && may_be_foreign
            && settings.judge.extra_count() == 0
        {
            self.foreign_format(&mut cases, &first);
        }
        (settings, shared, cases)
    }

    /// Other tools also call their file cases.yaml. Read as our format, its cases would pass whenever the skill loads.
    fn foreign_format(&mut self, cases: &mut [Case], first: &Span) {
        let understood = cases.iter().any(|case| case.all_checks().next().is_some() || case.needs_judge());
        let from = self.source.line(first.start);
        let unknown =
            self.source.faults().iter().filter(|error| error.code == "unknown-key" && error.line >= from);
        let keys: BTreeSet<&str> = unknown.filter_map(|error| error.text.get(error.mark.clone())).collect();
        if !keys.is_empty() && !understood {
            let keys = keys.into_iter().take(12).collect::<Vec<_>>().join(", ");
            let cause = format!("these cases have no known check, and skillgate does not understand {keys}");
            let fix = "rewrite their checks as `contains` or `assertions`; to test only that the skill loads, add `schema: 1`";
            self.source.warn("foreign-format", first, format!("{cause}, so they are not scored"), fix);
            for case in &mut *cases {
                case.obstacle = Some(cause.clone());
            }
        }
    }

    fn misplaced_keys(&mut self, file: &Node, cases: &[Node]) {
        let [case_keys, golden_keys, input_keys, ..] = KEYS_BY_PLACE.map(|(_, keys)| keys);
        // At the top, these are for all cases.
        self.misplaced(Some(file), &["command", "mocks", "requires", "env", "network", "services", "skills"]);
        self.misplaced(file.get("input"), &["home", "images"]);
        for case in cases {
            self.misplaced(Some(case), case_keys);
            self.misplaced(case.get("golden"), golden_keys);
            self.misplaced(case.get("input"), input_keys);
            for turn in case.get("turns").map_or(&[][..], Node::items) {
                self.misplaced_in_turn(turn);
            }
        }
    }

    fn misplaced_in_turn(&mut self, turn: &Node) {
        let [.., check_keys, _] = KEYS_BY_PLACE.map(|(_, keys)| keys);
        let check_keys = [check_keys, &["contains", "not_contains"]].concat();
        for (key, _) in turn.entries() {
            if let Some(name) = key.text().filter(|name| check_keys.contains(name)) {
                let message = format!("`{name}` is in the wrong place");
                self.source.error("misplaced-key", &key.span, message, "move it into this turn's `checks`");
            }
        }
        self.misplaced(Some(turn), &[&check_keys[..], &["checks", "assertions"]].concat());
    }

    fn misplaced(&mut self, mapping: Option<&Node>, allowed: &[&str]) {
        for (key, _) in mapping.map_or(&[][..], Node::entries) {
            let name = key.text().unwrap_or_default();
            if let Some((home, _)) =
                KEYS_BY_PLACE.iter().find(|(_, keys)| keys.contains(&name) && !allowed.contains(&name))
            {
                let message = format!("`{name}` is in the wrong place");
                self.source.error("misplaced-key", &key.span, message, format!("move it into {home}"));
            }
        }
    }

    fn id(&mut self, id: Option<&Spanned<String>>, case: &Span, ids: &mut Ids) -> String {
        let Some(id) = id else {
            let fix = "add one, as in `cases: [{id: empty-input, prompt: Say hello}]`";
            self.source.error("case-id", case, "this case has no `id`", fix);
            return String::new();
        };
        let plain = id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !plain || id.len() > 128 || !id.starts_with(char::is_alphanumeric) {
            let fix = "use up to 128 letters, digits, `-`, `_` and `.`, starting with a letter or digit";
            self.source.error("case-id", &id.span, format!("`{}` is not a valid id", id.value), fix);
        } else {
            ids.claim(self.source, id, &id.span);
        }
        id.value.clone()
    }

    fn case(&mut self, mut written: written::Case, node: &Node) -> Case {
        let span = &node.span;
        self.check_values(&written, span);
        let observed = (written.trigger_mode == Some(true)).then_some(Activation::Observed);
        let mut case = Case {
            line: self.source.line(span.start),
            prompt: written.prompt.take().unwrap_or_default().value,
            output_optional: written.output_optional == Some(true) && written.golden.is_some(),
            draft: written.status == Some(written::Status::Draft),
            should_trigger: true,
            activation: written.activation.or(observed),
            subagents: written.subagents,
            ..Case::default()
        };
        if let Some(should_trigger) = written.should_trigger {
            case.expect_trigger(should_trigger);
        }
        if !case.should_trigger {
            case.output_optional = false;
            let golden = written.golden.take().map(|golden| golden.span);
            let contains = written.contains.drain(..).next().map(|text| text.span);
            if let Some(span) = golden.or(contains).or(written.min_pages.take().map(|pages| pages.span)) {
                let message =
                    "`golden`, `contains` and `min_pages` are ignored where `should_trigger` is false";
                self.source.warn(
                    "ignored-on-negative",
                    &span,
                    message,
                    "remove them, or use `checks:`, which always apply",
                );
            }
        }
        // A file that is missing from a case that does not run yet must not stop the other cases.
        let pending = case.draft || written.input.needs_upload == Some(true);
        self.fixtures(&written.input.files, pending, &mut case);
        self.own(&written, node, pending, &mut case);
        self.content(&written, pending, &mut case);
        self.conversation(&written, pending, &mut case);

        Case {
            tags: written.tags,
            entry: written.entry,
            expected: written.expected.into_iter().chain(case.expected).collect(),
            assertions: validation::non_blank(written.assertions.iter().map(|assertion| &assertion.value)),
            budgets: written.budgets.value,
            timeout: written.timeout.map(|seconds| seconds.value),
            min_pass_rate: written.min_pass_rate.map(|rate| rate.value),
            judge: written.judge,
            ..case
        }
    }

    fn check_values(&mut self, case: &written::Case, span: &Span) {
        case.judge.check(self.source);
        let has_prompt = match &case.prompt {
            Some(prompt) => !prompt.trim().is_empty(),
            None => case.turns.is_some(),
        };
        if !has_prompt && case.status != Some(written::Status::Draft) {
            let at = case.prompt.as_ref().map_or(span, |prompt| &prompt.span);
            self.source.error(
                "prompt",
                at,
                "this case has no `prompt`",
                "write what the user would say, or set `status: draft`",
            );
        }
        if case.budgets.has_zero() {
            self.source.error(
                "setting",
                &case.budgets.span,
                "`budgets` must be 1 or more",
                "remove a budget if you want no limit",
            );
        }
        if let Some(seconds) = case.timeout.as_ref().filter(|seconds| !settings::is_timeout(seconds.value)) {
            self.source.error(
                "setting",
                &seconds.span,
                "`timeout` must be from 1 second to a week",
                "write seconds, such as 600",
            );
        }
        if let Some(rate) = case.min_pass_rate.as_ref().filter(|rate| !settings::is_share(rate.value)) {
            self.source.error(
                "setting",
                &rate.span,
                "`min_pass_rate` must be from 0 to 1",
                "write 80% as 0.8",
            );
        }
    }
}
