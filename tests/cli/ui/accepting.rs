//! Accepting an output as the golden, on the page and by the command.

use super::Ui;
use super::packs::shown;
use crate::support::{Judge, Project};

const GOLDEN: &str = "skills/greeter/evals/goldens/a.txt";

fn with_golden(work: &str, how: &str, golden: &str) -> Project {
    let project = Project::with_agent();
    let keys = format!("{{path: evals/goldens/a.txt, output_path: output/a.txt, match: {how}}}");
    let cases =
        format!("cases:\n- id: one\n  prompt: load; {work}\n  min_pass_rate: 0.5\n  golden: {keys}\n");
    project.pack("greeter", &cases).write(GOLDEN, golden);
    project
}

#[test]
fn a_document_goes_into_a_text_golden_as_its_text() {
    let judge = Judge::lenient();
    let project = Project::new().judged_by(&judge);
    project.run("example pdf").exits(0);
    let check = "check skills/pdf --harness script --case special-characters";
    project.run(check).exits(0);
    let ui = Ui::start(&project);
    let accept = "accept?pack=skills/pdf&case=special-characters&run=latest";
    let page = ui.get(accept);
    page.says("only the document").never_says("sha256").never_says("another version");
    ui.post(accept, &[("shown", &shown(&page))]).says("Saved special-characters");
    let golden = project.read("skills/pdf/evals/goldens/notice.txt");
    assert!(golden.contains("Café Zoë") && !golden.contains("%PDF"), "{golden}");
    project.run(check).exits(0);
    ui.get(accept).says("are already the same");
}

#[test]
fn an_output_that_its_golden_cannot_hold_is_refused() {
    let accept = "case accept skills/greeter --case one --yes";
    let project = with_golden(r#"cp "$0.made" output/a.txt"#, "lines", "old\n");
    project.write("../agent.sh.made", [255, 0]);
    project.run("check skills/greeter --no-judge").exits(1);
    project.run(accept).exits(2).says("it is not text");
    project.write("skills/greeter/evals/goldens/a.pdf", "old\n");
    project.run("case edit --id one --golden a.pdf").exits(0);
    project.run(accept).exits(2).says("must be a PDF file");
    assert_eq!(project.read(GOLDEN), "old\n");
}

#[test]
fn the_trial_is_chosen_and_a_failed_or_stale_one_has_a_warning() {
    let work = "test $SKILLGATE_TRIAL = 1 && echo 0 > output/a.txt || echo 1 > output/a.txt";
    let project = with_golden(work, "lines", "1\n");
    project.run("check skills/greeter --no-judge --runs 3 --threshold 0.5").exits(0);
    let command = "case accept skills/greeter --case one";
    project.run(command).exits(0).says("already the output of trial 2");
    project.run(&format!("{command} --trial 1")).exits(2).says("trial 1 did not pass");

    let (ui, accept) = (Ui::start(&project), "accept?pack=skills/greeter&case=one&run=latest");
    ui.get(accept).says("are already the same").says("Trial 1").says("✗ failed").never_says("did not pass");
    ui.get(&format!("{accept}&trial=x")).is(400);
    let first = format!("{accept}&trial=1");
    ui.get(&first).says("trial 1 did not pass").never_says("another version");
    project.edit("skills/greeter/SKILL.md", "warmly", "coolly");
    let token = shown(ui.get(&first).says("another version of the skill (SKILL.md edited)"));
    ui.post(accept, &[("shown", &token)]).says("has changed since");
    ui.post(&first, &[("shown", &token)]).says("Saved one");
    assert_eq!(project.read(GOLDEN), "0\n");
}

#[test]
fn white_space_at_the_end_of_a_line_is_visible() {
    let project = with_golden("echo a > output/a.txt; echo b >> output/a.txt", "exact", "a\r\nb\r\n");
    // On Windows, a difference in line ends alone is not scored.
    project.run("check skills/greeter --no-judge").exits(if cfg!(windows) { 2 } else { 1 });
    let (ui, accept) = (Ui::start(&project), "accept?pack=skills/greeter&case=one&run=latest");
    ui.get(accept).says("-a␍").says("lines end in CRLF");
    project.write(GOLDEN, "a\r\nb \t\r\n");
    ui.get(accept).says("-b·→").says("lines end in CRLF").never_says("-a␍");
    project.run("case accept skills/greeter --case one").exits(2).says("-b·→").says("· is a space");
}
