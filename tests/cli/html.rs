//! The HTML report.

mod comparison;

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Judge, Project};

const PASSES: &str = "cases:\n  - {id: hello, prompt: load; say Hello, contains: [Hello]}\n";
const FAILS: &str = "cases:\n  - {id: hello, prompt: load; say Bye, contains: [Hello]}\n";
/// One pixel.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct Page(String);

impl Page {
    /// Holds a page to what every page must be: self-contained, with no script and no dead link.
    #[track_caller]
    fn new(html: String) -> Page {
        let page = Page(html);
        let tags = "html head meta title link style body main header footer section article div h1 h2 h3 h4 p a b i \
                    span code pre mark details summary dl dt dd ol ul li img svg line circle rect polyline";
        for tag in page.all(r"<([a-zA-Z][^\s>]*)").into_iter().collect::<HashSet<_>>() {
            assert!(tags.split(' ').any(|known| known == tag), "<{tag}> is in the page");
        }
        let ids = page.all(r#" id="([^"]*)""#);
        let anchors: HashSet<String> = ids.iter().map(|id| format!("#{id}")).collect();
        assert_eq!(anchors.len(), ids.len(), "an id is used twice");
        for address in page.all(r#" (?:href|src)="([^"]*)""#) {
            assert!(address.starts_with("data:") || anchors.contains(address), "{address} leads nowhere");
        }
        let digest = BASE64_STANDARD.encode(Sha256::digest(page.between("<style>", "</style>")));
        page.has(&format!("default-src 'none'; style-src 'sha256-{digest}'; img-src data:;"));
        page.lacks(" style=\"");
        page
    }

    /// What `check` writes.
    #[track_caller]
    fn of_check(project: &Project, arguments: &str, code: i32) -> Page {
        project.run(&format!("check {arguments} --output out")).exits(code);
        Page::new(project.read("out/report.html"))
    }

    /// What `report` makes of a summary.json.
    #[track_caller]
    fn of_summary(project: &Project, summary: &Value, code: i32) -> Page {
        project.write("edited.json", summary.to_string());
        Page::new(project.run("report edited.json --format html").exits(code).stdout)
    }

    fn all(&self, pattern: &str) -> Vec<&str> {
        Regex::new(pattern)
            .unwrap()
            .captures_iter(&self.0)
            .map(|found| found.get(1).unwrap().as_str())
            .collect()
    }

    #[track_caller]
    fn between(&self, start: &str, end: &str) -> &str {
        self.0.split_once(start).expect(start).1.split_once(end).expect(end).0
    }

    #[track_caller]
    fn trial(&self, anchor: &str) -> Page {
        Page(self.between(&format!("<article id=\"{anchor}\""), "</article>").to_owned())
    }

    #[track_caller]
    fn verdict(&self) -> String {
        format!("{}  {}", self.between("<h1>", "<").to_uppercase(), self.between("\"sentence\">", "<"))
    }

    #[track_caller]
    fn has(&self, text: &str) -> &Page {
        assert!(self.0.contains(text), "{text:?} is not in:\n{}", self.body());
        self
    }

    #[track_caller]
    fn lacks(&self, text: &str) -> &Page {
        assert!(!self.0.contains(text), "{text:?} is in:\n{}", self.body());
        self
    }

    fn body(&self) -> &str {
        let body = self.0.split_once("<body>").map_or(&*self.0, |(_, body)| body);
        &body[..body.floor_char_boundary(20_000)]
    }
}

/// The custom judge takes no images, so the stand-in plays one that does.
fn judged_with_images(judge: &Judge) -> Project {
    let project = Project::with_agent().judged_by(judge);
    project
        .with("SKILLGATE_JUDGE_PROVIDER", "openai")
        .with("SKILLGATE_OPENAI_API_KEY", "dummy-key-for-loopback")
}

fn summary(project: &Project) -> Value {
    serde_json::from_str(&project.read("out/summary.json")).unwrap()
}

#[test]
fn the_verdict_is_the_terminals_and_the_page_follows_from_the_stored_run() {
    let project = Project::with_agent();
    project.pack("greeter", PASSES);
    let ran = project.run("check skills/greeter --no-judge --output out").exits(0);
    let page = Page::new(project.read("out/report.html"));
    assert_eq!(page.verdict(), "GREEN  greeter: 1 of 1 case passed; no judge: code checks only");
    ran.says(&page.verdict());
    page.lacks("id=\"problems\"").lacks("id=\"packs\"").lacks("leaves out");
    assert_eq!(project.run("report out --format html").exits(0).stdout, page.0);
    Page::of_check(&project, "skills/greeter --no-judge", 0)
        .has("<dt>Evidence</dt>")
        .trial("r1-c1-t1")
        .has("reused, ");
}

#[test]
fn a_red_shows_its_diff_and_leads_to_the_transcript() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases:
  - id: letter
    prompt: load; tool shell ls letters; printf 'Dear Ann\\nBye\\n' > output/letter.txt; say Written
    golden: {path: evals/goldens/letter.txt, output_path: output/letter.txt, match: exact}",
    );
    project.write("skills/greeter/evals/goldens/letter.txt", "Dear Ann\nHello\n");
    let page = Page::of_check(&project, "skills/greeter --no-judge", 1);
    assert!(page.verdict().starts_with("RED  greeter: 0 of 1 case passed, 1 failed"));
    Page(page.between("id=\"problems\"", "</section>").to_owned())
        .has("<a href=\"#r1-c1-t1\">greeter/letter</a>")
        .has("<span class=\"del\">-Hello</span><span class=\"add\">+Bye</span>");
    page.trial("r1-c1-t1")
        .has("<code>shell ls</code>")
        .has("<pre>letters</pre>")
        .has(">Written</pre>")
        .has("<pre>Dear Ann\nBye\n</pre>");
}

