#!/bin/sh
# Usage: conda-env.sh SPEC_FILE FOLDER
# Makes FOLDER anew, as an environment with the conda-forge packages in SPEC_FILE.
set -eu

spec=$1
folder=$2
if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install the packages in $spec." >&2
    echo "Install it (see \"Micromamba Installation\" in the mamba manual) and put it on PATH." >&2
    exit 2
fi

echo "Installing into $folder: $(grep -v '^#' "$spec" | xargs)"
rm -rf "$folder"
# Not --quiet, which also hides why an install failed.
if ! log=$(micromamba create --yes --override-channels --channel conda-forge \
    --prefix "$PWD/$folder" --file "$spec" 2>&1); then
    printf '%s\n' "$log" >&2
    exit 1
fi
