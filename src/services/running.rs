//! One service, from its start to its end.

use std::time::{Duration, Instant};

use tokio::process::Command;
use tokio::task::{JoinHandle, block_in_place};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Context;
use super::port::Port;
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{self, Service};
use crate::process::{self, Exit, Listener, Tail};
use crate::record::MAX_CALL_TEXT;
use crate::tree::Tree;
use crate::workspace::{Address, PackCopy, Shell, Workspace};

const POLL: Duration = Duration::from_millis(20);

/// Dropping it stops the service.
pub struct Running<'a> {
    pub name: &'a str,
    service: &'a Service,
    port: Port,
    /// Its processes have this mark in their environment.
    mark: String,
    task: JoinHandle<Ended>,
    stop: DropGuard,
}

pub struct Ended {
    /// How it ended, if that was not because we stopped it.
    pub by_itself: Option<String>,
    /// Its stdout and stderr, in the order in which it wrote them.
    pub output: String,
}

/// Keeps the start and the end of the output. More is kept than evidence holds, so a gap is always marked there.
#[derive(Default)]
struct Output {
    start: Vec<u8>,
    end: Tail,
}

impl Listener for Output {
    fn line(&mut self, line: &[u8]) -> bool {
        self.late_line(line);
        true
    }

    fn late_line(&mut self, line: &[u8]) {
        if self.start.len() < 2 * MAX_CALL_TEXT {
            self.start.extend_from_slice(line);
        } else {
            self.end.push(line);
        }
    }
}

impl<'a> Running<'a> {
    pub fn start(name: &'a str, service: &'a Service, context: Context) -> Result<Running<'a>> {
        let port = Port::reserve().map_err(|cause| {
            Error::new(ErrorKind::AgentUnavailable, format!("no port for the service `{name}`: {cause}"))
                .hint("make sure that programs may listen on 127.0.0.1 here")
        })?;
        // A folder of its own gives it a home and a mark that are not the agent's.
        let workspace = Workspace::new(&Tree::default())?;
        let mut command = command(service, &workspace, context)?;
        command.env("PORT", port.number.to_string());
        let (mark, stop) = (workspace.scratch.name(), context.cancel.child_token());
        let task = tokio::spawn(run(command, workspace, stop.clone()));
        Ok(Running { name, service, port, mark, task, stop: stop.drop_guard() })
    }

    pub fn address(&self) -> Address {
        Address { variable: self.service.url_env.clone(), port: self.port.number }
    }

    /// An error says what it failed to do.
    pub async fn wait_until_ready(&self) -> Result<(), String> {
        let (start, seconds) = (Instant::now(), self.service.timeout);
        loop {
            let Err(not_ready) = self.check_ready().await else { return Ok(()) };
            if self.task.is_finished() || start.elapsed() > Duration::from_secs(seconds) {
                return Err(format!("{not_ready} within its timeout of {seconds} s"));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn check_ready(&self) -> Result<(), String> {
        if !self.port.has_listener().await {
            return Err("did not listen on 127.0.0.1 at the port in PORT".to_owned());
        }
        if block_in_place(|| process::is_port_of_another_process(self.port.number, &self.mark)) {
            return Err("did not get its port (another program listens on it)".to_owned());
        }
        match &self.service.ready {
            Some(path) if !self.port.answers(path).await => Err(format!("did not answer {path} with 2xx")),
            Some(_) | None => Ok(()),
        }
    }

    pub async fn is_listening(&self) -> bool {
        self.port.has_listener().await
    }

    pub async fn stop(self) -> Ended {
        drop(self.stop);
        let failed = |_| Ended { by_itself: Some("could not be watched".to_owned()), output: String::new() };
        self.task.await.unwrap_or_else(failed)
    }
}

fn command(service: &Service, workspace: &Workspace, context: Context) -> Result<Command> {
    // With the pack's name in the path, an agent that reads this copy's evals/ is caught as well.
    let folder = workspace.own("pack").join(pack::folder_name(&context.pack.root));
    std::fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    service.files.write_to(&folder)?;
    let copy = PackCopy { files: &service.files, folder: &folder, fixtures: &Tree::default() };
    let mut shell = Shell::for_setup(&service.line, copy);
    shell.line.insert_str(0, "exec 2>&1\n");
    let mut command = shell.command(workspace, context.environment)?;
    command.current_dir(&folder).env("PWD", &folder).env("SKILLGATE_PACK_DIR", &folder);
    // Python would buffer what it prints to a pipe, and lose that when it is stopped.
    command.env("PYTHONUNBUFFERED", "1");
    Ok(command)
}

/// `workspace` is removed once the service and all that it started have ended.
async fn run(command: Command, workspace: Workspace, stop: CancellationToken) -> Ended {
    let mut output = Output::default();
    let finished = process::supervise(command, b"", Duration::MAX, &stop, &mut output).await;
    drop(workspace);
    let mut output = String::from_utf8_lossy(&output.start).into_owned() + &output.end.text();
    let by_itself = match finished {
        Ok(finished) => {
            output.push_str(&finished.stderr);
            describe(finished.exit)
        }
        Err(cause) => Some(format!("could not be started with sh ({cause})")),
    };
    Ended { by_itself, output }
}

fn describe(exit: Exit) -> Option<String> {
    match exit {
        Exit::Status(status) => Some(match status.code() {
            Some(code) => format!("exited with {code}"),
            None => "was ended by a signal".to_owned(),
        }),
        Exit::Flooded => Some("printed more than the limit of 256 MiB".to_owned()),
        Exit::Cancelled | Exit::Stopped | Exit::TimedOut => None,
    }
}
