//! waza's `command_mocks` and `mcp_mocks`.

use std::path::Path;

use serde_json::Value;

use crate::pack::formats::fields::{Fields, Read};
use crate::pack::formats::reader::Reader;
use crate::pack::{Case, Check, Count, JsonPath, MockFilter, MockReply, MockRule, MockTool, Mocks, Pattern};

impl Reader<'_> {
    /// `folder` is that of eval.yaml.
    pub(super) fn waza_programs(&mut self, fields: &mut Fields, folder: &Path, case: &mut Case) {
        for item in fields.items(&["command_mocks"]) {
            let read = self.waza_program(Fields::of(item), folder, case);
            self.not_scored_on_error(read, item, case);
        }
    }

    fn waza_program(&mut self, mut mock: Fields, folder: &Path, case: &mut Case) -> Read<()> {
        let name = mock.required_text(&["name"])?;
        if let Some(error) = Mocks::program_name_error(name) {
            return Err(error.into());
        }
        let mut rules = Vec::new();
        for item in mock.items(&["responses"]) {
            let mut response = Fields::of(item);
            let when = MockFilter { args: Some(arguments(&mut response)?), ..MockFilter::default() };
            rules.extend(in_sequence(response, when, |step| self.program_reply(step, folder))?);
        }
        if let Some(calls) = mock.number(&["expect_calls"])? {
            let count = Count { min: calls, max: Some(calls) };
            case.checks.push(Check::MockCalled(name.to_owned(), MockFilter::default(), count));
        }
        case.surroundings.mocks.commands.insert(name.to_owned(), rules);
        mock.finish()
    }

    fn program_reply(&mut self, step: &mut Fields, folder: &Path) -> Read<MockReply> {
        let output = match step.text(&["fixture"])? {
            Some(path) => self.text_of(&self.path_from(folder, path))?.into(),
            None => step.take(&["stdout"]).map_or("".into(), |stdout| stdout.value.json()),
        };
        let stderr = step.text(&["stderr"])?.unwrap_or_default().to_owned();
        Ok(MockReply { output, stderr, exit_code: step.number(&["exit_code"])?.unwrap_or(0) })
    }

    pub(super) fn waza_servers(&mut self, fields: &mut Fields, case: &mut Case) {
        for item in fields.items(&["mcp_mocks"]) {
            self.not_scored_on_error(server(Fields::of(item), &mut case.surroundings.mocks), item, case);
        }
    }
}

/// waza matches the whole list of arguments, one by one.
fn arguments(response: &mut Fields) -> Read<Pattern> {
    let parts: Vec<String> = if response.has(&["args"]) {
        response.texts(&["args"])?.iter().map(|word| regex::escape(word)).collect()
    } else {
        let unanchored = |pattern: &String| {
            let pattern = pattern.strip_prefix('^').unwrap_or(pattern);
            format!(
                "(?:{})",
                pattern.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).unwrap_or(pattern)
            )
        };
        response.texts(&["args_regex"])?.iter().map(unanchored).collect()
    };
    Ok(Pattern::new(&format!("^{}$", parts.join(" ")), "s")?)
}

/// One rule, or one for each step of a `sequence` and an error for the calls after those.
fn in_sequence(
    mut response: Fields,
    when: MockFilter,
    mut reply: impl FnMut(&mut Fields) -> Read<MockReply>,
) -> Read<Vec<MockRule>> {
    let mut rules = Vec::new();
    for item in response.items(&["sequence"]) {
        let mut step = Fields::of(item);
        rules.push(MockRule { when: when.clone(), reply: reply(&mut step)?, times: Some(1) });
        step.finish()?;
    }
    let last = if rules.is_empty() {
        reply(&mut response)?
    } else {
        MockReply { output: "no reply is left for this call".into(), stderr: String::new(), exit_code: 1 }
    };
    rules.push(MockRule { when, reply: last, times: None });
    response.finish().map(|()| rules)
}

fn server(mut mock: Fields, mocks: &mut Mocks) -> Read<()> {
    let name = mock.required_text(&["name"])?;
    for entry in mock.inner(&["tools"])?.take_rest() {
        if let Some(error) = Mocks::mcp_name_error(name).or_else(|| Mocks::mcp_name_error(entry.name())) {
            return Err(error.into());
        }
        let mut fields = Fields::of(entry.value);
        let mut tool = MockTool {
            description: fields.text(&["description"])?.map(str::to_owned),
            input_schema: fields.take(&["input_schema"]).map(|schema| schema.value.json()),
            rules: Vec::new(),
        };
        for item in fields.items(&["responses"]) {
            let mut response = Fields::of(item);
            let when = tool_filter(&mut response)?;
            tool.rules.extend(in_sequence(response, when, tool_reply)?);
        }
        fields.finish()?;
        mocks.servers.entry(name.to_owned()).or_default().insert(entry.name().to_owned(), tool);
    }
    mock.finish()
}

fn tool_filter(response: &mut Fields) -> Read<MockFilter> {
    let mut filter = MockFilter::default();
    if let Some(wanted) = response.take(&["match"]) {
        filter.input = Some(
            Some(wanted.value.json()).filter(Value::is_object).ok_or_else(|| wanted.must_be("a mapping"))?,
        );
    }
    for field in response.inner(&["match_regex"])?.take_rest() {
        let pattern = field.value.text().ok_or_else(|| field.must_be("a pattern"))?;
        filter.fields.push((JsonPath::new(field.name())?, Pattern::new(pattern, "")?));
    }
    Ok(filter)
}

fn tool_reply(step: &mut Fields) -> Read<MockReply> {
    let result = step.take(&["return"]).map_or(Value::Null, |result| result.value.json());
    let error = step.text(&["error"])?;
    Ok(MockReply {
        output: error.map_or(result, Value::from),
        stderr: String::new(),
        exit_code: error.is_some().into(),
    })
}
