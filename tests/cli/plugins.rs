//! Skills that are staged in their plugin.

use serde_json::json;

use crate::support::{Judge, Project};

const CHECK: &str = "check skills/greeter --no-judge --json";
const SKILL: &str = "skills/greeter/SKILL.md";
const MANIFEST: &str = ".claude-plugin/plugin.json";
/// The stand-in keeps a copy of the plugin that each arm gets.
const CASES: &str = r#"cases:
  - id: a
    prompt: |
      seen=$(dirname "$0")/seen-${SKILLGATE_SKILL:-baseline}; rm -rf "$seen"; cp -R "$SKILLGATE_PLUGIN_DIR" "$seen"
      [ -z "$SKILLGATE_SKILL" ] || load; say Hello
    contains: [Hello]
"#;

/// The project is the plugin `kit`, and this line ends its skill `greeter`.
fn kit(project: Project, line: &str) -> Project {
    project.pack("greeter", CASES).pack("other", CASES);
    project.edit(SKILL, "warmly.\n", &format!("warmly.\n{line}\n"));
    project.write(MANIFEST, r#"{"name": "kit", "hooks": "./hooks/more.json"}"#);
    project.write("agents/check.md", "---\nname: fact-checker\ndescription: Checks.\n---\nCheck it.\n");
    project.write("commands/ship.md", "Ship it.\n");
    project.write("shared/tone.md", "Be warm.\n");
    project.write("hooks/hooks.json", "{}");
    project.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "true"}}}"#);
    project.program("bin/kit-count", "echo 3");
    project
}

fn staged(project: &Project, arm: &str) -> Vec<String> {
    let folder = project.scratch.join(format!("seen-{arm}"));
    let files = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
    let files = files.filter(|entry| entry.file_type().is_file());
    files.map(|entry| entry.path().strip_prefix(&folder).unwrap().display().to_string()).collect()
}

#[test]
fn the_plugin_is_staged_only_for_a_skill_that_uses_it() {
    for (line, need) in [
        ("Read ${CLAUDE_PLUGIN_ROOT}/shared/tone.md.", "`${CLAUDE_PLUGIN_ROOT}`"),
        ("Ask fact-checker.", "the agent `fact-checker`"),
        ("Then run /ship.", "the command `ship`"),
        ("Run `kit-count`.", "the program `kit-count`"),
        ("Use /kit:other next.", "the skill `kit:other`"),
        ("See [the tone](../../shared/tone.md#top).", "the file `shared/tone.md`"),
        ("Call mcp__plugin_kit_db__query.", "the MCP server `db`"),
    ] {
        let project = kit(Project::with_agent(), line);
        project.run(CHECK).exits(0).says(&format!("staged in its plugin `kit`, since it uses {need}."));
        project.edit("skills/greeter/evals/cases.yaml", "cases:", "plugin: false\ncases:");
        project.run(CHECK).exits(0).never_says("its plugin");
    }
    let project = kit(Project::with_agent(), "We ship other things. See /kit:greeter and ../../README.md.");
    project.write("README.md", "For people.");
    project.run(CHECK).exits(0).never_says("its plugin");
    project.write("skillgate.yaml", "plugin: true");
    project.run(CHECK).exits(0).says("staged in its plugin `kit`.");
}

#[test]
fn no_evals_hooks_or_servers_are_staged_and_the_baseline_lacks_the_skill() {
    let project = kit(Project::with_agent(), "Ask fact-checker.");
    project.git("init -q").write(".gitignore", "out/\n");
    let answers = r#"{"evals": [{"id": 1, "prompt": "Hi.", "expected_output": "Hello"}]}"#;
    for path in ["skills/other/evals.json", "tests/a.json", "EVALUATIONS.md", "out/a.json", ".env"] {
        project.write(path, answers);
    }
    project.write("skills/greeter-workspace/grading.json", answers);
    project.write(".agents/skills/greeter/SKILL.md", project.read(SKILL));
    std::os::unix::fs::symlink("../skills/greeter/SKILL.md", project.root.join("shared/link.md")).unwrap();
    let ran = project.run(&format!("{CHECK} --baseline")).exits(0);
    ran.says("`plugin_hooks: true` runs them").says("`plugin_servers: true` starts them");
    let mut expected = vec![
        MANIFEST,
        ".gitignore",
        "agents/check.md",
        "bin/kit-count",
        "commands/ship.md",
        "shared/tone.md",
        SKILL,
        "skills/other/SKILL.md",
    ];
    assert_eq!(staged(&project, "greeter"), expected);
    expected.retain(|path| *path != SKILL);
    assert_eq!(staged(&project, "baseline"), expected);
    let manifest = || project.read(&format!("../seen-greeter/{MANIFEST}"));
    assert!(!manifest().contains("hooks"));

    project.write("skillgate.yaml", "plugin_hooks: true\nplugin_servers: true");
    project.run(CHECK).exits(0);
    assert!(manifest().contains("hooks/more.json"));
    assert!(
        [".mcp.json", "hooks/hooks.json"]
            .iter()
            .all(|path| staged(&project, "greeter").contains(&(*path).to_owned()))
    );
}

