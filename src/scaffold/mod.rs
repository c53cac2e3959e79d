//! Makes and edits packs, for the command line and the web UI alike. Nothing here prints.
//!
//! Each function takes a pack's folder. An edit is whole or does not happen: see [`draft`].

#![allow(dead_code, unused_imports)]

mod accept;
mod cases;
mod draft;
mod examples;
mod state;

pub use accept::{Pick, Proposal, accept_golden, propose_golden};
pub use cases::{CaseFields, CaseRow, add_case, edit_case, list_cases, remove_case};
pub use draft::Saved;
pub use examples::{EXAMPLES, Example};
pub use state::{GateState, Standing, standing, standings};
