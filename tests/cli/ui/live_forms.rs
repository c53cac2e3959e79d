//! The parts of forms that follow what is typed, in Chromium. Run with `bash .ci/run browser`.

use super::Ui;
use super::browser::Browser;
use super::pages::sound_judge;
use super::restores::{INSTALLED, checked};
use crate::support::Judge;

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn forms_follow_what_is_typed_and_keep_it() {
    let (judge, other) = (Judge::lenient(), Judge::new(sound_judge));
    let project = checked(&judge);
    project.pack("a-first", "cases: [{id: a, prompt: load; say a}, {id: b, prompt: load; say b}]");
    project.commit("first");
    project.write(INSTALLED, "Mine.");
    let (ui, browser) = (Ui::start(&project), Browser::start(&project));
    let open = |page: &str| browser.open(ui.link.join(page).unwrap().as_str());

    open("pack?pack=skills/greeter");
    browser.sees("It reuses 1 trial");
    browser.fill("fresh", " ");
    browser.sees("It runs 1 trial, and reuses none");
    browser.inspect("reuse-nothing");

    open("compare");
    browser.sees("4 trials to run");
    // The down arrow chooses the next pack.
    browser.fill("pack", "\u{e015}");
    browser.sees("0 trials to run, 2 to reuse");
    browser.fill("new", "no-such-ref");
    browser.sees("check its spelling");
    browser.click("Baseline");
    browser.sees("1 trial to run, 1 to reuse");
    browser.inspect("compare-cost");

    open("install?pack=skills/greeter&target=claude");
    browser.sees("skillgate did not install");
    browser.click("Deploy now");
    browser.sees("Deployed greeter");
    browser.inspect("installed");
    browser.click("Restore greeter");
    browser.sees("written or edited by hand");
    browser.inspect("restore");

    open("settings?provider=custom");
    browser.fill("base_url", &other.url);
    browser.fill("key", "made-up-typed-key");
    browser.click("Test");
    browser.sees("The judge in this form works");
    browser.inspect("settings-tested");
    // Enter saves, although the Test buttons come first.
    browser.fill("model", "\u{e007}");
    browser.sees("is saved, but is not in use");
    assert!(project.read("../home/.config/skillgate/keys").contains("made-up-typed-key"));
}
