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
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bash .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: brew install libmicrohttpd gnutls cjson libcsv gnuplot
      - run: make
      - run: build/retrylab run batch --out out
      - run: build/retrylab run batch --engine live --jobs 8
      - run: build/retrylab check --only bad-key,retry-after-seconds -- python3 -S tests/clients/quick.py

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          command: python3 -S tests/clients/quick.py
          options: --only 'retry-after-*'
