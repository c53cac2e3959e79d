//! Agents, scripts and verifiers that flood, linger, or leave something other than a file.

use serde_json::json;

use super::stopping::{LINGER, no_child_is_left};
use super::{CHECK, capped, is_tidy, passing, with_cases};

/// Without end, in lines of 60 kB.
const LINES: &str = "yes $(printf %060000d 0)";

#[test]
#[ignore = "slow in a debug build"]
fn a_flood_or_an_endless_line_is_stopped_and_the_other_cases_go_on() {
    for flood in [LINES, "cat /dev/zero", "cat /dev/zero >&2"] {
        let project = with_cases(&json!([
            {"id": "floods", "prompt": format!("load; {flood}")},
            {"id": "next", "prompt": "load"},
        ]));
        let ran = capped(&project, 700, 120, CHECK).exits(2);
        assert_eq!(ran.says("limit of 256 MiB per trial").outcomes(), ["not scored", "passed"], "{flood}");
        assert!(ran.stdout.len() < 8 << 20, "{flood}: {}", ran.stdout.len());
        is_tidy(&project, &ran);
    }
}

#[test]
fn a_flood_of_tool_calls_is_stopped_whichever_agent_makes_it() {
    let claude = json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash"}]}});
    let codex = json!({"type": "item.completed", "item": {"type": "command_execution", "exit_code": 0}});
    for (agent, call) in [("claude", claude), ("codex", codex)] {
        let project = passing().with_stand_in(agent, &format!("yes '{call}'"));
        let ran = capped(&project, 200, 60, &format!("{CHECK} --harness {agent} --sandbox off")).exits(2);
        is_tidy(&project, ran.says("limit of 10,000 per trial"));
    }
}

#[test]
fn a_script_or_a_verifier_that_floods_is_not_scored() {
    let project = with_cases(&json!([
        {"id": "script", "prompt": "Go.", "entry": "cat /dev/zero", "contains": ["hello"]},
        {"id": "verifier", "prompt": "Go.", "entry": "true", "checks": [{"command": LINES}]},
    ]));
    let ran = capped(&project, 700, 120, "check skills/greeter --offline --jobs 1 --json").exits(2);
    assert_eq!(ran.outcomes(), ["not scored"; 2]);
    assert!((0..2).all(|case| ran.trial(case).to_string().contains("limit of 256 MiB")), "{}", ran.stdout);
    is_tidy(&project, &ran);
}

#[test]
fn daemons_that_hold_the_pipes_end_with_the_agent_or_the_verifier() {
    let linger = format!("leaving=1; {LINGER}");
    let project = with_cases(
        &json!([{"id": "a", "prompt": format!("load; {linger} say Hello"), "contains": ["Hello"]}]),
    );
    is_tidy(&project, &project.run(CHECK).exits(0));
    no_child_is_left(&project);

    let verifier = format!("sh {}", project.write("../verify.sh", linger).display());
    project.write("../pids", "");
    project.pack(
        "greeter",
        &json!({"cases": [{"id": "a", "prompt": "load", "checks": [{"command": verifier}]}]}).to_string(),
    );
    is_tidy(&project, &project.run(CHECK).exits(0));
    no_child_is_left(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_that_gets_away_with_the_pipes_does_not_hold_up_the_verdict() {
    // With no mark, no group and no parent it cannot be found, so it ends when this test lets it.
    let daemon =
        r"(env -i setsid sh -c 'touch $0/away; while [ -e $0/away ]; do sleep 0.1; done' $(dirname $0) &)";
    let prompt =
        format!("load; {daemon}; until [ -e $(dirname $0)/away ]; do sleep 0.02; done; printf Hello");
    let project = with_cases(&json!([{"id": "a", "prompt": prompt, "contains": ["Hello"]}]));
    let ran = project.run(CHECK).exits(0);
    std::fs::remove_file(project.scratch.join("away")).unwrap();
    is_tidy(&project, &ran);
}

#[test]
fn an_agent_that_closes_its_pipes_or_reads_no_input_is_waited_for() {
    let prompt =
        format!("load; exec <&- >&- 2>&-; sleep 0.2; echo Hi > output/a.txt # {}", "x".repeat(100_000));
    let project = with_cases(
        &json!([{"id": "a", "prompt": prompt, "golden": {"output_path": "output/a.txt"}, "contains": ["Hi"]}]),
    );
    is_tidy(&project, &project.run(CHECK).exits(0));
}

#[test]
fn what_is_no_plain_file_of_the_workspace_is_never_read_or_written_through() {
    let project = with_cases(&json!([]));
    let private = project.write("../private/output/a.txt", "not for the run");
    let (file, folder) = (private.display(), private.parent().unwrap().display());
    let huge = "dd if=/dev/null of=output/a.txt bs=1048576 seek=500000";
    let rows = [
        ("mkfifo output/a.txt".to_owned(), "failed", "it is not a regular file"),
        ("mkfifo pipe; ln -s ../pipe output/a.txt".to_owned(), "failed", "it is not a regular file"),
        (format!("ln -s {file} output/a.txt"), "failed", "a link to nothing in the workspace"),
        ("ln -s a.txt output/a.txt".to_owned(), "failed", "a link to nothing in the workspace"),
        (format!("rmdir output; ln -s {folder} output"), "failed", "a link to nothing in the workspace"),
        (format!("cd ..; rm -rf work; ln -s {folder}/.. work"), "failed", "was not written"),
        ("cd ..; rm -rf work".to_owned(), "failed", "was not written"),
        (huge.to_owned(), "not scored", "limit of 16 MiB"),
    ];
    for setup in [json!([]), json!("echo before > output/a.txt")] {
        let case = |(number, (prompt, ..)): (usize, &(String, _, _))| {
            let prompt = format!("load; say Hello; rm -f output/a.txt; {prompt}");
            json!({"id": format!("c{number}"), "prompt": prompt, "setup": setup, "golden": {"output_path": "output/a.txt"}})
        };
        let cases: Vec<_> = rows.iter().enumerate().map(case).collect();
        project.pack("greeter", &json!({"cases": cases}).to_string());
        let ran = capped(&project, 200, 60, CHECK).exits(1);
        assert_eq!(ran.never_says("not for the run").outcomes(), rows.each_ref().map(|row| row.1));
        for (case, (prompt, _, said)) in rows.iter().enumerate() {
            let trial = ran.trial(case).to_string();
            let said = if *said == "was not written" && setup.is_string() { "it was deleted" } else { said };
            assert!(trial.contains(said), "{prompt}: {trial}");
        }
        is_tidy(&project, &ran);
    }
    assert_eq!(project.read("../private/output/a.txt"), "not for the run");
    assert_eq!(std::fs::read_dir(private.parent().unwrap()).unwrap().count(), 1);
}
