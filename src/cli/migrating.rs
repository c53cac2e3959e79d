//! The commands and flags of skillgate-ai that are not here, and what to do instead.

use clap::error::{ContextKind, ErrorKind};

use crate::error::Error;

/// Each command as it is typed in skillgate-ai. Its last word is the one that clap refuses. PACK means any path.
#[rustfmt::skip]
const ABSENT: [(&str, &str); 26] = [
    ("--key-env", "remove it, because the default variable of a key is always read; for another name, use `skillgate judge provider set ID --key-env NAME`"),
    ("check --summary", "use `--json`, or `--format markdown >> \"$GITHUB_STEP_SUMMARY\"` for a job summary"),
    ("check --temperature", "remove it; no agent accepts a temperature"),
    ("check --sandbox docker", "use `--sandbox on` for the agent's own sandbox, or run skillgate itself in a container"),
    ("check --skill", "run `skillgate check DIR --cases SUITE`"),
    ("history show --pack", "remove it; the id is enough"),
    ("compare models --cases", "give `--case ID` for each case"),
    ("compare models --arm-file", "give `--arm LABEL:HARNESS[:MODEL]`; `--timeout` and `--reasoning-effort` apply to all of them"),
    ("compare versions --rerun", "compare two refs with `--git`, and add `--fresh`"),
    ("compare list PACK", "remove it; the list shows the whole project"),
    ("compare list --skill", "remove it; the list shows the whole project"),
    ("compare show --skill", "remove it; the id is enough"),
    ("compare cancel", "press Ctrl-C; run the same command again to continue"),
    ("case bind", "attach a fixture with `skillgate case edit --id ID --input FILE`"),
    ("checks", "run `skillgate judge show --json`, which shows the text of each question"),
    ("judge reset", "remove the `judge:` block from evals/cases.yaml"),
    ("judge provider set --region", "remove it; no provider needs a region"),
    ("judge provider set --decisions-path", "give the whole address as `--base-url`, ending in /systemone, /decisions or /evaluate"),
    ("skill", "edit the pack's files yourself, or import a SKILL.md with `skillgate import --md FILE`"),
    ("ui --host", "remove it, because the UI listens only on 127.0.0.1; from another machine, forward its port with `ssh -L`"),
    ("ui --root", "start it in that folder, or set `SKILLGATE_ROOT`"),
    ("ui --pack", "run `skillgate ui PACK`"),
    ("ui --no-browser", "remove it; a browser opens only with `--open`"),
    ("sync", "pull the repository, then run `skillgate check` and `skillgate deploy PACK`"),
    ("connect", "use `skillgate deploy PACK` on each machine; there is no hosted service"),
    ("helper", "use `skillgate deploy PACK` on each machine; there is no hosted service"),
];

/// A better error than clap's, if the arguments were meant for skillgate-ai.
pub fn advice(usage: &clap::Error, arguments: &[String]) -> Option<Error> {
    let refused = match usage.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::InvalidValue => ContextKind::InvalidValue,
        _ => return None,
    };
    let refused = usage.get(refused)?.to_string();
    let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let Some(command @ &mut "run") = arguments.first_mut() {
        *command = "check";
    }
    let (typed, instead) = ABSENT.iter().find(|(typed, _)| {
        let mut words: Vec<&str> = typed.split(' ').collect();
        let is_refused = match words.pop() {
            Some("PACK") => usage.kind() == ErrorKind::UnknownArgument && !refused.starts_with('-'),
            // The word must be at the position of a command, and not be the value of a flag.
            Some(last) if !typed.contains("--") => {
                last == refused && arguments.get(words.len()) == Some(&last)
            }
            last => last == Some(&refused),
        };
        words.retain(|word| !word.starts_with('-'));
        is_refused && arguments.starts_with(&words)
    })?;
    Some(Error::invalid(format!("`{typed}` exists in skillgate-ai, but not in skillgate")).hint(*instead))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(line: &str) -> Option<String> {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let usage = crate::cli::command().no_binary_name(true).try_get_matches_from(&words).unwrap_err();
        advice(&usage, &words)?.hint
    }

    #[test]
    fn each_is_refused_with_its_advice_and_other_mistakes_get_none() {
        for (typed, instead) in ABSENT {
            let line = if typed.starts_with('-') { format!("judge test {typed}") } else { typed.to_owned() };
            assert_eq!(hint(&line).as_deref(), Some(instead), "{line}");
        }
        assert_eq!(hint("run suite.yaml --skill=a"), hint("check --skill"));
        for line in ["lint --summary", "check --harness skill", "case sync", "compare list --lmit"] {
            assert_eq!(hint(line), None, "{line}");
        }
    }

    #[test]
    fn the_manual_lists_them() {
        let rows = ABSENT.map(|(typed, instead)| {
            format!("| `{typed}` | {}{} |\n", instead[..1].to_uppercase(), &instead[1..])
        });
        let table = format!("\n| skillgate-ai | Instead |\n|---|---|\n{}", rows.concat());
        crate::generated::assert_page("docs/migrating.md", "src/cli/migrating.rs", &table);
    }
}
