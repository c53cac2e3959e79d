//! Evals that are kept outside their skill's folder count as the pack's own.

mod plugins;
mod unrun;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Judge, Project};

const HELLO: &str =
    "scenarios: [{name: hello, prompt: load; say hello, assertions: [{type: contains, value: hello}]}]";
const RUDE: &str =
    "scenarios: [{name: rude, prompt: load; say no, assertions: [{type: contains, value: hello}]}]";

fn skill(project: &Project, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let text = format!(
        "---\nname: {name}\ndescription: Greets as {name}. Use when asked to.\n---\n\nGreet warmly.\n"
    );
    project.write(&format!("{folder}/SKILL.md"), text);
}

/// `PACK CASE` for each case of a check of this path.
fn planned(project: &Project, path: &str) -> Vec<String> {
    let forecast = project.run(&format!("check {path} --no-judge --dry-run --json")).json();
    let cases = |pack: &Value| {
        let name = pack["pack"].as_str().unwrap().rsplit('/').next().unwrap();
        let cases = pack["cases"].as_array().unwrap().iter();
        cases.map(|case| format!("{name} {}", case["id"].as_str().unwrap())).collect::<Vec<_>>()
    };
    forecast["packs"].as_array().unwrap().iter().flat_map(cases).collect()
}

fn project() -> Project {
    let project = Project::with_agent();
    skill(&project, "plugins/sea/skills/tides");
    skill(&project, "plugins/sea/skills/winds");
    project.write("tests/sea/tides/eval.yaml", HELLO);
    project.write("tests/sea/winds/eval.yaml", RUDE);
    project
}

fn commit(project: &Project) {
    for arguments in ["init -q -b main", "add .", "commit -qm start"] {
        project.git(arguments);
    }
}

#[test]
fn one_pack_has_the_same_cases_as_in_its_library() {
    let project = project();
    assert_eq!(planned(&project, "."), ["tides hello", "winds rude"]);
    assert_eq!(planned(&project, "plugins"), ["tides hello", "winds rude"]);
    assert_eq!(planned(&project, "plugins/sea/skills/winds"), ["winds rude"]);
    assert_eq!(planned(&project, "tests/sea/winds/eval.yaml"), ["winds rude"]);
    project
        .run("check . --no-judge --format github")
        .exits(1)
        .says("::error file=tests/sea/winds/eval.yaml,line=1,");
    project.run("list .").exits(0).says("1 case");
    project.run("lint . --notes").exits(0).says("2 packs, 2 cases").never_says("no-evals");
    project.edit("tests/sea/tides/eval.yaml", "assertions", "asertions");
    project.run("lint plugins/sea/skills/tides").exits(1).says("--> tests/sea/tides/eval.yaml:1");
}

#[test]
fn a_key_outranks_the_folder_and_a_plugin_tells_two_of_one_name_apart() {
    let project = project();
    skill(&project, "plugins/land/skills/winds");
    let keyed =
        |name: &str| json!({"skill_name": name, "evals": [{"id": "keyed", "prompt": "load"}]}).to_string();
    project.write("tests/sea/winds/more-evals.json", keyed("sea:tides"));
    project.write("evals/tides.json", json!([{"id": "named", "prompt": "load"}]).to_string());
    assert_eq!(planned(&project, "."), ["tides hello", "tides keyed", "tides named", "winds rude"]);
    let document = project.run("check . --no-judge --json").json();
    assert_eq!(document["without_evals"], json!(["plugins/land/skills/winds"]));
}

#[test]
fn they_count_for_reuse_and_deploy_and_are_never_staged_or_installed() {
    let judge = Judge::lenient();
    let project = project().judged_by(&judge);
    let pack = "plugins/sea/skills/tides";
    let prompt = "load; say $(cat table.txt) $(find . -name eval.yaml -o -name table.txt | wc -l) end";
    let cases = json!({"scenarios": [{"name": "a", "prompt": prompt.replace("say ", "say \"") + "\"", "files": ["table.txt"],
        "assertions": [{"type": "contains", "value": "04:10 1 end"}]}]});
    project.write("tests/sea/tides/eval.yaml", cases.to_string());
    project.write("tests/sea/tides/table.txt", "04:10");
    project.run(&format!("check {pack}")).exits(0).never_says("outside-pack");
    project.write("tests/sea/winds/notes.txt", "Another skill's.");
    project.run(&format!("check {pack}")).exits(0);
    project.run("rescore latest").exits(0);
    assert_eq!(project.agent_calls(), ["a 1"]);
    project.run(&format!("deploy {pack} --dest installed")).exits(0);
    let installed = fs::read_dir(project.root.join("installed/tides")).unwrap();
    assert_eq!(installed.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["SKILL.md"]);

    project.write("tests/sea/tides/table.txt", "05:00");
    project.run("list .").says("evals/table.txt edited");
    project.run(&format!("check {pack}")).exits(1);
}

