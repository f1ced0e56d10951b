#!/bin/sh
# Usage: npm.sh BUNDLE OUTPUT_FOLDER
# Makes an npm package of packages/node and the bundle.
set -eu
umask 022

stage=$2/npm
rm -rf "$stage"
cp -R packages/node "$stage"
cp -R "$1" "$stage/bundle"
cp LICENSE "$stage"

cd "$stage"
npm pkg set bin.retrylab=bundle/bin/retrylab 'files[]=bundle' \
    'os[]=linux' 'libc[]=glibc' "cpu[]=$(node -p process.arch)"
file=$(npm pack --loglevel=error --pack-destination ..)
echo "$2/$file"