#[test]
fn a_marketplace_entry_declares_a_plugin() {
    let project = Project::with_agent();
    project.pack("greeter", CASES).pack("other", CASES).pack("stranger", CASES);
    project.write("skillgate.yaml", "plugin: true");
    project.run(CHECK).exits(2).says("the skill in skills/greeter is not part of a plugin");
    let listed = json!({"name": "kit", "source": "./", "skills": ["./skills/greeter", "./skills/other"]});
    let suite = json!({"name": "kit", "source": "./skills", "skills": ["./greeter", "./other"]});
    for (entry, expected) in [
        (listed, vec![MANIFEST, SKILL, "skills/other/SKILL.md"]),
        (suite, vec![MANIFEST, "greeter/SKILL.md", "other/SKILL.md"]),
        (json!({"name": "kit", "source": "./skills/greeter"}), vec![MANIFEST, "SKILL.md"]),
    ] {
        let stranger = json!({"name": "first", "source": "./", "skills": ["./skills/stranger"]});
        project.write(".claude-plugin/marketplace.json", json!({"plugins": [stranger, entry]}).to_string());
        project.run(CHECK).exits(0).says("its plugin `kit`");
        assert_eq!(staged(&project, "greeter"), expected);
    }
}

#[test]
fn a_broken_manifest_stops_only_a_skill_that_needs_it() {
    let project = kit(Project::with_agent(), "Read ${CLAUDE_PLUGIN_ROOT}/shared/tone.md.");
    for (manifest, fault) in [("{", "plugin.json"), (r#"{"name": "../up"}"#, "not a valid name for a plugin")]
    {
        project.write(MANIFEST, manifest);
        project.run(CHECK).exits(2).says(fault).says("set `plugin: false`");
        project.run("check skills/other --no-judge").exits(0);
    }
}

#[test]
fn the_plugins_files_count_toward_reuse_the_green_and_what_changed() {
    let judge = Judge::lenient();
    let project = kit(Project::with_agent().judged_by(&judge), "Ask fact-checker.");
    project.git("init -q").git("add -A").git("commit -qm first");
    let runs_again = || {
        project.run("check skills/greeter --baseline").exits(0);
        project.agent_calls().len()
    };
    let deploy = "deploy skills/greeter --dest ../installed --dry-run";
    let changed = || project.run("check skills --no-judge --changed-since HEAD --dry-run");
    assert_eq!(runs_again(), 2);
    let ran = project.run(deploy).exits(0);
    ran.says("greeter will not work completely outside its plugin, since it uses the agent `fact-checker`");

    project.edit("skills/other/evals/cases.yaml", "id: a", "id: b");
    assert_eq!(runs_again(), 0);
    changed().never_says("changed in its plugin");

    project.edit("agents/check.md", "Check it.", "Check it twice.");
    project.run(deploy).exits(2).says("plugin:agents/check.md edited");
    changed().says("agents/check.md changed in its plugin");
    assert_eq!(runs_again(), 2);

    project.edit(SKILL, "warmly", "kindly");
    assert_eq!(runs_again(), 1, "the baseline does not depend on the skill");
}

#[test]
fn removing_the_part_that_a_skill_used_is_a_change_to_it() {
    let project = kit(Project::with_agent(), "Then run /ship.");
    project.git("init -q").git("add -A").git("commit -qm first").git("rm -q commands/ship.md");
    let ran = project.run("check skills --no-judge --changed-since HEAD --json").exits(0);
    assert_eq!(ran.json()["not_selected"], json!(["skills/other"]));
}

#[test]
fn an_agent_that_cannot_give_what_the_skill_uses_is_not_started() {
    for (agent, line, cause) in [
        (
            "codex",
            "Ask fact-checker.",
            "needs the agent `fact-checker` from its plugin `kit`, which codex cannot",
        ),
        (
            "cursor",
            "Use kit:other.",
            "needs the skill `kit:other` from its plugin `kit`, which cursor cannot",
        ),
        ("claude", "Call mcp__db__query.", "set `plugin_servers: true`"),
    ] {
        let project = kit(Project::new().with_stand_in(agent, ""), line);
        project.run(&format!("{CHECK} --harness {agent} --baseline")).exits(2).says(cause);
        assert!(project.agent_calls().is_empty());
    }
}

#[test]
fn a_script_finds_the_files_of_its_plugin() {
    let project = kit(Project::new(), "Follow ../../shared/tone.md.");
    project.program("skills/greeter/run.sh", r#"cat "$(dirname "$0")/../../shared/tone.md""#);
    project.write(
        "skills/greeter/evals/cases.yaml",
        "cases: [{id: a, prompt: Hi., entry: run.sh, contains: [Be warm]}]",
    );
    project.run("check skills/greeter --offline").exits(0);
}

#[test]
fn a_reference_a_workflow_or_a_prompt_can_need_the_plugin() {
    const PLAN: &str = "check skills/greeter --no-judge --dry-run";
    let link = "See [the tone](../../../shared/tone.md).";
    let project = kit(Project::with_agent(), "");
    project.write("skills/greeter/references/README.md", link);
    project.run(PLAN).exits(0).never_says("its plugin");
    project.write("skills/greeter/references/more.md", link);
    project.run(CHECK).exits(0).says("since it uses the file `shared/tone.md`.");
    assert!(staged(&project, "greeter").contains(&"shared/tone.md".to_owned()));

    let project = kit(Project::with_agent(), "Run `/kit:full-audit <path>`.");
    project.write("workflows/audit.js", "export const meta = {\n  name: 'full-audit',\n}\n");
    project.run(CHECK).exits(0).says("since it uses the command `full-audit`.");

    let project = kit(Project::with_agent(), "");
    for (prompt, need) in
        [("/kit:ship it", "the command `ship`"), ("/kit:greeter", "the skill `kit:greeter`")]
    {
        project.write("skills/greeter/evals/cases.yaml", format!("cases: [{{id: a, prompt: '{prompt}'}}]"));
        project.run(PLAN).exits(0).says(need);
    }
}
