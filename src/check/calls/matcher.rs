//! Whether a tool call is one that a check asks about.

use std::collections::BTreeSet;

use serde_json::Value;

use super::steps::Step;
use crate::acts::{self, Act, Certainty, Extent};
use crate::check::context::{self, CheckContext};
use crate::check::observation::Truth;
use crate::harness::ToolKind;
use crate::pack::{self, Call, Glob, Pattern};
use crate::record::ToolCall;
use crate::shell::UNKNOWN;
use crate::workspace::Origin;
use crate::{files, text};

pub struct Matcher<'a> {
    wanted: &'a Call,
    kind: Option<ToolKind>,
    /// The files that the workspace had at the start or at the end.
    files: BTreeSet<&'a str>,
    /// Those of them that `target` matches, and for a read, such files of the skill too.
    wanted_files: Vec<String>,
}

impl<'a> Matcher<'a> {
    pub fn new(context: CheckContext<'a>, wanted: &'a Call) -> Matcher<'a> {
        let kind = wanted.tool.as_deref().and_then(ToolKind::of);
        let mut matcher = Matcher { wanted, kind, files: BTreeSet::new(), wanted_files: Vec::new() };
        if let Some(pattern) = &wanted.target {
            let snapshots = &context.files.snapshots;
            for (path, entry) in snapshots.start.entries.iter().chain(&snapshots.end.entries) {
                if !entry.is_folder() && context.files.origin(path) == Origin::Work {
                    matcher.files.insert(path);
                }
            }
            matcher.wanted_files = matcher.files.iter().map(|file| (*file).to_owned()).collect();
            if kind == Some(ToolKind::Read) {
                let skill = &context.checker.pack.skill;
                let staged = skill.files.iter().map(|(path, _)| format!("skills/{}/{path}", skill.name));
                matcher.wanted_files.extend(staged);
            }
            matcher.wanted_files.retain(|file| search(pattern, file, Truth::Fails) != Truth::Fails);
        }
        matcher
    }

    /// One result for each thing in a step that counts as a call: a wanted command, or else the step itself.
    pub fn on_calls(&self, step: &Step) -> Vec<Truth> {
        if self.wanted.target.is_some()
            && let Some(truths) = self.on_commands(step)
        {
            return truths;
        }
        vec![self.on_acts(step, &step.acts.list)]
    }

    /// One result for each act, if a command of the line fits. If none does, the line may still fit as a
    /// whole, since a pattern can span several commands.
    fn on_commands(&self, step: &Step) -> Option<Vec<Truth>> {
        if self.kind != Some(ToolKind::Shell) {
            return None;
        }
        // A wrapper holds the words of the command that it starts, which must not count twice.
        [Extent::Command, Extent::Wrapper].into_iter().find_map(|extent| {
            let on_one = |act: &Act| {
                if act.extent == extent {
                    self.on_acts(step, std::slice::from_ref(act))
                } else {
                    Truth::Fails
                }
            };
            let truths: Vec<Truth> = step.acts.list.iter().map(on_one).collect();
            truths
                .iter()
                .any(|truth| *truth != Truth::Fails)
                .then(|| self.without_doubtful_hits(step, truths))
        })
    }

    /// `truths` has one result for each act of the step.
    fn without_doubtful_hits(&self, step: &Step, mut truths: Vec<Truth>) -> Vec<Truth> {
        let Some(pattern) = &self.wanted.target else { return truths };
        let acts = &step.acts.list;
        let mut hits: Vec<usize> = (0..acts.len()).filter(|at| truths[*at] == Truth::Holds).collect();

        // `pip install pytest && pytest` calls pytest once.
        let is_in_program = |at: &usize| {
            let found = pattern.regex.find(&acts[*at].target).ok().flatten();
            found.is_some_and(|found| !acts[*at].target[..found.start()].contains(' '))
        };
        let surplus: Vec<usize> = if hits.iter().any(is_in_program) {
            hits.extract_if(.., |at| !is_in_program(at)).collect()
        } else {
            hits.split_off(hits.len().min(1))
        };
        for at in surplus {
            truths[at] = Truth::Fails;
        }

        // A line that fits as a whole is one call, whether or not it failed.
        let line_fits = self.on_acts(step, &acts[..1]) == Truth::Holds;
        let mut owes_one_call = line_fits && !hits.iter().any(|at| acts[*at].has_run);
        // An exception such as `(?!.*DRY_RUN)` may be about another part of the line.
        let has_exception = ["(?!", "(?<!"].iter().any(|sign| pattern.regex.as_str().contains(sign));
        for at in hits {
            let counts = acts[at].has_run || std::mem::take(&mut owes_one_call);
            if !counts || (has_exception && !line_fits) {
                truths[at] = Truth::Unknown;
            }
        }
        truths
    }

    /// One result for each act of a step, because one command line may search and then read.
    pub fn on_each_act(&self, step: &Step) -> Vec<Truth> {
        if let Some(truths) = self.on_commands(step) {
            return truths;
        }
        let Some((first, later)) = step.acts.list.split_first() else { return self.on_calls(step) };
        let mut truths = vec![self.on_acts(step, std::slice::from_ref(first))];
        for act in later {
            let is_same_call = act.extent == Extent::Path && self.wanted.target.is_none();
            let is_its_kind = self.kind == Some(act.kind) && !is_same_call;
            truths.push(if is_its_kind {
                self.on_acts(step, std::slice::from_ref(act))
            } else {
                Truth::Fails
            });
        }
        truths
    }

    fn on_acts(&self, step: &Step, acts: &[Act]) -> Truth {
        let blank = ToolCall::default();
        let call = step.call.unwrap_or(&blank);
        let name = self.wanted.tool.as_deref();
        let is_named = name.map_or(step.call.is_some(), |name| has_name(call, name));
        let may_be_equivalent = name.is_some_and(|name| !ToolKind::are_distinct_tools(name, &call.name));
        let fits =
            |act: &&Act| (is_named || may_be_equivalent) && (name.is_none() || self.kind == Some(act.kind));
        let mut fitting: Vec<&Act> = acts.iter().filter(fits).collect();
        // A tool for reading may have loaded a skill, or listed a folder.
        let did_other_work =
            !acts.is_empty() && self.kind.is_some_and(|kind| acts.iter().all(|act| act.kind != kind));
        let mut target = Truth::Fails;
        if is_named && !did_other_work && !fitting.iter().any(|act| act.is_sure()) {
            target = self.on_text(&acts::local(&call.target));
        }
        // A call that only mentions a file matters only to a check that has a `target`.
        fitting.retain(|act| act.certainty != Certainty::Named || self.wanted.target.is_some());
        let target = fitting.into_iter().map(|act| self.on_act(act)).fold(target, Truth::min);
        if target == Truth::Fails {
            return target;
        }
        // Another agent's tool has other arguments, so their absence there proves nothing.
        let is_other_agents_tool = !is_named
            && !name.is_some_and(ToolKind::is_common)
            && !matches!(self.kind, None | Some(ToolKind::Shell | ToolKind::Skill));
        // The arguments of a command are those of its whole line.
        let acts = if self.kind == Some(ToolKind::Shell) { &step.acts.list } else { acts };
        target.max(self.on_arguments(
            call,
            acts,
            unknown_if(is_other_agents_tool || context::is_cut(&call.input)),
        ))
    }

    fn on_text(&self, target: &str) -> Truth {
        let Some(pattern) = &self.wanted.target else { return Truth::Holds };
        search(pattern, target, unknown_if(text::CUT.is_match(target)))
    }

    fn on_act(&self, act: &Act) -> Truth {
        let mut truth = self.on_text(&act.target);
        // A plugin's subagent is called `PLUGIN:NAME`, and a check may use either form.
        if act.kind == ToolKind::Subagent
            && let Some((_, plain_name)) = act.target.rsplit_once(':')
            && !act.target.contains(char::is_whitespace)
        {
            truth = truth.min(self.on_text(plain_name));
        }
        match truth {
            Truth::Holds if act.is_sure() && !self.is_only_mentioned(act) => Truth::Holds,
            Truth::Fails => unknown_if(self.may_reach_target(act)),
            _ => Truth::Unknown,
        }
    }

    fn is_only_mentioned(&self, act: &Act) -> bool {
        let Some(pattern) = &self.wanted.target else { return false };
        let found: Vec<_> = pattern.regex.find_iter(&act.target).map_while(Result::ok).collect();
        !found.is_empty() && found.iter().all(|found| act.only_mentions(&found.range()))
    }

    /// Whether an act may have used a wanted file, although its own text does not match.
    fn may_reach_target(&self, act: &Act) -> bool {
        // A program that we do not know could open any file. Only those that it is given count.
        let is_only_named = act.certainty == Certainty::Named;
        if act.target.contains(UNKNOWN) {
            return act.has_no_target() || (!is_only_named && act.kind != ToolKind::Shell);
        }
        if !act.is_on_file() {
            return false;
        }
        if act.is_glob {
            let Ok(glob) = Glob::new(&act.target) else { return !is_only_named };
            // A pattern that matches no file of the workspace may match files that we do not know.
            let is_for_unknown = !is_only_named && !self.files.iter().any(|file| glob.matches(file));
            return is_for_unknown || self.wanted_files.iter().any(|file| glob.matches(file));
        }
        if self.files.contains(act.target.as_str()) {
            return false;
        }
        // The target may be a folder. It may also be relative to one, because an agent's shell keeps its
        // working folder between calls.
        let ending = format!("/{}", act.target);
        let is_below = |file: &str| !is_only_named && (act.target == "." || is_inside(file, &act.target));
        self.wanted_files.iter().any(|file| is_below(file) || file.ends_with(&ending))
    }

    /// `miss` is the result if the arguments do not match.
    fn on_arguments(&self, call: &ToolCall, acts: &[Act], miss: Truth) -> Truth {
        let mut truth = Truth::Holds;
        if let Some(pattern) = &self.wanted.input {
            truth = search(pattern, &self.arguments(call, acts).to_string(), miss);
        }
        if self.wanted.args.as_ref().is_some_and(|args| !pack::includes(&self.arguments(call, acts), args)) {
            truth = truth.max(miss);
        }
        truth
    }

    /// The call's arguments, with a command and a skill under the same keys on every agent.
    fn arguments(&self, call: &ToolCall, acts: &[Act]) -> Value {
        let input = acts::local(&call.input);
        let mut arguments = serde_json::from_str(&input).unwrap_or(Value::String(input));
        for act in acts.iter().rev() {
            let key = match act.kind {
                ToolKind::Shell => "command",
                ToolKind::Skill if self.kind == Some(ToolKind::Skill) && act.is_literal() => "skill",
                _ => continue,
            };
            if !arguments.is_object() {
                arguments = serde_json::json!({});
            }
            arguments[key] = act.target.as_str().into();
        }
        arguments
    }
}

