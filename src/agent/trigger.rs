//! Reads a whole trace for what it shows of the skill, and of things the agent should not have seen.
//!
//! The agent's own text goes last in a message, and whole. It may be cut only once it is masked.

use std::path::Path;

use super::outage::{Cause, unavailable};
use super::{Agent, Outage, Trace, TrialInput, path_scope, plugin};
use crate::acts::{self, Acts, Certainty};
use crate::files;
use crate::harness::{Ability, Harness};
use crate::pack::{EvalFile, Skill};
use crate::record::{Tool, ToolCall, Trigger};
use crate::workspace::Workspace;

/// Whether the skill loaded, or why the trial cannot be trusted.
pub fn trigger(
    agent: &Agent,
    trial: &TrialInput,
    workspace: &Workspace,
    trace: &Trace,
) -> Result<Trigger, Outage> {
    let skill = &trial.pack.skill;
    if agent.harness == Harness::Script {
        return Ok(Trigger::Unobserved);
    }
    let untrusted = |message: String, hint: &str| Err(unavailable(message, hint).into());
    let unlisted = trace.listed.as_ref().is_some_and(|listed| !listed.contains(&skill.name));
    if trial.baseline && trace.listed.is_some() && !unlisted {
        let message = format!("{} lists a skill `{}` in the baseline too", agent.harness.name(), skill.name);
        return untrusted(
            message,
            "take that copy out of the fixtures or off this machine, or rename the skill",
        );
    }
    // An agent that lists the skill from the start does not hide it, whatever its `paths` say.
    let is_listed = trace.listed.is_some() && !unlisted;
    let scope = path_scope::in_effect(agent.harness, trial).filter(|_| !is_listed);
    let is_hidden = skill.model_only && agent.harness.has(Ability::HidesSkills);
    let may_be_unlisted = !trial.forced && (is_hidden || scope.is_some());
    let refusal = (unlisted && !trial.baseline && !may_be_unlisted)
        .then_some("it is not among the skills that it lists");
    if let Some(cause) = trace.refused.as_deref().or(refusal) {
        let agent = agent.harness.name();
        let message = format!("{agent} never offered the skill `{}` to its model: {cause}", skill.name);
        return untrusted(message, "check the front matter of SKILL.md");
    }
    if let Some(server) = &trace.failed_server {
        let message = format!("{} could not use the MCP server `{server}`", agent.harness.name());
        return untrusted(message, "check its command, and pass the variables that it needs under `env`");
    }
    if let Some(call) = trace.calls.iter().find(|call| agent.sandbox && shows_broken_sandbox(call)) {
        return Err(Cause::Sandbox.outage(agent.harness, &call.output));
    }
    // What is left of a path once the trial's own folders are taken out is outside the workspace.
    let outside = |text: &str| {
        let text = files::in_unix_form(&text.replace("\\\\", "/"));
        text.replace(&as_text(&workspace.path), "WORKSPACE").replace(&as_text(&workspace.scratch), "SCRATCH")
    };
    if let Some(call) = peek(trial, workspace, trace, &outside) {
        let message = format!("the agent looked into the pack's evals/: {}", call.target);
        return untrusted(message, "remove what points it there from the skill, the prompt or `env`");
    }
    let loads: Vec<(&ToolCall, Certainty)> =
        trace.calls.iter().filter_map(|call| Some((call, load(call, skill)?))).collect();
    let is_elsewhere = |path: &String| is_other_copy(&outside(path), agent, trial);
    let mut readers = loads.iter().map(|(call, _)| *call);
    let reader = readers.find(|call| paths_read(call).iter().any(is_elsewhere));
    let folder = trace.skill_folders.iter().find(|folder| is_elsewhere(folder));
    if let Some(source) = reader.map(|call| &call.target).or(folder) {
        let message = format!("the agent read another copy of the skill: {source}");
        return untrusted(message, "run this again, or move that copy away while you check");
    }
    if trial.baseline {
        return match loads.first() {
            Some((call, _)) => untrusted(
                format!("the baseline got at the skill: {} {}", call.name, call.target),
                "remove what leads to it from the prompt or the fixtures",
            ),
            None if trace.traced => Ok(Trigger::NotLoaded),
            None => untrusted(
                "the command printed no events, so nothing shows that the baseline went without the skill"
                    .to_owned(),
                "print a `start` event; see docs/agents.md",
            ),
        };
    }
    Ok(if trial.forced {
        Trigger::Forced
    } else if loads.iter().any(|(_, certainty)| *certainty == Certainty::Sure)
        || (!unlisted
            && scope.is_none()
            && plugin::is_invoked(&*agent.adapter, trial, &trace.prompts, &skill.name))
    {
        Trigger::Loaded
    } else if let Some(scope) = scope
        && loads.is_empty()
        && path_scope::stayed_hidden(scope, trace)
    {
        if trial.case.should_trigger {
            return Err(path_scope::never_touched(agent.harness, trial, scope).into());
        }
        Trigger::NotLoaded
    } else if let Some(call) = trace.calls.iter().find(|call| chooses(call, skill) && !skill.manual_only) {
        // The description did its work, which fails a negative case, but the model never got the body.
        if trial.case.should_trigger {
            let (agent, cause) = (agent.harness.name(), &call.output);
            let message = format!("{agent} chose the skill `{}`, but could not load it: {cause}", skill.name);
            return untrusted(message, "check the front matter and commands of SKILL.md");
        }
        Trigger::Loaded
    } else if trace.traced && loads.is_empty() {
        Trigger::NotLoaded
    } else {
        Trigger::Unobserved
    })
}

