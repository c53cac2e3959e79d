//! The hidden commands that act as a mocked program or MCP server.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::mock;

/// `None` for any other command. These two run before any set-up, because an agent waits for each call.
pub fn run() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let command = words.next().filter(|word| word == mock::COMMAND || word == mock::SERVER)?;
    let mailbox = PathBuf::from(words.next()?);
    let mut words = words.map(|word| word.to_string_lossy().into_owned());
    let name = words.next()?;
    let ended = if command == mock::COMMAND {
        program(&mailbox, &name, words.collect())
    } else {
        server(&mailbox, &name)
    };
    Some(ended.unwrap_or_else(|cause| {
        let _ = writeln!(io::stderr(), "{name}: skillgate cannot be reached: {cause}");
        ExitCode::FAILURE
    }))
}

fn program(mailbox: &Path, name: &str, arguments: Vec<String>) -> io::Result<ExitCode> {
    let reply = mock::call_program(mailbox, name.to_owned(), arguments)?;
    // The caller may close the pipe early, as `head` does.
    let _ = io::stdout().write_all(reply.output.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    Ok(reply.exit_code.into())
}

fn server(mailbox: &Path, name: &str) -> io::Result<ExitCode> {
    for line in io::stdin().lock().split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if line.trim().is_empty() {
            continue;
        }
        if let Some(response) = mock::call_server(mailbox, name.to_owned(), line)? {
            writeln!(io::stdout(), "{response}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
