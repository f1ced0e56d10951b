#include "sim/comparison.h"

#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/random.h"
#include "sim/engine/loop.h"
#include "sim/metrics/room.h"
#include "sim/programs/fleet.h"
#include "sim/scenario/lasting.h"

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
    struct servers servers = scenario_servers(work->scenario);
    servers.count = options->target ? 1 : servers.count;
    if (options->engine == ENGINE_LIVE) {
        return live_transport_open(servers, seed, options->speed, options->target, error);
    }
    return options->engine == ENGINE_HTTP ? http_transport_open(servers, seed, error)
                                          : memory_transport_open(servers, seed);
}

static int64_t jobs_in_all(const struct scenario *scenario) {
    int64_t jobs = 0;
    for (size_t i = 0; i < scenario->row_count; i++) {
        jobs += scenario->rows[i].workload->jobs * scenario->runs;
    }
    return jobs;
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
    struct summary *summary = &work->comparison->summaries[row];
    summary_add_run(summary, run, tally, figures);
    if (tally->endpoints && tally->workload->lasts) {
        room_note_overdraft(&work->scenario->endpoints, tally, &summary->long_run);
    }
    pthread_mutex_unlock(&work->lock);
}

/* At a queue. The slots of several endpoints are not added up. */
static double slot_share_s(const struct scenario *scenario, const struct row *row,
                           const struct tally *tally) {
    const struct server_config *server = scenario_servers(scenario).of[0];
    bool is_known =
        tally->queue_wait.count && (scenario->endpoints.count < 2 || !row_uses_all_endpoints(row));
    return is_known ? tally->full_work_us / 1e6 / (double)tally->queue_wait.count *
                          (double)row->workload->calls / (double)server->capacity
                    : 0;
}

/* Classes that share a limit also share its collapse, so each is judged with its neighbours. */
static void add_arm_run(struct work *work, size_t first_row, size_t run, struct tally *tallies) {
    const struct scenario *scenario = work->scenario;
    const struct row *rows = scenario->rows + first_row;
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        tallies[i].collapse.slot_share_s = slot_share_s(scenario, &rows[i], &tallies[i]);
    }
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        struct tally tally = tallies[i];
        const struct limits_config *limits = row_limits(scenario, &rows[i]);
        for (size_t other = 0; other < scenario->rows_per_arm; other++) {
            if (other != i && row_limits(scenario, &rows[other]) == limits) {
                collapse_add_neighbour(&tally.collapse, &tallies[other].collapse);
            }
        }
        struct limits_config room;
        struct workload reached = *tally.workload; /* the long run, on what the row can reach */
        if (scenario->endpoints.count && !row_uses_all_endpoints(&rows[i])) {
            reached.limits = limits;
            reached.slot_utilisation =
                fmax(reached.slot_utilisation,
                     server_utilisation(scenario_servers(scenario).of[0], reached.busy_slots));
        } else if (scenario->endpoints.count) {
            room = room_of_all(&scenario->endpoints, &tally);
            reached.limits = limits = &room;
        }
        tally.workload = &reached;
        struct figures figures;
        tally_figures(&tally, limits, &figures);
        if (tally.jobs) {
            add_run(work, first_row + i, run, &tally, &figures);
        }
    }
}

/* One run of an arm: its rows, one for each class of traffic, together on one provider. */
static bool run_arm(void *context, size_t index, struct error *error) {
    struct work *work = context;
    const struct scenario *scenario = work->scenario;
    size_t count = scenario->rows_per_arm;
    size_t first_row = index / (size_t)scenario->runs * count;
    size_t run = index % (size_t)scenario->runs;
    uint64_t seed = random_derive(work->options->seed, run);
    if (interrupted()) {
        return work->options->engine == ENGINE_LIVE || fail(error, "interrupted");
    }
    struct transport *transport = open_transport(work, seed, error);
    if (!transport) {
        return false;
    }
    struct tally *tallies = allocate(count, sizeof *tallies);
    struct traffic traffics[MOST_CLASSES];
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &scenario->rows[first_row + i];
        traffics[i] = (struct traffic){row->workload,       &row->stack, scenario->server.dialect,
                                       class_seed(seed, i), &tallies[i], i * MOST_JOBS};
        if (!work->options->target && scenario->endpoints.count) {
            traffics[i].endpoints = scenario->endpoints.items;
            traffics[i].endpoint_count = scenario->endpoints.count;
        }
    }
    struct live_watch watch = {.on_jobs_ended = on_jobs_ended, .context = work};
    bool finished = loop_run(traffics, count, transport, &watch, error);
    transport->close(transport);
    if (finished) {
        add_arm_run(work, first_row, run, tallies);
    }
    pthread_mutex_lock(&work->lock);
    histogram_merge(&work->comparison->lateness, &watch.lateness);
    pthread_mutex_unlock(&work->lock);
    histogram_free(&watch.lateness);
    for (size_t i = 0; i < count; i++) {
        tally_free(&tallies[i]);
    }
    free(tallies);
    return finished;
}

