#!/bin/sh
# Builds every package, and gathers them with their checksums in build/release.
set -eu
cd "$(dirname "$0")/../.."

scripts/packages.sh install build deb bundle wheel node
rm -rf build/release build/retrylab[-_]*.*
make -s BUILD=build wheel npm deb dist
mkdir build/release
cp build/retrylab*.whl build/retrylab*.tgz build/retrylab*.deb build/retrylab*.tar.gz build/release
cd build/release
sha256sum retrylab* >SHA256SUMS