#[test]
fn our_own_format_has_its_fixtures_goldens_and_verifiers_beside_it() {
    let project = project();
    fs::remove_file(project.root.join("tests/sea/tides/eval.yaml")).unwrap();
    let cases = "schema: 1
cases:
  - id: copies
    prompt: load; cp in.txt output/out.txt
    input: {files: [fixtures/in.txt]}
    golden: {output_path: output/out.txt, path: goldens/out.txt, match: lines}
    checks: [{command: sh evals/verify.sh}]
";
    project.write("tests/sea/tides/cases.yaml", cases);
    project.write("tests/sea/tides/fixtures/in.txt", "low\n");
    project.write("tests/sea/tides/goldens/out.txt", "low\n");
    project.write("tests/sea/tides/verify.sh", "grep -q low output/out.txt");
    project.run("check plugins/sea/skills/tides --no-judge").exits(0);
    project.write("tests/sea/tides/goldens/out.txt", "high\n");
    project.run("check plugins/sea/skills/tides --no-judge").exits(1);

    project
        .run("case add plugins/sea/skills/tides --id second --prompt load")
        .exits(0)
        .says("tests/sea/tides/cases.yaml");
    assert!(project.read("tests/sea/tides/cases.yaml").contains("second"));
    assert!(!project.root.join("plugins/sea/skills/tides/evals").exists());

    project.write("plugins/sea/skills/tides/evals/verify.sh", "true");
    project
        .run("check plugins/sea/skills/tides --no-judge")
        .exits(2)
        .says("would both have the path evals/verify.sh");
}

#[test]
fn they_add_to_the_evals_in_the_pack() {
    let project = project();
    let cases = |id: &str| json!([{"id": id, "prompt": "load; say $(cat a.txt)", "files": ["files/a.txt"], "assertions": [{"type": "contains", "value": id}]}]);
    for (folder, id) in [("plugins/sea/skills/tides/evals", "inner"), ("tests/sea/tides", "outer")] {
        project.write(&format!("{folder}/evals.json"), cases(id).to_string());
        project.write(&format!("{folder}/files/a.txt"), id);
    }
    let ran = project.run("check plugins/sea/skills/tides --no-judge --json").exits(0);
    assert_eq!(ran.outcomes(), ["passed"; 3]);
}

#[test]
fn an_agent_that_reads_them_is_not_scored() {
    let project = project();
    project.write("tests/sea/tides/answer.txt", "hello");
    let root = project.root.display();
    for calls in [
        format!("tool Read {root}/tests/sea/tides/answer.txt hello;"),
        format!("tool Bash cd\\ {root} ok; tool Read tests/sea/tides/answer.txt hello;"),
    ] {
        project.write("tests/sea/tides/eval.yaml", HELLO.replace("load;", &format!("load; {calls}")));
        project.run("check plugins/sea/skills/tides --no-judge").exits(2).says("evals");
    }
    // The workspace may have such a folder of its own.
    project.write(
        "tests/sea/tides/eval.yaml",
        HELLO.replace("load;", "load; tool Read tests/sea/tides/a.py hi;"),
    );
    project.run("check plugins/sea/skills/tides --no-judge").exits(0);
}

#[test]
fn a_change_to_them_selects_their_pack_alone() {
    let project = project();
    project.write("tests/sea/tides/more-evals.yaml", HELLO.replace("name: hello", "name: more"));
    project.write("tests/unit/test_a.py", "");
    commit(&project);
    project.write("tests/unit/test_a.py", "pass");
    assert_eq!(planned(&project, ". --changed-since HEAD"), [""; 0]);
    project.write("tests/sea/winds/table.txt", "New.");
    assert_eq!(planned(&project, ". --changed-since HEAD"), ["winds rude"]);
    fs::remove_file(project.root.join("tests/sea/winds/table.txt")).unwrap();
    fs::remove_file(project.root.join("tests/sea/tides/more-evals.yaml")).unwrap();
    assert_eq!(planned(&project, ". --changed-since HEAD"), ["tides hello"]);
}

#[test]
fn experiments_run_them() {
    let project = project();
    commit(&project);
    let compare = "compare versions plugins/sea/skills/tides --git HEAD --no-judge";
    project.run(compare).exits(0).never_says("The evals have changed");
    project.edit("tests/sea/tides/eval.yaml", "say hello", "say hello there");
    project.run(compare).exits(0).says("evals/eval.yaml edited");
    project.run("mutate plugins/sea/skills/tides --no-judge --dry-run").exits(0).says("4 trials to run");
}

