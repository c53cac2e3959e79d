//! Comparisons and baselines in HTML.

use serde_json::{Value, json};

use super::{Page, spoil, summary};
use crate::support::Project;

const SKILL: &str = "skills/greeter/SKILL.md";
const COMPARE: &str = "compare versions skills/greeter --git HEAD --no-judge";

/// The agent recites the skill, and each case looks for one word. The edit loses one and gains one.
fn edited() -> Project {
    let project = Project::with_agent();
    let prompt = "load; tail -n 1 $SKILLGATE_SKILL_DIR/SKILL.md";
    let cases = ["name", "briefly", "warmly"].map(|id| json!({"id": id, "prompt": prompt, "contains": [id]}));
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project.git("init -q").git("add .").git("commit -qm first").edit(SKILL, "warmly", "briefly");
    project
}

#[test]
fn a_comparison_plots_its_arms_and_sets_the_diff_beside_what_moved() {
    let project = edited();
    let page = Page::new(project.run(&format!("{COMPARE} --format html")).exits(0).stdout);
    assert_eq!(
        page.verdict(),
        "COMPARED  greeter, HEAD → working tree: 1 regressed, 1 improved, 1 same, of 3 cases"
    );
    assert_eq!(page.all(r#"<circle cx="([\d.]+)%""#), ["66.7", "66.7", "50.0"]);
    assert_eq!(page.all(r#"class="needs" x1="([\d.]+)%""#), ["50.0"]);
    page.has(r#"class="range" x1="20.8%" x2="93.9%""#).has("difference idle").has("too few cases to tell");
    assert_eq!(page.all(r"</span><span>(\w+)</span></h3>"), ["warmly", "briefly", "name"]);
    assert_eq!(
        page.all(r#"<rect class="good" width="([\d.]+)%""#),
        ["100.0", "0.0", "0.0", "100.0", "100.0", "100.0"]
    );
    page.has(r#"<span class="add">+Greet the person by name, briefly.</span>"#).has("verdict bad");
    assert_eq!(project.run("compare show --format html").exits(0).stdout, page.0);
}

#[test]
fn an_outage_in_one_arm_is_not_drawn_as_a_regression() {
    let project = edited();
    let prompt = "load; grep warmly $SKILLGATE_SKILL_DIR/SKILL.md || exit 3";
    let cases = json!({"cases": [{"id": "one", "prompt": prompt, "contains": ["warmly"]}]});
    project.write("skills/greeter/evals/cases.yaml", cases.to_string());
    let page = Page::new(project.run(&format!("{COMPARE} --format html")).exits(2).stdout);
    page.has("verdict open").has("<b>Next:</b>").lacks("regressed").lacks("<circle");
    assert_eq!(page.all(r#"<rect class="open" x="[\d.]+%" width="([\d.]+)%""#), ["0.0", "100.0"]);
}

#[test]
fn a_baseline_has_a_section_and_its_trials_open_from_the_grid() {
    let project = Project::with_agent();
    let prompt = "if test -e .agents/skills/greeter; then load; say Hello-you; else say Hey-you; fi";
    let cases = ["Hello", "you"].map(|id| json!({"id": id, "prompt": prompt, "contains": [id]}));
    project.pack("greeter", &json!({"cases": cases}).to_string());
    Page::of_check(&project, "skills/greeter --no-judge", 0).lacks("Baseline").lacks("without the skill");
    for path in ["skills/greeter", "skills"] {
        let page = Page::of_check(&project, &format!("{path} --no-judge --baseline"), 0);
        Page(page.between("id=\"r1-baseline\"", "</section>").to_owned())
            .has("+50 points")
            .has("<a href=\"#r1-c1\">Hello</a>")
            .has("<li>the case you</li>");
        page.has("href=\"#r1-c1-b1\"").lacks("id=\"problems\"");
        page.trial("r1-c1-b1").has("trial 1 without the skill").has(">Hey-you</pre>");
        page.trial("r1-c1-t1").has(">Hello-you</pre>").lacks("without the skill");
    }
    let mut run = summary(&project);
    spoil(&mut run["runs"][0]["tasks"], "<script>");
    Page::of_summary(&project, &run, 0).lacks("<script").has("Hey-you&#60;script");
}

#[test]
fn hostile_text_in_a_comparison_stays_text() {
    let project = edited();
    let mut comparison = project.run(&format!("{COMPARE} --json")).exits(0).json();
    comparison["error"] = json!(project.run("compare show nothing --json").exits(2).json()["error"]);
    comparison["left_out"] = json!([{"id": "a", "reason": "b"}]);
    comparison["pass_in_both"] = json!([{"case": "a", "assertion": "b"}]);
    spoil(&mut comparison, "\" onload=\"x\"></pre></title></svg><script>é\u{1b}[31m\u{202e}\n::error::x");
    comparison["differences"][0]["conclusion"] = json!("worse");
    let page = Page::of_summary(&project, &comparison, 2);
    for raw in ["onload=\"", "<script", "\u{1b}", "\u{202e}", "\n::"] {
        page.lacks(raw);
    }
    page.has("&#60;script&#62;é").has("difference bad");
}

#[test]
fn an_edited_comparison_renders_in_every_format() {
    let project = edited();
    let original = project.run(&format!("{COMPARE} --json")).exits(0).json();
    let score = |n: u64| json!({"passed": n, "failed": n, "not_scored": n});
    let wild = json!({"value": 1e308, "low": 1e308, "high": -1e308});
    let edits = [
        ("/arms", json!([])),
        ("/arms", Value::from(vec![original["arms"][0].clone(); 5])),
        ("/differences", json!([])),
        ("/cases", json!([])),
        ("/cases/2/results", json!([])),
        ("/cases/2/results", json!([score(0), score(u64::MAX), score(1)])),
        ("/arms/0/pass_rate", wild.clone()),
        ("/differences/0/pass_rate", wild),
        ("/arms/0/duration_ms", json!(1e308)),
        ("/differences/0/cost_usd", json!(-1e308)),
        ("/differences/0/p_value", json!(-1)),
        ("/skill_diff", json!("--- ")),
    ];
    for (pointer, value) in edits {
        let mut comparison = original.clone();
        *comparison.pointer_mut(pointer).unwrap() = value;
        let page = Page::of_summary(&project, &comparison, 0);
        for place in page.all(r#" (?:cx|x|x1|x2|width)="([^"]*)%""#) {
            assert!((0.0..=100.0).contains(&place.parse::<f64>().unwrap()), "{pointer}: {place}");
        }
        for format in ["terminal", "brief", "markdown", "json"] {
            project.run(&format!("report edited.json --format {format}")).exits(0).says("greeter");
        }
    }
    project.write("edited.json", original.to_string().replace("\"value\":0.0", "\"value\":\"NaN\""));
    project.run("report edited.json --format html").exits(2).says("edited.json");
}
