#!/bin/sh
# Usage: packages.sh check|install PURPOSE...
# `check` names the system packages that are missing. `install` adds them where there is apt.
set -eu

# Purpose, Debian package, and a test for it that works however it was installed.
PACKAGES='
build   make                  has_command make
build   gcc                   has_compiler
build   libc6-dev             has_header stdio.h
build   libmicrohttpd-dev     has_header microhttpd.h
build   libgnutls28-dev       has_header gnutls/x509.h
build   libcurl4-openssl-dev  has_header curl/curl.h
build   libcjson-dev          has_header cjson/cJSON.h
build   libcsv-dev            has_header csv.h
build   zlib1g-dev            has_header zlib.h
charts  gnuplot-nox           has_command gnuplot
check   faketime              has_command faketime
test    libcmocka-dev         has_header cmocka.h
test    python3-pytest        has_python_module pytest
test    python3-pytest-xdist  has_python_module xdist
full    curl                  has_command curl
full    nginx-light           has_daemon nginx
full    openssl               has_command openssl
full    chromium              has_command chromium
full    parallel              has_command parallel
full    python3-jsonschema    has_python_module jsonschema
full    dpkg-dev              has_command dpkg-shlibdeps
full    git                   has_command git
full    groff-base            has_command groff
full    pkg-config            has_command pkg-config
full    zsh                   has_command zsh
deb     dpkg-dev              has_command dpkg-shlibdeps
node    nodejs                has_command node
node    npm                   has_command npm
bench   wrk                   has_command wrk
bench   hey                   has_command hey
bench   nginx-light           has_daemon nginx
fidelity haproxy              has_daemon haproxy
fidelity nginx-light          has_daemon nginx
fuzz    clang                 has_command clang
fuzz    libclang-rt-dev       has_libfuzzer
lint    clang-format          has_command clang-format
lint    clang-tidy            has_command clang-tidy
lint    shellcheck            has_command shellcheck
bundle  patchelf              has_command patchelf
wheel   python3-build         has_python_module build.env
wheel   python3-setuptools    has_python_module setuptools
wheel   python3-wheel         has_python_module wheel
roots   debootstrap           has_daemon debootstrap
full    patchelf              has_command patchelf
full    python3-build         has_python_module build.env
full    python3-setuptools    has_python_module setuptools
full    python3-wheel         has_python_module wheel
full    python3-venv          has_python_module ensurepip
'

has_command() {
    command -v "$1"
}

# Only root has /usr/sbin on its PATH.
has_daemon() {
    has_command "$1" || has_command "/usr/sbin/$1"
}

has_compiler() {
    ${CC:-cc} --version
}

has_header() {
    # shellcheck disable=SC2086 # CPPFLAGS is a list of words
    printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | ${CC:-cc} ${CPPFLAGS:-} -E -x c -
}

has_libfuzzer() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        clang -fsanitize=fuzzer,address -x c -o /dev/null -
}

has_python_module() {
    "${PYTHON:-/usr/bin/python3}" -c "import $1"
}

find_missing() {
    echo "$PACKAGES" | while read -r purpose package probe argument; do
        case " $* " in
        *" $purpose "*) "$probe" "$argument" >/dev/null 2>&1 </dev/null || printf ' %s' "$package" ;;
        esac
    done
}

give_up() {
    echo "Missing packages (Debian and Ubuntu names):$missing" >&2
    echo "$1" >&2
    exit 2
}

action=${1:?usage: packages.sh check|install PURPOSE...}
shift
missing=$(find_missing "$@")
[ -n "$missing" ] || exit 0

has_command apt-get >/dev/null || give_up "Install their equivalents with your package manager."
sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
[ "$action" = install ] || give_up "Install them with: ${sudo:+sudo }apt-get install$missing"
if [ -n "$sudo" ] && ! has_command sudo >/dev/null; then
    give_up "There is no sudo here. As root, run: apt-get update && apt-get install$missing"
fi

echo "Installing with ${sudo:+sudo }apt-get:$missing"
# One broken third-party source fails the update, yet the install may well work.
$sudo apt-get update -qq || echo "apt-get update failed; trying with the lists at hand." >&2
# shellcheck disable=SC2086 # one word a package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=120 $missing

missing=$(find_missing "$@")
[ -z "$missing" ] || give_up "They are installed but cannot be used; check CC, PYTHON and PATH."
