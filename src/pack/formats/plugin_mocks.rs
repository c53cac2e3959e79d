//! The MCP mocks of `claude plugin eval`: mocks/SERVER/TOOL.md, for the suite and for one case.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::check_keys::MAX_TEXT_FILE;
use super::fields::{Entry, Fields, Read};
use super::find;
use super::reader::{NOTES, Reader};
use crate::pack::{
    Case, Check, Count, Expected, JsonPath, MockFilter, MockReply, MockRule, MockTool, Mocks, Pattern,
};
use crate::tree::Tree;
use crate::{files, text};

const TYPES: [&str; 5] = ["string", "number", "boolean", "array", "object"];

/// `{{file:PATH}}`, whose path may hold `{input.FIELD}`.
static FILE: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{\s*file:\s*((?:[^{}]|\{[^{}]*\})+?)\s*\}\}"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| regex(r"\{input\.([^{}\s]+)\}"));
static INPUT: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{\s*input\."));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

impl Reader<'_> {
    /// Gives a case its mocks, and a check for each thing that they expect of a call.
    pub fn plugin_mocks(&mut self, case: &mut Case) {
        let tree = self.locator.tree;
        // The paths in the pack, by those from a `mocks` folder. A nearer folder replaces single files.
        let mut paths = BTreeMap::new();
        for (end, _) in self.path.match_indices('/') {
            let folder = files::join(&self.path[..end], "mocks");
            paths.extend(tree.within(&folder).map(|(rest, _)| (rest, files::join(&folder, rest))));
        }
        for (rest, path) in &paths {
            let Some((server, file)) = rest.split_once('/') else { continue };
            let Some(tool) = file.strip_suffix(".md").filter(|tool| !tool.contains('/')) else { continue };
            let list = paths.get(&*files::join(server, "_tools.json"));
            if let Err(error) = add_tool(tree, (server, tool), path, list, case) {
                self.cannot_provide(&(0..0), &format!("{path}: {}", error.message), case);
            }
        }
    }
}

/// `list` is the path of a saved reply to `tools/list`.
fn add_tool(
    tree: &Tree,
    (server, name): (&str, &str),
    path: &str,
    list: Option<&String>,
    case: &mut Case,
) -> Read<()> {
    let mut source = crate::diagnostic::Source::new(path, read(tree, path)?);
    let parsed = find::front_matter(&mut source);
    let (Some((node, body)), false) = (parsed, source.has_errors()) else {
        return Err("its front matter is not valid YAML".into());
    };
    let mut fields = Fields::of(&node);
    if name == "_server" || fields.text(&["type"])?.is_some_and(|kind| kind != "fixed") {
        return Err("skillgate supports only mocks of `type: fixed`, not mocks that a model plays".into());
    }
    if let Some(error) = Mocks::mcp_name_error(server).or_else(|| Mocks::mcp_name_error(name)) {
        return Err(error.into());
    }
    let exit_code = u8::from(fields.flag(&["error"])? == Some(true));
    for unless in expectations(fields.inner(&["expect"])?, "")? {
        let breach = MockFilter { unless: Some(unless), ..MockFilter::default() };
        case.checks.push(Check::MockCalled(format!("{server}.{name}"), breach, Count::SOME).negated());
    }
    fields.all(&NOTES);
    fields.finish()?;

    let listed = list.map(|list| listed_tool(tree, list, name)).transpose()?.unwrap_or_default();

    let tool = MockTool {
        description: listed["description"].as_str().map(str::to_owned),
        input_schema: Some(
            listed
                .get("inputSchema")
                .filter(|schema| schema.is_object())
                .cloned()
                .unwrap_or_else(MockTool::open_schema),
        ),
        rules: rules(tree, find::folder(path), &body, exit_code)?,
    };
    case.surroundings.mocks.servers.entry(server.to_owned()).or_default().insert(name.to_owned(), tool);
    Ok(())
}

fn read(tree: &Tree, path: &str) -> Read<String> {
    let blob = tree.get(path).ok_or_else(|| format!("{path} does not exist"))?;
    if blob.size > MAX_TEXT_FILE {
        return Err(format!("{path} is over the limit of 1 MiB").into());
    }
    let bytes = blob.read().map_err(|error| error.message)?;
    Ok(text::decode(&bytes).ok_or_else(|| format!("{path} is not text"))?)
}

/// The tool's entry in a saved list of tools, or null if it has none.
fn listed_tool(tree: &Tree, list: &str, name: &str) -> Read<Value> {
    let reply: Value =
        serde_json::from_str(&read(tree, list)?).map_err(|cause| format!("{list}: {cause}"))?;
    let tools = [&reply["result"]["tools"], &reply["tools"], &reply].into_iter().find_map(Value::as_array);
    let tools = tools.ok_or_else(|| format!("{list} has no list of `tools`"))?;
    Ok(tools.iter().find(|tool| tool["name"] == name).cloned().unwrap_or_default())
}

