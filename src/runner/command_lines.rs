//! Whether this machine can start the command lines of a case. This can fail only on Windows.

use super::arm::Arm;
use super::obstacles::{Obstacle, ObstacleKind};
use crate::harness::Harness;
use crate::pack::Case;
use crate::workspace;

pub fn obstacle(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let entry = if arm.harness == Harness::Script { case.entry.as_ref() } else { None };
    let trees = [&arm.configured.pack.files, &case.fixtures];
    let mut lines = case.own_lines().chain(entry);
    let error = lines.find_map(|line| workspace::check_line(line, trees, &arm.environment).err())?;
    Some(Obstacle { kind: ObstacleKind::MissingProgram, error })
}

/// These programs are scripts with no file extension. PowerShell and Node would ignore them, and start the
/// real program.
pub fn own_programs_on_windows(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if cfg!(unix) || !arm.starts_agent() || case.surroundings.programs.is_empty() {
        return None;
    }
    let message = "the case puts its own programs on PATH, which does not work on Windows";
    Some(Obstacle::unavailable(ObstacleKind::Mocks, message, "run this case in WSL"))
}
