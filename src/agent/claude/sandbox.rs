//! What Claude Code's sandbox needs of a machine, and what it puts in a workspace.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use walkdir::WalkDir;

use super::quoted;
use crate::agent::sandbox::SandboxProbe;
use crate::error::{Error, Result};
use crate::workspace::Workspace;
use crate::{files, text};

/// The sandbox puts sockets in a trial's temporary folder, and a socket's path can have at most 107 bytes.
const MAX_TEMP_PATH: usize = 43;

/// Names a script that Claude Code runs before each command.
pub const ENV_FILE: &str = "CLAUDE_ENV_FILE";

pub fn probe() -> SandboxProbe {
    match std::env::consts::OS {
        "windows" => SandboxProbe::Obstacle("Claude Code has no sandbox on Windows".to_owned()),
        "linux" => bubblewrap_probe(),
        _ => SandboxProbe::Works,
    }
}

fn bubblewrap_probe() -> SandboxProbe {
    if which::which("bwrap").is_err() || which::which("socat").is_err() {
        return SandboxProbe::Obstacle("the sandbox needs the packages bubblewrap and socat".to_owned());
    }
    let temp = files::real(&std::env::temp_dir()).unwrap_or_default().display().to_string();
    // Claude Code does not quote the path of its shell, which is in there.
    if temp.len() > MAX_TEMP_PATH || text::shell_word(&temp) != temp {
        let need = format!(
            "the sandbox needs a TMPDIR of at most {MAX_TEMP_PATH} characters, with no space or special character"
        );
        return SandboxProbe::Obstacle(need);
    }
    let mut command = Command::new("bwrap");
    command.args(["--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc"]);
    // Claude Code makes a second user namespace inside the first, which AppArmor forbids on newer Ubuntus.
    if which::which("unshare").is_ok() {
        command.args(["unshare", "--user", "--map-root-user"]);
    }
    command.arg("true");
    SandboxProbe::Run(Box::new(command))
}

/// Where the trial's temporary folder has a long path, as on macOS, the sandbox gives commands a short
/// TMPDIR that all trials share. This script restores the trial's own TMPDIR.
pub fn write_env_file(workspace: &Workspace) -> Result<PathBuf> {
    let path = workspace.own("variables.sh");
    let script = format!("export TMPDIR={}\n", quoted(&workspace.temp()));
    fs::write(&path, script).map_err(Error::writing(&path))?;
    Ok(path)
}

/// Lines for the shell that runs each command. On Linux, the sandbox guards names such as `.bashrc` by
/// putting `/dev/null` there. git would list those as new files, and `git add -A` would fail on them.
/// Commands that run at the same time have the same process id, each in its own sandbox.
pub fn hide_placeholders(workspace: &Workspace) -> String {
    format!(
        r#"placeholders=$(cd {work} 2>/dev/null && for path in .[!.]* .claude/*; do [ -c "$path" ] && echo "/$path"; done)
if [ -n "$placeholders" ]; then
  excludes={temp}/.gitignore_sandbox count=${{GIT_CONFIG_COUNT:-0}}
  draft=$excludes.$$.$RANDOM$RANDOM
  {{ cat {usual}; echo "$placeholders"; }} >"$draft" && mv -f "$draft" "$excludes"
  export GIT_CONFIG_COUNT=$((count + 1)) "GIT_CONFIG_KEY_$count=core.excludesFile" "GIT_CONFIG_VALUE_$count=$excludes"
fi"#,
        work = quoted(&workspace.path),
        temp = quoted(&workspace.temp()),
        usual = quoted(&workspace.git_excludes()),
    )
}

/// The sandbox leaves an empty `.claude/.cc-writes` in each folder where a command ran.
pub fn remove_leftovers(workspace: &Path) {
    let walk = WalkDir::new(workspace).follow_root_links(false).into_iter().flatten();
    let leftovers: Vec<_> = walk.filter(|entry| entry.path().ends_with(".claude/.cc-writes")).collect();
    for leftover in leftovers {
        // Both fail on a folder that holds something.
        let _ = fs::remove_dir(leftover.path());
        let _ = fs::remove_dir(leftover.path().parent().unwrap_or(workspace));
    }
}
