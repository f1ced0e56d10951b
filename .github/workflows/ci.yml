name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    # Debian 12 fixes the versions of clang-format and clang-tidy, whose verdicts vary by release.
    container: node:20-bookworm
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v7
      # In a container the checkout belongs to another user. Tests list it and clone it, and for a
      # clone git must trust the .git folder by name.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE/.git"
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bash .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - run: brew install libmicrohttpd gnutls cjson libcsv gnuplot
      - run: make
      - run: build/retrylab run batch --out out
      - run: build/retrylab run batch --engine live --jobs 8
      - run: build/retrylab check --only bad-key,retry-after-seconds -- python3 -S tests/clients/quick.py

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        with:
          command: python3 -S tests/clients/quick.py
          options: --only 'retry-after-*'
