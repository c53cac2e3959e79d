use proptest::prelude::*;

use super::flaw::flaws;
use crate::pack::{Pack, Skill};
use crate::record::{Mutant, Mutator};

const FRONT: &str = "---\nname: a\ndescription: Does a thing.\n---\n";

/// The skill, and each of its mutants.
fn mutants(text: &str) -> (Skill, Vec<(Skill, Mutant)>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("SKILL.md"), text).unwrap();
    let skill = Pack::read(folder.path()).unwrap().skill;
    let made = flaws(&skill).unwrap().iter().map(|flaw| flaw.apply(&skill).unwrap().unwrap()).collect();
    (skill, made)
}

#[track_caller]
fn assert_bodies(kind: Mutator, body: &str, expected: &[&str]) {
    let made = mutants(&format!("{FRONT}{body}")).1;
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

fn document() -> impl Strategy<Value = String> {
    let descriptions =
        ["Does a thing.", ">-\n  One. Two \"é\".\n\n  Three.", "Use when: asked. Not else.", "'A. B'  # why"];
    let pieces = [
        "# ", "## ", "\n", "\n", "\n\n", "- ", "  - ", "1. ", "> ", "```", "`", "**", "| a ", "|\n|-|\n",
        "===", "---", "Must ", "not ", "never", "don’t", " 12 ", "3.5", ". ", "。", "Word", "é", "ſhould",
        "\"q r\"", "[l](x)", "<b>", "&amp;", "\\", "\t", " ", "\u{a0}", "\r",
    ];
    let body = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..60);
    (prop::sample::select(descriptions.to_vec()), body, any::<bool>()).prop_map(
        |(description, body, crlf)| {
            let text = format!("---\ndescription: {description}\nname: a\n---\n{}", body.concat());
            if crlf { text.replace('\n', "\r\n") } else { text }
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_mutant_is_the_same_skill_changed_only_in_the_lines_that_it_names(text in document()) {
        let (skill, made) = mutants(&text);
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        prop_assert_eq!(made[0].1.kind, Mutator::BlankDescription);
        for (broken, mutant) in &made {
            prop_assert!(1 <= mutant.line && mutant.line <= mutant.end_line && mutant.end_line <= lines.len());
            let (before, after) = (lines[..mutant.line - 1].concat(), lines[mutant.end_line..].concat());
            prop_assert!(broken.text != text && broken.text.len() >= before.len() + after.len());
            prop_assert!(broken.text.starts_with(&before) && broken.text.ends_with(&after), "{mutant:?}");
            prop_assert_eq!(broken.files.get("SKILL.md").unwrap().read().unwrap(), broken.text.as_bytes());
            let description = |skill: &Skill| skill.front_matter().unwrap().0.get("description").unwrap().text().map(str::to_owned);
            prop_assert_eq!(description(broken) != description(&skill), mutant.kind.is_of_description());
            prop_assert!(broken.name == "a" && (broken.body == skill.body || !mutant.kind.is_of_description()));
        }
    }
}
