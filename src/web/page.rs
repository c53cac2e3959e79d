//! The layout of every page, and the error pages.

use std::sync::Arc;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};

use super::job::BackgroundRun;
use super::{App, notice};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, Time};
use crate::report::html::parts::ErrorView;
use crate::text;

/// The name and the link of each section.
const SECTIONS: [(&str, &str); 6] = [
    ("Skills", "./"),
    ("History", "history"),
    ("Trends", "trends"),
    ("Compare", "compare"),
    ("Deploy", "deploy"),
    ("Settings", "settings"),
];

#[derive(Template, Default)]
#[template(path = "layout.html")]
struct Layout<'a> {
    sections: &'a [(&'a str, &'a str)],
    section: &'a str,
    title: &'a str,
    project: String,
    running: Option<Arc<BackgroundRun>>,
    notice: Option<Result<String>>,
    body: String,
}

impl App {
    pub fn page(&self, section: &str, title: &str, body: &impl Template) -> Result<Response> {
        let layout = Layout {
            sections: &SECTIONS,
            section,
            title,
            project: crate::pack::folder_name(&self.config.root),
            running: self.jobs.running(),
            body: body.render()?,
            notice: notice::current(),
        };
        Ok(Html(layout.render()?).into_response())
    }
}

pub fn ago(time: &Time) -> String {
    match record::millis_between(*time, Time::now()) {
        ..120_000 => "just now".to_owned(),
        millis => format!("{} ago", text::duration(millis)),
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Failure<'a> {
    heading: &'a str,
    error: &'a Error,
}

fn failure(status: StatusCode, heading: &str, error: &Error, sections: &[(&str, &str)]) -> Response {
    let layout = Layout { sections, title: heading, notice: notice::current(), ..Layout::default() };
    let page = Failure { heading, error }.render().and_then(|body| Layout { body, ..layout }.render());
    (status, Html(page.unwrap_or_default())).into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = if self.kind == ErrorKind::InvalidInput {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        failure(status, "That did not work", &self, &SECTIONS)
    }
}

pub async fn not_found() -> Response {
    let error = Error::invalid("the address may be mistyped").hint("choose a page above");
    failure(StatusCode::NOT_FOUND, "There is no such page", &error, &SECTIONS)
}

/// The page for a refused request. It shows nothing about the project.
pub fn locked(reason: &str) -> Response {
    let error = Error::invalid(reason).hint("open the link that `skillgate ui` printed in your terminal");
    failure(StatusCode::FORBIDDEN, "Open skillgate from its link", &error, &[])
}
