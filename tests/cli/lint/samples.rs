//! Every row of tests/samples/packs/EXPECTED.tsv.

use serde_json::json;

use super::{faults, found};
use crate::formats::samples::samples;

const NO_NEGATIVE: &str = "note no-negative-case";
/// What a sample with a one-line description and no tests is told besides its own fault.
const UNTESTED: [&str; 2] = ["note no-evals", "note no-when-not"];

/// The last column of a row, as all the faults that lint finds.
fn expected(name: &str) -> Vec<&'static str> {
    let untested = |own: &[&'static str]| [&UNTESTED, own].concat();
    match name {
        "tide-table" | "oven-converter" | "bus-gaps" | "knot-picker" => vec![NO_NEGATIVE],
        "jar-labels" => vec![NO_NEGATIVE, "note expected-only"],
        "seed-spacing" | "bread-scaler" | "egg-tally" | "note-sorter" => vec!["note no-when-not"],
        "paint-litres" => vec![NO_NEGATIVE, "note single-case"],
        "sock-sizes" => vec!["note no-when-not", "warning no-cases"],
        "chore-rota" | "walk-planner" => vec![NO_NEGATIVE, "note unused-key"],
        "list-counter" => vec![NO_NEGATIVE, "warning outside-pack", "error missing-input"],
        "lamp-timer" => vec![NO_NEGATIVE, "warning unsupported"],
        "leftover-check" => vec![NO_NEGATIVE, "warning foreign-format", "warning unknown-key"],
        "card-maker" | "recipe-tidy" => untested(&[]),
        "tea-timer" => untested(&["warning unquoted-value"]),
        "stamp-finder" => vec!["note no-evals", "error syntax"],
        "plain-notes" => vec!["note no-evals", "error front-matter"],
        "shelf-audit" => untested(&["note not-portable"]),
        "picnic" => untested(&["warning name", "warning field-length", "warning field-type"]),
        "wardrobe-list" => vec![NO_NEGATIVE, "note single-case", "warning byte-order-mark"],
        "moved-away" => vec!["error skill-file"],
        "album-reset" => untested(&[
            "error dead-link",
            "warning dead-outside-link",
            "warning dead-path",
            "warning unguarded-command",
        ]),
        _ => panic!("nothing is expected of {name}"),
    }
}

#[test]
fn one_scan_finds_in_each_sample_what_the_table_expects() {
    let project = samples();
    let (table, review) = (project.read("EXPECTED.tsv"), project.run("lint . --json").exits(1).json());
    let packs = review["packs"].as_array().unwrap();
    assert_eq!(packs.len(), table.lines().count() - 1);
    for row in table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>()) {
        let pack = packs.iter().find(|pack| pack["path"] == row[0]).unwrap();
        let name = row[0].rsplit('/').next().unwrap();
        let cases: usize = row[2].parse().unwrap();
        assert_eq!(
            json!([pack["name"], pack["loads"], pack["cases"]]),
            json!([name, row[1] == "yes", cases])
        );
        let (mut faults, mut expected) = (faults(pack), expected(name));
        faults.sort();
        faults.dedup();
        expected.sort_unstable();
        assert_eq!(faults, expected, "{name}");
    }
}

#[test]
fn the_messages_say_what_the_table_asks_for() {
    let project = samples();
    for (path, words) in [
        ("evals-expectations", &["`3` has no code check"][..]),
        ("evals-file-bases", &["src/lists/birds.txt", "evals/src/lists/birds.txt"]),
        ("cases-yaml-foreign", &["required_actions", "forbidden_actions"]),
        ("frontmatter-unquoted-colon", &["SKILL.md:3:", "put quotes around the value"]),
        ("frontmatter-broken-quotes", &["SKILL.md:3:", "`>-` block"]),
        ("frontmatter-extensions", &["`version`", "the 3 tools of `allowed-tools`"]),
        ("frontmatter-over-limits", &["the folder's name `picnic` is used", "1408 characters"]),
        ("layout-dangling-link", &["SKILL.md is a link to ../old-place/SKILL.md"]),
        (
            "body-real-problems",
            &["`references/naming.md`", "`../../shared/policy.md`", "`references/dates.md` is"],
        ),
    ] {
        let ran = project.run(&format!("lint {path}"));
        for text in words {
            ran.says(text);
        }
    }
}

#[test]
fn cases_beside_a_pack_are_linted_when_they_are_named() {
    let project = samples();
    let arguments =
        "evals-yaml-beside/skills/note-sorter --cases evals-yaml-beside/tests/note-sorter/eval.yaml";
    project.run(&format!("lint {arguments}")).exits(0).says("1 pack, 2 cases");
    assert_eq!(found(&project, arguments), ["note no-when-not"]);
    project.run("lint . --cases evals-yaml-beside/tests/note-sorter/eval.yaml").exits(2).says("one pack");
}
