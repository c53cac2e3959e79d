//! The exit codes.

use crate::record::{Gate, Library};

/// An exit code.
pub type Status = u8;

pub const GREEN: Status = 0;
pub const RED: Status = 1;
/// This is also the code of any command that cannot run.
pub const NOT_SCORED: Status = 2;

pub fn status_of(library: &Library) -> Status {
    match library.gate {
        Gate::Green => GREEN,
        Gate::NotScored if library.nothing_selected => GREEN,
        Gate::Red => RED,
        Gate::NotScored => NOT_SCORED,
    }
}
