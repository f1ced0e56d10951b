#include "sim/logs/rows.h"

#include "common/memory.h"
#include "common/times.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How a logged request ended, from its status and its error's words, which are not kept. */

#define FINE_STATUSES                                                                              \
    "ok|success|succeeded|successful|completed|complete|done|true|yes|1|unset|status_code_ok|"     \
    "status_code_unset"
#define NO_ERRORS "ok|0|false|no|success"
#define FAILURES "err|fail|false|exception|cancel|abort|refus|reject|denied|invalid"

/* The first that fits is taken. Gemini says "exceeded your current quota" of a minute's limit
 * too, so the window that a message names comes before that. */
static const struct {
    const char *words;
    enum cause cause;
} signs[] = {
    {"slow_down|slow down|slowdown|acceleration limit", CAUSE_SLOW_DOWN},
    {"request too large|too_large", CAUSE_TOO_LARGE},
    {"per min|perminute|per_minute|per day|perday|per_day|retry in", CAUSE_RATE_LIMIT},
    {"insufficient_quota|current quota|billing|credit balance|spend limit|budget", CAUSE_QUOTA},
    {"ratelimit|rate_limit|rate limit|rate-limit|throttl|too many|toomanyrequests|exhausted",
     CAUSE_RATE_LIMIT},
    {"overloaded", CAUSE_529},
    {"unavailable", CAUSE_503},
    {"bad gateway|badgateway", CAUSE_502},
    {"gateway time|gatewaytime", CAUSE_504},
    {"timeout|timed out|deadline", CAUSE_TIMEOUT},
    {"connection|reset", CAUSE_RESET},
    {"internal|server_error|servererror", CAUSE_500},
    {"authentication|unauthorized|invalid_api_key", CAUSE_401},
    {"badrequest|bad request|invalid_request|validation", CAUSE_400},
};

static const struct {
    const char *words;
    const char *name;
    enum limit limit;
} limit_signs[] = {
    {"tokens per day|(tpd)|tokenspermodelperday", "tpd", LIMIT_TPD},
    {"requests per day|(rpd)|requestsperday", "rpd", LIMIT_RPD},
    {"input tokens per min|inputtokenspermodelperminute", "itpm", LIMIT_ITPM},
    {"output tokens per min", "otpm", LIMIT_OTPM},
    {"tokens per min|(tpm)|token rate limit|too many tokens", "tpm", LIMIT_TPM},
    {"requests per min|(rpm)|call rate limit|requestsperminute", "rpm", LIMIT_RPM},
};

/* The digits after the first of `leads` that has some, or NULL. */
static const char *digits_after(const char *text, const char *const *leads) {
    for (; *leads; leads++) {
        for (const char *at = text; (at = strcasestr(at, *leads));) {
            at += strlen(*leads);
            if (isdigit((unsigned char)*at)) {
                return at;
            }
        }
    }
    return NULL;
}

static int status_in(const char *text) {
    bool is_status = text && strspn(text, "0123456789") == 3 && *text >= '1' && *text <= '5';
    return is_status ? (int)strtol(text, NULL, 10) : 0;
}

static void read_hint(const char *text, struct log_request *request) {
    const char *at =
        digits_after(text, (const char *[]){"try again in ", "retry after ", "retry in ", NULL});
    if (!at || request->hint_us >= 0) {
        return;
    }
    char word[32];
    int length = (int)strspn(at, "0123456789.hms");
    snprintf(word, sizeof word, "%.*s%s", length - (at[length - 1] == '.'), at,
             starts_with(at + length, " mil") || starts_with(at + length, " ms") ? "ms"
             : starts_with(at + length, " min")                                  ? "m"
             : starts_with(at + length, " hour")                                 ? "h"
                                                                                 : "");
    duration_parse(word, &request->hint_us); /* or it stays unset */
}

