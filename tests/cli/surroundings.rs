//! What a case says of its surroundings: programs, variables, a home, images and other skills.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::{Judge, Project, steady};

const CHECK: &str = "check skills/greeter --no-judge --json";
const CASES: &str = "skills/greeter/evals/cases.yaml";
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub fn add_image(project: &Project) {
    project.write("skills/greeter/evals/screen.png", BASE64_STANDARD.decode(PNG).unwrap());
}

fn greeter(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("style", "skills: [../greeter]\ncases: [{id: own, prompt: load}]").pack("greeter", cases);
    project.write("skills/greeter/evals/hosts.yml", "forge\n");
    add_image(&project);
    project
}

#[test]
fn a_missing_program_is_not_scored_before_the_agent_starts() {
    let project = greeter(
        "requires: sh\ncases: [{id: has, prompt: load}, {id: lacks, prompt: load, requires: [own-tool]}]",
    );
    let forecast = project.run(&format!("{CHECK} --dry-run")).json();
    assert_eq!(forecast["trials_to_run"], 1);
    assert_eq!(forecast["packs"][0]["cases"][1]["obstacle"], "a required program is missing");
    let ran = project.run(CHECK).exits(2);
    ran.says("the case requires own-tool, which cannot be found on the trial's PATH");
    assert_eq!(ran.outcomes(), ["passed", "not scored"]);
    assert_eq!(project.agent_calls(), ["has 1"]);

    project.program("bin/own-tool", "");
    let path = format!("{}/bin:{}", project.root.display(), std::env::var("PATH").unwrap());
    let project = project.with("PATH", path);
    project.run(CHECK).exits(2).says("pass `--env PATH` to keep");
    project.run(&format!("{CHECK} --env PATH")).exits(0);
}

