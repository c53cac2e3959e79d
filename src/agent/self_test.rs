//! Shows, at no cost, that ordinary commands work in a trial.
//!
//! Too many set-ups can break a shell to list them all. So the real agent runs one built-in trial, in
//! which a scripted model on loopback asks for the commands. The test fails only if a command fails.
//!
//! The agent has no login here, so the test does not see settings that Claude Code fetches from an
//! organisation's server. A provider in Codex's `managed_config.toml` overrides the scripted model. It then
//! refuses the unknown model name, and the test is skipped.

mod model;

use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::cli::Cli;
use super::installed::PROBE_TIME;
use super::outage::unavailable;
use super::{Agent, Agents, TrialInput};
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::pack::Pack;
use crate::record::ToolCall;
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::tree::{Blob, Tree};
use crate::workspace::{Environment, Home, Workspace};
use crate::{config, process, text};

pub use model::NAME as MODEL;
use model::ScriptedModel;

const SWITCH: &str = "SKILLGATE_NO_SELF_TEST";
const TIME_LIMIT: Duration = Duration::from_mins(1);

struct Step {
    what: &'static str,
    command: &'static str,
    /// The step is skipped if this program is missing, because a skill may not need it.
    program: &'static str,
}

const STEPS: [Step; 4] = [
    Step { what: "a shell command", command: "sh -c 'echo one > first.txt'", program: "sh" },
    Step { what: "a here-document", command: "cat > second.txt <<END\n$PWD\nEND", program: "cat" },
    Step {
        what: "a temporary file",
        command: r#"file=$(mktemp "$TMPDIR/self-test.XXXXXX") && echo three > "$file""#,
        program: "mktemp",
    },
    Step { what: "a commit", command: "git add -A && git commit -q --allow-empty -m Test", program: "git" },
];

const PACK: [(&str, &str); 2] = [
    ("SKILL.md", "---\nname: self-test\ndescription: Is never staged.\n---\n"),
    ("evals/cases.yaml", "cases: [{id: self-test, prompt: Say done., should_trigger: false}]"),
];

#[derive(Debug, Clone)]
pub enum SelfTest {
    /// It holds the steps that worked.
    Passed(Vec<&'static str>),
    Failed(Error),
    /// The test could not run, for this reason. The trials still run.
    Skipped(String),
}

impl SelfTest {
    /// Runs the self-test for the agent that these settings choose.
    pub async fn for_settings(agents: &mut Agents<'_>, settings: &Settings) -> SelfTest {
        let mut secrets = agents.keys.secrets();
        let agent = async { Agent::new(agents, &pack()?, settings, &mut secrets).await };
        match agent.await {
            Ok(agent) => SelfTest::of(&agent, &secrets, &CancellationToken::new()).await,
            Err(error) => SelfTest::Skipped(error.message),
        }
    }