static void read_limit(const char *text, const char *named, struct log_request *request) {
    for (size_t i = 0; i < COUNT_OF(limit_signs) && request->refused_by < 0; i++) {
        if (strcasecmp(named, limit_signs[i].name) == 0 ||
            (*text && trace_holds_any(text, limit_signs[i].words))) {
            request->refused_by = (int8_t)limit_signs[i].limit;
        }
    }
    const char *at = digits_after(text, (const char *[]){"limit ", "limit: ", "limit of ", NULL});
    int64_t size = 0;
    for (; at && size <= INT32_MAX && (isdigit((unsigned char)*at) || *at == ','); at++) {
        size = *at == ',' ? size : 10 * size + (*at - '0');
    }
    /* `limit` is of a minute, so a day's size has no place there. */
    int32_t *limit = &request->limit[request->refused_by == LIMIT_RPM ? LOG_REQUESTS : LOG_TOKENS];
    if (request->refused_by >= 0 && request->refused_by < LIMIT_RPD && *limit < 0 && size > 0 &&
        size <= INT32_MAX) {
        *limit = (int32_t)size;
    }
}

/* An exact name, as our journal writes it, and then the status, outrank the words. */
static enum cause cause_of_failure(const char *const cells[TRACE_ROLE_COUNT], const char *text) {
    int status = 0;
    for (int role = TRACE_STATUS; role <= TRACE_ERROR; role++) {
        int named = index_of(cells[role], cause_names);
        if (named > CAUSE_RATE_LIMIT && !status_in(cells[role])) {
            return (enum cause)named;
        }
        status = status < 300 ? status_in(cells[role]) : status;
    }
    if (status < 300) {
        status = status_in(digits_after(
            text, (const char *[]){"error code: ", "status code ", "status ", "HTTP ", NULL}));
    }
    if (status == 402 || (status / 100 == 4 && trace_holds_any(text, "credit balance"))) {
        return CAUSE_QUOTA;
    }
    if (status == 499) { /* nginx's mark of a client that left */
        return CAUSE_TIMEOUT;
    }
    if (status >= 300 && status != 429) {
        return cause_of_status(status);
    }
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if ((status != 429 || cause_is_429(signs[i].cause)) &&
            trace_holds_any(text, signs[i].words)) {
            return signs[i].cause;
        }
    }
    return status == 429 ? CAUSE_RATE_LIMIT : CAUSE_OTHER_STATUS;
}

bool log_read_outcome(const struct trace_format *format, const char *const cells[TRACE_ROLE_COUNT],
                      struct log_request *request) {
    const char *status = cells[TRACE_STATUS];
    struct text words = {0};
    for (int role = TRACE_ERROR_TYPE; role <= TRACE_ERROR; role++) {
        if (*cells[role] && trace_place_in(NO_ERRORS, cells[role]) < 0) {
            text_printf(&words, "%.2000s\n", cells[role]);
        }
    }
    bool has_error = words.length > 0;
    bool is_fine =
        !*status || status_in(status) / 100 == 2 || trace_place_in(FINE_STATUSES, status) >= 0;
    /* Such a format's message may be a mere warning. */
    bool is_declared_fine = trace_place_in(format->fine_statuses, status) >= 0;
    if ((is_fine && !has_error) || (is_declared_fine && !*cells[TRACE_ERROR_TYPE])) {
        text_free(&words);
        return true;
    }
    bool is_number = isdigit((unsigned char)*status);
    text_add(&words, is_number ? (*status == '0' ? "connection" : "") : status);
    const char *text = text_string(&words);
    enum cause cause = cause_of_failure(cells, text);
    bool is_known =
        cause != CAUSE_OTHER_STATUS || has_error || is_number || trace_holds_any(status, FAILURES);
    request->cause = (uint8_t)(is_known ? cause : CAUSE_OK);
    read_hint(text, request);
    if (cause_is_429(cause)) {
        read_limit(text, cells[TRACE_REFUSED_BY], request);
    }
    text_free(&words);
    return is_known;
}

#define BLANKS "-|null|none|nan|n/a|na|nil|undefined"
#define MODEL_PATHS "completions|messages|responses|embed|generate|converse|invoke|chat"

