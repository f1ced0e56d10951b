#include "sim/comparison.h"

#include "common/memory.h"
#include "common/random.h"
#include "sim/driver.h"

#include <pthread.h>
#include <stdlib.h>

const char *const engine_names[] = {"http", "memory", NULL};

struct work {
    const struct scenario *scenario;
    const struct run_options *options;
    struct comparison *comparison;
    pthread_mutex_t lock;
};

static bool run_once(void *context, size_t index, struct error *error) {
    struct work *work = context;
    const struct scenario *scenario = work->scenario;
    size_t strategy = index / (size_t)scenario->runs;
    size_t run = index % (size_t)scenario->runs;
    uint64_t seed = random_derive(work->options->seed, run);
    struct transport *transport = work->options->engine == ENGINE_HTTP
                                      ? http_transport_open(&scenario->server, seed, error)
                                      : memory_transport_open(&scenario->server, seed);
    if (!transport) {
        return false;
    }
    struct tally tally = {0};
    struct traffic traffic = {&scenario->workload, &scenario->stacks[strategy],
                              scenario->server.dialect, seed, &tally};
    bool finished = driver_simulate(&traffic, transport, error);
    transport->close(transport);
    if (finished) {
        struct figures figures;
        tally_figures(&tally, scenario_limits(scenario), &figures);
        pthread_mutex_lock(&work->lock);
        summary_add_run(&work->comparison->summaries[strategy], run, &tally, &figures);
        pthread_mutex_unlock(&work->lock);
    }
    tally_free(&tally);
    return finished;
}

bool comparison_run(const struct scenario *scenario, const struct run_options *options,
                    struct comparison *comparison, struct error *error) {
    size_t count = scenario->stack_count;
    *comparison = (struct comparison){allocate(count, sizeof *comparison->summaries), count};
    for (size_t i = 0; i < count; i++) {
        summary_init(&comparison->summaries[i], scenario->stacks[i].name, (size_t)scenario->runs);
        comparison->summaries[i].is_oracle = stack_is_oracle(&scenario->stacks[i]);
    }
    struct work work = {scenario, options, comparison, PTHREAD_MUTEX_INITIALIZER};
    if (!parallel_for(&options->parallel, count * (size_t)scenario->runs, run_once, &work, error)) {
        comparison_free(comparison);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        summary_finish(&comparison->summaries[i]);
    }
    return true;
}

cJSON *comparison_json(const struct comparison *comparison, bool with_charts) {
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < comparison->count; i++) {
        cJSON_AddItemToArray(rows, summary_json(&comparison->summaries[i], with_charts));
    }
    return rows;
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->count; i++) {
        summary_free(&comparison->summaries[i]);
    }
    free(comparison->summaries);
    *comparison = (struct comparison){0};
}
