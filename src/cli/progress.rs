//! Shows the progress of a run: a live bar on a terminal, and plain lines in a log.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use super::console;
use crate::config::Config;
use crate::record::{Event, Library};
use crate::report::screen::{self, DIM, PLAIN, Screen, YELLOW};
use crate::report::{Format, faults, words};
use crate::runner::{Observer, Plan};
use crate::text;

struct Progress {
    /// In a log the bar is hidden, and is used only to count the trials.
    bar: ProgressBar,
    running: Mutex<Vec<String>>,
}

/// Runs a plan and shows its progress. Errors and warnings come first, so that the user can still stop it.
pub async fn run(plan: Plan, config: &Config, format: Format, cancel: &CancellationToken) -> Library {
    if format == Format::Brief {
        return plan.run(config, Arc::new(|_| {}), cancel).await;
    }
    let mut setups: Vec<String> =
        plan.outline().runs.iter().filter_map(|run| run.setup.as_ref()).map(words::setup).collect();
    setups.sort();
    setups.dedup();
    let mut screen = Screen::default();
    for setup in setups {
        screen.line(DIM, format!("Using {setup}"));
    }
    console::err(&console::secrets().mask(&(faults::of_library(plan.outline()) + &screen.finish())));
    let (observer, bar) = start();
    let library = plan.run(config, observer, cancel).await;
    bar.finish_and_clear();
    library
}

/// An observer that shows the trials of any number of plans, and its bar, which the caller must finish.
pub fn start() -> (Observer, ProgressBar) {
    let live = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    let bar = if live { ProgressBar::no_length() } else { ProgressBar::hidden() };
    if let Ok(style) = ProgressStyle::with_template("{spinner} {bar:20} {pos}/{len} {elapsed}  {wide_msg}") {
        bar.set_style(style.progress_chars("━╸─"));
    }
    let progress = Progress { bar: bar.clone(), running: Mutex::default() };
    let observer: Observer = Arc::new(move |event| progress.show(&event));
    (observer, bar)
}

impl Progress {
    fn show(&self, event: &Event) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let mut screen = Screen::default();
        match *event {
            Event::Planned { names } => {
                self.bar.set_length(self.bar.length().unwrap_or(0) + names.len() as u64);
                self.bar.enable_steady_tick(Duration::from_millis(120));
            }
            Event::TrialStarted { name } => running.push(name.to_owned()),
            Event::TrialRetrying { name, cause } => {
                screen.put(YELLOW, "retrying ").line(PLAIN, format!("{name}: {cause}"));
            }
            Event::TrialFinished { name, trial } => {
                self.bar.inc(1);
                running.retain(|other| other != name);
                // On a terminal, the report that follows shows the same information.
                if self.bar.is_hidden()
                    && let Some(evidence) = &trial.evidence
                {
                    let took =
                        if trial.reused { "reused".to_owned() } else { text::duration(evidence.duration_ms) };
                    screen.put(DIM, format!("[{}/{}] ", self.bar.position(), self.bar.length().unwrap_or(0)));
                    screen
                        .put(screen::mark(trial.outcome).0, trial.outcome.name())
                        .line(PLAIN, format!(" {name} ({took})"));
                }
            }
        }
        self.bar.set_message(text::printable(&running.join(", ")));
        let lines = screen.finish();
        if !lines.is_empty() {
            self.bar.suspend(|| console::err(&lines));
        }
    }
}
