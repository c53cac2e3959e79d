//! The inputs `against`, `accept-case-changes` and `require-evals`, through a series of pull requests.

use super::runner::Runner;

const GREET: &str = "workspace/skills/greeter/scripts/greet.sh";
const CASES: &str = "workspace/skills/greeter/evals/cases.yaml";
const BARE: &str = "workspace/skills/bare/SKILL.md";
const SOUND: &str = "---\nname: bare\ndescription: Has no evals. Use when asked.\n---\nDo it.\n";

/// On main, `greets` passes, `waves` fails, and the skill `bare` has no evals.
fn runner() -> Runner {
    let mut runner = Runner::new();
    let waves = "  - {id: waves, prompt: Wave., entry: sh scripts/greet.sh, contains: [wave]}\n";
    runner.write(CASES, &(runner.read(CASES) + waves));
    runner.write(BARE, SOUND);
    runner.commit();
    runner.set("GITHUB_BASE_REF", "trunk").set("INPUT_AGAINST", "trunk");
    runner.succeed("git", &["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
    runner
}

fn open_pull_request(runner: &Runner, change: impl FnOnce()) {
    runner.succeed("git", &["checkout", "--force", "--detach", "origin/trunk"]);
    change();
    runner.succeed("git", &["commit", "--all", "--message", "Change a skill"]);
}

#[test]
fn four_pull_requests() {
    let mut runner = runner();

    open_pull_request(&runner, || runner.write(GREET, "echo hello there"));
    let job = runner.run();
    job.ends(0, "green")
        .says("Already failing at origin/trunk")
        .says("greeter/waves")
        .says("old failures ignored");
    assert_eq!(job.commands(), [""; 0]);

    open_pull_request(&runner, || runner.write(GREET, "echo go away"));
    let job = runner.run();
    job.ends(1, "red").says("**Regressed since origin/trunk**\n\n- greeter/greets");
    let [annotation] = job.commands()[..] else { panic!("{job:#?}") };
    assert!(annotation.starts_with("::error file=skills/greeter/evals/cases.yaml,line=4"), "{job:#?}");

    open_pull_request(&runner, || {
        runner.write(GREET, "echo go away");
        runner.succeed("git", &["rm", "-r", "skills/greeter/evals"]);
    });
    runner.run().ends(1, "red").says("greeter/greets as it was at the base").says("greeter/greets: removed");
    runner.set("INPUT_ACCEPT_CASE_CHANGES", "true").run().ends(0, "green").says("1 earlier case accepted");

    open_pull_request(&runner, || runner.write(BARE, "---\nname: bare\n---\n"));
    let job = runner.run();
    job.ends(2, "not scored").says("skills/bare: edited; it has no evals; not scored");
    assert!(
        job.commands().iter().any(|line| line.starts_with("::error file=skills/bare/SKILL.md")),
        "{job:#?}"
    );
}

#[test]
fn a_fix_and_the_findings_of_an_untested_skill_are_shown() {
    let mut runner = runner();
    open_pull_request(&runner, || {
        runner.write(GREET, "echo hello with a wave");
        runner.write(BARE, &format!("{SOUND}See [the guide](references/guide.md).\n"));
    });
    let job = runner.run();
    job.ends(0, "green").says("**Fixed**\n\n- greeter/waves");
    let [annotation] = job.commands()[..] else { panic!("{job:#?}") };
    assert!(annotation.starts_with("::warning file=skills/bare/SKILL.md,line=6"), "{job:#?}");

    runner.set("INPUT_REQUIRE_EVALS", "true").set("INPUT_CHANGED_ONLY", "true");
    runner.run().ends(1, "red").says("skills/bare has no evals");
    // After the merge there is no base, and everything is checked.
    runner.set("INPUT_ACCEPT_CASE_CHANGES", "true").set("INPUT_AGAINST", "").set("GITHUB_BASE_REF", "");
    runner.run().ends(0, "green").says("2 of 2 cases passed");
}

#[test]
fn a_bad_input_or_a_shallow_clone_is_not_scored() {
    let mut runner = runner();
    runner.set("INPUT_REQUIRE_EVALS", "maybe").run().ends(2, "not scored").says("true or false");
    runner.set("INPUT_REQUIRE_EVALS", "false").set("INPUT_AGAINST", "--output=ran $(>ran)");
    runner.run().ends(2, "not scored").says("does not know the ref");
    assert!(!runner.root.join("workspace/ran").exists());
    runner.write("workspace/.git/shallow", &(runner.succeed("git", &["rev-parse", "HEAD"]) + "\n"));
    runner.set("INPUT_AGAINST", "trunk").run().ends(2, "not scored").says("fetch-depth: 0");
}
