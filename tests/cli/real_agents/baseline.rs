//! The baseline of a user who has the skill installed.

use serde_json::json;

use super::{BODY, CHECK, GREET, SKILL, all, with_key, with_subscription};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{Load, Run, Say};

const DESCRIPTION: &str = "Use when asked for a greeting.";

/// Greets only if it is offered the skill. Otherwise it shows all that it can find around it.
fn model() -> Model {
    // Codex reports no command that fails with the word "sandbox" in its output, so this one ends well.
    const LOOK: &str =
        "pwd; env; ls -AR . ~/.claude/skills ~/.agents/skills ~/.codex/skills $CODEX_HOME/skills; true";
    Model::new(&[(DESCRIPTION, &[Load, Say("Hello, Ada!")]), ("", &[Run(LOOK), Say("Hey.")])])
}

pub fn a_baseline_lacks_the_installed_skill_with_a_key(agent: &str) {
    let model = model();
    check_beside_copies(&with_key(agent, &model, GREET), &model);
}

pub fn a_baseline_lacks_the_installed_skill_with_a_subscription(agent: &str) {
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
        let requests = model.take();
        assert!(requests.last().unwrap().has("SKILLGATE_TASK=Greet Ada."), "it never looked around");
        all(&requests, |request| {
            request.has("Greet Ada.") && !["greeter", DESCRIPTION, BODY].iter().any(|text| request.has(text))
        });
    }
}
