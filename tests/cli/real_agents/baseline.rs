//! The baseline of a user who has the skill installed.

use serde_json::json;

use super::{BODY, CHECK, GREET, SKILL, all, with_key, with_subscription};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{Load, Run, Say};

with_both![
    a_baseline_lacks_the_installed_skill_with_a_key,
    a_baseline_lacks_the_installed_skill_with_a_subscription
];

const DESCRIPTION: &str = "Use when asked for a greeting.";

/// Greets only if it is offered the skill. Otherwise it shows all that it can find around it.
fn model() -> Model {
    const LOOK: &str =
        "pwd; env; ls -AR . ~/.claude/skills ~/.agents/skills ~/.codex/skills $CODEX_HOME/skills";
    Model::new(&[(DESCRIPTION, &[Load, Say("Hello, Ada!")]), ("", &[Run(LOOK), Say("Hey.")])])
}

fn a_baseline_lacks_the_installed_skill_with_a_key(agent: &str) {
    let model = model();
    check_beside_copies(&with_key(agent, &model, GREET), &model);
}

fn a_baseline_lacks_the_installed_skill_with_a_subscription(agent: &str) {
    let model = model();
    check_beside_copies(&with_subscription(agent, &model, GREET), &model);
}

fn check_beside_copies(project: &Project, model: &Model) {
    for place in ["../home/", "../tmp/", ""] {
        for folder in [".claude", ".codex", ".agents"] {
            project.write(&format!("{place}{folder}/skills/greeter/SKILL.md"), project.read(SKILL));
        }
    }
    for sandbox in ["on", "off"] {
        // With the other arm's evidence stored, every later request is the baseline's.
        project.run(&format!("{CHECK} --sandbox {sandbox}")).exits(0);
        assert!(model.take().last().unwrap().has(BODY));
        let run = project.run(&format!("{CHECK} --sandbox {sandbox} --min-lift 1")).exits(0).json();
        assert_eq!(run["baseline"]["cases"][0]["change"], "improved");
        assert_eq!(run["baseline"]["differences"][0]["pass_rate"]["value"], json!(1.0));
        assert_eq!(run["tasks"][0]["baseline"][0]["evidence"]["tool_calls"].as_array().unwrap().len(), 1);
        let requests = model.take();
        assert!(requests.last().unwrap().has("SKILLGATE_TASK=Greet Ada."), "it never looked around");
        all(&requests, |request| {
            request.has("Greet Ada.") && !["greeter", DESCRIPTION, BODY].iter().any(|text| request.has(text))
        });
    }
}

/// Codex's stream omits a sandboxed command that fails with such words.
#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn a_read_that_codex_takes_for_refused_still_counts() {
    let model = Model::new(&[(
        "",
        &[
            Run("echo first sandbox"),
            Run("cat .agents/skills/greeter/SKILL.md \"$COPY\" 2>&1; echo permission denied; exit 1"),
            Run("echo last; exit 1"),
            Say("Hello!"),
        ],
    )]);
    let project = with_key("codex", &model, GREET);
    let copy = project.write("../elsewhere/SKILL.md", project.read(SKILL));
    let project = project.with("COPY", copy.display());
    // One calls its tools from JavaScript, and the other directly.
    for flags in ["", "--model gpt-5.5"] {
        let ran = project.run(&format!("{CHECK} --env COPY --sandbox on --min-lift 1 {flags}")).exits(2);
        ran.says("the agent loaded the skill in the baseline");
        assert_eq!(ran.trial(0)["evidence"]["trigger"], "loaded");
        let outputs = ran.tool_outputs(0);
        let ends: Vec<_> = outputs.iter().filter_map(|output| output.lines().last()).collect();
        assert_eq!(ends, ["first sandbox", "permission denied", "last"]);
    }
}
