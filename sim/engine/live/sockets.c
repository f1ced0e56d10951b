#include "sim/engine/live/sockets.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/poller.h"
#include "common/platform/waiting.h"
#include "common/units.h"
#include "sim/engine/transfer.h"

#include <stdlib.h>
#include <unistd.h>

/* By default the cache shrinks just when most jobs are backing off. */
#define MOST_IDLE_CONNECTIONS 65536L

static struct watch *watch_of(struct sockets *sockets, int socket) {
    sockets->watches = grow_array(sockets->watches, &sockets->capacity, (size_t)socket + 1,
                                  sizeof *sockets->watches);
    return &sockets->watches[socket];
}

static void stop_watching(struct sockets *sockets, int socket) {
    poller_remove(sockets->poller, socket);
    watch_of(sockets, socket)->events = 0;
}

/* libcurl drops a connection's socket after each request, and wants it again for the next. So that
 * stays in the poller until it is closed, or stirs unwanted. */
static int on_socket(CURL *curl, curl_socket_t socket, int wanted, void *argument, void *known) {
    (void)curl;
    (void)known;
    struct sockets *sockets = argument;
    struct watch *watch = watch_of(sockets, socket);
    unsigned events =
        (wanted & CURL_POLL_IN ? POLLER_READ : 0U) | (wanted & CURL_POLL_OUT ? POLLER_WRITE : 0U);
    watch->is_wanted = events;
    if (!events && !watch->is_connection) {
        stop_watching(sockets, socket);
    } else if (events && events != watch->events) {
        (watch->events ? poller_change : poller_add)(sockets->poller, socket, events,
                                                     (union poller_tag){.descriptor = socket});
        watch->events = events;
    }
    return 0;
}

static int on_open(void *sockets, curl_socket_t socket, curlsocktype purpose) {
    (void)purpose;
    *watch_of(sockets, socket) = (struct watch){.is_connection = true};
    return CURL_SOCKOPT_OK;
}

static int on_close(void *sockets, curl_socket_t socket) {
    poller_remove(((struct sockets *)sockets)->poller, socket);
    *watch_of(sockets, socket) = (struct watch){0};
    return close(socket);
}

void sockets_adopt(struct sockets *sockets, CURL *curl) {
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_open);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, sockets);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, sockets);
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
    free(sockets->watches);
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
    struct poller_event ready[64];
    int count = poller_take(sockets->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        if (!watch_of(sockets, ready[i].tag.descriptor)->is_wanted) {
            stop_watching(sockets, ready[i].tag.descriptor);
            continue;
        }
        curl_multi_socket_action(sockets->multi, ready[i].tag.descriptor,
                                 (ready[i].readable || ready[i].hung_up ? CURL_CSELECT_IN : 0) |
                                     (ready[i].writable ? CURL_CSELECT_OUT : 0),
                                 &running);
    }
}
