/* A failed request waits in a line, and a later one that fits that line is its retry. An id that
 * succeeded at most once is a line of its own. Attempt N takes from the line of failed attempts
 * N - 1, oldest first. With neither, all failures of a model are one line, or are in none. */
#include "sim/logs/jobs.h"

#include "common/memory.h"
#include "common/random.h"

#include <stdlib.h>

enum { DRAWS_FOR_A_LIKE = 64 };
enum clue { CLUE_ID, CLUE_ATTEMPT, CLUE_NONE, CLUE_COUNT };

struct folding {
    uint8_t *successes; /* by id, up to 2 */
    bool ids_tell;
    bool attempts_tell;
    struct numbering line_numbers;
    struct line {
        uint32_t first, last; /* a request's place plus 1, or 0 */
    } * lines;
    size_t capacity;
    uint32_t *next; /* by request */
};

static bool failed(const struct log_request *request) {
    return request->cause != CAUSE_OK || request->abandoned;
}

static bool has_own_id(const struct folding *folding, const struct log_request *request) {
    return request->id >= 0 && folding->successes[request->id] < 2;
}

/* A provider's id is new on each attempt, and an SDK that never retries counts 0 on the program's
 * own retries. So either tells only once it has shown a retry. */
static void weigh_clues(const struct trace_rows *rows, struct folding *folding) {
    const struct log *log = rows->log;
    const struct log_request *end = log->requests + log->count;
    bool *has_failed = allocate(rows->ids.count + 1, sizeof *has_failed);
    folding->ids_tell = rows->columns.format->is_journal || rows->columns.config->id_column;
    folding->attempts_tell = rows->columns.first_name[TRACE_ATTEMPT] != NULL;
    for (const struct log_request *at = log->requests; at < end; at++) {
        folding->attempts_tell |= at->attempt > 0;
        if (at->id >= 0 && !failed(at) && folding->successes[at->id] < 2) {
            folding->successes[at->id]++;
        }
    }
    /* A journal's label is shared by jobs with identical requests, and its clock is exact enough
     * to show them: one comes while another is in flight, or after it has succeeded. */
    bool is_journal = rows->columns.format->is_journal;
    int64_t *free_from_us = allocate(is_journal ? rows->ids.count + 1 : 1, sizeof *free_from_us);
    for (const struct log_request *at = log->requests; is_journal && at < end; at++) {
        if (at->id >= 0) {
            folding->successes[at->id] =
                at->time_us < free_from_us[at->id] ? 2 : folding->successes[at->id];
            /* The server may notice late that a client has left. */
            free_from_us[at->id] =
                failed(at) ? at->time_us + (at->abandoned ? 0 : at->duration_us / 2) : NEVER_US;
        }
    }
    free(free_from_us);
    for (const struct log_request *at = log->requests; at < end; at++) {
        if (has_own_id(folding, at)) {
            folding->ids_tell |= has_failed[at->id];
            has_failed[at->id] = failed(at);
        }
    }
    free(has_failed);
}

static struct line *line_of(struct folding *folding, enum clue clue,
                            const struct log_request *request, int attempt) {
    bool shares_id = request->id >= 0 && !has_own_id(folding, request);
    int64_t label[] = {clue, clue == CLUE_ID || shares_id ? request->id : -1,
                       clue == CLUE_ID ? 0 : request->model, clue == CLUE_ATTEMPT ? attempt : 0};
    size_t number =
        number_of_hash(&folding->line_numbers, hash_bytes(0, (const char *)label, sizeof label));
    folding->lines =
        grow_array(folding->lines, &folding->capacity, number + 1, sizeof *folding->lines);
    return &folding->lines[number];
}

static enum clue clue_of(const struct folding *folding, const struct log_request *request) {
    return folding->ids_tell && has_own_id(folding, request) ? CLUE_ID
           : folding->attempts_tell && request->attempt >= 0 ? CLUE_ATTEMPT
                                                             : CLUE_NONE;
}

