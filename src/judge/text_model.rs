//! A model that writes text, asked for one structured reply. It is reached as the `chat` and `agent` judges are.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::chat::{self, Chat};
use super::fault::{Cause, Fault};
use super::{ballot, client};
use crate::agent::{Agents, AnsweringAgent, Llm, Query};
use crate::config::{Provider, Wire};
use crate::error::{Error, ErrorKind, Result};
use crate::harness::{Ability, Harness};
use crate::record::Usage;
use crate::secrets::Secrets;
use crate::{files, http};

/// How long one reply may take, unless a judge's settings give a deadline.
const DEADLINE: Duration = Duration::from_mins(3);

pub struct TextModel {
    /// The model's name in messages.
    pub label: String,
    /// A digest of all that could change its replies.
    pub identity: String,
    connection: Connection,
}

enum Connection {
    Chat(Chat, Option<String>),
    Agent(Box<AnsweringAgent>, Duration),
}

/// What the model is asked. All of it must be masked.
pub struct Prompt<'a> {
    /// Its instructions.
    pub role: &'a str,
    pub text: &'a str,
    /// The schema of a JSON object. Some servers accept it only if every field is required and no other is
    /// allowed.
    pub schema: &'a Value,
}

/// What decides which model writes.
pub struct Wanted<'a> {
    /// What the user named, if anything.
    pub harness: Option<Harness>,
    pub model: Option<String>,
    /// The flag that gives `harness`, for a hint.
    pub flag: &'static str,
    pub judge: Option<&'a Provider>,
    pub under_test: Harness,
    pub model_under_test: Option<String>,
}

impl TextModel {
    /// Chooses the model that the user named, or else a judge that writes text, or else the harness under
    /// test.
    pub async fn choose(wanted: Wanted<'_>, agents: &mut Agents<'_>) -> Result<TextModel> {
        let Wanted { harness, model, flag, judge, under_test, model_under_test } = wanted;
        let named = harness.filter(|harness| *harness != Harness::Auto);
        if let (None, Some(judge)) = (named, judge)
            && let Some(model) = TextModel::of_judge(judge, model.clone(), agents).await?
        {
            return Ok(model);
        }
        match named.unwrap_or(under_test) {
            Harness::Auto => TextModel::agent(agents, None, model).await,
            Harness::Llm => {
                let (url, key) = Llm::server(agents.keys)?;
                let usual = crate::config::variable("LLM_MODEL");
                let of_agent = if under_test == Harness::Llm { model_under_test } else { None };
                TextModel::chat(url, key, model.or(usual).or(of_agent))
            }
            harness if harness.has(Ability::Judge) => TextModel::agent(agents, Some(harness), model).await,
            harness => Err(Error::invalid(format!(
                "the {} harness cannot write text, and no judge that writes text is selected",
                harness.name()
            ))
            .hint(format!(
                "pass {flag} with llm, {}, or select the judge `agent` or `chat`",
                crate::harness::names_with(Ability::Judge)
            ))),
        }
    }

    /// What went wrong in [`TextModel::ask`], masked and on one line.
    pub fn explain(fault: &Fault, secrets: &Secrets) -> String {
        // A server that refuses a key may quote a part of it.
        if fault.cause == Cause::BadKey {
            return "its key was refused".to_owned();
        }
        crate::text::one_line(&secrets.mask(&fault.upstream), 300)
    }

    /// The judge's model, or `model` at the judge's provider. `None` for a decision model, which writes no
    /// text.
    pub async fn of_judge(
        provider: &Provider,
        model: Option<String>,
        agents: &mut Agents<'_>,
    ) -> Result<Option<TextModel>> {
        let (model, deadline) = (model.or(provider.model.clone()), provider.deadline()?);
        let key = provider.key.as_ref().map(|key| key.value.clone());
        match (provider.wire, provider.url.clone()) {
            (Wire::Agent, _) => {
                TextModel::agent_within(agents, provider.agent, model, deadline).await.map(Some)
            }
            (Wire::Chat, Some(url)) => TextModel::chat_within(url, key, model, deadline).map(Some),
            (Wire::Chat | Wire::SystemOne | Wire::Decisions, _) => Ok(None),
        }
    }

    /// An agent without its tools. Without a name, it is the first that can be asked and is signed in.
    pub async fn agent(
        agents: &mut Agents<'_>,
        named: Option<Harness>,
        model: Option<String>,
    ) -> Result<TextModel> {
        TextModel::agent_within(agents, named, model, DEADLINE).await
    }

    /// An OpenAI-compatible server. `url` is that of its chat completions.
    pub fn chat(url: reqwest::Url, key: Option<String>, model: Option<String>) -> Result<TextModel> {
        TextModel::chat_within(url, key, model, DEADLINE)
    }

    async fn agent_within(
        agents: &mut Agents<'_>,
        named: Option<Harness>,
        model: Option<String>,
        deadline: Duration,
    ) -> Result<TextModel> {
        let agent = AnsweringAgent::new(agents, named, model.clone()).await?;
        Ok(TextModel {
            label: label(agent.harness().name(), model.as_deref()),
            identity: files::digest_of(&(agent.fingerprint()?, model))?,
            connection: Connection::Agent(Box::new(agent), deadline),
        })
    }

    fn chat_within(
        url: reqwest::Url,
        key: Option<String>,
        model: Option<String>,
        deadline: Duration,
    ) -> Result<TextModel> {
        let address = http::shown(&url);
        let http = http::Client::new(url, key, deadline, ErrorKind::AgentUnavailable)?;
        Ok(TextModel {
            label: label(&address, model.as_deref()),
            identity: files::digest_of(&(&address, &model))?,
            connection: Connection::Chat(Chat::new(http), model),
        })
    }

    /// Returns the reply, and the usage even if the reply cannot be used. The text of an error is not masked.
    pub async fn ask<T: DeserializeOwned>(&self, prompt: &Prompt<'_>) -> (Result<T, Fault>, Usage) {
        let (written, usage) = self.write(prompt).await;
        (written.and_then(|written| read(prompt.text, &written)), usage)
    }

    /// Like [`TextModel::ask`], but returns the reply as the model wrote it, and not masked.
    pub async fn write(&self, prompt: &Prompt<'_>) -> (Result<String, Fault>, Usage) {
        let Prompt { role, text, schema } = *prompt;
        match &self.connection {
            Connection::Chat(server, model) => {
                match server.complete(model.as_deref(), role, text, schema).await {
                    Ok(body) => (chat::whole_text(&body), Usage::of_chat(&body["usage"])),
                    Err(fault) => (Err(fault), Usage::default()),
                }
            }
            Connection::Agent(agent, limit) => {
                match agent.ask(&Query { role, prompt: text, schema, limit: *limit }).await {
                    Ok(said) => (Ok(said.answer), said.usage),
                    Err(outage) => (Err(client::fault(&outage)), Usage::default()),
                }
            }
        }
    }
}

fn label(place: &str, model: Option<&str>) -> String {
    model.map_or_else(|| place.to_owned(), |model| format!("{model} at {place}"))
}

fn read<T: DeserializeOwned>(prompt: &str, written: &str) -> Result<T, Fault> {
    let (object, _) = ballot::object_in(prompt, written)?;
    serde_json::from_str(object)
        .map_err(|cause| Cause::Malformed.because(&format!("it does not match the schema: {cause}")))
}
