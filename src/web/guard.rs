//! Who may ask, and what every answer carries.
//!
//! Any local user can reach the port, so reading needs the token just as changing does. It is in the
//! path and not in a cookie, because a browser sends a cookie to every port of a host, whoever listens there.

use askama::filters::{Escaper, Html};
use axum::body::{self, Body};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

use super::{App, Shared, lock, notice, page};
use crate::report::html::AsText;

/// The same in every copy of skillgate. The page that refuses a request needs them.
const PUBLIC: [&str; 3] = ["/report.css", "/ui.css", "/ui.js"];

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, our own forms would come with the Origin `null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

pub async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let mut response = match refusal(&app, &request) {
        Some(reason) => page::locked(reason),
        None if PUBLIC.contains(&request.uri().path()) => next.run(request).await,
        // Relative links need the last slash.
        None if request.uri().path().matches('/').count() == 1 => {
            Redirect::to(&format!("{}/", request.uri().path())).into_response()
        }
        None => {
            lock(&app.launcher).take();
            // Files may have come and gone since the last page.
            crate::pack::forget_outside_evals();
            let named = notice::take(&app, request.uri().query().unwrap_or_default());
            masked(&app, notice::showing(named, next.run(request)).await).await
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(app: &App, request: &Request) -> Option<&'static str> {
    let value = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, path) = (value(header::HOST).unwrap_or_default(), request.uri().path());
    // A site can point a name of its own at 127.0.0.1, and is then its own origin.
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    if !["127.0.0.1", "localhost"].contains(&name) || port != app.port.to_string() {
        return Some("this address is not the one that skillgate listens on");
    }
    let only_reads = [Method::GET, Method::HEAD].contains(request.method());
    if !value(header::ORIGIN).map_or(only_reads, |origin| origin == format!("http://{host}")) {
        return Some("this request did not come from one of skillgate's own pages");
    }
    // By their digests, so that the time taken tells nothing about the token.
    let has_token = Sha256::digest(path.split('/').nth(1).unwrap_or_default()) == Sha256::digest(&app.token);
    (!has_token && !PUBLIC.contains(&path)).then_some("this link has no token, or one from an earlier launch")
}

/// Here and not in each page, so that none can forget to keep keys out. This finds a whole key however a
/// template escapes it; a page that cuts text or turns it into markup must mask that text first.
async fn masked(app: &App, response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let Ok(bytes) = body::to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    let secrets = app.secrets().also_spelt(|key| escaped(key, AsText)).also_spelt(|key| escaped(key, Html));
    Response::from_parts(parts, Body::from(secrets.mask(&String::from_utf8_lossy(&bytes)).into_owned()))
}

fn escaped(text: &str, escaper: impl Escaper) -> String {
    askama::filters::escape(text, escaper).map(|safe| safe.to_string()).unwrap_or_default()
}