#[test]
fn a_program_that_only_the_skill_declares_gives_a_note() {
    let project = greeter("cases: [{id: a, prompt: load}]");
    for (metadata, missing) in [
        ("{openclaw: {requires: {bins: [sh, absent-a]}}}", Some("absent-a")),
        ("{requires: {bins: 'sh, absent-b'}}", Some("absent-b")),
        (r#"'{"clawdbot": {"requires": {"bins": ["absent-c"]}}}'"#, Some("absent-c")),
        ("{openclaw: {requires: {anyBins: [absent-d, absent-e]}}}", Some("absent-d or absent-e")),
        ("{openclaw: {requires: {anyBins: [absent-d, sh]}}}", None),
        ("[requires]", None),
    ] {
        let skill = format!("---\nname: greeter\ndescription: Greets.\nmetadata: {metadata}\n---\nGreet.\n");
        project.write("skills/greeter/SKILL.md", skill);
        let ran = project.run(CHECK).exits(0);
        match missing {
            Some(names) => ran.says(&format!("SKILL.md says that it needs {names}, which")),
            None => ran.never_says("SKILL.md says"),
        };
    }
}

#[test]
fn variables_reach_the_agent_setup_and_verifiers_and_the_cases_own_win() {
    let project = greeter(
        r#"
env: [MINE, {HOST: pack.test, VERSION: 1.10}]
cases:
  - id: own
    env: [ALSO_MINE, {HOST: case.test, EMPTY: ""}]
    setup: echo "$HOST" > host
    prompt: load; say "$MINE $ALSO_MINE $HOST $VERSION ${EMPTY-unset}."
    contains: one two case.test 1.10 .
    checks: [command: 'test "$(cat host) $HOST $ALSO_MINE" = "case.test case.test two"']
  - {id: other, prompt: 'load; say "$HOST ${ALSO_MINE-unset}"', contains: pack.test unset}
"#,
    );
    project.with("MINE", "one").with("ALSO_MINE", "two").run(CHECK).exits(0);
}

#[test]
fn a_cases_keys_are_masked_and_a_saved_one_needs_consent() {
    let project = greeter(
        "cases: [{id: a, env: [SHOP_TOKEN, {DB_PASSWORD: written-9f8e7d6c}], prompt: 'load; say \"$SHOP_TOKEN $DB_PASSWORD\"'}]",
    );
    project.run_with_input("keys set SHOP_TOKEN", "saved-1a2b3c4d5e").exits(0);
    project.run(CHECK).exits(2).says("asks for your saved key SHOP_TOKEN");
    let ran = project.run(&format!("{CHECK} --env SHOP_TOKEN")).exits(0);
    ran.never_says("saved-1a2b3c4d5e").never_says("written-9f8e7d6c");
}

#[test]
fn a_pack_cannot_redirect_the_agent() {
    for name in ["ANTHROPIC_BASE_URL", "anthropic_model", "https_proxy", "NODE_OPTIONS", "PATH", "CODEX_HOME"]
    {
        let project = greeter(&format!("env: {{{name}: x}}\ncases: [{{id: a, prompt: load}}]"));
        project.run(CHECK).exits(2).says(&format!("`env` cannot set {name}"));
    }
    let project = greeter("cases: [{id: a, prompt: Hi., env: {AWS_ENDPOINT_URL: x}}]")
        .with_stand_in("claude", "exit 1")
        .with("SKILLGATE_HARNESS", "claude")
        .with("SKILLGATE_SANDBOX", "off")
        .with("CLAUDE_CODE_USE_BEDROCK", 1);
    project.run(CHECK).exits(2).says("`env` sets AWS_ENDPOINT_URL, which claude uses here");
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn the_home_has_the_cases_files_and_keeps_gits_settings() {
    let project = greeter(
        r#"
input: {home: [{src: evals/hosts.yml, dest: ~/.config/gh/}]}
cases:
  - id: reads
    input: {home: [{src: evals/gitconfig, dest: .gitconfig}]}
    setup: cp ~/.config/gh/hosts.yml seen
    prompt: load; say "$(cat seen ~/.config/gh/hosts.yml | xargs) $(git config user.name) $(git status -s)."
    contains: forge forge Ada ?? seen.
    checks: [command: test "$(git config user.name)" = Ada]
  - id: edits
    prompt: load; echo token >> ~/.config/gh/hosts.yml
    checks: [not: {command: grep token ~/.config/gh/hosts.yml}]
  - {id: creates, prompt: load; mkdir ~/.tool; touch ~/.tool/a, checks: [command: test ! -e $HOME/.tool/a]}
  - {id: removes, prompt: load; rm ~/.config/gh/hosts.yml, checks: [command: test -e ~/.config/gh/hosts.yml]}
  - {id: keeps, setup: touch ~/old, prompt: load, checks: [command: test ! -e ~/old]}
  - {id: leaves, prompt: load; mkdir ~/.cache, checks: [command: test -e ~/.config/gh/hosts.yml]}
  - {id: forgets, prompt: load; mkdir ~/.cache, checks: [command: test -e ~/.tool/a]}
"#,
    );
    project.write("skills/greeter/evals/gitconfig", "[user]\nname = Ada\n");
    let ran = project.run(CHECK);
    ran.says("changes in the trial's home folder are not kept");
    let expected = ["passed", "not scored", "not scored", "not scored", "not scored", "passed", "failed"];
    assert_eq!(ran.outcomes(), expected);
    assert_eq!(project.run("rescore latest --no-judge --json").outcomes(), expected);
    assert!(!project.home.join(".config/gh").exists());
}

#[test]
fn nothing_is_written_through_a_link_to_the_real_home() {
    let project = greeter(
        "cases: [{id: a, prompt: load, input: {home: {src: evals/hosts.yml, dest: .local/lib/python3/real-packages/}}}]",
    );
    let own = project.write("../home/.local/lib/python3/site-packages/own.py", "");
    project.run(CHECK).exits(2).says("is a link to your real home");
    assert!(!own.with_file_name("hosts.yml").exists());
}

#[test]
fn an_agent_that_needs_the_real_home_is_given_no_home_files() {
    let project = greeter("cases: [{id: a, prompt: Hi., input: {home: evals/hosts.yml}}]")
        .with_stand_in("cursor", "exit 1")
        .with("SKILLGATE_HARNESS", "cursor");
    project.run(CHECK).exits(2).says("`input.home` cannot be used").says("keys set CURSOR_API_KEY");
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn images_are_not_scored_where_the_harness_or_the_judge_cannot_take_them() {
    let project = greeter("cases: [{id: a, prompt: load, input: {images: evals/screen.png}}]");
    project.run(CHECK).exits(2).says("the command harness cannot attach").says("--harness claude, codex");
    let judge = Judge::lenient();
    let project =
        project.with_stand_in("codex", "exit 1").with("SKILLGATE_HARNESS", "codex").judged_by(&judge);
    project.run("check skills/greeter").exits(2).says("the judge does not accept images");
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn a_needed_skill_is_staged_without_its_evals_and_stays_in_the_baseline() {
    let project = greeter(
        "skills: ../style\ncases: [{id: a, prompt: '[ -z \"$SKILLGATE_SKILL\" ] || load; say \"$(find .agents -type f | sort | xargs)\"', contains: style}]",
    );
    let task = &project.run(&format!("{CHECK} --baseline")).exits(0).json()["tasks"][0];
    let style = ".agents/skills/style/SKILL.md";
    assert_eq!(task["trials"][0]["evidence"]["answer"], format!(".agents/skills/greeter/SKILL.md {style}"));
    assert_eq!(task["baseline"][0]["evidence"]["answer"], style);
}

#[test]
fn an_edit_to_a_needed_skill_selects_the_pack_and_ends_its_green() {
    let judge = Judge::lenient();
    let project = greeter("cases: [{id: a, prompt: load; say Hi, skills: [../style]}]").judged_by(&judge);
    project.git("init -q -b main").git("add skills skillgate.yaml").git("commit -q -m first");
    let changed = "check skills/greeter --no-judge --changed-since main";
    let deploy = "deploy skills/greeter --target claude";
    project.run("check skills/greeter").exits(0);
    project.edit("skills/style/evals/cases.yaml", "own", "renamed");
    project.run(changed).exits(0).says("NOTHING CHECKED");
    project.run(deploy).exits(0);

    project.edit("skills/style/SKILL.md", "warmly", "briefly");
    project.run(deploy).exits(2).says("../style/SKILL.md edited");
    project.run(&format!("{changed} --dry-run")).says("it needs skills/style/SKILL.md, which changed");
    std::fs::remove_dir_all(project.root.join("skills/style")).unwrap();
    project.run(changed).exits(2).says("the skill `../style` does not exist");
}

#[test]
fn each_change_to_the_surroundings_runs_the_agent_again_and_stops_rescore() {
    let project = greeter(
        "env: {A: one}\nskills: ../style\ncases: [{id: a, prompt: load, requires: [sh], network: false, env: {B: two}, input: {home: evals/hosts.yml}}]",
    );
    project.run(CHECK).exits(0);
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["a 1"]);
    for (file, old, new) in [
        (CASES, "one", "1"),
        (CASES, "B: two", "B: 2"),
        (CASES, "[sh]", "[sh, git]"),
        (CASES, "false", "true"),
        ("skills/greeter/evals/hosts.yml", "forge", "other"),
        ("skills/style/SKILL.md", "warmly", "briefly"),
    ] {
        project.run("rescore latest --no-judge").exits(0);
        project.edit(file, old, new);
        project.run("rescore latest --no-judge").exits(2).says("the surroundings have changed");
        project.run(CHECK).exits(0);
        assert_eq!(project.agent_calls(), ["a 1"], "{new}");
    }
}

#[test]
fn a_script_is_found_where_the_skill_would_be_installed_but_not_in_the_baseline() {
    let project = greeter(
        r#"
cases:
  - id: a
    prompt: '[ -z "$SKILLGATE_SKILL" ] || load; say "$(for f in claude codex cursor agents; do ~/.$f/skills/greeter/scripts/x.sh; done | xargs) $(find -L ~ -name SKILL.md)."'
    contains: ran ran ran ran .
"#,
    );
    project.program("skills/greeter/scripts/x.sh", "echo ran");
    let task = &project.run(&format!("{CHECK} --baseline")).exits(0).json()["tasks"][0];
    assert_eq!(task["baseline"][0]["evidence"]["answer"], " .");
}

#[test]
fn a_wrong_shape_is_told_the_right_one() {
    let project = greeter(
        r"
schema: 1
requires: [python3 >= 3.11]
skills: [style, ., /opt/style]
cases:
  - id: a
    prompt: load
    env: [A=b, {B: [c]}, {C: }, JEV_API_KEY, ANTHROPIC_API_KEY]
    images: [evals/screen.png]
    input:
      images: [evals/hosts.yml, evals/absent.png, evals/cut.png]
      home: [{src: evals/hosts.yml, dest: ../x}, {src: evals/hosts.yml, dest: .claude/settings.json}]
",
    );
    project.write("skills/greeter/evals/cut.png", b"\x89PNG\r\n");
    let faults = project.run(CHECK).exits(2).json()["error"]["diagnostics"].clone();
    let line =
        |fault: &serde_json::Value| format!("{}: {}; {}", fault["line"], fault["message"], fault["fix"]);
    let lines: Vec<String> = faults.as_array().unwrap().iter().map(line).collect();
    insta::assert_snapshot!(steady(&lines.join("\n")));

    project.write("skillgate.yaml", "env: {A: b}");
    project
        .run("check skills/style --no-judge")
        .exits(2)
        .says("values go under `env` in a pack's cases.yaml");
}

#[test]
fn the_schema_takes_each_key_and_an_edit_keeps_it() {
    let keys = json!({
        "requires": ["sh"], "env": ["MINE", {"A": "b"}], "skills": ["../style"], "network": true,
        "input": {"home": [{"src": "evals/hosts.yml", "dest": "x"}], "images": ["evals/screen.png"]},
    });
    let (mut file, mut case) = (keys.clone(), keys);
    (case["id"], case["prompt"], case["env"]) = ("a".into(), "Hi.".into(), json!({"A": "c"}));
    (file["cases"], file["env"]) = (json!([case]), json!({"B": "d"}));
    let project = greeter(&serde_json::to_string_pretty(&file).unwrap());
    let schema = project.run("schema cases").json();
    assert!(jsonschema::is_valid(&schema, &file));
    assert!(!jsonschema::is_valid(&schema, &json!({"env": {"A": ["b"]}})));

    project.run("case edit skills/greeter --id a --prompt Hello. --input evals/hosts.yml").exits(0);
    let edited = project.read(CASES);
    for kept in ["requires", "skills", "network", "home", "screen.png", "env"] {
        assert_eq!(edited.matches(kept).count(), 2, "{kept}: {edited}");
    }
}

#[test]
fn other_tools_keys_are_mapped() {
    let project = greeter("env: {FROM: pack}\ncases: []");
    let evals = json!({"env": {"TOP": "top"}, "evals": [
        {"prompt": "load; say \"$FROM $TOP $OWN\"", "env": {"OWN": "own"}, "assertions": [{"type": "contains", "value": "pack top own"}]},
        {"prompt": "load", "env": {"ANTHROPIC_BASE_URL": "x"}},
        {"prompt": "load", "images": ["evals/screen.png"]},
    ]});
    project.write("skills/greeter/evals/evals.json", evals.to_string());
    let plugin_case = "---\nenv: {EVAL_MODE: dry}\n---\nload; say $EVAL_MODE";
    project.write("skills/greeter/evals/mode/prompt.md", plugin_case);
    project.write("skills/greeter/evals/mode/graders/a.md", "---\ntype: regex\npattern: dry\n---\n");
    let ran = project.run(CHECK).exits(2);
    ran.says("`env` cannot set ANTHROPIC_BASE_URL").says("cannot attach `input.images`");
    assert_eq!(ran.outcomes(), ["passed", "not scored", "not scored", "passed"]);

    let tests = "
skill: ../skills/greeter
supporting_skills: [../skills/style]
tests: [{prompt: 'say $(ls .agents/skills | tail -1)', expect: [output.contains: {text: style}]}]
";
    project.write("tests/greeter.yaml", tests);
    project.run("check tests/greeter.yaml --no-judge").exits(0);
}

#[test]
fn a_prompt_that_names_a_file_which_nothing_supplies_is_warned_of() {
    let project = greeter(
        "
cases:
  - {id: lacks, prompt: Summarize notes.md for me.}
  - {id: has, prompt: Review hosts.yml., input: {files: evals/hosts.yml}}
  - {id: writes, prompt: Write a greeting into card.md.}
  - {id: prepared, prompt: Read made.txt., setup: touch made.txt}
",
    );
    for command in ["lint skills/greeter", "check skills/greeter --no-judge --dry-run"] {
        let ran = project.run(command).exits(0);
        ran.says("the prompt of `lacks` names `notes.md`, but no fixture provides that file");
        assert_eq!(format!("{}{}", ran.stdout, ran.stderr).matches("no fixture provides").count(), 1);
    }
}

#[test]
fn fixtures_at_the_top_of_the_file_are_an_error() {
    let project = greeter("input: {files: [evals/hosts.yml]}\ncases: [{id: a, prompt: load; say hi}]");
    project.run(CHECK).exits(2).says("`files` is in the wrong place").says("a case's `input`");
}
