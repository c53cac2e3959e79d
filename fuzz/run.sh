#!/bin/sh
# Usage: fuzz/run.sh TARGET [libFuzzer's flags, or saved inputs]. See docs/fuzzing.md.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
export FUZZ_TARGET="${1:?name a target from docs/fuzzing.md}"
shift

"$root/fuzz/cargo.sh" build
program=$(cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)/debug/fuzz
mkdir -p "$root/target/fuzz/$FUZZ_TARGET/corpus"
cd "$root/target/fuzz/$FUZZ_TARGET"
# Given files, libFuzzer runs each once.
if [ ! -f "${1-}" ]; then set -- "$@" corpus; fi
exec "$program" -max_total_time=120 -timeout=5 -rss_limit_mb=1024 -max_len=8192 -print_final_stats=1 "$@"
