//! The case folders of `claude plugin eval`: prompt.md, case.yaml or both, and graders/*.md.

use std::path::Path;

use std::collections::BTreeSet;

use super::fields::{Fields, Read};
use super::find;
use super::plugin_mocks::mocked_tool;
use super::reader::{self, NOTES, Reader, no_such_check, slug};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::pack::validation::Ids;
use crate::pack::{
    Call, Case, Check, CheckTarget, Count, Glob, History, MockFilter, Order, Pattern, Plugin, Script, Setup,
    TriggerSource,
};
use crate::settings::Activation;
use crate::yaml::{self, Node};
use crate::{files, text};

/// Whether a file, by its path from a case's folder, says how the case is graded.
pub fn is_part(path: &str) -> bool {
    path == "case.yaml" || find::folder(path) == "graders"
}

fn has_parts_beside(file: &Path) -> bool {
    ["graders", "mocks", "../mocks"].iter().any(|name| file.with_file_name(name).is_dir())
}

impl Reader<'_> {
    /// Reads the case whose main file this is. The diagnostics of its other files go to `diagnostics`.
    pub fn plugin_case(
        &mut self,
        main: &Node,
        ignored: &BTreeSet<String>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Case> {
        let (locator, own_path, folder) = (self.locator, self.path, find::folder(self.path));
        let mut case =
            Case { id: slug(find::name(folder)), line: 1, should_trigger: true, ..Case::default() };
        // In this format, only a grader on the Skill tool says whether the skill should load.
        case.trigger_source = TriggerSource::Guess;
        self.plugin_mocks(&mut case);
        for (rest, blob) in locator.tree.within(folder) {
            let path = &files::join(folder, rest);
            let is_grader = find::folder(rest) == "graders" && rest.strip_suffix(".md").is_some();
            if !is_grader && (rest != "case.yaml" || path == own_path) {
                continue;
            }
            let mut source = find::source(find::shown(locator.root, path, blob), blob)?;
            let (skill, ids, unused) = (self.skill, Ids::default(), Vec::new());
            let mut part = Reader {
                source: &mut source,
                locator,
                skill,
                path,
                blob,
                outside: self.outside,
                needed: self.needed,
                ids,
                unused,
            };
            if is_grader {
                if let Some((node, body)) = find::front_matter(part.source) {
                    part.grader(&node.ignoring(ignored), &body, &mut case);
                }
            } else if let Some(node) = yaml::parse_yaml(part.source) {
                part.description(&node.ignoring(ignored), &mut case);
            }
            part.finish(std::slice::from_mut(&mut case));
            diagnostics.extend(source.finish());
        }
        // It is read last, since prompt.md wins over case.yaml.
        self.description(main, &mut case);
        if find::name(own_path) == "prompt.md" {
            let body = find::front_matter(self.source).map(|(_, body)| body);
            case.prompt = body.filter(|body| !body.is_empty()).unwrap_or(case.prompt);
        }
        if case.prompt.trim().is_empty() {
            self.source.error(
                "prompt",
                &(0..0),
                "this case has no prompt",
                "write it as the body of prompt.md",
            );
        }
        if own_path.starts_with("../") && has_parts_beside(&self.blob.path) {
            let cause = "skillgate does not read the graders and mocks of a case that is outside the pack";
            self.cannot_provide(&(0..0), cause, &mut case);
        }
        // The skill was chosen earlier in that conversation, and the history may hold an older text of it.
        if case.surroundings.history.is_some() && !case.trigger_only {
            case.activation = Some(Activation::Forced);
        }
        Ok(case)
    }

    fn description(&mut self, node: &Node, case: &mut Case) {
        let mut fields = Fields::of(node);
        match self.keys(&mut fields, case) {
            Ok(()) => self.report_unread_keys(fields, std::slice::from_mut(case)),
            Err(error) => self.report_error(error, node),
        }
    }

    fn keys(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        for name in ["execution", "context"] {
            let inner = fields.inner(&[name])?;
            fields.join(inner);
        }
        // `expected_outcome` is a note for people in that format, and grades nothing.
        fields.all(&["schema_version", "plugins", "expected_outcome"]);
        // These say how that tool runs the agent. skillgate has its own settings for that.
        fields.all(&["runs", "model", "max_turns", "allowed_tools"]);
        if let Some(name) = fields.text(&["name"])?.map(slug).filter(|name| !name.is_empty()) {
            case.id = name;
        }
        if let Some(prompt) = fields.text(&["prompt"])? {
            prompt.clone_into(&mut case.prompt);
        }
        case.tags.extend(fields.texts(&["tags"])?);
        case.timeout = reader::seconds(fields, &["timeout_seconds"])?.or(case.timeout);
        self.env(fields, case);
        for folder in fields.items(&["add_dirs"]) {
            let path = folder.text().unwrap_or_default().trim_end_matches('/');
            self.copy(&format!("./{path}"), find::name(path), &folder.span, case);
        }
        if let Some(script) = fields.text(&["scaffold_script"])? {
            let path = files::confine(&files::join(find::folder(self.path), script));
            let path = path.filter(|path| self.locator.tree.get(path).is_some());
            let path = path.ok_or_else(|| {
                format!("`scaffold_script` must name a file beside the case, and `{script}` does not")
            })?;
            let script = Script::new(&format!("bash {}", text::shell_word(&path)), None)?;
            case.setup.push(Setup::new(script, self.locator.tree));
        }
        if let Some(entry) = fields.take(&["history_file"]) {
            let read = self.history(entry.value.text().unwrap_or_default(), case);
            self.not_scored_on_error(read, entry.value, case);
        }
        for grader in fields.items(&["graders"]) {
            self.grader(grader, "", case);
        }
        // That tool has no such key, so it is ours.
        if let Some(wanted) = fields.flag(&["should_trigger"])? {
            if case.trigger_source == TriggerSource::Written && case.should_trigger != wanted {
                return Err("`should_trigger` says the opposite of another part of this case".into());
            }
            case.expect_trigger(wanted);
        }
        Ok(())
    }

    fn history(&self, written: &str, case: &mut Case) -> Read<()> {
        let path = files::confine(&files::join(find::folder(self.path), written));
        let blob = path.and_then(|path| self.locator.tree.get(&path));
        let history = blob
            .ok_or_else(|| "it is not in the pack".to_owned())
            .and_then(|blob| History::new(blob.clone()));
        case.surroundings.history =
            Some(history.map_err(|cause| format!("the history `{written}` cannot be used: {cause}"))?);
        Ok(())
    }

    fn grader(&mut self, node: &Node, body: &str, case: &mut Case) {
        let mut fields = Fields::of(node);
        let kind = fields.text(&["type"]).ok().flatten().unwrap_or("grader");
        fields.all(&[&NOTES[..], &["weight", "arm"]].concat());
        let read =
            self.graded(kind, &mut fields, body, case).and_then(|checks| fields.finish().map(|()| checks));
        self.add(&mut case.checks, kind, node, read);
    }

    fn graded(&self, kind: &str, fields: &mut Fields, body: &str, case: &mut Case) -> Read<Vec<Check>> {
        let check = match kind {
            "regex" => {
                let flags = fields.text(&["flags"])?.unwrap_or_default();
                let pattern = Pattern::new(fields.text(&["pattern"])?.unwrap_or(body), flags)?;
                let target = self.subject(fields, "target", case)?;
                match fields.text(&["match"])?.unwrap_or("contains") {
                    "contains" => Check::Matches(target, pattern, Count::SOME),
                    "not_contains" => Check::Matches(target, pattern, Count::SOME).negated(),
                    other => {
                        let times = other.strip_prefix("count:").and_then(|times| times.trim().parse().ok());
                        let times = times.ok_or_else(|| format!("`match` cannot be `{other}`"))?;
                        Check::Matches(target, pattern, Count::new(Some(times), Some(times))?)
                    }
                }
            }
            "tool_used" => {
                let (call, max) = (call(fields)?, fields.number(&["max"])?);
                let min = fields.number(&["min"])?.unwrap_or(u64::from(max != Some(0)));
                if self.loads_this_skill(&call) && (min > 0 || max == Some(0)) {
                    case.expect_trigger(min > 0);
                    // Loading is observed on every agent, and only one of them has a Skill tool.
                    if matches!((min, max), (1, None) | (0, Some(0))) {
                        case.trigger_only = true;
                        return Ok(Vec::new());
                    }
                }
                let count = Count::new(Some(min), max)?;
                // The log of a mock is the same on every agent.
                match call.tool.as_deref().and_then(|tool| mocked_tool(tool, &case.surroundings.mocks)) {
                    Some(name) => Check::MockCalled(
                        name,
                        MockFilter { args: call.input, ..MockFilter::default() },
                        count,
                    ),
                    None => Check::ToolCalled(call, count),
                }
            }
            "tool_order" => {
                let mut calls = Vec::new();
                for step in fields.items(&["before", "after"]) {
                    let mut selector = Fields::of(step);
                    calls.push(step.text().map_or_else(|| call(&mut selector), |tool| Ok(Call::to(tool)?))?);
                    selector.finish()?;
                }
                // A skill that needs nothing else of its plugin is staged alone, with no prefix on its tools.
                for tool in calls.iter_mut().filter_map(|call| call.tool.as_mut()) {
                    if let Some(name) = mocked_tool(tool, &case.surroundings.mocks) {
                        *tool = format!("mcp__{}", name.replace('.', "__"));
                    }
                }
                Check::tool_order(calls, Order::FirstCalls)?
            }
            "file_exists" => {
                let check = Check::FileCreated(Glob::new(fields.required_text(&["path"])?)?);
                if fields.flag(&["exists"])? == Some(false) { check.negated() } else { check }
            }
            "llm" => {
                let criteria =
                    Some(fields.text(&["criteria"])?.unwrap_or(body).trim()).filter(|text| !text.is_empty());
                let criteria = criteria.ok_or_else(|| "it has no `criteria`".to_owned())?;
                case.assertions.push(match self.subject(fields, "focus", case)? {
                    CheckTarget::File(path) => format!("The file {path} meets these criteria: {criteria}"),
                    _ => format!("The run meets these criteria: {criteria}"),
                });
                return Ok(Vec::new());
            }
            _ => return no_such_check(),
        };
        Ok(vec![check])
    }

    fn subject(&self, fields: &mut Fields, key: &str, case: &Case) -> Read<CheckTarget> {
        let Some(entry) = fields.take(&[key]) else { return Ok(CheckTarget::Answer) };
        match entry.value.text() {
            Some("last_message") => Ok(CheckTarget::Answer),
            Some("trace") => Ok(CheckTarget::Trace),
            Some("files") => Ok(CheckTarget::CreatedPaths),
            Some("mock_calls") if case.surroundings.mocks.is_empty() => {
                Err("it reads `mock_calls`, and the case has no mocks".into())
            }
            Some("mock_calls") => Ok(CheckTarget::MockCalls(Plugin::full_server_names(self.locator.root))),
            Some(_) => Err(entry.must_be("last_message, trace, files, mock_calls or a file")),
            None => Ok(CheckTarget::file(Fields::of(entry.value).required_text(&["path"])?)?),
        }
    }

    fn loads_this_skill(&self, call: &Call) -> bool {
        let name = &self.skill.name;
        let fits = |pattern: &Pattern| {
            // In that tool the skill is called `PLUGIN:NAME`, and here it has only its own name.
            let written = pattern.to_string();
            let words = written.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
            words.map(|plugin| format!("{plugin}:{name}")).chain([name.clone()]).any(|skill| {
                pattern.regex.is_match(&*serde_json::json!({"skill": skill}).to_string()).unwrap_or(false)
            })
        };
        call.tool.as_deref() == Some("Skill") && call.input.as_ref().is_none_or(fits)
    }
}

fn call(fields: &mut Fields) -> Read<Call> {
    let input = fields.text(&["input_match"])?.map(|pattern| Pattern::new(pattern, "")).transpose()?;
    Ok(Call { input, ..Call::to(fields.required_text(&["tool"])?)? })
}
