//! Finds the limits that a trial met: things that were missing or refused, and that the skill did not cause.
//!
//! Words in a tool's result are only a sign. A sign is a limit if the agent did not merely print or read it,
//! if the state of the machine confirms it, and if the agent did not work around it.
//! The answer is never read.
//!
//! Some limits leave no sign: an agent that gives up without trying, and an error that goes only to a file.
//! A case that tests what a skill does without a program can be green, but not red.

mod messages;
mod mocks;
mod pack_text;
mod signs;
mod steps;

use std::path::Path;

use crate::harness::{Ability, Harness, ToolKind};
use crate::pack::{Case, Check, Pack};
use crate::record::{Limit, LimitKind, MockCall, Tool, ToolCall};
use crate::snapshot::Snapshot;
use crate::workspace::Environment;
use crate::{shell, text};
use pack_text::PackText;
use signs::Sign;
use steps::Step;

pub use messages::{error, missing_program};
pub use mocks::of_mock_calls;
pub use signs::{REFUSED_PUSH, WORKTREES, is_to_absent_tool, of_failed_connection, of_service, of_tool};

/// A command in a loop could print signs without end, and each costs a search of the pack.
const MAX_SIGNS: usize = 200;

/// What a trial was given.
pub struct Given<'a> {
    pub pack: &'a Pack,
    pub case: &'a Case,
    pub environment: &'a Environment,
    /// The workspace as the agent left it.
    pub workspace: &'a Snapshot,
    pub access: Access,
    pub mock_calls: &'a [MockCall],
}

/// What the commands of a trial were allowed.
#[derive(Clone, Copy)]
pub struct Access {
    pub harness: Harness,
    pub sandbox: bool,
    pub network: bool,
    pub services: bool,
}

/// What a harness saw besides its tool calls.
#[derive(Debug, Default)]
pub struct Observed {
    /// The refusals that the agent reported, and the missing programs whose stand-ins were called.
    pub limits: Vec<Limit>,
    /// The script harness's own command, with its stderr as the output.
    pub script: Option<ToolCall>,
}

struct Finder<'a> {
    given: &'a Given<'a>,
    text: PackText<'a>,
    steps: Vec<Step<'a>>,
}

impl Access {
    /// For a command that runs outside the agent, such as a verifier.
    pub const FULL: Access =
        Access { harness: Harness::Script, sandbox: false, network: true, services: false };

    fn denies_network(self) -> bool {
        self.sandbox && !self.network
    }

    /// Whether the sandbox refuses the address in `text`.
    fn denies(self, text: &str) -> bool {
        let has_loopback = self.services || self.harness.has(Ability::SandboxHasLoopback);
        self.denies_network() && !(has_loopback && signs::names_loopback(text))
    }

    /// Whether commands reach the services only through the sandbox's proxy.
    fn has_services_behind_proxy(self) -> bool {
        self.services && self.sandbox && (!self.network || self.harness.has(Ability::SandboxHasLoopback))
    }
}

/// The limits that blocked a trial, in the order in which it met them.
pub fn find(given: &Given, calls: &[ToolCall], observed: &Observed) -> Vec<Limit> {
    let finder = Finder::new(given, calls.iter().chain(&observed.script));
    let reported = observed.limits.iter().cloned().map(Sign::reported);
    let shown = finder.steps.iter().flat_map(|step| finder.signs(step));
    let mut limits: Vec<Limit> = Vec::new();
    for sign in reported.chain(shown).take(MAX_SIGNS) {
        let is_known = limits.iter().any(|known| known.subject == sign.limit.subject);
        if !is_known && finder.is_real(&sign) && finder.blocked_the_agent(&sign) {
            limits.push(sign.limit);
        }
    }
    limits.extend(of_mock_calls(given.mock_calls));
    limits.sort_by_key(|limit| limit.calls);
    if !given.access.network && given.access.harness.has(Ability::FixedTools) && asks_for_web(given.case) {
        limits.push(Limit::new(LimitKind::Network, "the case asks for a web tool", calls.len()));
    }
    limits
}

