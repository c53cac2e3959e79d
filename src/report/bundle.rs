//! The folder that `--output` fills.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Format;
use super::replay::Replay;
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::record::{CaseResult, Library, Run, SCHEMA};

const FORMATS: [(&str, Format); 3] =
    [("report.html", Format::Html), ("junit.xml", Format::Junit), ("summary.json", Format::Json)];

/// Makes the folder and removes the reports of an earlier run. If this run is killed, a reader could mistake the
/// old reports for its result.
pub fn prepare(folder: &Path) -> Result<()> {
    let replays = folder.join("replays");
    fs::create_dir_all(&replays).map_err(Error::writing(folder))?;
    let entries = fs::read_dir(&replays).map_err(Error::writing(&replays))?.flatten();
    let old_replays =
        entries.filter(|entry| is_replay(&entry.file_name().to_string_lossy())).map(|entry| entry.path());
    let names = FORMATS.iter().map(|(name, _)| *name).chain(["events.jsonl", "metrics.json"]);
    for path in names.map(|name| folder.join(name)).filter(|path| path.exists()).chain(old_replays) {
        fs::remove_file(&path).map_err(Error::writing(&path))?;
    }
    Ok(())
}

/// Whether this is a name that `write` gives to a replay. Other files in the folder belong to the user.
fn is_replay(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".json") else { return false };
    stem.rsplit_once("-run-").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

/// Writes summary.json last, so that the folder is complete whenever that file exists.
pub fn write(library: &Library, folder: &Path) -> Result<()> {
    let save =
        |name: &str, text: String| files::write_atomic(&folder.join(name), text.as_bytes(), Access::Shared);
    let mut taken = HashSet::new();
    for run in &library.runs {
        let mut stems = HashMap::new();
        for replay in Replay::all(run) {
            let case = &replay.case;
            let name = if library.pack().is_some() { case.clone() } else { format!("{}.{case}", run.skill) };
            let stem = stems.entry(case.clone()).or_insert_with(|| file_stem(&name, &mut taken));
            let (arm, number) = (replay.arm().0, replay.trial.number);
            save(&format!("replays/{stem}{arm}-run-{number:02}.json"), super::json(&replay)?)?;
        }
    }
    let all_events = library.runs.iter().flat_map(events);
    save("events.jsonl", all_events.map(|event| event.to_string() + "\n").collect())?;
    let all_metrics = if let Some(run) = library.pack() {
        metrics(run)
    } else {
        let runs: Value = library.runs.iter().map(metrics).collect();
        json!({"schema": SCHEMA, "gate": library.gate, "runs": runs})
    };
    save("metrics.json", super::json(&all_metrics)?)?;
    FORMATS.into_iter().try_for_each(|(name, format)| save(name, super::render(library, format)?))
}

/// A name that every file system accepts. It differs from the names in `taken` even if letter case is ignored.
pub(super) fn file_stem(name: &str, taken: &mut HashSet<String>) -> String {
    let safe: String =
        name.chars().take(120).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let mut stem = safe.clone();
    while !taken.insert(stem.to_lowercase()) {
        stem = format!("{safe}-{}", &files::digest(format!("{name}{stem}").as_bytes())[..8]);
    }
    stem
}

/// The lines of events.jsonl, in the order of the cases.
fn events(run: &Run) -> Vec<Value> {
    let id = &run.run_id;
    let mut events = vec![
        json!({"event": "run_started", "run_id": id, "schema": SCHEMA, "skill": run.skill, "at": run.started_at, "setup": run.setup}),
    ];
    for task in &run.tasks {
        for trial in &task.trials {
            let evidence = trial.evidence.as_ref();
            events.push(json!({
                "event": "trial_finished", "run_id": id, "case": task.id, "trial": trial.number, "outcome": trial.outcome,
                "reused": trial.reused, "dropped": trial.dropped, "error": trial.error,
                "started_at": evidence.map(|evidence| evidence.started_at),
                "duration_ms": evidence.map(|evidence| evidence.duration_ms),
                "usage": evidence.map(|evidence| evidence.usage),
                "failures": trial.failures().map(|finding| &*finding.message).collect::<Value>(),
            }));
        }
        events.push(json!({"event": "case_finished", "run_id": id, "case": task.id, "outcome": task.outcome, "cause": task.cause}));
    }
    events.push(json!({"event": "run_finished", "run_id": id, "gate": run.gate, "duration_ms": run.duration_ms, "error": run.error}));
    events
}

/// The contents of metrics.json: rates, times, tokens and cost, without transcripts.
fn metrics(run: &Run) -> Value {
    let case = |task: &CaseResult| json!({"id": task.id, "outcome": task.outcome, "pass_rate": task.pass_rate, "flaky": task.flaky});
    json!({
        "schema": SCHEMA, "run_id": run.run_id, "skill": run.skill, "gate": run.gate, "passed_count": run.passed_count,
        "task_count": run.task_count, "duration_ms": run.duration_ms, "summary": run.summary,
        "cases": run.tasks.iter().map(case).collect::<Value>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_file_names_are_replays() {
        for (name, expected) in [
            ("greets-run-01.json", true),
            ("a-run-b.baseline-run-12.json", true),
            ("notes.json", false),
            ("dry-run-notes.json", false),
            ("greets-run-01.txt", false),
        ] {
            assert_eq!(is_replay(name), expected, "{name}");
        }
    }

    #[test]
    fn file_stems_are_safe_and_differ_in_more_than_letter_case() {
        let mut taken = HashSet::new();
        assert_eq!(file_stem("../a b", &mut taken), "___a_b");
        assert_eq!(file_stem("Case", &mut taken), "Case");
        let second = file_stem("case", &mut taken);
        assert_eq!(second.strip_prefix("case-").map(str::len), Some(8), "{second}");
    }
}
