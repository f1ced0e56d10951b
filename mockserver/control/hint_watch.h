/* Notices calls that come back before their hint. A call is known by its key, path and body, so
 * jobs with the very same request count as one. The table has a fixed size, and when two calls
 * collide it forgets the older: it can miss an early return, but never invents one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct watched_call;

/* Start from `{0}`. */
struct hint_watch {
    struct watched_call *calls;
};

void hint_watch_note(struct hint_watch *watch, uint64_t call, int64_t replied_us, int64_t hint_us);
bool hint_watch_is_early(struct hint_watch *watch, uint64_t call, int64_t now_us);
void hint_watch_free(struct hint_watch *watch);
