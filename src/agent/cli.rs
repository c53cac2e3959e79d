//! The interface of an agent that the user installs. The fixed facts about it are in `harness`.

use std::path::{Path, PathBuf};
use std::pin::Pin;

use tokio::process::Command;

use super::Adapter;
use super::answering::Judging;
use super::sandbox::SandboxProbe;
use crate::config::{self, Config, Keys};
use crate::error::{Error, Result};
use crate::harness::{Description, Harness, with_agents};
use crate::pack::Pack;
use crate::secrets::Secrets;
use crate::text;
use crate::workspace::{Environment, Workspace};

macro_rules! define_adapters {
    ($($(#[$($attribute:tt)*])* $agent:ident in $module:ident as $description:ident,)*) => {
        /// Reads the user's configuration of an agent. Its variables go into `environment`, and its
        /// credentials into `secrets`.
        pub fn configure(
            harness: Harness,
            config: &Config,
            keys: &Keys,
            environment: &mut Environment,
            secrets: &mut Secrets,
        ) -> Result<Box<dyn Cli>> {
            match harness {
                $(Harness::$agent => {
                    Ok(Box::new(super::$module::$agent::new(config, keys, environment, secrets)?))
                })*
                Harness::Auto | Harness::Llm | Harness::Command | Harness::Script => {
                    Err(not_an_agent(harness))
                }
            }
        }

        /// The adapter of each agent, and a function that says whether its stream ended normally.
        #[cfg(any(test, fuzzing))]
        pub fn readers() -> Vec<(Box<dyn Adapter>, EndsNormally)> {
            vec![$((
                Box::<super::$module::$agent>::default() as Box<dyn Adapter>,
                super::$module::ends_normally as EndsNormally,
            ),)*]
        }
    };
}

with_agents!(define_adapters);

/// Whether these events end a normal run. The fuzzer compares an adapter with this, so the two share no code.
#[cfg(any(test, fuzzing))]
pub type EndsNormally = fn(&[serde_json::Value]) -> bool;

pub fn not_an_agent(harness: Harness) -> Error {
    let names: Vec<&str> = crate::harness::agents().map(Description::name).collect();
    Error::invalid(format!("{} is not an agent", harness.name()))
        .hint(format!("choose {}", text::or_list(&names)))
}

/// The future of an `async fn`, in the form that a trait object can return.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

pub trait Cli: Adapter {
    /// Whether it has a key or a provider, so that its login does not have to be probed.
    fn has_credentials(&self, environment: &Environment) -> bool;

    /// Whether its files show a login, for an agent that has no status command.
    fn has_stored_login(&self) -> bool {
        false
    }

    /// Selects the keys of an agent whose keys depend on its model.
    /// `None` means the model in the user's configuration.
    fn use_model(&mut self, _: Option<&str>, _: &Keys, _: &mut Environment, _: &mut Secrets) -> Result<()> {
        Ok(())
    }

    /// Its program without arguments, isolated as in a trial.
    fn bare_command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
    ) -> Result<Command> {
        Ok(workspace.command(program, environment))
    }

    fn sandbox_probe(&self) -> SandboxProbe;

    /// Returns an error if it would see the user's own copy of the skill, or a note if there is a
    /// smaller risk.
    fn check_isolation(&self, _: &Config, _: &Pack, _: &Environment) -> Result<Option<String>> {
        Ok(None)
    }

    /// How to ask it a question. This is called only for an agent that has `Ability::Judge`.
    fn judging<'a>(&'a self, _: &'a Path, _: &'a Environment) -> Pending<'a, Box<dyn Judging>> {
        let message =
            format!("{} cannot be the judge, because its tools cannot be disabled", self.harness().name());
        Box::pin(async { Err(Error::invalid(message).hint("select another judge")) })
    }
}

/// An agent that is set up as for a trial, but without a pack. It is used for probes and as the judge.
pub struct Standalone {
    pub cli: Box<dyn Cli>,
    pub environment: Environment,
    /// Its credentials, which its errors may repeat.
    secrets: Secrets,
}

impl Standalone {
    pub fn new(harness: Harness, config: &Config, keys: &Keys) -> Result<Standalone> {
        let mut environment = Environment::new(config, keys, &[]);
        let mut secrets = keys.secrets();
        let cli = configure(harness, config, keys, &mut environment, &mut secrets)?;
        environment.add_secrets_to(&mut secrets);
        Ok(Standalone { cli, environment, secrets })
    }

    /// The start of a text from the agent, on one line. It is masked first, since a cut could split a key.
    pub fn excerpt(&self, said: &str, limit: usize) -> String {
        text::one_line(&self.secrets.mask(said), limit)
    }
}

/// The folder that holds the user's own settings and skills for an agent.
pub fn user_folder(config: &Config, agent: &Description) -> PathBuf {
    for (variable, rest) in agent.user_folder_variables {
        if let Some(value) = config::variable(variable) {
            let mut folder = PathBuf::from(value);
            folder.extend(Path::new(rest));
            return folder;
        }
    }
    config.home.join(agent.user_folder)
}
