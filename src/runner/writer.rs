//! The model that writes cases for `case suggest` and descriptions for `tune`.

use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::configured_pack::ConfiguredPack;
use super::{Forecast, Totals};
use crate::agent::Agents;
use crate::config::{Config, JudgeRole, Keys, Provider};
use crate::error::{Error, ErrorKind, Result};
use crate::judge::{Prompt, TextModel, Wanted};
use crate::record::{Paid, SCHEMA};
use crate::secrets::Secrets;
use crate::settings::{Harness, Settings};
use crate::{harness, text};

/// The bytes of SKILL.md that a writer is shown.
const MAX_SKILL_TEXT: usize = 48 << 10;
/// A rough figure for English text, which is enough for a forecast.
const BYTES_PER_TOKEN: usize = 4;
const HARNESS_FLAG: &str = "--writer-harness";

#[derive(Debug, Clone, Default, clap::Args)]
pub struct WriterChoice {
    /// The harness that writes: llm, or an agent that can judge [default: the judge, else the agent]
    #[arg(long, value_name = "NAME", hide_possible_values = true)]
    pub writer_harness: Option<Harness>,
    /// The model that writes [default: that harness's usual model]
    #[arg(long, value_name = "MODEL")]
    pub writer_model: Option<String>,
}

pub struct Writer {
    model: TextModel,
    secrets: Secrets,
    /// The source of the limits on spending and time.
    settings: Settings,
}

/// A request for a list.
pub struct WriterTask {
    pub role: &'static str,
    /// What the model is told about the skill.
    pub facts: Value,
    pub request: String,
    /// The name of the list in the reply.
    pub list: &'static str,
    /// The schema of one item.
    pub item: Value,
}

/// What a command that asks a writer would do.
#[derive(Debug, Serialize)]
pub struct WriterForecast {
    pub schema: u32,
    pub dry_run: bool,
    /// Null if none would be asked.
    pub writer: Option<String>,
    /// About how long its one prompt would be.
    pub writer_input_tokens: usize,
    pub notes: Vec<String>,
    /// The most trials that would follow. Null if none would.
    pub trials: Option<Forecast>,
}

impl WriterForecast {
    pub fn without_writer(trials: Option<Forecast>) -> WriterForecast {
        WriterForecast {
            schema: SCHEMA,
            dry_run: true,
            writer: None,
            writer_input_tokens: 0,
            notes: Vec::new(),
            trials,
        }
    }
}

impl Writer {
    /// The one that is asked for, or else a judge that writes text, or else the agent of the pack.
    pub async fn choose(
        config: &Config,
        configured: &ConfiguredPack,
        flags: &Settings,
        choice: &WriterChoice,
    ) -> Result<Writer> {
        flags.check_flags()?;
        if flags.harness == Some(Harness::Script) {
            return Err(Error::invalid("this command needs a model, and an offline run has none")
                .hint("leave out --offline and --harness script"));
        }
        let keys = Keys::load(config)?;
        let settings = flags.clone().or(&configured.settings);
        let judge = Provider::load(config, &keys, JudgeRole::First)?.filter(Provider::is_uncalibrated);
        if choice.writer_harness.is_none() {
            judge.iter().try_for_each(Provider::check_key)?;
        }
        let wanted = Wanted {
            harness: choice.writer_harness,
            model: choice.writer_model.clone(),
            flag: HARNESS_FLAG,
            judge: judge.as_ref(),
            under_test: settings.harness.unwrap_or_default(),
            model_under_test: settings.model.clone(),
        };
        let mut agents = Agents::new(config, &keys);
        let model = Box::pin(TextModel::choose(wanted, &mut agents)).await.map_err(unavailable)?;
        Ok(Writer { model, secrets: keys.secrets(), settings })
    }

    pub fn label(&self) -> &str {
        &self.model.label
    }

    /// SKILL.md as a writer sees it. It is masked before it is shortened, because half a key could not be
    /// found.
    pub fn skill_text(&self, configured: &ConfiguredPack) -> String {
        text::shorten(&self.secrets.mask(&configured.pack.skill.text), MAX_SKILL_TEXT).into_owned()
    }

