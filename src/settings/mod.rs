//! The settings that flags, the environment, a pack and skillgate.yaml can each give.

mod eval_paths;
mod extra;
mod lint;
mod questions;
mod rules;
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
pub use questions::{Choice, Form, GUARD, MAX_QUESTIONS, Question, Twist};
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

/// Whether a skill is staged in its plugin. With `auto`, it is if SKILL.md uses a part of that plugin.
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

/// Limits that fail a trial which goes past them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budgets {
    /// The agent's input and output tokens, cached ones included.
    pub tokens_total: Option<u64>,
    /// Tool calls.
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

/// One layer of settings. What it leaves out comes from the layer below.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What runs the cases [default: auto, the first agent that is signed in]
    #[arg(long, env = "SKILLGATE_HARNESS", value_name = "NAME", help_heading = "Agent")]
    pub harness: Option<Harness>,
    /// The agent's model [default: the agent's own]
    #[arg(long, env = "SKILLGATE_MODEL", help_heading = "Agent")]
    pub model: Option<String>,
    /// How hard the model thinks, such as low or high [default: the agent's own]
    #[arg(long, env = "SKILLGATE_REASONING_EFFORT", value_name = "LEVEL", help_heading = "Agent")]
    pub reasoning_effort: Option<String>,
    /// Seconds that one trial may take [default: 300]
    #[arg(long, env = "SKILLGATE_TASK_TIMEOUT_SEC", value_name = "SECONDS", help_heading = "Agent")]
    pub timeout: Option<u64>,
    /// Use the agent's own sandbox [default: auto, where it works]
    #[arg(long, env = "SKILLGATE_SANDBOX", value_name = "WHEN", help_heading = "Agent")]
    pub sandbox: Option<Sandbox>,
    /// Let sandboxed commands reach the network [default: false]
    #[arg(long, env = "SKILLGATE_NETWORK", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(help_heading = "Agent")]
    pub network: Option<bool>,
    /// A variable to pass on to the agent (repeatable)
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub env: Vec<String>,
    /// Wait for the agent to pick the skill, or invoke it by name [default: observed]
    #[arg(long, env = "SKILLGATE_ACTIVATION", value_name = "HOW", help_heading = "Agent")]
    pub activation: Option<Activation>,
    /// The program that the command harness runs
    #[arg(long, env = "SKILLGATE_COMMAND", help_heading = "Agent")]
    pub command: Option<String>,
    /// That program's version, which lets its trials be reused
    #[arg(long, env = "SKILLGATE_COMMAND_VERSION", value_name = "TEXT", help_heading = "Agent")]
    pub command_version: Option<String>,
    /// What plays a simulated user: llm, or an agent that can judge [default: the judge, else the agent]
    #[arg(
        long,
        env = "SKILLGATE_USER_HARNESS",
        value_name = "NAME",
        hide_possible_values = true,
        help_heading = "Agent"
    )]
    pub user_harness: Option<Harness>,
    /// The model that plays a simulated user [default: the usual one of what plays the user]
    #[arg(long, env = "SKILLGATE_USER_MODEL", value_name = "MODEL", help_heading = "Agent")]
    pub user_model: Option<String>,
    /// Extra trials for a case that fails, such as 4; the majority decides [default: 0]
    #[arg(long, env = "SKILLGATE_CONFIRM", value_name = "N", help_heading = "Repeats")]
    pub confirm: Option<u32>,
    /// Trials of each case, up to 1,000 [default: 1]
    #[arg(long, env = "SKILLGATE_RUNS", value_name = "N", help_heading = "Repeats")]
    pub runs: Option<u32>,
    /// The overall pass rate that green needs [default: 1]
    #[arg(long, env = "SKILLGATE_THRESHOLD", value_name = "RATE", help_heading = "Repeats")]
    pub threshold: Option<f64>,
    /// The pass rate needed of each case without a floor of its own [default: the threshold]
    #[arg(long, env = "SKILLGATE_MIN_PASS_RATE", value_name = "RATE", help_heading = "Repeats")]
    pub min_pass_rate: Option<f64>,
    /// The largest share of cases that may both pass and fail
    #[arg(long, env = "SKILLGATE_MAX_FLAKY_RATE", value_name = "RATE", help_heading = "Repeats")]
    pub max_flaky_rate: Option<f64>,
    /// The seed for the script and command harnesses [default: 0]
    #[arg(long, env = "SKILLGATE_SEED", value_name = "N", help_heading = "Repeats")]
    pub seed: Option<u64>,
    /// Trials at a time, up to 256 [default: 4]
    #[arg(long, short, env = "SKILLGATE_JOBS", value_name = "N", help_heading = "Spending")]
    pub jobs: Option<u32>,
    /// Start no more trials once this much has been spent
    #[arg(long, env = "SKILLGATE_MAX_SPEND_USD", value_name = "USD", help_heading = "Spending")]
    pub max_spend_usd: Option<f64>,
    /// Start no more trials once the agent and the judge have used this many tokens
    #[arg(long, env = "SKILLGATE_MAX_TOKENS", value_name = "N", help_heading = "Spending")]
    pub max_tokens: Option<u64>,
    /// Start no more trials after this many seconds
    #[arg(long, env = "SKILLGATE_TIME_LIMIT", value_name = "SECONDS", help_heading = "Spending")]
    pub time_limit: Option<u64>,
    /// Days for which evidence is reused [default: 7]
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
    /// Keys of eval files that skillgate does not read, and that ask for nothing.
    #[arg(skip)]
    pub ignore_keys: Vec<String>,
    #[arg(skip)]
    pub budgets: Budgets,
    #[command(flatten)]
    pub judge: JudgeRules,
    #[arg(skip)]
    pub lint: LintRules,
    /// Where evals are kept outside their skills' folders. Only a project's skillgate.yaml takes this.
    // Finding a pack's evals reads it, from every skillgate.yaml above the pack.
    #[arg(skip)]
    #[serde(skip_serializing)]
    #[schemars(with = "Option<Vec<eval_paths::WrittenEvalPath>>")]
    pub evals: Option<serde::de::IgnoredAny>,
}

