//! The digest of a pack's files and requirements. A green run counts only for the digest that it has.
//!
//! Users have stored these digests, so the digest of a given pack must never change. A new setting is written
//! only when it is set. Any other change needs a new version, and the old one must still be computed.
//!
//! # Format of version 2
//!
//! The digest is the SHA-256 of a text. Each line has a key, the length of the value in bytes, and the value,
//! with one space between them: `skill 7 greeter`. The lines come in this order:
//!
//! 1. `version`, which is 2, and `skill`, which is the name of the skill.
//! 2. `file` and `sha256` for each file, sorted by path. The files are those of the skill, of its evals, and
//!    of the other skills that it needs. Paths use `/`, and those of its plugin start with `plugin:`.
//! 3. The settings, before any flag: `runs`, `confirm`, `threshold`, `min_pass_rate`, `max_flaky_rate`,
//!    `activation`, `plugin_hooks`, `plugin_servers`, `strict_keys`, `ignore_key`, and each budget.
//!    A setting that has no default and is not set is left out. So is `confirm` if it is 0, and so are
//!    `plugin_hooks`, `plugin_servers` and `strict_keys` unless they are true. Each of `ignore_keys` has one
//!    `ignore_key` line. These are sorted, in lower case, and without `-`, `_` or spaces.
//! 4. The rules of the judge, first for `positive` cases and then for `negative` ones: `cases`,
//!    `min_confidence`, `on_unsure` and `no_grader_text`. Each set is followed by its questions.
//!    A question has `question`, which is its id, and `on_fail`. A question that the user wrote also has its
//!    type, wordings, options and conditions.
//!
//! The digest is the same on every system if the files have the same bytes. So it changes when git converts
//! line endings, which `* -text` in the pack's `.gitattributes` prevents.

use std::fmt::{Display, Write};

use serde_json::{Value, json};

use crate::files;
use crate::settings::{Activation, Budgets, Choice, Form, OnUnsure, Policy, Question, Settings};
use crate::tree::{self, Manifest};

/// Version 2. It leaves out which files are executable, since Windows does not know.
pub fn current(name: &str, manifest: &Manifest, settings: &Settings) -> String {
    files::digest(canonical_form(name, manifest, settings).as_bytes())
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    /// The length comes before the value, so that a value with line breaks cannot be read as more lines.
    fn add(&mut self, key: &str, value: impl Display) {
        let value = value.to_string();
        let _ = writeln!(self.0, "{key} {} {value}", value.len());
    }

    fn add_if_set(&mut self, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.add(key, value);
        }
    }
}

fn canonical_form(name: &str, manifest: &Manifest, settings: &Settings) -> String {
    let mut lines = Lines::default();
    lines.add("version", 2);
    lines.add("skill", name);
    for (path, entry) in manifest {
        lines.add("file", path);
        lines.add("sha256", tree::content_digest(entry));
    }
    lines.add("runs", settings.runs());
    lines.add_if_set("confirm", settings.confirm.filter(|extra| *extra > 0));
    lines.add("threshold", settings.threshold());
    lines.add("min_pass_rate", settings.floor());
    lines.add_if_set("max_flaky_rate", settings.max_flaky_rate);
    lines.add("activation", activation(settings));
    lines.add_if_set("plugin_hooks", settings.plugin_hooks.filter(|is_on| *is_on));
    lines.add_if_set("plugin_servers", settings.plugin_servers.filter(|is_on| *is_on));
    lines.add_if_set("strict_keys", settings.strict_keys.filter(|is_on| *is_on));
    for key in settings.ignored_keys() {
        lines.add("ignore_key", key);
    }
    // Here and below every field is named, so that a new one cannot be forgotten.
    let Budgets { tokens_total, max_steps, max_input_tokens, max_output_tokens } = settings.budgets;
    lines.add_if_set("tokens_total", tokens_total);
    lines.add_if_set("max_steps", max_steps);
    lines.add_if_set("max_input_tokens", max_input_tokens);
    lines.add_if_set("max_output_tokens", max_output_tokens);
    for (cases, should_trigger) in [("positive", true), ("negative", false)] {
        let Policy { questions, min_confidence, on_unsure, guard_warns } =
            settings.judge.policy(should_trigger, &[]);
        lines.add("cases", cases);
        lines.add("min_confidence", min_confidence);
        lines.add("on_unsure", unsure_rule(on_unsure));
        lines.add("no_grader_text", on_fail(!guard_warns));
        for question in &questions {
            add_question(&mut lines, question);
        }
    }
    lines.0
}