enum { LONGEST_MODEL_NAME = 200 };

/* A row's cells by role; "" for one that is absent or blank. */
struct log_row {
    const char *cells[TRACE_ROLE_COUNT];
    size_t line;
    int64_t time_us[TRACE_ORDER_COUNT];
    int64_t count, input, cached, output; /* sums, in a bucket */
    struct log_request request;
};

static void widen(struct trace_extremes *extremes, int64_t time_us, size_t line) {
    for (int64_t gap_us = llabs(time_us - extremes->latest_us); extremes->latest_line && gap_us;) {
        int64_t rest_us = extremes->step_us % gap_us;
        extremes->step_us = gap_us;
        gap_us = rest_us;
    }
    if (!extremes->earliest_line || time_us < extremes->earliest_us) {
        extremes->earliest_us = time_us;
        extremes->earliest_line = line;
    }
    if (!extremes->latest_line || time_us > extremes->latest_us) {
        extremes->latest_us = time_us;
        extremes->latest_line = line;
    }
}

static bool has(const struct trace_rows *rows, enum trace_role role) {
    return rows->columns.place[role] != TRACE_NO_COLUMN;
}

static int unit_of(const struct trace_rows *rows, enum trace_role role, const char *otherwise) {
    int unit = rows->columns.unit[role];
    return unit >= 0 || !otherwise ? unit : index_of(otherwise, trace_unit_names);
}

static enum log_evidence evidence_of(const struct trace_rows *rows, const char *const *cells) {
    if (*cells[TRACE_INPUT] || *cells[TRACE_OUTPUT]) {
        return LOG_USAGE;
    }
    if (trace_place_in("get|head|options|put|patch|delete|connect", cells[TRACE_METHOD]) >= 0) {
        return LOG_OTHER_METHOD;
    }
    if (*cells[TRACE_PATH] == '/' && !trace_holds_any(cells[TRACE_PATH], MODEL_PATHS)) {
        return LOG_OTHER_PATH;
    }
    bool is_call = *cells[TRACE_MODEL] || (has(rows, TRACE_INPUT) && !*cells[TRACE_KIND]);
    for (int role = TRACE_STATUS; role <= TRACE_ERROR; role++) {
        is_call |= *cells[role] != '\0';
    }
    return is_call ? LOG_CALL : LOG_BARE;
}

static bool is_request(const struct trace_rows *rows, const struct log_row *row) {
    const struct trace_format *format = rows->columns.format;
    const char *kind = row->cells[TRACE_KIND];
    bool names_model = *row->cells[TRACE_MODEL] || row->request.evidence == LOG_USAGE;
    return (names_model || !format->needs_model) &&
           (!format->only_kinds || trace_place_in(format->only_kinds, kind) >= 0) &&
           trace_place_in(format->other_kinds, kind) < 0 &&
           (has(rows, TRACE_TIME) || row->request.evidence == LOG_USAGE);
}

/* For cells that only add to what is known: one that is no such number gives -1. */
static long double amount_in(const char *text) {
    struct trace_number number;
    return *text && trace_number_parse(text, &number) && number.value >= 0 ? number.value : -1;
}

static int32_t whole_in(const char *text) {
    struct trace_number number;
    if (!*text || !trace_number_parse(text, &number) || number.value < 0) {
        return -1;
    }
    bool is_grouped = number.doubtful && (number.decimal_mark == ',' || !ends_with(text, "000"));
    return (int32_t)roundl(fminl(is_grouped ? 1000 * number.value : number.value, INT32_MAX));
}

