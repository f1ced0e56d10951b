#!/bin/sh
# Usage: wheel.sh BUNDLE OUTPUT_FOLDER
# Makes a wheel of packages/python and the bundle.
set -eu
umask 022

stage=$2/wheel
rm -rf "$stage" "$2"/retrylab-*.whl
mkdir "$stage"
cp -R packages/python/pyproject.toml packages/python/retrylab LICENSE "$stage"
cp -R "$1" "$stage/retrylab/_bundle"

# Only here, since without the bundle this command would hide the real one.
printf '\n[project.scripts]\nretrylab = "retrylab._program:main"\n' >>"$stage/pyproject.toml"
printf '[bdist_wheel]\nplat_name = manylinux_%s_%s\n' \
    "$(tr . _ <"$1/glibc-version")" "$(uname -m)" >"$stage/setup.cfg"

if ! log=$("${PYTHON:-python3}" -m build --wheel --no-isolation --outdir "$2" "$stage" 2>&1); then
    printf '%s\n' "$log" >&2
    exit 1
fi
ls "$2"/retrylab-*.whl