#[test]
fn repeats_fill_the_grid_and_draw_the_rate() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases:
  - id: moody
    prompt: load; if test $SKILLGATE_TRIAL = 3; then say Bye; else say Hello; fi
    contains: [Hello]
    min_pass_rate: 0.7",
    );
    let page = Page::of_check(&project, "skills/greeter --runs 4 --no-judge", 1);
    assert_eq!(page.all(r#"title="Trial \d: (\w+)""#), ["passed", "passed", "failed", "passed"]);
    page.has("3/4, 75% (95% interval 30% to 95%); needs 70%; flaky")
        .has(r#"class="range" x1="30.1%" x2="95.4%""#)
        .has(r#"class="needs" x1="70.0%""#)
        .has(r#"class="needs" x1="100.0%""#)
        .has("pass@4 100%, pass^4 0%")
        .has(r#"class="all" points="0.0,25.0 33.3,50.0 66.7,75.0 100.0,100.0""#);
    page.trial("r1-c1-t3").has("✗ failed").has(">Bye</pre>");
}

#[test]
fn a_judged_trial_has_bars_votes_and_its_image() {
    let judge = Judge::new(|request| {
        request.answer(|id| if id == "correctness" && request.number == 0 { 0.4 } else { 0.9 })
    });
    let project = judged_with_images(&judge);
    let prompt =
        format!("load; echo {PNG} | base64 -d > output/card.png; echo Hi > output/card.txt; say Drawn");
    project.pack("greeter", &format!("cases:\n  - id: card\n    prompt: {prompt}\n"));
    let page = Page::of_check(&project, "skills/greeter", 0);
    page.has("<dt>Agent</dt>").has("<dt>Judge</dt>").has("close call");
    let trial = page.trial("r1-c1-t1");
    trial.has(r#"<span>Correct</span><svg class="bar" aria-hidden="true"><rect width="90.0%""#);
    trial.has(&format!("<img src=\"data:image/png;base64,{PNG}\""));
    assert_eq!(
        trial.all(r#"(\w+) <span class="quiet">round"#),
        ["Incorrect", "Correct", "Correct", "Correct"]
    );
}

#[test]
fn an_outage_is_told_once_and_is_never_red() {
    let project = Project::with_agent();
    let case = |id| format!("  - {{id: {id}, prompt: 'echo broken >&2; exit 3', contains: [Hello]}}\n");
    project.pack("greeter", &format!("cases:\n{}{}", case("one"), case("two")));
    let page = Page::of_check(&project, "skills/greeter --no-judge", 2);
    assert!(page.verdict().starts_with("NOT SCORED  greeter: 0 of 2 cases passed, 2 not scored"));
    assert_eq!(page.all(r#"class="card problem (\w+)""#), ["open"]);
    page.has(">greeter/one</a>").has(">greeter/two</a>").has("<b>Next:</b>").lacks("✗");
}

#[test]
fn a_long_list_of_problems_is_folded_but_whole() {
    let project = Project::with_agent();
    // The first five fail alike, and each of the others in its own way.
    let case = |n: usize| format!("  - {{id: c{n}, prompt: load; say Bye, contains: [word{}]}}\n", n.max(5));
    project.pack("greeter", &format!("cases:\n{}", (1..=26).map(case).collect::<String>()));
    let page = Page::of_check(&project, "skills/greeter --no-judge", 1);
    assert_eq!(page.all(r">greeter/(c\d+)</a>").len(), 26);
    page.has("and 2 more with the same problem");
    Page(page.between("class=\"more\"", "</section>").to_owned())
        .has(">2 more<")
        .has("word26")
        .lacks("<pre>");
}

#[test]
fn a_library_lists_every_pack_with_the_worst_first() {
    let project = Project::with_agent();
    project
        .pack("able", PASSES)
        .pack("misspelt", &PASSES.replace("contains", "contians"))
        .pack("rude", FAILS);
    project.write("skills/untested/SKILL.md", "---\nname: untested\ndescription: Waves.\n---\nWave.\n");
    let page = Page::of_check(&project, "skills --no-judge", 1);
    let packs = Page(page.between("id=\"packs\"", "</section>").to_owned());
    assert_eq!(packs.all(r">skills/(\w+)<"), ["rude", "misspelt", "able", "untested"]);
    assert_eq!(packs.all(r#"class="badge \w+">\S+ ([^<]+)"#), ["red", "not scored", "green", "not checked"]);
    page.has("<mark>contians</mark>").has("skills/misspelt/evals/cases.yaml:2").has("<b>Fix:</b>");
}

#[test]
fn nothing_checked_and_a_missing_shard_are_not_green() {
    let project = Project::with_agent();
    project.pack("greeter", PASSES);
    let idle = Page::of_check(&project, "skills --shard 2/2 --no-judge", 0);
    assert!(idle.verdict().starts_with("NOTHING CHECKED"), "{}", idle.verdict());
    idle.has("class=\"verdict idle\"");
    Page::of_check(&project, "skills --shard 1/2 --no-judge", 0).has("shard 1/2");
    let part = Page::of_summary(&project, &summary(&project), 2);
    part.has("class=\"verdict open\"").has("a shard is missing: 2/2").has("the summary.json of every shard");
}

/// Adds to every string that is free text.
fn spoil(value: &mut Value, with: &str) {
    let fixed =
        ["gate", "outcome", "kind", "by", "tool", "change", "trigger", "harness", "severity", "started_at"];
    match value {
        Value::String(text) => text.push_str(with),
        Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, with)),
        Value::Object(fields) => {
            for (_, field) in fields.iter_mut().filter(|(name, _)| !fixed.contains(&name.as_str())) {
                spoil(field, with);
            }
        }
        _ => {}
    }
}

#[test]
fn hostile_text_stays_text() {
    let judge = Judge::new(|request| request.answer(|_| 0.4));
    let project = judged_with_images(&judge);
    let prompt = format!(
        "load; tool shell ls x; echo {PNG} | base64 -d > output/a.png; echo Hi > output/a.txt; say Hi"
    );
    project
        .pack("greeter", &format!("schema: 1\ncases:\n  - id: card\n    prompt: {prompt}\n    owner: me\n"));
    project.pack("misspelt", &PASSES.replace("contains", "contians"));
    Page::of_check(&project, "skills", 1).has("<img ");
    let mut edited = summary(&project);
    spoil(
        &mut edited,
        "\" onload=\"x\"></pre></title><script>é</script>]]>\u{1b}[31m\u{ffff}\u{202e}\0\n::error::x ##[group]",
    );
    edited["runs"][0]["tasks"][0]["trials"][0]["judge"]["votes"][0]["p"] = json!(-1e300);
    edited["runs"][1]["error"]["diagnostics"][0]["mark"] = json!({"start": u64::MAX, "end": 3});
    let page = Page::of_summary(&project, &edited, 1);
    for raw in [
        "onload=\"",
        "<script",
        "]]>",
        "\u{1b}",
        "\u{ffff}",
        "\u{202e}",
        "\0",
        "\n::",
        "##[",
        "<img ",
        "=\"-",
    ] {
        page.lacks(raw);
    }
    page.has("&#60;script&#62;é").has(r"\u{1b}[31m\u{ffff}").has("bytes, not shown");
}

#[test]
fn ten_thousand_trials_make_a_page_that_says_what_it_leaves_out() {
    let project = Project::with_agent();
    project.pack("greeter", &format!("{PASSES}  - {{id: rude, prompt: load; say Bye, contains: [Hello]}}\n"));
    Page::of_check(&project, "skills/greeter --no-judge", 1);
    let mut run = summary(&project);
    let (mut passing, mut failing) = (run["tasks"][0].clone(), run["tasks"][1].clone());
    for (task, answer_size) in [(&mut passing, 100), (&mut failing, 200_000)] {
        task["trials"][0]["evidence"]["answer"] = "a".repeat(answer_size).into();
        task["trials"] = vec![task["trials"][0].clone(); 100].into();
    }
    let last = run["tasks"][1].clone();
    run["tasks"] = [vec![passing; 99], vec![failing, last]].concat().into();
    for (line, task) in run["tasks"].as_array_mut().unwrap().iter_mut().enumerate() {
        task["line"] = line.into();
    }
    let page = Page::of_summary(&project, &run, 1);
    assert!(page.0.len() < 23 << 20, "{} bytes", page.0.len());
    assert_eq!(page.0.matches("title=\"Trial ").count(), 10_001);
    let absent = |class: &str| page.0.matches(&format!("cell absent {class}")).count();
    assert!(absent("good") > 0 && absent("bad") > 0);
    page.has(&format!("of {} trials that passed and {} that did not", absent("good"), absent("bad")));
    // The last cases still have the trial that explains them.
    page.trial("r1-c99-t1").has("✓ passed");
    page.trial("r1-c101-t1").has(">Bye</pre>");
}

#[test]
fn a_conversation_is_shown_turn_by_turn_and_stays_text() {
    let project = Project::with_agent();
    let case = json!({
        "id": "talk",
        "mocks": {"commands": {"gh": [{"stdout": "<script>reply"}]}},
        "turns": ["load; say '<script>asked'", "gh '<script>sent' >../out; say Done"],
        "contains": ["Done"],
    });
    project.pack("greeter", &json!({"cases": [case]}).to_string());
    let page = Page::of_check(&project, "skills/greeter --no-judge", 0);
    let turn = |number: u32| Page(page.between(&format!("Turn {number}: user"), "</section>").to_owned());
    turn(1).has("script&#62;asked").has("Turn 1: agent").lacks("Mock calls");
    turn(2).has("Mock calls").has("script&#62;sent").has("script&#62;reply").lacks("Tool calls");
}
