/* What a reader must know about figures that are incomplete, or from the wall clock. */
#include "reports/content/sentences.h"
#include "reports/content/trace.h"

#include <math.h>

void describe_warnings(const struct result *result, struct lines *out) {
    if (result->partial) {
        text_printf(
            lines_add(out),
            "PARTIAL RESULT: interrupted with %s jobs unfinished. The figures cover only the "
            "jobs that had ended, which favours the quick ones; no rule was judged.",
            figure_exact(result->live.unfinished_jobs).text);
    }
    if (result->cut_line > 0) {
        text_printf(lines_add(out), "Line %s, the journal's last, is half written and is left out.",
                    figure_exact(result->cut_line).text);
    }
    if (!result->engine && !result->scenario && result->rows.count &&
        cJSON_IsNull(json_get(result->trace, "failed"))) {
        text_add(lines_add(out), "The log has no statuses, so every request counts as answered.");
    }
    FOR_EACH (row, result->rows) {
        if (row->never_sent > 0) {
            text_printf(lines_add(out),
                        "%s never sent at least %s of its jobs, which count as lost. It stopped "
                        "early, or does not take their number from RETRYLAB_CALLS.",
                        row->name, figure_count(row->never_sent).text);
        }
    }
    if (result->live.spoiled) {
        text_printf(
            lines_add(out),
            "DO NOT TRUST THESE FIGURES: retrylab itself could not keep up, and ran %s late "
            "(p99). Lower the load, --speed or --threads, or use an idle machine.",
            figure_seconds(result->live.lateness_s.p99).text);
    }
}

static void describe_observed(const struct result *result, const struct roster *roster,
                              size_t index, struct lines *out) {
    const struct row *row = &result->rows.items[index];
    struct text *line = lines_add(out);
    text_printf(line, "%s: as the server saw it, from the first request.",
                lines_at(&roster->labels, index));
    if (result->trace && !result->scenario) {
        text_add(line, " These figures are of requests, not jobs, so success and latency are left "
                       "out; `retrylab explain` counts the jobs that were lost.");
    } else if (isnan(row->mean[SUCCESS])) {
        text_add(line, " The server cannot tell which requests were one job, so success and "
                       "latency are unknown.");
        text_add(line, result->scenario
                           ? " Give --jobs the number that the program does, or put job-0, job-1, "
                             "... in the prompts of jobs that take several calls."
                           : "");
    }
    if (result->tpm > 0) {
        text_add(line, " Its own prompts count against the token limit, not the sizes above.");
    }
    if (row->early_retries > 0) {
        text_printf(line, " Calls that came back before their hint was over: %s.",
                    figure_count(row->early_retries).text);
    }
    if (row->exit_status > 0) {
        const char *output = row->exit_output;
        text_printf(line, " With jobs unanswered, it exited with status %s%s",
                    figure_exact(row->exit_status).text, *output ? " and printed: " : ".");
        for (; *output; output++) {
            text_add_bytes(line, *output == '\n' ? " " : output, 1);
        }
    }
}

static bool is_limit_key(const char *key) {
    return (starts_with(key, "server.") || starts_with(key, "endpoints.")) &&
           (ends_with(key, "pm") || ends_with(key, "pd"));
}

/* A plan or a sweep can set a limit that the scenario lacks, and then its window matters too. */
static bool tries_limits(const struct result *result) {
    bool tries = result->searched_key && is_limit_key(result->searched_key);
    FOR_EACH (key, result->varied_keys) {
        tries = tries || is_limit_key(*key);
    }
    return tries;
}

void describe_setting(const struct result *result, const struct roster *roster, struct lines *out) {
    const char *url = result->live.url;
    cJSON *scenario = cJSON_Duplicate(result->scenario, true);
    if (url) {
        text_printf(lines_add(out), "Server: %s, with whatever limits it has.", url);
        cJSON_DeleteItemFromObjectCaseSensitive(scenario, "server");
        cJSON_DeleteItemFromObjectCaseSensitive(scenario, "endpoints");
    }
    describe_trace(result->trace, out);
    const cJSON *trace;
    cJSON_ArrayForEach (trace, result->class_traces) {
        describe_trace(trace, out);
    }
    describe_assumptions(scenario, tries_limits(result), out);
    cJSON_Delete(scenario);
    if (result->live.exists) {
        text_printf(lines_add(out),
                    "Driver: it ran %s late at the median, %s at p99 and %s at worst.",
                    figure_seconds(result->live.lateness_s.p50).text,
                    figure_seconds(result->live.lateness_s.p99).text,
                    figure_seconds(result->live.lateness_s.max).text);
    }
    for (size_t i = 0; i < roster->count; i++) {
        if (row_at(result->rows, i)->observed) {
            describe_observed(result, roster, i, out);
        }
    }
}
