//! Reads a whole trace for what it shows of the skill, and of things the agent should not have seen.
//!
//! The agent's own text goes last in a message, and whole. It may be cut only once it is masked.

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
    let untrusted = |message: String, hint: &str| Err(unavailable(message, hint).into());
    let unlisted = trace.listed.as_ref().is_some_and(|listed| !listed.contains(&skill.name));
    if trial.baseline && trace.listed.is_some() && !unlisted {
        let message = format!(
            "{} lists a skill `{}` in the baseline, which must run without it",
            agent.harness.name(),
            skill.name
        );
        return untrusted(
            message,
            "remove that copy from the fixtures or from this machine, or rename the skill",
        );
    }
    // An agent that lists the skill from the start does not hide it, whatever its `paths` say.
    let is_listed = trace.listed.is_some() && !unlisted;
    let scope = path_scope::in_effect(agent.harness, trial).filter(|_| !is_listed);
    let is_hidden = skill.model_only && agent.harness.has(Ability::HidesSkills);
    let may_be_unlisted = !trial.forced && (is_hidden || scope.is_some());
    let refusal = (unlisted && !trial.baseline && !may_be_unlisted)
        .then_some("the skill is not in the agent's list of skills");
    if let Some(cause) = trace.refused.as_deref().or(refusal) {
        let agent = agent.harness.name();
        let message = format!("{agent} never offered the skill `{}` to its model: {cause}", skill.name);
        return untrusted(message, "run `skillgate lint`, and fix the front matter of SKILL.md");
    }
    if let Some(server) = &trace.failed_server {
        let message = format!("{} could not use the MCP server `{server}`", agent.harness.name());
        return untrusted(
            message,
            "make sure that the server's command works, and list the variables that it needs under `env`",
        );
    }
    if let Some(call) = trace.calls.iter().find(|call| agent.sandbox && shows_broken_sandbox(call)) {
        return Err(Cause::Sandbox.outage(agent.harness, &call.output));
    }
    if let Some(call) = leaks::call_that_reached_evals(trial, workspace, trace) {
        let message = format!("the agent accessed the pack's evals/: {}", call.target);
        return untrusted(message, "remove any mention of that folder from the skill, the prompt and `env`");
    }
    let loads: Vec<(&ToolCall, Certainty)> =
        trace.calls.iter().filter_map(|call| Some((call, load(call, skill)?))).collect();
    let loading_calls = loads.iter().map(|(call, _)| *call);
    if let Some(source) = leaks::other_copy(agent, trial, workspace, trace, loading_calls) {
        let message = format!("the agent read another copy of the skill: {source}");
        return untrusted(message, "run this again, or move that copy to another place during the run");
    }
    if trial.baseline {
        return match loads.first() {
            Some((call, _)) => untrusted(
                format!("the agent loaded the skill in the baseline: {} {}", call.name, call.target),
                "remove any copy of the skill, or path to it, from the prompt and the fixtures",
            ),
            None if trace.traced => Ok(Trigger::NotLoaded),
            None => untrusted(
                "the command printed no events, so it is not known whether the baseline ran without the skill"
                    .to_owned(),
                r#"make it print the line {"event": "start"} first"#,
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
            return untrusted(
                message,
                "fix the front matter of SKILL.md, or the commands that it runs when it loads",
            );
        }
        Trigger::Loaded
    } else if trace.traced && loads.is_empty() {
        Trigger::NotLoaded
    } else {
        Trigger::Unobserved
    })
}

/// Whether a case that only asks for the skill to load has its answer, so that the agent can be stopped.
pub fn can_stop_early(agent: &Agent, trial: &TrialInput, trace: &Trace) -> bool {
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
