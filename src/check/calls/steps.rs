//! A trial's tool calls, each with what it did.

use crate::acts::{self, Act, Acts, Certainty};
use crate::check::context::{self, CheckContext, UNTRACED};
use crate::check::observation::Observation;
use crate::harness::ToolKind;
use crate::record::{Tool, ToolCall, Trigger};
use crate::snapshot::Entry;

pub struct Step<'a> {
    /// `None` for a skill that was loaded without a call, as by its name in the prompt.
    pub call: Option<&'a ToolCall>,
    /// Counted from 1.
    number: usize,
    pub acts: Acts,
}

impl Step<'_> {
    pub fn summary(&self) -> String {
        let Some(call) = self.call else { return "the skill was loaded".to_owned() };
        let (name, target) = (call.name.clone(), acts::local(&call.target));
        let call =
            ToolCall { name, target, ok: call.ok, subagent: call.subagent.clone(), ..ToolCall::default() };
        format!("call {}: {}", self.number, call.summary())
    }

    pub fn skills(&self) -> impl Iterator<Item = &Act> {
        self.acts.list.iter().filter(|act| act.kind == ToolKind::Skill)
    }

    pub fn surely_calls(&self, skill: &str) -> bool {
        self.skills().any(|act| act.is_sure() && act.target == skill)
    }

    fn may_hide_load(&self, skill: &str) -> bool {
        self.skills().any(|act| act.target == skill || !act.is_literal())
            || self.acts.reads().any(|read| read.target.ends_with("SKILL.md"))
            || self.call.is_some_and(|call| context::is_cut(&call.output))
    }
}

pub fn of(context: CheckContext<'_>) -> Result<Vec<Step<'_>>, Observation> {
    let evidence = context.evidence;
    if !evidence.traced {
        return Err(Observation::unknown(UNTRACED));
    }
    let skill = &context.checker.pack.skill;
    let mut steps = Vec::new();
    for (number, call) in (1..).zip(&evidence.tool_calls) {
        let mut acts = Acts::of(call);
        // Some agents list a folder with their tool for reading.
        if let (Tool::Read, [read]) = (call.tool, &mut acts.list[..])
            && is_folder(context, &read.target)
        {
            read.kind = ToolKind::Search;
        }
        let mut loads = acts::other_loads(call, &acts, &skill.name);
        if evidence.trigger != Trigger::NotLoaded {
            let own = acts::shows_skill(call, &acts, skill);
            loads.extend(own.map(|certainty| (skill.name.clone(), certainty)));
        }
        for (name, certainty) in loads {
            acts.add_load(&name, certainty);
        }
        steps.push(Step { call: Some(call), number, acts });
    }
    // The trial saw every result before it was cut, and knew the texts of the other skills. So the loads that
    // it recorded are trusted.
    for name in &evidence.neighbours {
        add_recorded_load(&mut steps, name);
    }
    match evidence.trigger {
        Trigger::Loaded => add_recorded_load(&mut steps, &skill.name),
        Trigger::Forced if !steps.iter().any(|step| step.surely_calls(&skill.name)) => {
            steps.insert(0, without_call(&skill.name));
        }
        Trigger::Forced | Trigger::NotLoaded | Trigger::Unobserved => {}
    }
    Ok(steps)
}

/// Whether this is a folder of the workspace or of the skill.
fn is_folder(context: CheckContext<'_>, path: &str) -> bool {
    let skill = &context.checker.pack.skill;
    if let Some((_, inside)) = format!("{path}/").rsplit_once(&format!("skills/{}/", skill.name)) {
        return skill.files.iter().any(|(file, _)| file.starts_with(inside));
    }
    let snapshots = &context.files.snapshots;
    let mut entries = [&snapshots.start, &snapshots.end].into_iter().filter_map(|at| at.entries.get(path));
    path == "." || entries.any(Entry::is_folder)
}

fn add_recorded_load(steps: &mut Vec<Step>, skill: &str) {
    if steps.iter().any(|step| step.surely_calls(skill)) {
        return;
    }
    match steps.iter_mut().find(|step| step.may_hide_load(skill)) {
        Some(step) => step.acts.add_load(skill, Certainty::Sure),
        None => steps.insert(0, without_call(skill)),
    }
}

fn without_call<'a>(skill: &str) -> Step<'a> {
    let mut acts = Acts::default();
    acts.add_load(skill, Certainty::Sure);
    Step { call: None, number: 0, acts }
}
