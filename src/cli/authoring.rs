//! What the commands that edit a pack have in common.

use std::path::{Path, PathBuf};

use super::console;
use super::status::{GREEN, Status};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::report::faults;
use crate::report::screen::{self, PLAIN, Screen};
use crate::scaffold::Saved;
use crate::{files, pack};

#[derive(Debug, clap::Args)]
pub struct Target {
    /// A pack's folder, or its name in skills/ [default: the pack that you are in, or the only one]
    pub pack: Option<PathBuf>,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    pub json: bool,
}

impl Target {
    pub fn folder(&self, config: &Config) -> Result<PathBuf> {
        if let Some(path) = &self.pack {
            let in_library = config.root.join("skills").join(path);
            let is_name = !pack::is_pack(path) && pack::is_pack(&in_library);
            return pack::folder(if is_name { &in_library } else { path });
        }
        let here = pack::folder(Path::new("."))?;
        if let Some(enclosing) = here.ancestors().find(|folder| pack::is_pack(folder)) {
            return Ok(enclosing.to_owned());
        }
        let packs = pack::find_packs(&config.default_path()).unwrap_or_default();
        match &packs[..] {
            [only] => Ok(only.clone()),
            [] => Err(Error::invalid("there is no pack here")
                .hint("give the path of a pack, or create one with `skillgate new NAME`")),
            [first, ..] => Err(Error::invalid(format!("there are {} packs here", packs.len()))
                .hint(format!("give the path of one of them, such as {}", files::shown(first)))),
        }
    }

    /// Prints what an edit did. `done` is a phrase such as "added the case".
    pub fn report(&self, done: &str, saved: &Saved) -> Result<Status> {
        if self.json {
            return console::json(saved).map(|()| GREEN);
        }
        warn(saved);
        let mut screen = Screen::default();
        let id = saved.id.as_deref().unwrap_or_default();
        if saved.files.is_empty() {
            screen.line(PLAIN, format!("`{id}` already has these values; nothing changed"));
        } else {
            screen.line(screen::GREEN, format!("{done} `{id}`"));
        }
        console::out(&written(&mut screen, saved).finish()).map(|()| GREEN)
    }
}

pub fn warn(saved: &Saved) {
    let warnings: Vec<_> = saved.warnings.iter().collect();
    console::err(&console::secrets().mask(&faults::diagnostics(&warnings)));
}

/// Adds a line for each file that the edit wrote.
pub fn written<'a>(screen: &'a mut Screen, saved: &Saved) -> &'a mut Screen {
    for file in &saved.files {
        screen.line(screen::DIM, format!("  wrote {file}"));
    }
    screen
}