impl Settings {
    /// Reads a layer from a file, reporting its faults to `source`.
    pub fn read(source: &mut Source, node: &Node) -> Settings {
        let mut node = node.clone();
        if let Some(values) = node.get("env").and_then(|env| env.items().iter().find(|item| item.is_map())) {
            let fix = "list names here, such as `[GH_TOKEN]`; values go under `env` in a pack's cases.yaml";
            source.error("wrong-type", &values.span, "`env` takes no values in this file", fix);
            node = node.split(&["env"]).1;
        }
        let node = &node;
        let settings: Settings = yaml::read(source, node).unwrap_or_default();
        for (key, fault, fix) in settings.faults() {
            source.error("setting", &node.get(key).unwrap_or(node).span, format!("`{key}` {fault}"), fix);
        }
        settings.judge.check(source);
        settings.lint.check(source);
        EvalPath::read_all(source, node);
        settings
    }

    /// Checks a layer that came from flags and the environment.
    pub fn check_flags(&self) -> Result<()> {
        match self.faults().into_iter().next() {
            Some((key, fault, fix)) => {
                Err(Error::invalid(format!("--{} {fault}", key.replace('_', "-"))).hint(fix))
            }
            None => Ok(()),
        }
    }

    /// Each setting at fault, with what is wrong and the fix.
    fn faults(&self) -> Vec<(&'static str, String, &'static str)> {
        let mut faults = Vec::new();
        for (key, rate) in [
            ("threshold", self.threshold),
            ("min_pass_rate", self.min_pass_rate),
            ("max_flaky_rate", self.max_flaky_rate),
        ] {
            if let Some(rate) = rate.filter(|rate| !is_share(*rate)) {
                faults.push((key, format!("must be from 0 to 1, not {rate}"), "write 80% as 0.8"));
            }
        }
        for (key, number, most) in [
            ("runs", self.runs.map(u64::from), MAX_RUNS.into()),
            ("jobs", self.jobs.map(u64::from), MAX_JOBS.into()),
            ("timeout", self.timeout, MAX_SECONDS),
            ("time_limit", self.time_limit, MAX_SECONDS),
        ] {
            if let Some(number) = number.filter(|number| !(1..=most).contains(number)) {
                faults.push((
                    key,
                    format!("must be from 1 to {most}, not {number}"),
                    "choose a number in that range",
                ));
            }
        }
        if self.confirm() > MAX_CONFIRM || !self.confirm().is_multiple_of(2) {
            let fault = format!("must be an even number from 0 to {MAX_CONFIRM}, not {}", self.confirm());
            faults.push(("confirm", fault, "4 suits most packs; with the first trial, there can be no tie"));
        } else if self.confirm() > 0 && self.runs() > 1 {
            let fault = format!("cannot go with {} runs of each case", self.runs());
            faults.push((
                "confirm",
                fault,
                "keep one: `confirm` repeats a case that fails, and `runs` repeats all",
            ));
        }
        for (key, amount) in [("max_spend_usd", self.max_spend_usd), ("evidence_days", self.evidence_days)] {
            if let Some(amount) = amount.filter(|amount| !(amount.is_finite() && *amount >= 0.0)) {
                faults.push((key, format!("must be 0 or more, not {amount}"), "write a number such as 5"));
            }
        }
        if self.budgets.has_zero() {
            faults.push(("budgets", "must be 1 or more".to_owned(), "leave a budget out to have none"));
        }
        for (fault, fix) in self.env.iter().filter_map(|name| listed_fault(name)) {
            faults.push(("env", fault, fix));
        }
        faults
    }

    /// This layer laid over another.
    pub fn or(self, below: &Settings) -> Settings {
        let ((runs, confirm), (runs_below, confirm_below)) = (self.repeats(), below.repeats());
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
