//! What one check can read of a trial: its texts and its files.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::observation::Observation;
use super::{Checker, Verifications};
use crate::pack::{CheckTarget, Skill};
use crate::record::{Change, Content, Evidence, MAX_CALL_TEXT, Message};
use crate::secrets::Mask;
use crate::snapshot::{Moment, Snapshot};
use crate::workspace::{self, ANSWER_FILE, TrialFiles};
use crate::{acts, text};

pub const UNTRACED: &str = "the command printed no events, so its tool calls are not known; make it print a JSON line with `\"event\": \"start\"`, and one with `\"event\": \"tool\"` for each call";

#[derive(Clone, Copy)]
pub struct CheckContext<'a> {
    pub checker: &'a Checker<'a>,
    pub evidence: &'a Evidence,
    pub files: &'a TrialFiles,
    pub verifications: &'a Verifications,
    /// This is the start for a precondition, and the end for any other check.
    pub moment: Moment,
    pub keys: Keys<'a>,
}

/// What happens to a key in a file that a check reads.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    /// The check sees the key, and this flag is set.
    Seen(&'a AtomicBool),
    Masked,
}

/// A text or a file that a check reads.
pub struct TargetContent<'a> {
    pub label: &'a str,
    pub content: Cow<'a, Content>,
    /// Parts of it were not kept.
    pub cut: bool,
}

