#include "commands/search/search.h"

#include "common/memory.h"

#include <stdlib.h>

#define COARSE_FACTOR 1.6
#define FINE_FACTOR 1.12
enum { NEXT_DOOR = 3, STEPS_UNCHANGED_TO_STOP = 2 };

void search_keep(struct search *search, struct trial trial) {
    search->tried =
        grow_array(search->tried, &search->capacity, search->tried_count + 1, sizeof trial);
    search->tried[search->tried_count++] = trial;
}

static struct trial result_at(struct search *search, int64_t step) {
    for (size_t i = 0; i < search->tried_count; i++) {
        if (search->tried[i].step == step) {
            return search->tried[i];
        }
    }
    search_keep(search, search->test(search->context, step));
    return search->tried[search->tried_count - 1];
}

static bool passes(struct search *search, int64_t step) {
    return result_at(search, step).judgement.passed;
}

/* Of two steps with different results, returns the passing one once they are next to each other. */
static int64_t bisect(struct search *search, int64_t passing, int64_t failing) {
    while (llabs(passing - failing) > 1) {
        int64_t middle = passing + (failing - passing) / 2;
        *(passes(search, middle) ? &passing : &failing) = middle;
    }
    return passing;
}

static struct stretch scan(struct search *search, double factor) {
    struct stretch found = {-1, -1};
    struct trial before = {.step = search->first_step - 1};
    for (int unchanged = 0;
         before.step < search->last_step && unchanged < STEPS_UNCHANGED_TO_STOP;) {
        int64_t step = before.step < search->first_step
                           ? search->first_step
                           : smaller(search->last_step, search->stride(before.step, factor));
        struct trial result = result_at(search, step);
        if (result.judgement.passed && found.first < 0) {
            found.first = bisect(search, step, before.step);
            if (search->stops_at_first) {
                break;
            }
        } else if (!result.judgement.passed && found.first >= 0) {
            found.last = bisect(search, before.step, step);
            break;
        }
        unchanged =
            result.fingerprint && result.fingerprint == before.fingerprint ? unchanged + 1 : 0;
        before = result;
    }
    return found;
}

/* Tries the steps next door, and some a few percent away. Returns the farthest that passed. */
static int64_t try_neighbours(struct search *search, int64_t step, int direction) {
    static const double factors[] = {1.02, 1.05, 1.1};
    int64_t farthest = step;
    for (size_t i = 0; i < NEXT_DOOR + COUNT_OF(factors); i++) {
        int64_t distance =
            i < NEXT_DOOR ? (int64_t)i + 1 : search->stride(step, factors[i - NEXT_DOOR]) - step;
        int64_t neighbour = step + direction * distance;
        if (neighbour >= search->first_step && neighbour <= search->last_step &&
            passes(search, neighbour) && distance > llabs(farthest - step)) {
            farthest = neighbour;
        }
    }
    return farthest;
}

struct stretch search_run(struct search *search) {
    struct stretch found = scan(search, COARSE_FACTOR);
    if (found.first < 0) {
        found = scan(search, FINE_FACTOR); /* a narrow stretch can lie between two coarse steps */
    }
    if (found.first < 0) {
        return found;
    }
    for (int64_t earlier; (earlier = try_neighbours(search, found.first, -1)) < found.first;) {
        found.first = earlier;
    }
    try_neighbours(search, found.first, 1);
    return found;
}
