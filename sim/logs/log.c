/* From the rows of a file to a log: its requests in order, the jobs behind them, and a summary. */
#include "sim/logs/log.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/statistics.h"
#include "sim/logs/rows.h"

#include <math.h>
#include <stdlib.h>

/* A failed request waits in a line, and a later one that fits that line is its retry. An id that
 * succeeded at most once is a line of its own. Attempt N takes from the line of failed attempts
 * N - 1, oldest first. With neither, all failures of a model are one line, or are in none. */

enum { DRAWS_FOR_A_LIKE = 64 };
enum clue { CLUE_ID, CLUE_ATTEMPT, CLUE_NONE, CLUE_COUNT };

struct folding {
    uint8_t *successes; /* by id, up to 2 */
    bool ids_tell;
    bool attempts_tell;
    struct numbering line_numbers;
    struct line {
        uint32_t first, last; /* a request's place plus 1, or 0 */
    } * lines;
    size_t capacity;
    uint32_t *next; /* by request */
};

static bool failed(const struct log_request *request) {
    return request->cause != CAUSE_OK || request->abandoned;
}

static bool has_own_id(const struct folding *folding, const struct log_request *request) {
    return request->id >= 0 && folding->successes[request->id] < 2;
}

/* A provider's id is new on each attempt, and an SDK that never retries counts 0 on the program's
 * own retries. So either tells only once it has shown a retry. */
static void weigh_clues(const struct trace_rows *rows, struct folding *folding) {
    const struct log *log = rows->log;
    const struct log_request *end = log->requests + log->count;
    bool *has_failed = allocate(rows->ids.count + 1, sizeof *has_failed);
    folding->ids_tell = rows->columns.format->is_journal || rows->columns.config->id_column;
    folding->attempts_tell = rows->columns.first_name[TRACE_ATTEMPT] != NULL;
    for (const struct log_request *at = log->requests; at < end; at++) {
        folding->attempts_tell |= at->attempt > 0;
        if (at->id >= 0 && !failed(at) && folding->successes[at->id] < 2) {
            folding->successes[at->id]++;
        }
    }
    /* A journal's label is shared by jobs with identical requests, and its clock is exact enough
     * to show them: one comes while another is in flight, or after it has succeeded. */
    bool is_journal = rows->columns.format->is_journal;
    int64_t *free_from_us = allocate(is_journal ? rows->ids.count + 1 : 1, sizeof *free_from_us);
    for (const struct log_request *at = log->requests; is_journal && at < end; at++) {
        if (at->id >= 0) {
            folding->successes[at->id] =
                at->time_us < free_from_us[at->id] ? 2 : folding->successes[at->id];
            /* The server may notice late that a client has left. */
            free_from_us[at->id] =
                failed(at) ? at->time_us + (at->abandoned ? 0 : at->duration_us / 2) : NEVER_US;
        }
    }
    free(free_from_us);
    for (const struct log_request *at = log->requests; at < end; at++) {
        if (has_own_id(folding, at)) {
            folding->ids_tell |= has_failed[at->id];
            has_failed[at->id] = failed(at);
        }
    }
    free(has_failed);
}

static struct line *line_of(struct folding *folding, enum clue clue,
                            const struct log_request *request, int attempt) {
    bool shares_id = request->id >= 0 && !has_own_id(folding, request);
    int64_t label[] = {clue, clue == CLUE_ID || shares_id ? request->id : -1,
                       clue == CLUE_ID ? 0 : request->model, clue == CLUE_ATTEMPT ? attempt : 0};
    size_t number =
        number_of_hash(&folding->line_numbers, hash_bytes(0, (const char *)label, sizeof label));
    folding->lines =
        grow_array(folding->lines, &folding->capacity, number + 1, sizeof *folding->lines);
    return &folding->lines[number];
}

static enum clue clue_of(const struct folding *folding, const struct log_request *request) {
    enum clue other = folding->attempts_tell && request->attempt >= 0 ? CLUE_ATTEMPT : CLUE_NONE;
    return folding->ids_tell && has_own_id(folding, request) ? CLUE_ID : other;
}

