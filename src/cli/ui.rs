//! `skillgate ui`

use std::path::PathBuf;

use super::signals::Signals;
use super::status::{GREEN, Status};
use super::{console, help};
use crate::config::Config;
use crate::error::Result;
use crate::pack;
use crate::report::faults;
use crate::report::screen::{BOLD, DIM, PLAIN, Screen};
use crate::settings::Settings;
use crate::web::Server;

#[derive(Debug, clap::Args)]
#[command(after_help = help::after("", &["skillgate ui --open"]))]
pub struct Args {
    /// A pack, or a folder that contains packs [default: skills]
    path: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 chooses any free port
    #[arg(long, default_value_t = 8765)]
    port: u16,
    /// Open the UI in your browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub async fn run(self, config: Config) -> Result<Status> {
        self.settings.check_flags()?;
        let signals = Signals::watch();
        let library = match &self.path {
            Some(path) => pack::folder(path)?,
            // The folder may not exist yet. Installing the examples from the UI creates it.
            None => pack::folder(&config.default_path()).unwrap_or_else(|_| config.default_path()),
        };
        let server = Server::bind(config, library, self.settings, self.port, signals.cancel.clone()).await?;
        let mut screen = Screen::default();
        screen.put(PLAIN, "skillgate is at ").line(BOLD, server.link());
        screen.line(
            DIM,
            "Do not share this link: it lets anyone on this machine run code as you. Press Ctrl-C to stop.",
        );
        console::out(&screen.finish())?;
        if self.open
            && let Err(error) = server.open_browser()
        {
            console::err(&faults::error(&error));
        }
        server.serve().await?;
        Ok(signals.status().unwrap_or(GREEN))
    }
}
