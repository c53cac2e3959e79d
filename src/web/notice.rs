//! How a change went, kept for the tab that made it.
//!
//! The redirect that answers a change names its notice, so no other request can take it.

use std::collections::VecDeque;
use std::sync::Mutex;

use axum::response::{IntoResponse, Redirect, Response};

use super::{App, lock};
use crate::error::Result;
use crate::record;

const PARAMETER: &str = "notice";
/// A notice waits only until its redirect is followed, which a script may never do.
const MAX_WAITING: usize = 100;

/// What was done, or why it was not.
pub type Notice = Result<String>;

tokio::task_local! {
    static CURRENT: Option<Notice>;
}

/// The notices that no page has shown yet, each with its id.
#[derive(Default)]
pub struct Notices(Mutex<VecDeque<(String, Notice)>>);

impl Notices {
    fn add(&self, notice: Notice) -> String {
        let id = record::new_id();
        let mut waiting = lock(&self.0);
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back((id.clone(), notice));
        id
    }

    /// Removes and gives the notice that a request's query names.
    pub fn take(&self, query: &str) -> Option<Notice> {
        let (_, id) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == PARAMETER)?;
        let mut waiting = lock(&self.0);
        let at = waiting.iter().position(|(own, _)| *own == id)?;
        waiting.remove(at).map(|(_, notice)| notice)
    }
}

/// Answers a request. The page that `answering` makes shows the notice.
pub async fn showing(notice: Option<Notice>, answering: impl Future<Output = Response>) -> Response {
    CURRENT.scope(notice, answering).await
}

/// The notice of the request that is being answered.
pub fn current() -> Option<Notice> {
    CURRENT.try_with(Clone::clone).ok().flatten()
}

impl App {
    /// Answers a change: leads to a page, which says how it went. Reloading that page repeats nothing.
    pub fn tell(&self, outcome: Notice, page: &str) -> Response {
        let id = self.notices.add(outcome);
        let (address, fragment) = page.split_at(page.find('#').unwrap_or(page.len()));
        let separator = if address.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{address}{separator}{PARAMETER}={id}{fragment}")).into_response()
    }
}
