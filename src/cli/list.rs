//! `skillgate list`

use std::path::PathBuf;

use super::console;
use super::status::{GREEN, Status};
use crate::config::Config;
use crate::error::Result;
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen};
use crate::scaffold::{self, GateState, PackStatus};
use crate::{files, text};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pack, or a folder that contains packs [default: skills]
    path: Option<PathBuf>,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        let default_path = config.default_path();
        let packs = match &self.path {
            Some(path) => scaffold::pack_statuses(config, path)?,
            None if default_path.exists() => scaffold::pack_statuses(config, &default_path)?,
            None => Vec::new(),
        };
        let mut screen = Screen::default();
        if self.json {
            return console::raw(&console::secrets().mask(&crate::report::json(&packs)?)).map(|()| GREEN);
        } else if packs.is_empty() {
            screen
                .line(PLAIN, "There is no pack yet.")
                .next_step("`skillgate new NAME`, `skillgate import` or `skillgate examples install`");
        }
        let secrets = console::secrets();
        let row = |pack: &PackStatus| {
            let style = match pack.state {
                GateState::Green => screen::GREEN,
                GateState::Red => screen::RED,
                GateState::NotScored | GateState::Stale => screen::YELLOW,
                GateState::NeverChecked => DIM,
            };
            vec![
                (BOLD, files::shown(&pack.folder)),
                (PLAIN, text::count(pack.cases, "case")),
                (style, pack.state.name().to_owned()),
                (DIM, text::one_line(&secrets.mask(&pack.reason), 140)),
            ]
        };
        console::out(&screen.table(0, &packs.iter().map(row).collect::<Vec<_>>()).finish()).map(|()| GREEN)
    }
}
