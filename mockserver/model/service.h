/* A server's slots, and the queue in front of them: G/G/c, first or last come first served.
 *
 * A request's work is known when it arrives, but under LIFO or cancelling its wait is not. So each
 * gets a ticket, and its owner is told when the work begins. Unless the queue cancels, a request
 * whose client has left keeps its place and is worked on, which is what lets an overload feed
 * itself. Sources: vLLM's scheduler, and Bronson et al., "Metastable Failures in Distributed
 * Systems". */
#pragma once

#include "common/heap.h"
#include "mockserver/model/config.h"

enum { MOST_WAITING = 5000000 };

struct ticket {
    int64_t arrived_us;
    int64_t work_us;
    int64_t started_us; /* NEVER_US while it waits */
    void *owner;        /* for `on_start` */
    bool held;          /* by its client */
    bool in_heap;
    bool stopped; /* its slot is free again */
    struct ticket *older, *newer;
};

/* Start from `{config}`. */
struct service {
    const struct server_config *config;
    void (*on_start)(struct ticket *ticket); /* of one that had to wait */
    struct heap ends;                        /* of tickets; of NULLs without a queue */
    int64_t busy;
    int64_t waiting;
    struct ticket *oldest, *newest;
};

/* Ends the work that is done by then, and gives its slots to those that wait. */
void service_advance(struct service *service, int64_t now_us);

/* The rest speak of the last time given there. */

static inline bool service_has_free_slot(const struct service *service) {
    return service->config->capacity == UNSET || service->busy < service->config->capacity;
}

bool service_refuses(const struct service *service);

/* By how much the load lengthens the next request's work. */
double service_slowdown(const struct service *service);

/* Takes a slot, or a place in the queue. Without a queue there is no ticket. */
struct ticket *service_enter(struct service *service, int64_t now_us, int64_t work_us);

/* When a slot may next come free; NEVER_US with none in use. */
static inline int64_t service_next_end_us(const struct service *service) {
    return service->ends.count ? heap_first(&service->ends)->key : NEVER_US;
}

/* When a waiting request may next begin. */
static inline int64_t service_next_start_us(const struct service *service) {
    return service->waiting ? service_next_end_us(service) : NEVER_US;
}

/* The client has its answer, or has left. Returns how long the request holds a slot in all. */
int64_t service_leave(struct service *service, struct ticket *ticket, int64_t now_us);

/* Tickets that are still held begin at once, and are then their owners' to free. */
void service_free(struct service *service);
