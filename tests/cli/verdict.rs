//! The rules of the verdict, and the exit codes that carry it.

use serde_json::json;

use crate::support::{Judge, Project, Reply, steady};

const PASSES: &str = "- {id: passes, prompt: load; say hello, contains: [hello]}\n";
const FAILS: &str = "- {id: fails, prompt: load; say goodbye, contains: [hello]}\n";
const CRASHES: &str = "- {id: crashes, prompt: load; say hello; exit 3, contains: [hello]}\n";

fn project(cases: &[&str]) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &format!("cases:\n{}", cases.concat()));
    project
}

#[test]
fn the_gate_is_what_holds_whichever_way_unscored_trials_would_have_gone() {
    for (cases, gate, code, expecting_fail, not_gating) in [
        (&[PASSES][..], "green", 0, 1, 0),
        (&[PASSES, FAILS], "red", 1, 0, 0),
        (&[FAILS, CRASHES], "red", 1, 0, 0),
        (&[PASSES, CRASHES], "not scored", 2, 2, 2),
        (&[CRASHES], "not scored", 2, 2, 2),
    ] {
        let project = project(cases);
        for (flag, code) in
            [("", code), ("--expect-fail", expecting_fail), ("--no-fail-on-threshold", not_gating)]
        {
            let run =
                project.run(&format!("check skills/greeter --no-judge --json {flag}")).exits(code).json();
            assert_eq!(
                (&run["gate"], &run["passed"]),
                (&json!(gate), &json!(gate == "green")),
                "{cases:?} {flag}"
            );
        }
    }
}

#[test]
fn the_document_has_its_core_fields() {
    let run =
        project(&[PASSES, FAILS, CRASHES]).run("check skills/greeter --no-judge --json").exits(1).json();
    let core = ["schema", "skill", "passed_count", "task_count", "failed_task_ids"].map(|field| &run[field]);
    assert_eq!(json!(core), json!([1, "greeter", 1, 3, ["fails"]]));
    assert_eq!(run["error"]["kind"], "agent_unavailable");
    let failed = &run["tasks"][1];
    assert_eq!(failed["failures"], json!(["the answer does not contain \"hello\""]));
    assert_eq!((&failed["judge"]["answers"], &failed["judge"]["votes"]), (&json!({}), &json!([])));
    assert!(
        run["summary"]["agent"]["usage"]["cost_usd"].is_null()
            && run["summary"]["judge"]["latency_ms"].is_null()
    );
}

#[test]
fn each_outcome_reads_plainly() {
    let draft = "- {id: later, status: draft}\n";
    let ran =
        project(&[PASSES, FAILS, CRASHES, draft]).run("check skills/greeter --no-judge --jobs 1").exits(1);
    insta::assert_snapshot!(steady(&format!("{}--- stdout\n{}", ran.stderr, ran.stdout)));
}

#[test]
fn a_failed_code_check_is_red_even_when_the_judge_is_down() {
    let judge = Judge::new(|_| Reply::new(401, "{}"));
    project(&[FAILS]).judged_by(&judge).run("check skills/greeter").exits(1);
    let run =
        project(&[PASSES]).judged_by(&judge).run("check skills/greeter --expect-fail --json").exits(2).json();
    assert_eq!(run["error"]["kind"], "judge_unavailable");
}

#[test]
fn nothing_checked_is_never_green() {
    let only_for_a_judge = "- {id: polite, prompt: load; say hello, assertions: [It is polite.]}\n";
    for cases in [&[][..], &["- {id: later, status: draft, prompt: load}\n"], &[only_for_a_judge]] {
        let ran = project(cases).run("check skills/greeter --no-judge --threshold 0 --json").exits(2);
        ran.says("nothing was checked");
    }
    project(&[PASSES]).run("check skills/greeter --offline").exits(2).says("nothing was checked");
    project(&[CRASHES]).run("check skills/greeter --no-judge --threshold 0").exits(2);
}

