#include "sim/metrics/recovery.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BINS = 65536, LEAST_JOBS = 20 };

/* Less is no proof that a collapse outlives its trigger. */
#define STUCK_FOR_US (2 * MINUTE_US)

static void add_bin(struct recovery_bin *sum, struct recovery_bin bin) {
    sum->due += bin.due;
    sum->hurt += bin.hurt;
    sum->self_made += bin.self_made;
}

static struct recovery_bin *bin_at(struct recovery_watch *watch, int64_t since_us) {
    for (watch->bin_us = larger(watch->bin_us, SECOND_US); since_us / watch->bin_us >= MOST_BINS;
         watch->bin_us *= 2) {
        for (size_t i = 1; i < watch->used; i++) {
            add_bin(&watch->bins[i / 2], watch->bins[i]);
            watch->bins[i] = (struct recovery_bin){0};
        }
        watch->used = (watch->used + 1) / 2;
    }
    size_t index = (size_t)(since_us / watch->bin_us);
    if (index >= watch->used) {
        watch->used = index + 1;
        watch->bins = grow_array(watch->bins, &watch->capacity, watch->used, sizeof *watch->bins);
    }
    return &watch->bins[index];
}

void recovery_note_job(struct recovery_watch *watch, const struct workload *workload,
                       int64_t due_us, int64_t ended_us, bool succeeded, bool self_made) {
    watch->due_before += due_us < workload->trouble_from_us;
    if (ended_us < workload->trouble_from_us) {
        watch->ended_before++;
        if (succeeded) {
            histogram_add(&watch->latency_before, ended_us - due_us);
        }
    }
    if (due_us < workload->trouble_until_us) {
        return;
    }
    if (!watch->slow_us) { /* with too little to go by, only losses count */
        watch->slow_us =
            watch->latency_before.count < LEAST_JOBS
                ? NEVER_US
                : llround(1e6 * histogram_percentile_s(&watch->latency_before, 99)) + SECOND_US;
    }
    add_bin(bin_at(watch, due_us - workload->trouble_until_us),
            (struct recovery_bin){1, !succeeded || ended_us - due_us > watch->slow_us,
                                  !succeeded && self_made});
}

struct recovery recovery_of(const struct recovery_watch *watch, const struct workload *workload) {
    double lost_before =
        watch->ended_before < LEAST_JOBS
            ? 0
            : 1 - (double)watch->latency_before.count / (double)watch->ended_before;
    double threshold = lost_before + (1 - lost_before) / 10;
    size_t last_fifth = watch->used - (watch->used + 4) / 5;
    struct recovery_bin all = {0};
    struct recovery_bin late = {0};
    double peak = 0;
    size_t bins_hurt = 0;
    for (size_t i = 0; i < watch->used; i++) {
        add_bin(&all, watch->bins[i]);
        add_bin(&late, i >= last_fifth ? watch->bins[i] : (struct recovery_bin){0});
        if (all.hurt - threshold * all.due > peak) {
            peak = all.hurt - threshold * all.due;
            bins_hurt = i + 1;
        }
    }
    bool recovers = 10 * bins_hurt <= 9 * watch->used;
    double before_per_us = (double)watch->due_before / (double)larger(1, workload->trouble_from_us);
    double after_per_us = all.due / ((double)watch->used * (double)watch->bin_us);
    /* Three standard errors of a Poisson count. */
    bool is_same_load = watch->ended_before >= LEAST_JOBS &&
                        after_per_us <= before_per_us * (1 + 3 / sqrt((double)watch->due_before));
    return (struct recovery){.is_known = all.due >= LEAST_JOBS,
                             .after_s =
                                 recovers ? seconds_of((int64_t)bins_hurt * watch->bin_us) : NAN,
                             .is_stuck = !recovers && is_same_load && lost_before < 0.1 &&
                                         2 * late.self_made > late.due &&
                                         (int64_t)watch->used * watch->bin_us >= STUCK_FOR_US};
}

void recovery_free(struct recovery_watch *watch) {
    histogram_free(&watch->latency_before);
    free(watch->bins);
}
