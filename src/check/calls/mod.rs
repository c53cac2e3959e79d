//! Checks of the agent's tool calls.

mod matcher;
mod steps;

use super::context::CheckContext;
use super::observation::{Observation, Truth};
use crate::acts::Act;
use crate::harness::{Ability, ToolKind};
use crate::pack::{Call, Count, Order};
use crate::record::{Evidence, Tool, ToolCall, Trigger};
use crate::{diff, text};
use matcher::Matcher;
use steps::Step;

/// The index of a step, and of an act in it.
type Place = (usize, usize);

fn described(call: &Call) -> String {
    let parts = [
        Some(call.tool.as_ref().map_or("a tool".to_owned(), |tool| format!("`{tool}`"))),
        call.target.as_ref().map(|pattern| format!("on {pattern}")),
        call.input.as_ref().map(|pattern| format!("with input {pattern}")),
        call.args.as_ref().map(|args| format!("with {}", text::shorten(&args.to_string(), 200))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn with_trace(observation: Observation, steps: &[Step]) -> Observation {
    if steps.is_empty() {
        observation.detail("the agent called no tool")
    } else {
        observation.list(steps.iter().map(Step::summary))
    }
}

fn undecided(wanted: &Call, step: &Step) -> Observation {
    let is_unclear = step.acts.list.iter().any(|act| !act.is_sure() || !act.is_literal());
    let why = if step.acts.list.first().is_some_and(Act::has_no_target) {
        "the call below names no command, path or pattern; if the agent is your own command, make it print `input` as text, or as an object with `command`, `path` or `pattern`"
    } else if wanted.tool.as_deref().and_then(ToolKind::of) == Some(ToolKind::Shell)
        && wanted.target.is_some()
    {
        "the line below may have skipped that command, was cut, or has those words only in a text such as a commit message; check the command's result, or start `target` with ^ to ignore such texts"
    } else if is_unclear || (wanted.input.is_none() && wanted.args.is_none()) {
        "the call below does not show exactly what it did; use a check of the files, or of the command line with `tool: shell`"
    } else {
        "the arguments of the call below were cut, or this agent's tool has different arguments; use `target` instead"
    };
    Observation::unknown(format!("it is not known whether the agent called {}: {why}", described(wanted)))
        .detail(step.summary())
}

/// Some agents run with a fixed set of tools. A check of any other tool cannot test the skill, so it is not
/// scored.
fn check_tool_is_available(context: CheckContext, wanted: &Call) -> Result<(), Observation> {
    let harness = context.checker.harness;
    let was_called = |name: &str| {
        // A call to another tool of that server shows that the server was there.
        let server = matcher::server_and_tool(name).filter(|(_, tool)| !tool.contains('*'));
        let is_to_server =
            |call: &ToolCall| server.is_some_and(|(server, _)| call.name.contains(&format!("_{server}__")));
        context.evidence.tool_calls.iter().any(|call| matcher::has_name(call, name) || is_to_server(call))
    };
    let is_mocked = |name: &str| {
        let call = ToolCall { name: name.to_owned(), ..ToolCall::default() };
        let mut tools = context.checker.case.surroundings.mocks.tools();
        tools.any(|(server, tool)| {
            name == tool || name == format!("{server}.{tool}") || call.is_to_mcp_tool(server, tool)
        })
    };
    let is_known = |name: &str| ToolKind::of(name).is_some() || was_called(name) || is_mocked(name);
    match wanted.tool.as_deref().filter(|name| !is_known(name)) {
        Some(name) if harness.has(Ability::FixedTools) => Err(Observation::unknown(format!(
            "{} has no tool `{name}` in a trial; use shell, read, write, search, web, skill, subagent, or SERVER.TOOL for an MCP tool",
            harness.name()
        ))),
        _ => Ok(()),
    }
}

pub fn called(context: CheckContext, wanted: &Call, count: Count) -> Result<Observation, Observation> {
    check_tool_is_available(context, wanted)?;
    let steps = steps::of(context)?;
    let matcher = Matcher::new(context, wanted);
    let (mut hits, mut first_uncertain) = (Vec::new(), None);
    for step in &steps {
        for truth in matcher.on_calls(step) {
            match truth {
                Truth::Holds => hits.push(step),
                Truth::Unknown => first_uncertain = first_uncertain.or(Some(step)),
                Truth::Broken | Truth::Fails => {}
            }
        }
    }
    let truth = Truth::of_count(count, hits.len(), first_uncertain.is_some());
    if let (Truth::Unknown, Some(step)) = (truth, first_uncertain) {
        return Err(undecided(wanted, step));
    }
    let observation = Observation::new(truth, count_message(&described(wanted), hits.len(), count));
    Ok(if hits.is_empty() {
        with_trace(observation, &steps)
    } else {
        observation.list(hits.into_iter().map(Step::summary))
    })
}

/// Says how often the agent called `what`, which is a tool or a mock.
pub fn count_message(what: &str, found: usize, wanted: Count) -> String {
    if wanted != Count::SOME {
        format!("the agent called {what} {}; the expected count is {wanted}", text::count(found, "time"))
    } else if found == 0 {
        format!("the agent never called {what}")
    } else {
        format!("the agent called {what}")
    }
}

pub fn in_order(context: CheckContext, wanted: &[Call], order: Order) -> Result<Observation, Observation> {
    let steps = steps::of(context)?;
    let mut places: Vec<(Place, &Call)> = Vec::new();
    // An earlier act that may also have matched. If it did, the order may be right, so a failure is not
    // certain.
    let mut earlier_uncertain = None;
    for call in wanted {
        if order != Order::IfCalled {
            check_tool_is_available(context, call)?;
        }
        let last = places.last().copied();
        let after = if order == Order::Sequence { last.map(|(place, _)| place) } else { None };
        let (found, uncertain) = first_match(&steps, &Matcher::new(context, call), after);
        if let Some(step) = uncertain {
            if order != Order::Sequence {
                return Err(undecided(call, step));
            }
            earlier_uncertain.get_or_insert((call, step));
        }
        let fails = |how: String| match earlier_uncertain {
            Some((call, step)) => Err(undecided(call, step)),
            None => Ok(with_trace(Observation::new(Truth::Fails, format!("the agent {how}")), &steps)),
        };
        match (found, last) {
            (None, _) if order == Order::IfCalled => {}
            (None, Some((_, earlier))) if after.is_some() => {
                return fails(format!("never called {} after {}", described(call), described(earlier)));
            }
            (None, _) => return fails(format!("never called {}", described(call))),
            (Some(place), Some((before, earlier))) if place <= before => {
                return fails(format!("called {} before {}", described(call), described(earlier)));
            }
            (Some(place), _) => places.push((place, call)),
        }
    }
    let names: Vec<String> = wanted.iter().map(described).collect();
    let observation =
        Observation::new(Truth::Holds, format!("the agent made the calls in the order {}", names.join(", ")));
    Ok(observation.list(places.iter().map(|((at, _), _)| steps[*at].summary())))
}

/// The first act that surely matches, and the first step in which an act before it may match.
fn first_match<'s>(
    steps: &'s [Step<'s>],
    matcher: &Matcher,
    after: Option<Place>,
) -> (Option<Place>, Option<&'s Step<'s>>) {
    let mut uncertain = None;
    for (at, step) in steps.iter().enumerate() {
        for (within, truth) in matcher.on_each_act(step).into_iter().enumerate() {
            if Some((at, within)) <= after {
                continue;
            }
            match truth {
                Truth::Holds => return (Some((at, within)), uncertain),
                Truth::Unknown => uncertain = uncertain.or(Some(step)),
                Truth::Broken | Truth::Fails => {}
            }
        }
    }
    (None, uncertain)
}

pub fn skill_loaded(context: CheckContext, name: &str) -> Result<Observation, Observation> {
    let trigger = context.evidence.trigger;
    let pack = context.checker.pack;
    let name = pack.plugin.as_ref().and_then(|plugin| plugin.plain_name(name, &pack.skill)).unwrap_or(name);
    let is_own = name == pack.skill.name;
    if is_own && trigger == Trigger::Forced {
        return Ok(Observation::new(Truth::Holds, format!("the skill `{name}` was invoked by name")));
    }
    let steps = steps::of(context)?;
    let was_refused =
        |step: &Step| step.call.is_some_and(|call| call.tool == Tool::Skill && call.ok != Some(true));
    // For the skill under test, what the trial recorded decides.
    let counts = |step: &&Step| if is_own { trigger == Trigger::Loaded } else { !was_refused(step) };
    if let Some(step) = steps.iter().filter(counts).find(|step| step.surely_calls(name)) {
        return Ok(
            Observation::new(Truth::Holds, format!("the skill `{name}` loaded")).detail(step.summary())
        );
    }
    let may_load = |step: &Step| step.skills().any(|act| act.target == name || !act.is_literal());
    let is_doubtful =
        if is_own { trigger == Trigger::Unobserved } else { steps.iter().filter(counts).any(may_load) };
    let observation = if is_doubtful {
        Observation::unknown(format!(
            "the tool results do not show whether the agent got the text of the skill `{name}`"
        ))
    } else {
        Observation::new(Truth::Fails, format!("the skill `{name}` did not load"))
    };
    Ok(with_trace(observation, &steps))
}

/// The start of the trace, to show beside a finding about triggering or steps.
pub fn overview(evidence: &Evidence) -> String {
    if evidence.tool_calls.is_empty() {
        return format!("the agent called no tool, and {}", diff::excerpt("its answer", &evidence.answer));
    }
    let first = evidence.tool_calls.iter().take(8).map(|call| format!("\n  {}", call.summary()));
    format!(
        "the agent made {}:{}",
        text::count(evidence.tool_calls.len(), "tool call"),
        first.collect::<Vec<_>>().concat()
    )
}
