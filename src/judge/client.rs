//! The way to one judge. Whatever its kind, a round of questions is one request and one reply.

use super::ballot::Ballot;
use super::chat::Chat;
use super::fault::Fault;
use super::wire::Reply;
use super::{State, wire};
use crate::config::{Provider, Wire};
use crate::error::{ErrorKind, Result};
use crate::http;
use crate::settings::Question;

pub enum Client {
    Decision(http::Client),
    Chat(Chat),
}

impl Client {
    pub fn new(provider: &Provider) -> Result<Client> {
        let (url, key) = (provider.url.clone(), provider.key.as_ref().map(|key| key.value.clone()));
        let http = http::Client::new(url, key, provider.deadline()?, ErrorKind::JudgeUnavailable)?;
        Ok(if provider.wire == Wire::Chat { Client::Chat(Chat::new(http)) } else { Client::Decision(http) })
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
                let reply = http.post(&wire::request(provider, state, questions, round)).await?;
                Reply::new(reply, provider, state)
            }
            Client::Chat(chat) => {
                let ballot = Ballot::new(state, questions, round);
                chat.ask(provider.model.as_deref(), &ballot).await?.whole(state, true)
            }
        }
    }
}