/// Whether a case that only asks for the skill to load has its answer, so that the agent can be stopped.
pub fn has_answered(agent: &Agent, trial: &TrialInput, trace: &Trace) -> bool {
    // This is asked after every line. A load that it misses only lets the agent run on.
    const RECENT: usize = 8;
    let skill = &trial.pack.skill;
    // Claude Code says which copy it loaded only after the call has returned.
    let copy_is_known = !agent.harness.has(Ability::NamesSkillFolder) || !trace.skill_folders.is_empty();
    let loads = |call: &ToolCall| surely_loads(call, skill) && (call.tool != Tool::Skill || copy_is_known);
    trial.case.trigger_only
        && trial.case.should_trigger
        && !trial.baseline
        && trace.calls.iter().rev().take(RECENT).any(loads)
}

/// The names of the neighbours that loaded, and of the plugin's other skills.
pub fn neighbours(agent: &Agent, trial: &TrialInput, trace: &Trace) -> Vec<String> {
    let loaded = trial.standalone_neighbours().chain(trial.skills_in_plugin()).filter(|skill| {
        trace.calls.iter().any(|call| surely_loads(call, skill))
            || (!trial.forced && plugin::is_invoked(&*agent.adapter, trial, &trace.prompts, &skill.name))
    });
    loaded.map(|skill| skill.name.clone()).collect()
}

/// Whether a call loaded the skill: by the agent's own tool for that, or by showing its text.
fn load(call: &ToolCall, skill: &Skill) -> Option<Certainty> {
    if chooses(call, skill) {
        return (call.ok == Some(true)).then_some(Certainty::Sure);
    }
    // A call that has not returned has shown nothing.
    call.ok?;
    acts::shows_skill(call, &Acts::of(call), skill)
}

fn surely_loads(call: &ToolCall, skill: &Skill) -> bool {
    load(call, skill) == Some(Certainty::Sure)
}

fn chooses(call: &ToolCall, skill: &Skill) -> bool {
    call.tool == Tool::Skill && call.target.trim_start_matches('/') == skill.name
}

/// The agents report this as one tool's failure, and go on to finish normally.
fn shows_broken_sandbox(call: &ToolCall) -> bool {
    let first = call.output.lines().find(|line| !line.starts_with("Exit code ")).unwrap_or_default();
    call.ok == Some(false)
        && ["bwrap: ", "Sandbox is required but failed"].iter().any(|sign| first.starts_with(sign))
}

