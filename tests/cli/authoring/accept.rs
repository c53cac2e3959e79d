//! `case accept`.

use std::fs;

use super::{CASES, greeter, written};
use crate::support::{Project, Ran, steady};

const GOLDEN: &str = "skills/greeter/evals/goldens/card.txt";
const CHECK: &str = "check skills/greeter --no-judge";
const ACCEPT: &str = "case accept skills/greeter --case card";

fn checked(work: &str) -> Project {
    let project = greeter(&format!(
        "cases:\n  - id: card\n    prompt: load; {work}\n    golden: {{path: evals/goldens/card.txt, output_path: output/card.txt, match: exact}}\n"
    ));
    project.write(GOLDEN, "Dear Ada,\nold\n");
    project.run(CHECK);
    project
}

fn at_a_terminal(project: &Project, answer: &str) -> Ran {
    let script = "import os, pty, subprocess, sys
keyboard, terminal = pty.openpty()
os.write(keyboard, sys.argv[1].encode())
sys.exit(subprocess.call(sys.argv[2:], stdin=terminal))";
    let mut command = project.other("python3");
    command.args(["-c", script, answer, env!("CARGO_BIN_EXE_skillgate")]).args(ACCEPT.split(' '));
    project.ran(command.output().unwrap())
}

#[test]
fn the_diff_is_shown_and_only_a_yes_writes() {
    let project = checked(r"printf 'Dear Ada,\nnew\n' > output/card.txt");
    let ran = project.run(ACCEPT).exits(2);
    insta::assert_snapshot!(steady(&(ran.stdout + &ran.stderr)));
    assert_eq!(project.run(&format!("{ACCEPT} --json")).exits(2).json()["accepted"], false);
    at_a_terminal(&project, "\n").exits(2).says("[y/N]");
    let project = project.with("CI", "true");
    at_a_terminal(&project, "y\n").exits(2).never_says("[y/N]");
    assert_eq!(project.read(GOLDEN), "Dear Ada,\nold\n");
    let project = project.with("CI", "");
    at_a_terminal(&project, "y\n").exits(0);
    project.run(CHECK).exits(0);
    project.run(ACCEPT).exits(0).says("is already the output");
}

#[test]
fn a_long_or_binary_output_is_accepted_whole() {
    let project = checked("seq 50000 > output/card.txt");
    project.run(&format!("{ACCEPT} --yes")).exits(0);
    project.run(CHECK).exits(0);
    let project = checked(r"printf '\377\000\001' > output/card.txt");
    project.run(&format!("{ACCEPT} --yes")).exits(0).says("3 bytes");
    assert_eq!(fs::read(project.root.join(GOLDEN)).unwrap(), [255, 0, 1]);
}

#[test]
fn an_unfit_output_is_refused() {
    for (work, cause) in [
        ("echo half > output/card.txt; exit 1", "did not finish normally"),
        ("echo x > output/other.txt", "did not write output/card.txt"),
        ("touch output/card.txt", "it is empty"),
        ("echo sk-ant-$(seq -s '' 20) > output/card.txt", "a secret key, which was masked"),
    ] {
        let project = checked(work);
        project.run(&format!("{ACCEPT} --yes")).exits(2).says(cause);
        assert_eq!(project.read(GOLDEN), "Dear Ada,\nold\n");
    }
    let project = checked("echo a > output/card.txt");
    project.edit(CASES, "echo a", "echo b");
    project.run(&format!("{ACCEPT} --yes")).exits(2).says("have changed since");
    fs::remove_dir_all(project.root.join(".skillgate")).unwrap();
    project.run(&format!("{ACCEPT} --yes")).exits(2).says("no stored run");
}

#[test]
fn a_case_without_a_golden_gets_one_from_the_trial_that_is_named() {
    let project = greeter(
        "cases: [{id: card, prompt: load; say hi-$SKILLGATE_TRIAL, contains: hi}, {id: other, prompt: load; say a}]",
    );
    project.write(GOLDEN, "someone else's");
    project.run(&format!("{CHECK} --runs 2")).exits(0);
    project.run(&format!("{CHECK} --case other")).exits(0);
    project.run(&format!("{ACCEPT} --trial 3 -y")).exits(2).says("trial 3");
    project.run(&format!("{ACCEPT} --trial 2 -y")).exits(0).says("only an example for the judge");
    assert_eq!(written(&project)["cases"][0]["golden"]["path"], "evals/goldens/card-2.txt");
    assert_eq!(project.read("skills/greeter/evals/goldens/card-2.txt"), "hi-2");
    assert_eq!(project.read(GOLDEN), "someone else's");
}
