#include "sim/comparison.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/random.h"
#include "sim/engine/loop.h"
#include "sim/programs/fleet.h"
#include "sim/scenario/demand.h"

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

/* One run of an arm: its rows, one for each class of traffic, together on one provider. */
struct arm_run {
    size_t count; /* 0 until it is made */
    struct tally *tallies;
    struct figures figures[MOST_CLASSES];
};

static struct transport *open_transport(struct servers servers, const struct run_options *options,
                                        uint64_t seed, struct error *error) {
    if (options->engine == ENGINE_LIVE) {
        return live_transport_open(servers, seed, options->speed, options->target, error);
    }
    return options->engine == ENGINE_HTTP ? http_transport_open(servers, seed, error)
                                          : memory_transport_open(servers, seed);
}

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

static void arm_run_free(struct arm_run *run) {
    for (size_t i = 0; i < run->count; i++) {
        tally_free(&run->tallies[i]);
    }
    free(run->tallies);
}

/* Either way, free the run. */
static bool simulate_arm(const struct scenario *arm, const struct run_options *options,
                         uint64_t seed, struct live_watch *watch, struct arm_run *run,
                         struct error *error) {
    struct tally *tallies = run->tallies = allocate(arm->row_count, sizeof *tallies);
    run->count = arm->row_count;
    struct servers servers = scenario_servers(arm);
    servers.count = options->target ? 1 : servers.count;
    struct transport *transport = open_transport(servers, options, seed, error);
    if (!transport) {
        return false;
    }
    struct traffic traffics[MOST_CLASSES];
    for (size_t i = 0; i < arm->row_count; i++) {
        traffics[i] = (struct traffic){
            arm->rows[i].workload, &arm->rows[i].stack, arm->endpoints.items, servers.count,
            class_seed(seed, i),   &tallies[i],         i * MOST_JOBS};
    }
    bool finished = loop_run(traffics, arm->row_count, transport, watch, error);
    transport->close(transport);
    for (size_t i = 0; finished && i < arm->row_count; i++) {
        tally_figures(&tallies[i], &run->figures[i]);
        if (tallies[i].jobs) {
            stability_figures(arm, tallies, i, &run->figures[i]);
        }
    }
    return finished;
}

/* Replaces `run` with one of a changed arm, in memory. */
static bool simulate_aside(const struct scenario *arm, uint64_t seed, struct arm_run *run,
                           struct error *error) {
    arm_run_free(run);
    return simulate_arm(arm, &(struct run_options){.engine = ENGINE_MEMORY}, seed,
                        &(struct live_watch){0}, run, error);
}

/* A day's allowance outlasts any run, and so hides what happens once it is spent. Where a load that
 * lasts draws on one faster than it comes back, the same arm is run again with 1/1440 of that limit
 * each minute, or with a quota spent. That run shows the long run: retries, fallbacks and all. */

/* Providers renew a quota each month. */
enum { QUOTA_DAYS = 30 };

/* The arm with endpoints of its own, whose limits may be changed. */
static struct scenario steady_copy(const struct scenario *arm) {
    struct scenario steady = *arm;
    steady.endpoints.items =
        copy_items(arm->endpoints.items, arm->endpoints.count, sizeof(struct endpoint));
    for (size_t i = 0; i < steady.endpoints.count; i++) {
        struct list *models = &endpoint_at(&steady, i)->server.models;
        models->items = copy_items(models->items, models->count, sizeof(struct limits_config));
    }
    return steady;
}

static void steady_free(struct scenario *steady) {
    for (size_t i = 0; i < steady->endpoints.count; i++) {
        free(endpoint_at(steady, i)->server.models.items);
    }
    free(steady->endpoints.items);
}

/* Spreads the daily limits that these tallies overdrew, and spends the quotas that will not last.
 * Returns whether there were any. */
