//! Whether an agent's own sandbox works on this machine.

use tokio::process::Command;

use super::installed::{Installed, PROBE_TIME};
use crate::config::{Config, Keys};
use crate::process::{self, Finished};
use crate::settings::Harness;
use crate::{files, text};

/// Claude Code's sandbox puts sockets in a trial's temporary folder, and a socket's path has 107 bytes.
const MAX_TEMP_PATH: usize = 43;

/// Why it would not work. Codex would otherwise fail every tool and still exit 0.
pub async fn obstacle(agent: &Installed, config: &Config, keys: &Keys) -> Option<String> {
    match agent.harness {
        Harness::Codex => {
            let asked = agent.ask(config, keys, &["sandbox", "--", "true"]).await;
            complaint(asked.ok().and_then(|(answer, _)| answer))
        }
        Harness::Cursor => Some("cursor applies none under --force, which a trial needs".to_owned()),
        _ if cfg!(windows) => Some("it has none on Windows".to_owned()),
        _ if cfg!(target_os = "linux") => bubblewrap_obstacle().await,
        _ => None,
    }
}

async fn bubblewrap_obstacle() -> Option<String> {
    if which::which("bwrap").is_err() || which::which("socat").is_err() {
        return Some("it needs the packages bubblewrap and socat".to_owned());
    }
    let temp = files::real(&std::env::temp_dir()).unwrap_or_default().display().to_string();
    // Claude Code does not quote the path of its shell, which is in there.
    if temp.len() > MAX_TEMP_PATH || text::shell_word(&temp) != temp {
        return Some(format!("it needs a TMPDIR of at most {MAX_TEMP_PATH} plain characters, with no space"));
    }
    let mut command = Command::new("bwrap");
    command.args(["--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "true"]);
    complaint(process::capture(command, b"", PROBE_TIME).await.ok())
}

fn complaint(answer: Option<(Finished, String)>) -> Option<String> {
    let Some((finished, _)) = answer else { return Some("it could not be started".to_owned()) };
    let refused = format!("this system refuses it ({})", text::one_line(&finished.stderr, 160));
    (!finished.exit.success()).then_some(refused)
}
