//! What a deploy replaces, and getting that back.

use super::Ui;
use crate::support::{Judge, Project};

pub const INSTALLED: &str = "../home/.claude/skills/greeter/SKILL.md";
const INSTALL: &str = "install?pack=skills/greeter&target=claude";
const RESTORE: &str = "rollback?skill=greeter&target=claude";

/// With a pack that may be deployed.
pub fn checked(judge: &Judge) -> Project {
    let project = Project::with_agent().judged_by(judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    project.run("check").exits(0);
    project
}

#[test]
fn replacing_a_hand_written_copy_is_warned_of_and_can_be_undone() {
    let judge = Judge::lenient();
    let project = checked(&judge);
    project.write(INSTALLED, "Mine.");
    let (ui, warning) = (Ui::start(&project), "replaces a copy that skillgate did not install");
    ui.get("deploy").never_says("Restore…");
    project.run("deploy skills/greeter --target claude --dry-run").exits(0).says(warning);
    ui.get(INSTALL).says(warning);
    ui.post(INSTALL, &[]).says("is kept in").says("rollback?skill=greeter&amp;target=claude");
    ui.get(INSTALL).never_says("this replaces");

    project.edit(INSTALLED, "warmly", "loudly");
    ui.get(INSTALL).says("replaces a copy that was written or edited by hand");
    // The installed row needs no pack.
    std::fs::remove_dir_all(project.root.join("skills/greeter")).unwrap();
    ui.get(RESTORE)
        .is(200)
        .says("A copy that was written or edited by hand")
        .says("SKILL.md edited")
        .says("this removes a copy");
    assert!(project.read(INSTALLED).contains("loudly"));
    ui.post(RESTORE, &[]).says("Restored greeter").never_says("Restore…");
    assert_eq!(project.read(INSTALLED), "Mine.");
    ui.get(RESTORE).is(400).says("no earlier copy").never_says("--status");
}

#[test]
fn a_restore_names_the_run_of_its_copy_and_links_it_only_while_it_is_stored() {
    let judge = Judge::lenient();
    let project = checked(&judge);
    let first = project.run("history --json").json()[0]["run_id"].as_str().unwrap().to_owned();
    let (ui, link) = (Ui::start(&project), format!("run?id={first}"));
    ui.post(INSTALL, &[]).says("Deployed");
    project.edit("skills/greeter/SKILL.md", "warmly", "coolly");
    project.run("check").exits(0);
    ui.get(INSTALL).never_says("this replaces");
    ui.post(INSTALL, &[]).says("Deployed");
    ui.get(RESTORE).says("The copy that was deployed").says(&link).never_says("this removes");
    project.run("history prune --keep 1").exits(0);
    let named = format!("run {first} (not stored here)");
    ui.get(RESTORE).says(&named).never_says(&link);
    ui.post(RESTORE, &[]).says(&named).never_says(&link);
}
