name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    # The packages need a glibc at least as new as the one that builds them.
    container: node:20-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      # In a container the checkout belongs to another user, and `make dist` needs git.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/packaging/release.sh
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: build/release
          if-no-files-found: error
