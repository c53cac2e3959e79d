use super::flaw::flaws;
use crate::pack::{Pack, Skill};
use crate::record::{Mutant, Mutator};

const FRONT: &str = "---\nname: a\ndescription: Does a thing.\n---\n";

fn mutants(text: &str) -> Vec<(Skill, Mutant)> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("SKILL.md"), text).unwrap();
    let skill = Pack::read(folder.path()).unwrap().skill;
    flaws(&skill).unwrap().iter().map(|flaw| flaw.apply(&skill).unwrap().unwrap()).collect()
}

#[track_caller]
fn assert_bodies(kind: Mutator, body: &str, expected: &[&str]) {
    let made = mutants(&format!("{FRONT}{body}"));
    let of_kind = made.iter().filter(|(_, mutant)| mutant.kind == kind);
    assert_eq!(of_kind.map(|(skill, _)| &skill.text[FRONT.len()..]).collect::<Vec<_>>(), expected);
}

#[test]
fn a_section_runs_to_the_next_heading_of_its_level() {
    let body = "# A\na\n## B\n```\n# no heading\n```\n# Empty\n# C\nc\n";
    assert_bodies(
        Mutator::DropSection,
        body,
        &[
            "# Empty\n# C\nc\n",
            "# A\na\n# Empty\n# C\nc\n",
            "# A\na\n## B\n```\n# no heading\n```\n# Empty\n",
        ],
    );
}

#[test]
fn an_instruction_is_a_sentence_an_item_a_row_or_a_block() {
    let drops = |body, expected| assert_bodies(Mutator::DropInstruction, body, expected);
    drops(
        "Ask, e.g. Bo.\nRun `a. B`. Stop.\n",
        &["Run `a. B`. Stop.\n", "Ask, e.g. Bo.\nStop.\n", "Ask, e.g. Bo.\nRun `a. B`.\n"],
    );
    drops("- a\n  - b\n- c\n", &["- c\n", "- a\n- c\n", "- a\n  - b\n"]);
    drops("|h|\n|-|\n|a|\n\n```\nx\n```\n", &["|h|\n|-|\n\n```\nx\n```\n", "|h|\n|-|\n|a|\n\n"]);
}

#[test]
fn words_change_in_prose_only() {
    assert_bodies(
        Mutator::Negate,
        "NEVER go; Don’t `always` must **not**",
        &["ALWAYS go; Don’t `always` must **not**", "NEVER go; Do `always` must **not**"],
    );
    assert_bodies(
        Mutator::Negate,
        "# Never\n```\nnever\n```\nYou must not, nevertheless",
        &["# Never\n```\nnever\n```\nYou must, nevertheless"],
    );
    assert_bodies(
        Mutator::ChangeNumber,
        "1. utf-8 v2 1.2.3 3, 0.5",
        &["1. utf-8 v2 1.2.3 7, 0.5", "1. utf-8 v2 1.2.3 3, 1.5"],
    );
    assert_bodies(
        Mutator::ChangeLiteral,
        "`a/total.md` \"OK\" `--`",
        &["`a/other.md` \"OK\" `--`", "`a/total.md` \"OTHER\" `--`"],
    );
}
