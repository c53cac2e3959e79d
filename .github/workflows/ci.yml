name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUST: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUST" --profile minimal --component clippy,rustfmt && rustup default "$RUST"
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          generate-run-shell: false
      - name: Allow the namespaces that the agents' sandboxes need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUST" --profile minimal --no-self-update && rustup default "$RUST"
      - run: cargo test --locked --no-fail-fast
      - name: Test with the sh of Git for Windows
        if: runner.os == 'Windows' && !cancelled()
        run: cargo test --locked --test cli -- --ignored platforms::windows

  packaging:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          # Cargo cannot install from a shallow clone.
          fetch-depth: 0
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"
      - run: bash .ci/packaging

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"
      - uses: ./
        with:
          path: examples/json-response
          args: --offline
      - id: sabotaged
        uses: ./
        continue-on-error: true
        with:
          path: examples/json-response-sabotaged
          args: --offline
      - name: A red gate fails its step and keeps its outputs
        run: test "$OUTCOME $GATE" = "failure red" && test -s "$REPORT/report.html"
        env:
          OUTCOME: ${{ steps.sabotaged.outcome }}
          GATE: ${{ steps.sabotaged.outputs.gate }}
          REPORT: ${{ steps.sabotaged.outputs.report }}

  docker:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: docker compose run --build --rm skillgate check /pack --offline
        env:
          PACK: ./examples/json-response