#[test]
fn the_setting_maps_the_rest() {
    let project = project();
    project.write("qa/sea/for-tides/a.yaml", HELLO.replace("name: hello", "name: mapped"));
    project.write("qa/shared.yaml", HELLO.replace("name: hello", "name: shared"));
    project.write("qa/gale.yaml", HELLO.replace("name: hello", "name: gale"));
    let settings = "evals:\n  - qa/{plugin}/for-{skill}/*.yaml\n  - qa/shared.yaml\n  - winds: qa/gale.yaml\n  - '!tests/*/winds'\n";
    project.write("skillgate.yaml", settings);
    // A nearer file of settings takes no evals away.
    project.write("plugins/sea/skillgate.yaml", "");
    let expected = ["tides mapped", "tides hello", "tides shared", "winds gale", "winds shared"];
    assert_eq!(planned(&project, "."), expected);
    assert_eq!(planned(&project, "plugins/sea/skills/winds"), expected[3..]);
    project.run("lint .").never_says("unrun-evals");
}

#[test]
fn a_fault_in_the_setting_is_an_error() {
    let project = project();
    for (value, fault) in [
        ("../tests", "is not inside this file's folder"),
        ("tests/{name}", "has an unknown name in braces"),
        ("tests/**/a.yaml", "is not a valid pattern"),
        ("{skill}", "is not a path"),
        ("[[a]]", "is not a path"),
    ] {
        project.write("skillgate.yaml", format!("evals: {value}"));
        project.run("check . --no-judge").exits(2).says(fault);
    }
    project.write("skillgate.yaml", "");
    project.pack("own", "evals: tests/own\ncases: [{id: a, prompt: load}]");
    project.run("check skills/own --no-judge").exits(0).says("the setting `evals` goes in skillgate.yaml");
}

#[test]
fn a_broken_file_is_an_error_and_a_folder_above_the_project_is_not_read() {
    let project = project();
    project.write("../tests/tides/eval.yaml", RUDE);
    assert_eq!(planned(&project, "plugins/sea/skills/tides"), ["tides hello"]);
    project.write("tests/sea/tides/eval.yaml", "scenarios: [{prompt: 'open");
    project.run("check plugins/sea/skills/tides --no-judge").exits(2).says("tests/sea/tides/eval.yaml:1");
}

#[test]
fn a_root_skill_hides_no_pack_below_it() {
    let project = Project::with_agent();
    project.write("SKILL.md", "---\nname: top\ndescription: Leads to the others.\n---\n");
    project.write("evals/evals.yaml", HELLO);
    skill(&project, "skills/winds");
    skill(&project, "skills/bare");
    skill(&project, "examples/sample");
    project.write("tests/winds/eval.yaml", RUDE);
    for path in ["", "."] {
        let document = project.run(&format!("check {path} --no-judge --json")).exits(1).json();
        assert_eq!(document["without_evals"], json!(["skills/bare"]));
        let files = document["runs"][0]["files"].as_object().unwrap();
        assert!(files.contains_key("SKILL.md") && !files.contains_key("tests/winds/eval.yaml"), "{files:?}");
    }
    project.run("check SKILL.md --no-judge").exits(0).says("top: 1 of 1 case passed");
}

#[test]
fn a_file_that_lists_its_cases_has_them_wherever_it_is() {
    for folder in ["evals/tides", "evals/other-name", "elsewhere"] {
        let project = Project::with_agent();
        skill(&project, "skills/tides");
        let suite = "name: a\nskill: tides\nconfig: {executor: mock}\ntasks: ['tasks/*.yaml']\ngraders: [{type: text, name: calm, config: {not_contains: [Sorry]}}]";
        project.write(&format!("{folder}/eval.yaml"), suite);
        project.write(&format!("{folder}/tasks/a.yaml"), "id: sorry\ninputs: {prompt: load; say Sorry}");
        let mut commands = vec![format!("check skills/tides --cases {folder}/eval.yaml")];
        commands.extend(folder.starts_with("evals").then(|| "check .".to_owned()));
        for command in commands {
            project
                .run(&format!("{command} --no-judge"))
                .exits(1)
                .says("0 of 1 case passed")
                .never_says("not run");
        }
    }
}

#[test]
fn a_skill_may_have_the_name_of_a_folder_of_samples() {
    let project = Project::with_agent();
    for (name, file) in [
        ("examples", "tests/examples.eval.yaml"),
        ("reports", "evals/reports/eval.yaml"),
        ("templates", "tests/templates/eval.yaml"),
    ] {
        skill(&project, &format!("skills/{name}"));
        project.write(file, RUDE);
    }
    project.write("tests/fixtures/templates/eval.yaml", HELLO);
    project.write("tests/templates/fixtures/eval.yaml", HELLO);
    assert_eq!(planned(&project, "."), ["examples rude", "reports rude", "templates rude"]);
    assert_eq!(planned(&project, "skills/templates"), ["templates rude"]);
}
