//! Reads from Linux's `/proc` whether one process has a variable, and which group it is in.

use std::fs;
use std::sync::LazyLock;

#[derive(Debug, PartialEq, Eq)]
pub enum Inspection {
    Marked,
    /// It does not have the variable, or we may not read its variables.
    Unmarked {
        parent: i32,
    },
    /// It is changing to another program, so its variables cannot be read yet.
    InExec {
        parent: i32,
    },
    /// It is gone or is exiting. A kernel thread looks the same.
    Ended,
}

/// The fields of `/proc/PID/stat` that are needed here.
#[derive(Debug, PartialEq, Eq)]
struct Stat {
    parent: i32,
    group: i32,
    session: i32,
    has_memory: bool,
    /// `exec` sets the address of the code only after it has put the variables in place.
    has_code: bool,
    variables_size: usize,
}

/// Some sandboxes, such as gVisor, show no addresses. Every process there would seem to be in `exec`.
static SHOWS_ADDRESSES: LazyLock<bool> =
    LazyLock::new(|| Stat::read("self").is_some_and(|own| own.has_code && own.variables_size > 0));

/// `variable` has the form `NAME=value`.
pub fn inspect(pid: i32, variable: &str) -> Inspection {
    let variables = fs::read(format!("/proc/{pid}/environ")).ok();
    if let Some(variables) = &variables
        && variables.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes())
    {
        return Inspection::Marked;
    }
    let Some(stat) = Stat::read(&pid.to_string()) else { return Inspection::Ended };
    if !*SHOWS_ADDRESSES {
        return Inspection::Unmarked { parent: stat.parent };
    }
    stat.explain_missing_variable(variables.map(|variables| variables.len()))
}

/// The group of a process, if `setsid` made it. Such a group holds only the descendants of that one caller.
#[cfg_attr(windows, expect(dead_code, reason = "a job object ends daemons there"))]
pub fn daemon_group(pid: i32) -> Option<i32> {
    let Stat { group, session, .. } = Stat::read(&pid.to_string())?;
    let own_session = Stat::read("self")?.session;
    // A signal to group 1 would go to every process.
    let is_daemon = group > 1 && group == session && session != own_session;
    is_daemon.then_some(group)
}

impl Stat {
    fn read(process: &str) -> Option<Stat> {
        let bytes = fs::read(format!("/proc/{process}/stat")).ok()?;
        Stat::parse(&String::from_utf8_lossy(&bytes))
    }

    fn parse(text: &str) -> Option<Stat> {
        // The second field is the program's name, which may itself hold spaces and brackets.
        let (_, after_name) = text.rsplit_once(')')?;
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        // Fields have the numbers that `man proc_pid_stat` gives them.
        let field = |number: usize| fields.get(number - 3).copied().unwrap_or("0");
        let address = |number: usize| field(number).parse::<usize>().unwrap_or(0);
        Some(Stat {
            parent: field(4).parse().ok()?,
            group: field(5).parse().ok()?,
            session: field(6).parse().ok()?,
            has_memory: field(23) != "0",
            has_code: field(26) != "0",
            variables_size: address(51).saturating_sub(address(50)),
        })
    }

    /// `bytes_read` is the size of the variables that were read just before. It is `None` if reading failed.
    fn explain_missing_variable(&self, bytes_read: Option<usize>) -> Inspection {
        let parent = self.parent;
        // An `exec` during the reading ends it early, without an error.
        let was_cut_short = bytes_read.is_some_and(|size| size < self.variables_size);
        if !self.has_memory {
            Inspection::Ended
        } else if !self.has_code || was_cut_short {
            Inspection::InExec { parent }
        } else {
            Inspection::Unmarked { parent }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_variable_counts_only_if_all_variables_were_read() {
        let unmarked = || Inspection::Unmarked { parent: 7 };
        let in_exec = || Inspection::InExec { parent: 7 };
        for (what, memory, code, variables, bytes_read, expected) in [
            ("an ordinary process", 8192, 4096, "1000 1300", Some(300), unmarked()),
            ("started by `env -i`", 8192, 4096, "1000 1000", Some(0), unmarked()),
            ("another user's", 8192, 1, "0 0", None, unmarked()),
            ("early in exec", 8192, 0, "0 0", Some(0), in_exec()),
            ("late in exec", 8192, 0, "1000 1000", Some(0), in_exec()),
            ("an exec during the reading", 8192, 4096, "1000 1300", Some(32), in_exec()),
            ("a zombie", 0, 0, "0 0", None, Inspection::Ended),
        ] {
            let (before, after) = ("9 ".repeat(18), "9 ".repeat(23));
            let line = format!("42 (a) b) S 7 {before}{memory} 9 9 {code} {after}{variables} 0\n");
            assert_eq!(Stat::parse(&line).unwrap().explain_missing_variable(bytes_read), expected, "{what}");
        }
    }
}