/// `above` is the path of the argument that holds these, with its dot.
fn expectations(mut fields: Fields, above: &str) -> Read<Vec<(JsonPath, Expected)>> {
    let mut found = Vec::new();
    for entry in fields.take_rest() {
        let path = format!("{above}{}", entry.name());
        if entry.value.is_map() && !entry.is_empty() {
            found.extend(expectations(Fields::of(entry.value), &format!("{path}."))?);
        } else {
            found.push((JsonPath::new(&path)?, expected(entry)?));
        }
    }
    Ok(found)
}

/// A type's name, a `/pattern/`, a value, or a list of values. Values are compared as text.
fn expected(entry: Entry) -> Read<Expected> {
    let written = entry.value.text().unwrap_or_default();
    if let Some(kind) = TYPES.into_iter().find(|kind| *kind == written) {
        return Ok(Expected::Type(kind));
    }
    if let Some((source, flags)) = written.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'))
        && !source.is_empty()
        && flags.chars().all(|flag| "imsgu".contains(flag))
    {
        return Ok(Expected::Matches(Pattern::new(source, flags)?));
    }
    let values = entry.value.items().iter().map(|item| item.text().map(str::to_owned));
    let values = values.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty());
    Ok(Expected::OneOf(
        values.ok_or_else(|| entry.must_be("a type, a /pattern/, a value or a list of values"))?,
    ))
}

/// One rule, or, where an argument picks the fixture, one for each fixture that it can pick.
fn rules(tree: &Tree, folder: &str, body: &str, exit_code: u8) -> Read<Vec<MockRule>> {
    let rule = |when, output: String, exit_code| MockRule {
        when,
        reply: MockReply { output: output.into(), exit_code, ..MockReply::default() },
        times: None,
    };
    let paths = FILE.captures_iter(body).filter_map(|found| Some(found.get(1)?.as_str()));
    let picked: Vec<&str> = paths.filter(|path| FIELD.is_match(path)).collect();
    let Some(path) = picked.first() else {
        return Ok(vec![rule(MockFilter::default(), with_files(tree, folder, body, "")?, exit_code)]);
    };
    let mut fields =
        picked.iter().flat_map(|path| FIELD.captures_iter(path)).map(|found| found[1].to_owned());
    let field = fields.next().unwrap_or_default();
    let ([before, after], None) = (&FIELD.split(path).collect::<Vec<_>>()[..], fields.next()) else {
        return Err("skillgate supports only one `{input.FIELD}` in the file paths of a mock".into());
    };
    let mut rules = Vec::new();
    for (file, _) in tree.within(folder) {
        let Some(value) = file.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) else {
            continue;
        };
        let pattern = Pattern::new(&format!("^{}$", regex::escape(value)), "")?;
        let when = MockFilter { fields: vec![(JsonPath::new(&field)?, pattern)], ..MockFilter::default() };
        rules.push(rule(when, with_files(tree, folder, body, value)?, exit_code));
    }
    // `claude plugin eval` also gives the agent an error for a missing fixture.
    rules.push(rule(
        MockFilter::default(),
        format!("{before}{{{{input.{field}}}}}{after}: no such fixture"),
        1,
    ));
    Ok(rules)
}

/// The body with each `{{file:PATH}}` filled in. `value` takes the place of a field in a path.
fn with_files(tree: &Tree, folder: &str, body: &str, value: &str) -> Read<String> {
    let (mut filled, mut from) = (String::new(), 0);
    for found in FILE.captures_iter(body) {
        let written = FIELD.replace(&found[1], regex::NoExpand(value));
        let path =
            files::confine(&written).ok_or_else(|| format!("`{written}` is outside the mock's folder"))?;
        let contents = read(tree, &files::join(folder, &path))?;
        if INPUT.is_match(&contents) {
            return Err(
                format!("skillgate does not support `{{{{input…}}}}` in the included file {path}").into()
            );
        }
        filled.extend([&body[from..found.get_match().start()], &contents]);
        from = found.get_match().end();
    }
    Ok(filled + &body[from..])
}

/// The mocked tool that Claude Code calls by this name, as `SERVER.TOOL`.
pub fn mocked_tool(name: &str, mocks: &Mocks) -> Option<String> {
    let is_named = |(server, tool): &(&str, &str)| {
        let start = name.strip_suffix(&format!("_{server}__{tool}"));
        start.is_some_and(|start| start == "mcp_" || start.starts_with("mcp__plugin_"))
    };
    let longest = mocks.tools().filter(is_named).max_by_key(|(server, _)| server.len());
    longest.map(|(server, tool)| format!("{server}.{tool}"))
}
