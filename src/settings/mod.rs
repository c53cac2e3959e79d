//! The settings that flags, the environment, a pack and skillgate.yaml can each give.

mod eval_paths;
mod extra;
mod lint;
mod questions;
mod rules;
mod shapes;
mod variables;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::yaml::{self, Node};

pub use crate::harness::Harness;
pub use eval_paths::{EvalPath, PLUGIN, SKILL};
pub use lint::{Effect, LintRules};
pub use questions::{Choice, Form, GUARD, MAX_QUESTIONS, Question, Variation};
pub use rules::{JudgeRules, OnUnsure, Policy};
pub use variables::{VariableFault, fits, listed_fault, own_fault};

pub const MAX_RUNS: u32 = 1000;
pub const MAX_CONFIRM: u32 = 20;
const MAX_JOBS: u32 = 256;
const MAX_SECONDS: u64 = 7 * 86_400;

/// The keys of judges. None of them may be passed to an agent.
pub const JUDGE_KEYS: [&str; 6] = [
    "JEV_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENAI_API_KEY",
    "CLOUDFLARE_API_TOKEN",
    "CUSTOM_DECISION_API_KEY",
    "CHAT_JUDGE_API_KEY",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    #[default]
    #[value(alias = "local")]
    Auto,
    On,
    Off,
}

/// Whether the agent must find the skill by itself, or is told to use it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    #[default]
    Observed,
    Forced,
}

/// Whether the agent gets the skill inside its plugin. With `auto`, it does if SKILL.md uses a part of that plugin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = as_flag_or_auto)]
pub enum PluginUse {
    #[default]
    Auto,
    True,
    False,
}

fn as_flag_or_auto(schema: &mut schemars::Schema) {
    schema.remove("type");
    schema.insert("enum".to_owned(), serde_json::json!(["auto", true, false]));
}

/// Limits for one trial. A trial that exceeds one of them fails.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budgets {
    /// The agent's input and output tokens, cached ones included.
    pub tokens_total: Option<u64>,
    /// The number of tool calls.
    pub max_steps: Option<u64>,
    /// The agent's input tokens, cached ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_input_tokens: Option<u64>,
    /// The agent's output tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u64>,
}

impl Budgets {
    pub fn or(self, below: Budgets) -> Budgets {
        Budgets {
            tokens_total: self.tokens_total.or(below.tokens_total),
            max_steps: self.max_steps.or(below.max_steps),
            max_input_tokens: self.max_input_tokens.or(below.max_input_tokens),
            max_output_tokens: self.max_output_tokens.or(below.max_output_tokens),
        }
    }

    pub fn has_zero(self) -> bool {
        let Budgets { tokens_total, max_steps, max_input_tokens, max_output_tokens } = self;
        [tokens_total, max_steps, max_input_tokens, max_output_tokens].contains(&Some(0))
    }
}

