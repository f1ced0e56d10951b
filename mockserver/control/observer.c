#include "mockserver/control/observer.h"

#include "common/memory.h"
#include "common/random.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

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
    return (call->request.stream ? STYLE_STREAMED : 0) |
           (call->earlier_rounds ? STYLE_AFTER_TOOL : 0);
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
    cJSON *json = api->prompt_keys ? cJSON_Parse(body) : NULL;
    char *prompt = json ? cJSON_PrintUnformatted(json_get(json, api->prompt_keys[0])) : NULL;
    const char *text = prompt ? prompt : api->prompt_keys ? "" : body;
    observation->prompt_bytes = strlen(text);
    observation->prompt = hash_bytes(0, text, strlen(text));
    observation->job = job_in(text);
    cJSON_free(prompt);
    cJSON_Delete(json);
}

void observer_arrival(struct observer *observer, const struct record *record,
                      const struct api_call *call, const struct http_exchange *exchange) {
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
        .injected = record->injected,
        .hinted = record->hinted,
        .early = record->early,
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
                    call->earlier_rounds ? " after a tool" : "");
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

void observer_end(struct observer *observer, const struct record *record) {
    struct observation *observation = observer->count
                                          ? bsearch(&record->number, observer->observations,
                                                    observer->count, sizeof *observation, by_number)
                                          : NULL;
    if (observation) {
        observation->ended_us = record->time_us + record->duration_us;
        observation->abandoned = record->abandoned;
        observation->delivered_tokens = record->delivered_tokens;
    }
}

void observer_close(struct observer *observer, int port, int64_t now_us) {
    for (size_t i = observer->count; i-- > 0;) {
        if (observer->observations[i].port == port) {
            observer->observations[i].closed_us =
                smaller(observer->observations[i].closed_us, now_us);
            return;
        }
    }
}

void observer_free(struct observer *observer) {
    free(observer->observations);
    strings_free(&observer->kind_names);
    *observer = (struct observer){0};
}
