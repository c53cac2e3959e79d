//! The input `compare-to`.

use super::runner::{BINARY, Runner};

/// The pack passes at origin/main.
fn runner() -> Runner {
    let mut runner = Runner::new();
    runner.commit();
    runner.set("INPUT_COMPARE_TO", "origin/main");
    runner
}

/// Puts a script in front of the binary for each comparison.
fn before_compare(runner: &Runner, script: &str) {
    let guarded = format!("case \"$1 $3\" in 'compare --git'*)\n{script}\nesac\nexec '{BINARY}' \"$@\"");
    runner.script("home/skillgate", &guarded);
}

#[test]
fn each_checked_pack_is_compared_and_a_new_one_gets_a_line() {
    let mut runner = Runner::new();
    runner.pack("steady", "echo hello");
    runner.commit();
    runner.succeed("git", &["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
    runner.pack("greeter", "echo go away");
    runner.pack("novel", "echo hello");
    for name in ["origin/trunk", "trunk"] {
        let job = runner.set("INPUT_COMPARE_TO", name).run();
        job.ends(1, "red")
            .says("compared: greeter, origin/trunk → working tree")
            .says("| greets | regressed | 1/1 | 0/1 |")
            .says("compared: steady")
            .says("`skills/novel` is new since `origin/trunk`");
        assert_eq!(job.commands().len(), 1, "{job:#?}");
    }
    let job = runner.set("INPUT_PATH", "skills/steady").run();
    assert_eq!(job.ends(0, "green").summary.matches("skillgate compared").count(), 1);
}

#[test]
fn the_checks_evidence_is_reused_and_only_shared_flags_are_passed_on() {
    let mut runner = runner();
    runner.pack("greeter", "echo hello again");
    before_compare(&runner, r#"echo "$*" >"$HOME/words""#);
    let events = r#"echo '{"event": "start"}'; echo '{"event": "answer", "text": "hello"}'"#;
    runner.script("home/greet", &format!("echo >>'{}/home/trials'; {events}", runner.root.display()));
    let command = format!("--command \"'{}/home/greet'\" --command-version=1", runner.root.display());
    let flags = format!(
        "--harness command {command} --activation forced --min-lift -1 --no-judge --fresh --format brief --runs 2 --fail-fast -v"
    );
    runner.set("INPUT_ARGS", &flags).run().ends(0, "green").says("compared: greeter");
    // Two each for the check, its baseline and the old side.
    assert_eq!(runner.read("home/trials").lines().count(), 6);
    let words = runner.read("home/words");
    assert!(words.contains("--command-version=1 --activation forced --no-judge --runs 2 -v -- "), "{words}");
}

#[test]
fn what_cannot_be_compared_gets_a_line_and_leaves_the_gate_alone() {
    let mut runner = runner();
    before_compare(&runner, r"printf 'error: it `broke`\n::add-mask::x' >&2; exit 101");
    let job = runner.run();
    job.ends(0, "green").says("could not be compared with `origin/main`: `error: it 'broke'`");
    assert_eq!(job.commands(), [""; 0]);
    runner
        .set("INPUT_ARGS", "--offline --shard 1/1")
        .run()
        .ends(0, "green")
        .says("needs all of a pack's cases");
    runner.set("INPUT_ARGS", "--offline");
    for hostile in ["--output=ran", "`>ran` $(>ran)\n::add-mask::x\n# green"] {
        let job = runner.set("INPUT_COMPARE_TO", hostile).run();
        assert_eq!(job.ends(0, "green").says("does not know that ref").commands(), [""; 0]);
        assert!(!job.summary.contains("\n# green") && !runner.root.join("workspace/ran").exists());
    }
    runner.write("workspace/.git/shallow", &(runner.succeed("git", &["rev-parse", "HEAD"]) + "\n"));
    runner.set("INPUT_COMPARE_TO", "main").run().ends(0, "green").says("shallow clone");
}

#[test]
fn comparisons_stop_at_the_limit_of_a_summary() {
    let mut runner = Runner::new();
    runner.pack("second", "echo hello");
    runner.commit();
    before_compare(&runner, "head -c 600000 /dev/zero | tr '\\0' x; exit");
    let job = runner.set("INPUT_COMPARE_TO", "origin/main").run();
    job.ends(0, "green").says("of `skills/second` and the packs after it are left out");
    assert!((600_000..1 << 20).contains(&job.summary.len()));
}
