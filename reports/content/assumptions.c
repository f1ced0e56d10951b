/* The resolved scenario in plain words. */
#include "reports/content/sentences.h"

#include "common/memory.h"
#include "reports/figures.h"

#include <math.h>
#include <string.h>

static bool has(const cJSON *object, const char *path) {
    return !isnan(number_at(object, path));
}

static bool is(const cJSON *object, const char *key, const char *value) {
    return strcmp(json_string(object, key, ""), value) == 0;
}

/* Adds `before`, the setting and `after`, or nothing when the setting is off. */
static void add_setting(struct text *out, const char *before, const cJSON *object, const char *path,
                        const char *after) {
    if (has(object, path)) {
        text_printf(out, "%s%s%s", before, figure_exact(number_at(object, path)).text, after);
    }
}

static void add_counted(struct text *out, const char *before, double count, const char *noun) {
    text_printf(out, "%s%s %s%s", before, figure_exact(count).text, noun, plural(count));
}

static void add_distribution(struct text *out, const cJSON *value, const char *unit) {
    if (cJSON_IsNumber(value)) {
        text_printf(out, "%s%s", figure_exact(value->valuedouble).text, unit);
    } else if (has(value, "min")) {
        add_setting(out, "", value, "min", "");
        add_setting(out, " to ", value, "max", unit);
    } else {
        text_printf(out, "%s%s%s", has(value, "p99") ? "a median of " : "",
                    figure_exact(number_at(value, "median")).text, unit);
        add_setting(out, " (p99 ", value, "p99", starts_with(unit, " s") ? " s)" : ")");
    }
}

static void add_window(struct text *out, const cJSON *server) {
    if (is(server, "window", "bucket")) {
        text_add(out, " The window is a bucket that starts full and refills steadily");
        if (has(server, "rpm") && has(server, "burst")) {
            add_counted(out, "; it holds ", number_at(server, "burst"), "request");
        }
        text_add(out, ".");
    } else if (is(server, "window", "sliding")) {
        text_add(out, " The window is sliding: it counts the last 60 s.");
    } else if (is(server, "window", "fixed")) {
        text_add(out, " The window is fixed: the count clears each minute.");
    }
    add_setting(out, " Limits are enforced over periods of ", server, "enforce_per", " s.");
    const cJSON *count_failed = json_get(server, "count_failed");
    if (cJSON_IsBool(count_failed)) {
        text_printf(out, " Failed requests %s.",
                    cJSON_IsTrue(count_failed) ? "count too" : "do not count");
    }
}

static void add_hints(struct text *out, const cJSON *server) {
    static const char *const FORMS[] = {"seconds", "date", "ms", "none", NULL};
    static const char *const WORDS[] = {"Retry-After in seconds", "Retry-After as an HTTP date",
                                        "retry-after-ms", "no Retry-After"};
    int form = index_of(json_string(server, "retry_after", ""), FORMS);
    if (form >= 0) {
        text_printf(out, " A 429 carries %s.", WORDS[form]);
    }
    if (cJSON_IsFalse(json_get(server, "rate_headers"))) {
        text_add(out, " There are no rate-limit headers.");
    }
}

static void add_limits(struct text *out, const cJSON *server, bool tries_limits) {
    static const struct {
        const char *key;
        const char *unit;
    } LIMITS[] = {
        {"rpm", " requests a minute"},      {"tpm", " tokens a minute"},
        {"itpm", " input tokens a minute"}, {"otpm", " output tokens a minute"},
        {"rpd", " requests a day"},         {"tpd", " tokens a day"},
    };
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        add_setting(out, out->length ? ", " : "Limits: ", server, LIMITS[i].key, LIMITS[i].unit);
    }
    bool limited = out->length > 0;
    text_add(out, limited        ? "."
                  : tries_limits ? "Limits: those tried."
                                 : "Limits: none on requests or tokens a minute.");
    limited = limited || tries_limits;
    if (limited) {
        add_window(out, server);
    }
    bool ramped = has(server, "slow_down.floor_rpm");
    if (ramped) {
        add_setting(out, " A ramp answers slow_down at ", server, "slow_down.floor_rpm",
                    " requests a minute");
        add_setting(out, " or ", server, "slow_down.growth",
                    " times the minute before, whichever is more");
        text_add(out, ".");
    }
    if (limited || ramped) {
        add_hints(out, server);
    }
}

static void add_quota(struct text *out, const cJSON *quota) {
    add_setting(out, "Quota: ", quota, "requests", " requests");
    add_setting(out, out->length ? " or " : "Quota: ", quota, "tokens", " tokens");
    text_add(out, ", then 429 without Retry-After");
    add_setting(out, " until ", quota, "restore_at", " s");
    text_add(out, ".");
}

static void add_server(struct text *out, const cJSON *server) {
    text_printf(out, "Server: %s dialect.", json_string(server, "dialect", "unknown"));
    if (has(server, "latency") || has(server, "latency.median")) {
        text_add(out, " An answer takes ");
        add_distribution(out, json_get(server, "latency"), " s");
        if (number_at(server, "latency.per_token") > 0) {
            add_setting(out, " plus ", server, "latency.per_token", " s a token");
        }
        add_setting(out, ", an error ", server, "reject_latency", " s");
        text_add(out, ".");
    }
    add_setting(out, " It serves at most ", server, "capacity", " at once.");
    int scripted = cJSON_GetArraySize(array_at(server, "script"));
    if (scripted) {
        text_printf(out, " A script gives the first %d repl%s.", scripted,
                    scripted == 1 ? "y" : "ies");
    }
}

