#include "reports/render/csv.h"

#include "reports/result/values.h"
#include "reports/text/csv.h"

#include <math.h>

static const enum measure_id FIGURES[] = {
    JOBS,          SUCCEEDED, ATTEMPTS, SUCCESS,          WASTED,
    AMPLIFICATION, MAKESPAN,  GOODPUT,  DISCARDED_TOKENS, MEAN_LATENCY,
    P50,           P95,       P99,      MAX_LATENCY,      NO_MEASURE};
static const enum measure_id COLLAPSE[] = {COLLAPSES, COLLAPSE_BEGAN, NO_MEASURE};
static const enum measure_id LAST[] = {UNUSED_TOKENS, COST, UNUSED_COST, MAKESPAN_VS_ORACLE,
                                       NO_MEASURE};
static const enum measure_id QUEUE_AND_HEDGES[] = {QUEUE_WAIT, QUEUE_WAIT_P99, ABANDONED_WORK,
                                                   RECOVERY,   UNRECOVERED,    HEDGES,
                                                   CANCELLED,  NO_MEASURE};
static const char *const REASONS[] = {
    "max_attempts", "max_elapsed",     "not_retryable", "hint_too_long",
    "retry_budget", "refused_locally", "deadline",      NULL};
static const char *const REPLIES[] = {
    "ok",           "rate_limit", "slow_down", "quota",      "too_large",    "400",
    "401",          "500",        "502",       "503",        "504",          "529",
    "other_status", "reset",      "timeout",   "stream_cut", "stream_error", NULL};

/* One walk over the columns writes either line, so the heading cannot drift from the cells. */
struct line {
    struct text *out;
    bool is_heading;
};

static void add_cell(struct line line, const char *prefix, const char *key, double number) {
    text_add(line.out, ",");
    if (line.is_heading) {
        text_printf(line.out, "%s%s", prefix, key);
    } else {
        csv_add_number(line.out, number);
    }
}

static void add_figures(struct line line, const char *prefix, const enum measure_id *ids,
                        const double *figures) {
    for (; *ids != NO_MEASURE; ids++) {
        add_cell(line, prefix, MEASURES[*ids].path, figures[*ids]);
    }
}

static void add_counts(struct line line, const char *prefix, const char *const *causes,
                       struct counts counts) {
    for (; *causes; causes++) {
        const struct count *count = FIND_NAMED(counts, *causes);
        add_cell(line, prefix, *causes, count ? count->mean : counts.are_known ? 0 : NAN);
    }
}

static void add_numbers(struct line line, const struct row *row) {
    add_figures(line, "", FIGURES, row->mean);
    add_figures(line, "", COLLAPSE, row->mean);
    add_figures(line, "ci95.", FIGURES, row->ci95);
    add_figures(line, "worst.", FIGURES, row->worst);
    add_counts(line, "gave_up.", REASONS, row->gave_up);
    add_counts(line, "replies.", REPLIES, row->replies);
    add_figures(line, "", LAST, row->mean);
}

void csv_add_row_heading(struct text *out) {
    text_add(out, "name");
    add_numbers((struct line){out, .is_heading = true}, &NO_ROW);
    text_add(out, ",deployable");
    add_figures((struct line){out, .is_heading = true}, "", QUEUE_AND_HEDGES, NO_ROW.mean);
    text_add(out, "\n");
}

void csv_add_row(struct text *out, const struct row *row) {
    csv_add_text(out, row->name);
    add_numbers((struct line){out}, row);
    text_add(out, row == &NO_ROW ? "," : row->deployable ? ",true" : ",false");
    add_figures((struct line){out}, "", QUEUE_AND_HEDGES, row->mean);
    text_add(out, "\n");
}

void csv_add_value(struct text *out, const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        csv_add_number(out, value->valuedouble);
    } else if (value && !cJSON_IsNull(value)) {
        struct text words = {0};
        describe_value(value, &words);
        csv_add_text(out, text_string(&words));
        text_free(&words);
    }
}

void csv_add_fields(struct text *out, const cJSON *item, const char *const *keys,
                    const char *ending) {
    for (; *keys; keys++) {
        text_add(out, item ? "" : *keys);
        csv_add_value(out, json_get(item, *keys));
        text_add(out, keys[1] ? "," : ending);
    }
}
