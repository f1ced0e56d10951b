#include "sim/programs/observed.h"

#include "common/memory.h"
#include "common/version.h"
#include "sim/logs/log.h"
#include "sim/logs/words.h"
#include "sim/metrics/summary.h"

#include <math.h>
#include <stdlib.h>

/* Requests fall into threads: by their job-I mark if all have one, otherwise by their prompt, which
 * a retry and a fallback both keep. A thread that ends in a failure has lost a call.
 *
 * Without marks, an answer is a job done as long as the calls are no more than the jobs. Beyond
 * that, jobs take several calls, and nothing says whose call was lost. */
struct thread {
    int64_t requests;
    int64_t answers;
    int64_t echoes;                   /* answers to the same prompt as the answer before */
    int64_t jobs_done;                /* so many of its last answers are known to end a job */
    const struct observation *answer; /* the latest */
    bool ends_in_failure;
};

struct threads {
    bool marked;
    struct numbering prompts;
    struct thread *items; /* by mark, or else by the prompt's number */
    size_t count;
    size_t capacity;
};

/* To the server, a client that hung up had timed out. */
static enum cause cause_seen(const struct observation *observation) {
    return observation->abandoned ? CAUSE_TIMEOUT : observation->cause;
}

/* A program may count from 0 or from 1. */
static bool has_marks(const struct observer *observer, struct batch batch) {
    for (size_t i = 0; i < observer->count; i++) {
        int64_t job = observer->observations[i].job;
        if (job < 0 || job > divide_up(batch.jobs, batch.processes)) {
            return false;
        }
    }
    return true;
}

static struct thread *thread_of(struct threads *threads, const struct observation *request) {
    size_t number =
        threads->marked ? (size_t)request->job : number_of_hash(&threads->prompts, request->prompt);
    threads->count = number < threads->count ? threads->count : number + 1;
    threads->items =
        grow_array(threads->items, &threads->capacity, threads->count, sizeof *threads->items);
    return &threads->items[number];
}

static void add_to_thread(struct thread *thread, const struct observation *request) {
    const struct observation *answer = thread->answer;
    bool is_answer = cause_seen(request) == CAUSE_OK;
    bool is_spare_hedge = answer && request->abandoned && request->time_us < answer->ended_us;
    thread->requests++;
    thread->answers += is_answer;
    thread->echoes += is_answer && answer && answer->prompt == request->prompt;
    thread->answer = is_answer ? request : answer;
    thread->ends_in_failure = !is_answer && !is_spare_hedge;
}

/* Processes use the same numbers, so a thread holds one job for each process. */
static void count_marked(struct threads *threads, struct batch batch, struct job_count *count) {
    bool tangled = false;
    for (struct thread *at = threads->items; at < threads->items + threads->count; at++) {
        int64_t failures = at->requests - at->answers;
        bool shared = batch.processes > 1 && at->answers > batch.processes && failures;
        int64_t done = smaller(at->answers, batch.processes - at->ends_in_failure);
        count->most_lost += shared ? failures : smaller(failures, batch.processes - done);
        count->never_sent -= smaller(at->requests, batch.processes);
        at->jobs_done = smaller(done, batch.jobs - count->succeeded);
        count->succeeded += at->jobs_done;
        tangled = tangled || shared;
    }
    count->succeeded = tangled ? UNSET : count->succeeded;
}

static void count_unmarked(struct threads *threads, struct batch batch, struct job_count *count) {
    /* Where jobs share a prompt, what follows a failure may be a retry or the next job. */
    bool shared = threads->count == 1 || batch.processes > 1;
    int64_t requests = 0;
    for (const struct thread *at = threads->items; at < threads->items + threads->count; at++) {
        shared = shared || at->answers > 1;
        requests += at->requests;
    }
    count->never_sent -= shared ? requests : (int64_t)threads->count;
    count->most_lost = shared && (count->answers != batch.jobs || count->fewest_lost)
                           ? requests - count->answers
                           : count->fewest_lost;
    if (!count->answers || count->answers + count->fewest_lost <= batch.jobs) {
        count->succeeded = count->answers;
        for (struct thread *at = threads->items; at < threads->items + threads->count; at++) {
            at->jobs_done = at->answers;
        }
    } else {
        count->succeeded = count->most_lost || count->answers % batch.jobs ? UNSET : batch.jobs;
    }
}

