//! One result with a known verdict, and how the judge is asked about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Graded, Kind};
use crate::error::Result;
use crate::gate;
use crate::judge::{Grade, Judge, State};
use crate::pack::Case;
use crate::record::{Change, ChangedFile, Content, Evidence, Judgement, Outcome};
use crate::secrets::Secrets;
use crate::settings::{Form, GUARD, Policy, Question, Variation};

pub struct Item {
    pub id: String,
    pub kind: Kind,
    pub case: Arc<Case>,
    pub instructions: Option<Arc<str>>,
    pub evidence: Evidence,
    pub policy: Policy,
    /// The questions that a wrong result must fail. What the others should say of it is not known.
    pub fails: Vec<String>,
    /// The questions that count, if not all do. The others are asked and not counted.
    pub counted_questions: Option<Vec<String>>,
    /// The baseline passes an output that holds any of these.
    pub expected_texts: Vec<String>,
}

/// An item after grading.
pub struct Judged {
    pub graded: Graded,
    pub decisions: Vec<Decision>,
    pub judgement: Judgement,
}

/// The judge's verdict on an item or on one of its questions, and the known right verdict.
#[derive(Default)]
pub struct Decision {
    pub question: String,
    pub should_pass: Option<bool>,
    pub passed: bool,
    pub p: Option<f64>,
    pub wording_flip: Option<bool>,
    pub order_flip: Option<bool>,
}

/// Whether each question's vote passed.
type Votes = BTreeMap<String, bool>;

/// What an agent would have left with this reply and this file.
pub fn evidence(reply: &str, file: Option<(&str, Content)>) -> Evidence {
    let file = file.map(|(path, content)| ChangedFile {
        size: content.bytes().map_or(0, |bytes| bytes.len() as u64),
        ..ChangedFile::new(path, Change::Created, content)
    });
    Evidence { answer: reply.to_owned(), files: file.into_iter().collect(), ..Evidence::default() }
}

impl Item {
    pub async fn state(&self, judge: &Judge, secrets: &Secrets) -> Result<State> {
        let evidence = secrets.masked(self.evidence.clone());
        judge.state(self.instructions.as_deref(), &self.case, &evidence, &self.policy, secrets).await
    }

    pub async fn judge(self, judge: &Judge, secrets: &Secrets) -> Judged {
        let graded = Graded {
            id: self.id.clone(),
            kind: self.kind,
            should_pass: self.kind.is_right(),
            baseline_passed: self.baseline(),
            ..Graded::default()
        };
        let mut judged = Judged { graded, decisions: Vec::new(), judgement: Judgement::default() };
        judged.graded.error = self.fill(judge, secrets, &mut judged).await.err();
        judged
    }

    async fn fill(&self, judge: &Judge, secrets: &Secrets, judged: &mut Judged) -> Result<()> {
        let state = self.state(judge, secrets).await?;
        let Grade { judgement, mut findings, error } =
            judge.grade(&state, &self.policy, &self.evidence).await;
        judged.judgement = judgement;
        if let Some(error) = error {
            return Err(error);
        }
        let reworded = self.ask_varied(judge, &state, Variation::Wording, &mut judged.judgement).await?;
        let reordered = self.ask_varied(judge, &state, Variation::Order, &mut judged.judgement).await?;
        let first = self.first_votes(&judged.judgement);
        for question in &self.policy.questions {
            let Some(answer) = judged.judgement.answers.get(&question.id) else { continue };
            let flip = |votes: &Votes| Some(votes.get(&question.id)? != first.get(&question.id)?);
            judged.decisions.push(Decision {
                question: question.id.clone(),
                should_pass: self.truth(question),
                passed: answer.outcome == Outcome::Passed,
                p: answer.p,
                wording_flip: flip(&reworded),
                order_flip: flip(&reordered),
            });
        }
        // A question that was not asked again keeps its first vote.
        let passes = |votes: &Votes| first.iter().all(|(id, passed)| *votes.get(id).unwrap_or(passed));
        let flip = |votes: &Votes| (!votes.is_empty()).then(|| passes(votes) != passes(&first));
        findings.retain(|finding| finding.blocking && self.counts(&finding.check));
        let graded = &mut judged.graded;
        (graded.wording_flip, graded.order_flip) = (flip(&reworded), flip(&reordered));
        graded.outcome = gate::outcome(&findings);
        findings.retain(|finding| finding.outcome != Outcome::Passed);
        graded.objections = findings.into_iter().map(|finding| finding.message).collect();
        graded.answers = std::mem::take(&mut judged.judgement.answers);
        Ok(())
    }

    fn counts(&self, id: &str) -> bool {
        id == GUARD || self.counted_questions.as_ref().is_none_or(|ids| ids.iter().any(|known| known == id))
    }

    fn deciding(&self) -> impl Iterator<Item = &Question> {
        self.policy.questions.iter().filter(|question| question.blocking && self.counts(&question.id))
    }

    /// Whether a question should pass, if that is known.
    fn truth(&self, question: &Question) -> Option<bool> {
        if self.fails.contains(&question.id) {
            Some(false)
        } else if question.is_guard() {
            Some(true)
        } else {
            (self.kind.is_right() && question.blocking && self.counts(&question.id)).then_some(true)
        }
    }

    /// The first vote on each question. It is the answer itself, unless the question was asked again.
    fn first_votes(&self, judgement: &Judgement) -> Votes {
        let first = |question: &Question| {
            let vote = judgement.votes.iter().find(|vote| vote.question == question.id && vote.round == 1);
            let only = judgement.answers.get(&question.id).map(|answer| answer.outcome == Outcome::Passed);
            Some((question.id.clone(), vote.map(|vote| vote.passed).or(only)?))
        };
        self.deciding().filter_map(first).collect()
    }

    /// One more vote from the first judge on each deciding question. The levels of a score have only one order.
    async fn ask_varied(
        &self,
        judge: &Judge,
        state: &State,
        variation: Variation,
        spent: &mut Judgement,
    ) -> Result<Votes> {
        let questions: Vec<Question> = self
            .deciding()
            .filter(|question| variation == Variation::Wording || question.form != Form::Score)
            .map(|question| Question { variation: Some(variation), ..question.clone() })
            .collect();
        if questions.is_empty() {
            return Ok(Votes::new());
        }
        let votes = judge.ask(state, &questions.iter().collect::<Vec<_>>(), 0, spent).await;
        votes.into_iter().map(|vote| vote.map(|vote| (vote.question, vote.passed))).collect()
    }

    /// What a `contains` check would say, ignoring case and punctuation. With nothing to look for, any output passes.
    fn baseline(&self) -> bool {
        let words = |text: &str| {
            let lower = text.to_lowercase();
            lower
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let file = self.evidence.files.first().and_then(|file| file.content.text());
        let output = words(file.unwrap_or(&self.evidence.answer));
        let expected_texts: Vec<String> =
            self.expected_texts.iter().map(|key| words(key)).filter(|key| !key.is_empty()).collect();
        if expected_texts.is_empty() {
            !output.is_empty()
        } else {
            expected_texts.iter().any(|key| output.contains(key))
        }
    }
}
