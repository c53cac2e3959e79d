//! The packs are embedded, so adding a file to one must rebuild the binary.

use std::env;

/// What the main thread has on Linux and macOS. Windows gives it 1 MiB.
const STACK_SIZE: u32 = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=examples");
    println!("cargo::rerun-if-changed=skills");
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        let option = if is_msvc { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={option}{STACK_SIZE}");
    }
}
