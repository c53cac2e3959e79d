//! The report formats, and the folder that `--output` fills.

use std::fs;

use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::support::{Judge, Project, Reply, steady};

const FORMATS: [&str; 6] = ["terminal", "brief", "json", "junit", "markdown", "github"];

/// Has a case of each outcome.
fn mixed() -> Project {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases:
- {id: passes, prompt: load; say hello}
- {id: fails, prompt: load; say Goodbye, golden: {path: evals/goldens/hello.txt, match: lines}}
- {id: crashes, prompt: echo out of memory >&2; exit 9}
- {id: later, status: draft}
",
    );
    project.write("skills/greeter/evals/goldens/hello.txt", "Hello\n");
    project
}

fn names(project: &Project, folder: &str) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(project.root.join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// The names of the elements, which fails on XML that is not well formed.
fn elements(xml: &str) -> Vec<String> {
    let (mut reader, mut names) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => names.push(tag.name().as_ref().to_owned()),
            Event::Eof => return names,
            _ => {}
        }
    }
}

#[test]
fn each_format_reads_well() {
    let project = mixed();
    project.run("check skills/greeter --no-judge").exits(1);
    for format in ["brief", "junit", "markdown", "github"] {
        insta::assert_snapshot!(
            format,
            steady(&project.run(&format!("report latest --format {format}")).exits(1).stdout)
        );
    }
}

#[test]
fn a_report_is_a_function_of_the_stored_run() {
    let project = mixed();
    let checked = project.run("check skills/greeter --no-judge --json --output out").exits(1);
    assert_eq!(project.read("out/summary.json"), checked.stdout);
    fs::remove_dir_all(project.root.join("skills")).unwrap();
    for format in FORMATS {
        let from_store = project.run(&format!("report latest --format {format}")).exits(1).stdout;
        project.run(&format!("report out/summary.json --format {format} --output saved/report")).exits(1);
        assert_eq!(project.read("saved/report"), from_store, "{format}");
    }
    assert_eq!(project.run("report latest --json").stdout, checked.stdout);
}

#[test]
fn the_output_folder_holds_every_report_and_none_from_before() {
    let project = mixed();
    project.run("check skills/greeter --no-judge --runs 2 --output out").exits(1);
    assert_eq!(
        names(&project, "out"),
        ["events.jsonl", "junit.xml", "metrics.json", "replays", "report.html", "summary.json"]
    );
    assert_eq!(names(&project, "out/replays").len(), 6);
    let events: Vec<Value> =
        project.read("out/events.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        json!([events.len(), events[0]["event"], events[11]["gate"]]),
        json!([12, "run_started", "red"])
    );
    assert_eq!(
        serde_json::from_str::<Value>(&project.read("out/metrics.json")).unwrap()["summary"]["pass_rate"]["value"],
        0.5
    );
    project
        .run("replay out/replays/fails-run-02.json")
        .exits(0)
        .says("greeter/fails, trial 2: failed")
        .says("+Goodbye");

    project.write("out/replays/mine.txt", "");
    project.run("check skills/absent --output out").exits(2);
    assert_eq!(names(&project, "out/replays"), ["mine.txt"]);
    project.run("report out").exits(2).says("does not exist");
}

#[test]
fn an_output_folder_that_cannot_be_written_is_found_before_anything_is_spent() {
    let project = mixed();
    project
        .run("check skills/greeter --no-judge --output skillgate.yaml/out --json")
        .exits(2)
        .says("cannot write");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn replay_names_are_safe_and_distinct() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: a.b, prompt: load}, {id: a_b, prompt: load}, {id: A_B, prompt: load}, {id: 日本, prompt: load}]");
    project.run("check skills/greeter --no-judge --output out").exits(0);
    insta::assert_snapshot!(names(&project, "out/replays").join("\n"));
}

#[test]
fn brief_is_one_line_on_success_and_previews_three_problems() {
    let project = mixed();
    let ran = project.run("check skills/greeter --no-judge --case passes --format brief").exits(0);
    assert_eq!(
        ran.stderr + &ran.stdout,
        "GREEN greeter: 1 of 1 case passed; only case passes; no judge: code checks only\n"
    );
    let cases: Vec<String> =
        (1..=5).map(|n| format!("{{id: c{n}, prompt: load; say no, contains: [yes]}}")).collect();
    let brief = project
        .pack("rude", &format!("cases: [{}]", cases.join(", ")))
        .run("check skills/rude --no-judge --format brief")
        .exits(1)
        .stdout;
    assert_eq!((brief.matches("\nfailed rude/").count(), brief.matches("the answer reads").count()), (5, 3));
    project
        .run(brief.lines().last().unwrap().strip_prefix("full report: skillgate ").unwrap())
        .exits(1)
        .says("c5");
}

