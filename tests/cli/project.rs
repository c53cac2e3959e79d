//! Keeps the repository in step with itself.

mod circles;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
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
fn a_store_of_format_1_with_a_row_in_every_table_still_opens() {
    let project = Project::new();
    project.write(".skillgate/runs.sqlite", fs::read("tests/samples/format-1/every-table.sqlite").unwrap());
    assert_eq!(project.run("history --json").exits(0).json().as_array().unwrap().len(), 4);
    let library = project.run("report latest --json").exits(1).json();
    assert_eq!([&library["runs"][0]["gate"], &library["runs"][1]["gate"]], ["green", "red"]);
    project.run("compare show latest").exits(0).says("small").says("large");
    assert_eq!(project.run("report 561e542f62f4 --json").exits(0).json()["score"], 0.0);
    project.run("replay 727cd8dd4993").exits(0).says("go away");
    project.run("report 727cd8dd4993 --format workspace --output review");
    assert!(project.read("review/iteration-1/feedback.json").contains("Too curt."));
}

/// The top-level modules that a file names. `depth` is the number of `super`s that lead to the crate's root.
fn imports(code: &str, depth: usize) -> BTreeSet<String> {
    let start = Regex::new(&format!(r"\b(crate\s*::|(super\s*::\s*){{{depth},}})\s*")).unwrap();
    let token = Regex::new(r"\w+|\S").unwrap();
    let mut names = BTreeSet::new();
    for found in start.find_iter(code) {
        // For each open brace, whether it stands at the root, as those of `crate::{a, {b}}` do.
        let (mut braces, mut at_root) = (Vec::new(), true);
        for token in token.find_iter(&code[found.end()..]).map(|token| token.as_str()) {
            match token {
                "{" => braces.push(at_root),
                "}" => drop(braces.pop()),
                "," => at_root = braces.last() == Some(&true),
                name if std::mem::take(&mut at_root) => drop(names.insert(name.to_owned())),
                _ => {}
            }
            if braces.is_empty() {
                break;
            }
        }
    }
    names
}

/// Each module's row in src/lib.rs.
fn rows() -> HashMap<String, usize> {
    let declaration = Regex::new(r"(?m)^(?:pub\S* )?mod (\w+);").unwrap();
    let mut rows = HashMap::new();
    for (row, block) in fs::read_to_string("src/lib.rs").unwrap().split("\n\n").enumerate() {
        rows.extend(declaration.captures_iter(block).map(|found| (found[1].to_owned(), row)));
    }
    rows
}

/// The modules that a file under src/ imports from its own row or from a later one.
fn out_of_order(path: &Path, code: &str) -> Vec<String> {
    let rows = rows();
    let module = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap().to_str().unwrap();
    let own = *rows.get(module).unwrap_or_else(|| panic!("{module} has no row in src/lib.rs"));
    let depth = path.iter().count() - 1 - usize::from(path.ends_with("mod.rs"));
    // In a file's own tests, `super::*` is that file.
    let mut names = imports(&code.replace("    use super::*;", ""), depth);
    names.retain(|name| name != module && rows.get(name).map_or(name == "*", |row| *row >= own));
    names.into_iter().collect()
}

#[test]
fn modules_import_only_from_the_rows_above() {
    for path in [files("src", "rs"), files("src", "html")].concat() {
        if !["src/lib.rs", "src/main.rs"].map(Path::new).contains(&&*path) {
            assert_eq!(
                out_of_order(&path, &fs::read_to_string(&path).unwrap()),
                [""; 0],
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn an_import_out_of_order_is_found_however_it_is_written() {
    for (path, code, found) in [
        ("src/gate/mod.rs", "use crate::cli::main;", "cli"),
        ("src/gate/mod.rs", "use crate::judge;", "judge"),
        (
            "src/gate/mod.rs",
            "use crate::{text::{count, percent}, web::Server, {report as shown}};",
            "report web",
        ),
        ("src/gate/mod.rs", "use crate::{\n    record::{self, library},\n    runner,\n};", "runner"),
        ("src/gate/mod.rs", "fn f() { g(crate::report::json(&1), cli) }", "report"),
        ("src/gate/mod.rs", "use super::runner::Plan;", "runner"),
        ("src/gate/odds.rs", "use super::super::{text, web};", "web"),
        ("src/diff.rs", "use super::*;", "*"),
        ("src/diff.rs", "mod tests { use super::super::cli; }", "cli"),
        ("src/web/run.rs", "use super::{cli, pack}; use crate::{record::{web, cli}, web};", ""),
    ] {
        assert_eq!(out_of_order(Path::new(path), code).join(" "), found, "{code}");
    }
}

#[test]
fn the_architecture_page_names_each_module_and_no_other() {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Modules")).skip(2);
    let cells = table.map_while(|row| row.split('|').nth(1));
    let named = cells.flat_map(|cell| cell.split(',')).map(|name| name.trim_matches([' ', '`']).to_owned());
    assert_eq!(named.collect::<BTreeSet<_>>(), rows().into_keys().collect());
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let kept =
                    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
                anchors.push(kept.replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let mut dead = Vec::new();
    for (page, text) in manual() {
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            if !(link.contains("://") || (target.exists() && (anchor.is_empty() || has_anchor()))) {
                dead.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(dead, [""; 0]);
}

#[test]
fn the_manual_names_only_flags_that_exist() {
    let (command, flag) =
        (Regex::new(r"(?m)(^|`)skillgate [^`|\n]+").unwrap(), Regex::new(r"[ `](--[a-z-]+)").unwrap());
    let flags = |text: &str| flag.captures_iter(text).map(|found| found[1].to_owned()).collect::<Vec<_>>();
    let known = flags(&(fs::read_to_string("docs/cli.md").unwrap() + " --version"));
    for (page, text) in manual() {
        for named in command.find_iter(&text).flat_map(|line| flags(line.as_str())) {
            assert!(known.contains(&named), "{}: {named}", page.display());
        }
    }
}

#[test]
fn the_first_help_page_groups_the_commands_and_none_shows_a_variables_value() {
    let project = Project::new().with("SKILLGATE_COMMAND", "agent --private");
    insta::assert_snapshot!(project.run("--help").exits(0).stdout);
    project.run("check --help").exits(0).says("SKILLGATE_COMMAND]").never_says("--private");
}

#[test]
fn what_was_typed_for_skillgate_ai_works_or_gets_advice() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hi, contains: hi}]");
    assert_eq!(project.run("version").exits(0).stdout, project.run("--version").stdout);
    project.run("run skills/greeter --sandbox local --no-judge").exits(0).says("GREEN");
    project.run("judge provider test").exits(2).says("no judge is selected");
    assert_eq!(project.run("run --runs x --json").exits(2).json()["gate"], "not scored");
    let refused = project.run("check skills/greeter --summary github --json").exits(2);
    assert_eq!(refused.says("--format markdown").json()["error"]["kind"], "invalid_input");
}

#[test]
fn completions_cover_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Project::new().run(&format!("completions {shell}")).exits(0).says("rescore").says("early-stop");
    }
}

#[test]
fn short_help_shows_the_common_flags_and_long_help_shows_all() {
    let project = Project::new();
    project.run("check -h").exits(0).says("--harness").says("--help'").never_says("--max-flaky-rate");
    project.run("check --help").exits(0).says("--harness").says("--max-flaky-rate");
    project.run("compare versions -h").exits(0).says("--git").never_says("--max-flaky-rate");
}
