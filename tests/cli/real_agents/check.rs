//! A whole check, from the command line and from the UI.

use std::path::PathBuf;

use super::{BODY, CHECK, GREET, KEY, all, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Hang, Load, Open, Run, Say};
use crate::support::{Judge, wait_until};
use crate::ui::Ui;

with_both![a_judged_check_goes_green_and_red, tool_names_mean_the_same, the_ui_runs_and_cancels_a_check];

fn a_judged_check_goes_green_and_red(agent: &str) {
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Run("echo Hello, Ada > output/greeting.txt"), Say("Wrote the greeting.")]),
        ("Name a cat.", &[Say("Smoke.")]),
        ("Greet Bo.", &[Say("Hello, Bo!")]),
        ("Name a dog.", &[Load, Say("Rex.")]),
    ]);
    let cases = "
cases:
  - id: greet
    tags: [good]
    prompt: Greet Ada.
    golden: {output_path: output/greeting.txt}
    contains: [Ada]
    checks: [changes_within: [output/]]
  - {id: cat, tags: [good], prompt: Name a cat., should_trigger: false}
  - {id: unaided, prompt: Greet Bo.}
  - {id: dog, prompt: Name a dog., should_trigger: false}
";
    let judge = Judge::lenient();
    let project = with_key(agent, &model, cases).self_tested().judged_by(&judge);
    let ran = project.run("check skills/greeter --tag good --json").exits(0);
    let evidence = &ran.trial(0)["evidence"];
    assert_eq!([&evidence["answer"], &evidence["trigger"]], ["Wrote the greeting.", "loaded"]);
    assert_eq!([&evidence["usage"]["input_tokens"], &evidence["usage"]["output_tokens"]], [300, 30]);
    assert!(judge.requests().iter().any(|request| request.body.to_string().contains("Hello, Ada")));
    // The negative case is offered the skill too, and only loading it shows the body.
    let requests = model.take();
    all(&requests, |request| request.has("Use when asked for a greeting.") && request.key() == KEY);
    assert_eq!(requests.iter().filter(|request| request.has(BODY)).count(), 2);

    let ran = project.run("check skills/greeter --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "passed", "failed", "failed"]);
    let strict = Judge::new(|request| request.answer(|_| 0.01));
    let project = project.judged_by(&strict);
    project.run("check skills/greeter --case greet --fresh").exits(1).says("Not completed");
    assert_eq!(project.leftovers(), Vec::<PathBuf>::new());
}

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
