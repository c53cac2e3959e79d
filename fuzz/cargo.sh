#!/bin/sh
# Usage: fuzz/cargo.sh COMMAND [ARGUMENTS]. Runs cargo on the fuzzer, with the dependencies that skillgate has built.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
command=${1:?name a command of cargo, such as build or clippy}
shift

# The versions to fuzz are the ones that ship.
cp "$root/Cargo.lock" "$root/fuzz/Cargo.lock"
export RUSTC_WRAPPER="$root/fuzz/instrument.sh"
exec "${CARGO:-cargo}" "$command" --manifest-path "$root/fuzz/Cargo.toml" --target-dir "${CARGO_TARGET_DIR:-$root/target}" "$@"
