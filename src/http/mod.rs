//! One pooled HTTP client for all the requests to a model's server, with retries under one deadline.

mod fault;

use std::error::Error as _;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::Url;
use reqwest::header::{ACCEPT, HeaderMap};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};

pub use fault::{Cause, Fault};

pub const CERTIFICATE_HINT: &str =
    "if a proxy or a private authority signs it, set SSL_CERT_FILE to that authority's certificate";

const RETRIES: usize = 5;
const LONGEST_BACKOFF: Duration = Duration::from_secs(4);
const MAX_REPLY: usize = 4 << 20;

/// Has no `Debug`, since it holds the key.
pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: Option<String>,
    /// For one request and all its retries.
    deadline: Duration,
    /// No retry starts later than this after the first failure.
    patience: Duration,
}

impl Client {
    /// `kind` is the kind of the error if no client can be made.
    pub fn new(url: Url, key: Option<String>, deadline: Duration, kind: ErrorKind) -> Result<Client> {
        // This fails only if an earlier client has done it.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("skillgate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none());
        if is_loopback(&url) {
            // A proxy could not find it, and must not be shown its key.
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                // So that it works on a machine without CA certificates.
                builder = builder.tls_certs_only([]);
            }
        }
        let http = builder.build().map_err(|cause| {
            Error::new(kind, format!("cannot set up HTTPS: {}", with_causes(&cause)))
                .hint("install the system's CA certificates, and check the proxy variables")
        })?;
        Ok(Client { http, url, key, deadline, patience: deadline })
    }

    pub fn retrying_for(self, patience: Duration) -> Client {
        Client { patience, ..self }
    }

    pub async fn post(&self, body: &Value) -> Result<Value, Fault> {
        let end = Instant::now() + self.deadline;
        let left = || end.saturating_duration_since(Instant::now());
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(LONGEST_BACKOFF)
            .with_jitter()
            .with_max_times(RETRIES)
            .build();
        let mut result = self.send(body, left()).await;
        let failed = Instant::now();
        while let Err(fault) = &result
            && fault.is_temporary()
        {
            // If the provider says how long to wait, we retry as often as the deadline allows.
            let wait = match (fault.retry_after, backoff.next()) {
                (Some(asked), usual) => Some(asked.max(usual.unwrap_or(LONGEST_BACKOFF))),
                (None, usual) => usual,
            };
            let time_left = left().min(self.patience.saturating_sub(failed.elapsed()));
            let Some(wait) = wait.filter(|wait| *wait < time_left) else { break };
            tokio::time::sleep(wait).await;
            match self.send(body, left()).await {
                // The retries used up the time, so the earlier error is the cause.
                Err(late) if late.cause == Cause::Slow => break,
                next => result = next,
            }
        }
        result
    }

    async fn send(&self, body: &Value, limit: Duration) -> Result<Value, Fault> {
        let broken = |cause: reqwest::Error| {
            let is_timeout = cause.is_timeout();
            let text = with_causes(&cause.without_url());
            let kind = if is_timeout {
                Cause::Slow
            } else if text.contains("invalid peer certificate") {
                Cause::Certificate
            } else {
                Cause::Unreachable
            };
            kind.because(&text)
        };
        let mut request =
            self.http.post(self.url.clone()).header(ACCEPT, "application/json").json(body).timeout(limit);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let mut response = request.send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_REPLY {
                return Err(Cause::Malformed.because("it is over the limit of 4 MiB"));
            }
        }
        let (status, reply) = (response.status(), serde_json::from_slice::<Value>(&bytes));
        tracing::debug!(
            host = self.url.host_str(),
            path = self.url.path(),
            status = status.as_u16(),
            "replied"
        );
        tracing::trace!(request = %body, reply = %String::from_utf8_lossy(&bytes));
        match reply {
            Ok(reply) if status.is_success() && reply["success"] != false && reply["error"].is_null() => {
                Ok(reply)
            }
            Err(_) if status.is_success() => Err(Cause::Malformed.because("it is not JSON")),
            reply => {
                let cause = Cause::of_reply(status.as_u16(), &reply.unwrap_or_default());
                let mut fault =
                    cause.because(&format!("HTTP {}: {}", status.as_u16(), String::from_utf8_lossy(&bytes)));
                fault.retry_after = retry_after(response.headers());
                Err(fault)
            }
        }
    }
}

/// `None` unless it is an HTTP or HTTPS address.
pub fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()))
}

/// Where an OpenAI-compatible server takes chats. A base that already ends in the route is taken as it is.
pub fn chat_route(mut base: Url) -> Url {
    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    base.set_path(&format!("{path}/chat/completions"));
    base
}

/// An address without any password or query, which may be secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    let date = |text| {
        let time = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Duration::try_from(time.duration_since(jiff::Timestamp::now())).ok()
    };
    let millis = header("retry-after-ms").and_then(|text| seconds(text, 1000.0));
    millis.or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))))
}

fn with_causes(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_to_wait_is_read_from_either_header() {
        for (name, value, millis) in [
            ("retry-after", "2", Some(2000)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "-1", None),
            ("retry-after", "soon", None),
            ("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT", None),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            assert_eq!(retry_after(&headers), millis.map(Duration::from_millis), "{name}: {value}");
        }
    }

    #[test]
    fn the_chat_route_is_added_once() {
        for base in ["http://a.test/v1", "http://a.test/v1/", "http://a.test/v1/chat/completions/"] {
            assert_eq!(chat_route(base.parse().unwrap()).path(), "/v1/chat/completions", "{base}");
        }
    }
}
