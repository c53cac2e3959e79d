//! `skillgate examples` and `skillgate example`

use std::path::PathBuf;

use super::console;
use super::status::{GREEN, Status};
use crate::config::Config;
use crate::error::Result;
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use crate::scaffold::{EXAMPLES, Example};
use crate::{files, text};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the built-in packs
    List {
        /// Print the result as JSON, also when the command fails
        #[arg(long)]
        json: bool,
    },
    /// Install built-in packs, without overwriting any file
    Install {
        /// The pack to install [default: the six starter packs]
        name: Option<String>,
        #[command(flatten)]
        destination: Destination,
    },
}

#[derive(Debug, clap::Args)]
pub struct InstallOne {
    /// The pack to install; `skillgate examples list` shows the names
    name: String,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Debug, clap::Args)]
pub struct Destination {
    /// The folder to put packs in [default: skills]
    #[arg(long, value_name = "DIR")]
    dest: Option<PathBuf>,
}

impl Destination {
    pub fn library(self, config: &Config) -> PathBuf {
        self.dest.unwrap_or_else(|| config.root.join("skills"))
    }
}

impl InstallOne {
    pub fn run(self, config: &Config) -> Result<Status> {
        Command::Install { name: Some(self.name), destination: self.destination }.run(config)
    }
}

impl Command {
    pub fn run(self, config: &Config) -> Result<Status> {
        match self {
            Command::List { json: true } => console::json(&EXAMPLES)?,
            Command::List { json: false } => {
                let row = |example: &Example| {
                    let mut labels = Vec::new();
                    if example.offline {
                        labels.push("runs offline");
                    }
                    if !example.default {
                        labels.push("installed only by name");
                    }
                    vec![
                        (BOLD, example.name.to_owned()),
                        (PLAIN, example.summary.to_owned()),
                        (DIM, labels.join(", ")),
                    ]
                };
                console::out(&Screen::default().table(0, &EXAMPLES.each_ref().map(row)).finish())?;
            }
            Command::Install { name, destination } => {
                let chosen = match name {
                    Some(name) => vec![Example::named(&name)?],
                    None => EXAMPLES.iter().filter(|example| example.default).collect(),
                };
                install(&chosen, &destination.library(config))?;
            }
        }
        Ok(GREEN)
    }
}

fn install(examples: &[&Example], library: &std::path::Path) -> Result<()> {
    let mut screen = Screen::default();
    let shown = |example: &Example| files::shown(&library.join(example.name));
    for example in examples {
        if example.install(library)? {
            screen.put(screen::GREEN, "installed ").line(PLAIN, shown(example));
        } else {
            screen.put(YELLOW, "kept      ").line(PLAIN, format!("{}, which already exists", shown(example)));
        }
    }
    if let Some(first) = examples.first() {
        let offline = if first.offline { " --offline" } else { "" };
        screen.next_step(format!("skillgate check {}{offline}", text::shell_word(&shown(first))));
    }
    console::out(&screen.finish())
}
