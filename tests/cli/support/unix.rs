//! The parts of a project that differ from Windows.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::{Project, machine, processes};

/// The stand-in agent takes its prompt as a shell script, so each case spells out what the agent does.
const AGENT: &str = r#"
echo "$SKILLGATE_CASE $SKILLGATE_TRIAL" >> "$(dirname "$0")/calls"
event() { name=$1; shift; printf '{"event": "%s"%s}\n' "$name" "${1:+, $1}"; }
load() { event skill "\"name\": \"$SKILLGATE_SKILL\""; }
say() { event answer "\"text\": \"$1\""; }
tool() { event tool "\"name\": \"$1\", \"input\": \"$2\", \"output\": \"$3\""; }
event start "${SKILLGATE_TURN:+\"turn\": $SKILLGATE_TURN}"
eval "$SKILLGATE_TASK"
"#;

pub fn set_up(project: Project) -> Project {
    machine::stop_passing_on_ignored_signals();
    project.with("PATH", &*machine::PATH)
}

/// Gives the line that starts it.
pub fn write_agent(project: &Project) -> String {
    format!("sh {}", project.write("../agent.sh", AGENT).display())
}

pub fn make_program(_: &Project, script: &Path) {
    set_mode(script, 0o755);
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn interrupt(child: &mut Child) {
    let _ = kill_process(Pid::from_child(child), Signal::INT);
}

pub fn hide_scratch(text: &str, scratch: &Path) -> String {
    text.replace(&*scratch.to_string_lossy(), "[SCRATCH]")
}

impl Project {
    /// For a test whose pack has lines that need `sh`. On Windows a project has none without this.
    pub fn with_sh(self) -> Project {
        self
    }

    /// The command lines of the processes that live in this project's workspaces.
    pub fn survivors(&self) -> Vec<String> {
        processes::processes_in(&self.scratch.join("tmp")).into_iter().map(|(_, line)| line).collect()
    }
}
