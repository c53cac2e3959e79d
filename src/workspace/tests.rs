use std::path::Path;

use super::*;
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::tree::Blob;

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    for (path, text) in files {
        tree.insert((*path).to_owned(), Blob::of(text.as_bytes().to_vec()));
    }
    tree
}

/// A trial whose agent wrote these files, or deleted those that have no text.
fn trial(fixtures: &[(&str, &str)], work: &[(&str, Option<&str>)]) -> TrialFiles {
    let changed = |&(path, text): &(&str, Option<&str>)| {
        let change = if text.is_some() { Change::Created } else { Change::Deleted };
        ChangedFile::new(path, change, Content::Text { text: text.unwrap_or_default().to_owned() })
    };
    let evidence = Evidence { files: work.iter().map(changed).collect(), ..Evidence::default() };
    TrialFiles::rebuilt(&evidence, &tree(fixtures))
}

#[test]
fn a_path_shows_where_its_file_came_from() {
    let mut files = trial(&[("given/node_modules/a.js", "")], &[]);
    files.snapshots.staged = vec![".claude/skills/demo".to_owned()];
    for (path, origin) in [
        ("output/a.txt", Origin::Work),
        (".claude/skills/demo/SKILL.md", Origin::StagedSkill),
        (".claude/skills/demo-2/SKILL.md", Origin::Work),
        (".git/HEAD", Origin::Repository),
        (".gitignore", Origin::Work),
        ("clone/.git/HEAD", Origin::Installed("clone/.git")),
        ("app/node_modules/a/b.js", Origin::Installed("app/node_modules")),
        ("given/node_modules/b.js", Origin::Work),
        ("__pycache__/a.pyc", Origin::Cache),
    ] {
        assert_eq!(files.origin(path), origin, "{path}");
    }
}

#[test]
fn changes_leave_out_caches_and_list_packages_as_one_folder() {
    let files = trial(
        &[("edited", "1"), ("gone", "1"), ("same", "1")],
        &[
            ("edited", Some("2")),
            ("gone", None),
            ("same", Some("1")),
            ("new/a.txt", Some("1")),
            ("node_modules/a.js", Some("1")),
            ("node_modules/b.js", Some("1")),
            ("__pycache__/a.pyc", Some("1")),
        ],
    );
    let expected = [
        ("edited", Change::Modified),
        ("gone", Change::Deleted),
        ("new/a.txt", Change::Created),
        ("node_modules", Change::Created),
    ];
    assert_eq!(files.summarise(files.changes()), expected);
}

#[test]
fn the_answer_is_saved_only_if_output_has_no_work() {
    for (written, answer, is_saved) in [
        ("notes.txt", "Hello", true),
        ("output/__pycache__/a.pyc", "Hello", true),
        ("output/a.txt", "Hello", false),
        ("output", "Hello", false),
        ("notes.txt", "", false),
    ] {
        assert_eq!(trial(&[], &[(written, Some("1"))]).saves_answer(answer), is_saved, "{written}");
    }
}

#[test]
fn a_disk_full_message_counts_unless_the_pack_contains_it() {
    for (output, in_pack, is_full) in [
        ("cp: No space left on device", "", true),
        ("Disk quota exceeded", "no space left on device", true),
        ("cp: No space left on device", "echo No space left on device", false),
        ("cp: Permission denied", "", false),
    ] {
        assert_eq!(
            check_disk_full_message(output, &tree(&[("a.sh", in_pack)])).is_err(),
            is_full,
            "{output}"
        );
    }
}

#[test]
fn a_verifier_gets_the_packs_evals_and_scripts_but_never_its_data() {
    let files = tree(&[("evals/a.py", ""), ("scripts/b.py", ""), ("data/c.txt", ""), ("evals/given.py", "")]);
    let fixtures = tree(&[("evals/given.py", "")]);
    let pack = PackCopy { files: &files, folder: Path::new("/no/pack"), fixtures: &fixtures };
    for (line, expected) in [
        ("python3 evals/a.py output/a.txt", "python3 /no/pack/evals/a.py output/a.txt"),
        ("scripts/b.py", "python3 /no/pack/scripts/b.py"),
        ("cat data/c.txt", "cat data/c.txt"),
        ("python3 evals/given.py", "python3 evals/given.py"),
    ] {
        assert_eq!(Shell::for_verifier(line, pack, Path::new("/no/workspace")).line, expected);
    }
    assert_eq!(Shell::for_setup("cat data/c.txt", pack).line, "cat /no/pack/data/c.txt");
}

#[test]
fn the_sources_of_a_line_are_its_scripts_and_those_that_they_name() {
    let pack = tree(&[("evals/a.py", "import helper"), ("evals/helper.py", "# golden.txt"), ("b/c.py", "")]);
    for (line, expected) in [
        ("python3 evals/a.py", "evals/a.py evals/helper.py"),
        ("python3 evals/helper.py", "evals/helper.py"),
        ("true", ""),
    ] {
        let sources = Sources::of(line, [&pack, &Tree::default()]);
        let paths: Vec<&str> = sources.scripts().iter().map(|(path, _)| path.as_str()).collect();
        assert_eq!(paths.join(" "), expected);
        assert!(!sources.mentions_file("evals/golden.txt"), "a comment names no file");
    }
}
