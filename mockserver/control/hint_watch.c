#include "mockserver/control/hint_watch.h"

#include "common/memory.h"
#include "mockserver/dialects/exchange.h"

#include <stdlib.h>

enum { PLACES = 1 << 17 };

struct watched_call {
    uint64_t call;
    int64_t outstanding; /* hints not yet followed by a return */
    int64_t replied_us;
    int64_t over_us; /* the soonest of them */
};

void hint_watch_note(struct hint_watch *watch, uint64_t call, int64_t replied_us, int64_t hint_us) {
    if (!watch->calls) {
        watch->calls = allocate(PLACES, sizeof *watch->calls);
    }
    struct watched_call *watched = &watch->calls[call % PLACES];
    if (watched->call != call || !watched->outstanding) {
        *watched = (struct watched_call){call, 0, replied_us, NEVER_US};
    }
    watched->outstanding++;
    watched->over_us = smaller(watched->over_us, replied_us + hint_us);
}

bool hint_watch_is_early(struct hint_watch *watch, uint64_t call, int64_t now_us) {
    struct watched_call *watched = watch->calls ? &watch->calls[call % PLACES] : NULL;
    /* A request that set out before the refusal did is no answer to it. */
    if (!watched || watched->call != call || !watched->outstanding ||
        now_us < watched->replied_us) {
        return false;
    }
    watched->outstanding--;
    return now_us < watched->over_us - HINT_GRACE_US;
}

void hint_watch_free(struct hint_watch *watch) {
    free(watch->calls);
    watch->calls = NULL;
}