/// One layer of settings. A setting that it does not have comes from the layer below.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The agent or other harness that runs the cases [default: auto, the first agent that is signed in]
    #[arg(long, env = "SKILLGATE_HARNESS", value_name = "NAME", help_heading = "Agent")]
    pub harness: Option<Harness>,
    /// The agent's model [default: the agent's default]
    #[arg(long, env = "SKILLGATE_MODEL", help_heading = "Agent")]
    pub model: Option<String>,
    /// The model's reasoning effort, such as low or high [default: the agent's default]
    #[arg(long, env = "SKILLGATE_REASONING_EFFORT", value_name = "LEVEL", help_heading = "Agent")]
    pub reasoning_effort: Option<String>,
    /// The time limit for one trial, in seconds [default: 300]
    #[arg(long, env = "SKILLGATE_TASK_TIMEOUT_SEC", value_name = "SECONDS", help_heading = "Agent")]
    pub timeout: Option<u64>,
    /// Use the agent's own sandbox [default: auto, which uses it if it works on this machine]
    #[arg(long, env = "SKILLGATE_SANDBOX", value_name = "WHEN", help_heading = "Agent")]
    pub sandbox: Option<Sandbox>,
    /// Let sandboxed commands reach the network [default: false]
    #[arg(long, env = "SKILLGATE_NETWORK", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(help_heading = "Agent")]
    pub network: Option<bool>,
    /// The name of an environment variable to pass to the agent (repeatable)
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub env: Vec<String>,
    /// Let the agent choose the skill (observed), or invoke it by name (forced) [default: observed]
    #[arg(long, env = "SKILLGATE_ACTIVATION", value_name = "HOW", help_heading = "Agent")]
    pub activation: Option<Activation>,
    /// The program that the command harness runs
    #[arg(long, env = "SKILLGATE_COMMAND", help_heading = "Agent")]
    pub command: Option<String>,
    /// The version of that program; its trials are reused only if you give this
    #[arg(long, env = "SKILLGATE_COMMAND_VERSION", value_name = "TEXT", help_heading = "Agent")]
    pub command_version: Option<String>,
    /// The harness for a simulated user: llm, or an agent that can judge [default: the judge, else the agent]
    #[arg(
        long,
        env = "SKILLGATE_USER_HARNESS",
        value_name = "NAME",
        hide_possible_values = true,
        help_heading = "Agent"
    )]
    pub user_harness: Option<Harness>,
    /// The model for a simulated user [default: the default model of that harness]
    #[arg(long, env = "SKILLGATE_USER_MODEL", value_name = "MODEL", help_heading = "Agent")]
    pub user_model: Option<String>,
    /// Extra trials for a case that fails, such as 4; the majority decides [default: 0]
    #[arg(long, env = "SKILLGATE_CONFIRM", value_name = "N", help_heading = "Repeats")]
    pub confirm: Option<u32>,
    /// The number of trials for each case, up to 1,000 [default: 1]
    #[arg(long, env = "SKILLGATE_RUNS", value_name = "N", help_heading = "Repeats")]
    pub runs: Option<u32>,
    /// The overall pass rate that green needs [default: 1]
    #[arg(long, env = "SKILLGATE_THRESHOLD", value_name = "RATE", help_heading = "Repeats")]
    pub threshold: Option<f64>,
    /// The pass rate that each case needs, unless the case sets its own [default: the threshold]
    #[arg(long, env = "SKILLGATE_MIN_PASS_RATE", value_name = "RATE", help_heading = "Repeats")]
    pub min_pass_rate: Option<f64>,
    /// The maximum share of flaky cases, which pass in some trials and fail in others
    #[arg(long, env = "SKILLGATE_MAX_FLAKY_RATE", value_name = "RATE", help_heading = "Repeats")]
    pub max_flaky_rate: Option<f64>,
    /// The seed for the script and command harnesses [default: 0]
    #[arg(long, env = "SKILLGATE_SEED", value_name = "N", help_heading = "Repeats")]
    pub seed: Option<u64>,
    /// How many trials run at the same time, up to 256 [default: 4]
    #[arg(long, short, env = "SKILLGATE_JOBS", value_name = "N", help_heading = "Spending")]
    pub jobs: Option<u32>,
    /// Start no more trials once this many US dollars have been spent
    #[arg(long, env = "SKILLGATE_MAX_SPEND_USD", value_name = "USD", help_heading = "Spending")]
    pub max_spend_usd: Option<f64>,
    /// Start no more trials once the agent and the judge have used this many tokens
    #[arg(long, env = "SKILLGATE_MAX_TOKENS", value_name = "N", help_heading = "Spending")]
    pub max_tokens: Option<u64>,
    /// Start no more trials after this many seconds
    #[arg(long, env = "SKILLGATE_TIME_LIMIT", value_name = "SECONDS", help_heading = "Spending")]
    pub time_limit: Option<u64>,
    /// For how many days stored evidence is reused [default: 7]
    #[arg(long, env = "SKILLGATE_EVIDENCE_DAYS", value_name = "DAYS", help_heading = "Spending")]
    pub evidence_days: Option<f64>,
    /// Let the agent start subagents. The default is true.
    #[arg(skip)]
    pub subagents: Option<bool>,
    #[arg(skip)]
    pub plugin: Option<PluginUse>,
    /// Run the plugin's hooks, which are outside the sandbox and see the agent's key. The default is false.
    #[arg(skip)]
    pub plugin_hooks: Option<bool>,
    /// Start the plugin's MCP and language servers, which are outside the sandbox. The default is false.
    #[arg(skip)]
    pub plugin_servers: Option<bool>,
    /// Leave a case not scored if it has a key that skillgate does not read. The default is false.
    #[arg(skip)]
    pub strict_keys: Option<bool>,
    /// Keys of eval files that skillgate should ignore without a warning.
    #[arg(skip)]
    pub ignore_keys: Vec<String>,
    #[arg(skip)]
    pub budgets: Budgets,
    #[command(flatten)]
    pub judge: JudgeRules,
    #[arg(skip)]
    pub lint: LintRules,
    /// Where evals are kept outside their skills' folders. This works only in a project's skillgate.yaml.
    // The search for a pack's evals reads this key itself, from every skillgate.yaml above the pack.
    #[arg(skip)]
    #[serde(skip_serializing)]
    #[schemars(with = "Option<Vec<eval_paths::WrittenEvalPath>>")]
    pub evals: Option<serde::de::IgnoredAny>,
}

