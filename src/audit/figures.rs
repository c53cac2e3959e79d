//! Compares a judge's decisions with the known verdicts.

use super::item::{Decision, Judged};
use super::result::{Bin, Calibration, QuestionFigures};
use super::{Audit, Figures, Graded, Share};
use crate::record::{Outcome, Usage};
use crate::stats;

/// The edges between the bins of calibration.
const EDGES: [f64; 4] = [0.2, 0.4, 0.6, 0.8];

/// An audit with its figures and items, and no verdict yet.
pub fn measure(judged: Vec<Judged>) -> Audit {
    let decisions: Vec<&Decision> = judged.iter().flat_map(|item| &item.decisions).collect();
    let mut by_question: Vec<(&str, Vec<&Decision>)> = Vec::new();
    for decision in &decisions {
        // `assertion_1` is a different assertion in every case, so all assertions are counted together.
        let id = if decision.question.starts_with("assertion_") { "assertions" } else { &decision.question };
        match by_question.iter_mut().find(|(known, _)| *known == id) {
            Some((_, own)) => own.push(decision),
            None => by_question.push((id, vec![decision])),
        }
    }
    let questions = by_question
        .into_iter()
        .map(|(id, decisions)| QuestionFigures { id: id.to_owned(), figures: figures(&decisions) })
        .filter(|question| question.figures.agreement.of + question.figures.wording_flips.of > 0);
    let of_items = |decision: fn(&Graded) -> Decision| {
        let answered = judged.iter().map(|item| &item.graded).filter(|item| item.error.is_none());
        let decisions: Vec<Decision> =
            answered.map(|item| Decision { should_pass: Some(item.should_pass), ..decision(item) }).collect();
        figures(&decisions.iter().collect::<Vec<_>>())
    };
    let overall = of_items(|item| Decision {
        passed: item.outcome == Outcome::Passed,
        wording_flip: item.wording_flip,
        order_flip: item.order_flip,
        ..Decision::default()
    });
    Audit {
        overall: Figures { calibration: calibration(&decisions), ..overall },
        baseline: of_items(|item| Decision { passed: item.baseline_passed, ..Decision::default() }),
        questions: questions.collect(),
        model: judged.iter().find_map(|item| item.judgement.model.clone()),
        usage: judged.iter().map(|item| item.judgement.usage).fold(Usage::default(), Usage::plus),
        items: judged.into_iter().map(|item| item.graded).collect(),
        ..Audit::default()
    }
}

fn figures(decisions: &[&Decision]) -> Figures {
    let share = |holds: fn(&Decision) -> Option<bool>| {
        let known = || decisions.iter().filter_map(|decision| holds(decision));
        Share::new(known().filter(|holds| *holds).count(), known().count())
    };
    Figures {
        false_passes: share(|decision| (!decision.should_pass?).then_some(decision.passed)),
        false_fails: share(|decision| decision.should_pass?.then_some(!decision.passed)),
        agreement: share(|decision| Some(decision.should_pass? == decision.passed)),
        wording_flips: share(|decision| decision.wording_flip),
        order_flips: share(|decision| decision.order_flip),
        calibration: calibration(decisions),
    }
}

fn calibration(decisions: &[&Decision]) -> Option<Calibration> {
    let pairs: Vec<(f64, f64)> = decisions
        .iter()
        .filter_map(|decision| Some((decision.p?, f64::from(u8::from(decision.should_pass?)))))
        .collect();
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
        let decisions = [(1.0, true), (0.8, false), (0.1, false), (0.1, false)].map(|(p, truth)| Decision {
            p: Some(p),
            should_pass: Some(truth),
            ..Decision::default()
        });
        let found = calibration(&decisions.each_ref()).unwrap();
        assert!((found.brier - (0.64 + 0.01 + 0.01) / 4.0).abs() < 1e-12);
        assert!((found.error - (2.0 * 0.4 + 2.0 * 0.1) / 4.0).abs() < 1e-12);
        assert_eq!(found.bins.len(), 2);
        assert!(calibration(&[&Decision::default()]).is_none());
    }
}
