//! What a page says of the change before it.

use reqwest::redirect::Policy;
use reqwest::{Client, header};

use super::Ui;
use crate::support::Project;

/// Posts an empty form, and gives the address that the answer leads to without going there.
fn post_only(ui: &Ui, page: &str) -> String {
    let client = Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
    let origin = ui.link.origin().ascii_serialization();
    let answer = ui.http.send(client.post(ui.link.join(page).unwrap()).header(header::ORIGIN, origin));
    answer.is(303).headers[header::LOCATION].to_str().unwrap().to_owned()
}

#[test]
fn each_tab_gets_its_own_notice_once() {
    let project = Project::new();
    let ui = Ui::start(&project);
    let first = post_only(&ui, "examples");
    let second = post_only(&ui, "rollback?pack=skills/absent");
    ui.get("./").never_says("Installed").never_says("skills/absent");
    ui.get(&second).says("there is no pack").never_says("Installed");
    ui.get(&first).says("Installed").never_says("skills/absent");
    ui.get(&first).is(200).never_says("Installed");
}