/* Sets each request's `job`, `job_count` and `knows_retries`. The requests must be in order.
 * Returns what told the retries apart: "id", "attempt", "none" if nothing needed to, or else
 * what was assumed of failed rows, "lost" or "retried". */
static const char *log_fold_retries(const struct trace_rows *rows) {
    struct log *log = rows->log;
    struct folding folding = {.successes = allocate(rows->ids.count + 1, 1),
                              .next = allocate(log->count + 1, sizeof *folding.next)};
    weigh_clues(rows, &folding);
    bool assumes_retries = rows->columns.config->failures == TRACE_FAILURES_RETRIED;
    size_t failures[CLUE_COUNT] = {0};
    size_t waiting = 0;
    for (uint32_t place = 1; place <= log->count; place++) {
        struct log_request *request = &log->requests[place - 1];
        enum clue clue = clue_of(&folding, request);
        bool folds = clue != CLUE_NONE || assumes_retries;
        struct line *line =
            folds && waiting ? line_of(&folding, clue, request, request->attempt - 1) : NULL;
        if (line && line->first) {
            request->job = log->requests[line->first - 1].job;
            line->first = folding.next[line->first];
            waiting--;
        } else {
            request->job = (int32_t)log->job_count++;
        }
        failures[clue] += failed(request);
        if (folds && failed(request)) {
            line = line_of(&folding, clue, request, request->attempt);
            *(line->first ? &folding.next[line->last] : &line->first) = place;
            line->last = place;
            waiting++;
        }
    }
    free(folding.successes);
    free(folding.next);
    free(folding.lines);
    numbering_free(&folding.line_numbers);
    log->knows_retries = !failures[CLUE_NONE];
    return failures[CLUE_NONE]      ? (assumes_retries ? "retried" : "lost")
           : failures[CLUE_ID]      ? "id"
           : failures[CLUE_ATTEMPT] ? "attempt"
                                    : "none";
}

static int32_t *size_of(struct log_request *request, bool is_input) {
    return is_input ? &request->input_tokens : &request->output_tokens;
}

/* At random, since the nearest would give every job of an outage the same size. */
static uint32_t draw_like(const struct log *log, const struct log_request *request,
                          const uint32_t *sized, size_t count) {
    uint64_t random = random_derive(STREAM_SIZES, (uint64_t)request->job);
    uint32_t best = 0;
    int best_likeness = -1;
    for (int draw = 0; draw < DRAWS_FOR_A_LIKE && best_likeness < 3; draw++) {
        uint32_t place = sized[retrylab_random(&random) % count];
        const struct log_request *other = &log->requests[place - 1];
        int likeness =
            2 * (other->model == request->model) + (other->max_tokens == request->max_tokens);
        if (likeness > best_likeness) {
            best_likeness = likeness;
            best = place;
        }
    }
    return best;
}

/* Gives a request without a size that of its retry, or else of a like request. */
static void fill_sizes(struct log *log, bool is_input) {
    uint32_t *source = allocate(log->job_count, sizeof *source); /* a request's place plus 1 */
    uint32_t *sized = allocate(log->count, sizeof *sized);
    size_t count = 0;
    for (uint32_t place = 1; place <= log->count; place++) {
        if (*size_of(&log->requests[place - 1], is_input) >= 0) {
            source[log->requests[place - 1].job] = sized[count++] = place;
        }
    }
    for (struct log_request *at = log->requests; count && at < log->requests + log->count; at++) {
        if (*size_of(at, is_input) >= 0) {
            continue;
        }
        source[at->job] = source[at->job] ? source[at->job] : draw_like(log, at, sized, count);
        const struct log_request *like = &log->requests[source[at->job] - 1];
        at->is_filled = true;
        if (is_input) {
            at->input_tokens = like->input_tokens;
            at->cached_tokens = like->cached_tokens;
            at->max_tokens = at->max_tokens < 0 ? like->max_tokens : at->max_tokens;
        } else {
            at->output_tokens = (int32_t)smaller(like->output_tokens,
                                                 at->max_tokens < 0 ? MOST_TOKENS : at->max_tokens);
        }
    }
    free(source);
    free(sized);
}

