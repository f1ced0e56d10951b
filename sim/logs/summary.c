#include "sim/logs/summary.h"

#include "common/json.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* A slope from fewer answers is mostly noise. */
enum { FEWEST_FOR_A_SLOPE = 30 };

static bool shows_latency(const struct log_request *request) {
    return request->cause == CAUSE_OK && !request->abandoned && request->duration_us >= 0 &&
           request->duration_us < DAY_US;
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

static int compare_doubles(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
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
    qsort(waits_s, count, sizeof *waits_s, compare_doubles);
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
    return name && is_printable(name) ? cJSON_CreateString(name) : cJSON_CreateNull();
}

cJSON *log_summary(const struct trace_rows *rows, const char *retries) {
    const struct log *log = rows->log;
    const struct trace_columns *columns = &rows->columns;
    int unit = trace_times_unit(&rows->times);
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
    json_put(summary, "unit", name_json(unit < 0 ? "date" : trace_unit_names[unit]));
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
    json_put(summary, "cut_line", json_figure(rows->cut_line ? (double)rows->cut_line : NAN));
    return summary;
}
