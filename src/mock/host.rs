//! Serves the mocks of one trial, from before its agent starts until it has ended for the last time.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, io};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::bypass;
use super::log::{Log, MockError};
use super::mcp::Server;
use super::programs::Programs;
use super::relay::{ProgramRequest, ProgramResponse, SERVER, ServerRequest};
use super::transport::{Mailbox, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::Mocks;
use crate::process;
use crate::record::{MockCall, MockKind, ToolCall};
use crate::workspace::{Environment, Workspace};

/// Without mocks, it does nothing.
#[derive(Default)]
pub struct Host {
    state: Arc<Mutex<State>>,
    programs: Programs,
    listeners: Vec<(DropGuard, JoinHandle<()>)>,
}

#[derive(Default)]
struct State {
    mocks: Mocks,
    log: Log,
    /// The places in the log of the calls that wait for their stdin.
    waiting: HashSet<usize>,
    /// The servers that have been sent a message.
    started: BTreeSet<String>,
    error: Option<MockError>,
}

/// How an agent starts a mocked MCP server. This is its entry in the usual settings.
#[derive(Serialize)]
pub struct ServerCommand {
    pub command: String,
    pub args: Vec<String>,
}

impl ServerCommand {
    /// `env -i` keeps all the agent's variables from the server, and so its keys.
    pub fn new(server: &str, workspace: &Workspace) -> Result<ServerCommand> {
        let args = vec![
            "-i".to_owned(),
            format!("{}={}", process::MARK, workspace.scratch.name()),
            own_program()?.to_string_lossy().into_owned(),
            SERVER.to_owned(),
            mailbox(MockKind::Mcp, workspace).to_string_lossy().into_owned(),
            server.to_owned(),
        ];
        Ok(ServerCommand { command: "/usr/bin/env".to_owned(), args })
    }
}

fn own_program() -> Result<PathBuf> {
    env::current_exe().map_err(Error::reading("skillgate's own program".as_ref()))
}

/// A sandboxed command can write only in the mailbox for commands, so it cannot log a call to an MCP tool.
fn mailbox(kind: MockKind, workspace: &Workspace) -> PathBuf {
    match kind {
        MockKind::Command => workspace.temp().join(".skillgate-calls"),
        MockKind::Mcp => workspace.own("calls"),
    }
}

impl Host {
    pub fn start(mocks: &Mocks, workspace: &Workspace, environment: &Environment) -> Result<Host> {
        let mut host = Host::default();
        if mocks.is_empty() {
            return Ok(host);
        }
        lock(&host.state).mocks = mocks.clone();
        let (skillgate, calls) = (own_program()?, mailbox(MockKind::Command, workspace));
        host.programs = Programs::write(mocks.commands.keys(), (&skillgate, &calls), workspace, environment)
            .map_err(Error::writing(&workspace.scratch))?;
        if !mocks.commands.is_empty() {
            host.listen(MockKind::Command, workspace)?;
        }
        if !mocks.servers.is_empty() {
            host.listen(MockKind::Mcp, workspace)?;
        }
        Ok(host)
    }

    fn listen(&mut self, kind: MockKind, workspace: &Workspace) -> Result<()> {
        let path = mailbox(kind, workspace);
        let mailbox = Mailbox::create(path.clone()).map_err(Error::writing(&path))?;
        let (state, stop) = (Arc::clone(&self.state), CancellationToken::new());
        let guard = stop.clone().drop_guard();
        let listener = tokio::spawn(async move {
            // After an error the mailbox closes, so that each later call fails at once.
            if let Err(error) = serve(mailbox, kind, &state, &stop).await {
                lock(&state).error.get_or_insert(error);
            }
        });
        self.listeners.push((guard, listener));
        Ok(())
    }

    /// Puts the mocked programs first on the command's PATH. Call this once the command has its PATH.
    pub fn apply(&self, command: &mut Command, workspace: &Workspace) -> Result<()> {
        self.programs.apply(command, workspace)
    }

    /// The calls so far, in the order in which they came.
    pub fn calls(&self) -> Vec<MockCall> {
        lock(&self.state).log.calls.clone()
    }

    /// Stops answering. An error if a call that the agent made may be missing from the log.
    pub async fn finish(&mut self, trace: &[&ToolCall], workspace: &Workspace) -> Result<()> {
        if self.listeners.is_empty() {
            return Ok(());
        }
        for (guard, listener) in std::mem::take(&mut self.listeners) {
            drop(guard);
            listener.await.map_err(|cause| Error::bug(format!("a mock stopped: {cause}")))?;
        }
        let state = lock(&self.state);
        let not_scored = |cause: &str, hint: &str| {
            let message = format!("the mocks may have missed a call: {cause}");
            Err(Error::new(ErrorKind::AgentUnavailable, message).hint(hint))
        };
        let see_why = "run `skillgate replay` to see what the agent did";
        if let Some(error) = &state.error {
            return not_scored(error, see_why);
        }
        let skillgate = own_program()?;
        let deleted = if skillgate.exists() { None } else { Some(&*skillgate) };
        if let Some(path) = self.programs.changed().or(deleted) {
            return not_scored(&format!("{} was deleted or changed", path.display()), see_why);
        }
        if let Some(server) = state.mocks.servers.keys().find(|name| !state.started.contains(*name)) {
            let hint = "make sure that the agent is allowed to use MCP servers; if it is your own program, it must start the servers listed in $SKILLGATE_MCP_CONFIG";
            return not_scored(&format!("the MCP server `{server}` was never started"), hint);
        }
        match bypass::find(&state.mocks, trace, &state.log.calls, workspace) {
            Some(error) => {
                not_scored(&error, "make the skill call the program by its name only, and do not change PATH")
            }
            None => Ok(()),
        }
    }
}

async fn serve(
    mut mailbox: Mailbox,
    kind: MockKind,
    state: &Mutex<State>,
    stop: &CancellationToken,
) -> Result<(), MockError> {
    let to_text = |cause: io::Error| cause.to_string();
    let answer = |request: Request| {
        let reply = match kind {
            MockKind::Command => json!(lock(state).answer_program(parse(&request.message)?)?),
            MockKind::Mcp => json!(lock(state).answer_server(parse(&request.message)?)?),
        };
        request.reply(&reply.to_string()).map_err(to_text)
    };
    while !stop.is_cancelled() {
        if let Some(request) = stop.run_until_cancelled(mailbox.receive()).await {
            answer(request.map_err(to_text)?)?;
        }
    }
    mailbox.unreceived().map_err(to_text)?.into_iter().try_for_each(answer)
}

fn parse<T: serde::de::DeserializeOwned>(message: &[u8]) -> Result<T, MockError> {
    serde_json::from_slice(message).map_err(|_| "a mock got a call that cannot be read".to_owned())
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn answer_program(&mut self, request: ProgramRequest) -> Result<ProgramResponse, MockError> {
        let mut wants_stdin = false;
        let place = match request {
            ProgramRequest::Call { program, arguments } => {
                if !self.mocks.commands.contains_key(&program) {
                    return Err("skillgate got a call for a program that is not mocked".to_owned());
                }
                wants_stdin = arguments.iter().any(|argument| names_stdin(argument));
                self.log.add(MockKind::Command, &program, arguments.join(" "))?
            }
            ProgramRequest::Stdin { place, text } => {
                if !self.waiting.remove(&place) {
                    return Err("a mock got stdin that belongs to no call".to_owned());
                }
                self.log.add_stdin(place, text)?;
                place
            }
        };
        let rules = &self.mocks.commands[&self.log.calls[place].name];
        if !wants_stdin && let Some(reply) = self.log.answer(place, rules)? {
            return Ok(ProgramResponse::Reply(reply));
        }
        self.waiting.insert(place);
        Ok(ProgramResponse::SendStdin(place))
    }

    fn answer_server(
        &mut self,
        ServerRequest { server, line }: ServerRequest,
    ) -> Result<Option<String>, MockError> {
        let tools =
            self.mocks.servers.get(&server).ok_or("skillgate got a call for a server that is not mocked")?;
        let message: Value = parse(line.as_bytes())?;
        let response = Server { name: &server, tools }.respond(&message, &mut self.log)?;
        if message["method"].as_str().is_some_and(|method| method.starts_with("tools/")) {
            self.started.insert(server);
        }
        Ok(response.map(|response| response.to_string()))
    }
}

/// A mock reads its stdin only when it is asked to. It would otherwise use up the input of a `while read`
/// loop, or wait for ever on a pipe that is not for it.
fn names_stdin(argument: &str) -> bool {
    let value = argument.rsplit_once('=').map_or(argument, |(_, value)| value);
    let is_flag = argument.starts_with("--") && argument.ends_with("stdin");
    is_flag || ["-", "/dev/stdin"].contains(&value.trim_start_matches('@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_can_ask_for_stdin() {
        for argument in ["-", "@-", "--body-file=-", "/dev/stdin", "--password-stdin"] {
            assert!(names_stdin(argument), "{argument}");
        }
        for argument in ["--", "-f", "stdin", "--title=a-"] {
            assert!(!names_stdin(argument), "{argument}");
        }
    }
}
