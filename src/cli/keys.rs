//! `skillgate keys`

use std::io::{self, IsTerminal, Read};

use serde_json::json;

use super::console;
use super::status::{GREEN, Status};
use crate::config::{Config, Keys, Origin};
use crate::error::{Error, Result};
use crate::report::screen::{self, DIM, PLAIN, Screen};
use crate::text;

const MAX_KEY_BYTES: u64 = 16 << 10;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Save a key, read from a hidden prompt or from stdin
    Set {
        /// The key's name, such as `JEV_API_KEY`; `skillgate keys list` shows all names
        name: String,
        /// These are accepted and then refused here, because clap's own error would print the key.
        #[arg(hide = true, allow_hyphen_values = true)]
        extra_arguments: Vec<String>,
    },
    /// List which keys are set and where, without their values
    List {
        /// Print the result as JSON, also when the command fails
        #[arg(long)]
        json: bool,
    },
    /// Remove a saved key
    Clear {
        /// The key's name
        name: String,
    },
}

impl Command {
    pub fn run(self, config: &Config) -> Result<Status> {
        let mut keys = Keys::load(config)?;
        let mut screen = Screen::default();
        match self {
            Command::Set { name, extra_arguments } => {
                if !extra_arguments.is_empty() || name.contains('=') {
                    return Err(Error::invalid("do not give a key as an argument, because your shell's history and other users can see it")
                        .hint("give only its name, and paste the key at the prompt or pipe it in"));
                }
                keys.check_name(&name)?;
                let key = read_key(&name).map_err(|cause| {
                    Error::invalid(format!("cannot read the key: {cause}")).hint("pipe in only the key")
                })?;
                keys.set(&name, &key)?;
                let file = config.user.join("keys");
                screen.line(PLAIN, format!("Saved {name} in {}, which only you can read.", file.display()));
                if let Some(origin @ Origin::Variable(_)) = keys.origin(&name) {
                    screen.note(format!("{origin} is set, and is used instead"));
                }
            }
            Command::Clear { name } => {
                keys.check_name(&name)?;
                let cleared = keys.clear(&name)?;
                screen.line(
                    PLAIN,
                    if cleared { format!("Cleared {name}.") } else { format!("{name} was not saved.") },
                );
                if let Some(origin) = keys.origin(&name) {
                    screen.note(format!("it is still set by {origin}"));
                }
            }
            Command::List { json: true } => {
                let entry = |name: &&str| {
                    let from = keys.origin(name).map(|origin| origin.to_string());
                    json!({"name": name, "set": from.is_some(), "from": from})
                };
                return console::json(&keys.names().iter().map(entry).collect::<Vec<_>>()).map(|()| GREEN);
            }
            Command::List { json: false } => {
                let row = |name: &&str| {
                    let state = keys.origin(name).map_or((DIM, "not set".to_owned()), |origin| {
                        (screen::GREEN, format!("set, from {origin}"))
                    });
                    vec![(PLAIN, (*name).to_owned()), state]
                };
                screen.table(0, &keys.names().iter().map(row).collect::<Vec<_>>());
            }
        }
        console::out(&screen.finish()).map(|()| GREEN)
    }
}

fn read_key(name: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(format!("Paste {name} (it will not be shown): "));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_KEY_BYTES + 1).read_to_end(&mut bytes)?;
    let invalid = || io::Error::other("it is not text, or is larger than 16 KiB");
    if bytes.len() as u64 > MAX_KEY_BYTES {
        return Err(invalid());
    }
    text::decode(&bytes).ok_or_else(invalid)
}
