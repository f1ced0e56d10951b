#include "sim/programs/observed.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* Requests fall into threads: by their job-I mark if all have one, otherwise by their prompt, which
 * a retry and a fallback both keep. A thread that ends in a failure has lost a call.
 *
 * Without marks, an answer is a job done as long as the calls are no more than the jobs. Beyond
 * that, jobs take several calls, and nothing says whose call was lost. */
struct thread_entry {
    uint64_t thread;
    const struct observation *request;
};

struct thread {
    const struct thread_entry *end;
    int64_t requests;
    int64_t answers;
    int64_t echoes; /* answers to the same prompt as the answer before */
    bool ends_in_failure;
};

struct threads {
    struct thread_entry *entries;
    struct thread *items;
    size_t count;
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

static int by_thread(const void *left, const void *right) {
    const struct thread_entry *a = left;
    const struct thread_entry *b = right;
    return a->thread != b->thread ? (a->thread > b->thread) - (a->thread < b->thread)
                                  : (a->request > b->request) - (a->request < b->request);
}

static struct threads threads_of(const struct observer *observer, bool marked) {
    struct threads threads = {allocate(observer->count + 1, sizeof *threads.entries),
                              allocate(observer->count + 1, sizeof *threads.items)};
    for (size_t i = 0; i < observer->count; i++) {
        const struct observation *request = &observer->observations[i];
        threads.entries[i] =
            (struct thread_entry){marked ? (uint64_t)request->job : request->prompt, request};
    }
    qsort(threads.entries, observer->count, sizeof *threads.entries, by_thread);
    const struct observation *answer = NULL;
    for (const struct thread_entry *at = threads.entries; at < threads.entries + observer->count;
         at++) {
        if (at == threads.entries || at->thread != at[-1].thread) {
            threads.count++;
            answer = NULL;
        }
        struct thread *thread = &threads.items[threads.count - 1];
        const struct observation *request = at->request;
        thread->end = at + 1;
        thread->requests++;
        if (cause_seen(request) == CAUSE_OK) {
            thread->answers++;
            thread->echoes += answer && answer->prompt == request->prompt;
            answer = request;
        }
        bool is_spare_hedge = answer && request->abandoned && request->time_us < answer->ended_us;
        thread->ends_in_failure = answer != request && !is_spare_hedge;
    }
    return threads;
}

static void add_last_answers(const struct thread *thread, int64_t count, int64_t start_us,
                             struct histogram *latency) {
    for (const struct thread_entry *at = thread->end; count > 0;) {
        at--;
        if (cause_seen(at->request) == CAUSE_OK) {
            histogram_add(latency, at->request->ended_us - start_us);
            count--;
        }
    }
}

/* Processes use the same numbers, so a thread holds one job for each process. */
static void count_marked(const struct threads *threads, struct batch batch, int64_t start_us,
                         struct job_count *count, struct histogram *latency) {
    bool tangled = false;
    for (const struct thread *at = threads->items; at < threads->items + threads->count; at++) {
        int64_t failures = at->requests - at->answers;
        bool shared = batch.processes > 1 && at->answers > batch.processes && failures;
        int64_t done = smaller(at->answers, batch.processes - at->ends_in_failure);
        count->most_lost += shared ? failures : smaller(failures, batch.processes - done);
        count->never_sent -= smaller(at->requests, batch.processes);
        done = smaller(done, batch.jobs - count->succeeded);
        add_last_answers(at, done, start_us, latency);
        count->succeeded += done;
        tangled = tangled || shared;
    }
    if (tangled) {
        count->succeeded = UNSET;
        histogram_free(latency);
    }
}

static void count_unmarked(const struct threads *threads, struct batch batch, int64_t start_us,
                           struct job_count *count, struct histogram *latency) {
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
        for (const struct thread *at = threads->items; at < threads->items + threads->count; at++) {
            add_last_answers(at, at->answers, start_us, latency);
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
    bool marked = has_marks(observer, batch);
    struct threads threads = threads_of(observer, marked);
    for (size_t i = 0; i < threads.count; i++) {
        count.answers += threads.items[i].answers;
        count.fewest_lost += threads.items[i].ends_in_failure;
        count.spare_answers +=
            marked ? larger(0, threads.items[i].echoes - (batch.processes - 1)) : 0;
    }
    if (batch.jobs == 1) {
        count_lone_job(observer, batch, &count, latency);
    } else {
        (marked ? count_marked : count_unmarked)(&threads, batch, observer->observations->time_us,
                                                 &count, latency);
    }
    count.never_sent = larger(0, count.never_sent);
    free(threads.entries);
    free(threads.items);
    return count;
}

void observed_request(struct tally *tally, const struct observation *observation) {
    tally_attempt(tally, &observation->request, observation->time_us, cause_seen(observation),
                  observation->delivered_tokens);
    tally->last_end_us = larger(tally->last_end_us, observation->ended_us);
}

static void set_succeeded(double *of, double succeeded) {
    of[FIGURE_SUCCEEDED] = succeeded;
    of[FIGURE_GOODPUT] = of[FIGURE_MAKESPAN] > 0 ? succeeded / of[FIGURE_MAKESPAN] : NAN;
}

void observed_traffic_figures(const struct tally *tally, struct figures *figures) {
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
        observed_request(tally, &observation);
    }
    struct job_count count = count_jobs(observer, batch, &tally->latency);
    observed_traffic_figures(tally, figures);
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