/// The package or program that was missing for a verifier.
/// `sources` are the texts of its line and its scripts.
///
/// What only the agent's code asks for is the agent's own choice, and so is not a limit.
pub fn of_verifier(given: &Given, verifier: &ToolCall, sources: &[&str]) -> Option<Limit> {
    let finder = Finder::new(given, [verifier].into_iter());
    let is_wanted = |name: &str| {
        finder.text.declares_package(name) || sources.iter().any(|text| pack_text::has_word(text, name))
    };
    let signs = finder.steps.iter().flat_map(|step| &step.signs);
    let mut missing = signs.filter(|sign| matches!(sign.limit.kind, LimitKind::Package | LimitKind::Program));
    let sign = missing.find(|sign| is_wanted(&sign.limit.subject) && finder.is_real(sign))?;
    Some(sign.limit.clone())
}

/// An agent does not call a tool that it was not given, so its trace shows nothing of this limit.
fn asks_for_web(case: &Case) -> bool {
    case.all_checks().any(|check| match check {
        Check::ToolCalled(call, count) => {
            count.min > 0 && call.tool.as_deref().and_then(ToolKind::of) == Some(ToolKind::Web)
        }
        _ => false,
    })
}

impl<'a> Finder<'a> {
    fn new(given: &'a Given<'a>, calls: impl Iterator<Item = &'a ToolCall>) -> Finder<'a> {
        let steps = (1..).zip(calls).map(|(number, call)| Step::new(number, call, given.access)).collect();
        Finder { given, text: PackText::new(given.pack, given.case), steps }
    }

    /// The signs in a step's result, and those in what it tried to do.
    fn signs(&self, step: &Step) -> Vec<Sign> {
        let sign = |kind, subject: &str| Sign::reported(Limit::new(kind, subject, step.number));
        let mut signs = step.signs.clone();
        // `curl --silent` fails without any output.
        for (program, address) in step.addresses() {
            if !self.is_mocked(program) && self.given.access.denies(address) {
                signs.push(sign(LimitKind::Network, address));
            }
        }
        if let Some(program) = step.silent_fetcher() {
            let failed = format!("{program} failed");
            if !self.is_mocked(program) && self.given.access.denies("localhost") {
                signs.push(sign(LimitKind::Network, &failed));
            }
            if self.given.access.has_services_behind_proxy() && step.call.target.contains("proxy") {
                signs.push(sign(LimitKind::Service, &failed));
            }
        }
        if signs.is_empty() {
            let programs = step.programs_of_cut_failure().into_iter();
            signs.extend(programs.map(|name| sign(LimitKind::Program, name)));
        }
        for name in step.probed() {
            signs.push(Sign { is_probe: true, ..sign(LimitKind::Program, name) });
        }
        // A script that looks for a program or a package first says in its own words that it is missing.
        if step.call.ok == Some(false) && step.runs_file_of(&self.given.pack.skill.files) {
            let needed = self.text.probed_by_scripts().iter();
            let reported_missing = needed.filter(|name| signs::says_is_missing(&step.call.output, name));
            signs.extend(reported_missing.map(|name| sign(LimitKind::Program, name)));
            if signs.is_empty() {
                let package = signs::package_called_missing(&step.call.output);
                signs.extend(package.map(|name| sign(LimitKind::Package, name)));
            }
        }
        signs
    }

    fn step(&self, sign: &Sign) -> Option<&Step<'a>> {
        self.steps.get(sign.limit.calls.checked_sub(1)?)
    }

    /// Whether the thing was really missing, and was not the skill's or the agent's own to supply.
    fn is_real(&self, sign: &Sign) -> bool {
        let subject = sign.limit.subject.as_str();
        let is_real = match sign.limit.kind {
            LimitKind::Program => self.is_missing_program(subject),
            LimitKind::Package => !self.text.is_own_module(subject, self.given.workspace),
            LimitKind::Skill => subject != self.given.pack.skill.name && self.text.names(subject),
            // A read of a file that is not there would have failed with approval too.
            LimitKind::Outside => self
                .step(sign)
                .is_none_or(|step| step.call.tool != Tool::Read || Path::new(&step.call.target).exists()),
            LimitKind::Network
            | LimitKind::Offline
            | LimitKind::Service
            | LimitKind::Sandbox
            | LimitKind::Tool
            | LimitKind::CommandRule
            | LimitKind::ToolRule
            | LimitKind::Background
            | LimitKind::Approval => true,
        };
        is_real && !self.is_quoted(sign)
    }

