#include "mockserver/http/disconnects.h"

#include "common/memory.h"
#include "platform/clock.h"
#include "platform/poller.h"

#include <sys/socket.h>
#include <unistd.h>

void disconnects_open(struct disconnects *disconnects) {
    *disconnects = (struct disconnects){.poller = poller_open()};
}

void disconnects_close(const struct disconnects *disconnects) {
    close(disconnects->poller);
}

void disconnects_watch(const struct disconnects *disconnects, int socket) {
    poller_add(disconnects->poller, socket, POLLER_HANG_UP,
               (union poller_tag){.descriptor = socket});
}

void disconnects_forget(const struct disconnects *disconnects, int socket) {
    poller_remove(disconnects->poller, socket);
}

void disconnects_sweep(struct disconnects *disconnects) {
    int64_t now_us = monotonic_now_us();
    if (now_us < disconnects->next_sweep_us) {
        return;
    }
    disconnects->next_sweep_us = now_us + LEAVERS_SWEEP_US;
    struct readiness ready[POLLER_MOST_TAKEN];
    int count = poller_take(disconnects->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        if (ready[i].hung_up) { /* on Linux unread bytes stay, and a reply can still go out */
            shutdown(ready[i].tag.descriptor, SHUT_RD);
        }
    }
}
