//! Runs the commands and the files of each guide, and asserts what the guide says will happen.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::{Judge, Project, Ran, machine};

/// The stand-in agent does not load the skill for these prompts.
const UNRELATED: &str = r#"
case "$SKILLGATE_TASK" in *"grey cat"*|*agenda*) echo '{"event": "start"}'; echo Fine.; exit;; esac
printf '{"event": "skill", "name": "%s"}\n' "$SKILLGATE_SKILL"
"#;

/// What an agent does with the skill that `skillgate new` writes.
const ACTION_ITEMS: &str = r#"
case "$SKILLGATE_TASK" in
  *demo*|*Nobody*) echo No action items.;;
  *output/todo.md*) echo '- [ ] Ana: fix the login page' > output/todo.md; echo Done.;;
  *) echo '- [ ] Priya: budget - [ ] Tom: venue - [ ] Lena: order';;
esac
"#;

/// What an agent does with json-response: it runs the skill's script.
const FLATTEN: &str = r#"
case "$SKILLGATE_TASK" in *orders*) file=orders.json;; *) file=stores.csv;; esac
python3 "$SKILLGATE_SKILL_DIR/scripts/flatten.py" $file output/${file%.*}.json >&2
echo Done.
"#;

fn set_agent(project: &Project, work: &str) {
    project.write("../agent.sh", format!("{UNRELATED}{work}"));
}

/// An empty folder, in which `skillgate` is on PATH and git has an author.
fn empty_project(judge: &Judge, work: &str) -> Project {
    let built = Path::new(env!("CARGO_BIN_EXE_skillgate")).parent().unwrap();
    let project = Project::with_agent().judged_by(judge);
    let project = project.with("PATH", format!("{}:{}", built.display(), *machine::PATH));
    project.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    fs::remove_file(project.root.join("skillgate.yaml")).unwrap();
    set_agent(&project, work);
    project
}

/// Saves each block that follows "as `PATH`:", and runs the page's `sh` blocks as one script.
///
/// Each command must exit with 0, or with N if its line ends in `# exit N`. The block that signs in is skipped.
fn follow(project: &Project, page: &str) -> Ran {
    let text = fs::read_to_string(page).unwrap();
    let blocks = Regex::new(r"(?s)(?:as\s`([^`]+)`:\n\n)?```(\w+)\n(.*?)```").unwrap();
    let expected_exit = Regex::new(r"(?m)^(.+?) +# exit (\d)$").unwrap();
    let mut script = String::new();
    for block in blocks.captures_iter(&text) {
        let (language, body) = (&block[2], &block[3]);
        if let Some(path) = block.get(1) {
            project.write(path.as_str(), body);
            continue;
        }
        assert_eq!(language, "sh", "{page} has a block that is neither saved nor run");
        if !body.contains("skillgate login") {
            script += &expected_exit.replace_all(body, "code=0; ${1} || code=$$?; test $$code = ${2}");
        }
    }
    project.ran(project.other("sh").args(["-exc", &script]).output().unwrap()).exits(0)
}

#[test]
fn the_quickstart_ends_in_a_deployed_green() {
    let judge = Judge::lenient();
    let project = empty_project(&judge, ACTION_ITEMS);
    let ran = follow(&project, "docs/quickstart.md");
    ran.says("GREEN  json-response").says("GREEN  action-items: 4 of 4 cases passed");
    assert_eq!(
        project.read(".claude/skills/action-items/SKILL.md"),
        project.read("skills/action-items/SKILL.md")
    );
    assert!(!project.root.join(".claude/skills/action-items/evals").exists());

    project.edit("skills/action-items/SKILL.md", "Find each", "List each");
    project.run("deploy skills/action-items --dest .claude/skills").exits(2);
}

#[test]
fn the_library_guide_blocks_only_what_the_change_broke() {
    let judge = Judge::lenient();
    let project = empty_project(&judge, "exit 1");
    follow(&project, "docs/gate-a-library.md").says("0 regressed, 1 already failing").says("1 regressed");

    project.run("check skills --offline --against main").exits(1);
    fs::remove_dir_all(project.root.join("skills/json-response/evals")).unwrap();
    project.run("check skills --offline --against main").exits(1);

    let read_yaml = |text: &str| serde_saphyr::from_str::<serde_json::Value>(text).unwrap();
    let action = read_yaml(&fs::read_to_string("action.yml").unwrap());
    let workflow = read_yaml(&project.read(".github/workflows/skills.yml"));
    for input in workflow["jobs"]["skillgate"]["steps"][1]["with"].as_object().unwrap().keys() {
        assert!(action["inputs"].get(input).is_some(), "the action has no input {input}");
    }
}

#[test]
fn the_service_guide_has_each_result_in_its_table() {
    let order = "curl -s -d item=kettle \"$SHOP_URL/orders\"\n";
    let record = "gh issue create --title 'Ordered kettle' --body ''\n";
    let judge = Judge::lenient();
    let project = empty_project(&judge, &[order, record].concat());
    follow(&project, "docs/test-a-service.md").says("GREEN  shop: 2 of 2 cases passed");

    for (work, code) in [
        ([order, order, record].concat(), 1),
        (["echo Ordered.\n", record].concat(), 1),
        ([order, "gh auth status || echo Sorry.\n"].concat(), 2),
    ] {
        set_agent(&project, &work);
        let ran = project.run("check skills/shop --fresh").exits(code);
        if code == 2 {
            ran.says("^auth status$");
        }
    }
}

#[test]
fn the_guide_to_a_red_finds_the_cause_and_ends_in_a_green() {
    let judge = Judge::lenient();
    let project = empty_project(&judge, FLATTEN);
    let ran = follow(&project, "docs/fix-a-red.md");
    ran.says(r#""paid": null"#).says("GREEN  json-response-sabotaged: 3 of 3 cases passed");
    assert!(project.read("skills/json-response-sabotaged/SKILL.md").contains("are values. Keep them."));
    project.run("deploy skills/json-response-sabotaged --dest ../installed").exits(0);

    project.run("example json-response-sabotaged --dest broken").exits(0);
    let run = project.run("check broken/json-response-sabotaged --diagnose --json").exits(1).json();
    assert_eq!(run["tasks"][0]["diagnosis"], "body");
}

#[test]
fn the_authoring_page_builds_a_green_pack() {
    let judge = Judge::lenient();
    let project = empty_project(&judge, ACTION_ITEMS);
    follow(&project, "docs/authoring.md");
    let golden = project.read("skills/action-items/evals/goldens/from-file.md");
    assert_eq!(golden, "- [ ] Ana: fix the login page\n");
    let packs = project.run("list --json").json();
    assert_eq!((&packs[0]["state"], &packs[0]["cases"]), (&"green".into(), &6.into()));
}
