#!/bin/sh
# Stands in front of rustc, and adds libFuzzer's counters to skillgate alone, so that no dependency is built again.
if [ "${CARGO_CRATE_NAME-}" != skillgate ]; then exec "$@"; fi
exec "$@" --cfg fuzzing -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=3 \
  -C llvm-args=-sanitizer-coverage-inline-8bit-counters -C llvm-args=-sanitizer-coverage-pc-table
