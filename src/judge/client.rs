//! The connection to one judge. For every kind of judge, a round of questions is one request and one reply.

use std::time::Duration;

use super::ballot::{self, Ballot};
use super::chat::Chat;
use super::fault::{Cause, Fault};
use super::reply::Reply;
use super::{State, request};
use crate::agent::{Agents, AnsweringAgent, Outage, Query, Recovery};
use crate::config::{Provider, Wire};
use crate::error::{Error, ErrorKind, Result};
use crate::http;
use crate::settings::Question;

pub enum Client {
    Decision(http::Client),
    Chat(Chat),
    /// An agent, and its time limit for one round.
    Agent(Box<AnsweringAgent>, Duration),
}

impl Client {
    /// Notes in `provider` which agent it found, so that reports and votes name it.
    pub async fn new(provider: &mut Provider, agents: &mut Agents<'_>) -> Result<Client> {
        let deadline = provider.deadline()?;
        let Some(url) = provider.url.clone() else {
            let agent = AnsweringAgent::new(agents, provider.agent, provider.model.clone()).await;
            let agent = agent.map_err(|error| Error {
                message: format!("the judge cannot start: {}", error.message),
                ..error
            })?;
            provider.agent = Some(agent.harness());
            return Ok(Client::Agent(Box::new(agent), deadline));
        };
        let key = provider.key.as_ref().map(|key| key.value.clone());
        let http = http::Client::new(url, key, deadline, ErrorKind::JudgeUnavailable)?;
        Ok(if provider.wire == Wire::Chat { Client::Chat(Chat::new(http)) } else { Client::Decision(http) })
    }

    /// Together with the model, this tells the judge's stored grades from those of another judge.
    pub fn identity(&self, provider: &Provider) -> Result<String> {
        match self {
            Client::Agent(agent, _) => agent.fingerprint(),
            _ => Ok(provider.address()),
        }
    }

    pub async fn ask(
        &self,
        provider: &Provider,
        state: &State,
        questions: &[&Question],
        round: usize,
    ) -> Result<Reply, Fault> {
        match self {
            Client::Decision(http) => {
                let reply = http.post(&request::body(provider, state, questions, round)).await?;
                Reply::new(reply, provider, state)
            }
            Client::Chat(chat) => {
                let ballot = Ballot::new(state, questions, round);
                chat.ask(provider.model.as_deref(), &ballot).await?.whole(state, provider.may_cut())
            }
            Client::Agent(agent, limit) => {
                let ballot = Ballot::new(state, questions, round);
                let Ballot { prompt, schema, .. } = &ballot;
                let query = Query { role: ballot::ROLE, prompt, schema, limit: *limit };
                let said = agent.ask(&query).await.map_err(|outage| fault(&outage))?;
                Ok(Reply::by_name(ballot.answers(&said.answer)?, said.model.as_deref(), said.usage))
            }
        }
    }
}

pub(super) fn fault(outage: &Outage) -> Fault {
    if outage.error.kind == ErrorKind::Timeout {
        return Cause::Slow.because(&outage.error.message);
    }
    let cause = match outage.recovery {
        Recovery::Stop => Cause::Rejected,
        Recovery::Retry => Cause::Busy,
        Recovery::Continue => Cause::Malformed,
    };
    cause.because(&outage.error.message)
}
