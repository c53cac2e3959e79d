name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

env:
  RUST: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # action/run.sh and npm/pack.js list the same targets.
        include:
          - {target: x86_64-unknown-linux-gnu, os: ubuntu-24.04}
          - {target: aarch64-unknown-linux-gnu, os: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, os: macos-15-intel}
          - {target: aarch64-apple-darwin, os: macos-15}
          - {target: x86_64-pc-windows-msvc, os: windows-2025, suffix: .exe}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/skillgate${{ matrix.suffix }}
    steps:
      - name: Keep the line ends of the files that the binary embeds
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUST" --profile minimal --no-self-update && rustup default "$RUST"
      - run: bash .ci/release "$TARGET" dist
      - name: The binary starts, and its version is the tag's
        run: test "$("$BINARY" --version)" = "skillgate ${GITHUB_REF_NAME#v}"
      - name: Keep one copy of npm's launcher, which is the same for every system
        if: matrix.target != 'x86_64-unknown-linux-gnu'
        run: rm dist/skillgate-cli-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum skillgate[-_]* >SHA256SUMS
      - name: Publish the archives, wheels and npm packages as files of a GitHub release
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" skillgate[-_]* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
