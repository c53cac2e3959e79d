//! Decides from a whole trace whether the skill loaded.
//!
//! The agent's own text goes last in a message. It is not shortened here, because keys must be masked first.

use super::outage::{Cause, unavailable};
use super::{Agent, Outage, Trace, TrialInput, leaks, path_scope, plugin};
use crate::acts::{self, Acts, Certainty};
use crate::harness::{Ability, Harness};
use crate::pack::Skill;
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
    // An agent that lists the skill from the start does not hide it, whatever its `paths` say.
    let is_listed = trace.listed.as_ref().map(|listed| listed.contains(&skill.name));
    let scope = if is_listed == Some(true) { None } else { path_scope::in_effect(agent.harness, trial) };
    check_skill_was_offered(agent, trial, trace, is_listed, scope.is_some())?;
    check_surroundings(agent, trace)?;
    if let Some(call) = leaks::call_that_reached_evals(trial, workspace, trace) {
        let message = format!("the agent accessed the pack's evals/: {}", call.target);
        return not_scored(message, "remove any mention of that folder from the skill, the prompt and `env`");
    }
    let loads: Vec<(&ToolCall, Certainty)> =
        trace.calls.iter().filter_map(|call| Some((call, load(call, skill)?))).collect();
    let loading_calls = loads.iter().map(|(call, _)| *call);
    if let Some(source) = leaks::other_copy(agent, trial, workspace, trace, loading_calls) {
        let message = format!("the agent read another copy of the skill: {source}");
        return not_scored(message, "run this again, or move that copy to another place during the run");
    }
    if trial.baseline {
        return of_baseline(trace, loads.first().map(|(call, _)| *call));
    }
    if trial.forced {
        return Ok(Trigger::Forced);
    }

    let has_sure_load = loads.iter().any(|(_, certainty)| *certainty == Certainty::Sure);
    let can_be_invoked = is_listed != Some(false) && scope.is_none();
    if has_sure_load
        || (can_be_invoked && plugin::is_invoked(&*agent.adapter, trial, &trace.prompts, &skill.name))
    {
        return Ok(Trigger::Loaded);
    }
    if let Some(scope) = scope
        && loads.is_empty()
        && path_scope::stayed_hidden(scope, trace)
    {
        if trial.case.should_trigger {
            return Err(path_scope::never_touched(agent.harness, trial, scope).into());
        }
        return Ok(Trigger::NotLoaded);
    }
    if !skill.manual_only
        && let Some(call) = trace.calls.iter().find(|call| chooses(call, skill))
    {
        // The model chose the skill, which fails a negative case, but it never got the instructions.
        if trial.case.should_trigger {
            let (agent, cause) = (agent.harness.name(), &call.output);
            let message = format!("{agent} chose the skill `{}`, but could not load it: {cause}", skill.name);
            return not_scored(
                message,
                "fix the front matter of SKILL.md, or the commands that it runs when it loads",
            );
        }
        return Ok(Trigger::Loaded);
    }
    Ok(if trace.traced && loads.is_empty() { Trigger::NotLoaded } else { Trigger::Unobserved })
}

fn not_scored<T>(message: impl Into<String>, hint: &str) -> Result<T, Outage> {
    Err(unavailable(message, hint).into())
}

/// The agent must offer the skill to its model, except in a baseline, where it must not.
/// `is_listed` is `None` if the agent does not list its skills.
fn check_skill_was_offered(
    agent: &Agent,
    trial: &TrialInput,
    trace: &Trace,
    is_listed: Option<bool>,
    is_hidden_by_paths: bool,
) -> Result<(), Outage> {
    let (name, skill) = (agent.harness.name(), &trial.pack.skill);
    if trial.baseline && is_listed == Some(true) {
        let message =
            format!("{name} lists a skill `{}` in the baseline, which must run without it", skill.name);
        return not_scored(
            message,
            "remove that copy from the fixtures or from this machine, or rename the skill",
        );
    }
    let is_hidden_from_user = skill.model_only && agent.harness.has(Ability::HidesSkills);
    let may_be_unlisted = trial.baseline || (!trial.forced && (is_hidden_from_user || is_hidden_by_paths));
    let cause = if let Some(cause) = &trace.refused {
        cause.as_str()
    } else if is_listed == Some(false) && !may_be_unlisted {
        "the skill is not in the agent's list of skills"
    } else {
        return Ok(());
    };
    let message = format!("{name} never offered the skill `{}` to its model: {cause}", skill.name);
    not_scored(message, "run `skillgate lint`, and fix the front matter of SKILL.md")
}

/// The plugin's MCP servers and the sandbox must have worked.
fn check_surroundings(agent: &Agent, trace: &Trace) -> Result<(), Outage> {
    if let Some(server) = &trace.failed_server {
        let message = format!("{} could not use the MCP server `{server}`", agent.harness.name());
        return not_scored(
            message,
            "make sure that the server's command works, and list the variables that it needs under `env`",
        );
    }
    if agent.sandbox
        && let Some(call) = trace.calls.iter().find(|call| shows_broken_sandbox(call))
    {
        return Err(Cause::Sandbox.outage(agent.harness, &call.output));
    }
    Ok(())
}

/// A baseline counts only if its trace shows that the skill did not load.
fn of_baseline(trace: &Trace, first_load: Option<&ToolCall>) -> Result<Trigger, Outage> {
    if let Some(call) = first_load {
        let message = format!("the agent loaded the skill in the baseline: {} {}", call.name, call.target);
        return not_scored(
            message,
            "remove any copy of the skill, or path to it, from the prompt and the fixtures",
        );
    }
    if !trace.traced {
        let message =
            "the command printed no events, so it is not known whether the baseline ran without the skill";
        return not_scored(message, r#"make it print the line {"event": "start"} first"#);
    }
    Ok(Trigger::NotLoaded)
}

/// Whether a case that only asks for the skill to load has its answer, so that the agent can be stopped.
pub fn can_stop_early(agent: &Agent, trial: &TrialInput, trace: &Trace) -> bool {
    // This runs after every line, so it looks only at recent calls.
    // If it misses a load, the agent just runs longer.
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
    let acts = Acts::of(call);
    if call.ok.is_some() {
        return acts::shows_skill(call, &acts, skill);
    }
    // Codex gives its model the output so far of a command that is still running.
    let file = format!("/{}/SKILL.md", skill.name);
    let may_have_shown = call.tool == Tool::Shell && acts.reads().any(|read| read.target.ends_with(&file));
    may_have_shown.then_some(Certainty::Possible)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_line_of_a_failed_call_shows_a_broken_sandbox() {
        for (output, ok, is_broken) in [
            ("bwrap: No permissions", false, true),
            ("Exit code 1\nSandbox is required but failed to start", false, true),
            ("bwrap: No permissions", true, false),
            ("error.log:\nbwrap: No permissions", false, false),
        ] {
            let call = ToolCall { output: output.to_owned(), ok: Some(ok), ..ToolCall::default() };
            assert_eq!(shows_broken_sandbox(&call), is_broken, "{output}");
        }
    }
}
