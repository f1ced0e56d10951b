/* What the mock keeps of each exchange with a real client: its counts, its journal and, under
 * `check`, the observer's list. */
#include "common/memory.h"
#include "common/random.h"
#include "mockserver/mock_state.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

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
    const struct retrylab_reply *reply = &seen.reply;
    record->requests = reply->requests;
    record->tokens = reply->tokens;
    if (decision->cause != CAUSE_OK) {
        record->hinted = reply->has_retry_after_ms || reply->retry_after == RETRYLAB_SECONDS ||
                         reply->retry_after == RETRYLAB_DATE;
        record->hint_us =
            reply->has_retry_after_ms ? reply->retry_after_ms_us : reply->retry_after_us;
    }
    uint64_t call = hash_bytes(answer->call.prompt_hash + record->key_number, exchange->path,
                               strlen(exchange->path));
    record->call = journal_label(&mock->first->journal, call);
    record->early = returns_early(mock, call, decision->now_us);
    if (record->hinted) {
        note_hint(mock, call, decision->now_us + decision->first_byte_us, record->hint_us);
    }
}

/* The observer. */

static int64_t job_in(const char *prompt) {
    for (const char *at = prompt; (at = strstr(at, "job-"));) {
        at += strlen("job-");
        if (isdigit((unsigned char)*at)) {
            return strtoll(at, NULL, 10);
        }
    }
    return UNSET;
}

static uint64_t kind_of(const struct api_call *call) {
    return hash_bytes(hash_bytes(0, call->api->name, strlen(call->api->name)), call->model,
                      strlen(call->model));
}

static uint64_t call_of(const struct api_call *call) {
    return hash_bytes(call->prompt_hash, call->api->name, strlen(call->api->name));
}

static unsigned style_of(const struct api_call *call) {
    return (call->request.stream ? STYLE_STREAMED : 0) | (call->tool_rounds ? STYLE_AFTER_TOOL : 0);
}

static bool awaits_another(const struct observer *observer, const struct api_call *call) {
    const struct observation *awaited = observer->awaited;
    return awaited && !observer->count &&
           (kind_of(call) != awaited->kind ||
            (style_of(call) ^ awaited->style) & ~observer->ignored_styles);
}

bool observer_spares(const struct observer *observer, const struct api_call *call) {
    return observer && (awaits_another(observer, call) ||
                        (observer->spares && observer->spares(observer->context, call_of(call))));
}

static void read_prompt(const struct api *api, const char *body, struct observation *observation) {
    cJSON *json = api->prompt_keys[0] ? cJSON_Parse(body) : NULL;
    char *prompt = json ? cJSON_PrintUnformatted(json_get(json, api->prompt_keys[0])) : NULL;
    const char *text = prompt ? prompt : api->prompt_keys[0] ? "" : body;
    observation->prompt_bytes = strlen(text);
    observation->prompt = hash_bytes(0, text, strlen(text));
    observation->job = job_in(text);
    cJSON_free(prompt);
    cJSON_Delete(json);
}

static void observe(struct observer *observer, const struct api_call *call,
                    const struct record *record, const struct http_exchange *exchange) {
    if (!record->api) {
        cJSON *json = cJSON_Parse(text_string(&exchange->body));
        const cJSON *inner = json_get(json, "error"); /* Bedrock has no such envelope */
        error_set(&observer->last_refusal, "%d: %s", record->status,
                  json_string(inner ? inner : json, "message", ""));
        cJSON_Delete(json);
    }
    if (!call->api) {
        return;
    }
    if (awaits_another(observer, call)) {
        observer->spared_count++;
        return;
    }
    observer->observations = grow_array(observer->observations, &observer->capacity,
                                        observer->count + 1, sizeof *observer->observations);
    struct observation *observation = &observer->observations[observer->count++];
    *observation = (struct observation){
        .number = record->number,
        .call = call_of(call),
        .kind = kind_of(call),
        .style = style_of(call),
        .names_model = *call->model != '\0',
        .key_number = record->key_number,
        .request = record->request,
        .earliest_us = observer->quiet_us,
        .time_us = record->time_us,
        .ended_us = NEVER_US,
        .closed_us = NEVER_US,
        .port = http_client_port(exchange),
        .hint_us = record->hint_us,
        .sdk_retry = record->sdk_retry,
        .status = record->status,
        .cause = record->api ? record->cause : cause_of_status(record->status),
        .hinted = record->hinted,
    };
    read_prompt(call->api, text_string(&exchange->request_body), observation);
    const char *user_agent =
        observer->count == 1 ? http_request_header(exchange, "User-Agent") : NULL;
    if (user_agent) {
        snprintf(observer->user_agent, sizeof observer->user_agent, "%s", user_agent);
    }
    if (observer->names_kinds) {
        strings_add(&observer->kind_names, "%s%s%s%s%s", call->api->name, *call->model ? " " : "",
                    call->model, call->request.stream ? " streamed" : "",
                    call->tool_rounds ? " after a tool" : "");
        observation->kind_name = observer->kind_names.items[observer->count - 1];
    }
    if (observer->count == 1 && observer->on_first) {
        observer->on_first(observer->context);
    }
}

static int by_number(const void *number, const void *observation) {
    uint64_t wanted = *(const uint64_t *)number;
    uint64_t found = ((const struct observation *)observation)->number;
    return (wanted > found) - (wanted < found);
}

static void observe_end(const struct observer *observer, const struct record *record) {
    struct observation *observation = bsearch(&record->number, observer->observations,
                                              observer->count, sizeof *observation, by_number);
    if (observation) {
        observation->ended_us = record->time_us + record->duration_us;
        observation->abandoned = record->abandoned;
        observation->delivered_tokens = record->delivered_tokens;
    }
}

void recording_note_close(void *context, int port) {
    const struct mock *mock = context;
    struct observer *observer = mock->options.observer;
    for (size_t i = observer && observer->watches_connections ? observer->count : 0; i-- > 0;) {
        struct observation *last = &observer->observations[i];
        if (last->port == port) {
            last->closed_us = smaller(last->closed_us, paced_clock_now_us(&mock->clock));
            return;
        }
    }
}

/* Arrivals and ends. */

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

    struct stats *stats = &mock->stats;
    stats->requests++;
    stats->causes[record->api ? record->cause : CAUSE_NOT_SENT]++;
    stats->hinted += record->hinted;
    stats->early += record->early;
    stats->peak_in_flight = larger(stats->peak_in_flight, ++stats->in_flight);
    stats->keys = larger(stats->keys, (int64_t)record->key_number);
    if (record->api && cause_of_status(record->status) == CAUSE_OK) { /* broken streams too */
        stats->input_tokens += record->request.input_tokens;
        stats->output_tokens += record->delivered_tokens;
    }
    if (mock->options.observer) {
        observe(mock->options.observer, &answer->call, record, exchange);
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
    journal_add(&mock->first->journal, record, is_current);
    if (!is_current) {
        return;
    }
    mock->stats.in_flight--;
    mock->stats.abandoned += record->abandoned;
    mock->stats.waited_ms += (record->queue_us + MILLISECOND_US / 2) / MILLISECOND_US;
    if (mock->options.observer && mock->options.observer->count) {
        observe_end(mock->options.observer, record);
    }
}
