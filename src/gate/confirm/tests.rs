use proptest::prelude::*;

use super::*;
use crate::gate::{CaseRule, decide, odds, task_outcome};
use crate::record::{Gate, Rules, Trial};

const RULES: Rules =
    Rules { runs: 1, confirm: 4, threshold: 1.0, max_flaky_rate: None, baseline: false, min_lift: None };

/// Runs a case as the scheduler does. `next` gives the outcome of each trial.
fn play(rule: CaseRule, mut next: impl FnMut() -> Outcome) -> CaseResult {
    let mut task =
        CaseResult { min_pass_rate: rule.floor, confirmation: rule.confirmation, ..CaseResult::default() };
    while task.trials.is_empty() || needs_another_trial(&task) {
        task.trials.push(Trial { outcome: next(), ..Trial::default() });
    }
    task
}

/// One letter a trial: `p` passed, `f` failed, `u` not scored, `s` skipped.
fn play_letters(rule: CaseRule, letters: &str) -> CaseResult {
    let mut letters = letters.chars();
    play(rule, || match letters.next().expect("it asked for one trial too many") {
        'p' => Outcome::Passed,
        'f' => Outcome::Failed,
        's' => Outcome::Skipped,
        _ => Outcome::NotScored,
    })
}

fn rule(own_floor: Option<f64>) -> CaseRule {
    CaseRule { floor: own_floor.unwrap_or(1.0), confirmation: confirmation(4, own_floor) }
}

#[test]
fn a_case_stops_as_soon_as_more_trials_cannot_help() {
    for (letters, own_floor, expected) in [
        ("p", None, Outcome::Passed),
        ("fff", None, Outcome::Failed),
        ("fppp", None, Outcome::Passed),
        ("ffppp", None, Outcome::Passed),
        ("fppff", None, Outcome::Failed),
        ("u", None, Outcome::NotScored),
        ("fuppp", None, Outcome::Passed),
        ("fuff", None, Outcome::Failed),
        ("fuppf", None, Outcome::NotScored),
        ("fuuu", None, Outcome::NotScored),
        ("s", None, Outcome::Skipped),
        ("fsss", None, Outcome::Skipped),
        ("fsff", None, Outcome::Failed),
        ("f", Some(1.0), Outcome::Failed),
        ("fpf", Some(0.8), Outcome::Failed),
        ("fpppp", Some(0.8), Outcome::Passed),
        ("fppff", Some(0.2), Outcome::Failed),
    ] {
        let task = play_letters(rule(own_floor), letters);
        assert_eq!((task.trials.len(), task_outcome(&task)), (letters.len(), expected), "{letters}");
    }
}

#[test]
fn a_result_that_lacks_its_extra_trials_is_not_scored() {
    let mut task = play_letters(rule(None), "fppp");
    while task.trials.len() > 1 {
        task.trials.pop();
        assert_eq!(task_outcome(&task), Outcome::NotScored);
    }
}

/// The share of red runs, and the trials that a case takes, over 20,000 seeded runs of a pack.
fn simulate(cases: usize, rules: Rules, reliability: f64) -> (f64, f64) {
    const ROUNDS: usize = 20_000;
    let mut share = crate::seeded_shares();
    let mut draw = || Outcome::of(share() < reliability);
    let rule = CaseRule { floor: 1.0, confirmation: confirmation(rules.confirm, None) };
    let (mut reds, mut trials) = (0, 0);
    for _ in 0..ROUNDS {
        let tasks: Vec<CaseResult> = (0..cases).map(|_| play(rule, &mut draw)).collect();
        let (gate, _) = decide(&tasks, rules);
        assert_ne!(gate, Gate::NotScored);
        reds += usize::from(gate == Gate::Red);
        trials += tasks.iter().map(|task| task.trials.len()).sum::<usize>();
    }
    (reds as f64 / ROUNDS as f64, trials as f64 / (ROUNDS * cases) as f64)
}

#[test]
fn the_documented_figures_hold_in_a_simulation() {
    let assert_near = |found: f64, expected: f64, margin: f64| {
        assert!((found - expected).abs() <= margin, "{found} is not {expected}");
    };
    assert_near(simulate(20, Rules::default(), 0.95).0, 0.64, 0.012);
    let (reds, trials) = simulate(20, RULES, 0.95);
    assert_near(reds, 0.014, 0.003);
    assert_near(trials, 1.16, 0.007);
    assert_near(1.0 - simulate(6, RULES, 0.5).0, 0.08, 0.006);
    assert_eq!(simulate(1, RULES, 0.0), (1.0, 3.0));

    assert_near(odds::chance_of_red(&[rule(None); 20], RULES, 0.95), 0.014, 0.0005);
    assert_near(odds::chance_of_red(&[rule(None); 6], RULES, 0.5), 0.92, 0.0005);
    assert_near(odds::chances_to_run(rule(None), RULES, 0.95).iter().sum(), 1.16, 0.005);
}

fn any_rule() -> impl Strategy<Value = CaseRule> {
    prop::sample::select(vec![None, Some(0.0), Some(0.8), Some(1.0)]).prop_map(rule)
}

fn any_rules() -> impl Strategy<Value = Rules> {
    let share = || prop::sample::select(vec![0.0, 0.5, 1.0]);
    (share(), prop::option::of(share())).prop_map(|(threshold, max_flaky_rate)| Rules {
        threshold,
        max_flaky_rate,
        ..RULES
    })
}

/// Five trials, of which the bits of `passes` say which pass.
fn letters(passes: u32) -> String {
    (0..5).map(|at| if (passes >> at) & 1 == 1 { 'p' } else { 'f' }).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_verdict_holds_however_the_unscored_trials_would_have_gone(
        cases in prop::collection::vec((any_rule(), "[pffu][ppfu]{4}", 0..32_u32), 1..4),
        threshold in prop::sample::select(vec![0.5, 1.0]),
    ) {
        let rules = Rules { threshold, ..RULES };
        let (mut seen, mut whole) = (Vec::new(), Vec::new());
        for (rule, known, hidden) in cases {
            let filled: String = known.chars().zip(letters(hidden).chars())
                .map(|(known, hidden)| if known == 'u' { hidden } else { known })
                .collect();
            seen.push(play_letters(rule, &known));
            whole.push(play_letters(rule, &filled));
        }
        let (verdict, actual) = (decide(&seen, rules).0, decide(&whole, rules).0);
        prop_assert!(actual != Gate::NotScored && (verdict == actual || verdict == Gate::NotScored));
    }

    #[test]
    fn the_chance_of_red_is_the_weight_of_the_red_outcomes(
        first in any_rule(),
        second in any_rule(),
        rules in any_rules(),
    ) {
        let endings = |rule: CaseRule| (0..32_u32).map(move |passes| {
            let weight: f64 = letters(passes).chars().map(|trial| if trial == 'p' { 0.7 } else { 0.3 }).product();
            (play_letters(rule, &letters(passes)), weight)
        });
        let seconds: Vec<_> = endings(second).collect();
        let mut red = 0.0;
        for (one, weight) in endings(first) {
            for (other, other_weight) in &seconds {
                if decide(&[one.clone(), other.clone()], rules).0 == Gate::Red {
                    red += weight * other_weight;
                }
            }
        }
        prop_assert!((red - odds::chance_of_red(&[first, second], rules, 0.7)).abs() < 1e-9);
    }
}