#[test]
fn json_is_one_document_when_a_check_cannot_start() {
    let project = project(&[PASSES]);
    project.pack("broken", "cases: [");
    for (arguments, kind) in [
        ("skills/absent", "invalid_input"),
        ("skills/broken", "invalid_input"),
        ("skills/greeter --case nobody", "invalid_input"),
        ("skills/greeter --runs 0", "invalid_input"),
        ("skills/greeter --runs many", "invalid_input"),
        ("skills/greeter --threshold NaN", "invalid_input"),
        ("skills/greeter --no-such-flag", "invalid_input"),
        ("skills/greeter --offline --harness claude", "invalid_input"),
        ("skills/greeter", "judge_unavailable"),
        ("skills/greeter --no-judge --harness claude", "agent_unavailable"),
    ] {
        let run = project.run(&format!("check {arguments} --expect-fail --json")).exits(2).json();
        assert_eq!(
            json!([run["gate"], run["passed"], run["error"]["kind"]]),
            json!(["not scored", false, kind]),
            "{arguments}"
        );
    }
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    for (case, code) in [(PASSES, 0), (FAILS, 1), (CRASHES, 2)] {
        let project = project(&[case]);
        for format in ["terminal", "json"] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let mut command = project.command(&format!("check skills/greeter --no-judge --format {format}"));
            assert_eq!(
                command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code(),
                Some(code)
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_green_that_cannot_be_written_is_not_a_success() {
    for (case, code) in [(PASSES, 2), (FAILS, 1)] {
        let project = project(&[case]);
        let mut command = project.command("check skills/greeter --no-judge --json");
        project
            .ran(command.stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap())
            .exits(code)
            .says("cannot write stdout");
    }
}

#[test]
fn cases_are_picked_by_id_and_the_verdict_says_so() {
    let project = project(&[PASSES, FAILS, CRASHES]);
    project
        .run("check skills/greeter --no-judge --case passes")
        .exits(0)
        .says("1 of 1 case passed; only case passes");
    assert_eq!(
        project.run("check skills/greeter --no-judge --case fails --case passes --json").outcomes(),
        ["passed", "failed"]
    );
    project.run("check skills/greeter --no-judge --case pases").exits(2).says("did you mean `passes`?");
}

#[test]
fn colour_is_for_terminals_and_can_be_refused() {
    let project = project(&[FAILS]);
    project.run("check skills/greeter --no-judge").never_says("\x1b");
    let project = project.with("CLICOLOR_FORCE", 1);
    project.run("check skills/greeter --no-judge").says("\x1b[31m");
    project.with("NO_COLOR", 1).run("check skills/greeter --no-judge").never_says("\x1b");
}

#[test]
fn flags_outrank_the_environment_the_pack_the_project_and_the_user() {
    let project = project(&[PASSES]);
    let runs = |project: &Project, flag: &str| {
        project.run(&format!("check skills/greeter --no-judge --json {flag}")).json()["rules"]["runs"].clone()
    };
    project.write("../home/.config/skillgate/skillgate.yaml", "runs: 2");
    assert_eq!(runs(&project, ""), 2);
    project.write("skillgate.yaml", "runs: 3");
    assert_eq!(runs(&project, ""), 3);
    project.edit("skills/greeter/evals/cases.yaml", "cases:", "runs: 4\ncases:");
    assert_eq!(runs(&project, ""), 4);
    let project = project.with("SKILLGATE_RUNS", 5);
    assert_eq!(runs(&project, ""), 5);
    assert_eq!(runs(&project, "--runs 6"), 6);
}

#[test]
fn a_blank_variable_counts_as_unset() {
    let project = project(&[PASSES]);
    let mut command = project.command("check skills/greeter --no-judge --json");
    command.envs(
        [
            "SKILLGATE_RUNS",
            "SKILLGATE_MODEL",
            "SKILLGATE_SANDBOX",
            "SKILLGATE_NETWORK",
            "SKILLGATE_JUDGE_MIN_CONFIDENCE",
        ]
        .map(|name| (name, "")),
    );
    assert!(project.ran(command.output().unwrap()).exits(0).json()["setup"]["model"].is_null());
}

#[cfg(target_os = "linux")]
#[test]
fn a_red_that_cannot_be_written_stays_red_in_every_command() {
    let project = project(&[FAILS]);
    project.run("check skills/greeter --no-judge").exits(1);
    project.pack("broken", "cases: [");
    for arguments in ["report latest", "rescore latest --no-judge", "lint", "deploy skills --dest ../out"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        project
            .ran(project.command(arguments).stdout(full).output().unwrap())
            .exits(1)
            .says("cannot write stdout");
    }
}
