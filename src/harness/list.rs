//! The list of the agents.
//!
//! The line `Name in name as NAME` refers to two files:
//!
//! - `harness/name.rs` has `NAME`, its [`Description`](super::Description).
//! - `agent/name.rs` has the type `Name`, which implements `Cli` and `Default`, and has a `new` like
//!   that of the others. For the fuzzer, the file also has `ends_normally`.
//!
//! `name` is also what the user types, and `Name` is that with one capital letter.

/// Passes the list to another macro. `auto` tries the agents in this order.
macro_rules! with_agents {
    ($receiver:ident) => {
        $receiver! {
            #[value(alias = "claude-code")] Claude in claude as CLAUDE,
            Codex in codex as CODEX,
            #[value(aliases = ["cursor-agent", "agent"])] Cursor in cursor as CURSOR,
            Copilot in copilot as COPILOT,
            Gemini in gemini as GEMINI,
            Opencode in opencode as OPENCODE,
        }
    };
}

pub(crate) use with_agents;
