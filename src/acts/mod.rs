//! Says what a tool call did, in words that mean the same on every agent.
//!
//! Triggering and the checks of tool calls both read these acts, and never a command's text.

mod commands;
mod line;
mod loading;
mod powershell;

use std::ops::Range;
use std::slice;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub use loading::{other_loads, shows_skill, without_skill_text};

use crate::files;
use crate::harness::ToolKind;
use crate::record::{Tool, ToolCall};
use crate::shell::UNKNOWN;

static WORKSPACE: LazyLock<Regex> = LazyLock::new(|| {
    // On Windows the temporary folder is in the user's own, whose name may have a space in it.
    let start = r#"(?:[A-Za-z]:|/[a-z])[/\\]+Users[/\\]+[^/\\\n"]+|[A-Za-z]:"#;
    Regex::new(&format!(r#"(?:{start})?[/\\][^\s'"=]*skillgate-trial-\w+[/\\]work[/\\]"#))
        .expect("the pattern is valid")
});
/// Matches a SKILL.md in the workspace, at the path where it would be installed, or in a staged plugin.
static STAGED_SKILL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^(?:~/)?\.\w+|/skillgate-trial-\w+/.+)/skills/[^/]+/SKILL\.md$")
        .expect("the pattern is valid")
});

/// The kinds of act that any program could do without our seeing it.
const HIDDEN_KINDS: [ToolKind; 4] = [ToolKind::Read, ToolKind::Write, ToolKind::Search, ToolKind::Web];

#[derive(Debug, Clone, PartialEq)]
pub struct Act {
    pub kind: ToolKind,
    /// The command, path, query or skill. It holds [`UNKNOWN`] where only the running shell knew.
    pub target: String,
    /// The target is a pattern that the shell turned into paths.
    pub is_glob: bool,
    pub certainty: Certainty,
    pub extent: Extent,
    /// False for a command that the shell may have skipped, as `b` in `a || b`.
    pub has_run: bool,
    /// For a read, how much of the file is in the call's result.
    shown: Shown,
    /// For a command, the parts of its target that are text for people.
    prose: Vec<Range<usize>>,
}

/// A command line is one act as a whole, and one more for each of its commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Command,
    /// A command such as `timeout 5 make`, which starts the command that follows it.
    Wrapper,
    /// A path that a search tool was given, beside its pattern.
    Path,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    /// It was done, or at least tried.
    Sure,
    /// It may have been done, as in one branch of an `if`.
    Possible,
    /// The call only names the target, and we cannot read what it does with it.
    Named,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shown {
    Whole,
    /// Some lines, or something that was made from them.
    Part,
    Nothing,
}

/// What one call did.
#[derive(Debug, Default)]
pub struct Acts {
    /// In the order in which they were done.
    pub list: Vec<Act>,
    /// The call is a line with a single command.
    is_one_command: bool,
}

impl Act {
    pub fn new(kind: ToolKind, target: impl Into<String>, certainty: Certainty) -> Act {
        Act {
            kind,
            target: target.into(),
            is_glob: false,
            certainty,
            extent: Extent::Whole,
            has_run: true,
            shown: Shown::Nothing,
            prose: Vec::new(),
        }
    }

    pub fn is_sure(&self) -> bool {
        self.certainty == Certainty::Sure
    }

    /// Whether its target is a path.
    pub fn is_on_file(&self) -> bool {
        matches!(self.kind, ToolKind::Read | ToolKind::Write)
    }

    /// Whether the call did not say what it was about.
    pub fn has_no_target(&self) -> bool {
        self.is_sure() && self.target == UNKNOWN.to_string()
    }

    /// Whether the whole of its target is known.
    pub fn is_literal(&self) -> bool {
        !self.is_glob && !self.target.contains(UNKNOWN)
    }
}

