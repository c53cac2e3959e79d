//! A pack that is edited while it is being checked.

use std::fs;

use serde_json::json;

use super::{is_tidy, with_cases};
use crate::support::{Judge, Project, Ran, wait_until};

const CHECK: &str = "check skills/greeter --jobs 1 --json";
const FIXTURE: &str = "skills/greeter/evals/fixtures/name.txt";
const GOLDEN: &str = "skills/greeter/evals/goldens/name.txt";

/// Its first case waits. The second passes only on the skill, the fixture, the golden and the verifier as they were.
fn project(judge: &Judge, name: &str) -> Project {
    let waits = "load; touch $(dirname $0)/started; until [ -e $(dirname $0)/edited ]; do sleep 0.02; done";
    let project = with_cases(&json!([
        {"id": "waits", "prompt": waits},
        {
            "id": "copies",
            "prompt": "load; grep -q warmly $SKILLGATE_SKILL_DIR/SKILL.md && cp name.txt output; true",
            "input": {"files": [{"src": "evals/fixtures/name.txt", "dest": "name.txt"}]},
            "golden": {"path": "evals/goldens/name.txt", "output_path": "output/name.txt", "match": "exact"},
            "checks": [{"command": "evals/verify.sh"}],
        },
    ]));
    project.write(FIXTURE, name);
    project.write(GOLDEN, name);
    project.write("skills/greeter/evals/verify.sh", "true");
    project.judged_by(judge)
}

fn check_during(project: &Project, flags: &str, edit: impl FnOnce()) -> Ran {
    let check = project.command(&format!("{CHECK} {flags}")).spawn().unwrap();
    wait_until("the first case has started", || project.scratch.join("started").exists());
    edit();
    project.write("../edited", "");
    let ran = project.ran(check.wait_with_output().unwrap());
    is_tidy(project, &ran);
    ran
}

#[test]
fn the_verdict_is_on_the_pack_as_it_was_and_vouches_for_no_other() {
    let judge = Judge::lenient();
    let project = project(&judge, "Ada");
    let ran = check_during(&project, "", || {
        project.edit("skills/greeter/SKILL.md", "warmly", "coldly");
        project.write(FIXTURE, "Bob");
        project.write(GOLDEN, "Cy");
        project.write("skills/greeter/evals/verify.sh", "false");
    });
    ran.exits(0).says("The pack changed during the run (SKILL.md, evals/fixtures/name.txt");
    assert!(judge.requests().iter().all(|request| !request.body.to_string().contains("coldly")));
    project.run("deploy skills/greeter --dest installed").exits(2).says("SKILL.md edited");
    project.run(CHECK).exits(1).never_says("changed during the run");
}

#[test]
fn a_pack_that_is_deleted_is_checked_to_the_end() {
    let judge = Judge::lenient();
    let project = project(&judge, "Ada");
    let ran = check_during(&project, "", || fs::remove_dir_all(project.root.join("skills")).unwrap());
    ran.exits(0).says("The pack changed during the run");
}

#[test]
fn an_edit_to_a_file_too_large_to_hold_is_not_scored() {
    let (judge, name) = (Judge::lenient(), "Ada\n".repeat(100_000));
    for file in [FIXTURE, GOLDEN] {
        let project = project(&judge, &name);
        let ran =
            check_during(&project, "--no-judge", || drop(project.write(file, name.replace("Ada", "Bob"))))
                .exits(2);
        assert_eq!(
            ran.says("name.txt changed while skillgate was using it").outcomes(),
            ["passed", "not scored"]
        );
        project.write(file, &name);
        project.run(&format!("{CHECK} --no-judge")).exits(0);
    }
}
