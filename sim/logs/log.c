#include "sim/logs/log.h"

#include "common/memory.h"
#include "sim/logs/framings.h"
#include "sim/logs/header.h"
#include "sim/logs/jobs.h"
#include "sim/logs/summary.h"

#include <stdlib.h>

/* More than one request holds on average, even with the longest contexts. */
#define TOKENS_OF_A_SUM 300000

static bool read_rows(struct trace_lines *lines, struct trace_rows *rows, struct error *error) {
    while (!lines->ended && !*trace_lines_content(lines)) {
        if (!trace_lines_next(lines, error)) {
            return false;
        }
    }
    const char *content = trace_lines_content(lines);
    if (lines->ended) {
        return true;
    }
    /* Counting lines is far quicker than reading rows up to the limit. */
    if (!trace_starts_array(content) &&
        trace_lines_exceed(lines, TRACE_MOST_TITLE_LINES + 1 + TRACE_MOST_ROWS)) {
        return trace_rows_refuse_count(error);
    }
    return *content == '{' || trace_starts_array(content) ? trace_read_json(lines, rows, error)
           : trace_is_access_line(content)                ? trace_read_access(lines, rows, error)
                                                          : trace_read_csv(lines, rows, error);
}

/* Stamps on whole minutes, with a period's length or a period's tokens. */
static bool looks_like_sums(const struct trace_rows *rows, int64_t step_us) {
    const struct log *log = rows->log;
    double tokens = 0;
    bool last_a_step = true;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        tokens += (double)at->input_tokens + at->output_tokens;
        last_a_step &= at->duration_us == step_us;
    }
    return !rows->bucket_count && !log->has_outcomes && step_us && step_us % MINUTE_US == 0 &&
           !trace_column_is_off(rows->columns.config, TRACE_COUNT) &&
           (last_a_step || tokens / (double)log->count > TOKENS_OF_A_SUM);
}

static bool spread_sums(struct trace_rows *rows, int64_t step_us, struct error *error) {
    for (const struct trace_bucket *bucket = rows->buckets;
         bucket < rows->buckets + rows->bucket_count; bucket++) {
        int64_t span_us = bucket->span_us > 0 ? bucket->span_us : step_us;
        if (!span_us) {
            return fail(error,
                        "sums of one period, whose length is unknown; add a column end_time");
        }
        rows->bucket_us = larger(rows->bucket_us, span_us);
        for (size_t i = 0; i < bucket->count; i++) {
            struct log_request *request = &rows->log->requests[bucket->first + i];
            request->time_us += (int64_t)((double)span_us * (double)i / (double)bucket->count);
            request->duration_us = request->id = request->attempt = -1;
        }
    }
    return true;
}

/* Rows with no sign of a call are other events only beside rows with usage. A request that spans
 * lines has the time of its first and the usage of its last. */
static void keep_requests(struct trace_rows *rows) {
    struct log *log = rows->log;
    const struct log_request *end = log->requests + log->count;
    int surest = 0;
    for (const struct log_request *at = log->requests; at < end; at++) {
        surest = at->evidence > surest ? at->evidence : surest;
    }
    int least = surest == LOG_USAGE ? LOG_CALL : surest == LOG_CALL ? LOG_BARE : surest;
    bool spans_lines = rows->columns.format->spans_lines;
    uint32_t *kept = allocate(spans_lines ? rows->ids.count + 1 : 1, sizeof *kept);
    log->count = 0;
    for (struct log_request *at = log->requests; at < end; at++) {
        /* A refusal on another path than the known ones is still one. */
        if (at->evidence < least &&
            !(surest == LOG_USAGE && at->evidence == LOG_OTHER_PATH && at->cause != CAUSE_OK)) {
            rows->skipped++;
            rows->taken -= rows->taken > 0;
            continue;
        }
        uint32_t *place = spans_lines && at->id >= 0 ? &kept[at->id] : &(uint32_t){0};
        if (*place) {
            at->time_us = smaller(at->time_us, log->requests[*place - 1].time_us);
        } else {
            *place = (uint32_t)++log->count;
        }
        log->requests[*place - 1] = *at;
    }
    free(kept);
}

