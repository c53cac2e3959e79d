//! Counts a judge's calls against the truth.

use super::item::{Call, Judged};
use super::result::{Bin, Calibration, QuestionFigures};
use super::{Audit, Figures, Graded, Share};
use crate::record::{Outcome, Usage};
use crate::stats;

/// The edges between the bins of calibration.
const EDGES: [f64; 4] = [0.2, 0.4, 0.6, 0.8];

/// An audit with its figures and items, and no verdict yet.
pub fn measure(judged: Vec<Judged>) -> Audit {
    let calls: Vec<&Call> = judged.iter().flat_map(|item| &item.calls).collect();
    let mut by_question: Vec<(&str, Vec<&Call>)> = Vec::new();
    for call in &calls {
        // `assertion_1` is another statement in every case.
        let id = if call.question.starts_with("assertion_") { "assertions" } else { &call.question };
        match by_question.iter_mut().find(|(known, _)| *known == id) {
            Some((_, own)) => own.push(call),
            None => by_question.push((id, vec![call])),
        }
    }
    let questions = by_question
        .into_iter()
        .map(|(id, calls)| QuestionFigures { id: id.to_owned(), figures: figures(&calls) })
        .filter(|question| question.figures.agreement.of + question.figures.wording_flips.of > 0);
    let of_items = |call: fn(&Graded) -> Call| {
        let answered = judged.iter().map(|item| &item.graded).filter(|item| item.error.is_none());
        let calls: Vec<Call> =
            answered.map(|item| Call { should_pass: Some(item.should_pass), ..call(item) }).collect();
        figures(&calls.iter().collect::<Vec<_>>())
    };
    let overall = of_items(|item| Call {
        passed: item.outcome == Outcome::Passed,
        wording_flip: item.wording_flip,
        order_flip: item.order_flip,
        ..Call::default()
    });
    Audit {
        overall: Figures { calibration: calibration(&calls), ..overall },
        baseline: of_items(|item| Call { passed: item.baseline_passed, ..Call::default() }),
        questions: questions.collect(),
        model: judged.iter().find_map(|item| item.judgement.model.clone()),
        usage: judged.iter().map(|item| item.judgement.usage).fold(Usage::default(), Usage::plus),
        items: judged.into_iter().map(|item| item.graded).collect(),
        ..Audit::default()
    }
}

fn figures(calls: &[&Call]) -> Figures {
    let share = |holds: fn(&Call) -> Option<bool>| {
        let known = || calls.iter().filter_map(|call| holds(call));
        Share::new(known().filter(|holds| *holds).count(), known().count())
    };
    Figures {
        false_passes: share(|call| (!call.should_pass?).then_some(call.passed)),
        false_fails: share(|call| call.should_pass?.then_some(!call.passed)),
        agreement: share(|call| Some(call.should_pass? == call.passed)),
        wording_flips: share(|call| call.wording_flip),
        order_flips: share(|call| call.order_flip),
        calibration: calibration(calls),
    }
}

fn calibration(calls: &[&Call]) -> Option<Calibration> {
    let pairs: Vec<(f64, f64)> =
        calls.iter().filter_map(|call| Some((call.p?, f64::from(u8::from(call.should_pass?))))).collect();
    let brier = stats::mean(pairs.iter().map(|(p, truth)| (p - truth).powi(2)))?;
    let bin = |at: usize| {
        let own = || pairs.iter().filter(|(p, _)| EDGES.partition_point(|edge| edge <= p) == at);
        Some(Bin {
            answers: own().count(),
            mean_p: stats::mean(own().map(|(p, _)| *p))?,
            should_pass: stats::mean(own().map(|(_, truth)| *truth))?,
        })
    };
    let bins: Vec<Bin> = (0..=EDGES.len()).filter_map(bin).collect();
    let gaps: f64 = bins.iter().map(|bin| bin.answers as f64 * (bin.mean_p - bin.should_pass).abs()).sum();
    Some(Calibration { answers: pairs.len(), brier, error: gaps / pairs.len() as f64, bins })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calibration_matches_a_worked_example() {
        let calls = [(1.0, true), (0.8, false), (0.1, false), (0.1, false)].map(|(p, truth)| Call {
            p: Some(p),
            should_pass: Some(truth),
            ..Call::default()
        });
        let found = calibration(&calls.each_ref()).unwrap();
        assert!((found.brier - (0.64 + 0.01 + 0.01) / 4.0).abs() < 1e-12);
        assert!((found.error - (2.0 * 0.4 + 2.0 * 0.1) / 4.0).abs() < 1e-12);
        assert_eq!(found.bins.len(), 2);
        assert!(calibration(&[&Call::default()]).is_none());
    }
}
