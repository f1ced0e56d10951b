#include "common/platform/faketime.h"

#include "common/platform/system.h"
#include "sim/programs/preload/timed_waits.h"

#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool faketime_begin(struct faketime *faketime, double speed, struct strings *arguments,
                    struct strings *variables, struct error *error) {
#if LINUX_CALLS
    (void)error;
    *faketime = (struct faketime){memfd_create("timed_waits", MFD_CLOEXEC),
                                  memfd_create("ports", MFD_CLOEXEC)};
    /* If this fails, no port is noted, and the program counts as not reached. */
    (void)!write(faketime->library, timed_waits_library, timed_waits_bytes);
    strings_split(arguments, "faketime, -m, -f");
    strings_add(arguments, "+0 x%.9g", speed);
    const char *others = getenv("LD_PRELOAD");
    strings_add(variables, "LD_PRELOAD=/proc/%ld/fd/%d%s%s", (long)getpid(), faketime->library,
                others ? ":" : "", others ? others : "");
    strings_add(variables, PORTS_VARIABLE "=/proc/%ld/fd/%d", (long)getpid(), faketime->ports);
    /* Or files would seem changed, and Python would compile every module again. */
    strings_add(variables, "NO_FAKE_STAT=1");
    strings_add(variables, SPEED_VARIABLE "=%.9g", speed);
    return true;
#else
    (void)faketime, (void)speed, (void)arguments, (void)variables;
    return fail(error, "a program's clock can be made faster only on Linux");
#endif
}

bool faketime_reached(const struct faketime *faketime, int port) {
    uint16_t noted;
    for (off_t at = 0; pread(faketime->ports, &noted, sizeof noted, at) > 0; at += sizeof noted) {
        if (noted == port) {
            return true;
        }
    }
    return false;
}

void faketime_end(const struct faketime *faketime, pid_t id) {
    close(faketime->library);
    close(faketime->ports);
    char name[64];
    snprintf(name, sizeof name, "/faketime_sem_%ld", (long)id);
    sem_unlink(name);
    snprintf(name, sizeof name, "/faketime_shm_%ld", (long)id);
    shm_unlink(name);
}
