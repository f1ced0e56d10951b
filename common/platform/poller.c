#include "common/platform/poller.h"

#include <stddef.h>

#ifdef __linux__
#include <sys/epoll.h>

int poller_open(void) {
    return epoll_create1(EPOLL_CLOEXEC);
}

static void control(int poller, int action, int descriptor, unsigned wanted, union poller_tag tag) {
    struct epoll_event event = {.events = (wanted & POLLER_READ ? EPOLLIN : 0U) |
                                          (wanted & POLLER_WRITE ? EPOLLOUT : 0U) |
                                          (wanted & POLLER_HANG_UP ? EPOLLRDHUP : 0U) |
                                          (wanted & POLLER_EDGE ? EPOLLET : 0U),
                                .data.ptr = tag.pointer};
    epoll_ctl(poller, action, descriptor, &event);
}

void poller_add(int poller, int descriptor, unsigned wanted, union poller_tag tag) {
    control(poller, EPOLL_CTL_ADD, descriptor, wanted, tag);
}

void poller_change(int poller, int descriptor, unsigned wanted, union poller_tag tag) {
    control(poller, EPOLL_CTL_MOD, descriptor, wanted, tag);
}

void poller_remove(int poller, int descriptor) {
    epoll_ctl(poller, EPOLL_CTL_DEL, descriptor, NULL);
}

int poller_take(int poller, struct poller_event *ready, int most) {
    struct epoll_event events[POLLER_MOST_TAKEN];
    int count = epoll_wait(poller, events, most < POLLER_MOST_TAKEN ? most : POLLER_MOST_TAKEN, 0);
    for (int i = 0; i < count; i++) {
        uint32_t happened = events[i].events;
        ready[i] = (struct poller_event){.tag.pointer = events[i].data.ptr,
                                         .readable = happened & EPOLLIN,
                                         .writable = happened & EPOLLOUT,
                                         .hung_up = happened & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)};
    }
    return count < 0 ? 0 : count;
}
#else
#include <sys/event.h>
#include <time.h>

/* No child inherits a kqueue. */
int poller_open(void) {
    return kqueue();
}

static void control(int poller, int descriptor, short filter, unsigned short flags, void *tag) {
    struct kevent change;
    EV_SET(&change, descriptor, filter, flags, 0, 0, tag);
    kevent(poller, &change, 1, NULL, 0, NULL);
}

/* A hang-up comes through the filter for reading, which unread bytes must not keep ringing. */
void poller_add(int poller, int descriptor, unsigned wanted, union poller_tag tag) {
    unsigned short flags =
        EV_ADD | (wanted & POLLER_EDGE || wanted == POLLER_HANG_UP ? EV_CLEAR : 0);
    if (wanted & (POLLER_READ | POLLER_HANG_UP)) {
        control(poller, descriptor, EVFILT_READ, flags, tag.pointer);
    }
    if (wanted & POLLER_WRITE) {
        control(poller, descriptor, EVFILT_WRITE, flags, tag.pointer);
    }
}

void poller_change(int poller, int descriptor, unsigned wanted, union poller_tag tag) {
    poller_remove(poller, descriptor);
    poller_add(poller, descriptor, wanted, tag);
}

void poller_remove(int poller, int descriptor) {
    control(poller, descriptor, EVFILT_READ, EV_DELETE, NULL);
    control(poller, descriptor, EVFILT_WRITE, EV_DELETE, NULL);
}

int poller_take(int poller, struct poller_event *ready, int most) {
    struct kevent events[POLLER_MOST_TAKEN];
    int count = kevent(poller, NULL, 0, events, most < POLLER_MOST_TAKEN ? most : POLLER_MOST_TAKEN,
                       &(struct timespec){0});
    for (int i = 0; i < count; i++) {
        ready[i] = (struct poller_event){.tag.pointer = events[i].udata,
                                         .readable = events[i].filter == EVFILT_READ,
                                         .writable = events[i].filter == EVFILT_WRITE,
                                         .hung_up = events[i].flags & EV_EOF};
    }
    return count < 0 ? 0 : count;
}
#endif
