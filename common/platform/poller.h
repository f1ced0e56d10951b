/* A set of watched descriptors: epoll on Linux, kqueue on a Mac. The set is itself a descriptor,
 * readable while there is something to take, so that sets nest. Close it with close(). */
#pragma once

#include <stdbool.h>

enum {
    POLLER_READ = 1,
    POLLER_WRITE = 2,
    POLLER_HANG_UP = 4, /* alone, it may also report bytes that arrive: look at `hung_up` */
    POLLER_EDGE = 8,    /* reports a change once */
    POLLER_MOST_TAKEN = 1024,
};

union poller_tag {
    void *pointer;
    int descriptor;
};

struct poller_event {
    union poller_tag tag;
    bool readable;
    bool writable;
    bool hung_up; /* or failed */
};

int poller_open(void);
void poller_add(int poller, int descriptor, unsigned wanted, union poller_tag tag);
void poller_change(int poller, int descriptor, unsigned wanted, union poller_tag tag);
void poller_remove(int poller, int descriptor);

/* Never waits. Returns how many it took. One descriptor may come twice. */
int poller_take(int poller, struct poller_event *ready, int most);
