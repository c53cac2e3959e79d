//! Decides which requests are allowed, and adds the security headers to every response.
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

/// These files need no token. They hold nothing private, and the page that refuses a request uses them.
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
            // Files may have been added or removed since the last page.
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
    // The host is checked because a site can point its own name at 127.0.0.1 (DNS rebinding).
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    if !["127.0.0.1", "localhost"].contains(&name) || port != app.port.to_string() {
        return Some("this address is not the one that skillgate listens on");
    }
    let only_reads = [Method::GET, Method::HEAD].contains(request.method());
    let is_allowed_origin = match value(header::ORIGIN) {
        Some(origin) => origin == format!("http://{host}"),
        None => only_reads,
    };
    if !is_allowed_origin {
        return Some("this request did not come from one of skillgate's own pages");
    }
    // Digests are compared, so that the time of the comparison reveals nothing about the token.
    let has_token = Sha256::digest(path.split('/').nth(1).unwrap_or_default()) == Sha256::digest(&app.token);
    (!has_token && !PUBLIC.contains(&path))
        .then_some("this link has no token, or its token is from an earlier start of the UI")
}

/// Masks keys in every response, so that no page can forget to do it. This finds a complete key however a
/// template escapes it. A page that shortens text or turns it into markup must mask that text first.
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
