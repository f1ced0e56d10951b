/* What results of every kind share. An unknown number is NaN, and an unknown string NULL. The
 * scenario, and values of its keys, stay JSON. */
#pragma once

#include "reports/result/row.h"

/* What set the best strategy apart from the next, or why there is no best. */
enum decider { BY_SUCCESS, BY_COLLAPSE, BY_LATENCY, BY_WASTE, BY_TIE, NO_TROUBLE, NO_SUCCESS };

/* The winner under a window other than the scenario's. */
struct other_window {
    const char *window;
    const char *best;
    bool holds;
    double success_rate;
    double best_success_rate;
    double makespan_vs_oracle; /* Of the winner if it holds, or else of the best there. */
};

struct advice {
    bool exists;
    const char *best;
    const char *runner_up;
    enum decider decided_by;
    enum { NOISE_UNKNOWN, WITHIN_NOISE, BEYOND_NOISE } gap;
    LIST_OF(struct other_window) windows;
    struct {
        const char *seed;
        double runs;
        double worst_success;
    } fresh; /* More runs of the winner alone. */
};

/* Worst first, as reports list them. */
enum direction { WORSE, UNDECIDED, BETTER, CHANGED, ADDED, REMOVED, UNCHANGED };
extern const char *const DIRECTION_NAMES[];

struct change {
    const char *name; /* Of the row, check or answer, or "". */
    enum direction direction;
    const cJSON *point; /* The values of a sweep's keys, or NULL. */
    const char *figure;
    const cJSON *before;
    const cJSON *after;
};

/* Since a baseline. */
struct changes {
    bool exists;
    bool regressed;
    const struct change *items;
    size_t count;
    LIST_OF(const char *) notes;
};

/* A run on the wall clock. */
struct live {
    bool exists;
    bool spoiled;
    const char *url;
    double unfinished_jobs;
    struct {
        double p50, p99, max;
    } lateness_s;
};

struct result {
    const cJSON *json; /* To be saved as it is. */
    const char *command;
    const char *origin;
    const char *engine; /* NULL for a journal. */
    const char *seed;
    const char *program;
    const char *reproduce;
    double runs;
    double speed;
    bool partial;
    struct {
        double share, tokens, limit;
    } oversize;      /* Jobs that can never fit a token limit. */
    double cut_line; /* Of a journal, if it is half written. */
    const cJSON *scenario;
    const cJSON *trace;        /* What was read from a log. */
    const cJSON *if_retried;   /* The answer if its failed rows were retried later. */
    const cJSON *class_traces; /* The same, by class. */
    bool has_classes;
    double rpm;
    double tpm;
    const cJSON *rules;                /* Those of a search. */
    const char *searched_key;          /* By a plan. */
    LIST_OF(const char *) varied_keys; /* By a sweep. */
    struct rows rows;
    struct expectations expectations;
    struct advice advice;
    bool has_oracle;
    struct row_summary oracle;
    struct live live;
    struct changes changes;
    const void *details; /* The kind's own struct, such as a `struct sweep`. */
};

/* All but `details`, which the kind's decoder then adds. */
struct result decode_result(struct decoder *decoder, const cJSON *json);

/* The scenario's own server, or that of each endpoint in turn; NULL past the last. */
const cJSON *server_at(const cJSON *scenario, int index);

/* "batch: engine memory, seed 1, 5 runs" */
void describe_run(const struct result *result, struct text *out);
