//! skill-up's mocked MCP servers.

use std::collections::BTreeMap;

use crate::diagnostic::Source;
use crate::pack::formats::fields::{Fields, Read};
use crate::pack::formats::reader::Reader;
use crate::pack::{Case, MockReply, MockRule, MockTool, Mocks};
use crate::yaml::{self, Node};

impl Reader<'_> {
    /// A server takes the place of one that has its name.
    pub(super) fn skill_up_servers(&mut self, mut mcp: Fields, case: &mut Case) {
        for item in mcp.items(&["servers"]) {
            let read = self.skill_up_server(Fields::of(item), &mut case.surroundings.mocks);
            self.not_scored_on_error(read, item, case);
        }
        let node = mcp.node;
        self.not_scored_on_error(mcp.finish(), node, case);
    }

    fn skill_up_server(&mut self, mut server: Fields, mocks: &mut Mocks) -> Read<()> {
        let name = server.required_text(&["name"])?;
        let (Some("mocked"), Some(path)) = (server.text(&["mode"])?, server.text(&["config_ref"])?) else {
            return Err(format!("skillgate can start `{name}` only as a mock with a `config_ref`").into());
        };
        server.take(&["transport"]);
        server.finish()?;
        if let Some(error) = Mocks::mcp_name_error(name) {
            return Err(error.into());
        }
        let mut source = Source::new(path, self.text_of(path)?);
        let file = yaml::parse_yaml(&mut source);
        let (Some(file), false) = (file, source.has_errors()) else {
            return Err(format!("`{path}` is not valid YAML").into());
        };
        // Only the message is kept, since the error's position is in that other file.
        let tools = tools(&file).map_err(|error| format!("{path}: {}", error.message))?;
        mocks.servers.insert(name.to_owned(), tools);
        Ok(())
    }
}

fn tools(file: &Node) -> Read<BTreeMap<String, MockTool>> {
    let mut top = Fields::of(file);
    let mut described = top.inner(&["tools"])?;
    let mut tools = BTreeMap::new();
    for entry in top.inner(&["tool_responses"])?.take_rest() {
        if let Some(error) = Mocks::mcp_name_error(entry.name()) {
            return Err(error.into());
        }
        let result = entry.value.get("default").unwrap_or(entry.value).json().to_string();
        let result = result.replace("{{params.", "{{input.").replace("{{ params.", "{{input.");
        let mut fields = result.split("{{input.").skip(1).filter_map(|rest| rest.split("}}").next());
        if fields.any(|field| field.contains('|')) {
            return Err("skillgate does not support `|` inside `{{params.NAME}}`".into());
        }
        let output = serde_json::from_str(&result).map_err(|cause| cause.to_string())?;
        let mut about = described.inner(&[entry.name()])?;

        let tool = MockTool {
            description: about.text(&["description"])?.map(str::to_owned),
            input_schema: Some(
                about
                    .take(&["input_schema"])
                    .map_or_else(MockTool::open_schema, |schema| schema.value.json()),
            ),
            rules: vec![MockRule {
                reply: MockReply { output, ..MockReply::default() },
                ..MockRule::default()
            }],
        };
        about.finish()?;
        tools.insert(entry.name().to_owned(), tool);
    }
    top.finish()?;
    if tools.is_empty() { Err("it has no `tool_responses`".into()) } else { Ok(tools) }
}
