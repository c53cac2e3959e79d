//! Asks the judge about a trial, and turns its answers into findings.
//!
//! The judge chooses among options and writes no prose, so its probabilities show when to ask again. It gives
//! no reasons, so a report quotes the evidence instead.

pub mod ballot;
mod calls;
pub mod chat;
mod client;
mod conversation;
mod explanation;
mod fault;
mod guard;
mod picture;
mod probe;
mod reply;
mod request;
mod state;
mod text_model;
mod thinking;
mod unreadable;
mod vote;

use std::sync::OnceLock;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::agent::Agents;
use crate::config::Provider;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::Case;
use crate::record::{self, Evidence, Finding, Judgement, Outcome, Vote};
use crate::secrets::{Masked, Secrets};
use crate::settings::{Policy, Question};

use client::Client;
use fault::{Cause, Fault};
#[cfg(any(test, fuzzing))]
pub use reply::Reply;
pub use state::{ContextBudget, State};
pub use text_model::{Prompt, TextModel, Wanted};

/// A question is asked once, and then up to three more times.
pub const MAX_ROUNDS: usize = 4;

pub struct Judge {
    pub first: Provider,
    /// If there is a second judge, it gets the questions that are asked again.
    pub second: Option<Provider>,
    /// One for each provider, since one may need a proxy that the other must not use.
    clients: (Client, Option<Client>),
    /// Keep the provider's own words in errors.
    verbose: bool,
    /// This is set by an error that every later request would get too.
    down: OnceLock<Error>,
}

/// The judge's part of a trial's grade.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grade {
    pub judgement: Judgement,
    pub findings: Vec<Finding>,
    /// Why a blocking question has no answer. Such a grade is never reused.
    pub error: Option<Error>,
}

impl Judge {
    pub async fn new(
        mut first: Provider,
        mut second: Option<Provider>,
        verbose: bool,
        agents: &mut Agents<'_>,
    ) -> Result<Judge> {
        let mut clients = (Client::new(&mut first, agents).await?, None);
        if let Some(second) = &mut second {
            clients.1 = Some(Client::new(second, agents).await?);
        }
        Ok(Judge { first, second, clients, verbose, down: OnceLock::new() })
    }

    /// Why the judge cannot be asked any more, if it cannot.
    pub fn down(&self) -> Option<&Error> {
        self.down.get()
    }

    fn providers(&self) -> impl Iterator<Item = &Provider> {
        [&self.first].into_iter().chain(&self.second)
    }

    pub fn is_uncalibrated(&self) -> bool {
        self.providers().any(Provider::is_uncalibrated)
    }

    /// What the judge is shown of a trial, or why that does not fit its window.
    pub async fn state(
        &self,
        instructions: Option<&str>,
        case: &Case,
        evidence: &Masked<Evidence>,
        policy: &Policy,
        secrets: &Secrets,
    ) -> Result<State> {
        State::build(instructions, case, evidence, &policy.questions, self.budget(), secrets).await
    }

    /// The limits that all its providers can meet.
    pub fn budget(&self) -> ContextBudget {
        let least = |limit: fn(&Provider) -> u64| self.providers().map(limit).min().unwrap_or(0);
        ContextBudget {
            window: least(|provider| provider.window),
            image_bytes: least(|provider| provider.image_bytes),
        }
    }

    /// A digest of all that could change a grade.
    pub fn key(&self, evidence: &Evidence, state: &State, policy: &Policy) -> Result<String> {
        let clients = [&self.clients.0].into_iter().chain(&self.clients.1);
        let mut judges = Vec::new();
        for (provider, client) in self.providers().zip(clients) {
            judges.push((client.identity(provider)?, &provider.model));
        }
        let asked: Vec<_> = policy.questions.iter().map(|question| question.instructions(0)).collect();
        files::digest_of(&("judge", &evidence.id, state, policy, asked, judges))
    }

