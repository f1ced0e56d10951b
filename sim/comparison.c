#include "sim/comparison.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/waiting.h"
#include "sim/live/fleet.h"
#include "sim/loop.h"

#include <pthread.h>
#include <stdlib.h>

/* Runs on the wall clock mostly sleep, so several go side by side, each with a mock of its own. */
enum { LIVE_RUNS_AT_ONCE = 32, PROGRAMS_AT_ONCE = 8 };

const char *const engine_names[] = {"http", "memory", "live", NULL};

struct work {
    const struct scenario *scenario;
    const struct run_options *options;
    struct comparison *comparison;
    pthread_mutex_t lock;
    int64_t jobs_ended;
};

static struct transport *open_transport(const struct work *work, uint64_t seed,
                                        struct error *error) {
    const struct run_options *options = work->options;
    const struct server_config *server = &work->scenario->server;
    if (options->engine == ENGINE_LIVE) {
        return live_transport_open(server, seed, options->speed, options->target, error);
    }
    return options->engine == ENGINE_HTTP ? http_transport_open(server, seed, error)
                                          : memory_transport_open(server, seed);
}

static int64_t jobs_in_all(const struct scenario *scenario) {
    return scenario->workload.jobs * scenario->runs * (int64_t)scenario->stack_count;
}

static void on_jobs_ended(void *context, int64_t count) {
    struct work *work = context;
    pthread_mutex_lock(&work->lock);
    work->jobs_ended += count;
    if (work->options->parallel.progress) {
        work->options->parallel.progress((size_t)work->jobs_ended,
                                         (size_t)jobs_in_all(work->scenario));
    }
    pthread_mutex_unlock(&work->lock);
}

static void add_run(struct work *work, size_t row, size_t run, const struct tally *tally,
                    const struct figures *figures) {
    pthread_mutex_lock(&work->lock);
    summary_add_run(&work->comparison->summaries[row], run, tally, figures);
    pthread_mutex_unlock(&work->lock);
}

static bool run_strategy(void *context, size_t index, struct error *error) {
    struct work *work = context;
    const struct scenario *scenario = work->scenario;
    size_t strategy = index / (size_t)scenario->runs;
    size_t run = index % (size_t)scenario->runs;
    uint64_t seed = random_derive(work->options->seed, run);
    if (interrupted()) {
        return work->options->engine == ENGINE_LIVE || fail(error, "interrupted");
    }
    struct transport *transport = open_transport(work, seed, error);
    if (!transport) {
        return false;
    }
    struct tally tally = {0};
    struct traffic traffic = {&scenario->workload, &scenario->stacks[strategy],
                              scenario->server.dialect, seed, &tally};
    struct live_watch watch = {.on_jobs_ended = on_jobs_ended, .context = work};
    bool finished = loop_run(&traffic, 1, transport, &watch, error);
    transport->close(transport);
    if (finished && tally.jobs) {
        struct figures figures;
        tally_figures(&tally, scenario_limits(scenario), &figures);
        add_run(work, strategy, run, &tally, &figures);
    }
    pthread_mutex_lock(&work->lock);
    histogram_merge(&work->comparison->lateness, &watch.lateness);
    pthread_mutex_unlock(&work->lock);
    histogram_free(&watch.lateness);
    tally_free(&tally);
    return finished;
}

static bool run_client(void *context, size_t index, struct error *error) {
    struct work *work = context;
    size_t client = index / (size_t)work->scenario->runs;
    size_t run = index % (size_t)work->scenario->runs;
    struct fleet fleet = {work->scenario, work->options->clients[client],
                          random_derive(work->options->seed, run), work->options->speed};
    struct tally tally = {0};
    struct figures figures;
    bool finished = fleet_run(&fleet, &tally, &figures, error);
    if (finished) {
        add_run(work, work->scenario->stack_count + client, run, &tally, &figures);
    }
    tally_free(&tally);
    return finished;
}

static size_t threads_for(const struct run_options *options, double at_once) {
    return options->parallel.threads ? options->parallel.threads
                                     : (size_t)fmax(1, at_once / fmax(1, options->speed));
}

static bool run_all(struct work *work, struct error *error) {
    const struct scenario *scenario = work->scenario;
    const struct run_options *options = work->options;
    struct parallel strategies = options->parallel;
    if (options->engine == ENGINE_LIVE) {
        strategies =
            (struct parallel){options->target ? 1 : threads_for(options, LIVE_RUNS_AT_ONCE), NULL};
    }
    struct parallel clients = {
        threads_for(options, PROGRAMS_AT_ONCE / (double)scenario->workload.processes),
        options->parallel.progress};
    size_t runs = (size_t)scenario->runs;
    return parallel_for(&clients, options->client_count * runs, run_client, work, error) &&
           parallel_for(&strategies, scenario->stack_count * runs, run_strategy, work, error);
}

/* After an interrupt, some strategies have no run at all. */
static void finish_rows(struct comparison *comparison) {
    size_t kept = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        if (comparison->summaries[i].timeline_run) {
            summary_finish(&comparison->summaries[i]);
            comparison->summaries[kept++] = comparison->summaries[i];
        } else {
            summary_free(&comparison->summaries[i]);
        }
    }
    comparison->count = kept;
}

bool comparison_run(const struct scenario *scenario, const struct run_options *options,
                    struct comparison *comparison, struct error *error) {
    size_t count = scenario->stack_count + options->client_count;
    *comparison = (struct comparison){.summaries = allocate(count, sizeof *comparison->summaries),
                                      .count = count};
    for (size_t i = 0; i < count; i++) {
        struct summary *summary = &comparison->summaries[i];
        bool is_client = i >= scenario->stack_count;
        summary_init(summary,
                     is_client ? options->clients[i - scenario->stack_count]
                               : scenario->stacks[i].name,
                     (size_t)scenario->runs);
        summary->is_observed = is_client;
        summary->is_oracle = !is_client && stack_is_oracle(&scenario->stacks[i]);
    }
    struct work work = {scenario, options, comparison, PTHREAD_MUTEX_INITIALIZER, 0};
    bool fine = run_all(&work, error);
    finish_rows(comparison);
    comparison->unfinished_jobs =
        options->engine == ENGINE_LIVE ? jobs_in_all(scenario) - work.jobs_ended : 0;
    if (!fine || !comparison->count) {
        comparison_free(comparison);
        return fine && fail(error, "interrupted before any job had ended");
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
    histogram_free(&comparison->lateness);
    *comparison = (struct comparison){0};
}
