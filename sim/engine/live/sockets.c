#include "sim/engine/live/sockets.h"

#include "common/memory.h"
#include "common/units.h"
#include "platform/clock.h"
#include "platform/poller.h"
#include "platform/waiting.h"
#include "sim/engine/transfer.h"

#include <unistd.h>

/* By default the cache shrinks just when most jobs are backing off. */
#define MOST_IDLE_CONNECTIONS 65536L

static int on_socket(CURL *curl, curl_socket_t socket, int wanted, void *argument, void *known) {
    (void)curl;
    struct sockets *sockets = argument;
    unsigned events =
        (wanted & CURL_POLL_IN ? POLLER_READ : 0U) | (wanted & CURL_POLL_OUT ? POLLER_WRITE : 0U);
    if (wanted == CURL_POLL_REMOVE) {
        poller_remove(sockets->poller, socket);
    } else {
        (known ? poller_change : poller_add)(sockets->poller, socket, events,
                                             (union poller_tag){.descriptor = socket});
        curl_multi_assign(sockets->multi, socket, sockets);
    }
    return 0;
}

static int on_timer(CURLM *multi, long wait_ms, void *argument) {
    (void)multi;
    struct sockets *sockets = argument;
    sockets->timer_us = wait_ms < 0 ? NEVER_US : monotonic_now_us() + wait_ms * MILLISECOND_US;
    return 0;
}

void sockets_open(struct sockets *sockets) {
    transfer_start_library();
    *sockets = (struct sockets){curl_multi_init(), poller_open(), NEVER_US};
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETDATA, sockets);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERDATA, sockets);
    curl_multi_setopt(sockets->multi, CURLMOPT_MAXCONNECTS, MOST_IDLE_CONNECTIONS);
}

void sockets_close(struct sockets *sockets) {
    curl_multi_cleanup(sockets->multi);
    close(sockets->poller);
}

void sockets_turn(struct sockets *sockets, int64_t until_us) {
    int running;
    wait_readable(sockets->poller,
                  smaller(HOUR_US, smaller(until_us, sockets->timer_us) - monotonic_now_us()));
    if (sockets->timer_us <= monotonic_now_us()) {
        /* libcurl rounds its wait down, and says nothing new if it is woken too soon. */
        sockets->timer_us = monotonic_now_us() + MILLISECOND_US;
        curl_multi_socket_action(sockets->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    struct readiness ready[64];
    int count = poller_take(sockets->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        curl_multi_socket_action(sockets->multi, ready[i].tag.descriptor,
                                 (ready[i].readable || ready[i].hung_up ? CURL_CSELECT_IN : 0) |
                                     (ready[i].writable ? CURL_CSELECT_OUT : 0),
                                 &running);
    }
}
