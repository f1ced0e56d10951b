#!/bin/sh
# Usage: deb.sh STAGE VERSION OUTPUT_FOLDER
# Makes a Debian package of what `make install` put in STAGE/root.
set -eu
umask 022

version=$2
output=$(cd "$3" && pwd)
cd "$1"

strip --remove-section=.comment root/usr/bin/retrylab
gzip -9n root/usr/share/man/man1/retrylab.1
documents=root/usr/share/doc/retrylab
mv $documents/LICENSE $documents/copyright

# dpkg-shlibdeps runs only in what looks like a source package.
mkdir debian root/DEBIAN
: >debian/control
libraries=$(dpkg-shlibdeps -O root/usr/bin/retrylab)

cat >root/DEBIAN/control <<END
Package: retrylab
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The retrylab authors <authors@retrylab.invalid>
Installed-Size: $(du -sk root/usr | cut -f1)
Depends: ${libraries#shlibs:Depends=}, gnuplot-nox | gnuplot-x11 | gnuplot-qt, faketime
Section: devel
Priority: optional
Description: test bench for retry policies against rate-limited AI APIs
 retrylab runs retry strategies, or your own program, against a mock provider
 with rate limits, quotas and outages, and measures success, latency and
 wasted calls.
END
(cd root && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build root "$output"
