//! skillgate is a quality gate for agent skills. Its interface is its command line and the JSON
//! that it writes, so this library offers only [`main`].
//!
//! The modules are listed in rows, and each imports only from the rows above its own. A test
//! enforces this.

// The fuzzer's build leaves out `main`, and so compiles only what its targets reach.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

#[cfg(test)]
mod generated;
mod ignored;
mod text;

mod diagnostic;

mod error;
mod rule;

mod diff;
mod files;
mod harness;
mod http;
mod process;
mod secrets;
mod stats;

mod document;
mod log;
mod shell;
mod tree;
mod yaml;

mod git;
mod settings;
mod sheet;

mod config;
mod pack;
mod snapshot;

mod record;

mod acts;
mod workspace;

mod limits;
mod mock;
mod services;

mod agent;

mod check;
mod gate;
mod judge;
mod lint;
mod store;

mod runner;

mod audit;
mod compare;
mod deploy;
mod mutate;
mod readiness;

mod scaffold;

mod suggest;
mod tune;

mod report;

mod web;

mod cli;

#[cfg(any(test, fuzzing))]
mod fuzz;

#[cfg(not(fuzzing))]
pub use cli::main;
#[cfg(fuzzing)]
pub use fuzz::Target;

/// The same cases on every run, so that a property test cannot fail by luck.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

/// Numbers from 0 up to 1 that look random and are the same on every run (SplitMix64). A simulation needs
/// millions, and proptest's are slow in a debug build.
#[cfg(test)]
fn seeded_shares() -> impl FnMut() -> f64 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }
}
