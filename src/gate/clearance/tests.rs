use super::*;
use crate::record::Tested;

/// A run from words such as "red claude model=haiku runs=5". It ends at second 10 times its number.
/// `reused=N` gives the second of its oldest reused trial. Its one case is `a`.
fn run(number: usize, words: &str) -> RunFacts {
    let second = |second: i64| Time::from_second(second).unwrap();
    let mut facts = RunFacts { ended_at: second(10 * i64::try_from(number).unwrap()), ..RunFacts::default() };
    facts.agent.harness = Harness::Claude;
    let (mut floor, mut scored, mut has_case) = (1.0, None, true);
    for word in words.split(' ') {
        match word.split_once('=').unwrap_or((word, "")) {
            ("green", _) => facts.gate = Gate::Green,
            ("red", _) => facts.gate = Gate::Red,
            ("open", _) => facts.gate = Gate::NotScored,
            ("as-a-whole", _) => has_case = false,
            ("some-cases", _) => facts.is_selective = true,
            ("model", name) => facts.agent.model = Some(name.to_owned()),
            ("effort", level) => facts.agent.reasoning_effort = Some(level.to_owned()),
            ("line", line) => facts.agent.command_digest = Some(command_digest(line)),
            ("runs", count) => facts.rules.runs = count.parse().unwrap(),
            ("confirm", count) => facts.rules.confirm = count.parse().unwrap(),
            ("scored", count) => scored = count.parse().ok(),
            ("floor", rate) => floor = rate.parse().unwrap(),
            ("threshold", rate) => facts.rules.threshold = rate.parse().unwrap(),
            ("flaky", rate) => facts.rules.max_flaky_rate = rate.parse().ok(),
            ("lift", points) => facts.rules.min_lift = points.parse().ok(),
            ("reused", at) => facts.oldest_reused = Some(second(at.parse().unwrap())),
            (harness, _) => facts.agent.harness = serde_json::from_value(harness.into()).unwrap(),
        }
    }
    if facts.gate == Gate::Red && has_case {
        facts.failed.insert("a".to_owned(), floor);
    }
    facts.tested = Some(Tested { trials: scored.unwrap_or(facts.rules.runs as usize), min_pass_rate: floor });
    facts
}

fn verdict(runs: &str, settings: &Settings, targets: &[Harness]) -> &'static str {
    let runs: Vec<RunFacts> = (1..).zip(runs.split(", ")).map(|(number, words)| run(number, words)).collect();
    let decision = decide(&runs, settings, targets);
    match (decision.reds.is_empty(), decision.greens.is_empty()) {
        (false, _) => "red",
        (true, true) => "no green",
        (true, false) => "green",
    }
}

#[test]
fn only_a_fresh_green_that_is_as_strict_clears_a_red() {
    for (runs, expected) in [
        ("open", "no green"),
        ("green, open", "green"),
        ("green, red some-cases", "red"),
        ("red, open", "red"),
        ("red, green", "green"),
        ("red, green, green reused=15", "green"),
        ("red, green, red", "red"),
        ("red, green reused=5", "red"),
        ("red runs=5, green", "red"),
        ("red runs=5, red, green", "red"),
        ("red runs=5, green runs=5", "green"),
        ("red runs=5, green runs=9 scored=5", "green"),
        ("red runs=5, green runs=5 scored=4", "red"),
        ("red runs=5, green confirm=4 scored=5", "red"),
        ("red confirm=4, green confirm=4", "green"),
        ("red confirm=4, green", "green"),
        ("red, green confirm=4", "red"),
        ("red confirm=2, green confirm=4", "red"),
        ("red, green scored=0", "red"),
        ("red floor=0.9, green floor=0.8", "red"),
        ("red floor=0.5 threshold=0.5, green", "green"),
        ("red as-a-whole, green threshold=0.8", "red"),
        ("red as-a-whole flaky=0.1, green", "red"),
        ("red as-a-whole flaky=0.1, green flaky=0.1", "green"),
        ("red as-a-whole lift=0.2, green lift=0.1", "red"),
        ("red as-a-whole lift=0.2, green lift=0.3", "green"),
        // A fresh run was interrupted, and the next run continued it.
        ("red, open, green reused=15", "green"),
        ("red, open, green reused=5", "red"),
        ("red, open some-cases, green reused=15", "red"),
        ("red, open some-cases, open, green reused=25", "green"),
        ("red, green command", "red"),
        ("red, green codex", "red"),
        ("red model=haiku, green model=opus", "red"),
        ("red effort=low, green effort=high", "red"),
        ("red command line=real, green command line=stub", "red"),
        ("red command, green command line=any", "green"),
        ("red script, green", "green"),
        ("green, red script, green reused=5", "red"),
    ] {
        assert_eq!(verdict(runs, &Settings::default(), &[]), expected, "{runs}");
    }
}

#[test]
fn the_settings_say_which_agent_counts() {
    let model = |name: &str| Settings { model: Some(name.to_owned()), ..Settings::default() };
    let harness = |harness| Settings { harness: Some(harness), ..Settings::default() };
    let command = Settings { command: Some("real".to_owned()), ..harness(Harness::Command) };
    let claude = [Harness::Claude];
    for (runs, settings, targets, expected) in [
        ("green model=opus", model("haiku"), &[][..], "no green"),
        ("green", model("haiku"), &[], "no green"),
        ("red model=haiku, green model=opus", model("haiku"), &[], "red"),
        ("red model=haiku, green model=opus", model("opus"), &claude, "green"),
        ("green codex", harness(Harness::Claude), &[], "no green"),
        ("green codex", harness(Harness::Auto), &[], "green"),
        ("red, green codex", harness(Harness::Codex), &[], "green"),
        ("red, green codex", harness(Harness::Codex), &claude, "red"),
        ("red, green reused=5, green codex", harness(Harness::Codex), &claude, "red"),
        ("red, green, green codex", harness(Harness::Codex), &claude, "green"),
        ("green, red script", harness(Harness::Claude), &[], "red"),
        ("green command line=stub", command.clone(), &[], "no green"),
        ("green command line=real", command, &[], "green"),
    ] {
        assert_eq!(verdict(runs, &settings, targets), expected, "{runs} under {settings:?}");
    }
}