/* All requests are its own, so it ends with the last answer. */
static void count_lone_job(const struct observer *observer, struct batch batch,
                           struct job_count *count, struct histogram *latency) {
    int64_t ended_us = 0;
    for (const struct observation *at = observer->observations;
         at < observer->observations + observer->count; at++) {
        ended_us = cause_seen(at) == CAUSE_OK ? larger(ended_us, at->ended_us) : ended_us;
    }
    count->most_lost = count->fewest_lost;
    count->never_sent = 0;
    count->succeeded = batch.usual_calls ? count->answers >= batch.usual_calls : !count->most_lost;
    const struct observation *last = &observer->observations[observer->count - 1];
    if (!count->succeeded && !batch.usual_calls && cause_seen(last) == CAUSE_OK) {
        count->succeeded = UNSET; /* it went on without an answer, or reworded its retry */
    } else if (count->succeeded) {
        histogram_add(latency, ended_us - observer->observations->time_us);
    }
}

/* `latency` gets each job that succeeded, from the first request, if their ends are known. */
static struct job_count count_jobs(const struct observer *observer, struct batch batch,
                                   struct histogram *latency) {
    struct job_count count = {.never_sent = batch.jobs};
    if (!observer->count) {
        return count;
    }
    struct threads threads = {has_marks(observer, batch)};
    for (size_t i = 0; i < observer->count; i++) {
        add_to_thread(thread_of(&threads, &observer->observations[i]), &observer->observations[i]);
    }
    for (size_t i = 0; i < threads.count; i++) {
        count.answers += threads.items[i].answers;
        count.fewest_lost += threads.items[i].ends_in_failure;
        count.spare_answers +=
            threads.marked ? larger(0, threads.items[i].echoes - (batch.processes - 1)) : 0;
    }
    if (batch.jobs == 1) {
        count_lone_job(observer, batch, &count, latency);
    } else {
        (threads.marked ? count_marked : count_unmarked)(&threads, batch, &count);
    }
    for (size_t i = observer->count; count.succeeded != UNSET && i-- > 0;) {
        const struct observation *request = &observer->observations[i];
        if (cause_seen(request) == CAUSE_OK && thread_of(&threads, request)->jobs_done-- > 0) {
            histogram_add(latency, request->ended_us - observer->observations->time_us);
        }
    }
    count.never_sent = larger(0, count.never_sent);
    numbering_free(&threads.prompts);
    free(threads.items);
    return count;
}

/* Its times must run from the start. */
static void tally_request(struct tally *tally, const struct observation *observation) {
    tally_attempt(tally, &observation->request, observation->time_us, cause_seen(observation),
                  observation->delivered_tokens);
    tally->last_end_us = larger(tally->last_end_us, observation->ended_us);
}

static void set_succeeded(double *of, double succeeded) {
    of[FIGURE_SUCCEEDED] = succeeded;
    of[FIGURE_GOODPUT] = of[FIGURE_MAKESPAN] > 0 ? succeeded / of[FIGURE_MAKESPAN] : NAN;
}

/* The figures that requests alone give, with nothing known of the jobs behind them. */
static void traffic_figures(const struct tally *tally, struct figures *figures) {
    double *of = figures->of;
    tally_figures(tally, figures);
    set_succeeded(of, of[FIGURE_REPLIES + CAUSE_OK]);
    of[FIGURE_WASTED_CALLS] = of[FIGURE_ATTEMPTS] - of[FIGURE_SUCCEEDED];
    of[FIGURE_JOBS] = NAN;
    for (enum figure_id figure = FIGURE_GAVE_UP; figure < FIGURE_COUNT; figure++) {
        of[figure] = NAN;
    }
}

struct job_count observed_batch(const struct observer *observer, struct batch batch,
                                struct tally *tally, struct figures *figures) {
    for (size_t i = 0; i < observer->count; i++) {
        struct observation observation = observer->observations[i];
        observation.time_us -= observer->observations->time_us;
        observation.ended_us -= observer->observations->time_us;
        tally_request(tally, &observation);
    }
    struct job_count count = count_jobs(observer, batch, &tally->latency);
    traffic_figures(tally, figures);
    double *of = figures->of;
    of[FIGURE_NEVER_SENT] = (double)count.never_sent;
    of[FIGURE_WASTED_CALLS] += (double)count.spare_answers;
    set_succeeded(of, count.succeeded == UNSET ? NAN : (double)count.succeeded);
    if (count.succeeded != UNSET) {
        of[FIGURE_JOBS] = (double)batch.jobs;
        of[FIGURE_SUCCESS_RATE] = of[FIGURE_SUCCEEDED] / of[FIGURE_JOBS];
        of[FIGURE_AMPLIFICATION] = of[FIGURE_ATTEMPTS] / of[FIGURE_JOBS];
    }
    return count;
}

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

static void tally_log(const struct log *log, struct tally *tally) {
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
        tally_request(tally, &observation);
    }
}

static cJSON *row_of(const struct log *log) {
    struct tally tally = {0};
    struct figures figures;
    struct summary summary;
    tally_log(log, &tally);
    traffic_figures(&tally, &figures);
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
