//! Keeps the repository in step with itself.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use crate::support::{Judge, Project};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn manual() -> impl Iterator<Item = (PathBuf, String)> {
    let pages =
        ["README.md".into(), "skills/skillgate/SKILL.md".into()].into_iter().chain(files("docs", "md"));
    pages.map(|page: PathBuf| (page.clone(), fs::read_to_string(page).unwrap()))
}

#[track_caller]
pub fn assert_fits(schema: &str, document: &Value) {
    let schema =
        serde_json::from_str(&fs::read_to_string(format!("schemas/{schema}.json")).unwrap()).unwrap();
    if let Err(fault) = jsonschema::validate(&schema, document) {
        panic!("{}: {fault}", fault.instance_path());
    }
}

#[test]
fn the_schemas_are_current() {
    let project = Project::new();
    for name in ["cases", "settings", "run", "library", "comparison", "mutation", "lint", "replay", "audit"] {
        let stored = fs::read_to_string(format!("schemas/{name}.json")).unwrap_or_default();
        assert!(
            stored == project.run(&format!("schema {name}")).exits(0).stdout,
            "run `cargo run -- schema {name} > schemas/{name}.json`"
        );
    }
}

#[test]
fn what_is_written_and_read_fits_its_schema() {
    let judge = Judge::new(|request| request.answer(|_| 0.6));
    let project = Project::with_agent().judged_by(&judge);
    project
        .pack("broken", "cases: [")
        .pack("greeter", "cases: [{id: one, prompt: load; echo hi > output/a}, {id: two, prompt: exit 1}]");
    assert_fits("lint", &project.run("lint --json").json());
    assert_fits("library", &project.run("check --json").json());
    assert_fits("run", &project.run("check skills/greeter --json --output out").json());
    assert_fits("run", &project.run("check --json --no-such-flag").json());
    assert_fits("replay", &serde_json::from_str(&project.read("out/replays/one-run-01.json")).unwrap());
    for cases in [files("examples", "yaml"), files("skills", "yaml")]
        .concat()
        .iter()
        .filter(|path| path.ends_with("evals/cases.yaml"))
    {
        assert_fits("cases", &serde_saphyr::from_str(&fs::read_to_string(cases).unwrap()).unwrap());
    }
}

/// Released stores and summaries must open in every later version. Never regenerate these files.
#[test]
fn results_of_format_1_still_open() {
    let project = Project::new();
    project.write(".skillgate/runs.sqlite", fs::read("tests/samples/format-1/runs.sqlite").unwrap());
    project.write("summary.json", fs::read("tests/samples/format-1/summary.json").unwrap());
    let gates: Vec<Value> = project
        .run("history --json")
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["gate"].clone())
        .collect();
    assert_eq!(gates, ["red", "not scored"]);
    assert_eq!(
        project.run("report latest --json").exits(1).json(),
        project.run("report summary.json --json").exits(1).json()
    );
    project.run("replay --failed").exits(0).says("Votes").says("created output/card.txt");
}

#[test]
fn modules_import_only_from_the_rows_above() {
    let (lib, declaration) =
        (fs::read_to_string("src/lib.rs").unwrap(), Regex::new(r"(?m)^mod (\w+);").unwrap());
    let mut rows = HashMap::new();
    for (row, block) in lib.split("\n\n").enumerate() {
        rows.extend(declaration.captures_iter(block).map(|found| (found[1].to_owned(), row)));
    }
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for path in files("src", "rs") {
        let module = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap().to_str().unwrap();
        let Some(own) = rows.get(module) else { continue };
        for found in import.captures_iter(&fs::read_to_string(&path).unwrap()) {
            for name in found[1].split(['{', '}', ',']).map(str::trim).filter(|name| *name != module) {
                assert!(rows.get(name).is_none_or(|row| row < own), "{} imports {name}", path.display());
            }
        }
    }
}

#[test]
fn the_manual_links_to_files_that_exist_and_names_flags_that_exist() {
    let project = Project::new();
    let commands = "ui,check,lint,compare versions,compare models,compare list,mutate,deploy,history,history prune,replay,report,rescore,login,judge provider set,judge test,judge audit,examples install,init,new,list,import,case list,case add,case edit,case remove,case import,case accept,judge show,judge add-question,judge remove-question,judge set-question";
    let help: String = commands
        .split(',')
        .map(|command| project.run(&format!("{command} --help")).exits(0).stdout)
        .collect();
    let (link, command, flag) = (
        Regex::new(r"\]\(([\w./-]+)[#)]"),
        Regex::new(r"(?m)(^|`)skillgate [^`|\n]+"),
        Regex::new(r" --[a-z-]+"),
    );
    let (link, command, flag) = (link.unwrap(), command.unwrap(), flag.unwrap());
    for (page, text) in manual() {
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name("").join(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
        for found in command.find_iter(&text).flat_map(|line| flag.find_iter(line.as_str())) {
            assert!(
                help.contains(found.as_str()) || found.as_str() == " --version",
                "{}: {}",
                page.display(),
                found.as_str()
            );
        }
    }
}

#[test]
fn completions_cover_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Project::new().run(&format!("completions {shell}")).exits(0).says("rescore").says("early-stop");
    }
}
