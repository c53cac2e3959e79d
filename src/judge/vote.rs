//! When a question is asked again, and how its votes are counted.

use super::MAX_ROUNDS;
use crate::record::{Answer, Outcome, Vote};
use crate::settings::{OnUnsure, Policy, Question};
use crate::stats;

fn is_sure(vote: &Vote, policy: &Policy) -> bool {
    vote.confidence.is_none_or(|confidence| confidence >= policy.min_confidence)
}

/// An even chance is no answer, unless the question sets a bar of its own.
pub fn abstains(question: &Question, vote: &Vote) -> bool {
    question.needs_majority() && vote.p == Some(0.5)
}

fn side<'a>(question: &Question, votes: &'a [Vote], passed: bool) -> impl Iterator<Item = &'a Vote> {
    votes.iter().filter(move |vote| vote.passed == passed && !abstains(question, vote))
}

/// Whether another vote is needed. An uncalibrated judge's bare word is never enough.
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
    Some(Answer {
        label: question.label.clone(),
        outcome: match policy.on_unsure {
            OnUnsure::Fail if unsure => Outcome::Failed,
            OnUnsure::NotScored if unsure => Outcome::NotScored,
            _ if undecided => Outcome::NotScored,
            _ => Outcome::of(passed),
        },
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
