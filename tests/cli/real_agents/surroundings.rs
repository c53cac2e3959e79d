//! A case's variables, home, network, images and other skills, and a skill's installed path.

use super::{CHECK, GREET, all, with_key, with_subscription};
use crate::support::Judge;
use crate::support::model::Model;
use crate::support::model::Step::{Load, Open, Run, Say};
use crate::surroundings::{PNG, add_image};

with_both![
    a_case_has_its_own_variables_home_and_network,
    an_image_reaches_the_model_and_the_judge,
    a_skill_is_found_at_its_installed_path_and_listed_once
];

fn a_case_has_its_own_variables_home_and_network(agent: &str) {
    let model = Model::new(&[(
        "",
        &[
            Load,
            Run(
                "echo \"$HOST ${#SHOP_TOKEN} $(cat ~/.config/x)\"; echo more >> ~/.config/x; curl -s --noproxy '' \"$SERVER/ping\"; true",
            ),
            Open("~/.config/x"),
            Say("Hello!"),
        ],
    )]);
    let cases = format!(
        "
env: {{HOST: pack.test, SHOP_TOKEN: made-up-1234, SERVER: '{}'}}
input: {{home: [{{src: evals/x, dest: .config/x}}]}}
cases:
  - {{id: closed, prompt: Greet Ada.}}
  - {{id: open, prompt: Greet Ada., network: true, env: {{HOST: case.test}}}}
",
        model.url
    );
    let project = with_key(agent, &model, &cases);
    project.write("skills/greeter/evals/x", "given\n");
    let ran = project.run(&format!("{CHECK} --sandbox on")).exits(0);
    let (closed, open) = (ran.tool_outputs(0), ran.tool_outputs(1));
    assert!(closed[1].starts_with("pack.test 12 given") && !closed[1].contains("pong"), "{closed:?}");
    assert_eq!(open[1].trim(), "case.test 12 given\npong");
    assert!(open[2].contains("more"), "{open:?}");
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codexs_home_variable_leads_to_the_cases_files() {
    let model = Model::new(&[("", &[Load, Run("cat \"$CODEX_HOME/sessions/x\""), Say("Hello!")])]);
    let cases =
        "cases: [{id: a, prompt: Greet Ada., input: {home: [{src: evals/x, dest: .codex/sessions/x}]}}]";
    let project = with_key("codex", &model, cases);
    project.write("skills/greeter/evals/x", "given");
    assert_eq!(project.run(CHECK).exits(0).tool_outputs(0)[1], "given");
}

fn an_image_reaches_the_model_and_the_judge(agent: &str) {
    let model = Model::new(&[("Greet the person", &[Say("Hello!")]), ("", &[Load, Say("Hello!")])]);
    let cases = "
input: {images: evals/screen.png}
cases: [{id: found, prompt: Greet Ada.}, {id: forced, prompt: Greet Ada., activation: forced}]
";
    let judge = Judge::lenient();
    let project = with_key(agent, &model, cases)
        .judged_by(&judge)
        // The custom judge takes no images.
        .with("SKILLGATE_JUDGE_PROVIDER", "openai")
        .with("SKILLGATE_OPENAI_API_KEY", "dummy-key-for-loopback");
    add_image(&project);
    project.run("check skills/greeter --case found").exits(0);
    all(&model.take(), |request| request.has("image/png") && request.has("Greet Ada."));
    assert!(judge.requests()[0].body.to_string().contains(PNG));

    project.run("check skills/greeter --case forced").exits(0);
    all(&model.take(), |request| request.has("image/png") && request.has(super::BODY));
}

fn a_skill_is_found_at_its_installed_path_and_listed_once(agent: &str) {
    let model = Model::new(&[
        (
            "Use when asked for a greeting.",
            &[
                Run("cat ~/.claude/skills/greeter/SKILL.md"),
                Run(
                    "for f in ~/.claude ~/.codex ~/.agents \"${CODEX_HOME:-$HOME/.cursor}\"; do \"$f\"/skills/greeter/scripts/x.sh; done | xargs",
                ),
                Open("~/.claude/skills/style/SKILL.md"),
                Say("Hello!"),
            ],
        ),
        ("", &[Run("ls ~/.claude/skills"), Say("Hello!")]),
    ]);
    let cases = format!("skills: ../style\n{GREET}");
    for (project, has_key) in
        [(with_key(agent, &model, &cases), true), (with_subscription(agent, &model, &cases), false)]
    {
        project.program("skills/greeter/scripts/x.sh", "echo ran");
        project.write(
            "skills/style/SKILL.md",
            "---\nname: style\ndescription: The house rules.\n---\nBe brief.\n",
        );
        let ran = project.run(&format!("{CHECK} --sandbox on --baseline")).exits(0);
        let outputs = ran.tool_outputs(0);
        assert_eq!(outputs[1].trim(), "ran ran ran ran");
        assert!(outputs[2].contains("Be brief.") || !has_key, "{outputs:?}");
        let baseline = &ran.json()["tasks"][0]["baseline"][0]["evidence"]["tool_calls"][0]["output"];
        assert_eq!(baseline.as_str().unwrap().trim(), "style");
        let first: Vec<_> =
            model.take().into_iter().filter(|request| !request.has("name: greeter")).collect();
        all(&first, |request| {
            let times = |text| request.body.to_string().matches(text).count();
            times("The house rules.") == 1 && times("Use when asked for a greeting.") <= 1
        });
    }
}
