
#include "common/memory.h"
#include "common/version.h"
#include "sim/logs/log.h"
#include "sim/metrics/summary.h"
#include "sim/programs/observed.h"

#include <math.h>
#include <stdlib.h>

static bool is_journal(const struct log *log) {
    return json_at(log->summary, "columns.early") != NULL;
}

/* A journal marks them itself. Elsewhere a coarse clock gets the benefit of the doubt. */
static double count_early_retries(const struct log *log) {
    int64_t *allowed_us = allocate(log->job_count, sizeof *allowed_us);
    double marked = 0;
    double seen = 0;
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        marked += at->early;
        seen += at->time_us + larger(log->tick_us, HINT_GRACE_US) < allowed_us[at->job];
        allowed_us[at->job] = at->time_us + at->hint_us;
    }
    free(allowed_us);
    return is_journal(log) ? marked : log->knows_retries ? seen : NAN;
}

static void tally_requests(const struct log *log, struct tally *tally) {
    for (const struct log_request *at = log->requests; at < log->requests + log->count; at++) {
        int64_t output = larger(0, at->output_tokens);
        int64_t charge = at->charge >= 0 ? at->charge : larger(0, at->input_tokens) + output;
        struct observation observation = {
            .time_us = at->time_us,
            .ended_us = at->time_us + larger(0, at->duration_us),
            .cause = at->cause,
            .abandoned = at->abandoned,
            /* A request whose input is its whole charge costs just that, in any dialect. */
            .request = {.dialect = dialects[0], .input_tokens = charge},
            .delivered_tokens =
                at->delivered_tokens >= 0 ? at->delivered_tokens : output * (at->cause == CAUSE_OK),
        };
        observed_request(tally, &observation);
    }
}

static cJSON *row_of(const struct log *log) {
    struct tally tally = {0};
    struct figures figures;
    struct summary summary;
    tally_requests(log, &tally);
    observed_traffic_figures(&tally, &figures);
    summary_init(&summary, "all clients", 1);
    summary_add_run(&summary, 0, &tally, &figures);
    summary_finish(&summary);
    cJSON *row = summary_json(&summary, true);
    json_put(row, "early_retries", json_figure(count_early_retries(log)));
    summary_free(&summary);
    tally_free(&tally);
    return row;
}

cJSON *log_result(const struct trace_config *config, struct error *error) {
    struct log log;
    if (!log_read(config, &log, error)) {
        return NULL;
    }
    const char *kind = is_journal(&log) ? "journal" : "log";
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
    cJSON_AddStringToObject(result, "command", "serve");
    cJSON_AddNumberToObject(result, "runs", 1);
    json_put(result, "origin", json_printf("%s %s", kind, json_string(log.summary, "path", "")));
    if (json_number(log.summary, "cut_line") > 0) {
        cJSON_AddNumberToObject(result, "cut_line", json_number(log.summary, "cut_line"));
    }
    json_put(result, "trace", cJSON_Duplicate(log.summary, true));
    cJSON_AddItemToArray(cJSON_AddArrayToObject(result, "strategies"), row_of(&log));
    log_free(&log);
    return result;
}
