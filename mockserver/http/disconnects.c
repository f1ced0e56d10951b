#include "mockserver/http/disconnects.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/poller.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void disconnects_open(struct disconnects *disconnects) {
    *disconnects = (struct disconnects){.poller = poller_open()};
}

void disconnects_close(const struct disconnects *disconnects) {
    close(disconnects->poller);
    free(disconnects->peers);
}

void disconnects_watch(struct disconnects *disconnects, int socket) {
    disconnects->peers = grow_array(disconnects->peers, &disconnects->capacity, (size_t)socket + 1,
                                    sizeof *disconnects->peers);
    poller_add(disconnects->poller, socket, POLLER_HANG_UP | POLLER_EDGE,
               (union poller_tag){.descriptor = socket});
}

void disconnects_forget(struct disconnects *disconnects, int socket) {
    poller_remove(disconnects->poller, socket);
    disconnects->leavers -= disconnects->peers[socket].has_left;
    disconnects->peers[socket] = (struct peer){0};
}

void disconnects_notice(struct disconnects *disconnects, void (*tell)(void *waiter)) {
    struct readiness ready[POLLER_MOST_TAKEN];
    int count = poller_take(disconnects->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        struct peer *peer = &disconnects->peers[ready[i].tag.descriptor];
        if (ready[i].hung_up && !peer->has_left) {
            peer->has_left = true;
            disconnects->leavers++;
            if (peer->waiter) {
                tell(peer->waiter);
            }
        }
    }
}

void disconnects_sweep(struct disconnects *disconnects) {
    if (!disconnects->leavers || monotonic_now_us() < disconnects->next_sweep_us) {
        return;
    }
    disconnects->next_sweep_us = monotonic_now_us() + LEAVERS_SWEEP_US;
    for (size_t socket = 0; socket < disconnects->capacity; socket++) {
        if (disconnects->peers[socket].has_left) {
            /* On Linux unread bytes stay, and a reply can still go out. */
            shutdown((int)socket, SHUT_RD);
        }
    }
}
