//! Reads git repositories, with the git2 library wherever it can serve and otherwise with the git program.
//!
//! The program finds what has changed: `changes`, `base` and `refs`.
//! libgit2 1.9 cannot open a repository that uses reftable or SHA-256, and it cannot download the files
//! that a partial clone has left out. `clone` needs the program for the user's saved logins, and `may_track`
//! needs it because it guards keys and must be right for every kind of repository.
//!
//! git2 does the jobs that must not start a program. `index` reads repositories that an agent has written,
//! where the program would run the agent's hooks and filters.
//!
//! `export` and `ignoring` use both. They must work where git is not installed, and also in the repositories that
//! only the program can read.

mod base;
mod changes;
mod clone;
mod commit_reader;
mod export;
mod ignoring;
mod index;
pub mod lfs;
mod program;
mod refs;

pub use changes::{Changes, changes, may_track};
pub use clone::clone;
pub use export::{export, export_evals};
pub use ignoring::ignored_below;
pub use index::{refresh_index, tracks};
pub use refs::had_skill;
