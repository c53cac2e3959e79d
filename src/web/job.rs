//! Runs and comparisons that continue after the request that started them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use tokio_util::sync::CancellationToken;

use super::form::{ById, Query, link};
use super::{App, Shared, lock};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, Event, Library, Outcome};
use crate::report::html::PageContent;
use crate::report::html::parts::{self, ErrorView, Look};
use crate::runner::{Observer, Plan};
use crate::text;

/// With more trials than this, the page lists only the running ones and up to this many that did not pass.
const MAX_ROWS: usize = 100;

const WAITING: Look = Look { class: "idle", sign: "·", word: "waiting" };
const RUNNING: Look = Look { class: "busy", sign: "", word: "running" };

#[derive(Default)]
pub struct Jobs {
    all: Mutex<Vec<Arc<BackgroundRun>>>,
    /// The running job holds this lock. Only one job runs at a time, so that a double click never pays twice.
    turn: Arc<tokio::sync::Mutex<()>>,
}

pub struct BackgroundRun {
    pub id: String,
    pub title: String,
    /// The page that started it.
    back: String,
    started: Instant,
    pub cancel: CancellationToken,
    trials: Mutex<Trials>,
    end: OnceLock<Result<End>>,
}

pub enum End {
    /// The result is stored. This is the address of its page.
    Stored(String),
    /// The result could not be stored, so it is shown from memory.
    Unstored(PageContent),
    /// The markup of a result that is never stored.
    Shown(String),
}

#[derive(Default)]
struct Trials {
    rows: Vec<Row>,
    by_name: HashMap<String, usize>,
}

#[derive(Clone)]
struct Row {
    name: String,
    look: Look,
    outcome: Option<Outcome>,
    remark: String,
}

impl Trials {
    fn shown(&self) -> Vec<Row> {
        if self.rows.len() <= MAX_ROWS {
            return self.rows.clone();
        }
        let running = self.rows.iter().filter(|row| row.look.word == RUNNING.word);
        let has_problem = |row: &&Row| matches!(row.outcome, Some(Outcome::Failed | Outcome::NotScored));
        running.chain(self.rows.iter().filter(has_problem).take(MAX_ROWS)).cloned().collect()
    }

    /// "3 running, 40 passed, 2 failed, 75 waiting"
    fn tally(&self) -> String {
        let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::NotScored, Outcome::Skipped].map(Look::of);
        let mut parts = Vec::new();
        for look in [RUNNING].into_iter().chain(outcomes).chain([Look::DROPPED, WAITING]) {
            let count = self.rows.iter().filter(|row| row.look.word == look.word).count();
            if count > 0 {
                parts.push(format!("{count} {}", look.word));
            }
        }
        parts.join(", ")
    }
}

impl Jobs {
    pub fn running(&self) -> Option<Arc<BackgroundRun>> {
        lock(&self.all).last().filter(|job| job.end.get().is_none()).cloned()
    }

    pub async fn ended(&self) {
        drop(self.turn.lock().await);
    }

    fn find(&self, id: &str) -> Result<Arc<BackgroundRun>> {
        let job = lock(&self.all).iter().find(|job| job.id == id).cloned();
        job.ok_or_else(|| {
            Error::invalid("that run is not in progress").hint("the History page lists the finished runs")
        })
    }
}

pub fn another_is_running() -> Error {
    Error::invalid("another run is in progress").hint("wait for it to end, or cancel it")
}

impl App {
    /// Starts `work`, and redirects to the page that shows its progress.
    pub fn start<F>(
        &self,
        title: String,
        back: String,
        work: impl FnOnce(Arc<BackgroundRun>) -> F,
    ) -> Response
    where
        F: Future<Output = Result<End>> + Send + 'static,
    {
        let Ok(turn) = Arc::clone(&self.jobs.turn).try_lock_owned() else {
            return self.redirect_with_notice(
                Err(another_is_running()),
                &self.jobs.running().map_or(back, |job| job.link()),
            );
        };
        let job = Arc::new(BackgroundRun {
            id: record::new_id(),
            title,
            back,
            started: Instant::now(),
            cancel: self.stop.child_token(),
            trials: Mutex::default(),
            end: OnceLock::new(),
        });
        lock(&self.jobs.all).push(Arc::clone(&job));
        let (link, working) = (job.link(), tokio::spawn(work(Arc::clone(&job))));
        tokio::spawn(async move {
            let end = working.await.unwrap_or_else(|panic| Err(Error::bug(panic.to_string())));
            let _ = job.end.set(end);
            drop(turn);
        });
        Redirect::to(&link).into_response()
    }
}

