//! Finds out whether the agent saw what a trial hides from it: the pack's evals, or another copy of the
//! skill.

use std::path::{Path, PathBuf};

use super::{Agent, Trace, TrialInput};
use crate::acts::Acts;
use crate::files;
use crate::harness::Ability;
use crate::pack::EvalFile;
use crate::record::{Tool, ToolCall};
use crate::workspace::Workspace;

/// The call's target or the folder from which the agent loaded another copy of the skill.
/// `loads` are the calls that loaded the skill.
pub fn other_copy<'a>(
    agent: &Agent,
    trial: &TrialInput,
    workspace: &Workspace,
    trace: &'a Trace,
    mut loads: impl Iterator<Item = &'a ToolCall>,
) -> Option<&'a String> {
    let is_elsewhere = |path: &String| is_other_copy(&without_trial_folders(path, workspace), agent, trial);
    if let Some(call) = loads.find(|call| paths_read(call).iter().any(is_elsewhere)) {
        return Some(&call.target);
    }
    trace.skill_folders.iter().find(|folder| is_elsewhere(folder))
}

/// Replaces the trial's own folders with a word. Any absolute path that remains is outside the trial.
fn without_trial_folders(text: &str, workspace: &Workspace) -> String {
    let text = files::in_unix_form(&text.replace("\\\\", "/"));
    text.replace(&as_text(&workspace.path), "WORKSPACE").replace(&as_text(&workspace.scratch), "SCRATCH")
}

/// A path in the form in which it is looked for in a call.
fn as_text(path: &Path) -> String {
    files::in_unix_form(&path.to_string_lossy())
}

/// The files that a call read or may have read, with `~` for the home folder.
fn paths_read(call: &ToolCall) -> Vec<String> {
    let mut target = call.target.clone();
    for home in ["${HOME}", "$HOME", "$env:USERPROFILE"] {
        target = target.replace(home, "~");
    }
    let acts = Acts::of(&ToolCall { target, ..call.clone() });
    acts.reads().map(|read| read.target.clone()).collect()
}

/// Whether a path, with the trial's own folders taken out, is of the skill in some other place.
fn is_other_copy(path: &str, agent: &Agent, trial: &TrialInput) -> bool {
    // In the trial's own home, the place where the skill would be installed leads to the staged one.
    let is_linked = agent.harness.has(Ability::ListsLinkedSkillOnce) && agent.commands_have_scratch_home();
    if is_linked && path.starts_with("~/") {
        return false;
    }
    let folder = format!("/skills/{}/", trial.pack.skill.name);
    let path = format!("{path}/")
        .replace(&format!("{}/", as_text(&trial.pack.root)), &folder)
        .replace(&format!("{}/.", as_text(&agent.home)), "~/.");
    // A command that runs in a container has the workspace under a path of its own.
    let staged = format!("{}/", agent.adapter.skills_folder());
    let is_outside_trial = path.starts_with('~') || (path.starts_with('/') && !path.contains(&staged));
    is_outside_trial && path.contains(&folder)
}

/// The first call in which the agent accessed the pack's evals. A read from inside a script leaves no trace.
pub fn call_that_reached_evals<'a>(
    trial: &TrialInput,
    workspace: &Workspace,
    trace: &'a Trace,
) -> Option<&'a ToolCall> {
    let root = as_text(&trial.pack.root);
    let absolute = format!("{root}/evals");
    let relative = format!("{}/evals", crate::pack::folder_name(&trial.pack.root));
    let is_fixture = trial.case.fixtures.iter().any(|(path, _)| path.contains(&relative));
    let mut in_pack = false;
    let mut outside_evals = OutsideEvals::all(trial);
    trace.calls.iter().filter(|call| call.tool != Tool::Write).find(|call| {
        let input = without_trial_folders(&format!("{} {}", call.target, call.input), workspace);
        // The staged skill has no evals/, so looking for one there finds nothing.
        let mut unstaged = input.clone();
        for skill in &workspace.staged {
            unstaged = unstaged.replace(&format!("{skill}/evals"), "");
        }
        in_pack |= input.contains(&root);
        let output = without_trial_folders(&call.output, workspace);
        let reaches = |file: &EvalFile| {
            let real = as_text(&file.real);
            input.contains(&real) || output.contains(&real) || (in_pack && input.contains(&file.path))
        };
        let mut reaches_outside_evals = false;
        for OutsideEvals { project, path, is_entered } in &mut outside_evals {
            let real = format!("{project}/{path}");
            *is_entered |= input.contains(&*project);
            reaches_outside_evals |= output.contains(&real) || (*is_entered && input.contains(&*path));
        }
        let names_evals_in_pack = in_pack && unstaged.contains("evals");
        let names_relative_path = unstaged.contains(&relative) && !is_fixture && call.ok != Some(false);
        output.contains(&absolute)
            || reaches_outside_evals
            || trial.pack.eval_files.iter().any(reaches)
            || names_evals_in_pack
            || names_relative_path
    })
}

/// A file or folder of evals that is kept outside the pack.
struct OutsideEvals {
    /// The folder that holds both it and the pack.
    project: String,
    /// Its path, relative to that folder.
    path: String,
    /// A call has named that folder, so a later one may be in it.
    is_entered: bool,
}

impl OutsideEvals {
    fn all(trial: &TrialInput) -> Vec<OutsideEvals> {
        let places = trial.pack.outside.places();
        let locate = |place: PathBuf| {
            let project = trial.pack.root.ancestors().find(|above| place.starts_with(above))?;
            let path = files::relative(&place, project)?;
            Some(OutsideEvals { project: as_text(project), path, is_entered: false })
        };
        places.filter_map(locate).collect()
    }
}