static int compare_requests(const void *left, const void *right) {
    const struct log_request *a = left;
    const struct log_request *b = right;
    return a->time_us != b->time_us ? (a->time_us < b->time_us ? -1 : 1) : a->job - b->job;
}

/* Ties keep the order in which they were logged, which `job` holds meanwhile. */
static void put_in_order(struct log *log) {
    struct log_request *requests = log->requests;
    bool is_newest_first = requests[0].time_us > requests[log->count - 1].time_us;
    bool is_sorted = true;
    for (size_t i = 0; i < log->count; i++) {
        requests[i].job = is_newest_first ? -(int32_t)i : (int32_t)i;
        is_sorted &= !i || requests[i - 1].time_us <= requests[i].time_us;
    }
    if (!is_sorted) {
        qsort(requests, log->count, sizeof *requests, compare_requests);
    }
    int64_t start_us = requests->time_us;
    for (size_t i = 0; i < log->count; i++) {
        requests[i].time_us -= start_us;
    }
}

static bool finish(struct trace_rows *rows, struct error *error) {
    struct log *log = rows->log;
    if (!log->count) {
        return fail(error, "no rows%s; a log needs at least one request",
                    rows->skipped + rows->taken ? " that are requests" : "");
    }
    if (!trace_times_finish(&rows->times, error) ||
        !trace_counts_finish(&rows->counts, rows->times.dot_is_decimal, error)) {
        return false;
    }
    for (size_t i = 0; rows->times.order == TRACE_MONTH_FIRST && i < rows->open_count; i++) {
        log->requests[i].time_us = rows->month_first_us[i];
    }
    log->has_outcomes = rows->columns.format->logs_failures;
    for (int role = TRACE_STATUS; role <= TRACE_ERROR; role++) {
        log->has_outcomes |= rows->columns.first_name[role] != NULL;
    }
    int64_t step_us = trace_rows_extremes(rows)->step_us;
    if (looks_like_sums(rows, step_us)) {
        return fail(error,
                    "the rows look like " TRACE_NO_COUNT "; name the count with " TRACE_OPTION
                    "count_column=NAME, or =none if each row is one request");
    }
    if (log->is_sums && !spread_sums(rows, step_us, error)) {
        return false;
    }
    log->tick_us = step_us && step_us % MINUTE_US == 0 ? MINUTE_US : SECOND_US;
    while (step_us % log->tick_us) {
        log->tick_us /= 10;
    }
    log->key_count = (size_t)smaller((int64_t)rows->keys.count, UINT16_MAX + 1);
    keep_requests(rows);
    put_in_order(log);
    if (log->requests[log->count - 1].time_us > LONGEST_US) {
        return fail(error, "spans more than the limit of %lld days; keep a shorter period",
                    (long long)(LONGEST_US / DAY_US));
    }
    const char *retries = log_fold_retries(rows);
    log_fill_sizes(log);
    log->summary = log_summary(rows, retries);
    return true;
}

bool log_read(const struct trace_config *config, struct log *log, struct error *error) {
    *log = (struct log){0};
    struct trace_lines *lines = allocate(1, sizeof *lines);
    struct trace_rows rows;
    trace_rows_start(&rows, config, log);
    bool fine = trace_lines_open(lines, config->path, error) && read_rows(lines, &rows, error);
    rows.cut_line = lines->cut_line;
    fine = fine && finish(&rows, error);
    trace_rows_free(&rows);
    trace_lines_close(lines);
    free(lines);
    if (!fine) {
        log_free(log);
    }
    return fine || fail_at(error, "%s", config->path);
}

void log_free(struct log *log) {
    free(log->requests);
    strings_free(&log->models);
    cJSON_Delete(log->summary);
    *log = (struct log){0};
}