impl Acts {
    pub fn of(call: &ToolCall) -> Acts {
        let kind = match call.tool {
            Tool::Shell => Some(ToolKind::Shell),
            Tool::Read => Some(ToolKind::Read),
            Tool::Write => Some(ToolKind::Write),
            Tool::Search => Some(ToolKind::Search),
            Tool::Skill => Some(ToolKind::Skill),
            Tool::Other => ToolKind::of(&call.name),
        };
        let sure = |kind, target: String| Act::new(kind, target, Certainty::Sure);
        let input = || serde_json::from_str::<Value>(&call.input).unwrap_or_default();
        // A patch names its files in a list of changes, and needs no target.
        let has_no_target = call.target.is_empty() && named_files(&input()[0]).is_empty();
        let list = match kind {
            Some(ToolKind::Shell) if has_no_target => {
                let hidden = any_kind(&UNKNOWN.to_string(), Certainty::Possible);
                [sure(ToolKind::Shell, UNKNOWN.to_string())].into_iter().chain(hidden).collect()
            }
            Some(kind @ (ToolKind::Read | ToolKind::Write | ToolKind::Search)) if has_no_target => {
                vec![sure(kind, UNKNOWN.to_string())]
            }
            Some(ToolKind::Shell) => match powershell::line_of(call) {
                Some(line) => powershell::acts(&line),
                None => return line::acts(&call.target, &start_folder(&input()), call.ok == Some(true)),
            },
            Some(ToolKind::Read) => {
                vec![Act { shown: Shown::Whole, ..sure(ToolKind::Read, path(&call.target)) }]
            }
            Some(ToolKind::Write) => {
                written_files(call).into_iter().map(|file| sure(ToolKind::Write, file)).collect()
            }
            Some(ToolKind::Search) => {
                let mut list = vec![sure(ToolKind::Search, local(&call.target))];
                for file in named_files(&input()) {
                    list.push(Act { extent: Extent::Path, ..sure(ToolKind::Search, file.clone()) });
                    list.push(Act::new(ToolKind::Read, file, Certainty::Named));
                }
                list
            }
            Some(ToolKind::Subagent) => vec![sure(ToolKind::Subagent, call.target.clone())],
            Some(ToolKind::Web) => vec![sure(ToolKind::Web, local(&call.target))],
            Some(ToolKind::Skill) => {
                vec![sure(ToolKind::Skill, call.target.trim_start_matches('/').to_owned())]
            }
            None => named_files(&input()).iter().flat_map(|file| any_kind(file, Certainty::Named)).collect(),
        };
        Acts { list, is_one_command: false }
    }

    /// The acts that read a file, or may have.
    pub fn reads(&self) -> impl Iterator<Item = &Act> {
        self.list.iter().filter(|act| act.kind == ToolKind::Read)
    }

    /// Notes that the call loaded a skill. One agent has a tool for that and another reads the staged
    /// file, so that counts as no `read`, and as no `shell` if the line did nothing else.
    pub fn add_load(&mut self, skill: &str, certainty: Certainty) {
        let before = self.list.len();
        self.list.retain(|act| !(act.kind == ToolKind::Read && STAGED_SKILL.is_match(&act.target)));
        let did_nothing_else = self.list.iter().all(|act| act.kind == ToolKind::Shell);
        if self.is_one_command && self.list.len() < before && did_nothing_else {
            self.list.clear();
        }
        self.list.push(Act::new(ToolKind::Skill, skill, certainty));
    }
}

/// `text` with its paths starting at the workspace.
pub fn local(text: &str) -> String {
    WORKSPACE.replace_all(text, "").into_owned()
}

/// A path in its plainest form, from the workspace if it is inside. The workspace itself is `.`.
fn path(written: &str) -> String {
    let mut path = local(&format!("{written}/"));
    path.pop();
    let Some(confined) = files::confine(&path) else { return path.replace('\\', "/") };
    // What `..` leads to after an unknown part is unknown too, so that part must stay.
    let has_lost_unknown_part = confined.contains(UNKNOWN) != path.contains(UNKNOWN);
    if has_lost_unknown_part {
        path.replace('\\', "/")
    } else if confined.is_empty() {
        ".".to_owned()
    } else {
        confined
    }
}

/// One patch may change several files. Its list of changes is not parsed, because a long one has been cut.
fn written_files(call: &ToolCall) -> Vec<String> {
    static LISTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:file_)?path":\s*("(?:[^"\\]|\\.)*")"#).expect("the pattern is valid")
    });
    if !call.input.starts_with('[') {
        return vec![path(&call.target)];
    }
    let names = LISTED.captures_iter(&call.input).map(|found| serde_json::from_str::<String>(&found[1]));
    names.flatten().map(|name| path(&name)).collect()
}

/// The files in a tool's arguments, under the keys that tools commonly use for them.
fn named_files(input: &Value) -> Vec<String> {
    let values = ["path", "file_path", "dir_path", "paths"].map(|key| &input[key]);
    let items =
        values.into_iter().flat_map(|value| value.as_array().map_or(slice::from_ref(value), Vec::as_slice));
    items.filter_map(Value::as_str).map(path).collect()
}

/// The folder in which a shell call asks to run, or else nothing. The keys are Gemini CLI's and OpenCode's.
fn start_folder(input: &Value) -> String {
    let folder = ["dir_path", "workdir"].iter().find_map(|key| input[key].as_str());
    folder.unwrap_or_default().trim_end_matches(['/', '\\']).to_owned()
}

fn any_kind(target: &str, certainty: Certainty) -> [Act; 4] {
    HIDDEN_KINDS.map(|kind| Act::new(kind, target, certainty))
}
