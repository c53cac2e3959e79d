//! Makes Claude Code load a staged plugin.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::error::{Error, Result};
use crate::pack::{Mocks, Plugin};
use crate::workspace::Workspace;

/// `folder` is where the plugin is staged.
pub fn load(
    command: &mut Command,
    plugin: &Plugin,
    folder: &Path,
    mocks: &Mocks,
    workspace: &Workspace,
) -> Result<()> {
    // A plugin's data is kept below this. With a stored login, all trials would share the user's own.
    let state = workspace.temp().join("plugins");
    let data = state.join(format!("data/{}-inline", plugin.name.replace('.', "-")));
    fs::create_dir_all(&data).map_err(Error::writing(&data))?;
    command.env("CLAUDE_CODE_PLUGIN_CACHE_DIR", &state).arg("--plugin-dir").arg(folder);
    // Without this rule, its file tools could not read the plugin's files.
    let mut allowed = vec![super::rule_to_read(folder)];

    // `--strict-mcp-config` drops a plugin's servers. Under these names their tools keep their own names.
    let variables = [("CLAUDE_PLUGIN_ROOT", folder), ("CLAUDE_PLUGIN_DATA", &data)];
    let mut servers = Map::new();
    for (name, server) in
        plugin.servers.iter().flatten().filter(|(name, _)| !mocks.servers.contains_key(*name))
    {
        let name = server_name(plugin, name);
        allowed.push(rule_for_server(&name));
        servers.insert(name, with_variables(server.clone(), &variables));
    }
    if !servers.is_empty() {
        // A server's settings may hold a key, which a command line would show to other users.
        let file = workspace.scratch.join("plugin-servers.json");
        fs::write(&file, json!({"mcpServers": servers}).to_string()).map_err(Error::writing(&file))?;
        command.arg("--mcp-config").arg(file);
    }
    command.arg("--allowedTools").args(allowed);
    Ok(())
}

pub fn server_name(plugin: &Plugin, server: &str) -> String {
    format!("plugin:{}:{server}", plugin.name)
}

/// The rule that allows all the tools of a server.
pub fn rule_for_server(name: &str) -> String {
    format!("mcp__{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
}

/// A server's settings as Claude Code would make them for a plugin's own server.
fn with_variables(mut server: Value, variables: &[(&str, &Path)]) -> Value {
    for (name, path) in variables {
        let path = path.to_string_lossy();
        replace(&mut server, &format!("${{{name}}}"), &path);
        if server["command"].is_string() && (server["env"].is_null() || server["env"].is_object()) {
            server["env"][name] = path.into();
        }
    }
    server
}

fn replace(value: &mut Value, old: &str, new: &str) {
    match value {
        Value::String(text) => *text = text.replace(old, new),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, old, new)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, old, new)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