pub fn has_name(call: &ToolCall, name: &str) -> bool {
    call.name.eq_ignore_ascii_case(name) || has_mcp_name(call, name)
}

/// The server and the tool in `mcp__SERVER__TOOL` or `SERVER.TOOL`.
pub fn server_and_tool(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).or(name.split_once('.'))
}

/// A check may name an MCP tool with its server, or by the tool's own name.
fn has_mcp_name(call: &ToolCall, name: &str) -> bool {
    if let Some((server, tool)) = server_and_tool(name)
        && call.is_to_mcp_tool(server, tool)
    {
        return true;
    }
    // This is Codex's name for every MCP call. Older evidence has it, with the tool's own name as the target.
    if call.name == "mcp_tool_call" {
        return name.rsplit("__").next() == Some(&call.target);
    }
    call.name.starts_with("mcp__") && (name == "mcp_tool_call" || call.name.ends_with(&format!("__{name}")))
}

fn unknown_if(is_doubtful: bool) -> Truth {
    if is_doubtful { Truth::Unknown } else { Truth::Fails }
}

fn search(pattern: &Pattern, text: &str, miss: Truth) -> Truth {
    match pattern.regex.is_match(text) {
        Ok(true) => Truth::Holds,
        Ok(false) => miss,
        Err(_) => Truth::Unknown,
    }
}

fn is_inside(path: &str, folder: &str) -> bool {
    files::below(path, folder).is_some_and(|rest| !rest.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mcp_tool_is_found_by_its_full_name_and_by_its_own_name() {
        for (called, target, asked, expected) in [
            ("Read", "a.md", "read", true),
            ("mcp__shop__order", "", "mcp__shop__order", true),
            ("mcp__shop__order", "", "order", true),
            ("mcp__shop__order", "", "shop.order", true),
            ("mcp__shop__order", "", "bank.order", false),
            ("mcp__plugin_kit_shop__order", "", "mcp__shop__order", true),
            ("mcp_tool_call", "order", "mcp__shop__order", true),
            ("mcp_tool_call", "order", "order", true),
            ("mcp__shop__order", "", "mcp__bank__order", false),
            ("mcp__shop__reorder", "", "order", false),
            ("mcp_tool_call", "cancel", "order", false),
            ("Bash", "order", "order", false),
        ] {
            let call = ToolCall { name: called.to_owned(), target: target.to_owned(), ..ToolCall::default() };
            assert_eq!(has_name(&call, asked), expected, "{called} {target} as {asked}");
        }
    }
}