    /// One request carries all the questions. The blocking ones that come back unsure are asked again.
    pub async fn grade(&self, state: &State, policy: &Policy, evidence: &Evidence) -> Grade {
        let start = Instant::now();
        let mut grade = Grade::default();
        let policy = &self.answerable(state, policy, &mut grade).await;
        let judgement = &mut grade.judgement;
        let mut votes_by_question: Vec<Result<Vec<Vote>>> = vec![Ok(Vec::new()); policy.questions.len()];
        for round in 0..MAX_ROUNDS {
            let is_open = |at: &usize| {
                votes_by_question[*at].as_ref().is_ok_and(|votes| {
                    vote::is_open(&policy.questions[*at], votes, policy, self.first.is_uncalibrated())
                })
            };
            let open: Vec<usize> = (0..votes_by_question.len()).filter(is_open).collect();
            if open.is_empty() {
                break;
            }
            let questions: Vec<&Question> = open.iter().map(|at| &policy.questions[*at]).collect();
            let votes = self.ask(state, &questions, round, judgement).await;
            for (at, vote) in open.into_iter().zip(votes) {
                match (vote, &mut votes_by_question[at]) {
                    (Ok(vote), Ok(votes)) => votes.push(vote),
                    (Err(error), collected) => {
                        judgement.votes.extend(collected.iter().flatten().cloned());
                        *collected = Err(error);
                    }
                    (Ok(_), Err(_)) => {}
                }
            }
        }
        judgement.duration_ms = record::millis(start.elapsed());
        for (question, collected) in policy.questions.iter().zip(votes_by_question) {
            match collected {
                Ok(votes) => grade.count(question, votes, policy, state, evidence),
                Err(error) => grade.miss(question, &error),
            }
        }
        grade
    }

    /// One round. Gives a vote, or the reason for none, for each question.
    pub async fn ask(
        &self,
        state: &State,
        questions: &[&Question],
        round: usize,
        judgement: &mut Judgement,
    ) -> Vec<Result<Vote>> {
        let (provider, client) = match (&self.second, &self.clients.1) {
            (Some(provider), Some(client)) if round > 0 => (provider, client),
            _ => (&self.first, &self.clients.0),
        };
        if let Some(error) = self.down() {
            return vec![Err(error.clone()); questions.len()];
        }
        let report = |fault: &Fault, question: &Question| {
            let error = fault.error(provider, question, self.verbose.then_some(&state.secrets));
            if fault.is_lasting() {
                let _ = self.down.set(error.clone());
            }
            error
        };
        match client.ask(provider, state, questions, round).await {
            Ok(reply) => {
                judgement.usage = judgement.usage.plus(reply.usage());
                judgement.model = judgement.model.take().or(reply.model());
                let read = |(at, question): (usize, &&Question)| {
                    let vote = reply.vote(at, question).map_err(|fault| report(&fault, question))?;
                    Ok(Vote { round: round + 1, judge: provider.label(), ..vote })
                };
                questions.iter().enumerate().map(read).collect()
            }
            // Some providers refuse a whole request because of one question. The others can still be answered.
            Err(fault) if fault.cause == Cause::Refusal && questions.len() > 1 => {
                let mut votes = Vec::new();
                for alone in questions.chunks(1) {
                    votes.extend(Box::pin(self.ask(state, alone, round, judgement)).await);
                }
                votes
            }
            Err(fault) => questions.iter().map(|question| Err(report(&fault, question))).collect(),
        }
    }
}

impl Grade {
    /// The grade of a trial that the judge could not be asked about.
    pub fn missed(policy: &Policy, error: &Error) -> Grade {
        let mut grade = Grade::default();
        for question in &policy.questions {
            grade.miss(question, error);
        }
        grade
    }

    fn miss(&mut self, question: &Question, error: &Error) {
        if question.is_guard() {
            return;
        }
        self.findings.push(explanation::finding(question, Outcome::NotScored, &error.message));
        if question.blocking {
            self.error.get_or_insert_with(|| error.clone());
        }
    }

    fn count(
        &mut self,
        question: &Question,
        votes: Vec<Vote>,
        policy: &Policy,
        state: &State,
        evidence: &Evidence,
    ) {
        let Some(answer) = vote::count(question, &votes, policy) else { return };
        if question.is_guard() {
            return self.guard(question, answer, policy, state, evidence);
        }
        self.findings.push(explanation::explain(
            question,
            &answer,
            &votes,
            policy.on_unsure,
            state,
            evidence,
        ));
        if votes.len() > 1 {
            self.judgement.votes.extend(votes);
        }
        self.judgement.answers.insert(question.id.clone(), answer);
    }
}
