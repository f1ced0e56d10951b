#include "sim/comparison.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/random.h"
#include "sim/arm_run.h"
#include "sim/programs/fleet.h"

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
    int64_t jobs;
    int64_t jobs_ended;
    _Atomic int64_t last_run; /* that is worth making */
};

static void on_jobs_ended(void *context, int64_t count) {
    struct work *work = context;
    pthread_mutex_lock(&work->lock);
    work->jobs_ended += count;
    if (work->options->parallel.progress) {
        work->options->parallel.progress((size_t)work->jobs_ended, (size_t)work->jobs);
    }
    pthread_mutex_unlock(&work->lock);
}

/* Under the lock. The earliest failure is kept, so that the number of threads does not matter. */
static void stop_if_failed(struct work *work, size_t run, struct figures *figures) {
    const struct scenario *arm = work->scenario;
    struct summary *rows = allocate(arm->classes.count, sizeof *rows);
    for (size_t i = 0; i < arm->classes.count; i++) {
        rows[i] = (struct summary){arm->rows[i].name, &arm->rows[i], 1,
                                   &figures[i],       figures[i],    .worst = figures[i]};
    }
    struct judgement judgement = judge_arm(arm, rows, 1);
    free(rows);
    judgement.run = work->options->first_run + (int64_t)run;
    judgement.seed = random_seed_to_begin_at(work->options->seed, (uint64_t)judgement.run);
    struct judgement *hardest = &work->comparison->hardest;
    bool is_earlier = judgement.run < hardest->run;
    if (!hardest->passed ? !judgement.passed && is_earlier
                         : judgement.slack < hardest->slack ||
                               (judgement.slack == hardest->slack && is_earlier)) {
        *hardest = judgement;
        work->last_run = judgement.passed ? work->last_run : (int64_t)run;
    }
}

static bool run_arm(void *context, size_t index, struct error *error) {
    struct work *work = context;
    const struct run_options *options = work->options;
    size_t place = index / (size_t)work->scenario->runs;
    size_t run = index % (size_t)work->scenario->runs;
    uint64_t seed = random_derive(options->seed, (uint64_t)options->first_run + run);
    if ((int64_t)run > work->last_run) {
        return true;
    }
    if (interrupted()) {
        return options->engine == ENGINE_LIVE || fail(error, "interrupted");
    }
    struct scenario arm = arm_alone(work->scenario, place);
    struct arm_run made = {0};
    struct live_watch watch = {.on_jobs_ended = on_jobs_ended, .context = work};
    bool finished = arm_run_make(&arm, options, seed, &watch, &made, error);
    pthread_mutex_lock(&work->lock);
    for (size_t i = 0; finished && i < arm.row_count; i++) {
        if (made.tallies[i].jobs) {
            summary_add_run(&work->comparison->summaries[place * arm.row_count + i], run,
                            &made.tallies[i], &made.figures[i]);
        }
    }
    if (finished && options->stops_at_failure) {
        stop_if_failed(work, run, made.figures);
    }
    histogram_merge(&work->comparison->lateness, &watch.lateness);
    pthread_mutex_unlock(&work->lock);
    histogram_free(&watch.lateness);
    arm_run_free(&made);
    return finished;
}

static bool run_client(void *context, size_t index, struct error *error) {
    struct work *work = context;
    const struct run_options *options = work->options;
    size_t client = index / (size_t)work->scenario->runs;
    size_t run = index % (size_t)work->scenario->runs;
    uint64_t seed = random_derive(options->seed, run);
    struct fleet fleet = {work->scenario, options->clients[client], seed,
                          options->speed, options->intercepts,      options->tools};
    struct tally tally = {0};
    struct figures figures;
    cJSON *exit = NULL;
    bool finished = fleet_run(&fleet, &tally, &figures, &exit, error);
    pthread_mutex_lock(&work->lock);
    if (exit) {
        json_put(work->comparison->exits, fleet.command, exit);
    }
    if (finished) {
        summary_add_run(&work->comparison->summaries[work->scenario->row_count + client], run,
                        &tally, &figures);
    }
    pthread_mutex_unlock(&work->lock);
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
    for (size_t i = 0; i < scenario->row_count; i++) {
        if (!workload_check_batch(scenario->rows[i].workload, error)) {
            return false;
        }
        work->jobs += scenario->rows[i].workload->jobs * scenario->runs;
    }
    struct parallel strategies = options->parallel;
    if (options->engine == ENGINE_LIVE) {
        strategies =
            (struct parallel){options->target ? 1 : threads_for(options, LIVE_RUNS_AT_ONCE), NULL};
    }
    struct parallel clients = {
        threads_for(options, PROGRAMS_AT_ONCE / (double)scenario->rows->workload->processes),
        options->parallel.progress};
    size_t runs = (size_t)scenario->runs;
    return parallel_for(&clients, options->client_count * runs, run_client, work, error) &&
           parallel_for(&strategies, arm_count(scenario) * runs, run_arm, work, error);
}

/* After an interrupt, some strategies have no run at all. */
static void finish_rows(struct comparison *comparison) {
    size_t kept = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        if (comparison->summaries[i].shown_run) {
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
    size_t count = scenario->row_count + options->client_count;
    *comparison = (struct comparison){.summaries = allocate(count, sizeof *comparison->summaries),
                                      .count = count,
                                      .hardest = {true, INFINITY},
                                      .exits = cJSON_CreateObject()};
    for (size_t i = 0; i < count; i++) {
        bool is_row = i < scenario->row_count;
        const char *name =
            is_row ? scenario->rows[i].name : options->clients[i - scenario->row_count];
        summary_init(&comparison->summaries[i], name, (size_t)scenario->runs);
        comparison->summaries[i].row = is_row ? &scenario->rows[i] : NULL;
    }
    struct work work = {scenario, options, comparison, PTHREAD_MUTEX_INITIALIZER,
                        .last_run = scenario->runs};
    bool fine = run_all(&work, error);
    finish_rows(comparison);
    comparison->unfinished_jobs = options->engine == ENGINE_LIVE ? work.jobs - work.jobs_ended : 0;
    if (!fine || !comparison->count) {
        comparison_free(comparison);
        return fine && fail(error, "interrupted before any job had ended");
    }
    return true;
}

cJSON *comparison_json(const struct comparison *comparison, bool with_charts) {
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < comparison->count; i++) {
        cJSON *row = summary_json(&comparison->summaries[i], with_charts);
        const cJSON *exit = json_get(comparison->exits, comparison->summaries[i].name);
        if (exit) {
            json_put(row, "exit", cJSON_Duplicate(exit, true));
        }
        cJSON_AddItemToArray(rows, row);
    }
    return rows;
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->count; i++) {
        summary_free(&comparison->summaries[i]);
    }
    free(comparison->summaries);
    cJSON_Delete(comparison->exits);
    histogram_free(&comparison->lateness);
    *comparison = (struct comparison){0};
}
