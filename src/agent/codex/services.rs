//! Opens Codex's sandbox to the trial's services, and to no other host.

use toml::{Table, Value};

use crate::agent::{Agent, TrialInput};
use crate::workspace::{Address, Workspace};

/// Whether the trial needs a permission profile. `-s` would override that, so it must then be left out.
pub fn need_profile(agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> bool {
    agent.sandbox && !trial.network && !workspace.services.is_empty()
}

/// Puts a profile in the place of `sandbox_workspace_write`, whose network is either closed or open to
/// all hosts.
/// The same folders stay writable.
pub fn add_profile(settings: &mut Table) {
    let replaced = settings.remove("sandbox_workspace_write");
    let roots = replaced.as_ref().and_then(|table| table.get("writable_roots")?.as_array());
    let roots = roots.into_iter().flatten().filter_map(Value::as_str);
    let mut filesystem: Table = roots.map(|root| (root.to_owned(), "write".into())).collect();
    filesystem.insert(":slash_tmp".to_owned(), "read".into());
    let domains = Table::from_iter([(Address::HOST.to_owned(), "allow".into())]);
    settings.extend(toml::toml! {
        default_permissions = "trial"
        [permissions.trial]
        extends = ":workspace"
        filesystem = filesystem
        network.enabled = true
        network.domains = domains
    });
    if let Value::Table(features) = settings.entry("features").or_insert(Table::new().into()) {
        features.insert("network_proxy".to_owned(), true.into());
    }
}
