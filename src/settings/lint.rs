//! The `lint:` block: the level of each rule, and what some rules measure against.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::{Severity, Source};
use crate::rule::{self, Level};
use crate::text::near_miss;
use crate::yaml::Spanned;

/// A kind of check, by what it says the skill does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    #[serde(alias = "file.changes_within", alias = "file.changes_outside_scope")]
    ChangesWithin,
    /// Of a tool that does more than read.
    #[serde(alias = "tool.called")]
    ToolCalled,
    #[serde(alias = "verifier.succeeds", alias = "verifier.fails")]
    Command,
    /// Also a golden's `output_path`.
    #[serde(alias = "file.created")]
    FileCreated,
}

const USUAL_EFFECTS: [Effect; 2] = [Effect::ChangesWithin, Effect::ToolCalled];

/// How skills and their tests are linted.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LintRules {
    /// The level of a rule, by its code.
    rules: BTreeMap<Spanned<String>, Level>,
    /// The most lines that SKILL.md may have. The default is 500.
    max_skill_lines: Option<u64>,
    /// The most characters of names and descriptions in one skills folder. The default is 8000.
    max_listing_chars: Option<u64>,
    /// Checks that call for a negative case. The default is changes_within and tool_called.
    risky_effects: Option<Vec<Effect>>,
    /// Checks that call for a word of caution in the skill. The default is changes_within and tool_called.
    destructive_effects: Option<Vec<Effect>>,
}

impl LintRules {
    pub fn or(self, below: LintRules) -> LintRules {
        let mut rules = below.rules;
        rules.extend(self.rules);
        LintRules {
            rules,
            max_skill_lines: self.max_skill_lines.or(below.max_skill_lines),
            max_listing_chars: self.max_listing_chars.or(below.max_listing_chars),
            risky_effects: self.risky_effects.or(below.risky_effects),
            destructive_effects: self.destructive_effects.or(below.destructive_effects),
        }
    }

    /// How grave a fault is that is not fatal. `None` if its rule is off.
    pub fn severity(&self, code: &str) -> Option<Severity> {
        let chosen = self.rules.get(&code.to_owned().into()).copied();
        chosen.or_else(|| rule::find(code)?.1.level).unwrap_or(Level::Warning).severity()
    }

    pub fn max_skill_lines(&self) -> u64 {
        self.max_skill_lines.unwrap_or(500)
    }

    pub fn max_listing_chars(&self) -> u64 {
        self.max_listing_chars.unwrap_or(8000)
    }

    pub fn risky_effects(&self) -> &[Effect] {
        self.risky_effects.as_deref().unwrap_or(&USUAL_EFFECTS)
    }

    pub fn destructive_effects(&self) -> &[Effect] {
        self.destructive_effects.as_deref().unwrap_or(&USUAL_EFFECTS)
    }

    /// Reports the faults in one block.
    pub fn check(&self, source: &mut Source) {
        for (code, level) in &self.rules {
            match rule::find(code) {
                Some((_, rule)) if rule.level.is_none() && *level != Level::Error => {
                    let message = format!("`{}` is fatal, so its level cannot be lowered", rule.code);
                    source.error("setting", &code.span, message, "remove this, and correct the fault itself");
                }
                Some(_) => {}
                None => {
                    let fix = near_miss(code, rule::all().map(|(_, rule)| rule.code))
                        .map_or("use the code that `skillgate lint` shows in brackets".to_owned(), |meant| {
                            format!("did you mean `{meant}`?")
                        });
                    source.error("setting", &code.span, format!("`{}` is not a rule", code.value), fix);
                }
            }
        }
    }
}