/* A slope from fewer answers is mostly noise. */
enum { FEWEST_FOR_A_SLOPE = 30 };

static bool shows_latency(const struct log_request *request) {
    return !failed(request) && request->duration_us >= 0 && request->duration_us < DAY_US;
}

/* Least squares of the duration on the output, or 0 unless that is three standard errors above. It
 * is kept low enough to leave the mean answer a tenth of its time before the first token. */
static double time_per_token_s(const struct log *log) {
    double count = 0;
    double x = 0;
    double y = 0;
    double xx = 0;
    double xy = 0;
    double yy = 0;

    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        if (shows_latency(at) && at->output_tokens >= 0 && !at->is_filled) {
            double tokens = at->output_tokens;
            double duration_s = seconds_of(at->duration_us);
            count++;
            x += tokens;
            y += duration_s;
            xx += tokens * tokens;
            xy += tokens * duration_s;
            yy += duration_s * duration_s;
        }
    }
    double slope = (count * xy - x * y) / (count * xx - x * x);
    double explained = slope * (count * xy - x * y) / (count * yy - y * y);
    bool is_clear = count >= FEWEST_FOR_A_SLOPE && isfinite(slope) && slope > 0 &&
                    explained * (count - 2) > 9 * (1 - explained);
    return is_clear ? fmin(round(fmin(slope, 0.9 * y / x) * 1e6) / 1e6, 3600) : 0;
}

/* In the form of a scenario's `server.latency`. */
static cJSON *latency_json(const struct log *log) {
    double per_token_s = time_per_token_s(log);
    double *waits_s = allocate(log->count, sizeof *waits_s);
    size_t count = 0;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        if (shows_latency(at)) {
            waits_s[count++] = seconds_of(at->duration_us) - per_token_s * at->output_tokens;
        }
    }
    sort_doubles(waits_s, count);
    cJSON *latency = count ? cJSON_CreateObject() : cJSON_CreateNull();
    if (count) {
        double median_s = fmax(0.001, round(waits_s[count / 2] * 1e3) / 1e3);
        double p99_s = round(waits_s[count * 99 / 100] * 1e3) / 1e3;
        json_put(latency, "median", json_figure(median_s));
        json_put(latency, "p99", json_figure(p99_s > median_s ? p99_s : NAN));
        json_put(latency, "per_token", json_figure(per_token_s));
    }
    free(waits_s);
    return latency;
}

/* A job counts once, with the sizes of its last attempt. */
static void add_totals(const struct log *log, cJSON *summary) {
    static const char *const keys[] = {"input_tokens", "cached_tokens", "output_tokens"};
    double tokens[] = {NAN, 0, NAN};
    double failed = 0;
    double refused = 0;
    double filled = 0;
    bool *counted = allocate(log->job_count, sizeof *counted);
    for (const struct log_request *at = log->requests + log->count; at-- > log->requests;) {
        const int32_t sizes[] = {at->input_tokens, at->cached_tokens, at->output_tokens};
        for (size_t i = 0; !counted[at->job] && i < COUNT_OF(keys); i++) {
            tokens[i] = sizes[i] < 0 ? tokens[i] : fmax(tokens[i], 0) + sizes[i];
        }
        counted[at->job] = true;
        failed += at->cause != CAUSE_OK;
        refused += cause_is_429(at->cause);
        filled += at->is_filled;
    }
    free(counted);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_put(summary, keys[i], json_figure(tokens[i]));
    }
    json_put(summary, "failed", json_figure(log->has_outcomes ? failed : NAN));
    json_put(summary, "refused", json_figure(log->has_outcomes ? refused : NAN));
    json_put(summary, "filled_rows", json_figure(filled));
}

static cJSON *name_json(const char *name) {
    return json_text(name && is_printable(name) ? name : NULL);
}

