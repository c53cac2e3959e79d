//! The sentences that all formats share, so that they cannot disagree.

pub mod against;
mod case;
mod figures;
mod problems;
mod spending;
mod unrun;
mod verdict;

pub use case::{explanations, neighbours_that_loaded, remarks, remarks_with_skip_cause};
pub use figures::{figures, rate, reuse, setup};
pub use problems::{Problem, flaky_cases, problem, problems};
pub use spending::{spent, spent_with_writer, trials};
pub use unrun::{unrun_notes, why_unrun};
pub use verdict::{UNCALIBRATED, headline, run_verdict, tally, verdict, verdict_in_ui};
