//! When a question is asked again, and how its votes are counted.

use super::MAX_ROUNDS;
use crate::record::{Answer, Outcome, Vote};
use crate::settings::{OnUnsure, Policy, Question};
use crate::stats;

fn is_sure(vote: &Vote, policy: &Policy) -> bool {
    vote.confidence.is_none_or(|confidence| confidence >= policy.min_confidence)
}

/// A probability of exactly 0.5 is no answer, unless the question has its own threshold.
pub fn abstains(question: &Question, vote: &Vote) -> bool {
    question.needs_majority() && vote.p == Some(0.5)
}

fn side<'a>(question: &Question, votes: &'a [Vote], passed: bool) -> impl Iterator<Item = &'a Vote> {
    votes.iter().filter(move |vote| vote.passed == passed && !abstains(question, vote))
}

/// Whether another vote is needed. One answer without probabilities from an uncalibrated judge is never
/// enough.
pub fn is_open(question: &Question, votes: &[Vote], policy: &Policy, uncalibrated: bool) -> bool {
    let Some(first) = votes.first() else { return true };
    let lead = side(question, votes, true).count().abs_diff(side(question, votes, false).count());
    let doubted = !is_sure(first, policy) || (uncalibrated && first.p.is_none());
    question.blocking && doubted && lead <= MAX_ROUNDS - votes.len()
}

/// The majority wins, and the mean probability breaks a tie. The call stays unsure unless the
/// winning side has more confident votes than the other.
pub fn count(question: &Question, votes: &[Vote], policy: &Policy) -> Option<Answer> {
    let side = |passed: bool| side(question, votes, passed);
    let p = stats::mean(votes.iter().filter_map(|vote| vote.p));
    // A vote without probabilities leans toward its side as far as its confidence says.
    let leaning = |vote: &Vote| {
        vote.p.unwrap_or(0.5 + vote.confidence.unwrap_or(1.0) * if vote.passed { 0.5 } else { -0.5 })
    };
    let passed = match side(true).count().cmp(&side(false).count()) {
        std::cmp::Ordering::Equal => round(stats::mean(votes.iter().map(leaning))?) >= question.threshold,
        order => order.is_gt(),
    };
    let sure = |passed| side(passed).filter(|vote| is_sure(vote, policy)).count();
    let unsure = question.blocking && sure(passed) <= sure(!passed);
    let strongest =
        side(passed).max_by(|a, b| a.confidence.unwrap_or(0.0).total_cmp(&b.confidence.unwrap_or(0.0)));
    let undecided = strongest.is_none();
    let strongest = strongest.or(votes.first())?;
    let by_majority = if undecided { Outcome::NotScored } else { Outcome::of(passed) };
    let outcome = match policy.on_unsure {
        OnUnsure::Fail if unsure => Outcome::Failed,
        OnUnsure::NotScored if unsure => Outcome::NotScored,
        OnUnsure::Majority | OnUnsure::Fail | OnUnsure::NotScored => by_majority,
    };
    Some(Answer {
        label: question.label.clone(),
        outcome,
        choice: strongest.choice.clone(),
        probabilities: strongest.probabilities.clone(),
        p: p.map(round),
        confidence: p.map(confidence).or(strongest.confidence),
        close_call: votes.len() > 1 && sure(passed) < votes.len(),
        unsure,
    })
}

pub fn confidence(p: f64) -> f64 {
    round((2.0 * p - 1.0).abs())
}

/// Drops the noise of floating point, so that 0.75 gives a confidence of exactly 0.5.
pub fn round(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A vote for each probability of yes.
    fn votes(probabilities: &[f64]) -> Vec<Vote> {
        let vote = |p: &f64| Vote {
            question: "q".to_owned(),
            round: 1,
            judge: String::new(),
            passed: *p > 0.5,
            choice: String::new(),
            probabilities: std::collections::BTreeMap::new(),
            p: Some(*p),
            confidence: Some(confidence(*p)),
        };
        probabilities.iter().map(vote).collect()
    }

    fn policy(on_unsure: OnUnsure) -> Policy {
        Policy { questions: Vec::new(), min_confidence: 0.5, on_unsure, guard_warns: false }
    }

    fn question() -> Question {
        Question { blocking: true, ..Question::yes_no("q", "Is it right?") }
    }

    #[test]
    fn an_unsure_question_is_asked_until_the_majority_is_settled() {
        for (probabilities, expected) in [
            (&[][..], true),
            (&[0.75], false),
            (&[0.6], true),
            (&[0.6, 0.9], true),
            (&[0.6, 0.9, 0.9], false),
            (&[0.6, 0.1, 0.9], true),
        ] {
            let is_open = is_open(&question(), &votes(probabilities), &policy(OnUnsure::Majority), false);
            assert_eq!(is_open, expected, "{probabilities:?}");
        }
    }

    #[test]
    fn the_majority_decides_unless_it_is_unsure() {
        for (probabilities, on_unsure, expected) in [
            (&[0.9][..], OnUnsure::Fail, Outcome::Passed),
            (&[0.1], OnUnsure::NotScored, Outcome::Failed),
            (&[0.6, 0.6, 0.6], OnUnsure::Majority, Outcome::Passed),
            (&[0.6, 0.6, 0.6], OnUnsure::Fail, Outcome::Failed),
            (&[0.6, 0.6, 0.6], OnUnsure::NotScored, Outcome::NotScored),
            (&[0.6, 0.6, 0.1, 0.1], OnUnsure::Majority, Outcome::Failed),
            (&[0.5, 0.5, 0.5, 0.5], OnUnsure::Majority, Outcome::NotScored),
        ] {
            let answer = count(&question(), &votes(probabilities), &policy(on_unsure)).unwrap();
            assert_eq!(answer.outcome, expected, "{probabilities:?}");
        }
    }
}
