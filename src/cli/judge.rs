//! `skillgate judge`

use std::time::Instant;

use serde_json::json;

use super::status::{GREEN, Status};
use super::{console, help};
use crate::agent::{Agents, AnsweringAgent};
use crate::config::{Config, JudgeChoice, JudgeRole, Keys, Provider};
use crate::error::{Error, ErrorKind, Result};
use crate::judge::Judge;
use crate::record::{self, SCHEMA};
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen};
use crate::text;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Select the judge, or show which is selected
    #[command(subcommand)]
    Provider(ProviderCommand),
    /// Ask the judge questions with known answers
    Test(Test),
    #[command(flatten)]
    Questions(super::questions::Command),
    /// Measure how often the judge grades known answers correctly
    Audit(Box<super::audit::Args>),
}

#[derive(Debug, clap::Subcommand)]
pub enum ProviderCommand {
    /// Select the judge, for all your projects
    #[command(after_help = help::after(
        "The providers are jev (OpenRouter), openai, clef (Cloudflare), custom, \
         chat (any OpenAI-compatible server) and agent (such as Claude Code).",
        &[
            "skillgate judge provider set jev",
            "skillgate judge provider set chat --base-url http://127.0.0.1:11434/v1",
        ],
    ))]
    Set {
        #[command(flatten)]
        choice: JudgeChoice,
        #[command(flatten)]
        which: WhichJudge,
    },
    /// Show the selected judge; exit 2 if there is none
    Show {
        #[command(flatten)]
        which: WhichJudge,
        /// Print the result as JSON, also when the command fails
        #[arg(long)]
        json: bool,
    },
    /// Do the same as `judge test`
    #[command(hide = true)]
    Test(Test),
}

#[derive(Debug, clap::Args)]
pub struct WhichJudge {
    /// Apply this to the second judge, which answers when the first judge is unsure
    #[arg(long)]
    second: bool,
}

impl WhichJudge {
    fn role(&self) -> JudgeRole {
        if self.second { JudgeRole::Second } else { JudgeRole::First }
    }
}

#[derive(Debug, clap::Args)]
pub struct Test {
    #[command(flatten)]
    which: WhichJudge,
    /// Show the provider's full error message when the judge fails
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Command {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let keys = Keys::load(config)?;
        match self {
            Command::Questions(command) => return command.run(config),
            Command::Audit(args) => return args.run(config, &keys).await,
            Command::Provider(ProviderCommand::Set { mut choice, which }) => {
                // The agent's name is saved, so that signing in to another agent does not change the judge.
                if choice.needs_agent() {
                    let agent = AnsweringAgent::choose(&mut Agents::new(config, &keys), None).await?;
                    choice = choice.with_agent(agent.harness);
                }
                set(config, &keys, choice, which.role())?;
            }
            Command::Provider(ProviderCommand::Show { which, json }) => {
                show(config, &keys, which.role(), json)?;
            }
            Command::Test(test) | Command::Provider(ProviderCommand::Test(test)) => {
                test.run(config, &keys).await?;
            }
        }
        Ok(GREEN)
    }
}

fn none_selected(role: JudgeRole) -> Error {
    match role {
        JudgeRole::First => Provider::none_selected(),
        JudgeRole::Second => Error::new(ErrorKind::JudgeUnavailable, "no second judge is selected")
            .hint("select one with `skillgate judge provider set ID --second`"),
    }
}

