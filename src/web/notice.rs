//! The message about the result of a change, kept for the tab that made the change.
//!
//! The redirect that answers a change names its notice, so no other request can take it.

use axum::response::{IntoResponse, Redirect, Response};

use super::App;
use crate::error::Result;

const PARAMETER: &str = "notice";

/// What was done, or why it was not.
pub type Notice = Result<String>;

tokio::task_local! {
    static CURRENT: Option<Notice>;
}

/// Removes and returns the notice that a request's query names.
pub fn take(app: &App, query: &str) -> Option<Notice> {
    let (_, id) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == PARAMETER)?;
    app.notices.take(&id)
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
    /// Redirects to a page that shows the result of a change. Reloading that page does not repeat the change.
    pub fn redirect_with_notice(&self, outcome: Notice, page: &str) -> Response {
        let id = self.notices.add(outcome);
        let (address, fragment) = page.split_at(page.find('#').unwrap_or(page.len()));
        let separator = if address.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{address}{separator}{PARAMETER}={id}{fragment}")).into_response()
    }
}
