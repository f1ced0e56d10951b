#include "mockserver/model/service.h"

#include "common/hot_path.h"
#include "common/memory.h"

#include <stdlib.h>

static void unlink_ticket(struct service *service, struct ticket *ticket) {
    *(ticket->older ? &ticket->older->newer : &service->oldest) = ticket->newer;
    *(ticket->newer ? &ticket->newer->older : &service->newest) = ticket->older;
    service->waiting--;
}

static void start(struct service *service, struct ticket *ticket, int64_t now_us) {
    ticket->started_us = now_us;
    ticket->in_heap = true;
    service->busy++;
    heap_push(&service->ends, now_us + ticket->work_us, ticket);
}

static void free_slot(struct service *service, int64_t now_us) {
    service->busy--;
    if (service->waiting && service_has_free_slot(service)) {
        struct ticket *next =
            service->config->queue.order == ORDER_LIFO ? service->newest : service->oldest;
        unlink_ticket(service, next);
        start(service, next, now_us);
        service->on_start(next);
    }
}

APART void service_advance(struct service *service, int64_t now_us) {
    while (service->ends.count && heap_first(&service->ends)->key <= now_us) {
        struct heap_entry end = heap_pop(&service->ends);
        struct ticket *ticket = end.item;
        bool has_slot = !ticket || !ticket->stopped;
        if (ticket && ticket->held) {
            ticket->in_heap = false;
        } else {
            free(ticket);
        }
        if (has_slot) {
            free_slot(service, end.key);
        }
    }
}

bool service_refuses(const struct service *service) {
    const struct server_config *config = service->config;
    int64_t room = config->queue.size == UNSET ? MOST_WAITING : config->queue.size;
    return !service_has_free_slot(service) &&
           (!server_has_queue(config) || service->waiting >= room);
}

/* A request that waits will begin with every other slot in use. */
double service_slowdown(const struct service *service) {
    int64_t others = service->config->capacity - 1;
    double share = others > 0 ? (double)smaller(service->busy, others) / (double)others : 0;
    return 1 + (service->config->latency.at_capacity - 1) * share;
}

APART struct ticket *service_enter(struct service *service, int64_t now_us, int64_t work_us) {
    if (!server_has_queue(service->config)) {
        service->busy++;
        heap_push(&service->ends, now_us + work_us, NULL);
        return NULL;
    }
    struct ticket *ticket = allocate(1, sizeof *ticket);
    *ticket = (struct ticket){now_us, work_us, NEVER_US, .held = true};
    if (service_has_free_slot(service)) {
        start(service, ticket, now_us);
    } else {
        ticket->older = service->newest;
        *(service->newest ? &service->newest->newer : &service->oldest) = ticket;
        service->newest = ticket;
        service->waiting++;
    }
    return ticket;
}

int64_t service_leave(struct service *service, struct ticket *ticket, int64_t now_us) {
    service_advance(service, now_us);
    int64_t worked_us = ticket->work_us;
    bool waits = ticket->started_us == NEVER_US;
    bool cancels = service->config->queue.cancel;
    ticket->held = false;
    if (ticket->in_heap && cancels) {
        worked_us = now_us - ticket->started_us;
        ticket->stopped = true;
        free_slot(service, now_us);
    } else if (waits && cancels) {
        worked_us = 0;
        unlink_ticket(service, ticket);
        free(ticket);
    } else if (!waits && !ticket->in_heap) {
        free(ticket);
    }
    return worked_us;
}

void service_free(struct service *service) {
    for (size_t i = 0; i < service->ends.count; i++) {
        struct ticket *ticket = service->ends.entries[i].item;
        if (ticket && !ticket->held) {
            free(ticket);
        }
    }
    for (struct ticket *ticket = service->oldest, *next; ticket; ticket = next) {
        next = ticket->newer;
        ticket->started_us = ticket->arrived_us;
        if (ticket->held) {
            service->on_start(ticket);
        } else {
            free(ticket);
        }
    }
    heap_free(&service->ends);
}
