name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: 0
  # Pinned, so that a new lint cannot fail a change that has nothing to do with it.
  RUSTUP_TOOLCHAIN: 1.96.0

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    env:
      TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
    steps:
      - uses: actions/checkout@v6
      - run: .ci/version ${TAG:+"$TAG"}

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - name: Get micromamba, which brings the .NET SDK and Mono
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v3
      - name: Get the .NET SDK alone, without the runner's later ones
        if: runner.os != 'Linux'
        uses: actions/setup-dotnet@v5
        with:
          dotnet-version: "8.0"
        env:
          DOTNET_INSTALL_DIR: ${{ runner.temp }}/dotnet
      - name: Prepare the runner
        id: prepared
        run: .ci/prepare-runner

      # Each of these runs even if one before it has failed, so that one run shows every fault.
      - run: tests/run --keep-going
      - run: tests/dotnet/run
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' }}
      - run: npm run test:browser
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' }}
      - run: ${{ runner.os == 'Linux' && 'xvfb-run --auto-servernum' || '' }} tests/electron/run
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' }}
      - run: tests/c/run --sanitize
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' && runner.os != 'Windows' }}
      - run: tests/privileged
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' && runner.os == 'Linux' }}
      - run: cargo tour
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' }}
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
        if: ${{ !cancelled() && steps.prepared.outcome == 'success' }}

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/lint-rust
      - run: npm ci && npm run lint
      - run: .ci/lint-python
      - run: .ci/lint-scripts
      - run: .ci/generate --check

  compat:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          # The last release is built from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/compat

  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/install-check
      - uses: actions/upload-artifact@v7
        with:
          name: crates
          path: target/install/package/*.crate
          if-no-files-found: error

  dist:
    if: github.event_name != 'pull_request'
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: .ci/dist "$TARGET"
      - run: python3 .ci/release load "$TARGET" target/dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: target/dist
          if-no-files-found: error

  # This publishes nothing. The run's artifact "release" holds what docs/releasing.md publishes.
  release:
    needs: [test, lint, compat, install, dist]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/download-artifact@v8
        with:
          pattern: "{*-*-*,crates}"
          path: target/parts
      - run: tests/dotnet/with-toolchain python3 .ci/release gather target/parts target/gathered
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: target/gathered
          if-no-files-found: error
