#!/bin/sh
# Usage: fuzz/run.sh TARGET [libFuzzer's flags, or saved inputs].
# Needs stable Rust and a C++ compiler. The corpus and the inputs that fail are kept in target/fuzz/TARGET/.
# Only skillgate's own code has coverage counters, so the YAML, JSON, CSV and Markdown parsers do not guide the search.
# There is no sanitizer, because the crate forbids unsafe code.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
export FUZZ_TARGET="${1:?name a target: stream, reply, skill, yaml, json, plugin, sheet, edit or shell}"
shift

"$root/fuzz/cargo.sh" build
program=$(cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)/debug/fuzz
mkdir -p "$root/target/fuzz/$FUZZ_TARGET/corpus"
cd "$root/target/fuzz/$FUZZ_TARGET"
# Given files, libFuzzer runs each once.
if [ ! -f "${1-}" ]; then set -- "$@" corpus; fi
exec "$program" -max_total_time=120 -timeout=5 -rss_limit_mb=1024 -max_len=8192 -print_final_stats=1 "$@"
