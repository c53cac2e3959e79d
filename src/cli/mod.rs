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
mod help;
mod history;
mod import;
mod judge;
mod keys;
mod lint;
mod list;
mod login;
mod migrating;
mod mock_relay;
mod mutate;
mod new;
mod progress;
mod questions;
mod replay;
mod report;
mod rescore;
mod running;
mod schema;
mod selecting;
mod signals;
mod status;
mod suggest;
mod tune;
mod ui;
mod values;

use std::io::Read;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::status::{GREEN, Status};
use crate::config::Config;
use crate::document;
use crate::error::{Error, ErrorKind, Result};

/// A quality gate for agent skills
#[derive(Debug, Parser)]
#[command(name = "skillgate", version, max_term_width = 120)]
#[command(after_help = help::after(
    "`skillgate check` exits 0 for green, 1 for red, and 2 for not scored. These examples need no key.",
    &["skillgate example json-response", "skillgate check skills/json-response --offline"],
))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// The first help page lists the commands in this order. Its headings are in `help`.
#[derive(Debug, Subcommand)]
enum Command {
    /// Run the cases of a pack or a library, and give the verdict
    #[command(alias = "run")]
    Check(Box<check::Args>),
    /// Review skills and their tests, without running an agent
    #[command(aliases = ["ingest", "validate"])]
    Lint(lint::Args),
    /// List the packs, with the last verdict of each
    List(list::Args),
    /// Install a pack that has passed
    Deploy(deploy::Args),
    /// Compare versions of a skill, or agents and models
    #[command(subcommand)]
    Compare(Box<compare::Command>),
    /// Break a skill in small ways, and show what the cases miss
    Mutate(Box<mutate::Args>),
    /// Look for a description that makes the skill load when it should
    Tune(Box<tune::Args>),
    /// List, show and prune stored runs
    History(history::Args),
    /// Show what happened in a stored trial
    Replay(replay::Args),
    /// Convert or merge stored results
    Report(report::Args),
    /// Grade a stored run again with the current cases and judge
    Rescore(rescore::Args),
    /// Start a project: a skills folder and a settings file
    Init(new::Init),
    /// Create a new pack with example cases
    New(new::New),
    /// Import skills from a folder, a git URL, an archive or an agent
    Import(import::Args),
    /// List, add, edit and import cases, and accept golden files
    #[command(subcommand)]
    Case(Box<case::Command>),
    /// List and install the built-in packs
    #[command(subcommand)]
    Examples(examples::Command),
    /// Install one built-in pack
    Example(examples::InstallOne),
    /// Show what is set up, and what to do next
    Doctor(doctor::Args),
    /// Sign in to an agent
    Login(login::Args),
    /// Select, test and audit the judge, and edit its questions
    #[command(subcommand)]
    Judge(judge::Command),
    /// Save, list and clear keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Check, edit and deploy packs in your browser
    Ui(Box<ui::Args>),
    /// Print the JSON Schema of a file that skillgate reads or writes
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions {
        /// Your shell
        shell: clap_complete::Shell,
    },
    // skillgate-ai accepts this as well as --version.
    #[command(hide = true)]
    Version,
    #[command(name = document::SUBCOMMAND, hide = true)]
    ReadDocument { format: document::Format },
    #[command(name = crate::agent::LLM_LOOP, hide = true)]
    LlmLoop,
}

/// Runs skillgate with this process's arguments and environment.
#[must_use]
pub fn main() -> ExitCode {
    if let Some(status) = mock_relay::run() {
        return status;
    }
    crate::log::start(console::secrets);
    crate::process::raise_open_files_limit();
    let matches = without_blank_variables(command()).try_get_matches();
    let result = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => tokio::runtime::Runtime::new()
            .map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot start: {cause}")))
            .and_then(|runtime| runtime.block_on(run(cli.command))),
        Err(usage) => match migrating::advice(&usage, &console::typed_arguments()) {
            Some(advice) => Err(advice),
            None => Ok(console::usage(&usage)),
        },
    };
    result.unwrap_or_else(console::fail).into()
}

fn command() -> clap::Command {
    help::grouped(help::with_short_pages(Cli::command()))
}

/// Ignores blank variables, because CI sets a variable to the empty string when it has no value for it.
/// Also keeps the values of the other variables out of the help.
fn without_blank_variables(command: clap::Command) -> clap::Command {
    let command = command.mut_args(|arg| {
        let Some(name) = arg.get_env() else { return arg };
        let is_blank = std::env::var_os(name).is_some_and(|value| value.to_string_lossy().trim().is_empty());
        if is_blank { arg.env(None) } else { arg.hide_env_values(true) }
    });
    command.mut_subcommands(without_blank_variables)
}

async fn run(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => Ok(Box::pin(args.run()).await),
        Command::Lint(args) => args.run(&Config::find()?),
        Command::Compare(command) => Box::pin(command.run(&Config::find()?)).await,
        Command::Mutate(args) => Box::pin(args.run(&Config::find()?)).await,
        Command::Tune(args) => Box::pin(args.run(&Config::find()?)).await,
        Command::Deploy(args) => args.run(&Config::find()?).await,
        Command::History(args) => args.run(&Config::find()?),
        Command::Replay(args) => args.run(&Config::find()?),
        Command::Report(args) => args.run(&Config::find()?),
        Command::Rescore(args) => Box::pin(args.run(&Config::find()?)).await,
        Command::Ui(args) => args.run(Config::find()?).await,
        Command::Doctor(args) => args.run(&Config::find()?).await,
        Command::Login(args) => args.run(&Config::find()?).await,
        Command::Judge(command) => command.run(&Config::find()?).await,
        Command::Keys(command) => command.run(&Config::find()?),
        Command::Init(args) => args.run(&Config::find()?),
        Command::New(args) => args.run(&Config::find()?),
        Command::List(args) => args.run(&Config::find()?),
        Command::Import(args) => args.run(&Config::find()?).await,
        Command::Case(command) => Box::pin(command.run(&Config::find()?)).await,
        Command::Examples(command) => command.run(&Config::find()?),
        Command::Example(args) => args.run(&Config::find()?),
        Command::Schema(args) => args.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillgate", &mut script);
            console::raw(&String::from_utf8_lossy(&script)).map(|()| GREEN)
        }
        Command::Version => console::raw(&Cli::command().render_version()).map(|()| GREEN),
        Command::LlmLoop => {
            let mut lines = std::io::stdin().lines().map_while(std::io::Result::ok);
            let order = serde_json::from_str(&lines.next().unwrap_or_default())
                .map_err(Error::reading("stdin".as_ref()))?;
            let mut later = lines.map_while(|line| serde_json::from_str(&line).ok());
            // If stdout is closed, the run that reads it has ended, so the error is ignored.
            let mut print = |event: &_| drop(console::raw(&format!("{}\n", serde_json::json!(event))));
            crate::agent::converse(&order, &mut later, &mut print).await;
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
