//! What keeps a case from being scored, where that is known before anything is spent.
//!
//! A run leaves such a case not scored without starting the agent, and a dry run reports it.

use serde::{Serialize, Serializer};

use super::arm::Arm;
use super::conversation;
use super::services;
use super::skill_obstacles;
use super::surroundings;
use crate::error::{Error, ErrorKind};
use crate::files;
use crate::git::lfs;
use crate::pack::Case;

pub struct Obstacle {
    pub kind: ObstacleKind,
    /// Its hint says how to remove the obstacle.
    pub error: Error,
}

impl Obstacle {
    /// An obstacle that comes from this machine or this agent, and not from the pack.
    pub fn unavailable(kind: ObstacleKind, message: impl Into<String>, hint: impl Into<String>) -> Obstacle {
        Obstacle { kind, error: Error::new(ErrorKind::AgentUnavailable, message).hint(hint) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObstacleKind {
    /// The eval file asks for something that is missing, or that skillgate cannot provide.
    AsWritten,
    /// Under `strict_keys`, the case has a key that nothing reads.
    UnreadKeys,
    /// A fixture or the golden is only a pointer to its contents.
    LfsPointer,
    MissingProgram,
    AgentsVariable,
    RealHome,
    Images,
    Services,
    History,
    Mocks,
    /// The harness cannot be given a second turn.
    OneTurnOnly,
    /// No model can play the user.
    NoUserModel,
    /// The agent hides the skill until it touches a file that matches `paths`.
    NoMatchingFile,
    /// The skill itself tells this agent not to load it.
    NeverOffered,
    /// The skill uses a part of its plugin that this trial cannot have.
    MissingPluginPart,
}

impl ObstacleKind {
    /// A short name to count cases by. It is also the value in the JSON, so it must not change.
    pub fn label(self) -> &'static str {
        match self {
            ObstacleKind::AsWritten => "cannot run as written",
            ObstacleKind::UnreadKeys => "has a key that is not read",
            ObstacleKind::LfsPointer => "a file is a Git LFS pointer",
            ObstacleKind::MissingProgram => "a required program is missing",
            ObstacleKind::AgentsVariable => "sets a variable of the agent",
            ObstacleKind::RealHome => "the agent needs the real home",
            ObstacleKind::Images => "images cannot be shown",
            ObstacleKind::History => "its history cannot be given",
            ObstacleKind::Services => "the agent cannot reach a service",
            ObstacleKind::Mocks => "its mocks cannot be given",
            ObstacleKind::OneTurnOnly => "the harness takes only one turn",
            ObstacleKind::NoUserModel => "no model can play the user",
            ObstacleKind::NoMatchingFile => "no file matches `paths`",
            ObstacleKind::NeverOffered => "the agent never offers the skill",
            ObstacleKind::MissingPluginPart => "needs a part of its plugin",
        }
    }
}

impl Serialize for ObstacleKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.label().serialize(serializer)
    }
}

impl Arm {
    /// The first obstacle that the case meets in this arm.
    pub fn obstacle(&self, case: &Case) -> Option<Obstacle> {
        let causes: [fn(&Arm, &Case) -> Option<Obstacle>; _] = [
            // Each cause is one function, and one line here.
            as_written,
            super::unread_keys::obstacle,
            lfs_pointer,
            surroundings::missing_program,
            super::command_lines::obstacle,
            super::command_lines::own_programs_on_windows,
            surroundings::agents_variable,
            surroundings::mocks,
            surroundings::real_home,
            surroundings::images,
            surroundings::history,
            services::missing_program,
            services::unreachable_service,
            conversation::one_turn_only,
            conversation::no_user_model,
            skill_obstacles::never_offered,
            skill_obstacles::no_matching_file,
            skill_obstacles::missing_plugin_part,
        ];
        causes.iter().find_map(|cause| cause(self, case))
    }
}

fn as_written(_: &Arm, case: &Case) -> Option<Obstacle> {
    let cause = case.obstacle.as_ref()?;
    let error = Error::invalid(cause).hint("fix the case as its warning says, or remove it");
    Some(Obstacle { kind: ObstacleKind::AsWritten, error })
}

fn lfs_pointer(_: &Arm, case: &Case) -> Option<Obstacle> {
    let golden = case.golden.iter().map(|golden| &golden.blob);
    let mut given =
        case.fixtures.iter().chain(case.surroundings.home.iter()).map(|(_, file)| file).chain(golden);
    let pointer = files::shown(&given.find(|file| lfs::is_pointer_file(file))?.path);
    let error = Error::invalid(format!("{pointer} is a Git LFS pointer, and not the file itself"))
        .hint("run `git lfs pull`; in GitHub Actions, give actions/checkout `lfs: true`");
    Some(Obstacle { kind: ObstacleKind::LfsPointer, error })
}
