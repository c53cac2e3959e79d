//! The keys by which other tools give a case more turns, or a simulated user.

use super::fields::{Entry, Fields, Read};
use super::reader::{self, NOTES, Reader};
use crate::pack::{Case, Check, CheckTarget, Count, MAX_TURNS, Pattern, SimulatedUser, Turn};
use crate::yaml::Node;

const TURN_PROMPTS: [&str; 6] = ["prompt", "user", "content", "message", "query", "input"];
/// The defaults of eval-magic, after the first prompt, and of agent-skill-evals, in all.
const RESPONDER_TURNS: u64 = 8;
const SIMULATED_TURNS: u64 = 5;
/// eval-magic's responder has no goal of its own.
const RESPONDER_GOAL: &str = "Get the work of your first message done. When the agent asks, choose what it \
    recommends, or else the simplest way. Ask for nothing more, and make up no facts.";

impl Reader<'_> {
    /// Reads `turns` and `responder` of evals.json. The turns follow the case's prompt, if it has one.
    pub fn turns(&mut self, fields: &mut Fields, case: &mut Case) {
        let read = self.each_turn(fields, case).and_then(|()| responder(fields, case));
        self.not_scored_on_error(read, fields.node, case);
    }

    fn each_turn(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        let Some(turns) = fields.take(&["turns"]).filter(|turns| !turns.is_empty()) else { return Ok(()) };
        if turns.value.text().is_some() || turns.value.is_map() {
            return Err(turns.must_be("a list"));
        }
        for (at, item) in turns.value.items().iter().enumerate() {
            let mut fields = Fields::of(item);
            let turn = self.turn(&mut fields).map_err(|error| error.in_turn(item))?;
            // Some files repeat the first turn as the case's prompt.
            if at == 0 && turn.prompt.trim() == case.prompt.trim() {
                case.prompt.clear();
            }
            let conditions = conditions(&mut fields).map_err(|error| error.in_turn(item))?;
            fields.all(&[&NOTES[..], &["id", "turn", "note", "notes"]].concat());
            fields.finish().map_err(|error| error.in_turn(item))?;
            add_turn(case, turn)?;
            if let [.., before, _] = &mut case.turns[..] {
                before.checks.extend(conditions);
            } else if !conditions.is_empty() {
                return Err("the first turn cannot wait for the agent to ask".into());
            }
        }
        Ok(())
    }

    fn turn(&mut self, fields: &mut Fields) -> Read<Turn> {
        if let Some(role) = fields.take(&["role"]).filter(|role| role.value.text() != Some("user")) {
            return Err(role.must_be("user"));
        }
        let prompt = fields.node.text().map_or_else(|| fields.required_text(&TURN_PROMPTS), Ok)?.to_owned();
        let mut graded = Case::default();
        self.statements(fields, &mut graded);
        let outcomes =
            fields.texts(&super::evals::OUTCOMES)?.into_iter().filter(|text| !text.trim().is_empty());
        graded
            .assertions
            .extend(outcomes.map(|outcome| format!("The reply fits this description: {outcome}")));
        Ok(Turn { prompt, checks: graded.checks, assertions: graded.assertions })
    }

    /// Reads `conversation` of agent-skill-evals.
    pub fn conversation(&mut self, fields: &mut Fields, case: &mut Case) {
        if let Some(entry) = fields.take(&["conversation"]) {
            self.not_scored_on_error(conversation(entry, case), entry.value, case);
        }
    }
}

/// What the reply before a turn must be like. eval-magic ends the conversation if it is not, and a case
/// must not pass without its later turns, so these are checks.
fn conditions(turn: &mut Fields) -> Read<Vec<Check>> {
    let pattern = turn.text(&["agent_response_matches"])?;
    let mut patterns = match turn.take(&["deliver_when"]) {
        Some(when) if when.value.text() == Some("agent_asks") => vec![r"\?"],
        Some(when) if when.value.text() != Some("always") => return Err(when.must_be("always or agent_asks")),
        Some(_) | None => Vec::new(),
    };
    patterns.extend(pattern);
    let check = |source| Ok(Check::Matches(CheckTarget::Reply, Pattern::new(source, "")?, Count::SOME));
    patterns.into_iter().map(check).collect()
}

