//! The form on the Settings page.

use super::pages::sound_judge;
use super::{Page, Ui};
use crate::support::{Judge, Project};

const OLD_KEY: &str = "made-up-old-key";
const NEW_KEY: &str = "made-up-new-key";
const KEYS: &str = "../home/.config/skillgate/keys";
const SAVED: &str = "../home/.config/skillgate/judge";

fn send(ui: &Ui, page: &str, address: &str, more: &[(&str, &str)]) -> Page {
    ui.post(page, &[&[("provider", "custom"), ("base_url", address)], more].concat())
}

/// What a browser would send for this field.
fn value_of<'a>(page: &'a Page, name: &str) -> &'a str {
    let (_, rest) = page.text.split_once(&format!(r#"name="{name}" value=""#)).unwrap();
    rest.split('"').next().unwrap()
}

#[test]
fn test_tries_what_is_typed_and_keeps_it_unsaved() {
    let (saved, typed, project) = (Judge::new(sound_judge), Judge::new(sound_judge), Project::new());
    let ui = Ui::start(&project);
    send(&ui, "settings", &saved.url, &[("key", OLD_KEY)]).is(200);
    let tested = send(&ui, "test-judge", &typed.url, &[("key", NEW_KEY), ("model", "typed-model")]).is(200);
    tested.says("The judge in this form works").says("It uses the new key").never_says(NEW_KEY);
    assert!(value_of(&tested, "model") == "typed-model" && tested.text.contains(&typed.url));
    assert!(saved.requests().is_empty());
    assert_eq!(typed.requests()[0].headers["authorization"], format!("Bearer {NEW_KEY}"));
    assert!(project.read(SAVED).contains(&saved.url) && project.read(KEYS).contains(OLD_KEY));

    let held = ("held_key", value_of(&tested, "held_key"));
    send(&ui, "test-judge", &typed.url, &[held, ("in_use", "true")]).says("in use works").says(held.1);
    assert_eq!(saved.requests()[0].headers["authorization"], format!("Bearer {OLD_KEY}"));
}

#[test]
fn a_refused_form_keeps_its_new_key() {
    let (project, address) = (Project::new(), "http://127.0.0.1:1/v1");
    let ui = Ui::start(&project);
    send(&ui, "settings", address, &[("key", OLD_KEY)]).is(200);
    let slip = send(&ui, "settings", address, &[("key", "Bearer slip")]).is(400);
    assert_eq!(value_of(&slip, "held_key"), "");
    send(&ui, "settings", address, &[]).says("It uses the key that was saved before");

    let refused = send(&ui, "settings", "ftp://nowhere", &[("key", NEW_KEY)]).is(400);
    refused.says("is kept in memory until you save").never_says(NEW_KEY);
    assert!(project.read(KEYS).contains(OLD_KEY));
    let held = [("held_key", value_of(&refused, "held_key"))];
    send(&ui, "settings", address, &held).is(200).says("It uses the new key");
    assert!(project.read(KEYS).contains(NEW_KEY));
    send(&ui, "settings", address, &held).is(400).says("paste it again");
}

#[test]
fn an_old_key_goes_to_a_new_address_only_if_that_is_allowed() {
    let (other, project) = (Judge::new(sound_judge), Project::new());
    let ui = Ui::start(&project);
    send(&ui, "settings", "http://127.0.0.1:1/v1", &[("key", OLD_KEY)]).is(200);
    send(&ui, "test-judge", &other.url, &[]).says("would be sent to a new address");
    // Choosing another provider in between forgets the first address, and not its key.
    ui.post("settings", &[("provider", "jev")]).is(200);
    let refused = send(&ui, "settings", &other.url, &[("send_key_to", "http://127.0.0.1:2")]).is(400);
    assert!(other.requests().is_empty());
    send(&ui, "settings", &other.url, &[("send_key_to", value_of(&refused, "send_key_to"))]).is(200);

    let set = "judge provider set custom --base-url http://127.0.0.1:3/v1";
    project.run(set).exits(0).says("will be sent to this new address");
    project.run(set).exits(0).never_says("new address");
}

#[test]
fn a_key_and_a_login_can_be_removed() {
    let (project, address) = (Project::new(), "http://127.0.0.1:1/v1");
    let ui = Ui::start(&project);
    ui.get("settings?provider=custom").never_says("remove_key").never_says("remove_login");
    send(&ui, "settings", "http://me:hunter2@127.0.0.1:1/v1", &[("key", OLD_KEY)])
        .says("remove_key")
        .says("remove_login");
    send(&ui, "settings", address, &[("remove_login", "true")]).is(200).never_says("remove_login");
    assert!(!project.read(SAVED).contains("hunter2") && project.read(KEYS).contains(OLD_KEY));
    send(&ui, "settings", "http://127.0.0.1:2/v1", &[("remove_key", "true")]).is(200).says("It uses no key");
    assert_eq!(project.read(KEYS), "");
}

#[test]
fn a_variable_that_outranks_what_was_saved_is_named() {
    let address = "http://127.0.0.1:1/v1";
    let project = Project::new().with("SKILLGATE_JUDGE_MODEL", "from-variable");
    send(&Ui::start(&project), "settings", address, &[("model", "typed")])
        .says("is not in use: because of SKILLGATE_JUDGE_MODEL")
        .never_says("as the judge");
    project
        .run(&format!("judge provider set custom --base-url {address} --model typed"))
        .says("The saved judge is")
        .says("because of SKILLGATE_JUDGE_MODEL");

    let project = Project::new().with("SKILLGATE_JEV_API_KEY", OLD_KEY);
    Ui::start(&project)
        .post("settings", &[("provider", "jev"), ("key", NEW_KEY)])
        .says("The new key is not used, because the variable SKILLGATE_JEV_API_KEY is set");
}