static void add_fault(struct text *out, const cJSON *fault) {
    text_add(out, json_string(fault, "kind", "unknown"));
    if (has(fault, "rate")) {
        text_printf(out, " on %s%% of requests", figure_exact(100 * number_at(fault, "rate")).text);
    }
    add_setting(out, ", the first ", fault, "first", " only");
    add_setting(out, ", one in every ", fault, "every", "");
    if (number_at(fault, "from") > 0) {
        add_setting(out, " from ", fault, "from", " s");
    }
    add_setting(out, " until ", fault, "until", " s");
    add_setting(out, ", with Retry-After ", fault, "retry_after", " s");
}

static void add_faults(struct text *out, const cJSON *faults, bool streams) {
    bool has_stream_fault = false;
    const cJSON *fault;
    cJSON_ArrayForEach (fault, faults) {
        text_add(out, out->length ? "; " : "Faults: ");
        add_fault(out, fault);
        has_stream_fault |= starts_with(json_string(fault, "kind", ""), "stream_");
    }
    text_add(out, out->length ? "." : "Faults: none.");
    if (has_stream_fault && !streams) {
        text_add(out, " The stream faults do nothing here, since the workload does not stream: set "
                      "workload.stream to true.");
    }
}

static void add_segments(struct text *out, const cJSON *segments) {
    const cJSON *segment;
    cJSON_ArrayForEach (segment, segments) {
        text_add(out, segment == segments->child ? " arriving at random: " : ", then ");
        bool ramps = has(segment, "to") && number_at(segment, "to") != number_at(segment, "rate");
        add_setting(out, ramps ? "a ramp from " : "", segment, "rate", "");
        if (ramps) {
            add_setting(out, " to ", segment, "to", "");
        }
        add_setting(out, ramps ? " a second over " : " a second for ", segment, "for", " s");
    }
}

static void add_arrivals(struct text *out, const cJSON *workload) {
    const char *trace = json_string(workload, "trace", NULL);
    if (has(workload, "jobs")) {
        add_counted(out, "", number_at(workload, "jobs"), "job");
    } else {
        text_add(out, "jobs");
    }
    if (trace) {
        text_printf(out, " with times and sizes from the trace %s", trace);
    } else if (cJSON_GetArraySize(array_at(workload, "load")) > 0) {
        add_segments(out, array_at(workload, "load"));
    } else if (has(workload, "rate")) {
        add_setting(out, " arriving at random, ", workload, "rate", " a second on average");
    } else {
        text_add(out, " due at once");
    }
    if (number_at(workload, "scale") != 1) {
        add_setting(out, ", scaled to ", workload, "scale", " times the traffic");
    }
}

static void add_workload(struct text *out, const cJSON *workload) {
    add_arrivals(out, workload);
    if (has(workload, "workers")) {
        add_counted(out, ", on ", number_at(workload, "workers"), "worker");
    } else {
        text_add(out, ", with no limit on workers");
    }
    if (number_at(workload, "processes") > 1) {
        add_setting(out, ", in ", workload, "processes", " processes that share only the key");
    }
    text_add(out, ".");
    bool has_tasks = number_at(workload, "calls") > 1;
    if (has_tasks) {
        add_setting(out, " A job is a task of ", workload, "calls",
                    " calls in a row, and figures are per task.");
    }
    if (!json_string(workload, "trace", NULL) && json_get(workload, "input_tokens")) {
        text_add(out, has_tasks ? " A call has " : " A job has ");
        add_distribution(out, json_get(workload, "input_tokens"), " tokens in");
        text_add(out, " and ");
        add_distribution(out, json_get(workload, "output_tokens"), " out");
        text_add(out, ".");
    }
    add_setting(out, " Requests ask for up to ", workload, "max_tokens", " tokens.");
    if (cJSON_IsTrue(json_get(workload, "stream"))) {
        text_add(out, " Answers are streamed.");
    }
    add_setting(out, " Each job has a deadline of ", workload, "deadline", " s.");
    add_setting(out, " A million tokens cost ", workload, "prices.input", " in");
    add_setting(out, " and ", workload, "prices.output", " out.");
}

static bool anything_streams(const cJSON *scenario) {
    bool streams = cJSON_IsTrue(json_at(scenario, "workload.stream"));
    const cJSON *class;
    cJSON_ArrayForEach (class, array_at(scenario, "classes")) {
        streams |= cJSON_IsTrue(json_at(class, "workload.stream"));
    }
    return streams;
}

static void add_class(struct text *out, const cJSON *class) {
    const cJSON *strategy = json_get(class, "strategy");
    text_printf(out, "Class %s, with %s: ", row_name(class),
                cJSON_IsString(strategy) ? strategy->valuestring
                                         : json_string(strategy, "name", "each strategy in turn"));
    add_workload(out, json_get(class, "workload"));
}

void describe_assumptions(const cJSON *scenario, bool tries_limits, struct lines *out) {
    const cJSON *server = json_get(scenario, "server");
    const cJSON *workload = json_get(scenario, "workload");
    if (cJSON_IsObject(server)) {
        add_limits(lines_add(out), server, tries_limits);
        if (has(server, "quota.requests") || has(server, "quota.tokens")) {
            add_quota(lines_add(out), json_get(server, "quota"));
        }
        add_server(lines_add(out), server);
        add_faults(lines_add(out), array_at(server, "faults"), anything_streams(scenario));
    }
    if (cJSON_IsObject(workload)) {
        struct text *line = lines_add(out);
        text_add(line, "Load: ");
        add_workload(line, workload);
    }
    const cJSON *class;
    cJSON_ArrayForEach (class, array_at(scenario, "classes")) {
        add_class(lines_add(out), class);
    }
}