static bool run_client(void *context, size_t index, struct error *error) {
    struct work *work = context;
    size_t client = index / (size_t)work->scenario->runs;
    size_t run = index % (size_t)work->scenario->runs;
    struct fleet fleet = {work->scenario,
                          work->options->clients[client],
                          random_derive(work->options->seed, run),
                          work->options->speed,
                          work->options->intercepts,
                          work->options->tools};
    struct tally tally = {0};
    struct figures figures;
    cJSON *exit = NULL;
    bool finished = fleet_run(&fleet, &tally, &figures, &exit, error);
    if (exit) {
        pthread_mutex_lock(&work->lock);
        json_put(work->comparison->exits, fleet.command, exit);
        pthread_mutex_unlock(&work->lock);
    }
    if (finished) {
        add_run(work, work->scenario->row_count + client, run, &tally, &figures);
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
    for (size_t i = 0; i < scenario->row_count; i++) {
        if (!workload_check_batch(scenario->rows[i].workload, error)) {
            return false;
        }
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
        if (comparison->summaries[i].timeline_run) {
            summary_finish(&comparison->summaries[i]);
            comparison->summaries[kept++] = comparison->summaries[i];
        } else {
            summary_free(&comparison->summaries[i]);
        }
    }
    comparison->count = kept;
}

static bool run_and_summarise(const struct scenario *scenario, const struct run_options *options,
                              struct comparison *comparison, struct error *error) {
    size_t count = scenario->row_count + options->client_count;
    *comparison = (struct comparison){.summaries = allocate(count, sizeof *comparison->summaries),
                                      .count = count,
                                      .exits = cJSON_CreateObject()};
    for (size_t i = 0; i < count; i++) {
        struct summary *summary = &comparison->summaries[i];
        bool is_client = i >= scenario->row_count;
        summary_init(summary,
                     is_client ? options->clients[i - scenario->row_count] : scenario->rows[i].name,
                     (size_t)scenario->runs);
        summary->is_observed = is_client;
        if (!is_client) {
            summary->sees_provider = stack_sees_provider(&scenario->rows[i].stack);
            summary->class_name = scenario->rows[i].class_name;
            summary->strategy_name = scenario->rows[i].stack.name;
        }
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

/* The long run needs a run of its own where the figures come from a short one around an event, or
 * lean on an endpoint's allowance. */
static void add_long_runs(const struct scenario *scenario, const struct run_options *options,
                          struct comparison *comparison) {
    struct workload workloads[MOST_CLASSES];
    struct load_segment segments[MOST_CLASSES];
    bool spends_allowance = false;
    for (size_t i = 0; i < comparison->count; i++) {
        spends_allowance |= comparison->summaries[i].long_run.spends_allowance;
    }
    bool is_short = false;
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        workloads[i] = *scenario->rows[i].workload;
        is_short |= spends_allowance && workloads[i].lasts;
        if (workloads[i].lasts && workloads[i].long_run_us > workloads[i].duration_us) {
            lasting_stretch(&workloads[i], &segments[i]);
            is_short = true;
        }
    }
    if (!is_short || options->target || comparison->count < scenario->row_count) {
        return;
    }
    struct scenario stretched = *scenario;
    struct endpoint steady[MOST_ENDPOINTS];
    for (size_t i = 0; spends_allowance && i < scenario->endpoints.count; i++) {
        steady[i] = ((const struct endpoint *)scenario->endpoints.items)[i];
        steady[i].server.limits = *endpoint_limits(&steady[i], workloads);
        steady[i].server.models.count = 0;
        room_without_allowance(&steady[i].server.limits,
                               larger(10 * MINUTE_US, workloads->duration_us));
        stretched.endpoints.items = steady;
    }
    stretched.rows = allocate(scenario->row_count, sizeof *stretched.rows);
    for (size_t i = 0; i < scenario->row_count; i++) {
        stretched.rows[i] = scenario->rows[i];
        stretched.rows[i].workload = &workloads[i % scenario->rows_per_arm];
    }
    struct comparison longer;
    struct error past_limits;
    if (run_and_summarise(&stretched,
                          &(struct run_options){ENGINE_MEMORY, options->seed, options->parallel},
                          &longer, &past_limits)) {
        for (size_t i = 0; i < longer.count; i++) {
            struct long_run *long_run = &comparison->summaries[i].long_run;
            struct long_run there = longer.summaries[i].long_run;
            /* Arithmetic on limits that were cut would count the allowance out twice. */
            if (spends_allowance) {
                there = (struct long_run){NAN, longer.summaries[i].worst.of[FIGURE_SUCCESS_RATE],
                                          .collapses = there.collapses};
            }
            long_run_merge(long_run, there);
        }
        comparison_free(&longer);
    }
    free(stretched.rows);
}

bool comparison_run(const struct scenario *scenario, const struct run_options *options,
                    struct comparison *comparison, struct error *error) {
    if (!run_and_summarise(scenario, options, comparison, error)) {
        return false;
    }
    add_long_runs(scenario, options, comparison);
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
