//! Answers a trial's calls to its mocks, and logs them.
//!
//! The rules and the log stay in skillgate's own memory, where no agent can read or write them. What the
//! agent starts, as a program or as an MCP server, is this binary again, and only passes messages on.

mod bypass;
mod host;
mod log;
mod matcher;
mod mcp;
mod programs;
mod relay;
mod scripts;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod transport;

pub use bypass::sure_calls;
pub use host::{Host, ServerCommand};
pub use matcher::fits;
pub use programs::{OWN_CALLS, path_line};
pub use relay::{COMMAND, SERVER, call_program, call_server};
pub use scripts::script_that_avoids_a_mock;
pub use transport::IS_AVAILABLE;
