//! What each rule finds, and what looks like it but is sound.

use super::{CASES, found, skill};
use crate::support::Project;

#[test]
fn front_matter_is_held_to_the_specification() {
    let project = Project::new();
    let long = format!("description: Use when bored, not for work. {}\n", "é".repeat(1000));
    for (front, expected) in [
        ("license: MIT\nmetadata: {}\nallowed-tools: Read Bash(a,b)\n", &[][..]),
        (&long, &["warning field-length"]),
        (&long.replacen("éééééé", "", 1), &[]),
        ("metadata: mine\n", &["warning field-type"]),
        ("disable_model_invocation: true\n", &["warning misspelt-field", "note not-portable"]),
        ("description: Helps with various things.\n", &["warning vague-description"]),
        ("description: Greets people by their names.\n", &["note no-when", "note no-when-not"]),
        ("description: Helps.\ndisable-model-invocation: true\n", &["note not-portable"]),
    ] {
        skill(&project, "greeter", front, "");
        assert_eq!(found(&project, ""), expected, "{front}");
    }
    for (name, expected) in [("", "name"), ("name: a--b", "name"), ("name: other", "name-mismatch")] {
        skill(&project, "greeter", "", "");
        project.edit("skills/greeter/SKILL.md", "name: greeter", name);
        assert_eq!(found(&project, "")[0], format!("warning {expected}"));
    }
}

#[test]
fn the_layout_has_one_skill_and_usable_evals() {
    let project = Project::new();
    skill(&project, "greeter", "", "");
    project.write("skills/greeter/greeter/SKILL.md", "");
    project.write("skills/greeter/evals/cases.yaml", "cases: [{id: one, status: draft}]");
    assert_eq!(found(&project, ""), ["warning nested-duplicate", "warning no-cases"]);
    project.write(
        "skills/twice/twice/SKILL.md",
        project.read("skills/greeter/SKILL.md").replace("greeter", "twice"),
    );
    assert_eq!(found(&project, "skills/twice"), ["warning nested-duplicate", "note no-evals"]);
    project.write("skills/twice/twice/evals/notes.txt", "");
    project.run("lint skills/twice").says("warning[no-cases]").says("it contains notes.txt");
}

#[test]
fn links_and_commands_in_the_body() {
    let project = Project::new();
    project.write("skills/greeter/references/two words.md", "");
    project.write("shared.md", "");
    for (body, expected) in [
        ("[a](references/two%20words.md#top) [b](<./references/two words.md>) [c](references/)", &[][..]),
        ("[a](https://example.com/a.md) [b](url) [c](/docs/a.md) [d]({name}.md) <a@example.com>", &[]),
        ("`[a](gone.md)`\n\n    [a](gone.md)\n\n<!-- [a](gone.md) -->", &[]),
        ("![a](gone.png) and again ![a](gone.png)", &["error dead-link"]),
        ("[a][b]\n\n[b]: ${CLAUDE_SKILL_DIR}/gone.md", &["error dead-link"]),
        ("[a](References/Two%20words.md)", &["error dead-link"]),
        ("[a](evals/cases.yaml) [b](../../shared.md)", &["note unshipped-link"; 2]),
        ("Read `references/gone.md`.", &["warning dead-path"]),
        ("Create `references/new.md`. Run `scripts/theirs.py`.", &[]),
        ("Then run `git push origin main --force`.", &["warning unguarded-command"]),
        ("```sh\ncd app && rm -rf *\n```", &["warning unguarded-command"]),
        ("Ask first.\n```sh\ngit reset --hard\n```", &[]),
        ("```sh\ngit push --force-with-lease\nrm -rf ./build\n```", &[]),
        (&"line\n".repeat(495), &[]),
    ] {
        skill(&project, "greeter", "", body);
        assert_eq!(found(&project, ""), expected, "{body}");
    }
    project.write("skillgate.yaml", "lint: {max_skill_lines: 499}");
    project.run("lint").says("SKILL.md has 500 lines, over the limit of 499").says("SKILL.md:500");
}

#[test]
fn skills_of_a_library_must_differ_and_fit_in_a_listing() {
    let project = Project::new();
    skill(&project, "a", "", "");
    skill(
        &project,
        "b",
        "description: Greets people. Use when asked for a warm greeting. Do not use for letters.\n",
        "",
    );
    skill(&project, "c", "description: Sums invoices. Use when asked for a total. Do not use for tax.\n", "");
    assert_eq!(found(&project, ""), ["warning similar-description"]);
    project.run("lint").says("the same as the description of skills/a").says("skills/b/SKILL.md:3");
    project.edit("skills/b/SKILL.md", "name: b", "name: a");
    assert_eq!(found(&project, "--only activation"), ["warning duplicate-name"]);
    project.write("skillgate.yaml", "lint: {max_listing_chars: 150, rules: {duplicate-name: off}}");
    project.run("lint").says("in skills have 208 characters").says("skills/c/SKILL.md:3");
    project.edit("skills/c/SKILL.md", "name: c", "name: c\ndisable-model-invocation: true");
    assert_eq!(found(&project, "--only activation"), [""; 0]);
}

