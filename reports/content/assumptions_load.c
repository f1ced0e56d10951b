/* When the jobs come and how large they are, for the workload or for each class. */
#include "reports/content/assumptions.h"

#include "common/memory.h"
#include "reports/text/figures.h"

static void add_segments(struct text *out, const cJSON *segments) {
    const cJSON *segment;
    cJSON_ArrayForEach (segment, segments) {
        text_add(out, segment == segments->child ? " arriving at random: " : ", then ");
        bool ramps =
            has_setting(segment, "to") && number_at(segment, "to") != number_at(segment, "rate");
        add_setting(out, ramps ? "a ramp from " : "", segment, "rate", "");
        if (ramps) {
            add_setting(out, " to ", segment, "to", "");
        }
        add_setting(out, ramps ? " a second over " : " a second for ", segment, "for", " s");
    }
}

/* A path, or an object. */
static void add_trace(struct text *out, const cJSON *trace) {
    static const struct {
        const char *key;
        const char *words;
    } READING[] = {
        {"time_column", "time column"},
        {"time_unit", "times in"},
        {"date_order", "dates as"},
        {"input_column", "input column"},
        {"output_column", "output column"},
        {"count_column", "count column"},
        {"duration_column", "duration column"},
        {"status_column", "status column"},
        {"id_column", "id column"},
        {"attempt_column", "attempt column"},
        {"failures", "failed rows taken as"},
    };
    bool has_sizes =
        !setting_is(trace, "input_column", "none") || !setting_is(trace, "output_column", "none");
    text_printf(out, " with times%s from the trace %s", has_sizes ? " and sizes" : "",
                cJSON_IsString(trace) ? trace->valuestring : json_string(trace, "path", ""));
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(READING); i++) {
        const char *value = json_string(trace, READING[i].key, NULL);
        if (value) {
            text_printf(out, "%s%s %s", count++ ? ", " : " (", READING[i].words, value);
        }
    }
    text_add(out, count ? ")" : "");
}

static bool has_trace(const cJSON *workload) {
    return json_get(workload, "trace") && !cJSON_IsNull(json_get(workload, "trace"));
}

static void add_arrivals(struct text *out, const cJSON *workload) {
    if (has_setting(workload, "jobs")) {
        add_counted(out, "", number_at(workload, "jobs"), "job");
    } else {
        text_add(out, "jobs");
    }
    if (has_trace(workload)) {
        add_trace(out, json_get(workload, "trace"));
    } else if (cJSON_GetArraySize(array_at(workload, "load")) > 0) {
        add_segments(out, array_at(workload, "load"));
    } else if (has_setting(workload, "rate")) {
        add_setting(out, " arriving at random, ", workload, "rate", " a second on average");
        add_setting(out, " for ", workload, "duration", " s");
    } else {
        text_add(out, " due at once");
    }
    if (number_at(workload, "scale") != 1) {
        add_setting(out, ", scaled to ", workload, "scale", " times the traffic");
    }
}

static void add_workload(struct text *out, const cJSON *workload) {
    add_arrivals(out, workload);
    if (has_setting(workload, "workers")) {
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
    if (json_get(workload, "input_tokens")) {
        bool traced = has_trace(workload);
        text_add(out, traced      ? " A size that the trace does not give is "
                      : has_tasks ? " A call has "
                                  : " A job has ");
        add_distribution(out, json_get(workload, "input_tokens"), traced ? " in" : " tokens in");
        text_add(out, " and ");
        add_distribution(out, json_get(workload, "output_tokens"), " out");
        text_add(out, ".");
    }
    if (json_get(workload, "model") && !setting_is(workload, "model", "mock")) {
        text_printf(out, " The model is %s.", json_string(workload, "model", ""));
    }
    if (number_at(workload, "cached_share") > 0) {
        text_printf(out, " %s%% of the input is read from the cache.",
                    figure_exact(100 * number_at(workload, "cached_share")).text);
    }
    add_setting(out, " Requests ask for up to ", workload, "max_tokens", " tokens.");
    if (cJSON_IsTrue(json_get(workload, "stream"))) {
        text_add(out, " Answers are streamed.");
    }
    add_setting(out, " Each job has a deadline of ", workload, "deadline", " s.");
    add_prices(out, workload);
}

static void add_class(struct text *out, const cJSON *class) {
    const cJSON *strategy = json_get(class, "strategy");
    text_printf(out, "Class %s, with %s: ", name_of(class),
                cJSON_IsString(strategy) ? strategy->valuestring
                                         : json_string(strategy, "name", "each strategy in turn"));
    add_workload(out, json_get(class, "workload"));
}

void assume_load(struct assumptions *all) {
    const cJSON *workload = json_get(all->scenario, "workload");
    if (cJSON_IsObject(workload)) {
        struct text *line = lines_add(all->out);
        text_add(line, "Load: ");
        add_workload(line, workload);
    }
    const cJSON *class;
    cJSON_ArrayForEach (class, array_at(all->scenario, "classes")) {
        add_class(lines_add(all->out), class);
    }
}
