//! The acts of a PowerShell line. We have no reader for that language, so it may have done anything.
//!
//! Read as `sh`, its paths would lose their backslashes, and a check that rules out a read would pass.

use std::collections::BTreeSet;

use super::{Act, Certainty, any_kind, local, path};
use crate::harness::ToolKind;
use crate::record::ToolCall;
use crate::shell::{self, UNKNOWN};

/// On Windows, any other shell tool of an agent may be PowerShell. The second is the command harness's.
const SH_TOOLS: [&str; 2] = ["Bash", "shell"];

/// The line, if the call is to PowerShell.
pub fn line_of(call: &ToolCall) -> Option<String> {
    // Codex reports the whole call, as `PATH/powershell.exe -Command LINE`.
    if let Some(words) = shlex::split(&call.target)
        && let [program, .., option, line] = &words[..]
        && ["powershell.exe", "pwsh.exe"].iter().any(|name| program.to_lowercase().ends_with(name))
        && option.eq_ignore_ascii_case("-Command")
    {
        return Some(line.clone());
    }
    let may_be_powershell = cfg!(windows) && !SH_TOOLS.contains(&call.name.as_str());
    (may_be_powershell || call.name.eq_ignore_ascii_case("PowerShell")).then(|| call.target.clone())
}

pub fn acts(line: &str) -> Vec<Act> {
    let mut acts = vec![Act::new(ToolKind::Shell, local(line), Certainty::Sure)];
    acts.extend(any_kind(&UNKNOWN.to_string(), Certainty::Possible));
    // A path in quotes may have a space in it.
    let quoted = ['\'', '"'].into_iter().flat_map(|quote| line.split(quote).skip(1).step_by(2));
    let named: BTreeSet<String> = shell::mentions(line).chain(quoted).map(path).collect();
    acts.extend(named.iter().flat_map(|target| any_kind(target, Certainty::Named)));
    acts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::acts::Acts;
    use crate::record::Tool;

    #[test]
    fn a_line_names_its_files_and_is_sure_of_nothing_else() {
        let line = r"cat 'C:\Users\Ada Byron\Temp\skillgate-trial-a1\work\docs\a b.md'";
        let by_codex =
            shlex::try_join([r"C:\Windows\powershell.exe", "-NoProfile", "-Command", line]).unwrap();
        for (name, target) in [("PowerShell", line), ("command_execution", &by_codex)] {
            let (name, target) = (name.to_owned(), target.to_owned());
            let acts = Acts::of(&ToolCall { tool: Tool::Shell, name, target, ..ToolCall::default() });
            let sure: Vec<&str> =
                acts.list.iter().filter(|act| act.is_sure()).map(|act| &*act.target).collect();
            assert_eq!(sure, [r"cat 'docs\a b.md'"]);
            assert!(acts.reads().any(|read| read.target == "docs/a b.md"));
            assert!(acts.reads().any(|read| !read.is_literal()));
        }
    }
}
