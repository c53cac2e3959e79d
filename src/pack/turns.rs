//! Reads the `turns` and the `user` of a case in evals/cases.yaml.

use super::cases_file::Reader;
use super::validation::non_blank;
use super::{Case, Check, CheckTarget, MAX_TURNS, Reads, SimulatedUser, Turn, written};
use crate::yaml::Spanned;

/// How many turns a simulated user may add, unless the case says otherwise.
const SIMULATED_TURNS: u32 = 5;

impl Reader<'_> {
    /// `case` has its `prompt` already, if one is written.
    pub(super) fn conversation(&mut self, written: &written::Case, pending: bool, case: &mut Case) {
        if let Some(turns) = &written.turns {
            let count = turns.len() + usize::from(!case.prompt.is_empty());
            if turns.is_empty() {
                let fix = "list what the user says, or remove it";
                self.source.error("turns", &turns.span, "`turns` is empty", fix);
            } else if count > MAX_TURNS as usize {
                let message = format!("this case has {count} turns, over the limit of {MAX_TURNS}");
                self.source.error("turns", &turns.span, message, "split it into shorter conversations");
            } else {
                for turn in turns.iter() {
                    let turn = self.turn(turn, pending, case);
                    case.add_turn(turn);
                }
            }
        }
        case.user = written.user.as_ref().map(|user| self.user(user, case));
    }

    fn turn(&mut self, written: &Spanned<written::Turn>, pending: bool, case: &mut Case) -> Turn {
        let prompt = written.prompt.clone().unwrap_or_default();
        if prompt.trim().is_empty() && !case.draft {
            let fix = "write what the user says, as in `turns: [Hello, {prompt: Go ahead.}]`";
            self.source.error("turns", &written.span, "this turn has no prompt", fix);
        }
        let mut checks = Vec::new();
        for item in &written.checks {
            let read = self.turn_checks(item, pending, case);
            if let Some(what) = read.iter().flat_map(Check::leaves).find_map(known_only_at_end) {
                let message = format!("{what} known only for the whole conversation, and not for one turn");
                self.source.error("check", &item.span, message, "move this check to the case's `checks`");
            }
            checks.extend(read);
        }
        Turn { prompt, checks, assertions: non_blank(&written.assertions) }
    }

    fn user(&mut self, written: &Spanned<written::User>, case: &Case) -> SimulatedUser {
        let goal = non_blank(&written.goal).pop().unwrap_or_default();
        if goal.is_empty() && !case.draft {
            let fix = "say what the user wants, such as `goal: Get version 2 published.`";
            self.source.error("user", &written.span, "this user has no `goal`", fix);
        }
        let given = u32::try_from(case.prompts().count()).unwrap_or(MAX_TURNS);
        let (max_turns, span) = match &written.max_turns {
            Some(most) => (most.value, &most.span),
            None => ((given + SIMULATED_TURNS).min(MAX_TURNS), &written.span),
        };
        if max_turns > MAX_TURNS {
            let message = format!("`max_turns` is over the limit of {MAX_TURNS}");
            self.source.error("user", span, message, "write a smaller number");
        } else if max_turns <= given {
            let message = "the written turns leave no turn for the simulated user";
            let fix = format!("raise `max_turns` above {given}, or remove `user`");
            self.source.error("user", span, message, fix);
        }
        SimulatedUser { goal, persona: non_blank(&written.persona).pop(), max_turns }
    }
}

/// What the check reads, if no turn has a record of that.
fn known_only_at_end(check: &Check) -> Option<&'static str> {
    if check.reads_only(Reads::is_budget) {
        return Some("the tokens are");
    }
    matches!(check.target(), Some(CheckTarget::Service(_))).then_some("a service's output is")
}
