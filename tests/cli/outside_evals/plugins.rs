//! The cases of `claude plugin eval`, at the root of a plugin.

use super::{planned, skill};
use crate::support::Project;

fn plugin(skills: &[&str]) -> Project {
    let project = Project::with_agent();
    project.write("sea/.claude-plugin/plugin.json", r#"{"name": "sea"}"#);
    for name in skills {
        skill(&project, &format!("sea/skills/{name}"));
    }
    project
}

/// Each grader is its keys, with `; ` between them.
fn case(project: &Project, folder: &str, prompt: &str, graders: &[&str]) {
    project.write(&format!("{folder}/prompt.md"), prompt);
    for (at, keys) in graders.iter().enumerate() {
        project
            .write(&format!("{folder}/graders/{at}.md"), format!("---\n{}\n---\n", keys.replace("; ", "\n")));
    }
}

const SAYS_HELLO: &str = "type: regex; pattern: hello";

#[test]
fn the_only_skill_of_a_plugin_has_all_its_cases_and_is_staged_in_it() {
    let project = plugin(&["tides"]);
    case(&project, "sea/evals/greets", "load; say hello", &[SAYS_HELLO]);
    case(&project, "sea/evals/more/rude", "load; say no", &[SAYS_HELLO]);
    let ran = project.run("check sea/skills/tides --no-judge --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed"]);
    ran.says("staged in its plugin `sea`").never_says("plugin:evals");
    project.write("sea/evals/greets/graders/0.md", "---\ntype: regex\ntype: llm\n---\n");
    project.run("lint sea").exits(1).says("--> sea/evals/greets/graders/0.md");
}

#[test]
fn among_several_skills_a_case_goes_to_the_one_that_it_names() {
    let project = plugin(&["tides", "winds"]);
    let loads = |name: &str| {
        format!(r#"type: tool_used; tool: Skill; input_match: '"skill"\s*:\s*"(?:[\w-]+:)?{name}"'"#)
    };
    let stays_out = format!("{}; min: 0; max: 0", loads("tides"));
    case(&project, "sea/evals/by-grader", "load", &[&loads("winds"), &stays_out]);
    case(&project, "sea/evals/by-command", "/sea:tides now", &[SAYS_HELLO]);
    case(&project, "sea/evals/tides/by-folder", "load", &[SAYS_HELLO]);
    case(&project, "sea/evals/negative", "say no", &[&stays_out]);
    case(&project, "sea/evals/no-skill-loads", "say no", &["type: tool_used; tool: Skill; min: 0; max: 0"]);
    case(&project, "sea/evals/both", "load", &[&loads("tides"), &loads("winds")]);
    case(&project, "sea/evals/nameless", "load; say hello", &[SAYS_HELLO]);
    let tides = ["tides by-command", "tides negative", "tides no-skill-loads", "tides by-folder"];
    assert_eq!(planned(&project, "sea"), [&tides[..], &["winds by-grader", "winds no-skill-loads"]].concat());
    for path in ["sea", "sea/skills/winds"] {
        project
            .run(&format!("check {path} --no-judge --dry-run"))
            .says("sea/evals/both/prompt.md is not run")
            .says("add `evals: {SKILL: sea/evals/nameless/prompt.md}` to skillgate.yaml");
    }
    project.write("skillgate.yaml", "evals: {winds: sea/evals/nameless/prompt.md}");
    assert!(planned(&project, "sea/skills/winds").contains(&"winds nameless".to_owned()));
    project.run("check sea/skills/tides --no-judge --dry-run").never_says("nameless");
}

#[test]
fn the_manifest_may_name_the_folder_which_is_then_not_staged() {
    let project = plugin(&["tides"]);
    project
        .write("sea/.claude-plugin/plugin.json", r#"{"name": "sea", "experimental": {"evals": "quality"}}"#);
    case(&project, "sea/quality/greets", "load; say hello", &[SAYS_HELLO]);
    project.write("sea/quality/answers.txt", "hello");
    project.run("check sea/skills/tides --no-judge --json").exits(0).never_says("plugin:quality");
}

#[test]
fn any_file_of_a_case_stands_for_the_whole_case() {
    let project = plugin(&["tides"]);
    for folder in ["elsewhere/rude", "sea/evals/rude", "sea/skills/tides/evals/rude"] {
        case(&project, folder, "load; say no", &[SAYS_HELLO]);
        project.write(
            &format!("{folder}/case.yaml"),
            "schema_version: '1.1'\nexecution: {prompt: load; say hello}",
        );
        for file in ["prompt.md", "case.yaml", "graders/0.md"] {
            let ran =
                project.run(&format!("check sea/skills/tides --cases {folder}/{file} --no-judge --json"));
            assert_eq!(
                ran.exits(1).json()["failed_task_ids"],
                serde_json::json!(["rude"]),
                "{folder}/{file}"
            );
        }
        project.run("rescore latest --no-judge").exits(1);
    }
}

#[test]
fn markdown_cases_for_another_runner_are_named() {
    let project = plugin(&["tides"]);
    case(&project, "sea/evals/greets", "load; say hello", &[SAYS_HELLO]);
    case(&project, "sea/evals/cases/review", "Review it.", &[]);
    project.write("sea/evals/README.md", "---\ntitle: Evals\n---\nFor people.");
    project.write("sea/evals-extra/01.md", "---\nquery: When is low water?\nshould_trigger: true\n---\n");
    for path in ["sea", "sea/skills/tides"] {
        project
            .run(&format!("check {path} --no-judge"))
            .exits(0)
            .says("2 eval files not run")
            .says("sea/evals/cases/review/prompt.md is not run")
            .says("sea/evals-extra/01.md is not run");
    }
    case(&project, "sea/evals-old/evals/rude", "load; say no", &[SAYS_HELLO]);
    assert_eq!(planned(&project, "sea"), ["tides greets"]);
}