const char *log_fold_retries(const struct trace_rows *rows) {
    struct log *log = rows->log;
    struct folding folding = {.successes = allocate(rows->ids.count + 1, 1),
                              .next = allocate(log->count + 1, sizeof *folding.next)};
    weigh_clues(rows, &folding);
    bool assumes_retries = rows->columns.config->failures == TRACE_FAILURES_RETRIED;
    size_t failures[CLUE_COUNT] = {0};
    size_t waiting = 0;
    for (uint32_t place = 1; place <= log->count; place++) {
        struct log_request *request = &log->requests[place - 1];
        enum clue clue = clue_of(&folding, request);
        bool folds = clue != CLUE_NONE || assumes_retries;
        struct line *line =
            folds && waiting ? line_of(&folding, clue, request, request->attempt - 1) : NULL;
        if (line && line->first) {
            request->job = log->requests[line->first - 1].job;
            line->first = folding.next[line->first];
            waiting--;
        } else {
            request->job = (int32_t)log->job_count++;
        }
        failures[clue] += failed(request);
        if (folds && failed(request)) {
            line = line_of(&folding, clue, request, request->attempt);
            *(line->first ? &folding.next[line->last] : &line->first) = place;
            line->last = place;
            waiting++;
        }
    }
    free(folding.successes);
    free(folding.next);
    free(folding.lines);
    numbering_free(&folding.line_numbers);
    log->knows_retries = !failures[CLUE_NONE];
    return failures[CLUE_NONE]      ? (assumes_retries ? "retried" : "lost")
           : failures[CLUE_ID]      ? "id"
           : failures[CLUE_ATTEMPT] ? "attempt"
                                    : "none";
}

static int32_t *size_of(struct log_request *request, bool is_input) {
    return is_input ? &request->input_tokens : &request->output_tokens;
}

/* At random, since the nearest would give every job of an outage the same size. */
static uint32_t draw_like(const struct log *log, const struct log_request *request,
                          const uint32_t *sized, size_t count) {
    uint64_t random = random_derive(STREAM_SIZES, (uint64_t)request->job);
    uint32_t best = 0;
    int best_likeness = -1;
    for (int draw = 0; draw < DRAWS_FOR_A_LIKE && best_likeness < 3; draw++) {
        uint32_t place = sized[retrylab_random(&random) % count];
        const struct log_request *other = &log->requests[place - 1];
        int likeness =
            2 * (other->model == request->model) + (other->max_tokens == request->max_tokens);
        if (likeness > best_likeness) {
            best_likeness = likeness;
            best = place;
        }
    }
    return best;
}

static void fill_side(struct log *log, bool is_input) {
    uint32_t *source = allocate(log->job_count, sizeof *source); /* a request's place plus 1 */
    uint32_t *sized = allocate(log->count, sizeof *sized);
    size_t count = 0;
    for (uint32_t place = 1; place <= log->count; place++) {
        if (*size_of(&log->requests[place - 1], is_input) >= 0) {
            source[log->requests[place - 1].job] = sized[count++] = place;
        }
    }
    for (struct log_request *at = log->requests; count && at < log->requests + log->count; at++) {
        if (*size_of(at, is_input) >= 0) {
            continue;
        }
        source[at->job] = source[at->job] ? source[at->job] : draw_like(log, at, sized, count);
        const struct log_request *like = &log->requests[source[at->job] - 1];
        at->is_filled = true;
        if (is_input) {
            at->input_tokens = like->input_tokens;
            at->cached_tokens = like->cached_tokens;
            at->max_tokens = at->max_tokens < 0 ? like->max_tokens : at->max_tokens;
        } else {
            at->output_tokens = (int32_t)smaller(like->output_tokens,
                                                 at->max_tokens < 0 ? MOST_TOKENS : at->max_tokens);
        }
    }
    free(source);
    free(sized);
}

void log_fill_sizes(struct log *log) {
    fill_side(log, true);
    fill_side(log, false);
}
