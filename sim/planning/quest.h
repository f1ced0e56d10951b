/* One line-up's search for one key: its scale of values, and what each value tried gave. */
#ifndef SIM_PLANNING_QUEST_H
#define SIM_PLANNING_QUEST_H

#include "sim/planning/search.h"
#include "sim/planning/study.h"

struct tried_value {
    double value;
    bool passed;
    double success_rate; /* these two of the worst run of the worst row */
    double p99_s;
    double shortfall; /* how far the rules were missed, in parts of their bounds */
    struct error why; /* the rule missed most, or why it could not run */
};

/* Start from zeros after `also`. */
struct quest {
    const struct study *study;
    struct run_options options;
    size_t lineup;
    const char *key;
    struct change also; /* a further change; its key may be NULL */

    struct search search;
    struct tried_value *tried;
    size_t tried_count;
    size_t capacity;
};

/* A load is sought from the top, to three digits; anything else is a whole number, from 1. */
bool key_is_load(const char *key);

/* NaN for step -1. */
double quest_value(const struct quest *quest, int64_t step);

struct stretch quest_search(struct quest *quest);

/* `answer` is optional, and gets `rows` and `bound`. */
struct tried_value quest_try(const struct quest *quest, double value, cJSON *answer);

void quest_free(struct quest *quest);

#endif