fn set(config: &Config, keys: &Keys, choice: JudgeChoice, role: JudgeRole) -> Result<()> {
    if choice.clears() {
        return clear(config, keys, role);
    }
    let has_new_address = Provider::unsaved(config, keys, role, &choice)?.has_new_address(config);
    let provider = Provider::select(config, keys, role, choice)?;
    let not_in_use = provider.why_not_in_use(config, keys);
    let saved = if not_in_use.is_some() { "saved " } else { "" };
    let second = if role == JudgeRole::Second { "second " } else { "" };
    let mut screen = Screen::default();
    screen
        .put(PLAIN, format!("The {saved}{second}judge is "))
        .put(BOLD, provider.label())
        .line(PLAIN, format!(" at {}", provider.address()));
    if provider.is_uncalibrated() {
        screen.note("it is not a decision model, so reports mark it as uncalibrated");
    }
    if has_new_address && let Some(key) = &provider.key {
        let (name, origin) = (&provider.key_name, &key.origin);
        screen.note(format!("the key {name}, from {origin}, will be sent to this new address"));
    }
    if let Some(cause) = not_in_use {
        screen.note(cause);
    } else {
        let test = format!("test it with `skillgate judge test{}`", role.flag());
        screen.next_step(provider.check_key().map_or_else(|error| error.to_string(), |()| test));
    }
    console::out(&screen.finish())
}

fn clear(config: &Config, keys: &Keys, role: JudgeRole) -> Result<()> {
    role.clear(config)?;
    let mut screen = Screen::default();
    screen.line(PLAIN, "The saved judge is cleared.");
    match Provider::load(config, keys, role) {
        Ok(Some(used)) => {
            screen.note(used.in_use_because_of(&used.selected_by.to_string()));
        }
        Ok(None) => {}
        Err(error) => {
            screen.note(error.to_string());
        }
    }
    console::out(&screen.finish())
}

fn show(config: &Config, keys: &Keys, role: JudgeRole, json: bool) -> Result<()> {
    let provider = Provider::load(config, keys, role)?.ok_or_else(|| none_selected(role))?;
    let (name, origin) = (&provider.key_name, provider.selected_by.to_string());
    let key_origin = provider.key.as_ref().map(|key| key.origin.to_string());
    if json {
        return console::json(&json!({
            "schema": SCHEMA, "provider": provider.preset.id, "model": provider.model, "url": provider.address(), "wire": provider.wire,
            "agent": provider.agent, "uncalibrated": provider.is_uncalibrated(), "window": provider.window, "key_name": name, "key_from": key_origin, "selected_by": origin,
        }));
    }
    let key = match (provider.check_key(), key_origin) {
        (Err(error), _) => error.to_string(),
        (Ok(()), Some(key_origin)) => format!("{name}, from {key_origin}"),
        (Ok(()), None) if provider.url.is_none() => "the agent's own login".to_owned(),
        (Ok(()), None) if provider.is_uncalibrated() => format!("none is sent, since {name} is not set"),
        (Ok(()), None) => "none is needed on this machine".to_owned(),
    };
    let owner = if provider.url.is_some() { "server" } else { "agent" };
    let rows = [
        ("provider", format!("{} ({})", provider.preset.id, provider.preset.name)),
        ("model", provider.model.clone().unwrap_or_else(|| format!("the {owner}'s default"))),
        ("address", provider.address()),
        ("window", format!("{} tokens", provider.window)),
        ("key", key),
        ("selected by", origin),
    ];
    let rows = rows.map(|(label, value)| vec![(DIM, label.to_owned()), (PLAIN, value)]);
    console::out(&Screen::default().table(0, &rows).finish())
}

impl Test {
    async fn run(self, config: &Config, keys: &Keys) -> Result<()> {
        let role = self.which.role();
        let provider = Provider::selected(config, keys, role)?.ok_or_else(|| none_selected(role))?;
        let judge = Judge::new(provider, None, self.verbose, &mut Agents::new(config, keys)).await?;
        let label = judge.first.label();
        let start = Instant::now();
        let answered = judge.probe(keys.secrets()).await?;
        let millis = record::millis(start.elapsed());
        if self.json {
            return console::json(
                &json!({"schema": SCHEMA, "judge": label, "answered": answered, "duration_ms": millis, "error": null}),
            );
        }
        let message =
            format!("{label} got all {answered} known answers right, in {}", text::duration(millis));
        console::out(&Screen::default().put(screen::GREEN, "✓ ").line(PLAIN, message).finish())
    }
}
