#!/bin/sh
# Usage: roots.sh BUILD_FOLDER ROOTS_FOLDER
# Installs the wheel in a minimal Debian with only Python, and the npm package in one with only
# Node, and uses each there. It needs root. The systems are kept for the next time.
set -eu
build=$1
roots=$2

# Usage: make_root NAME [DEBOOTSTRAP_FLAG]
make_root() {
    root=$roots/$1
    shift
    if [ ! -e "$root.done" ]; then
        mkdir -p "$root"
        debootstrap --variant=minbase "$@" bookworm "$root" >"$root.log"
        touch "$root.done"
    fi
    rm -rf "$root/project"
    mkdir "$root/project"
}

# The mount of /proc ends with the command.
in_root() {
    unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" \
        env -i HOME=/root PATH=/usr/local/bin:/usr/bin sh -exc "cd /project
        if ls /usr/lib/*/ | grep -E 'libmicrohttpd|libcurl|libcjson|libcsv'; then exit 1; fi
        $1"
}

make_root python --include=python3-venv,python3-pytest
cp "$build"/retrylab-*.whl tests/installed/test_fixture.py "$root/project"
in_root 'python3 -m venv --system-site-packages .venv
    . .venv/bin/activate
    pip install --no-index retrylab-*.whl
    retrylab run
    python -m pytest -q'

# Debian 12's Node is too old, so this one is copied, as the official images do. It must be a
# build that stands alone, such as the Node project's own.
make_root node
cp -L "$(command -v node)" "$root/usr/local/bin/"
cp -RT "$(dirname "$(realpath "$(command -v npm)")")/.." "$root/usr/local/lib/npm"
ln -sf ../lib/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
cp "$build"/retrylab-*.tgz tests/installed/fixture.test.mjs "$root/project"
in_root 'npm install --offline ./retrylab-*.tgz
    npm exec --offline retrylab run
    node --test'

# vitest is downloaded, so it is tried outside.
cd "$root/project"
npm install --no-audit --no-fund vitest@3
node_modules/.bin/vitest run