/// A path in the form in which it is looked for in a call.
fn as_text(path: &Path) -> String {
    files::in_unix_form(&path.to_string_lossy())
}

/// The files that a call read or may have read, with `~` for the home folder.
fn paths_read(call: &ToolCall) -> Vec<String> {
    let target = ["${HOME}", "$HOME", "$env:USERPROFILE"]
        .iter()
        .fold(call.target.clone(), |target, home| target.replace(home, "~"));
    let acts = Acts::of(&ToolCall { target, ..call.clone() });
    acts.reads().map(|read| read.target.clone()).collect()
}

/// Whether a path, with the trial's own folders taken out, is of the skill in some other place.
fn is_other_copy(path: &str, agent: &Agent, trial: &TrialInput) -> bool {
    // In the trial's own home, the place where the skill would be installed leads to the staged one.
    let is_linked = agent.harness.has(Ability::ListsLinkedSkillOnce) && agent.commands_have_scratch_home();
    if is_linked && path.starts_with("~/") {
        return false;
    }
    let folder = format!("/skills/{}/", trial.pack.skill.name);
    let path = format!("{path}/")
        .replace(&format!("{}/", as_text(&trial.pack.root)), &folder)
        .replace(&format!("{}/.", as_text(&agent.home)), "~/.");
    // A command that runs in a container has the workspace under a path of its own.
    let staged = format!("{}/", agent.adapter.skills_folder());
    path.contains(&folder) && (path.starts_with('~') || (path.starts_with('/') && !path.contains(&staged)))
}

/// The call, if any, in which the agent reached for the pack's evals.
fn peek<'a>(
    trial: &TrialInput,
    workspace: &Workspace,
    trace: &'a Trace,
    outside: &dyn Fn(&str) -> String,
) -> Option<&'a ToolCall> {
    let root = as_text(&trial.pack.root);
    let absolute = format!("{root}/evals");
    let relative = format!("{}/evals", crate::pack::folder_name(&trial.pack.root));
    let is_fixture = trial.case.fixtures.iter().any(|(path, _)| path.contains(&relative));
    let mut in_pack = false;
    let mut mounted = Mounted::all(trial);
    trace.calls.iter().filter(|call| call.tool != Tool::Write).find(|call| {
        let input = outside(&format!("{} {}", call.target, call.input));
        // The staged skill has no evals/, so looking for one there finds nothing.
        let unstaged = workspace
            .staged
            .iter()
            .fold(input.clone(), |text, skill| text.replace(&format!("{skill}/evals"), ""));
        in_pack |= input.contains(&root);
        let output = outside(&call.output);
        let reaches = |file: &EvalFile| {
            let real = as_text(&file.real);
            input.contains(&real) || output.contains(&real) || (in_pack && input.contains(&file.path))
        };
        let mut reaches_mounted = false;
        for Mounted { project, path, is_entered } in &mut mounted {
            let real = format!("{project}/{path}");
            *is_entered |= input.contains(&*project);
            reaches_mounted |= output.contains(&real) || (*is_entered && input.contains(&*path));
        }
        output.contains(&absolute)
            || reaches_mounted
            || trial.pack.eval_files.iter().any(reaches)
            || (in_pack && unstaged.contains("evals"))
            || (unstaged.contains(&relative) && !is_fixture && call.ok != Some(false))
    })
}

/// A file or folder of evals that is kept outside the pack.
struct Mounted {
    /// The folder that holds both it and the pack.
    project: String,
    /// From there.
    path: String,
    /// A call has named that folder, so a later one may be in it.
    is_entered: bool,
}

impl Mounted {
    fn all(trial: &TrialInput) -> Vec<Mounted> {
        let places = trial.pack.outside.places();
        let mounted = |place: std::path::PathBuf| {
            let project = trial.pack.root.ancestors().find(|above| place.starts_with(above))?;
            let path = files::relative(&place, project)?;
            Some(Mounted { project: as_text(project), path, is_entered: false })
        };
        places.filter_map(mounted).collect()
    }
}