    /// The start of a text on one line, masked likewise.
    pub fn excerpt(&self, whole: &str, limit: usize) -> String {
        text::one_line(&self.secrets.mask(whole), limit)
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn forecast(&self, task: &WriterTask, trials: Option<Forecast>) -> WriterForecast {
        let bytes = task.role.len() + self.prompt(task).len();
        WriterForecast {
            writer: Some(self.label().to_owned()),
            writer_input_tokens: bytes / BYTES_PER_TOKEN,
            ..WriterForecast::without_writer(trials)
        }
    }

    /// The items of the reply, masked and not yet checked. What it used is added to `totals` in any case.
    pub async fn ask(
        &self,
        task: &WriterTask,
        totals: &mut Totals,
        cancel: &CancellationToken,
    ) -> Result<Vec<Value>> {
        if let Some((kind, limit)) = totals.limit_reached(&self.settings) {
            let message = format!("the writer was not asked: the {limit} was reached");
            return Err(Error::new(kind, message).hint("raise the limit"));
        }
        let list = task.list;
        let schema = serde_json::json!({
            "type": "object",
            "properties": {list: {"type": "array", "items": task.item}},
            "required": [list],
            "additionalProperties": false,
        });
        let text = self.prompt(task);
        let prompt = Prompt { role: task.role, text: &text, schema: &schema };
        let Some((reply, usage)) = cancel.run_until_cancelled(Box::pin(self.model.write(&prompt))).await
        else {
            return Err(Error::new(
                ErrorKind::Cancelled,
                "the command was stopped before the writer answered",
            ));
        };
        totals.writer_spent = totals.writer_spent.plus(Paid::of(usage));
        let reply = reply.map_err(|fault| self.unusable(&TextModel::explain(&fault, &self.secrets)))?;
        let Some(mut reply) = last_object_with(list, &reply) else {
            return Err(self.unusable(&format!("it is not a JSON object with a list of {list}")));
        };
        self.secrets.mask_value(&mut reply);
        match reply[list].as_array() {
            Some(items) if !items.is_empty() => Ok(items.clone()),
            _ => Err(self.unusable(&format!("it lists no {list}"))),
        }
    }

    /// The error for a reply that cannot be used.
    pub fn unusable(&self, cause: &str) -> Error {
        let message = format!("the writer ({}) gave no usable reply: {cause}", self.label());
        Error::new(ErrorKind::AgentUnavailable, message)
            .hint("run this again, or choose another model with --writer-harness and --writer-model")
            .ui_hint("try again, or choose another model under “Written by” and “Its model”")
    }

    fn prompt(&self, task: &WriterTask) -> String {
        let mut facts = task.facts.clone();
        self.secrets.mask_value(&mut facts);
        // As JSON the facts are one line, so nothing in them can be mistaken for our instructions.
        format!("{facts}\n\n{}", task.request)
    }
}

/// The last object in a reply that has this list. Unlike a judge's answer it may be surrounded by text, because
/// it decides no verdict and each item is checked. The last is taken, because a model may think aloud first.
fn last_object_with(list: &str, reply: &str) -> Option<Value> {
    reply.rmatch_indices('{').find_map(|(start, _)| {
        let object = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>().next()?.ok()?;
        object[list].is_array().then_some(object)
    })
}

/// The error for a writer that cannot be asked, with a next step that works for a writer.
fn unavailable(mut error: Error) -> Error {
    // The usual hint for a missing agent advises an offline run, which has no writer.
    if error.kind == ErrorKind::JudgeUnavailable {
        let install = harness::judges().next().map_or("", |agent| agent.install_command);
        let step = format!("install an agent (`{install}`) and sign in with `skillgate login`");
        error = error
            .hint(format!("{step}, or use a model's server with {HARNESS_FLAG} llm"))
            .ui_hint(format!("{step}, or choose llm under “Written by”"));
    } else if error.hint.as_ref().is_some_and(|hint| hint.contains(HARNESS_FLAG)) {
        error = error.ui_hint("choose another writer under “Written by”");
    }
    let message = format!("no model is available as the writer: {}", error.message);
    Error { kind: ErrorKind::AgentUnavailable, message, ..error }
}