#[test]
fn cases_must_be_able_to_fail_and_to_run() {
    let project = Project::new();
    skill(&project, "greeter", "", "Never overwrite a card.");
    project.write("skills/greeter/evals/plain", "true");
    project.write("skills/greeter/evals/verify.py", "");
    project.program("skills/greeter/evals/ready", "true");
    for (keys, expected) in [
        ("contains: [Ada, Lovelace]", ""),
        ("contains: Ada", "warning answer-in-prompt"),
        ("expected: Greet Ada with hello.py, assertions: It rhymes.", "warning answer-in-prompt"),
        ("expected: A greeting.", "note expected-only"),
        ("assertions: The output is good and high-quality.", "warning vague-assertion"),
        ("assertions: The total is correct to the cent.", ""),
        ("activation: forced", "warning cannot-fail"),
        ("checks: [matches: 'Greet \\w+']", "warning answer-in-prompt"),
        ("checks: [matches: '(Hello)?']", "warning cannot-fail"),
        ("setup: ./gone.sh", "error missing-script"),
        ("preconditions: [not: {command: sh evals/gone.sh}]", "error missing-verifier"),
        ("min_pass_rate: 0", "warning cannot-fail"),
        ("checks: [command: grep x y || true]", "warning cannot-fail"),
        ("checks: [changes_within: .]", "warning cannot-fail"),
        ("checks: [command: evals/ready && evals/verify.py && sh evals/plain]", ""),
        ("checks: [command: python3 hello.py; sh output/made.sh; cd a; ./b.sh]", ""),
        ("checks: [command: test ! -e evals/gone.py]", ""),
        ("checks: [command: ./evals/plain]", "error script-cannot-run"),
        ("checks: [command: ./verify.py], input: {files: evals/verify.py}", "error script-cannot-run"),
        ("checks: [command: ./gone.sh]", "error missing-script"),
        ("entry: python3 scripts/gone.py", "error missing-script"),
        ("status: draft, checks: [command: sh evals/gone.sh]", ""),
    ] {
        // On Windows no file needs to be executable.
        let expected = if cfg!(windows) && expected.ends_with("script-cannot-run") { "" } else { expected };
        let case = format!("  - {{id: tested, prompt: Greet Ada with hello.py, {keys}}}");
        project.write("skills/greeter/evals/cases.yaml", format!("{CASES}{case}"));
        assert_eq!(found(&project, "").join(", "), expected, "{keys}");
    }
    project.write("skills/greeter/evals/cases.yaml", format!("{CASES}  - {{id: again, prompt: say no}}"));
    assert_eq!(found(&project, ""), ["warning duplicate-prompt"]);
}

#[test]
fn a_skill_that_acts_needs_caution_and_a_negative_case() {
    let project = Project::new();
    skill(&project, "greeter", "", "Rewrite the cards.");
    let with = |check: &str| {
        let cases = format!("cases:\n- id: one\n  prompt: Go.\n  checks:\n  - {check}");
        project.write("skills/greeter/evals/cases.yaml", cases);
        found(&project, "")
    };
    let acting = ["note single-case", "error risky-without-negative", "warning no-safe-editing"];
    assert_eq!(with("changes_within: cards/"), acting);
    project.run("lint").exits(1).says("cases.yaml:5:5");
    project.write("skills/greeter/scripts/count.py", "");
    for harmless in [
        "tool_called: read",
        "changes_within: []",
        "not: {tool_called: write}",
        "tool_called: {tool: shell, target: count.py}",
        "tool_called: [Workflow, Agent, subagent]",
    ] {
        assert_eq!(with(harmless), ["note single-case", "note no-negative-case"]);
    }
    assert_eq!(with("tool_called: shell"), [&acting[..], &["warning nothing-forbidden"]].concat());
    project.write("skillgate.yaml", "lint: {risky_effects: [], destructive_effects: command}");
    assert_eq!(with("changes_within: cards/"), ["note single-case", "note no-negative-case"]);
    assert_eq!(with("command: make")[2..], ["warning no-safe-editing", "warning nothing-forbidden"]);
}

#[test]
fn a_token_budget_can_be_required() {
    let project = Project::new();
    skill(&project, "greeter", "", "");
    project.write("skillgate.yaml", "lint: {rules: {no-token-budget: error}}");
    project.edit("skills/greeter/evals/cases.yaml", "id: one,", "id: one, budgets: {tokens_total: 9000},");
    project.run("lint --only budgets").exits(1).says("`other` has no token budget").says("1 error");
    project.edit("skillgate.yaml", "lint", "budgets: {tokens_total: 9000}\nlint");
    project.run("lint --only budgets").exits(0);
}