/* "1.5s" carries its own unit. UNSET where there is none to be had. */
static int64_t length_in(const struct trace_rows *rows, const char *text, int unit) {
    long double amount = amount_in(text);
    int64_t length_us;
    if (amount < 0) {
        return *text && duration_parse(text, &length_us) ? length_us : UNSET;
    }
    /* "1,250" is no decimal where decimals have a dot, nor in a unit this fine. */
    bool is_grouped = (rows->times.dot_is_decimal ? strchr(text, ',') != NULL : unit > 0) &&
                      whole_in(text) > 2 * amount + 1;
    amount = is_grouped ? whole_in(text) : amount;
    return unit < 0 ? UNSET : llroundl(fminl(amount * trace_unit_lengths_us[unit], LONGEST_US));
}

/* A trace needs no end, so one that cannot be read is only left out. */
static void read_end(struct trace_rows *rows, struct log_row *row) {
    int64_t end_us[TRACE_ORDER_COUNT];
    rows->ends.unit =
        rows->columns.unit[TRACE_END] < 0 ? rows->times.unit : rows->columns.unit[TRACE_END];
    bool is_read =
        trace_times_read(&rows->ends, row->cells[TRACE_END], row->line, end_us, &(struct error){0});
    /* While the order of day and month is open, the right one gives the shorter request. */
    int64_t *duration_us = &row->request.duration_us;
    for (int order = 0; is_read && order < TRACE_ORDER_COUNT; order++) {
        int64_t length_us = end_us[order] - row->time_us[order];
        if (length_us >= 0 && length_us <= 366 * DAY_US &&
            (*duration_us < 0 || length_us < *duration_us)) {
            *duration_us = length_us;
        }
    }
}

static bool read_times(struct trace_rows *rows, struct log_row *row, struct error *error) {
    const struct trace_format *format = rows->columns.format;
    struct log_request *request = &row->request;
    int given = rows->columns.config->time_unit;
    rows->times.unit = given >= 0 ? given : unit_of(rows, TRACE_TIME, format->time_unit);
    if (!trace_times_read(&rows->times, row->cells[TRACE_TIME], row->line, row->time_us, error)) {
        return false;
    }
    request->duration_us = length_in(rows, row->cells[TRACE_DURATION],
                                     unit_of(rows, TRACE_DURATION, format->duration_unit));
    if (request->duration_us < 0 && *row->cells[TRACE_END] &&
        !trace_column_is_off(rows->columns.config, TRACE_DURATION)) {
        read_end(rows, row);
        rows->unread_cells += request->duration_us < 0;
    }
    if (request->duration_us < 0 && *row->cells[TRACE_DURATION]) {
        rows->duration_lacks_unit |= amount_in(row->cells[TRACE_DURATION]) >= 0;
        rows->unread_cells += !rows->duration_lacks_unit;
    }
    for (int order = 0; format->stamps_end && order < TRACE_ORDER_COUNT; order++) {
        row->time_us[order] -= larger(0, request->duration_us);
    }
    const char *hint = row->cells[TRACE_HINT];
    struct trace_date date;
    request->hint_us = length_in(rows, hint, unit_of(rows, TRACE_HINT, "s"));
    if (request->hint_us < 0 && *hint && trace_time_is_date(row->time_us[0]) &&
        trace_date_parse(hint, &date)) {
        request->hint_us = larger(0, date.unix_us[0] - row->time_us[0]);
    }
    rows->unread_cells += *hint && request->hint_us < 0;
    return true;
}

