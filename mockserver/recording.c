/* What the mock keeps of each exchange with a real client: its counts, its journal and, under
 * `check`, the observer's list. */
#include "common/memory.h"
#include "common/random.h"
#include "mockserver/api/render.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>
#include <string.h>

/* Notices calls that come back before their hint. A call is known by its key, path and body, so
 * jobs with the very same request count as one. The table has a fixed size, and when two calls
 * collide it forgets the older: it can miss an early return, but never invents one. */
enum { WATCHED_CALLS = 1 << 17 };

struct watched_call {
    uint64_t call;
    int64_t outstanding; /* hints not yet followed by a return */
    int64_t replied_us;
    int64_t over_us; /* the soonest of them */
};

static void note_hint(struct mock *mock, uint64_t call, int64_t replied_us, int64_t hint_us) {
    if (!mock->hinted_calls) {
        mock->hinted_calls = allocate(WATCHED_CALLS, sizeof *mock->hinted_calls);
    }
    struct watched_call *watched = &mock->hinted_calls[call % WATCHED_CALLS];
    if (watched->call != call || !watched->outstanding) {
        *watched = (struct watched_call){call, 0, replied_us, NEVER_US};
    }
    watched->outstanding++;
    watched->over_us = smaller(watched->over_us, replied_us + hint_us);
}

static bool returns_early(struct mock *mock, uint64_t call, int64_t now_us) {
    struct watched_call *watched =
        mock->hinted_calls ? &mock->hinted_calls[call % WATCHED_CALLS] : NULL;
    /* A request that set out before the refusal did is no answer to it. */
    if (!watched || watched->call != call || !watched->outstanding ||
        now_us < watched->replied_us) {
        return false;
    }
    watched->outstanding--;
    return now_us < watched->over_us - HINT_GRACE_US;
}

void recording_note_decision(struct mock *mock, const struct http_exchange *exchange,
                             const struct judged *judged) {
    const struct decision *decision = judged->decision;
    struct api_answer *answer = exchange->state;
    struct record *record = &answer->record;
    record->api = answer->call.api->name;
    record->cause = decision->cause;
    record->injected = decision->fault || decision->overloaded;
    record->delivered_tokens = decision->output_tokens;
    record->limit = decision->limit;
    struct outcome seen; /* a scenario's own headers can hold a hint too */
    view_outcome(judged, &seen);
    record->requests = seen.reply.requests;
    record->tokens = seen.reply.tokens;
    if (decision->cause != CAUSE_OK) {
        record->hinted = seen.reply.has_retry_after_ms ||
                         seen.reply.retry_after == RETRYLAB_SECONDS ||
                         seen.reply.retry_after == RETRYLAB_DATE;
        record->hint_us = seen.reply.has_retry_after_ms ? seen.reply.retry_after_ms_us
                                                        : seen.reply.retry_after_us;
    }
    uint64_t call = hash_bytes(answer->call.prompt_hash + record->key_number, exchange->path,
                               strlen(exchange->path));
    record->call = journal_label(&mock->first->journal, call);
    record->early = returns_early(mock, call, decision->now_us);
    if (record->hinted) {
        note_hint(mock, call, decision->now_us + decision->first_byte_us, record->hint_us);
    }
}

static int64_t sdk_retry_of(const struct http_exchange *exchange) {
    const char *retries = http_request_header(exchange, "x-stainless-retry-count");
    const char *request = http_request_header(exchange, "amz-sdk-request");
    const char *attempt = request ? strstr(request, "attempt=") : NULL;
    if (retries) {
        return strtol(retries, NULL, 10);
    }
    return attempt ? larger(0, strtol(attempt + strlen("attempt="), NULL, 10)) - 1 : UNSET;
}

void recording_note_arrival(struct mock *mock, const struct http_exchange *exchange) {
    struct api_answer *answer = exchange->state;
    struct record *record = &answer->record;
    record->number = (uint64_t)mock->stats.requests + 1;
    record->endpoint = mock->options.endpoint;
    record->time_us = mock->now_us;
    record->unix_us = mock->clock.epoch_unix_us + mock->now_us;
    record->status = exchange->status;
    record->request = answer->call.request;
    record->request.model = NULL;
    record->sdk_retry = larger(UNSET, sdk_retry_of(exchange));
    memcpy(record->model, answer->call.model, sizeof record->model);
    stats_note_arrival(&mock->stats, record);
    if (mock->options.observer) {
        observer_arrival(mock->options.observer, record, &answer->call, exchange);
    }
}

void recording_note_end(struct mock *mock, struct api_answer *answer, bool delivered) {
    struct record *record = &answer->record;
    if (!record->number) {
        return;
    }
    record->duration_us = paced_clock_now_us(&answer->clock) - record->time_us;
    /* An SDK may close a stream at its last event, ahead of the body's end. */
    record->abandoned = !delivered && !answer->stream.ended;
    if (record->abandoned) {
        record->delivered_tokens = answer->stream.writer.token;
    }
    bool is_current = answer->resets == mock->resets;
    if (mock->options.observer && is_current) {
        observer_end(mock->options.observer, record);
    }
    journal_add(&mock->first->journal, record, is_current);
    if (is_current) {
        stats_note_end(&mock->stats, record);
    }
}
