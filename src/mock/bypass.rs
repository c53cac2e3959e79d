//! Finds calls that are in the trace but missing from the log. After such a call, `not: mock_called` would
//! prove nothing.

use std::collections::HashMap;
use std::path::Path;

use super::log::MockError;
use super::scripts;
use crate::pack::Mocks;
use crate::record::{MockCall, Tool, ToolCall};
use crate::shell::{self, Command, Runs};
use crate::text;
use crate::workspace::Workspace;

pub fn find(
    mocks: &Mocks,
    trace: &[&ToolCall],
    log: &[MockCall],
    workspace: &Workspace,
) -> Option<MockError> {
    let mut logged: HashMap<&str, usize> = HashMap::new();
    for call in log {
        *logged.entry(&call.name).or_default() += 1;
    }
    let mut take_logged = |name: &str| match logged.get_mut(name) {
        Some(left) if *left > 0 => {
            *left -= 1;
            true
        }
        _ => false,
    };
    for call in trace {
        let mut named = mocks.tools().filter(|(server, tool)| call.is_to_mcp_tool(server, tool)).peekable();
        if call.ok.is_some() && named.peek().is_some() {
            let names: Vec<String> = named.map(|(server, tool)| format!("{server}.{tool}")).collect();
            if !names.iter().any(|name| take_logged(name)) {
                return Some(format!("a call to `{}` did not reach its mock", names[0]));
            }
        }
        if call.tool != Tool::Shell || mocks.commands.is_empty() {
            continue;
        }
        let script = shell::script_of(&call.target);
        let line = script.as_deref().unwrap_or(&call.target);
        let parsed = shell::parse(line).unwrap_or_default();
        let on_path = parsed.programs();
        for command in parsed.commands.iter().filter(|command| mocks.commands.contains_key(command.name())) {
            let name = command.name();
            let written = command.program.as_ref().map_or(name, |word| &word.text);
            if is_real_program(written, &workspace.scratch) {
                return Some(format!("the agent ran {} instead of its mock", text::one_line(written, 200)));
            }
            if on_path.contains(&written) && surely_ran(command, call) && !take_logged(name) {
                return Some(format!("a call to `{name}` did not reach its mock"));
            }
        }
        if let Some(how) = scripts::line_that_avoids_a_mock(mocks, (line, &parsed), trace, workspace) {
            return Some(format!("the agent ran `{}`, whose code {how}", text::one_line(line, 100)));
        }
    }
    None
}

/// How many calls to the mocks a tool call has surely made.
pub fn sure_calls(mocks: &Mocks, call: &ToolCall) -> usize {
    if call.tool != Tool::Shell {
        return usize::from(mocks.tools().any(|(server, tool)| call.is_to_mcp_tool(server, tool)));
    }
    let parsed = shell::parse_call(&call.target);
    let is_mocked =
        |command: &&Command| command.literal_program().is_some_and(|name| mocks.commands.contains_key(name));
    parsed.commands.iter().filter(is_mocked).filter(|command| surely_ran(command, call)).count()
}

/// `scratch` is the trial's own folder, in which a file with a mock's name is no real program.
fn is_real_program(written: &str, scratch: &Path) -> bool {
    let path = Path::new(written);
    path.is_absolute() && !path.starts_with(scratch)
}

/// A line that was refused counts too: the agent made the call, and the log does not show that.
fn surely_ran(command: &Command, call: &ToolCall) -> bool {
    match command.runs {
        Runs::Always => call.ok.is_some(),
        Runs::IfAllSucceeds => call.ok == Some(true),
        Runs::Maybe => false,
    }
}
