//! `skillgate init` and `skillgate new`

use std::path::PathBuf;

use super::console;
use super::examples::Destination;
use super::status::{GREEN, Status};
use crate::config::Config;
use crate::error::Result;
use crate::report::screen::{self, PLAIN, Screen, YELLOW};
use crate::{files, scaffold, text};

#[derive(Debug, clap::Args)]
pub struct Init {
    /// The project's folder; it is created if it does not exist
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Init {
    pub fn run(self, config: &Config) -> Result<Status> {
        let mut screen = Screen::default();
        for (path, made) in scaffold::init(config, &self.dir)? {
            let (style, word) = if made { (screen::GREEN, "made ") } else { (YELLOW, "kept ") };
            screen
                .put(style, word)
                .line(PLAIN, path.strip_prefix(".").unwrap_or(&path).display().to_string());
        }
        screen.next_step("`skillgate new NAME`, or `skillgate import` for skills that you have");
        console::out(&screen.finish()).map(|()| GREEN)
    }
}

#[derive(Debug, clap::Args)]
pub struct New {
    /// The skill's name: lower-case letters, digits and hyphens
    name: String,
    #[command(flatten)]
    destination: Destination,
}

impl New {
    pub fn run(self, config: &Config) -> Result<Status> {
        let folder =
            files::shown(&scaffold::new_pack(config, &self.name, &self.destination.library(config))?);
        let mut screen = Screen::default();
        screen
            .put(screen::GREEN, "made ")
            .line(PLAIN, format!("{folder}, with a starter skill and three cases"));
        let check = format!("skillgate check {}", text::shell_word(&folder));
        screen.next_step(format!("edit SKILL.md and evals/cases.yaml, then run `{check}`"));
        console::out(&screen.finish()).map(|()| GREEN)
    }
}