#[test]
fn junit_shows_a_gate_that_no_case_is_to_blame_for() {
    let project = Project::with_agent();
    project.pack(
        "shaky",
        "cases: [{id: one, prompt: load; say $SKILLGATE_TRIAL, contains: ['1'], min_pass_rate: 0.5}]",
    );
    project.pack("broken", "cases: [").pack("idle", "cases: [{id: later, status: draft}]");
    for (pack, code, element) in
        [("shaky", 1, "failure"), ("broken", 2, "error"), ("idle", 2, "error"), ("absent", 2, "error")]
    {
        let xml = project
            .run(&format!("check skills/{pack} --no-judge --runs 2 --format junit"))
            .exits(code)
            .stdout;
        assert!(elements(&xml).contains(&element.to_owned()), "{xml}");
    }
}

#[test]
fn no_ci_command_from_an_agent_a_judge_or_a_pack_reaches_the_log() {
    let commands =
        |from: &str| format!("{from} ##vso[task.complete] ##teamcity[buildStatus] ###Other[x] ##[error]");
    let reason = json!({"error": {"message": commands("judge")}});
    let judge = Judge::new(move |_| Reply::new(400, &reason));
    let project = Project::with_agent().judged_by(&judge);
    let cases = json!({commands("pack"): 1, "cases": [
        {"id": "says", "prompt": format!("load; say '{}'", commands("agent")), "contains": ["hello"]},
        {"id": "judged", "prompt": "load; say hello"},
    ]});
    project.pack("greeter", &cases.to_string());
    let mut commands_to_run = vec!["check --verbose --jobs 1".to_owned(), "replay".to_owned()];
    let reports = ["terminal", "brief", "json", "junit", "markdown", "github", "html"];
    commands_to_run.extend(reports.map(|format| format!("report latest --format {format}")));
    commands_to_run
        .extend(["terminal", "json", "github", "sarif"].map(|format| format!("lint --format {format}")));
    let live = regex::Regex::new(r"##\w*\[").unwrap();
    let mut log = String::new();
    for command in commands_to_run {
        let ran = project.run(&command);
        let printed = ran.stderr + &ran.stdout;
        assert!(!live.is_match(&printed) && !printed.contains("--help"), "{command}: {printed}");
        log += &printed;
    }
    for from in ["agent", "judge", "pack"] {
        assert!(
            log.contains(&format!("{from} ##vso [task.complete] ##teamcity [buildStatus]")),
            "{from}: {log}"
        );
    }
    let run = project.run("report latest --json").json();
    assert_eq!(run["runs"][0]["tasks"][0]["trials"][0]["evidence"]["answer"], commands("agent"));
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let hostile = "<script>x</script> ]]> \x1b[2J\x07 \u{9b}1m \u{ffff} | ``` [a](https://example.com) @team\n::error::x\n  ::warning::x\r::debug::x ##[error]x\n````\n# title";
    let project = Project::with_agent();
    let answer = project.write("../answer", format!("{}\n", json!({"event": "answer", "text": hostile})));
    let complaint = project.write("../complaint", hostile);
    let cases = json!({"cases": [
        {"id": "says", "prompt": format!("load; cat {}", answer.display()), "contains": [format!("{hostile}!")]},
        {"id": "dies", "prompt": format!("cat {} >&2; exit 1", complaint.display())},
    ]});
    project.pack("greeter", &cases.to_string().replace('\u{ffff}', "\\uffff").replace('\u{9b}', "\\u009b"));
    project.write("skills/::error::x\n::error::y/SKILL.md", "");
    let checked = project.run("check --no-judge").exits(1);
    let report = |format: &str| project.run(&format!("check --no-judge --format {format}")).exits(1).stdout;
    let [brief, junit, markdown, github] = ["brief", "junit", "markdown", "github"].map(report);
    for text in [&checked.stdout, &checked.stderr, &project.run("replay").stdout, &brief, &junit, &markdown] {
        assert!(
            !text.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{ffff}']) && !text.contains("##["),
            "{text}"
        );
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
    }
    assert!(!elements(&junit).contains(&"script".to_owned()) && !junit.contains("]]>"));
    let [before, quoted, after] = markdown.split("`````").collect::<Vec<_>>()[..] else {
        panic!("{markdown}")
    };
    assert!(
        quoted.contains("# title")
            && ["<script", "[a]", "@team"].iter().all(|live| !before.contains(live) && !after.contains(live))
    );
    assert!(
        github.lines().count() == 2
            && github
                .lines()
                .all(|line| line.starts_with("::error file=skills/greeter/evals/cases.yaml,line=1,"))
    );
    assert_eq!(
        project.run("check skills/greeter --no-judge --json").json()["tasks"][0]["trials"][0]["evidence"]["answer"],
        hostile
    );
}

#[test]
fn a_file_that_is_no_result_is_refused_and_a_claim_in_one_is_not_believed() {
    let project = mixed();
    let mut run = project.run("check skills/greeter --no-judge --json").json();
    (run["gate"], run["passed"]) = (json!("green"), json!(true));
    project.write("claimed.json", format!("\u{feff}{run}\r\n"));
    project.run("report claimed.json").exits(1);
    project.run("report claimed.json --partial").exits(1);
    for (content, cause) in [
        ("", "is not JSON"),
        (r#"{"gate": "green"}"#, "is not a skillgate result"),
        (r#"{"schema": 2}"#, "newer skillgate"),
    ] {
        project.write("other.json", content);
        project.run("report other.json").exits(2).says(cause);
    }
}
