#!/usr/bin/env bash
# The GitHub Action's second step: runs `check`, writes the summary, and exits as `check` did.
set -euo pipefail

# Sets `words`. xargs honours quotes, and expands and runs nothing.
split() {
    local lines
    words=()
    [[ $2 = *[![:space:]]* ]] || return 0
    if ! lines=$(xargs printf '=%s\n' <<<"$2"); then
        echo "retrylab: the input \"$1\" has a quote that is not closed" >&2
        exit 2
    fi
    mapfile -t words <<<"$lines"
    words=("${words[@]#=}")
}

split options "$INPUT_OPTIONS"
options=("${words[@]}")
split command "$INPUT_COMMAND"

report=
previous=
for option in "${options[@]}"; do
    [[ $previous != --markdown ]] || report=$option
    [[ $option != --markdown=* ]] || report=${option#*=}
    previous=$option
done
if [[ -z $report ]]; then
    report=$(mktemp -d "$RUNNER_TEMP/retrylab-XXXXXX")/report.md
    options=(--markdown "$report" "${options[@]}")
fi

status=0
retrylab check "${options[@]}" -- "${words[@]}" || status=$?
if ((status <= 1)); then
    cat -- "$report"
else
    echo "retrylab check gave no verdicts (exit status $status). The log of this step says why."
fi >>"$GITHUB_STEP_SUMMARY"
exit "$status"
