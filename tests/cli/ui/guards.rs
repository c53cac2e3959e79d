//! Who is let in, and what never comes out.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};

use reqwest::Method;

use super::Ui;
use crate::support::{Project, wait_until};

const CASES: &str = "cases: [{id: one, prompt: load; say hello, contains: [hello]}]";
const READS: &str = "./ pack plan case accept job run feedback.json report.html again again-cost mutate mutate-cost mutants suggest suggest-cost scenario obstacles history trends compare compare-cost comparison rollback deploy install settings readiness";
const CHANGES: &str = "examples check again mutate suggest pin case remove-case fixture accept cancel note notes compare install rollback settings test-judge";

#[test]
fn without_the_token_nothing_is_read_or_changed() {
    let project = Project::with_agent();
    project.pack("greeter", CASES);
    let (earlier, ui) = (Ui::start(&project).token().to_owned(), Ui::start(&project));
    assert_eq!(ui.link.host_str(), Some("127.0.0.1"));
    for prefix in ["", &format!("/{earlier}"), &format!("/{}", &ui.token()[..31]), "/ui.css"] {
        let address = |page| format!("{prefix}/{page}?pack=skills/greeter&id=latest");
        let reads = READS.split(' ').map(|page| ui.get(&address(page)));
        for page in
            reads.chain(CHANGES.split(' ').map(|page| ui.post(&address(page), &[("mode", "no-judge")])))
        {
            page.is(403).says("no token").never_says("greeter").never_says(ui.token());
        }
    }
    assert!(project.agent_calls().is_empty() && !project.root.join("skills/json-response").exists());
    ui.get(&format!("/{}", ui.token())).is(200).says("greeter").never_says(ui.token());
    ui.get("/ui.css").is(200);
}

#[test]
fn another_host_or_origin_is_refused_even_with_the_token() {
    let project = Project::new();
    let ui = Ui::start(&project);
    let port = ui.link.port().unwrap();
    let with_host = |host: &str| ui.http.send(ui.request(Method::GET, "./").header("host", host));
    for host in
        [&format!("rebound.example:{port}"), &format!("localhost.example:{port}"), "127.0.0.1:1", "localhost"]
    {
        with_host(host).is(403).says("not the one that skillgate listens on");
    }
    with_host(&format!("localhost:{port}")).is(200);
    for origin in ["https://other.example", "http://127.0.0.1:1", "null"] {
        for (method, page) in [(Method::POST, "examples"), (Method::GET, "history")] {
            ui.http.send(ui.request(method, page).header("origin", origin)).is(403).says("own pages");
        }
    }
    ui.http.send(ui.request(Method::POST, "examples")).is(403);
    ui.get("examples").is(405);
    assert!(!project.root.join("skills/json-response").exists());
}

#[test]
fn every_answer_carries_the_policy() {
    let project = Project::new();
    let ui = Ui::start(&project);
    for (page, status) in [("./", 200), ("/", 403), ("nothing", 404), ("run", 400), ("/ui.js", 200)] {
        let headers = ui.get(page).is(status).headers;
        let policy = headers["content-security-policy"].to_str().unwrap();
        assert!(
            policy.starts_with("default-src 'none'")
                && policy.contains("frame-ancestors 'none'")
                && !policy.contains("unsafe")
        );
        assert_eq!([&headers["cache-control"], &headers["referrer-policy"]], ["no-store", "same-origin"]);
    }
}

#[cfg(unix)]
#[test]
fn only_a_pack_that_was_found_can_be_named() {
    let project = Project::with_agent();
    project.pack("greeter", CASES);
    let outside =
        project.write("../outside/SKILL.md", "---\nname: outside\ndescription: x\n---\nPrivate words.");
    project.write("../outside/evals/cases.yaml", CASES);
    fs::remove_file(project.root.join("skills/greeter/SKILL.md")).unwrap();
    symlink(project.write("../private.md", "Private words."), project.root.join("skills/greeter/SKILL.md"))
        .unwrap();
    let ui = Ui::start(&project);
    for pack in
        ["../outside", "skills/../../outside", outside.parent().unwrap().to_str().unwrap(), "skills", ""]
    {
        for page in ["pack", "plan", "install"] {
            ui.get(&format!("{page}?pack={pack}")).is(400).says("there is no pack");
        }
        ui.post(&format!("check?pack={pack}"), &[]).is(400);
    }
    ui.get("pack?pack=skills/greeter").is(200).never_says("Private words");
    ui.get("skills/greeter/evals/cases.yaml").is(404);
}

