/* What the mock keeps of each exchange with a real client: its counts, its journal and, under
 * `check`, the observer's list. */
#include "common/random.h"
#include "mockserver/api/view.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>
#include <string.h>

void recording_note_decision(struct mock *mock, const struct http_exchange *exchange,
                             const struct judged *judged) {
    const struct decision *decision = judged->decision;
    struct answer *answer = exchange->state;
    struct record *record = &answer->record;
    record->api = answer->api->name;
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
    record->early = hint_watch_is_early(&mock->hints, call, decision->now_us);
    if (record->hinted) {
        hint_watch_note(&mock->hints, call, decision->now_us + decision->first_byte_us,
                        record->hint_us);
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
    struct answer *answer = exchange->state;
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
        observer_arrival(mock->options.observer, record, answer->api, &answer->call, exchange);
    }
}

void recording_note_end(struct mock *mock, struct answer *answer, bool delivered) {
    struct record *record = &answer->record;
    if (!record->number) {
        return;
    }
    record->duration_us = paced_clock_now_us(&answer->clock) - record->time_us;
    /* An SDK may close a stream at its last event, ahead of the body's end. */
    record->abandoned = !delivered && !answer->stream.ended;
    if (record->abandoned) {
        record->delivered_tokens = answer->stream.tokens_sent;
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