    async fn of(agent: &Agent, secrets: &Secrets, cancel: &CancellationToken) -> SelfTest {
        let result = Box::pin(run(agent, secrets, cancel)).await;
        let result = result
            .unwrap_or_else(|error| SelfTest::Skipped(text::one_line(&secrets.mask(&error.message), 200)));
        tracing::info!(?result, "the self-test has ended");
        result
    }
}

/// The self-tests of one run. All packs share one for each agent and sandbox setting.
#[derive(Default)]
pub struct SelfTests(Mutex<Vec<((Harness, bool), SelfTest)>>);

impl SelfTests {
    /// An error if this agent's commands are known not to work. Other callers wait for the first.
    pub async fn check(&self, agent: &Agent, secrets: &Secrets, cancel: &CancellationToken) -> Result<()> {
        let key = (agent.harness, agent.sandbox);
        let mut made = self.0.lock().await;
        if !made.iter().any(|(known, _)| *known == key) {
            made.push((key, SelfTest::of(agent, secrets, cancel).await));
        }
        match made.iter().find(|(known, _)| *known == key) {
            Some((_, SelfTest::Failed(error))) => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

/// An error says why the test could not run.
async fn run(agent: &Agent, secrets: &Secrets, cancel: &CancellationToken) -> Result<SelfTest> {
    if config::variable(SWITCH).is_some() {
        return Err(Error::invalid(format!("{SWITCH} is set")));
    }
    if cfg!(windows) {
        return Err(Error::invalid("its commands are not written for Windows"));
    }
    let path = agent.environment.get("PATH");
    let steps: Vec<&Step> =
        STEPS.iter().filter(|step| which::which_in(step.program, path, ".").is_ok()).collect();
    let Some(redirect) = agent.adapter.redirect() else {
        return Err(Error::invalid(format!("{} cannot use a scripted model", agent.harness.name())));
    };
    let model = ScriptedModel::start(steps.iter().map(|step| step.command).collect()).await;
    let model = model.map_err(|cause| Error::invalid(format!("cannot listen on loopback: {cause}")))?;
    let scripted = with_scripted_model(agent, redirect, &model.url, cancel).await?;

    let pack = pack()?;
    let trial = TrialInput {
        pack: &pack,
        skill: None,
        user_model: None,
        case: pack.cases.first().ok_or_else(|| Error::bug("the self-test has no case"))?,
        number: 1,
        forced: false,
        baseline: true,
        neighbours: &[],
        plugin: None,
        timeout: TIME_LIMIT,
        max_steps: None,
        network: false,
        variables: crate::pack::Variables::new(),
        subagents: false,
    };
    let evidence = scripted.attempt(&trial, Workspace::new(&Tree::default())?, None, cancel).await?.evidence;
    let calls = &evidence.tool_calls;
    if calls.len() != steps.len() || calls.iter().any(|call| call.ok.is_none()) {
        let usual = || Error::invalid(format!("{} did not run its commands", agent.harness.name()));
        return Err(evidence.error().cloned().unwrap_or_else(usual));
    }
    Ok(match steps.iter().zip(calls).find(|(_, call)| call.ok == Some(false)) {
        Some((step, call)) => SelfTest::Failed(failure(agent, step, call, secrets)),
        None => SelfTest::Passed(steps.iter().map(|step| step.what).collect()),
    })
}

/// How to point one kind of agent at the scripted model.
pub trait Redirect: Sync {
    /// The same agent, with `url` as its only model. The credentials are already removed from `environment`.
    fn to(&self, url: &str, environment: &mut Environment) -> Box<dyn Cli>;

    /// The arguments of a command that asks no model, such as its login probe.
    fn probe_arguments(&self) -> &'static [&'static str];

    /// Whether that command shows that this is the real agent, with none of the user's credentials.
    fn is_confirmed_by(&self, stdout: &str, stderr: &str) -> bool;
}

async fn with_scripted_model(
    agent: &Agent,
    redirect: &dyn Redirect,
    url: &str,
    cancel: &CancellationToken,
) -> Result<Agent> {
    let mut environment = agent.environment.clone();
    environment.remove_secrets();
    environment.home = Home::Scratch;
    for name in ["NO_PROXY", "no_proxy"] {
        environment.set(name, "127.0.0.1");
    }
    let cli = redirect.to(url, &mut environment);

    // If the program is a wrapper script, it might send this trial to a real model, or count it.
    let not_confirmed = || {
        Error::invalid(format!(
            "{} did not confirm that it would use a scripted model",
            agent.program.display()
        ))
    };
    let workspace = Workspace::new(&Tree::default())?;
    let mut probe = cli.bare_command(&agent.program, &environment, &workspace)?;
    probe.args(redirect.probe_arguments());
    let answer = cancel.run_until_cancelled(process::capture(probe, b"", PROBE_TIME)).await;
    let Some(Ok((finished, stdout))) = answer else { return Err(not_confirmed()) };
    if !redirect.is_confirmed_by(&stdout, &finished.stderr) {
        return Err(not_confirmed());
    }
    Ok(Agent {
        version: None,
        model: Some(model::NAME.to_owned()),
        effort: None,
        notes: Vec::new(),
        program: agent.program.clone(),
        home: agent.home.clone(),
        environment,
        adapter: cli,
        ..*agent
    })
}

fn pack() -> Result<Pack> {
    let mut files = Tree::default();
    for (path, text) in PACK {
        files.insert(path.to_owned(), Blob::of(text.into()));
    }
    Pack::of(std::env::temp_dir().join(model::NAME), files, Vec::new(), None)
}

fn failure(agent: &Agent, step: &Step, call: &ToolCall, secrets: &Secrets) -> Error {
    let (name, what) = (agent.harness.name(), step.what);
    let said = text::one_line(&secrets.mask(&call.output), 300);
    let said = if said.is_empty() { "no reason was given" } else { &said };
    let sandbox = if agent.sandbox { ", or try --sandbox off" } else { "" };
    unavailable(
        format!("{what} fails in {name}'s trials on this machine, even without a skill: {said}"),
        format!(
            "fix that error, find out whether {name}'s managed settings forbid the command{sandbox}; \
             if your skills do not need it, set {SWITCH}=1"
        ),
    )
}
