//! The self-test, which shows before any spending that commands work in a trial.

use super::{CHECK, GREET, greeting_model, program, with_key, with_subscription};

with_both![
    doctor_makes_it_without_the_users_model,
    a_failure_stops_the_check_before_any_spending,
    it_runs_once_and_not_for_reused_trials
];

const PASSED: &str = "passed: a shell command, a here-document, a temporary file, a commit";

fn doctor_makes_it_without_the_users_model(agent: &str) {
    let model = greeting_model();
    for project in
        [with_key(agent, &model, GREET).self_tested(), with_subscription(agent, &model, GREET).self_tested()]
    {
        project.run("doctor").exits(0).says(PASSED);
        assert!(model.take().is_empty() && project.leftovers().is_empty());
    }
}

fn a_failure_stops_the_check_before_any_spending(agent: &str) {
    let model = greeting_model();
    let project = with_key(agent, &model, GREET).self_tested();
    project.program("../bin/mktemp", "echo 'no room for it' >&2; exit 1");
    let path = format!("{}/bin:{}", project.scratch.display(), std::env::var("PATH").unwrap());
    let project = project.with("PATH", path);
    let ran = project.run(&format!("{CHECK} --expect-fail")).exits(2);
    ran.says("a temporary file fails in").says("no room for it").says("SKILLGATE_NO_SELF_TEST=1");
    assert_eq!(ran.outcomes(), ["not scored"]);
    let report = project.run("doctor --json").exits(0).json();
    assert!(report["next"].as_str().unwrap().contains("--sandbox off"), "{report}");
    assert!(model.take().is_empty());
    project.with("SKILLGATE_NO_SELF_TEST", 1).run(CHECK).exits(0);
}

fn it_runs_once_and_not_for_reused_trials(agent: &str) {
    let model = greeting_model();
    let project = with_key(agent, &model, GREET).self_tested();
    project.pack("other", "cases: [{id: a, prompt: Name a cat., should_trigger: false}]");
    let notes = r#"case "$*" in *skillgate-self-test*) echo self-test >> "${0%/*}/calls" ;; esac"#;
    let counting =
        project.program("../counting", &format!("{notes}\nexec {} \"$@\"", program(agent).display()));
    let project = project.with(&format!("{}_BIN", agent.to_uppercase()), counting.display());
    for (flags, count) in [("--dry-run", 0), ("", 1), ("", 0)] {
        project.run(&format!("check skills --no-judge --runs 2 {flags}")).exits(0);
        assert_eq!(project.agent_calls().len(), count);
    }
}
