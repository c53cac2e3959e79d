//! One pooled HTTP client for all the requests to a judge, with retries under one deadline.

use std::error::Error as _;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::header::{ACCEPT, HeaderMap};
use serde_json::Value;

use super::fault::{Cause, Fault};
use crate::config::{self, Provider};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Time;

const DEADLINE_VARIABLE: &str = "SKILLGATE_JUDGE_TIMEOUT_SEC";
const DEADLINE: Duration = Duration::from_secs(30);
const RETRIES: usize = 5;
const LONGEST_BACKOFF: Duration = Duration::from_secs(4);
const MAX_REPLY: usize = 4 << 20;

pub struct Client {
    http: reqwest::Client,
    /// For one request and all its retries.
    deadline: Duration,
}

impl Client {
    pub fn new(provider: &Provider) -> Result<Client> {
        let deadline = config::variable(DEADLINE_VARIABLE).map_or(Ok(DEADLINE), |text| {
            let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
            seconds.map(Duration::from_secs_f64).ok_or_else(|| {
                Error::invalid(format!("{DEADLINE_VARIABLE} is `{text}`, not a number of seconds"))
                    .hint("set it to a number such as 60")
            })
        })?;
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("skillgate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none());
        if provider.is_loopback() {
            // A proxy could not find it, and must not be shown its key.
            builder = builder.no_proxy();
            if provider.url.scheme() == "http" {
                // So that it works on a machine without CA certificates.
                builder = builder.tls_certs_only([]);
            }
        }
        let http = builder.build().map_err(|cause| {
            Error::new(ErrorKind::JudgeUnavailable, format!("cannot set up HTTPS: {}", chain(&cause)))
                .hint("install the system's CA certificates, and check the proxy variables")
        })?;
        Ok(Client { http, deadline })
    }

    pub async fn post(&self, provider: &Provider, body: &Value) -> Result<Value, Fault> {
        let end = Instant::now() + self.deadline;
        let left = || end.saturating_duration_since(Instant::now());
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(LONGEST_BACKOFF)
            .with_jitter()
            .with_max_times(RETRIES)
            .build();
        let mut result = self.send(provider, body, left()).await;
        while let Err(fault) = &result
            && fault.is_temporary()
        {
            // A provider that says when to come back is waited for, as often as the deadline allows.
            let wait = match (fault.retry_after, backoff.next()) {
                (Some(asked), usual) => Some(asked.max(usual.unwrap_or(LONGEST_BACKOFF))),
                (None, usual) => usual,
            };
            let Some(wait) = wait.filter(|wait| *wait < left()) else { break };
            tokio::time::sleep(wait).await;
            match self.send(provider, body, left()).await {
                // The retries used up the time, so the earlier fault is the cause.
                Err(late) if late.cause == Cause::Slow => break,
                next => result = next,
            }
        }
        result
    }

    async fn send(&self, provider: &Provider, body: &Value, limit: Duration) -> Result<Value, Fault> {
        let broken = |cause: reqwest::Error| {
            if cause.is_timeout() { Cause::Slow } else { Cause::Unreachable }
                .because(&chain(&cause.without_url()))
        };
        let mut request =
            self.http.post(provider.url.clone()).header(ACCEPT, "application/json").json(body).timeout(limit);
        if let Some(key) = &provider.key {
            request = request.bearer_auth(&key.value);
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

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    let date = |text| {
        Duration::try_from(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(Time::now())).ok()
    };
    let millis = header("retry-after-ms").and_then(|text| seconds(text, 1000.0));
    millis.or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))))
}

fn chain(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
