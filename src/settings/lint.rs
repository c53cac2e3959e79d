//! The `lint:` block: the level of each rule, and the limits that some rules use.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::{Severity, Source};
use crate::rule::{self, Level};
use crate::text::near_miss;
use crate::yaml::Spanned;

/// A kind of code check that shows that the skill changes something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    #[serde(alias = "file.changes_within", alias = "file.changes_outside_scope")]
    ChangesWithin,
    /// A call of a tool that does more than read. The skill's own scripts do not count.
    #[serde(alias = "tool.called")]
    ToolCalled,
    #[serde(alias = "verifier.succeeds", alias = "verifier.fails")]
    Command,
    /// This includes the `output_path` of a golden file.
    #[serde(alias = "file.created")]
    FileCreated,
}

const DEFAULT_EFFECTS: [Effect; 2] = [Effect::ChangesWithin, Effect::ToolCalled];

/// How skills and their tests are linted.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LintRules {
    /// The level of a rule, by its code.
    rules: BTreeMap<Spanned<String>, Level>,
    /// The maximum number of lines in SKILL.md. The default is 500, as the specification advises.
    max_skill_lines: Option<u64>,
    /// The maximum length of all names and descriptions in one skills folder. The default is 8000, which is Codex's limit when it does not know the model's window.
    max_listing_chars: Option<u64>,
    /// A pack that uses one of these code checks needs a negative case. The default is changes_within and tool_called.
    risky_effects: Option<Vec<Effect>>,
    /// A pack that uses one of these code checks needs safety instructions in SKILL.md. The default is changes_within and tool_called.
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

    /// The severity of a problem that is not fatal. `None` if its rule is off.
    pub fn severity(&self, code: &str) -> Option<Severity> {
        let chosen = self.rules.get(&code.to_owned().into()).copied();
        let default = || rule::find(code).and_then(|(_, rule)| rule.level);
        chosen.or_else(default).unwrap_or(Level::Warning).severity()
    }

    pub fn max_skill_lines(&self) -> u64 {
        self.max_skill_lines.unwrap_or(500)
    }

    pub fn max_listing_chars(&self) -> u64 {
        self.max_listing_chars.unwrap_or(8000)
    }

    pub fn risky_effects(&self) -> &[Effect] {
        self.risky_effects.as_deref().unwrap_or(&DEFAULT_EFFECTS)
    }

    pub fn destructive_effects(&self) -> &[Effect] {
        self.destructive_effects.as_deref().unwrap_or(&DEFAULT_EFFECTS)
    }

    /// Reports the errors in one block.
    pub fn check(&self, source: &mut Source) {
        for (code, level) in &self.rules {
            match rule::find(code) {
                Some((_, rule)) if rule.level.is_none() && *level != Level::Error => {
                    let message = format!("`{}` is fatal, so its level cannot be lowered", rule.code);
                    source.error(
                        "setting",
                        &code.span,
                        message,
                        "remove this setting, and fix the error that the rule reports",
                    );
                }
                Some(_) => {}
                None => {
                    let fix = match near_miss(code, rule::all().map(|(_, rule)| rule.code)) {
                        Some(meant) => format!("did you mean `{meant}`?"),
                        None => "use the code that `skillgate lint` shows in brackets".to_owned(),
                    };
                    source.error("setting", &code.span, format!("`{}` is not a rule", code.value), fix);
                }
            }
        }
    }
}
