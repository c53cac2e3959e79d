//! The user's side of a conversation: the written turns, and then the simulated user.

use super::arm::Arm;
use super::obstacles::{Obstacle, ObstacleKind};
use super::simulated_user::UserModel;
use super::trial::RunningTrial;
use crate::agent::{Agent, EndedTurn, Pending, Reply, User};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::Case;
use crate::record::{Evidence, Paid, TurnState};
use crate::workspace::TrialFiles;

/// The user in one attempt of the agent.
pub(super) struct UserSide<'a> {
    pub trial: &'a RunningTrial<'a>,
    pub agent: &'a Agent,
    pub files: &'a mut TrialFiles,
    /// What the simulated user has used.
    pub paid: Paid,
}

impl User for UserSide<'_> {
    fn reply<'a>(&'a mut self, turn: EndedTurn<'a>) -> Pending<'a, Option<Reply>> {
        Box::pin(self.next_reply(turn))
    }
}

impl UserSide<'_> {
    async fn next_reply(&mut self, turn: EndedTurn<'_>) -> Result<Option<Reply>> {
        let case = self.trial.input.case;
        let (done, written) = (turn.evidence.turns.len(), case.prompts().count());
        let most = case.user.as_ref().map_or(written, |user| user.max_turns as usize);
        if done >= most {
            return Ok(None);
        }
        // Every written turn is recorded, so that a check can be added to it without a new run of the agent.
        let state = if done <= written { Some(self.record(&turn).await) } else { None };
        if let Some(prompt) = case.prompts().nth(done) {
            return Ok(Some(Reply { prompt: prompt.to_owned(), simulated: false, state }));
        }
        let prompt = self.simulate(turn.evidence).await?;
        Ok(prompt.map(|prompt| Reply { prompt, simulated: true, state }))
    }

    async fn record(&mut self, turn: &EndedTurn<'_>) -> TurnState {
        let secrets = self.trial.secrets;
        let files = self.files.end_turn(turn.workspace);
        let mut evidence = turn.evidence.clone();
        files.list_changed(None, secrets, &mut evidence).await;
        files.keep_turn(turn.workspace, secrets, !secrets.masked(evidence.clone()).masked);
        let limits = self.trial.find_limits(self.agent, &evidence, turn.observed, &files);
        let Evidence { trigger, neighbours, files, files_cut, tool_calls, .. } = evidence;
        let unfinished_calls = (0..tool_calls.len()).filter(|at| tool_calls[*at].ok.is_none()).collect();
        TurnState { trigger, neighbours, limits, files, files_cut, unfinished_calls }
    }

    async fn simulate(&mut self, evidence: Evidence) -> Result<Option<String>> {
        let RunningTrial { task, context, input, secrets, .. } = self.trial;
        let (Some(user), Some(model)) = (&input.case.user, task.arm.user_model(input.case)) else {
            return Err(Error::bug("no model was chosen to play the user"));
        };
        let evidence = secrets.masked(evidence);
        let Some((reply, usage)) =
            context.halt.run_until_cancelled(model.reply(user, &evidence, secrets)).await
        else {
            return Err(Error::new(ErrorKind::Cancelled, "the trial was stopped before it finished"));
        };
        self.paid = self.paid.plus(Paid::of(usage));
        reply
    }
}

impl Arm {
    /// `None` for a case with no simulated user, and where no model can play one.
    pub fn user_model(&self, case: &Case) -> Option<&UserModel> {
        case.user.as_ref()?;
        self.user_model.as_ref()?.as_deref().ok()
    }
}

pub fn one_turn_only(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if !case.is_conversation() || !arm.starts_agent() || arm.harness.holds_conversations() {
        return None;
    }
    let message = format!("the {} harness cannot continue after the first turn", arm.harness.name());
    let hint = "run this case with an agent that supports conversations, such as `--harness claude`";
    Some(Obstacle::unavailable(ObstacleKind::OneTurnOnly, message, hint))
}

pub fn no_user_model(arm: &Arm, case: &Case) -> Option<Obstacle> {
    case.user.as_ref()?;
    let error = arm.user_model.clone()?.err()?;
    Some(Obstacle { kind: ObstacleKind::NoUserModel, error })
}