impl BackgroundRun {
    pub fn link(&self) -> String {
        link("job", "id", &self.id)
    }

    /// Makes a plan and runs it, until it ends or is cancelled.
    pub async fn run(
        self: Arc<BackgroundRun>,
        app: &App,
        planning: impl Future<Output = Result<Plan>>,
    ) -> Result<Library> {
        let plan = self.prepare(planning).await?;
        Ok(plan.run(&app.config, self.observer(), &self.cancel).await)
    }

    /// Runs a step that spends nothing, and stops it at once if the job is cancelled.
    pub async fn prepare<T>(&self, preparing: impl Future<Output = Result<T>>) -> Result<T> {
        let prepared = self.cancel.run_until_cancelled(preparing).await;
        prepared.ok_or_else(|| Error::new(ErrorKind::Cancelled, "the run was cancelled before it started"))?
    }

    /// Keeps the page up to date.
    pub fn observer(self: &Arc<BackgroundRun>) -> Observer {
        let job = Arc::clone(self);
        Arc::new(move |event| job.observe(&event))
    }

    fn observe(&self, event: &Event) {
        let mut trials = lock(&self.trials);
        let (name, look, outcome, remark) = match *event {
            Event::Planned { names } => {
                for name in names {
                    let at = trials.rows.len();
                    trials.by_name.insert(name.clone(), at);
                    trials.rows.push(Row {
                        name: name.clone(),
                        look: WAITING,
                        outcome: None,
                        remark: String::new(),
                    });
                }
                return;
            }
            Event::TrialStarted { name } => (name, RUNNING, None, String::new()),
            Event::TrialRetrying { name, cause } => (name, RUNNING, None, format!("retrying: {cause}")),
            Event::TrialFinished { name, trial } if trial.dropped => {
                (name, Look::DROPPED, Some(Outcome::Skipped), "not needed".to_owned())
            }
            Event::TrialFinished { name, trial } => {
                let failure = trial.failures().next().map(|finding| &finding.message);
                let why = failure.or(trial.error.as_ref().map(|error| &error.message));
                let remark = match (why, &trial.evidence) {
                    (Some(why), _) => text::one_line(why, 200),
                    (None, Some(_)) if trial.reused => "reused".to_owned(),
                    (None, Some(evidence)) => text::duration(evidence.duration_ms),
                    (None, None) => String::new(),
                };
                (name, Look::of(trial.outcome), Some(trial.outcome), remark)
            }
        };
        if let Some(&at) = trials.by_name.get(name) {
            trials.rows[at] = Row { name: name.to_owned(), look, outcome, remark };
        }
    }
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage<'a> {
    job: &'a BackgroundRun,
    rows: Vec<Row>,
    tally: String,
    done: usize,
    total: usize,
}

impl JobPage<'_> {
    fn width(&self) -> String {
        parts::place(self.done as f64 / self.total.max(1) as f64)
    }
}

pub async fn show(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let job = app.jobs.find(&id)?;
    if let Some(Ok(End::Stored(link))) = job.end.get() {
        return Ok(Redirect::to(link).into_response());
    }
    let trials = lock(&job.trials);
    let (total, done) = (trials.rows.len(), trials.rows.iter().filter(|row| row.outcome.is_some()).count());
    let (rows, tally) = (trials.shown(), trials.tally());
    drop(trials);
    app.page("", &job.title, &JobPage { job: &job, rows, tally, done, total })
}

pub async fn cancel(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let job = app.jobs.find(&id)?;
    job.cancel.cancel();
    Ok(Redirect::to(&job.link()).into_response())
}