impl<'a> CheckContext<'a> {
    pub fn snapshot(self) -> &'a Snapshot {
        self.files.snapshots.at(self.moment)
    }

    pub async fn read(self, target: &'a CheckTarget) -> Result<TargetContent<'a>, Observation> {
        let text =
            |label, text, cut| Ok(TargetContent { label, content: Cow::Owned(Content::Text { text }), cut });
        match target {
            CheckTarget::Answer if self.is_answer_cut() => {
                Err(Observation::unknown("the answer is over the limit of 16 MiB"))
            }
            CheckTarget::Answer => text("the answer", self.evidence.answer.clone(), false),
            CheckTarget::Trace if !self.evidence.traced => Err(Observation::unknown(UNTRACED)),
            CheckTarget::Trace => {
                let needed = self.checker.case.surroundings.skills.values().map(AsRef::as_ref);
                let skills: Vec<&Skill> = needed.chain([&self.checker.pack.skill]).collect();
                let (trace, cut) = trace(self.evidence, &skills);
                text("the trace", trace, cut || self.is_answer_cut())
            }
            CheckTarget::CreatedPaths => {
                let changes = self.files.summarise(self.files.changes());
                let created = changes.iter().filter(|(_, change)| *change == Change::Created);
                let paths = created.map(|(path, _)| *path).collect::<Vec<_>>().join("\n");
                let content = Cow::Owned(self.handle_keys(Content::Text { text: paths }));
                Ok(TargetContent {
                    label: "the list of created files",
                    content,
                    cut: self.gap_in_changes().is_some(),
                })
            }
            CheckTarget::Reply => text("the reply", last_reply(self.evidence), self.is_answer_cut()),
            CheckTarget::MockCalls(servers) => {
                let calls = &self.evidence.mock_calls;
                let cut = calls.iter().any(|call| is_cut(&call.input) || is_cut(&call.output));
                text("the list of mock calls", super::mocks::as_lines(calls, servers), cut)
            }
            CheckTarget::Service(name) => {
                let service = self.evidence.services.iter().find(|service| service.name == *name);
                let unknown = || {
                    Observation::unknown(format!(
                        "the output of `{name}` is known only at the end of a trial"
                    ))
                };
                let output = &service.ok_or_else(unknown)?.output;
                let written = self.checker.case.surroundings.services.get(name);
                if written.is_some_and(|service| is_redirected(&service.line)) {
                    return Err(Observation::unknown(format!(
                        "`{name}` prints to a pipe or a file, so lines may be missing; remove the pipe or the redirection from its `run`"
                    )));
                }
                text("the service's output", text::CUT.replace_all(output, "\n").into_owned(), is_cut(output))
            }
            CheckTarget::File(path) => self.file(path).await,
        }
    }

    pub fn is_answer_cut(self) -> bool {
        self.evidence.answer.len() as u64 > workspace::MAX_FILE
    }

    /// Whether `path` means the agent's answer, and not a file of the workspace.
    pub fn is_saved_answer(self, path: &str) -> bool {
        path == ANSWER_FILE && self.moment == Moment::End && self.files.saves_answer(&self.evidence.answer)
    }

    /// A file as the trial left it, whether or not the agent touched it.
    pub async fn file(self, path: &'a str) -> Result<TargetContent<'a>, Observation> {
        match self.content(path).await {
            None => Err(Observation::broken(format!("{path} does not exist"))),
            Some(Content::Invalid { cause }) => Err(Observation::broken(format!("{path}: {cause}"))),
            Some(Content::Unread { cause }) => Err(Observation::unknown(format!("{path}: {cause}"))),
            Some(content) => Ok(TargetContent { label: path, content: Cow::Owned(content), cut: false }),
        }
    }

    pub async fn content(self, path: &str) -> Option<Content> {
        if self.is_saved_answer(path) {
            return Some(workspace::of_answer(&self.evidence.answer));
        }
        Some(self.handle_keys(self.files.content(self.moment, path).await?))
    }

    /// A file as the agent was given it.
    pub async fn file_at_start(self, path: &str) -> Option<Content> {
        let start = &self.files.snapshots.start;
        if start.resolve(path).is_some_and(|(_, entry)| entry.is_folder()) {
            return None;
        }
        CheckContext { moment: Moment::Start, ..self }.content(path).await
    }

    fn handle_keys(self, mut content: Content) -> Content {
        match self.keys {
            Keys::Seen(seen) => seen.fetch_or(content.holds_key(self.checker.secrets), Ordering::Relaxed),
            Keys::Masked => content.mask(self.checker.secrets),
        };
        content
    }

    /// Why the list of changes may be incomplete.
    pub fn gap_in_changes(self) -> Option<String> {
        let snapshots = &self.files.snapshots;
        let mut gaps = snapshots.start.gaps.iter().chain(&snapshots.end.gaps);
        let is_among_work = |gap: &str| self.files.origin(&format!("{gap}/")) == workspace::Origin::Work;
        let (gap, reason) = gaps.find(|(gap, _)| is_among_work(gap))?;
        Some(if gap.is_empty() { reason.clone() } else { format!("{gap}: {reason}") })
    }
}

/// All that the agent said and did, in order, and whether a part of that was cut.
fn trace(evidence: &Evidence, skills: &[&Skill]) -> (String, bool) {
    let outputs: Vec<_> =
        evidence.tool_calls.iter().map(|call| acts::without_skill_text(call, skills)).collect();
    let messages = evidence.messages();
    let mut messages = messages.iter().peekable();
    let mut parts: Vec<&str> = Vec::new();
    for (number, call) in evidence.tool_calls.iter().enumerate() {
        while let Some(message) = messages.next_if(|message| message.calls_before <= number) {
            parts.push(&message.text);
        }
        parts.extend([&*call.name, &call.target, &call.input, &outputs[number]]);
    }
    parts.extend(messages.map(|message| message.text.as_str()));
    parts.retain(|part| !part.is_empty());
    let cut =
        parts.iter().any(|part| is_cut(part)) || evidence.tool_calls.iter().any(|call| is_cut(&call.output));
    (text::CUT.replace_all(&parts.join("\n"), "\n").into_owned(), cut)
}

/// All the messages of the last turn, because the agent may ask its question before its last message.
fn last_reply(evidence: &Evidence) -> String {
    let messages = evidence.exchanges().last().map_or(&evidence.transcript[..], |last| last.messages);
    if messages.is_empty() { evidence.answer.clone() } else { Message::join(messages) }
}

/// Whether a text of the trace was too long to keep whole.
pub fn is_cut(text: &str) -> bool {
    text.len() >= MAX_CALL_TEXT - 8 && text::CUT.is_match(text)
}

/// A filter such as `grep` buffers its lines, and loses them when it is stopped.
fn is_redirected(line: &str) -> bool {
    let parsed = crate::shell::parse(line).unwrap_or_default();
    parsed.commands.last().is_some_and(|command| command.reads_pipe || command.is_captured)
}
