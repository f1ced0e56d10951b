#!/bin/sh
# Usage: bundle.sh FOLDER
# Makes what `make install` put in FOLDER run from anywhere, with no library but glibc.
# Each file finds the others by its RUNPATH, which, unlike LD_LIBRARY_PATH, no child inherits.
set -eu
umask 022
cd "$1"

licences=share/doc/retrylab/licences
mkdir lib $licences
strip bin/retrylab
# It lands inside a project, whose test runner would take these for its own.
find share/doc/retrylab/examples \( -name '*.test.*' -o -name 'test_*' \) -delete

libraries=$(ldd bin/retrylab | awk '$2 == "=>" { print $3 }')
for library in $libraries; do
    if ! owner=$(dpkg-query --search "*$(realpath "$library" | sed 's|^/usr||')"); then
        echo "Cannot find the licence of $library: no Debian or Ubuntu package holds it." >&2
        exit 1
    fi
    owner=${owner%%: *}
    package=${owner%:*}
    [ "$package" != libc6 ] || continue
    install -m 644 "$library" lib/
    cp "/usr/share/doc/$package/copyright" "$licences/$package.txt"
    dpkg-query --show --showformat "${library##*/}: $package.txt; source package \
\${source:Package} \${source:Version}\n" "$owner" >>$licences/SOURCES.txt
done
grep ^PRETTY_NAME= /etc/os-release | sed 's/.*="\(.*\)"/All are from \1./' >>$licences/SOURCES.txt
# Debian's copyright files refer to these for the full texts.
cp -RL /usr/share/common-licenses $licences/

# shellcheck disable=SC2016 # $ORIGIN is for the loader
patchelf --set-rpath '$ORIGIN/../lib' bin/retrylab lib/*

objdump -p bin/retrylab lib/* | sed -n 's/.* GLIBC_\([0-9]*\.[0-9]*\).*/\1/p' | sort -V |
    tail -n 1 >glibc-version
echo "The bundle needs glibc $(cat glibc-version) or later."
