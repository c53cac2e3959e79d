//! `skillgate deploy`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::status::{GREEN, NOT_SCORED, RED, Status};
use super::{console, help, values};
use crate::config::Config;
use crate::deploy::{self, Clearance, Deployment, LibraryDeploy, Report, Request, State};
use crate::error::{Error, Result};
use crate::record::SCHEMA;
use crate::report::saved;
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use crate::settings::Harness;
use crate::{files, text};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 1 if a pack is red. Exits 2 if a pack has never passed, or has changed since it passed.",
    &[
        "skillgate deploy skills/pdf --target claude,codex",
        "skillgate deploy skills --report ci-report",
        "skillgate deploy --status",
    ],
))]
pub struct Args {
    /// A pack, or a folder that contains packs
    #[arg(required_unless_present_any = ["status", "rollback"])]
    pack: Option<PathBuf>,
    /// The agent to install for (repeatable) [default: the one that the green run used]
    #[arg(long = "target", alias = "targets", value_name = "AGENT", value_delimiter = ',', value_parser = values::agent())]
    agents: Vec<Harness>,
    /// Install into this skills folder instead of the agent's
    #[arg(long, value_name = "DIR")]
    dest: Option<PathBuf>,
    /// Use the run in this folder, written by `check --output` (repeatable, for shards)
    #[arg(long, value_name = "DIR", conflicts_with_all = ["rollback", "status"])]
    report: Vec<PathBuf>,
    /// Change nothing, and show what would be installed
    #[arg(long)]
    dry_run: bool,
    /// Install even without a green run; the installation is marked as forced
    #[arg(long, conflicts_with_all = ["rollback", "status"])]
    force: bool,
    /// Restore the copy that the last deploy replaced
    #[arg(long, conflicts_with = "status")]
    rollback: bool,
    /// List the installed skills, and show whether each is current, stale or edited
    #[arg(long)]
    status: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        if self.dest.is_some() && self.agents.len() > 1 {
            return Err(Error::invalid("--dest is one folder, so you can give only one --target with it")
                .hint("deploy once for each folder"));
        }
        let report = (!self.report.is_empty()).then(|| Report::open(&self.report, saved::read));
        let request = Request {
            agents: self.agents.clone(),
            dest: self.dest.clone(),
            report: report.transpose()?,
            force: self.force,
            dry_run: self.dry_run,
        };
        if self.status {
            return self.list(config, &request).map(|()| GREEN);
        }
        match self.pack.as_deref() {
            Some(path) if !self.rollback => self.install(config, path, &request).await,
            path => self.show(&deploy::roll_back(config, path, &request)?),
        }
    }

    async fn install(&self, config: &Config, path: &Path, request: &Request) -> Result<Status> {
        if let Some(packs) = deploy::packs_of_library(path)? {
            return self.show_library(deploy::deploy_library(config, &packs, request).await?);
        }
        match deploy::deploy(config, path, request).await? {
            Ok(deployments) => self.show(&deployments),
            Err(refusal) => {
                let status = console::fail(refusal.error);
                Ok(if refusal.red { RED } else { status })
            }
        }
    }

    fn show(&self, deployments: &[Deployment]) -> Result<Status> {
        for text in deployments.iter().filter_map(|deployment| deployment.warning.as_ref()) {
            console::warn(text);
        }
        if self.json {
            console::json(&self.document(deployments))?;
        } else {
            console::out(
                &deployments.iter().map(|deployment| self.describe(deployment)).collect::<String>(),
            )?;
        }
        Ok(GREEN)
    }

    fn document(&self, deployments: &[Deployment]) -> Value {
        json!({"schema": SCHEMA, "dry_run": self.dry_run, "rollback": self.rollback, "installations": deployments})
    }

    fn show_library(&self, mut done: LibraryDeploy) -> Result<Status> {
        let secrets = console::secrets();
        for refused in &mut done.refused {
            secrets.mask_record(&mut refused.error)?;
        }
        for deployment in &done.installations {
            if let Some(text) = &deployment.warning {
                console::warn(&format!("{}: {text}", deployment.skill));
            }
        }
        let printed = if self.json {
            let mut document = self.document(&done.installations);
            document["refused"] = json!(done.refused);
            document["without_evals"] = json!(done.without_evals);
            console::json(&document)
        } else {
            let installed: String = done.installations.iter().map(|one| self.describe(one)).collect();
            console::out(&(installed + &self.describe_not_deployed(&done)))
        };
        let status = if done.refused.iter().any(|refused| refused.red) {
            RED
        } else if done.refused.is_empty() && !done.installations.is_empty() {
            GREEN
        } else {
            NOT_SCORED
        };
        console::status_after(printed, status)
    }

    fn describe_not_deployed(&self, done: &LibraryDeploy) -> String {
        let mut screen = Screen::default();
        for refused in &done.refused {
            let style = if refused.red { screen::RED } else { YELLOW };
            screen.put(style.bold(), "Not deployed: ").line(PLAIN, &refused.pack);
            screen.line(PLAIN, format!("  {}", refused.error.message));
            if let Some(hint) = &refused.error.hint {
                screen.line(DIM, format!("  next: {hint}"));
            }
        }
        for pack in &done.without_evals {
            screen.put(DIM, "No evals: ").line(PLAIN, pack);
        }
        let skills: HashSet<&String> = done.installations.iter().map(|one| &one.skill).collect();
        let verb = if self.dry_run { "would be deployed" } else { "deployed" };
        let (refused, untested) = (done.refused.len(), done.without_evals.len());
        let deployed = text::count(skills.len(), "skill");
        screen.gap().line(BOLD, format!("{deployed} {verb}, {refused} refused, {untested} without evals"));
        screen.finish()
    }

    fn describe(&self, deployment: &Deployment) -> String {
        let is_unchanged = deployment.changes.is_empty() && deployment.kept.is_none();
        let verb = if self.rollback {
            if self.dry_run { "Would restore" } else { "Restored" }
        } else if is_unchanged {
            "Already current:"
        } else if self.dry_run {
            "Would deploy"
        } else {
            "Deployed"
        };
        let mut screen = Screen::default();
        screen
            .put(screen::GREEN.bold(), verb)
            .put(PLAIN, format!(" {} in {}", deployment.skill, files::shown(&deployment.path)));
        screen.line(DIM, format!("  {}", origin(&deployment.clearance)));
        for change in &deployment.changes {
            screen.line(PLAIN, format!("  {change}"));
        }
        if let Some(kept) = &deployment.kept {
            let undo = if self.rollback { "" } else { "; --rollback restores it" };
            screen.line(DIM, format!("The copy that was there is kept in {}{undo}.", files::shown(kept)));
        }
        screen.finish()
    }

    fn list(&self, config: &Config, request: &Request) -> Result<()> {
        let standings = deploy::status(config, self.pack.as_deref(), request)?;
        if self.json {
            return console::json(&json!({"schema": SCHEMA, "skills": standings}));
        } else if standings.is_empty() {
            return console::out("No skill is installed.\n");
        }
        let rows = standings.iter().map(|standing| {
            let (style, state) = match standing.state {
                State::Current => (screen::GREEN, "current"),
                State::Stale => (YELLOW, "stale"),
                State::Edited => (screen::RED, "edited"),
                State::Missing => (screen::RED, "missing"),
                State::Unmanaged => (DIM, "unmanaged"),
            };
            let place = match standing.target {
                Some(agent) => agent.name().to_owned(),
                None => files::shown(&standing.path),
            };
            vec![
                (style, state.to_owned()),
                (BOLD, standing.skill.clone()),
                (PLAIN, place),
                (PLAIN, origin(&standing.clearance)),
                (DIM, text::one_line(&standing.remarks.join(", "), 200)),
            ]
        });
        console::out(&Screen::default().table(0, &rows.collect::<Vec<_>>()).finish())
    }
}

/// Names the run that allowed a deploy, such as "run 1a2b, from out/summary.json".
fn origin(clearance: &Clearance) -> String {
    let Some(id) = &clearance.run_id else {
        return if clearance.forced { "forced, no run" } else { "no run" }.to_owned();
    };
    match &clearance.report[..] {
        [] => format!("run {id}"),
        [file] => format!("run {id}, from {}", files::shown(&file.path)),
        several => format!("run {id}, from {}", text::count(several.len(), "report")),
    }
}
