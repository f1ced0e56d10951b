#!/usr/bin/env bash
# The GitHub Action's first step: builds this copy of retrylab, and puts it on the job's PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/packages.sh install build charts check
make -s install BUILD=build DESTDIR= PREFIX="$RUNNER_TEMP/retrylab"
echo "$RUNNER_TEMP/retrylab/bin" >>"$GITHUB_PATH"
