/* Where Linux offers more than POSIX, platform/ uses it. Build with CPPFLAGS=-DLINUX_CALLS=0 to try
 * on Linux what a Mac does instead. */
#ifndef PLATFORM_SYSTEM_H
#define PLATFORM_SYSTEM_H

#ifndef LINUX_CALLS
#ifdef __linux__
#define LINUX_CALLS 1
#else
#define LINUX_CALLS 0
#endif
#endif

#endif