#[test]
fn a_skill_and_an_agents_words_stay_text() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases: [{id: one, prompt: \"load; say '<script>said()</script>'\", contains: [hello]}]",
    );
    let body = "# Title\n\n<script>block()</script>\n\nA <img src=x onerror=inline()> [run](javascript:go()) [near](settings) \
        [spaced](//other.example) ![pixel](https://other.example/p.png) [fine](https://example.com/\"a) **bold**\n\n| a |\n|--:|\n| 1 |\n";
    project.edit("skills/greeter/SKILL.md", "Greet the person by name, warmly.", body);
    let ui = Ui::start(&project);
    let page = ui.get("pack?pack=skills/greeter").is(200);
    let skill = page.text.split("<article").nth(1).unwrap().split("</article>").next().unwrap();
    for shown in [
        "<h3>Title</h3>",
        "&lt;script&gt;block()",
        "[image: pixel]",
        "<strong>bold</strong>",
        "<td>1</td>",
        r#"<a href="https://example.com/%22a">fine</a>"#,
    ] {
        assert!(skill.contains(shown), "{shown} is not in {skill}");
    }
    assert_eq!(
        ["<a ", "<img", "<script", "style="].map(|markup| skill.matches(markup).count()),
        [1, 0, 0, 0]
    );
    page.says("said()").never_says("<script>said");
    ui.check("greeter", "no-judge").says("said()").never_says("<script>said");
}

#[test]
fn keys_are_masked_although_the_file_of_keys_has_an_error() {
    let project = Project::new().with("JEV_API_KEY", "made-up-variable-7f3e");
    project.pack("greeter", "cases: [{id: a, prompt: made-up-variable-7f3e and made-up-saved-7f3e}]");
    let ui = Ui::start(&project);
    project.write("../home/.config/skillgate/keys", "not a key\nLLM_API_KEY=made-up-saved-7f3e\n");
    ui.get("case?pack=skills/greeter&case=a").says("[masked key]").never_says("7f3e");
    project.run("lint made-up-saved-7f3e").exits(2).says("[masked key]").never_says("7f3e");
}

#[test]
fn a_key_is_masked_before_a_page_escapes_cuts_or_renders_it() {
    for key in
        ["made&up\"key-7f3e", "made*up*key-7f3e", "made##[up]key-7f3e", "made-7f3e-up-key-of-some-length"]
    {
        let project = Project::new().with("JEV_API_KEY", key);
        let cases = serde_json::json!({"cases": [
            {"id": "whole", "prompt": key},
            {"id": "cut", "prompt": format!("{} {key}", "x".repeat(220))},
        ]});
        project.pack("greeter", &format!("{cases:#}"));
        project.edit("skills/greeter/SKILL.md", "warmly", &format!("with {key}"));
        let ui = Ui::start(&project);
        for page in ["pack?pack=skills/greeter", "case?pack=skills/greeter&case=whole"] {
            ui.get(page).is(200).says("[masked key]").never_says("7f3e");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_browser_is_not_given_the_token_on_its_command_line() {
    let project = Project::new();
    let browser = project.program("../browser", r#"echo "$@" > "$0.part"; mv "$0.part" "$0.got""#);
    let project = project.with("BROWSER", browser.display());
    let ui = Ui::start_with(&project, "--open");
    wait_until("the browser has started", || project.scratch.join("browser.got").exists());
    let given = project.read("../browser.got");
    let file = std::path::Path::new(given.trim());
    assert!(!given.contains(ui.token()) && fs::read_to_string(file).unwrap().contains(ui.link.as_str()));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    ui.get("./").is(200);
    assert!(!file.exists());
}

#[test]
fn a_port_in_use_is_named() {
    let project = Project::new();
    let ui = Ui::start(&project);
    let port = ui.link.port().unwrap();
    project
        .run(&format!("ui --port {port}"))
        .exits(2)
        .says(&format!("cannot listen on port {port}"))
        .says("--port 0");
}