    fn is_missing_program(&self, name: &str) -> bool {
        if name.contains('/') {
            let path = Path::new(name);
            return path.is_absolute() && !path.starts_with(&self.given.workspace.root) && !path.exists();
        }
        let is_builtin = shell::parse(name).is_ok_and(|parsed| parsed.programs().is_empty());
        let is_own = self.text.is_own_program(name, self.given.workspace);
        if is_builtin || is_own || self.is_installed(name) {
            return false;
        }
        // The skill did not cause a typo in the case's own `entry`.
        let is_in_entry = self.given.case.entry.as_ref().is_some_and(|line| pack_text::has_word(line, name));
        is_in_entry || !self.is_typo(name)
    }

    fn is_installed(&self, program: &str) -> bool {
        self.is_mocked(program)
            || which::which_in(program, self.given.environment.get("PATH"), &self.given.workspace.root)
                .is_ok()
    }

    fn is_mocked(&self, program: &str) -> bool {
        self.given.case.surroundings.mocks.commands.contains_key(program)
    }

    /// Real programs are often one letter apart, as `npm` and `pnpm` are. So a typo is either two letters
    /// of an installed program swapped, or a near miss of an installed program that the pack names.
    fn is_typo(&self, name: &str) -> bool {
        let letters: Vec<char> = name.chars().collect();
        let swapped = |at: usize| {
            let mut other = letters.clone();
            other.swap(at - 1, at);
            other.into_iter().collect::<String>()
        };
        if letters.len() > 2 && (1..letters.len()).any(|at| self.is_installed(&swapped(at))) {
            return true;
        }
        let is_meant = |word: &str| text::near_miss(name, [word]).is_some() && self.is_installed(word);
        !self.text.names(name) && self.text.instruction_words().any(is_meant)
    }

    /// Whether the words of a sign were written by the agent, or came from a mock or a file of the pack.
    fn is_quoted(&self, sign: &Sign) -> bool {
        let (Some(words), Some(step)) = (&sign.words, self.step(sign)) else { return false };
        if sign.limit.kind == LimitKind::Program && step.starts(&sign.limit.subject) {
            return false;
        }
        let is_written = |step: &Step| step.call.target.contains(&words.phrase) || step.wrote(&words.phrase);
        step.only_shows_files()
            || self.given.mock_calls.iter().any(|call| call.output.contains(&words.phrase))
            || is_written(step)
            || self.steps[..step.number].iter().any(|earlier| earlier.wrote(&words.phrase))
            || self.text.quotes(&words.line, step.reads_files())
    }

    /// Something that the pack asks for blocks the agent until the same command works. What the agent
    /// tried by itself, or only looked for, blocks it only if the agent then got nothing more done.
    fn blocked_the_agent(&self, sign: &Sign) -> bool {
        let Some(step) = self.step(sign) else { return true };
        let later = &self.steps[step.number..];
        let subject = sign.limit.subject.as_str();
        let is_named = || self.text.names(subject) && !steps::is_search_program(subject);
        let gave_up = || !later.iter().any(|next| next.succeeded() && !next.only_asks_about(subject));
        match sign.limit.kind {
            LimitKind::Program if sign.is_probe || step.only_tries(subject) => {
                let went_on = [step].into_iter().chain(later).any(|next| next.does_work(subject));
                !went_on && (is_named() || gave_up())
            }
            LimitKind::Program | LimitKind::Package => {
                !step.is_retried(subject, later) && (is_named() || gave_up())
            }
            LimitKind::Tool => is_named() || gave_up(),
            // A program that succeeds may have been refused something that it can do without.
            LimitKind::Network | LimitKind::Offline | LimitKind::Sandbox if step.surely_succeeded() => {
                gave_up()
            }
            LimitKind::Outside if matches!(step.call.tool, Tool::Read | Tool::Search) => {
                self.text.names(steps::file_name(&step.call.target)) || gave_up()
            }
            LimitKind::Sandbox | LimitKind::Outside => !step.is_done_elsewhere(subject, later),
            LimitKind::Network
            | LimitKind::Offline
            | LimitKind::Service
            | LimitKind::Skill
            | LimitKind::Approval
            | LimitKind::CommandRule
            | LimitKind::Background
            | LimitKind::ToolRule => true,
        }
    }
}

/// A command line that skillgate itself ran, in the form of a tool call.
pub fn as_call(line: &str, output: &str, ok: bool) -> ToolCall {
    let (target, output) = (line.to_owned(), output.to_owned());
    ToolCall { tool: Tool::Shell, target, output, ok: Some(ok), ..ToolCall::default() }
}
