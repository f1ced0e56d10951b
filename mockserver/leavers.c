#include "mockserver/leavers.h"

#include "common/clock.h"
#include "common/memory.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

void leavers_open(struct leavers *leavers) {
    *leavers = (struct leavers){.epoll = epoll_create1(EPOLL_CLOEXEC)};
}

void leavers_close(const struct leavers *leavers) {
    close(leavers->epoll);
}

void leavers_watch(const struct leavers *leavers, int socket) {
    struct epoll_event hang_up = {.events = EPOLLRDHUP, .data.fd = socket};
    epoll_ctl(leavers->epoll, EPOLL_CTL_ADD, socket, &hang_up);
}

void leavers_forget(const struct leavers *leavers, int socket) {
    epoll_ctl(leavers->epoll, EPOLL_CTL_DEL, socket, NULL);
}

void leavers_sweep(struct leavers *leavers) {
    int64_t now_us = monotonic_now_us();
    if (now_us < leavers->next_sweep_us) {
        return;
    }
    leavers->next_sweep_us = now_us + LEAVERS_SWEEP_US;
    struct epoll_event events[1024];
    int count = epoll_wait(leavers->epoll, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        shutdown(events[i].data.fd, SHUT_RD); /* unread bytes stay, and a reply can still go out */
    }
}