impl Settings {
    /// Reads a layer from a file, and reports its errors to `source`.
    pub fn read(source: &mut Source, node: &Node) -> Settings {
        let node = &shapes::without_wrong_shapes(source, node);
        let settings: Settings = yaml::read(source, node).unwrap_or_default();
        for (key, problem, fix) in settings.invalid_values() {
            source.error("setting", &node.get(key).unwrap_or(node).span, format!("`{key}` {problem}"), fix);
        }
        settings.judge.check(source);
        settings.lint.check(source);
        EvalPath::read_all(source, node);
        settings
    }

    /// Checks a layer that came from flags and the environment.
    pub fn check_flags(&self) -> Result<()> {
        match self.invalid_values().into_iter().next() {
            Some((key, problem, fix)) => {
                Err(Error::invalid(format!("--{} {problem}", key.replace('_', "-"))).hint(fix))
            }
            None => Ok(()),
        }
    }

    /// Each invalid setting: its key, what is wrong, and the fix.
    fn invalid_values(&self) -> Vec<(&'static str, String, &'static str)> {
        let mut invalid = Vec::new();
        for (key, rate) in [
            ("threshold", self.threshold),
            ("min_pass_rate", self.min_pass_rate),
            ("max_flaky_rate", self.max_flaky_rate),
        ] {
            if let Some(rate) = rate.filter(|rate| !is_share(*rate)) {
                invalid.push((key, format!("must be from 0 to 1, not {rate}"), "write 80% as 0.8"));
            }
        }
        for (key, number, max) in [
            ("runs", self.runs.map(u64::from), MAX_RUNS.into()),
            ("jobs", self.jobs.map(u64::from), MAX_JOBS.into()),
            ("timeout", self.timeout, MAX_SECONDS),
            ("time_limit", self.time_limit, MAX_SECONDS),
        ] {
            if let Some(number) = number.filter(|number| !(1..=max).contains(number)) {
                invalid.push((
                    key,
                    format!("must be from 1 to {max}, not {number}"),
                    "choose a number in that range",
                ));
            }
        }
        if self.confirm() > MAX_CONFIRM || !self.confirm().is_multiple_of(2) {
            let problem = format!("must be an even number from 0 to {MAX_CONFIRM}, not {}", self.confirm());
            invalid.push((
                "confirm",
                problem,
                "use 4 for max packs; with the first trial the total is odd, so there is no tie",
            ));
        } else if self.confirm() > 0 && self.runs() > 1 {
            let problem = format!("cannot be used with {} runs of each case", self.runs());
            invalid.push((
                "confirm",
                problem,
                "use only one of them: `confirm` repeats a case that fails, and `runs` repeats every case",
            ));
        }
        for (key, amount) in [("max_spend_usd", self.max_spend_usd), ("evidence_days", self.evidence_days)] {
            if let Some(amount) = amount.filter(|amount| !(amount.is_finite() && *amount >= 0.0)) {
                invalid.push((key, format!("must be 0 or more, not {amount}"), "write a number such as 5"));
            }
        }
        if self.budgets.has_zero() {
            invalid.push(("budgets", "must be 1 or more".to_owned(), "for no limit, remove the budget"));
        }
        for (problem, fix) in self.env.iter().filter_map(|name| listed_fault(name)) {
            invalid.push(("env", problem, fix));
        }
        invalid
    }

