//! Scripts that come first on a command's PATH, and start the real program with other arguments.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use tokio::process::Command;

use super::Workspace;
use crate::error::{Error, Result};
use crate::{files, text};

#[derive(Debug, Clone, Copy)]
pub enum Wrapper {
    /// For commands outside the sandbox, in a repository whose hooks and configuration an agent could write.
    /// Variables such as `GIT_CONFIG_COUNT` would also change what `git config` and `git commit` do, and a
    /// verifier may be testing just that.
    Git,
    /// For a sandbox on macOS, where `mktemp` without a template ignores `TMPDIR`.
    Mktemp,
    /// For an agent that passes all its variables on to its commands. It unsets those in `SKILLGATE_HIDDEN`.
    Bash,
}

impl Wrapper {
    /// The program's name, and lines of `sh` that find its path in `real`.
    fn parts(self) -> (&'static str, &'static str) {
        match self {
            Wrapper::Git => ("git", include_str!("wrappers/git.sh")),
            Wrapper::Bash => ("bash", include_str!("wrappers/bash.sh")),
            Wrapper::Mktemp => ("mktemp", include_str!("wrappers/mktemp.sh")),
        }
    }

    /// Call this once the command has its PATH. It does nothing if the program is not there.
    pub fn apply(self, command: &mut Command, workspace: &Workspace) -> Result<()> {
        let (name, body) = self.parts();
        let path = path_of(command);
        let Ok(real) = which::which_in(name, Some(&path), &workspace.path) else { return Ok(()) };
        let folder = workspace.own("wrappers").join(name);
        // The real one may be a shim that looks for the next on PATH, and must not find this again.
        let script = format!(
            r#"#!/bin/sh
real={real} own={own}:
case $PATH in *"$own"*) PATH=${{PATH%%"$own"*}}${{PATH#*"$own"}} ;; esac
{body}"#,
            real = text::shell_word(&real.to_string_lossy()),
            own = text::shell_word(&folder.to_string_lossy()),
        );
        let write = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(name), script)?;
            files::set_mode(&folder.join(name), 0o755)
        };
        write().map_err(Error::writing(&folder))?;
        put_first_on_path(command, &folder)
    }
}

pub fn put_first_on_path(command: &mut Command, folder: &Path) -> Result<()> {
    let path = path_of(command);
    let folders = [folder.to_owned()].into_iter().chain(env::split_paths(&path));
    command.env("PATH", env::join_paths(folders).map_err(Error::writing(folder))?);
    Ok(())
}

pub fn path_of(command: &Command) -> OsString {
    let path = command.as_std().get_envs().find(|(name, _)| *name == "PATH");
    path.and_then(|(_, value)| value).unwrap_or_default().to_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::tree::Tree;

    /// The binary uses this wrapper only on macOS, so no test of the binary reaches it elsewhere.
    #[test]
    fn mktemp_always_gets_a_template() {
        let workspace = Workspace::new(&Tree::default()).unwrap();
        let real = workspace.temp().join("mktemp");
        fs::write(&real, "#!/bin/sh\necho \"$*\"").unwrap();
        files::set_mode(&real, 0o755).unwrap();
        for (given, passed) in [
            ("", "/t/tmp.XXXXXXXXXX"),
            ("-d", "-d /t/tmp.XXXXXXXXXX"),
            ("-d -t build", "-d /t/build.XXXXXXXXXX"),
            ("-dt build", "-d /t/build.XXXXXXXXXX"),
            ("-d here.XXXX", "-d here.XXXX"),
            ("-p there", "-p there"),
        ] {
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", &format!("mktemp {given}")])
                .env("TMPDIR", "/t/")
                .env("PATH", workspace.temp());
            Wrapper::Mktemp.apply(&mut command, &workspace).unwrap();
            let output = command.as_std_mut().output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), passed);
        }
    }
}
