/* A case of the benchmark of `adaptive` is one setting of each of these dials. */
#pragma once

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

enum dial {
    HEADERS,
    PER_MINUTE,
    PROCESSES,
    WINDOW,
    KIND,
    REPLIES,
    STRAYS,
    BURSTS,
    CHANGE,
    NEIGHBOUR,
    FAULTS,
    SLOTS,
    LOAD,
    LENGTH,
    TIER,
    DIAL_COUNT
};

/* The first setting of each from REPLIES on is the plain one. */
struct setting {
    const char *name; /* NULL past the last */
    double number;
    const char *server; /* keys to add, with ' for " */
    const char *workload;
    const char *limit; /* the key of a limit on tokens, if not tpm */
};

extern const struct setting *const dials[DIAL_COUNT];

struct trial {
    int at[DIAL_COUNT];
};

/* The means of a few runs. */
struct measured {
    double success, makespan_s, mean_s, p95_s;
    double waste; /* as a share of jobs */
};

struct rivals {
    struct measured oracle, patient;
    double fair_p95_s; /* sdk-patient's, or beside a neighbour the oracle's if that is more */
};

/* Each `past_` is 1 at its floor, and 0 where the floor does not apply. */
struct score {
    struct measured own;
    double success; /* over the oracle's */
    double ratio;   /* of makespans, to the oracle's */
    double waste;   /* beyond the oracle's */
    double past_oracle;
    double lost;         /* the success of sdk-patient, less ours */
    double past_p95;     /* of 1.25 times the fair p95, plus 1 s */
    double past_own_p95; /* the same, of sdk-patient's own */
    double delay_s; /* added to a burst of up to 50 calls of which sdk-patient has none refused */
};

/* A family varies one dial, several (MIXED) or, among all their settings, any (WIDE). */
enum { MIXED = -1, WIDE = -2, CASES_A_FAMILY = 120, BATCH_FAMILIES = 12 };

extern const struct family {
    const char *name; /* NULL past the last */
    int varied;
    int least_processes, most_processes; /* settings of that dial */
    enum dial dial;                      /* if WIDE: this one is from `first` to `last` */
    int first, last;
} families[];

struct trial trial_draw(const struct family *family, uint64_t *random);
bool trial_has_headers(const struct trial *trial);
void trial_describe(const struct trial *trial, struct text *out);
struct rivals trial_rivals(const struct trial *trial, uint64_t seed);
struct score trial_score(const struct trial *trial, const struct rivals *rivals,
                         const char *strategy, uint64_t seed);