    /// Fills the settings that this layer does not have from `below`.
    pub fn or(self, below: &Settings) -> Settings {
        let (runs, confirm) = self.repeats();
        let (runs_below, confirm_below) = below.repeats();
        let below = below.clone();
        Settings {
            harness: self.harness.or(below.harness),
            model: self.model.or(below.model),
            reasoning_effort: self.reasoning_effort.or(below.reasoning_effort),
            timeout: self.timeout.or(below.timeout),
            sandbox: self.sandbox.or(below.sandbox),
            network: self.network.or(below.network),
            env: [below.env, self.env].concat(),
            activation: self.activation.or(below.activation),
            command: self.command.or(below.command),
            command_version: self.command_version.or(below.command_version),
            user_harness: self.user_harness.or(below.user_harness),
            user_model: self.user_model.or(below.user_model),
            confirm: confirm.or(confirm_below),
            runs: runs.or(runs_below),
            threshold: self.threshold.or(below.threshold),
            min_pass_rate: self.min_pass_rate.or(below.min_pass_rate),
            max_flaky_rate: self.max_flaky_rate.or(below.max_flaky_rate),
            seed: self.seed.or(below.seed),
            jobs: self.jobs.or(below.jobs),
            max_spend_usd: self.max_spend_usd.or(below.max_spend_usd),
            max_tokens: self.max_tokens.or(below.max_tokens),
            time_limit: self.time_limit.or(below.time_limit),
            evidence_days: self.evidence_days.or(below.evidence_days),
            subagents: self.subagents.or(below.subagents),
            plugin: self.plugin.or(below.plugin),
            plugin_hooks: self.plugin_hooks.or(below.plugin_hooks),
            plugin_servers: self.plugin_servers.or(below.plugin_servers),
            strict_keys: self.strict_keys.or(below.strict_keys),
            ignore_keys: [below.ignore_keys, self.ignore_keys].concat(),
            budgets: self.budgets.or(below.budgets),
            judge: self.judge.or(below.judge),
            lint: self.lint.or(below.lint),
            evals: None,
        }
    }

    /// `runs` and `confirm` do not combine, so a layer that turns one on turns the other off.
    fn repeats(&self) -> (Option<u32>, Option<u32>) {
        let runs = self.runs.or((self.confirm() > 0).then_some(1));
        let confirm = self.confirm.or((self.runs() > 1).then_some(0));
        (runs, confirm)
    }

    pub fn confirm(&self) -> u32 {
        self.confirm.unwrap_or(0)
    }

    /// The names under `ignore_keys`, each once and in one spelling.
    pub fn ignored_keys(&self) -> std::collections::BTreeSet<String> {
        self.ignore_keys.iter().map(|key| crate::text::plain(key)).collect()
    }

    pub fn runs(&self) -> u32 {
        self.runs.unwrap_or(1)
    }

    pub fn threshold(&self) -> f64 {
        self.threshold.unwrap_or(1.0)
    }

    pub fn floor(&self) -> f64 {
        self.min_pass_rate.unwrap_or(self.threshold())
    }

    pub fn jobs(&self) -> usize {
        self.jobs.unwrap_or(4) as usize
    }

    pub fn evidence_days(&self) -> f64 {
        self.evidence_days.unwrap_or(7.0)
    }

    pub fn timeout(&self) -> u64 {
        self.timeout.unwrap_or(300)
    }
}

pub fn is_share(number: f64) -> bool {
    (0.0..=1.0).contains(&number)
}

pub fn is_timeout(seconds: u64) -> bool {
    (1..=MAX_SECONDS).contains(&seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_that_turns_on_runs_or_confirm_turns_off_the_other() {
        let layer = |(runs, confirm)| Settings { confirm, runs, ..Settings::default() };
        for (upper, lower, expected) in [
            ((Some(3), None), (None, Some(4)), (3, 0)),
            ((None, Some(4)), (Some(3), None), (1, 4)),
            ((Some(1), None), (None, Some(4)), (1, 4)),
            ((None, None), (Some(3), None), (3, 0)),
        ] {
            let merged = layer(upper).or(&layer(lower));
            assert_eq!((merged.runs(), merged.confirm()), expected, "{upper:?} over {lower:?}");
        }
    }
}
