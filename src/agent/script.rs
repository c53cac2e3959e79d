//! Runs the skill's own script, with no model. Its stdout is the answer.

use std::path::Path;

use tokio::process::Command;

use super::{Adapter, Agent, Outage, Trace, TrialInput, outage};
use crate::error::Result;
use crate::harness::Harness;
use crate::limits;
use crate::process::Finished;
use crate::record::{Ending, Limit, LimitKind};
use crate::workspace::{self, Shell, Sources, Workspace};

pub struct Script;

fn line<'a>(trial: &TrialInput<'a>) -> &'a str {
    trial.case.entry.as_deref().unwrap_or_default()
}

fn sources(trial: &TrialInput) -> Sources {
    Sources::of(line(trial), [&trial.pack.skill.files, &trial.case.fixtures])
}

fn entry(trial: &TrialInput, skill_folder: &Path) -> Shell {
    Shell::new(line(trial), |named| {
        let path = &named.path;
        let is_own = trial.pack.skill.files.get(path).is_some() && trial.case.fixtures.get(path).is_none();
        is_own.then(|| skill_folder.join(path))
    })
}

impl Adapter for Script {
    fn harness(&self) -> Harness {
        Harness::Script
    }

    fn skills_folder(&self) -> &'static str {
        ".skillgate/skills"
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let folder = agent.skill_folder(trial, workspace).unwrap_or_default();
        let mut command = entry(trial, &folder).command(workspace, &agent.environment)?;
        super::command::describe(&mut command, agent, trial, workspace)?;
        Ok((command, trial.case.prompt.clone()))
    }

    fn programs(&self, trial: &TrialInput) -> Vec<String> {
        [sources(trial).programs(), entry(trial, &trial.pack.root).interpreters].concat()
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        super::command::add_to_answer(trace, line);
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        workspace::check_disk_full_message(&finished.stderr, &trial.pack.files)?;
        if let Some(signal) = finished.exit.killed_by() {
            return Err(workspace::killed("the script", signal).into());
        }
        let succeeded = finished.exit.success();
        trace.observed.script = Some(limits::as_call(line(trial), &finished.stderr, succeeded));
        if succeeded {
            return Ok(Ending::Finished);
        }
        sources(trial).check_line_ends()?;
        // Missing programs are detected through PATH, which a `#!` line with an absolute path does not use.
        for interpreter in entry(trial, &trial.pack.root).interpreters {
            if Path::new(&interpreter).is_absolute() {
                trace.observed.limits.push(Limit::new(LimitKind::Program, interpreter, 0));
            }
        }
        let (status, stderr) = (outage::status(finished), outage::last_lines(&finished.stderr, 12));
        Ok(Ending::ScriptFailed { status, stderr })
    }
}
