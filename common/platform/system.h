/* Where Linux offers more than POSIX, platform/ uses it. Build with CPPFLAGS=-DLINUX_CALLS=0 to try
 * on Linux what a Mac does instead. */
#pragma once

#ifndef LINUX_CALLS
#ifdef __linux__
#define LINUX_CALLS 1
#else
#define LINUX_CALLS 0
#endif
#endif
