//! `import`.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use zip::write::SimpleFileOptions;

use super::{CASES, greeter, names_in};
use crate::support::Project;

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does the {name} job. Use when asked to.\n---\nDo it.\n")
}

fn archive(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().unix_permissions(0o755);
    for (name, content) in entries {
        if let Some(target) = content.strip_prefix("-> ") {
            writer.add_symlink(*name, target, options).unwrap();
        } else {
            writer.start_file(*name, options).unwrap();
            writer.write_all(content.as_bytes()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn a_folder_comes_with_its_evals_and_without_its_secrets() {
    let project = Project::new();
    project.write("../from/alpha/SKILL.md", skill("alpha"));
    project.write("../from/alpha/evals/cases.yaml", "cases: [{id: one, prompt: p}]");
    project.write("../from/alpha/.env", "KEY=1");
    project.write("../from/deep/beta/SKILL.md", "no front matter");
    symlink(project.write("../private", "mine"), project.scratch.join("from/alpha/leak")).unwrap();
    std::fs::remove_dir(project.root.join("skills")).unwrap();
    project.run("import ../from --dry-run").exits(0).says("would import");
    project.run("import ../from --only gamma").exits(2).says("choose one of these: alpha, beta");
    project.run("import ../absent").exits(2).says("does not exist").says("a git URL");
    project.run("import ../home").exits(2).says("no skill to import");
    assert!(!project.root.join("skills").exists());
    insta::assert_snapshot!(project.run("import ../from").exits(0).stdout);
    assert_eq!(names_in(&project, "skills/alpha"), ["SKILL.md", "evals"]);
}

#[test]
fn a_clash_stops_it_and_changes_nothing() {
    let project = greeter("cases: []");
    for (folder, name) in
        [("alpha", "alpha"), ("greeter", "other"), ("hello", "greeter"), ("more/alpha", "alpha")]
    {
        project.write(&format!("../from/{folder}/SKILL.md"), skill(name));
    }
    let ran = project.run("import ../from").exits(2);
    ran.says("skills/greeter already exists")
        .says("already called `greeter`")
        .says("two of the skills are called `alpha`");
    assert_eq!(names_in(&project, "skills"), ["greeter"]);
    project.run("import ../from --skip-existing").exits(0);
    assert_eq!(names_in(&project, "skills"), ["alpha", "greeter"]);
    assert_eq!(project.read(CASES), "cases: []");
}

#[test]
fn a_repository_is_cloned_and_its_links_do_not_reach_this_machine() {
    let project = Project::new();
    project.write("../private/secret/SKILL.md", skill("secret"));
    project.write("../repo/skills/alpha/SKILL.md", skill("alpha"));
    symlink(project.scratch.join("private"), project.scratch.join("repo/skills/theirs")).unwrap();
    project
        .git("-C ../repo init")
        .git("-C ../repo add .")
        .git("-C ../repo commit -m one")
        .git("-C ../repo tag v1");
    project.write("../repo/SKILL.md", skill("whole"));
    project.git("-C ../repo add .").git("-C ../repo commit -m two");
    let url = format!("file://{}/repo", project.scratch.display());
    project.run(&format!("import {url} --ref v1")).exits(0).says("a path outside the repository");
    project.run(&format!("import {url}")).exits(0);
    assert_eq!(names_in(&project, "skills"), ["alpha", "whole"]);
    assert_eq!(names_in(&project, "skills/whole"), ["SKILL.md", "skills"]);
    project.run(&format!("import {url}-absent")).exits(2).says("git cannot clone");
    assert!(project.leftovers().is_empty());
}

#[test]
fn an_archive_or_one_file_is_named_for_its_skill() {
    let project = Project::new();
    let entries = [
        ("SKILL.md", &*skill("alpha")),
        ("scripts\\run", "x"),
        ("__MACOSX/b/SKILL.md", ""),
        ("link", "-> .."),
    ];
    project.write("download (1).zip", archive(&entries));
    project.run("import 'download (1).zip'").exits(0).says("link is a link in the archive");
    let script = project.root.join("skills/alpha/scripts/run");
    assert_eq!(fs::metadata(script).unwrap().permissions().mode() & 0o100, 0o100);
    project.write("notes.md", skill("beta"));
    project.run("import --md notes.md").exits(0);
    assert_eq!(names_in(&project, "skills"), ["alpha", "beta"]);
}

#[test]
fn an_archive_cannot_leave_its_folder_or_pass_the_limit() {
    let project = Project::new();
    let absolute = project.scratch.join("escaped").display().to_string();
    for name in ["../../../../escaped", &absolute, "a\\..\\..\\escaped"] {
        project.write("a.zip", archive(&[("SKILL.md", &skill("alpha")), (name, "x")]));
        project.run("import --zip a.zip").exits(2).says("outside its folder");
    }
    let mut huge = archive(&[("SKILL.md", &skill("alpha"))]);
    // The size that the central directory gives for the file once it is unpacked.
    let size = huge.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    huge[size..size + 4].copy_from_slice(&(2_u32 << 30).to_le_bytes());
    project.write("a.zip", huge);
    project.run("import a.zip").exits(2).says("over the pack limit of 1 GiB");
    project.write("a.zip", "not an archive");
    project.run("import a.zip").exits(2).says("cannot be read as a zip");
    assert!(names_in(&project, "skills").is_empty() && project.leftovers().is_empty());
    assert!(!project.scratch.join("escaped").exists());
}

#[test]
fn installed_skills_come_once_each_and_the_agents_own_stay() {
    let project = Project::new();
    for (folder, name) in [
        (".claude/skills", "alpha"),
        (".agents/skills", "beta"),
        (".codex/skills/.system", "own"),
        (".cursor/skills", "gamma"),
    ] {
        project.write(&format!("../home/{folder}/{name}/SKILL.md"), skill(name));
    }
    symlink(project.home.join(".agents/skills/beta"), project.home.join(".claude/skills/beta")).unwrap();
    project.run("import --source claude --source codex").exits(0);
    assert_eq!(names_in(&project, "skills"), ["alpha", "beta"]);
    project.run("import --source cursor --only gamma").exits(0).says("skills/gamma");
}

#[test]
fn a_folder_that_the_agent_shares_with_another_is_named() {
    let project = Project::new();
    project.write("../home/.claude/skills/a/SKILL.md", "---\nname: a\ndescription: A.\n---\nA.\n");
    project.run("import --source opencode").exits(2).says("also finds skills in").says(".claude/skills");
}