fn add_question(lines: &mut Lines, question: &Question) {
    let Question { id, label: _, form, wordings, options, threshold, blocking, needs_tools, variation: _ } =
        question;
    lines.add("question", id);
    lines.add("on_fail", on_fail(*blocking));
    // The wording of a built-in question is ours, and an upgrade that improves it must not undo a green.
    if Question::built_in().iter().any(|built_in| built_in.id == *id) {
        return;
    }
    lines.add("type", question_type(*form));
    for wording in wordings {
        lines.add("ask", wording);
    }
    for Choice { value, description, pass } in options {
        lines.add(if *pass { "passes" } else { "fails" }, value);
        lines.add_if_set("description", description.as_ref());
    }
    if !question.needs_majority() {
        lines.add("gte", threshold);
    }
    if *needs_tools {
        lines.add("include_when", "path_recorded");
    }
}

/// Version 1, which skillgate 0.1 stored. `None` if the settings ask for something that it did not check.
///
/// It covers the wording of the built-in questions. To reword one, keep a copy of the old wording for this.
pub fn released(name: &str, manifest: &Manifest, settings: &Settings) -> Option<String> {
    let Budgets { tokens_total, max_steps, max_input_tokens: None, max_output_tokens: None } =
        settings.budgets
    else {
        return None;
    };
    if settings.confirm() > 0 || settings.strict_keys == Some(true) || !settings.ignore_keys.is_empty() {
        return None;
    }
    let rules = json!({
        "runs": settings.runs(),
        "threshold": settings.threshold(),
        "max_flaky_rate": settings.max_flaky_rate,
        "baseline": false,
        "min_lift": null,
    });
    let budgets = json!({"tokens_total": tokens_total, "max_steps": max_steps});
    let policies =
        [true, false].map(|should_trigger| released_policy(&settings.judge.policy(should_trigger, &[])));
    let form = json!([name, manifest, [rules, settings.floor(), budgets, activation(settings)], policies]);
    Some(files::digest(form.to_string().as_bytes()))
}

fn released_policy(policy: &Policy) -> Value {
    let option = |option: &Choice| json!({"value": option.value, "description": option.description, "pass": option.pass});
    let question = |question: &Question| {
        json!({
            "id": question.id,
            "label": question.label,
            "form": question_type(question.form),
            "wordings": question.wordings,
            "options": question.options.iter().map(option).collect::<Value>(),
            "threshold": question.threshold,
            "blocking": question.blocking,
            "needs_tools": question.needs_tools,
        })
    };
    let mut form = json!({
        "questions": policy.questions.iter().map(question).collect::<Value>(),
        "min_confidence": policy.min_confidence,
        "on_unsure": unsure_rule(policy.on_unsure),
    });
    if policy.guard_warns {
        form["guard_warns"] = true.into();
    }
    form
}

fn activation(settings: &Settings) -> &'static str {
    match settings.activation.unwrap_or_default() {
        Activation::Observed => "observed",
        Activation::Forced => "forced",
    }
}

fn unsure_rule(rule: OnUnsure) -> &'static str {
    match rule {
        OnUnsure::Majority => "majority",
        OnUnsure::Fail => "fail",
        OnUnsure::NotScored => "not_scored",
    }
}

fn question_type(form: Form) -> &'static str {
    match form {
        Form::YesNo => "predicate",
        Form::Choice => "choice",
        Form::Score => "score",
    }
}

fn on_fail(blocks: bool) -> &'static str {
    if blocks { "block" } else { "warn" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_starts_with_the_documented_lines() {
        let settings = Settings { confirm: Some(4), ..Settings::default() };
        let text = canonical_form("grüß", &Manifest::new(), &settings);
        let expected = [
            "version 1 2",
            "skill 6 grüß",
            "runs 1 1",
            "confirm 1 4",
            "threshold 1 1",
            "min_pass_rate 1 1",
            "activation 8 observed",
            "cases 8 positive",
        ];
        assert_eq!(text.lines().take(expected.len()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_a_setting_that_changes_the_requirements_changes_the_digest() {
        let digest = |settings: &Settings| current("greeter", &Manifest::new(), settings);
        let default = Settings::default;
        for (settings, is_changed) in [
            (Settings { runs: Some(1), ..default() }, false),
            (Settings { confirm: Some(0), ..default() }, false),
            (Settings { strict_keys: Some(false), ..default() }, false),
            (Settings { timeout: Some(5), ..default() }, false),
            (Settings { runs: Some(3), ..default() }, true),
            (Settings { confirm: Some(2), ..default() }, true),
            (Settings { threshold: Some(0.5), ..default() }, true),
            (Settings { strict_keys: Some(true), ..default() }, true),
            (Settings { activation: Some(Activation::Forced), ..default() }, true),
        ] {
            assert_eq!(digest(&settings) != digest(&default()), is_changed, "{settings:?}");
        }
    }
}
