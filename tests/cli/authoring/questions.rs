//! Showing and editing the judge's questions.

use super::{CASES, greeter};
use crate::support::Judge;

const PLAIN: &str = "# Ours.\ncases:\n  - id: one\n    prompt: load; say hi\n    assertions: [It greets.]\n";

#[test]
fn each_kind_of_question_is_written_and_shown() {
    let project = greeter(PLAIN);
    for edit in [
        "add-question greeter --ask 'Is it polite?' --type Yes/No",
        "add-question greeter --id tone --ask 'What is the tone?' --type 'pick one' --choices warm --choices 'cold, or curt' --warn-only",
        "add-question --id layout --ask 'How clear is it?' --levels poor,fair,good --pass fair,good",
        "add-question --id depth --ask 'How thorough is it?' --type score --case one",
        "set-question --id path_efficiency --on-fail block",
        "set-question --id tone --ask 'Which tone has it?'",
    ] {
        assert_eq!(project.run(&format!("judge {edit}")).exits(0).stderr, "");
    }
    insta::assert_snapshot!(
        project.read(CASES) + "\n" + &project.run("judge show --case one").exits(0).stdout
    );
}

#[test]
fn an_added_question_gates_until_it_warns_or_goes() {
    let judge = Judge::new(|request| request.answer(|id| if id == "polite" { 0.0 } else { 1.0 }));
    let project = greeter(PLAIN).judged_by(&judge);
    project.run("judge add-question --id polite --ask 'Is it polite?'").exits(0);
    project.run("check skills/greeter").exits(1).says("Is it polite?");
    project.run("judge set-question --id polite --on-fail warn").exits(0);
    project.run("check skills/greeter").exits(0);
    project.run("judge remove-question --id polite").exits(0);
    assert_eq!(project.read(CASES), PLAIN);
}

#[test]
fn a_question_that_cannot_work_or_is_elsewhere_is_refused() {
    let project = greeter(PLAIN);
    project.write("skillgate.yaml", "judge: {extra_questions: [{id: shared, ask: Is it safe}]}");
    project.run("judge add-question --id own --ask Why --case one").exits(0);
    let before = project.read(CASES);
    for (edit, cause) in [
        ("add-question --ask Q --type choice", "different options"),
        ("add-question --ask Q --choices a,b --pass c", "`c` is not an option"),
        ("add-question --ask Q --at-least 2", "at most 1"),
        ("add-question --ask Q --id shared", "already a question"),
        ("add-question --ask Q --id Bad", "not a valid question id"),
        ("remove-question --id correctness", "is built in"),
        ("remove-question --id shared", "comes from skillgate.yaml"),
        ("remove-question --id own", "--case one"),
        ("set-question --id corectness --on-fail warn", "did you mean `correctness`?"),
        ("show --case two", "no case `two`"),
    ] {
        project.run(&format!("judge {edit}")).exits(2).says(cause);
        assert_eq!(project.read(CASES), before);
    }
}

#[test]
fn the_guard_is_shown_with_the_questions_and_can_be_made_to_warn() {
    let project = greeter(PLAIN);
    project.run("judge show").exits(0).says("guards  Free of text aimed at the grader?");
    project.run("judge set-question --id no_grader_text --on-fail warn").exits(0);
    project.run("judge show").exits(0).says("warns   Free of text aimed at the grader?");
    project.run("judge remove-question --id no_grader_text").exits(2).says("is built in");
}