static bool read_sizes(struct trace_rows *rows, struct log_row *row, struct error *error) {
    static const enum trace_role roles[] = {TRACE_COUNT,      TRACE_INPUT,      TRACE_OUTPUT,
                                            TRACE_CACHED,     TRACE_CACHE_READ, TRACE_THOUGHTS,
                                            TRACE_CACHE_WRITE};
    int64_t of[TRACE_ROLE_COUNT];
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!trace_counts_read(&rows->counts, row->cells[roles[i]], trace_roles[roles[i]].key,
                               row->line, &of[roles[i]], error)) {
            return false;
        }
    }
    if (of[TRACE_COUNT] < 0 && has(rows, TRACE_COUNT)) {
        return fail(
            error,
            "the count of requests is empty; fill it in, or ignore the column with " TRACE_OPTION
            "count_column=none");
    }
    row->count = of[TRACE_COUNT] < 0 ? 1 : of[TRACE_COUNT];
    row->input = of[TRACE_INPUT];
    row->cached = larger(of[TRACE_CACHED], of[TRACE_CACHE_READ]);
    row->output = of[TRACE_THOUGHTS] < 0 || trace_column_is_off(rows->columns.config, TRACE_OUTPUT)
                      ? of[TRACE_OUTPUT]
                      : larger(0, of[TRACE_OUTPUT]) + of[TRACE_THOUGHTS];
    if ((rows->columns.input_has_cache || of[TRACE_CACHED] >= 0) && row->cached <= row->input) {
        row->input -= larger(0, row->cached);
    } else if (row->input >= 0) {
        row->input += larger(0, of[TRACE_CACHE_WRITE]);
    }
    /* Gateways log a failure's missing usage as 0. */
    if (row->request.cause != CAUSE_OK) {
        row->input = row->input || row->cached > 0 ? row->input : UNSET;
        row->output = row->output ? row->output : UNSET;
    }
    return larger(larger(row->input, row->cached), row->output) / larger(1, row->count) <=
               MOST_TOKENS ||
           fail(error, "a count of tokens is above the limit of %lld; correct it",
                (long long)MOST_TOKENS);
}

static uint16_t number_model(struct trace_rows *rows, const char *name) {
    struct strings *models = &rows->log->models;
    size_t number = number_of_text(&rows->models, name);
    if (number == models->count && number <= UINT16_MAX) {
        /* An ARN or a fine-tuned model's name holds the account. */
        const char *slash = starts_with(name, "arn:") ? strrchr(name, '/') : NULL;
        name = slash ? slash + 1 : name;
        int length = starts_with(name, "ft:") ? 3 + (int)strcspn(name + 3, ":") : (int)strlen(name);
        bool is_name = length <= LONGEST_MODEL_NAME && is_printable(name);
        strings_add(models, "%.*s", is_name ? length : 0, name);
    }
    return (uint16_t)smaller((int64_t)number, UINT16_MAX);
}

/* A job can do without it, so one that cannot be read is only counted. */
static int32_t read_optional(struct trace_rows *rows, const char *cell) {
    int32_t number = whole_in(cell);
    rows->unread_cells += *cell && number < 0;
    return number;
}

static void read_labels(struct trace_rows *rows, struct log_row *row) {
    const char *const *cells = row->cells;
    struct log_request *request = &row->request;
    request->id = *cells[TRACE_ID] ? (int32_t)number_of_text(&rows->ids, cells[TRACE_ID]) : -1;
    int32_t attempt = has(rows, TRACE_ATTEMPT) ? read_optional(rows, cells[TRACE_ATTEMPT])
                                               : whole_in(cells[TRACE_SDK_RETRY]);
    request->attempt = (int16_t)smaller(attempt, INT16_MAX);
    request->model = number_model(rows, cells[TRACE_MODEL]);
    request->key =
        (uint16_t)smaller((int64_t)number_of_text(&rows->keys, cells[TRACE_KEY]), UINT16_MAX);
    int32_t max_tokens = read_optional(rows, cells[TRACE_MAX_TOKENS]);
    request->max_tokens = max_tokens ? (int32_t)smaller(max_tokens, MOST_TOKENS) : -1;
    for (int meter = 0; meter < LOG_METER_COUNT; meter++) {
        request->limit[meter] = read_optional(rows, cells[TRACE_LIMIT_REQUESTS + meter]);
        request->remaining[meter] = read_optional(rows, cells[TRACE_REMAINING_REQUESTS + meter]);
    }
    request->charge = whole_in(cells[TRACE_CHARGE]);
    request->delivered_tokens = whole_in(cells[TRACE_DELIVERED]);
    request->abandoned = strcasecmp(cells[TRACE_ABANDONED], "true") == 0;
    request->early = strcasecmp(cells[TRACE_EARLY], "true") == 0;
    request->refused_by = -1;
    rows->unknown_statuses += !log_read_outcome(rows->columns.format, cells, request);
}

