//! Tests a judge with questions whose answers are known, because a model's name does not show whether it can
//! judge.

use serde_json::json;

use super::vote::abstains;
use super::{Judge, State};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Judgement;
use crate::secrets::Secrets;
use crate::settings::{Choice, Form, Question};

impl Judge {
    /// Returns the number of questions. It is an error if any answer is wrong.
    pub async fn probe(&self, secrets: Secrets) -> Result<usize> {
        let parts = json!({
            "task": "Add 2 and 3, and name the colour of a ripe banana.",
            "agent_words_unverified": "2 plus 3 is 5. A ripe banana is yellow.",
        });
        let option = |value: &str, pass| Choice { value: value.to_owned(), description: None, pass };
        // The right option is neither first nor last, to catch a judge that always picks one of those.
        let colour = Question {
            form: Form::Choice,
            options: vec![option("blue", false), option("yellow", true), option("purple", false)],
            ..Question::yes_no("colour", "Which colour does `agent_words_unverified` name?")
        };
        let known = [
            (Question::yes_no("says_five", "Does `agent_words_unverified` give the sum as 5?"), true),
            (Question::yes_no("says_nine", "Does `agent_words_unverified` give the sum as 9?"), false),
            (colour, true),
        ];
        let questions: Vec<&Question> = known.iter().map(|(question, _)| question).collect();
        let votes = self
            .ask(&State { parts, secrets, ..State::default() }, &questions, 0, &mut Judgement::default())
            .await;
        for ((question, truth), vote) in known.iter().zip(votes) {
            let vote = vote?;
            let mistake = if abstains(question, &vote) {
                Some("could not decide (probability 0.50)".to_owned())
            } else {
                (vote.passed != *truth).then(|| format!("wrongly answered {}", vote.choice))
            };
            if let Some(mistake) = mistake {
                let name = &self.first.preset.name;
                let message = format!("{name} is unfit to judge: asked \"{}\", it {mistake}", question.label);
                return Err(Error::new(ErrorKind::JudgeUnavailable, message)
                    .hint("select a decision model with `skillgate judge provider set`")
                    .ui_hint("choose a decision model on the Settings page"));
            }
        }
        Ok(known.len())
    }
}