fn responder(fields: &mut Fields, case: &mut Case) -> Read<()> {
    let Some(entry) = fields.take(&["responder"]) else { return Ok(()) };
    let mut responder = Fields::of(entry.value);
    if responder.text(&["type"])? != Some("llm") {
        return Err(entry.must_be("a mapping with `type: llm`"));
    }
    let replies = reader::positive(&mut responder, &["max_turns"])?.unwrap_or(RESPONDER_TURNS);
    responder.finish()?;
    add_user(case, RESPONDER_GOAL, None, replies.saturating_add(case.prompts().count() as u64))
}

fn conversation(entry: Entry, case: &mut Case) -> Read<()> {
    let mut fields = Fields::of(entry.value);
    let most = reader::positive(&mut fields, &["max_turns"])?;
    let replies = fields.texts(&["scripted_user", "user_turns"])?;
    match (fields.take(&["simulated_user", "user"]), replies.is_empty()) {
        (Some(user), true) => {
            let mut user = Fields::of(user.value);
            let (goal, persona) = (user.required_text(&["goal"])?, user.text(&["persona"])?);
            if user.flag(&["allow_mocks"])? == Some(true) {
                return Err("a simulated user cannot call the mocks".into());
            }
            user.finish()?;
            add_user(case, goal, persona, most.unwrap_or(SIMULATED_TURNS))?;
        }
        (None, false) => {
            // That tool drops the replies that `max_turns` has no room for.
            for (_, prompt) in (1..most.unwrap_or(u64::MAX)).zip(replies) {
                add_turn(case, Turn { prompt, ..Turn::default() })?;
            }
        }
        _ => return Err(entry.must_be("a mapping with either `scripted_user` or `simulated_user`")),
    }
    fields.finish()
}

/// A count of turns is known beforehand where all are written, and then needs no check.
pub fn turn_count(arguments: &mut Fields, case: &Case) -> Read<Vec<Check>> {
    let (min, max) = (arguments.number::<usize>(&["min"])?, arguments.number(&["max"])?);
    let count = case.prompts().count();
    let is_sure = case.user.is_none() && (min.unwrap_or(0)..=max.unwrap_or(usize::MAX)).contains(&count);
    if is_sure && case.is_conversation() {
        return Ok(Vec::new());
    }
    Err("skillgate supports it only with a `scripted_user` whose number of turns is in that range".into())
}

/// The turn with this number, from 1. A plain prompt becomes the first.
pub fn written_turn(case: &mut Case, number: u64) -> Read<&mut Turn> {
    if case.turns.is_empty() && number == 1 && !case.prompt.is_empty() {
        let prompt = std::mem::take(&mut case.prompt);
        case.add_turn(Turn { prompt, ..Turn::default() });
    }
    let turn = usize::try_from(number).ok().and_then(|number| case.turns.get_mut(number.checked_sub(1)?));
    Ok(turn.ok_or_else(|| format!("the case has no written turn {number}"))?)
}

pub fn add_turn(case: &mut Case, turn: Turn) -> Read<()> {
    if turn.prompt.trim().is_empty() {
        return Err("a turn is empty".into());
    }
    if case.turns.len() >= MAX_TURNS as usize {
        return Err(too_many_turns().into());
    }
    case.add_turn(turn);
    Ok(())
}

/// `max_turns` is for the whole conversation.
pub fn add_user(case: &mut Case, goal: &str, persona: Option<&str>, max_turns: u64) -> Read<()> {
    let max_turns =
        u32::try_from(max_turns).ok().filter(|most| *most <= MAX_TURNS).ok_or_else(too_many_turns)?;
    if goal.trim().is_empty() {
        return Err("the simulated user has no `goal`".into());
    }
    if max_turns as usize > case.prompts().count() {
        case.user =
            Some(SimulatedUser { goal: goal.to_owned(), persona: persona.map(str::to_owned), max_turns });
    }
    Ok(())
}

fn too_many_turns() -> String {
    format!("the conversation is over the limit of {MAX_TURNS} turns")
}

impl super::fields::ReadError {
    fn in_turn(self, turn: &Node) -> Self {
        let message = format!("a turn cannot be read: {}", self.message);
        Self { message, span: self.span.or(Some(turn.span.clone())), unread_keys: self.unread_keys }
    }
}
