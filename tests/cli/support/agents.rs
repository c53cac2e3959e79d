//! Stand-ins for the agents' programs, and ways to look at a trial.

use serde_json::Value;

use super::{Project, Ran};

/// Each agent's name, and the variable that gives its program.
pub fn program_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("../../../action/agents.txt").lines().filter(|row| !row.starts_with('#'));
    rows.map(|row| (row.split([',', ' ']).next().unwrap(), row.split(' ').nth(1).unwrap()))
}

impl Project {
    /// Installs a stand-in for `agent`, which runs `trial` as a shell script for each trial.
    /// It is signed in unless `sign_out` is called, and its `login` signs it in.
    pub fn with_stand_in(self, agent: &str, trial: &str) -> Project {
        let (_, variable) = program_variables().find(|(name, _)| *name == agent).unwrap();
        let version = match agent {
            "claude" => "2.1.0 (Claude Code)",
            "codex" => "codex-cli 0.100.0",
            _ => "2026.01.01",
        };
        let script = format!(
            r#"here=$(dirname "$0")
signed_in() {{ if [ -e "$0.out" ]; then echo false; else echo true; fi; }}
case "$*" in
--version | --help) echo "{version}"; exit ;;
"sandbox -- true") [ ! -e "$0.no-sandbox" ] || {{ echo "no namespaces" >&2; exit 1; }}; exit ;;
"auth status") echo "{{\"loggedIn\": $(signed_in)}}"; $(signed_in); exit ;;
"login status") $(signed_in); exit ;;
"status --format json") echo "{{\"isAuthenticated\": $(signed_in)}}"; exit ;;
"auth login" | login) [ -e "$0.stubborn" ] || rm -f "$0.out"; exit ;;
esac
echo "{agent}" >> "$here/calls"
{trial}
"#
        );
        let program = self.program(&format!("../{agent}"), &script);
        self.with(variable, program.display())
    }

    pub fn sign_out(&self, agent: &str) {
        self.write(&format!("../{agent}.out"), "");
    }
}

impl Ran {
    /// The first trial of the case at this position, in a run's JSON.
    #[track_caller]
    pub fn trial(&self, case: usize) -> Value {
        self.json()["tasks"][case]["trials"][0].clone()
    }

    /// What each of that trial's tool calls printed.
    #[track_caller]
    pub fn tool_outputs(&self, case: usize) -> Vec<String> {
        let calls = self.trial(case)["evidence"]["tool_calls"].clone();
        calls.as_array().unwrap().iter().map(|call| call["output"].as_str().unwrap().to_owned()).collect()
    }
}
