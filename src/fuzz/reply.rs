//! A judge's reply, as the decision, chat and agent protocols read it.
//!
//! A vote must be on the question that was asked and name an offered option. Its probabilities are between
//! 0 and 1, and they decide whether it passes.

use std::sync::LazyLock;

use serde_json::Value;

use crate::config::{JudgeChoice, JudgeRole, Origin, Provider};
use crate::judge::ballot::Ballot;
use crate::judge::{Reply, State, chat};
use crate::record::{Usage, Vote};
use crate::settings::{Choice, Form, Question};

static PROVIDER: LazyLock<Provider> = LazyLock::new(|| {
    let choice: JudgeChoice = serde_json::from_str(r#"{"provider": "jev"}"#).unwrap();
    Provider::new(&choice, JudgeRole::First, Origin::Variable(String::new())).unwrap()
});

/// The questions that the samples answer.
fn questions() -> [Question; 3] {
    let question = |id, form, options: [(&str, bool); 3]| {
        let options =
            options.map(|(value, pass)| Choice { value: value.to_owned(), description: None, pass });
        Question { form, options: options.into(), ..Question::yes_no(id, "") }
    };
    [
        Question::yes_no("grounded", ""),
        question("outcome", Form::Choice, [("complete", true), ("partial", false), ("not_done", false)]),
        question("quality", Form::Score, [("Unusable", false), ("Usable", false), ("Ready", true)]),
    ]
}

pub fn check(bytes: &[u8]) {
    let (questions, text) = (questions(), String::from_utf8_lossy(bytes));
    let body: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let decision = Reply::new(body.clone(), &PROVIDER, &State::default()).ok();
    let asked = questions.each_ref();
    let ballot = Ballot::new(&State::default(), &asked, 0);
    let chat = chat::read(&body, &ballot).ok();
    let agent = ballot.answers(&text).ok().map(|answers| Reply::by_name(answers, None, Usage::default()));
    for reply in [&decision, &chat, &agent].into_iter().flatten() {
        assert!(reply.usage().cost_usd.is_none_or(|cost| cost.is_finite() && cost >= 0.0));
        for (position, question) in questions.iter().enumerate() {
            reply.vote(position, question).iter().for_each(|vote| check_vote(vote, question));
            // Only an answer without a name goes by its position.
            let unasked = Question { id: format!("not in {text}"), ..question.clone() };
            let listed = &body.get("result").unwrap_or(&body)["answers"][position];
            assert!(
                reply.vote(position, &unasked).is_err() || (listed.is_object() && listed["name"].is_null())
            );
        }
    }
}

fn check_vote(vote: &Vote, question: &Question) {
    let chosen = question.options.iter().find(|option| option.value == vote.choice).unwrap();
    assert_eq!(vote.question, question.id);
    assert!(vote.p.iter().chain(&vote.confidence).all(|share| (0.0..=1.0).contains(share)), "{vote:?}");
    assert!(vote.probabilities.values().all(|chance| chance.is_finite() && *chance >= 0.0), "{vote:?}");
    let Some(p) = vote.p else { return assert_eq!(vote.passed, chosen.pass, "{vote:?}") };
    let passing = question.options.iter().filter(|option| option.pass);
    let passing: f64 = passing.map(|option| vote.probabilities[&option.value]).sum();
    assert!((passing - p).abs() < 0.08 && vote.passed == (p > 0.5), "{vote:?}");
}
