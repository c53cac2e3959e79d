//! What an administrator has set for Claude Code on the whole machine. A trial obeys it.

use std::path::Path;

fn folder() -> &'static Path {
    Path::new(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    })
}

/// The arguments that hide the MCP servers of the user and of the machine from the model.
/// With `managed-mcp.json`, a case that has `mocks.mcp` cannot be scored.
pub fn without_mcp_servers() -> &'static [&'static str] {
    if folder().join("managed-mcp.json").exists() {
        // It then starts the servers in that file and no others, and refuses `--strict-mcp-config`.
        &["--disallowedTools=mcp__*"]
    } else {
        &["--strict-mcp-config"]
    }
}
