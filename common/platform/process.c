#include "common/platform/process.h"

#include <stdlib.h>

#ifdef __APPLE__
#include <limits.h>
#include <mach-o/dyld.h>

char *own_program_path(void) {
    char path[PATH_MAX];
    return _NSGetExecutablePath(path, &(uint32_t){sizeof path}) == 0 ? realpath(path, NULL) : NULL;
}
#else
char *own_program_path(void) {
    return realpath("/proc/self/exe", NULL);
}
#endif
