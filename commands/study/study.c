#include "commands/study/study.h"

#include "common/random.h"
#include "sim/scenario/overrides.h"

/* About half a second of simulation, unless that is too few runs to mean much. */
enum { FRESH_CALLS = 3000000, LEAST_FRESH_RUNS = 20, MOST_FRESH_RUNS = 400, FRESH_LABEL = 1000003 };

bool study_variant(const struct study *study, const struct change *changes, size_t count,
                   struct scenario *variant, struct error *error) {
    cJSON *json = cJSON_Duplicate(study->json, true);
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++) {
        valid = override_key(json, changes[i].key, changes[i].value, error);
    }
    valid = valid && scenario_read(json, variant, error);
    cJSON_Delete(json);
    if (valid && !scenario_borrow_traces(variant, study->base, error)) {
        scenario_free(variant);
        return false;
    }
    return valid;
}

struct run_options study_task_options(const struct study *study, size_t tasks) {
    struct run_options options = study->options;
    size_t threads = options.parallel.threads ? options.parallel.threads : usable_cores();
    options.parallel = (struct parallel){.threads = tasks && threads > tasks ? threads / tasks : 1};
    return options;
}

int64_t fresh_run_count(const struct scenario *scenario) {
    int64_t calls = 0;
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        const struct workload *workload = scenario->rows[i].workload;
        int64_t stretch = workload->lasts ? workload->long_run_us / workload->duration_us : 1;
        calls += workload->jobs * workload->calls * stretch;
    }
    int64_t affordable = smaller(MOST_FRESH_RUNS, FRESH_CALLS / larger(1, calls));
    return larger(larger(LEAST_FRESH_RUNS, scenario->runs), affordable);
}

uint64_t fresh_seed(uint64_t seed) {
    return random_derive(seed, FRESH_LABEL);
}

bool scenario_has_queue(const struct scenario *scenario) {
    struct servers servers = scenario_servers(scenario);
    bool any = false;
    for (size_t i = 0; i < servers.count; i++) {
        any = any || server_has_queue(servers.of[i]);
    }
    return any;
}

bool collapses_in_queue(const struct scenario *scenario, const struct summary *summary) {
    bool collapses = false;
    for (size_t run = 0; run < summary->run_count; run++) {
        collapses = collapses || summary->runs[run].of[FIGURE_COLLAPSED] > 0;
    }
    for (size_t i = 0; i < scenario->rule_count; i++) {
        const struct rule *rule = &scenario->rules[i];
        collapses =
            collapses && !(rule->figure == FIGURE_COLLAPSED && rule_covers(rule, summary->name));
    }
    return collapses && scenario_has_queue(scenario);
}

struct windows windows_of(const struct scenario *scenario) {
    struct servers servers = scenario_servers(scenario);
    int own = servers.of[0]->window;
    struct windows windows = {.are_given = true, .count = 1};
    for (size_t i = 0; i < servers.count; i++) {
        own = servers.of[i]->window == own ? own : -1;
        windows.are_given = windows.are_given && servers.of[i]->window_given;
    }
    windows.own = own < 0 ? "mixed" : window_names[own];
    for (int window = 0; window < WINDOW_COUNT; window++) {
        if (window != own) {
            windows.changes[windows.count++] = (struct change){
                scenario->endpoints.count ? "endpoints.*.server.window" : "server.window",
                window_names[window]};
        }
    }
    return windows;
}

cJSON *rule_texts_json(const struct scenario *scenario) {
    return cJSON_Duplicate(scenario->expect, true);
}