/* What was read, as a result's `trace`. docs/results.md lists its keys. */
static cJSON *log_summary(const struct trace_rows *rows, const char *retries) {
    const struct log *log = rows->log;
    const struct trace_columns *columns = &rows->columns;
    const char *unit = trace_unit_names[trace_times_unit(&rows->times)];
    cJSON *summary = cJSON_CreateObject();
    json_put(summary, "path", name_json(columns->config->path));
    json_put(summary, "format",
             name_json(columns->format->name ? columns->format->name : rows->framing));
    cJSON *names = cJSON_AddObjectToObject(summary, "columns");
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        if (columns->first_name[role] && !(role == TRACE_DURATION && rows->duration_lacks_unit)) {
            json_put(names, trace_roles[role].key, name_json(columns->first_name[role]));
        }
    }
    json_put(summary, "unit", name_json(rows->times.kind == TRACE_NUMBER ? unit : "date"));
    json_put(summary, "rows", json_figure((double)(rows->taken + rows->skipped)));
    json_put(summary, "skipped_rows", json_figure((double)rows->skipped));
    json_put(summary, "requests", json_figure((double)log->count));
    json_put(summary, "jobs", json_figure((double)log->job_count));
    json_put(summary, "span_s", json_figure(seconds_of(log->requests[log->count - 1].time_us)));
    add_totals(log, summary);
    json_put(summary, "retries", name_json(retries));
    json_put(summary, "bucket_s", json_figure(log->is_sums ? seconds_of(rows->bucket_us) : NAN));
    json_put(summary, "latency", latency_json(log));
    json_put(summary, "unknown_statuses", json_figure((double)rows->unknown_statuses));
    json_put(summary, "unread_cells", json_figure((double)rows->unread_cells));
    json_put(summary, "unitless_column",
             name_json(rows->duration_lacks_unit ? columns->first_name[TRACE_DURATION] : NULL));
    json_put(summary, "unread_column",
             name_json(columns->format->name ? NULL : columns->cache_like));
    size_t cut_line = rows->lines.cut_line;
    json_put(summary, "cut_line", json_figure(cut_line ? (double)cut_line : NAN));
    return summary;
}

/* More than one request holds on average, even with the longest contexts. */
#define TOKENS_OF_A_SUM 300000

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
    if (!rows->columns.format || !log->count) {
        return fail(error, "no rows%s; a log needs at least one request",
                    rows->skipped + rows->taken ? " that are requests" : "");
    }
    if (!trace_times_finish(&rows->times, error) ||
        !trace_counts_finish(&rows->counts, rows->times.dot_is_decimal, error)) {
        return false;
    }
    bool is_month_first = rows->times.order == TRACE_MONTH_FIRST;
    for (size_t i = 0; is_month_first && i < rows->shift_capacity && i < log->count; i++) {
        log->requests[i].time_us += rows->month_first_shifts_us[i];
    }
    log->has_outcomes = rows->columns.format->logs_failures;
    for (int role = TRACE_STATUS; role <= TRACE_ERROR; role++) {
        log->has_outcomes |= rows->columns.first_name[role] != NULL;
    }
    int64_t step_us = rows->extremes[is_month_first ? TRACE_MONTH_FIRST : TRACE_DAY_FIRST].step_us;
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
    fill_sizes(log, true);
    fill_sizes(log, false);
    log->summary = log_summary(rows, retries);
    return true;
}

bool log_read(const struct trace_config *config, struct log *log, struct error *error) {
    *log = (struct log){0};
    struct trace_rows rows = {
        .log = log,
        .columns.config = config,
        .times = {.order = config->date_order, .order_given = config->date_order >= 0}};
    bool fine = trace_lines_open(&rows.lines, config->path, error) &&
                trace_read_rows(&rows, error) && finish(&rows, error);
    trace_columns_free(&rows.columns);
    numbering_free(&rows.ids);
    numbering_free(&rows.models);
    numbering_free(&rows.keys);
    free(rows.buckets);
    free(rows.month_first_shifts_us);
    trace_lines_close(&rows.lines);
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
