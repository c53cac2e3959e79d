//! A whole check, from the command line and from the UI.

use super::{CHECK, GREET, with_key};
use crate::support::model::Step::{Hang, Load, Open, Run, Say};
use crate::support::model::{Model, Step};
use crate::support::{Judge, wait_until};
use crate::ui::Ui;

with_both![tool_names_mean_the_same, the_ui_runs_and_cancels_a_check];

fn tool_names_mean_the_same(agent: &str) {
    let model = Model::new(&[(
        "",
        &[
            Load,
            Run("grep -l Ada *.txt"),
            Open("names.txt"),
            Run("echo 'Hi, Ada' > output/a.txt"),
            Say("Done."),
        ],
    )]);
    let cases = r#"
cases:
  - id: greet
    prompt: Greet Ada.
    setup: echo Ada > names.txt
    checks:
      - tool_order: {calls: [skill, search, {tool: read, target: ^names.txt$}, {tool: write, target: ^output/a.txt$}]}
      - tool_called:
          - {tool: Skill, args: {skill: greeter}, max: 1, min: 1}
          - {tool: Read, target: names}
          - {tool: Bash, args: {command: "echo 'Hi, Ada' > output/a.txt"}}
          - {tool: shell, target: '^grep '}
          - {tool: write, min: 1, max: 1}
          - {tool: read, min: 1, max: 1}
      - not: [tool_called: web, tool_called: {tool: write, target: names}]
      - changes_within: output/
"#;
    let project = with_key(agent, &model, cases);
    assert_eq!(project.run(CHECK).exits(0).trial(0)["findings"].as_array().unwrap().len(), 11);
    project.edit("skills/greeter/evals/cases.yaml", "tool_called: web", "tool_called: TodoWrite");
    project.run(CHECK).exits(2).says("has no tool `TodoWrite`");
}

fn the_ui_runs_and_cancels_a_check(agent: &str) {
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Say("Hello, Ada!")]),
        ("Greet Bo.", &[Hang]),
        ("", &[Say("Hello.")]),
    ]);
    let judge = Judge::lenient();
    let project = with_key(agent, &model, GREET).judged_by(&judge);
    let ui = Ui::start(&project);
    ui.get("plan?pack=skills/greeter").says("Run 1 case</button>").says(agent);
    ui.check("greeter", "full").says("<h1>green</h1>").says("Hello, Ada!");
    project.pack("greeter", &GREET.replace("Ada", "Bo"));
    let job = ui.post("check?pack=skills/greeter", &[]);
    wait_until("the model is asked", || model.take().iter().any(|request| request.has("Greet Bo.")));
    ui.finish(ui.post(&format!("cancel?id={}", job.id()), &[])).says("<h1>not scored</h1>");
    wait_until("the agent has ended", || project.survivors().is_empty());
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codexs_log_gives_a_patchs_text_and_paths_and_each_look_at_an_image() {
    const MOVE: &str = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: old\n*** Move to: new\n@@\n-a\n+fresh\n*** End Patch\nEND";
    const LOOK: Step = Step::CallWith("view_image", r#"{"path": "screen.png"}"#);
    let model = Model::new(&[("", &[Load, LOOK, Run(MOVE), Say("Done.")])]);
    let cases = "
cases:
  - id: a
    prompt: Move it.
    setup: echo a > old
    input: {files: [evals/screen.png]}
    checks:
      - tool_order: {calls: [{tool: read, target: ^screen.png$}, {tool: write, target: ^old$}]}
      - tool_called: {tool: write, target: ^new$, input: fresh}
";
    let project = with_key("codex", &model, cases);
    crate::surroundings::add_image(&project);
    project.run(CHECK).exits(0).says("file_change");
}