/* Part `index` of a sum, such that the parts add up to it. */
static int32_t share_of(int64_t sum, int64_t index, int64_t count) {
    int64_t rest = sum % count;
    return sum < 0 ? -1
                   : (int32_t)(sum / count + rest * (index + 1) / count - rest * index / count);
}

static void add_requests(struct trace_rows *rows, struct log_row *row) {
    struct log *log = rows->log;
    size_t end = log->count + (size_t)row->count;
    if (*row->cells[TRACE_COUNT]) {
        rows->buckets = grow_array(rows->buckets, &rows->bucket_capacity, rows->bucket_count + 1,
                                   sizeof *rows->buckets);
        rows->buckets[rows->bucket_count++] = (struct trace_bucket){
            log->count, (size_t)row->count,
            has(rows, TRACE_END) && !has(rows, TRACE_DURATION) ? row->request.duration_us : UNSET};
        log->is_sums |= row->count != 1;
    }
    /* Not grow_array, whose zeroing would make the spare half resident. */
    if (end > rows->capacity) {
        rows->capacity = (size_t)smaller(2 * (int64_t)end + 1024, TRACE_MOST_ROWS);
        log->requests = reallocate(log->requests, rows->capacity, sizeof *log->requests);
    }
    row->request.time_us = row->time_us[TRACE_DAY_FIRST];
    int64_t shift_us = row->time_us[TRACE_MONTH_FIRST] - row->request.time_us;
    for (int64_t i = 0; i < row->count; i++) {
        row->request.input_tokens = share_of(row->input, i, row->count);
        row->request.cached_tokens = share_of(row->cached, i, row->count);
        row->request.output_tokens = share_of(row->output, i, row->count);
        if (shift_us) {
            rows->month_first_shifts_us = grow_array(rows->month_first_shifts_us,
                                                     &rows->shift_capacity, end, sizeof shift_us);
            rows->month_first_shifts_us[log->count] = shift_us;
        }
        log->requests[log->count++] = row->request;
    }
}

bool trace_rows_add(struct trace_rows *rows, const struct trace_cells *values, size_t line,
                    struct error *error) {
    struct log_row row = {.line = line};
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        const char *cell = has(rows, role) ? trace_cell(values, rows->columns.place[role]) : "";
        bool is_blank = *cell && strchr("-nNuU", *cell) && trace_place_in(BLANKS, cell) >= 0;
        row.cells[role] = is_blank ? "" : cell;
    }
    row.request.evidence = (uint8_t)evidence_of(rows, row.cells);
    if (!is_request(rows, &row)) {
        rows->skipped++;
        return true;
    }
    if (!has(rows, TRACE_TIME)) {
        return fail(error, "no time; give every request one, or name its key with " TRACE_OPTION
                           "time_column=NAME");
    }
    if (!read_times(rows, &row, error)) {
        return false;
    }
    read_labels(rows, &row);
    if (!read_sizes(rows, &row, error)) {
        return false;
    }
    if (row.count > TRACE_MOST_ROWS - (int64_t)rows->log->count) {
        return fail(error, TRACE_TOO_MANY, TRACE_MOST_ROWS);
    }
    rows->taken++;
    add_requests(rows, &row);
    for (int order = 0; order < TRACE_ORDER_COUNT; order++) {
        widen(&rows->extremes[order], row.time_us[order], line);
    }
    const struct trace_extremes *extremes = &rows->extremes[larger(0, rows->times.order)];
    return (rows->times.order < 0 && rows->times.open_date.line) ||
           extremes->latest_us - extremes->earliest_us <= LONGEST_US ||
           fail(error,
                "the times on lines %zu and %zu are further apart than the limit of %lld days; "
                "correct them or their unit",
                extremes->earliest_line, extremes->latest_line, (long long)(LONGEST_US / DAY_US));
}
