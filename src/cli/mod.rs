//! The command line: one file for each command, and the only code that prints.

mod audit;
mod authoring;
mod case;
mod check;
mod compare;
mod console;
mod deploy;
mod doctor;
mod examples;
mod history;
mod import;
mod judge;
mod keys;
mod lint;
mod list;
mod login;
mod mutate;
mod new;
mod progress;
mod questions;
mod replay;
mod report;
mod rescore;
mod running;
mod schema;
mod signals;
mod ui;

use std::io::Read;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::Config;
use crate::document;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Gate, Library};

/// An exit code.
type Status = u8;

const GREEN: Status = 0;
const RED: Status = 1;
/// Also for whatever cannot run.
const NOT_SCORED: Status = 2;

/// A quality gate for agent skills.
///
/// Runs a skill's cases through a real agent and exits 0 for green, 1 for red, and 2 for not scored.
#[derive(Debug, Parser)]
#[command(name = "skillgate", version, max_term_width = 110)]
#[command(
    after_help = "To try it with no key:\n  skillgate example json-response\n  skillgate check skills/json-response --offline"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run the cases of a pack, or of every pack in a folder, and give the verdict
    Check(Box<check::Args>),
    /// Review skills and their tests, without running an agent
    ///
    /// Exits 0 if there is no error, 1 if there is one, and 2 if it cannot run.
    #[command(visible_aliases = ["ingest", "validate"])]
    Lint(lint::Args),
    /// Compare versions of a skill, or agents and models
    #[command(subcommand)]
    Compare(Box<compare::Command>),
    /// Break a skill in many small ways, and show which ones no case notices
    ///
    /// Exits 0 when it finishes, 1 under --min-score if too few are caught, and 2 if it is not scored.
    Mutate(Box<mutate::Args>),
    /// Install a pack that has passed
    Deploy(deploy::Args),
    /// List, show and prune stored runs
    History(history::Args),
    /// Show what happened in a stored trial
    Replay(replay::Args),
    /// Convert or merge stored results, and exit with their gate's code
    Report(report::Args),
    /// Grade a stored run again with today's checks, questions and judge
    Rescore(rescore::Args),
    /// Do it all in your browser, on this machine
    Ui(Box<ui::Args>),
    /// Say what is ready, and the next step
    Doctor(doctor::Args),
    /// Sign in to an agent
    Login(login::Args),
    /// Select, test and audit the judge, and edit its questions
    #[command(subcommand)]
    Judge(judge::Command),
    /// Save, list and clear keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Start a project: a skills folder and a settings file
    Init(new::Init),
    /// Write a starter pack
    New(new::New),
    /// List the packs, with the state of each one's gate
    List(list::Args),
    /// Copy skills in from a folder, a git URL, a zip archive or an agent
    Import(import::Args),
    /// List, add, edit, remove and import cases, and accept an output as the golden
    #[command(subcommand)]
    Case(Box<case::Command>),
    /// List and install the built-in packs
    #[command(subcommand)]
    Examples(examples::Command),
    /// Install one built-in pack
    Example(examples::One),
    /// Print the JSON Schema of a file that skillgate reads or writes
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(name = document::SUBCOMMAND, hide = true)]
    ReadDocument { format: document::Format },
    #[command(name = crate::agent::LLM_LOOP, hide = true)]
    LlmLoop,
}

/// Runs skillgate with this process's arguments and environment.
#[must_use]
pub fn main() -> ExitCode {
    let matches = without_blank_variables(Cli::command()).try_get_matches();
    let result = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => tokio::runtime::Runtime::new()
            .map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot start: {cause}")))
            .and_then(|runtime| runtime.block_on(run(cli.command))),
        Err(usage) => Ok(console::usage(&usage)),
    };
    result.unwrap_or_else(console::fail).into()
}

/// CI sets a variable that it has no value for to the empty string.
fn without_blank_variables(command: clap::Command) -> clap::Command {
    let is_blank =
        |name| std::env::var_os(name).is_some_and(|value| value.to_string_lossy().trim().is_empty());
    let command = command.mut_args(|arg| {
        if arg.get_env().map(ToOwned::to_owned).is_some_and(is_blank) { arg.env(None) } else { arg }
    });
    command.mut_subcommands(without_blank_variables)
}

async fn run(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => Ok(args.run().await),
        Command::Lint(args) => args.run(&Config::find()?),
        Command::Compare(command) => Box::pin(command.run(&Config::find()?)).await,
        Command::Mutate(args) => Box::pin(args.run(&Config::find()?)).await,
        Command::Deploy(args) => args.run(&Config::find()?).await,
        Command::History(args) => args.run(&Config::find()?),
        Command::Replay(args) => args.run(&Config::find()?),
        Command::Report(args) => args.run(&Config::find()?),
        Command::Rescore(args) => args.run(&Config::find()?).await,
        Command::Ui(args) => args.run(Config::find()?).await,
        Command::Doctor(args) => args.run(&Config::find()?).await,
        Command::Login(args) => args.run(&Config::find()?).await,
        Command::Judge(command) => command.run(&Config::find()?).await,
        Command::Keys(command) => command.run(&Config::find()?),
        Command::Init(args) => args.run(&Config::find()?),
        Command::New(args) => args.run(&Config::find()?),
        Command::List(args) => args.run(&Config::find()?),
        Command::Import(args) => args.run(&Config::find()?).await,
        Command::Case(command) => command.run(&Config::find()?),
        Command::Examples(command) => command.run(&Config::find()?),
        Command::Example(one) => one.run(&Config::find()?),
        Command::Schema(args) => args.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillgate", &mut script);
            console::raw(&String::from_utf8_lossy(&script)).map(|()| GREEN)
        }
        Command::LlmLoop => {
            let order =
                serde_json::from_reader(std::io::stdin().lock()).map_err(Error::reading("stdin".as_ref()))?;
            // If stdout is gone, so is the check that would read it.
            let mut print = |event: &_| drop(console::raw(&format!("{}\n", serde_json::json!(event))));
            crate::agent::converse(&order, &mut print).await;
            Ok(GREEN)
        }
        Command::ReadDocument { format } => {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).map_err(Error::reading("stdin".as_ref()))?;
            console::raw(&format!("\n{}\n", serde_json::to_string(&document::extract(format, &bytes))?))
                .map(|()| GREEN)
        }
    }
}

fn status_of(library: &Library) -> Status {
    match library.gate {
        Gate::Green => GREEN,
        Gate::NotScored if library.nothing_selected => GREEN,
        Gate::Red => RED,
        Gate::NotScored => NOT_SCORED,
    }
}
