//! The parts of a project that differ from Unix.
//!
//! Its PATH has Python and nothing of Git. Its scripts run in tests/stand_in, behind `.cmd` files like npm's.

use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::LazyLock;
use std::{env, fs};

use regex::{Captures, Regex};

use super::Project;

/// `start` and the functions that a prompt may call are built into the stand-in for `sh`.
const AGENT: &str = r#"
echo "$SKILLGATE_CASE $SKILLGATE_TRIAL" >> "$(dirname "$0")/calls"
start
eval "$SKILLGATE_TASK"
"#;

/// As npm writes it for a script that starts with `#!/usr/bin/env stand-in`.
const SHIM: &str = r#"@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\stand-in.exe" (
  SET "_prog=%dp0%\stand-in.exe"
) ELSE (
  SET "_prog=stand-in"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\SCRIPT" %*
"#;

static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_BIN_EXE_skillgate")).with_file_name(r"examples\stand-in.exe");
    dunce::canonicalize(path).expect("`cargo build --profile test --example stand-in` makes this program")
});

pub fn set_up(mut project: Project) -> Project {
    for name in ["SystemRoot", "ComSpec", "PATHEXT"] {
        project = project.with(name, env::var(name).unwrap());
    }
    let python = which::which("python").expect("the tests need Python");
    let path = env::join_paths([&*STAND_IN, &python].map(|program| program.parent().unwrap())).unwrap();
    let (home, temp) = (project.home.clone(), project.scratch.join("tmp"));
    project
        .with("PATH", path.display())
        .with("USERPROFILE", home.display())
        .with("APPDATA", home.join(".config").display())
        .with("TMP", temp.display())
}

/// Gives the line that starts it.
pub fn write_agent(project: &Project) -> String {
    format!("'{}.cmd'", project.program("../agent.sh", AGENT).display()).replace('\\', "/")
}

/// A script in a pack gets no shim, which would be one more file of the skill.
pub fn make_program(project: &Project, script: &Path) {
    if !script.starts_with(&project.root) {
        let shim = SHIM.replace("SCRIPT", script.file_name().unwrap().to_str().unwrap());
        fs::write(script.with_added_extension("cmd"), shim.replace('\n', "\r\n")).unwrap();
    }
}

/// Windows has no modes.
pub fn set_mode(_: &Path, _: u32) {}

/// Ctrl-C cannot be sent to one program, so this kills it.
pub fn interrupt(child: &mut Child) {
    let _ = child.kill();
}

/// The rest of such a path gets slashes, so that one snapshot serves every system.
pub fn hide_scratch(text: &str, scratch: &Path) -> String {
    let scratch = regex::escape(scratch.to_str().unwrap()).replace(r"\\", r"[\\/]+");
    let path = Regex::new(&format!(r"{scratch}((?:[\\/]+[\w.-]+)*)")).unwrap();
    let hidden = |found: &Captures| format!("[SCRATCH]{}", found[1].replace(r"\\", "/").replace('\\', "/"));
    path.replace_all(text, hidden).into_owned()
}

impl Project {
    /// Installs the stand-in where Git for Windows has its `sh`, which is not on PATH.
    pub fn with_sh(self) -> Project {
        fs::copy(&*STAND_IN, self.write("../Program Files/Git/usr/bin/sh.exe", "")).unwrap();
        let programs = self.scratch.join("Program Files");
        self.with("ProgramFiles", programs.display())
    }

    /// The files of the `sleep` commands that still run. Each holds a lock on its own.
    pub fn survivors(&self) -> Vec<String> {
        let files = fs::read_dir(&self.scratch).unwrap().map(|entry| entry.unwrap().path());
        let own = files.filter(|path| path.extension().is_some_and(|ending| ending == "alive"));
        let locked = own.filter(|path| fs::File::open(path).unwrap().try_lock().is_err());
        locked.map(|path| path.display().to_string()).collect()
    }
}
