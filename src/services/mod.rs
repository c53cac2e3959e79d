//! Runs a case's services for as long as the agent works.

mod port;
mod running;

use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, ErrorKind, Result};
use crate::pack::{Case, Pack};
use crate::record::ServiceOutput;
use crate::secrets::Secrets;
use crate::text;
use crate::workspace::{Address, Environment};
use running::{Ended, Running};

const LINES_SHOWN: usize = 6;

/// What the services of one trial are given.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub pack: &'a Pack,
    /// This has none of the agent's variables.
    pub environment: &'a Environment,
    pub secrets: &'a Secrets,
    pub cancel: &'a CancellationToken,
}

pub struct Services<'a> {
    context: Context<'a>,
    running: Vec<Running<'a>>,
}

/// What the services left.
#[derive(Default)]
pub struct Stopped {
    pub outputs: Vec<ServiceOutput>,
    /// Why the trial cannot be trusted, whether it passed or failed. A forbidden request may have been sent
    /// and never have arrived.
    pub fault: Option<Error>,
}

impl<'a> Services<'a> {
    /// On return all are ready, or none is running.
    pub async fn start(case: &'a Case, context: Context<'a>) -> Result<Services<'a>> {
        let mut services = Services { context, running: Vec::new() };
        for (name, service) in &case.surroundings.services {
            match start_one(block_in_place(|| Running::start(name, service, context)), context).await {
                Ok(running) => services.running.push(running),
                Err(error) => {
                    services.stop().await;
                    return Err(error);
                }
            }
        }
        Ok(services)
    }

    pub fn addresses(&self) -> Vec<Address> {
        self.running.iter().map(Running::address).collect()
    }

    pub async fn stop(self) -> Stopped {
        let mut stopped = Stopped::default();
        for running in self.running {
            let (name, was_listening) = (running.name, running.is_listening().await);
            let Ended { by_itself, output } = running.stop().await;
            let what = by_itself.or_else(|| (!was_listening).then(|| "stopped listening".to_owned()));
            if let (Some(what), None) = (what, &stopped.fault) {
                let error = service_error(name, &format!("{what} during the trial"), &output, self.context);
                stopped.fault =
                    Some(error.hint("fix the service, so that it keeps running until skillgate stops it"));
            }
            stopped.outputs.push(ServiceOutput { name: name.to_owned(), output });
        }
        stopped
    }
}

async fn start_one<'a>(started: Result<Running<'a>>, context: Context<'_>) -> Result<Running<'a>> {
    let running = started?;
    let Err(not_ready) = running.wait_until_ready().await else { return Ok(running) };
    let name = running.name;
    let Ended { by_itself, output } = running.stop().await;
    if context.cancel.is_cancelled() {
        return Err(Error::new(ErrorKind::Cancelled, "the trial was stopped before it began"));
    }
    let (what, hint) = match by_itself {
        Some(what) => {
            (format!("{what} before it was ready"), "fix the service; it must keep running in the foreground")
        }
        None => (not_ready, "fix the service, or raise its `timeout`"),
    };
    Err(service_error(name, &what, &output, context).hint(hint))
}

fn service_error(name: &str, what: &str, output: &str, context: Context) -> Error {
    let output = context.secrets.masked(output.to_owned());
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].iter().map(|line| text::one_line(line, 150));
    let end = last.collect::<Vec<_>>().join("\n");
    let separator = if end.is_empty() { "" } else { ": " };
    Error::new(ErrorKind::AgentUnavailable, format!("the service `{name}` {what}{separator}{end}"))
}
