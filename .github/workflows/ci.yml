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
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: cargo fmt --all --check
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - name: Run the tests
        if: runner.os != 'Windows'
        run: tests/run
      # The JavaScript tests stop and signal processes, which Windows cannot do.
      - name: Run the Rust tests
        if: runner.os == 'Windows'
        run: cargo test --workspace --locked --no-fail-fast
      - name: Run the tests that need sanitizers or a browser
        if: runner.os != 'Windows'
        run: |
          tests/c/run --sanitize
          npm run test:browser
      - name: Run the tests that need root or user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          # The root of a namespace has to reach the binaries.
          chmod o+x "$HOME"
          tests/privileged
      - name: Lint the JavaScript and the Python
        if: runner.os == 'Linux'
        run: |
          npm run lint
          venv=$(tests/interop/python/venv)
          "$venv/bin/ruff" check
          "$venv/bin/ruff" format --check
          (cd bridge/python && "../../$venv/bin/mypy")
          .ci/generate --check
      - run: cargo tour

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

  # It publishes nothing: the binaries and the packages are the run's artifacts.
  release:
    if: github.event_name != 'pull_request'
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
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build the binaries, the C library, the npm packages and the wheel
        run: .ci/dist "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: gangway-${{ matrix.target }}
          path: target/dist
          if-no-files-found: error