static bool steady_spread_overdrawn(struct scenario *steady, const struct tally *tallies) {
    bool any = false;
    for (size_t i = 0; i < steady->endpoints.count * steady->classes.count; i++) {
        size_t endpoint = i / steady->classes.count;
        struct limits_config *limits = (struct limits_config *)endpoint_limits(
            endpoint_at(steady, endpoint), steady->rows[i % steady->classes.count].workload);
        struct quota_config *quota = &endpoint_at(steady, endpoint)->server.quota;
        for (enum limit limit = LIMIT_RPD; limit < LIMIT_SLICE; limit++) {
            int64_t *daily = &limits->size[limit];
            int64_t *each_minute = &limits->size[limit == LIMIT_RPD ? LIMIT_RPM : LIMIT_TPM];
            int64_t *total = limit == LIMIT_RPD ? &quota->requests : &quota->tokens;
            double drawn = round(amount_drawn(steady, tallies, endpoint, limits, limit));
            if (*total > 0 && quota->restore_at_us == UNSET &&
                QUOTA_DAYS * drawn > (double)*total) {
                *total = 0;
                any = true;
            }
            if (*daily != UNSET && drawn > (double)*daily) {
                int64_t share = larger(1, *daily / (DAY_US / MINUTE_US));
                *each_minute = *each_minute == UNSET ? share : smaller(*each_minute, share);
                *daily = UNSET;
                any = true;
            }
        }
    }
    return any;
}

/* Holds what a run says of the long run to the run with its allowances spent. */
static void steady_hold(struct figures *figures, const struct figures *spent) {
    double *of = figures->of;
    bool was_felt = of[FIGURE_REFUSED_BY + LIMIT_RPD] + of[FIGURE_REFUSED_BY + LIMIT_TPD] > 0;
    of[FIGURE_LONG_RUN_SUCCESS] =
        fmin(of[FIGURE_LONG_RUN_SUCCESS], spent->of[FIGURE_LONG_RUN_SUCCESS]);
    of[FIGURE_QUEUE_GROWS] = of[FIGURE_FALLS_BEHIND] = spent->of[FIGURE_QUEUE_GROWS];
    of[FIGURE_OVERDRAWS] = fmax(of[FIGURE_OVERDRAWS], !was_felt);
    if (of[FIGURE_STATE] == STATE_STABLE && spent->of[FIGURE_STATE] != STATE_STABLE) {
        of[FIGURE_STATE] = STATE_OVERLOADED;
    }
}

/* Holds the long run's figures to a run without the daily allowances that were overdrawn. What
 * spills over may overdraw another, and so on. */
static bool spend_allowances(const struct scenario *arm, uint64_t seed, struct arm_run *run,
                             struct error *error) {
    struct scenario steady = steady_copy(arm);
    struct arm_run spent = {0};
    bool finished = true;
    while (finished && steady_spread_overdrawn(&steady, (spent.count ? &spent : run)->tallies)) {
        finished = simulate_aside(&steady, seed, &spent, error);
    }
    for (size_t i = 0; finished && i < spent.count; i++) {
        if (arm->rows[i].workload->lasts) {
            steady_hold(&run->figures[i], &spent.figures[i]);
        }
    }
    arm_run_free(&spent);
    steady_free(&steady);
    return finished;
}

/* A run that ends soon after an event is too short to show a collapse that comes by chance. So the
 * long run's success is held to a run of the usual length as well. */
static bool outlast_events(const struct scenario *arm, uint64_t seed, struct arm_run *run,
                           struct error *error) {
    struct scenario longer = *arm;
    struct row rows[MOST_CLASSES];
    struct workload workloads[MOST_CLASSES];
    bool is_longer = false;
    for (size_t i = 0; i < arm->row_count; i++) {
        rows[i] = arm->rows[i];
        if (rows[i].workload->lasts) {
            workloads[i] = *rows[i].workload;
            rows[i].workload = &workloads[i];
            is_longer |= lasting_lengthen(arm, &workloads[i]);
        }
    }
    longer.rows = rows;
    struct arm_run later = {0};
    bool finished = !is_longer || simulate_aside(&longer, seed, &later, error);
    for (size_t i = 0; i < arm->row_count; i++) {
        double *success = &run->figures[i].of[FIGURE_LONG_RUN_SUCCESS];
        double lasting = later.figures[i].of[FIGURE_LONG_RUN_SUCCESS];
        if (rows[i].workload->lasts) {
            *success = fmin(*success, is_longer ? lasting : NAN);
            free(workloads[i].load.items);
        }
    }
    arm_run_free(&later);
    return finished;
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
    bool finished =
        simulate_arm(&arm, options, seed, &watch, &made, error) &&
        (options->engine == ENGINE_LIVE ||
         (spend_allowances(&arm, seed, &made, error) && outlast_events(&arm, seed, &made, error)));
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
