//! The folder of results that users of skill-creator and agentskills.io know.

mod benchmark;
mod export;
mod grading;
mod outputs;
mod review;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};

use super::bundle::file_stem;
use crate::error::{Error, Result};
use crate::files;
use crate::record::{CaseResult, Evidence, Library, Outcome, Run, Trial};
use crate::store::{Notes, Store};
pub use export::Earlier;
use export::{Eval, Export, Graded, OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, seconds};

/// Writes each run as the next iteration in `folder`, or for a library in a folder of its own below that.
/// Returns the paths of the iterations.
pub fn write(
    library: &Library,
    earlier: Option<&Earlier>,
    store: Option<&Store>,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let alone = matches!(&library.runs[..], [run] if run.pack == library.path);
    let (mut by_pack, mut taken, mut written) = (HashMap::new(), HashSet::new(), Vec::new());
    for run in &library.runs {
        // Several runs of one pack are iterations of one workspace.
        let name = by_pack.entry(&run.pack).or_insert_with(|| file_stem(&run.skill, &mut taken));
        let workspace = if alone { folder.to_owned() } else { folder.join(format!("{name}-workspace")) };
        let iteration = create_iteration(&workspace)?;
        let export = Export { run, earlier, incomplete: library.error.as_ref(), evals: evals(run, earlier) };
        if let Err(error) = fill(&export, store, &iteration) {
            // A partly written iteration would look like a complete one with fewer cases.
            let _ = files::remove_folder(&iteration);
            return Err(error);
        }
        written.push(iteration);
    }
    Ok(written)
}

/// Makes the next `iteration-N`. Making a folder is atomic, so no two exports get the same one.
fn create_iteration(workspace: &Path) -> Result<PathBuf> {
    fs::create_dir_all(workspace).map_err(Error::writing(workspace))?;
    let entries = fs::read_dir(workspace).map_err(Error::writing(workspace))?.flatten();
    let numbers = entries
        .filter_map(|entry| entry.file_name().to_str()?.strip_prefix("iteration-")?.parse::<u32>().ok());
    let mut number = u64::from(numbers.max().unwrap_or(0));
    loop {
        number += 1;
        let iteration = workspace.join(format!("iteration-{number}"));
        match fs::create_dir(&iteration) {
            Ok(()) => return Ok(iteration),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(Error::writing(&iteration)(cause)),
        }
    }
}

fn evals<'a>(run: &'a Run, earlier: Option<&'a Earlier>) -> Vec<Eval<'a>> {
    let mut old: HashMap<&str, &[Trial]> = HashMap::new();
    if let Some(Earlier { comparison, run: Some(run) }) = earlier {
        let paired: HashSet<&str> = comparison.cases.iter().map(|case| &*case.id).collect();
        let tasks = run.tasks.iter().filter(|task| paired.contains(&*task.id));
        old.extend(tasks.map(|task| (&*task.id, task.planned_trials())));
    }
    let own_numbers: Option<Vec<usize>> = run.tasks.iter().map(|task| task.id.parse().ok()).collect();
    let numbers = own_numbers.unwrap_or_else(|| (1..=run.tasks.len()).collect());
    let mut taken = HashSet::new();
    let eval = |(task, number): (&'a CaseResult, usize)| {
        let grade = |trials: &'a [Trial]| {
            let ran = trials.iter().filter(|trial| !trial.dropped);
            ran.map(|trial| Graded { trial, statements: grading::statements(task, trial) })
                .collect::<Vec<_>>()
        };
        let arms = [
            (WITH_SKILL, grade(task.planned_trials())),
            (OLD_SKILL, grade(old.get(&*task.id).copied().unwrap_or_default())),
            (WITHOUT_SKILL, grade(&task.baseline)),
        ];
        let arms = arms.into_iter().filter(|(_, trials)| !trials.is_empty()).collect();
        Eval { task, number, folder: format!("eval-{}", file_stem(&task.id, &mut taken)), arms }
    };
    run.tasks.iter().zip(numbers).map(eval).filter(|eval| !eval.arms.is_empty()).collect()
}

/// Writes benchmark.json last, so that the iteration is complete whenever that file exists.
fn fill(export: &Export, store: Option<&Store>, iteration: &Path) -> Result<()> {
    let mut gaps = Vec::new();
    for eval in &export.evals {
        let folder = iteration.join(&eval.folder);
        let CaseResult { id, prompt, .. } = eval.task;
        let metadata = json!({"eval_id": eval.number, "eval_name": id, "prompt": prompt, "assertions": eval.statements()});
        save(&folder, "eval_metadata.json", &metadata)?;
        for (arm, trials) in &eval.arms {
            // agentskills.io reads one trial, from the arm's own folder. That is the first failed trial, or else the
            // first unscored one, so that a passed trial hides no problem.
            let shown = (0..trials.len())
                .min_by_key(|at| (trials[*at].trial.outcome != Outcome::Failed, trials[*at].is_scored()));
            for (at, graded) in trials.iter().enumerate() {
                let whole = store.zip(graded.trial.evidence.as_ref());
                let whole = whole.and_then(|(store, short)| store.evidence(&short.id).ok().flatten());
                // skill-creator scores an arm whose `run-N` folders hold no grade as 0%.
                let name = format!("{}-{}", if graded.is_scored() { "run" } else { "unscored" }, at + 1);
                let missing = write_trial(graded, whole.as_ref(), &folder.join(arm).join(&name))?;
                gaps.extend(missing.iter().map(|gap| format!("{}/{arm}/{name}: {gap}", eval.folder)));
                if shown == Some(at) {
                    write_trial(graded, whole.as_ref(), &folder.join(arm))?;
                }
            }
        }
    }
    let notes = store.map(|store| store.notes(&export.run.run_id)).transpose()?.unwrap_or_default();
    save(iteration, "feedback.json", &feedback(export.run, &notes))?;
    let report = iteration.join("report.md");
    fs::write(&report, review::render(export, &gaps)).map_err(Error::writing(&report))?;
    save(iteration, "benchmark.json", &benchmark::document(export, &gaps))
}

/// feedback.json: the reviewer's note for each case's folder. An empty one means no complaint.
pub fn feedback(run: &Run, notes: &Notes) -> Value {
    let note = |eval: &Eval| notes.get(&eval.task.id).cloned().unwrap_or_default();
    evals(run, None).iter().map(|eval| (&*eval.folder, note(eval))).collect()
}

/// Returns a sentence for each output file that is missing or shortened.
fn write_trial(graded: &Graded, whole: Option<&Evidence>, folder: &Path) -> Result<Vec<String>> {
    if graded.is_scored() {
        save(folder, "grading.json", &grading::document(graded))?;
    } else {
        save(folder, "not_scored.json", &json!({"cause": grading::cause(graded.trial)}))?;
    }
    let Some(evidence) = whole.or(graded.trial.evidence.as_ref()) else { return Ok(Vec::new()) };
    let timing = json!({
        "total_tokens": evidence.usage.tokens(), "duration_ms": evidence.duration_ms,
        "total_duration_seconds": seconds(evidence),
    });
    save(folder, "timing.json", &timing)?;
    outputs::write(evidence, whole.is_some(), &folder.join("outputs"))
}

fn save(folder: &Path, name: &str, document: &Value) -> Result<()> {
    let (path, text) = (folder.join(name), super::json(document)?);
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map_err(Error::writing(&path))
}
