//! Makes and edits packs, for the command line and the web UI alike. Nothing here prints.
//!
//! Each function takes a pack's folder. An edit is written completely or not at all: see [`draft`].

mod accept;
mod cases;
mod dataset;
mod draft;
mod examples;
mod fields;
mod ids;
mod import;
mod inputs;
mod questions;
mod staging;
mod start;
mod state;
mod suggested;
mod values;
mod writing;

pub use accept::{OutputChoice, Proposal, accept_golden, propose_golden};
pub use cases::{CaseFields, CaseRow, add_case, edit_case, list_cases, remove_case};
pub use dataset::{CaseImport, OnConflict, import_cases};
pub use draft::{Saved, replace_skill_text};
pub use examples::{EXAMPLES, Example};
pub use import::{Import, Imported, Origin, import};
pub use inputs::{FIXTURES, add_fixture, input_lines};
pub use questions::{NewQuestion, add_question, questions, remove_question, set_question};
pub use start::{init, new_pack};
pub use state::{GateState, PackStatus, pack_status, pack_statuses};
pub use suggested::{NewCase, add_drafts, check_editable, check_new_case, pin_cases};
