//! Notes from two tabs.

use super::Ui;
use crate::support::Project;

#[test]
fn a_note_that_another_tab_has_changed_keeps_both_texts() {
    let project = Project::with_agent();
    let ui = Ui::start(project.pack("greeter", "cases: [{id: one, prompt: load; say hi, contains: [hi]}]"));
    ui.check("greeter", "no-judge");
    let save = |shown: &str, note: &str| {
        ui.post("note?id=latest", &[("case", "one"), ("shown", shown), ("note", note)]).is(200).text
    };
    assert_eq!(save("", "First."), "First.");
    assert_eq!(save("", "Second."), "First.\n\nSecond.");
    assert_eq!(save("First.", ""), "First.\n\nSecond.");
    assert_eq!(save("First.\r\n\r\nSecond.", "Both."), "Both.");
    ui.post("notes?id=latest", &[("shown one", "First."), ("one", "Third.")])
        .says("changed in another tab too")
        .says(">Both.\n\nThird.</textarea>");
}
