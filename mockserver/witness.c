#include "mockserver/witness.h"

#include "common/memory.h"
#include "common/random.h"

#include <ctype.h>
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

static void read_prompt(const struct api *api, const char *body, struct sighting *sighting) {
    cJSON *json = api->prompt_keys ? cJSON_Parse(body) : NULL;
    char *prompt = json ? cJSON_PrintUnformatted(json_get(json, api->prompt_keys[0])) : NULL;
    const char *text = prompt ? prompt : api->prompt_keys ? "" : body;
    sighting->prompt_bytes = strlen(text);
    sighting->job = job_in(text);
    const char *model = json_string(json, "model", NULL);
    if (model) {
        sighting->model =
            hash_bytes(hash_bytes(0, api->name, strlen(api->name)), model, strlen(model));
    }
    cJSON_free(prompt);
    cJSON_Delete(json);
}

void witness_arrival(struct witness *witness, const struct record *record, const struct api *api,
                     const struct api_call *call, const char *body, const char *reply) {
    if (!record->api) {
        cJSON *json = cJSON_Parse(reply);
        error_set(&witness->last_refusal, "%d: %s", record->status,
                  json_string(json_get(json, "error"), "message", ""));
        cJSON_Delete(json);
    }
    if (!api) {
        return;
    }
    witness->sightings = grow_array(witness->sightings, &witness->capacity, witness->count + 1,
                                    sizeof *witness->sightings);
    struct sighting *sighting = &witness->sightings[witness->count++];
    *sighting = (struct sighting){
        .number = record->number,
        .call = hash_bytes(call->prompt_hash, api->name, strlen(api->name)),
        .request = record->request,
        .time_us = record->time_us,
        .ended_us = NEVER_US,
        .hint_us = record->hint_us,
        .sdk_retry = record->sdk_retry,
        .status = record->status,
        .cause = record->api ? record->cause : cause_of_status(record->status),
        .injected = record->injected,
        .hinted = record->hinted,
        .early = record->early,
    };
    read_prompt(api, body, sighting);
    if (witness->count == 1 && witness->on_first) {
        witness->on_first(witness->context);
    }
}

static int by_number(const void *number, const void *sighting) {
    uint64_t wanted = *(const uint64_t *)number;
    uint64_t found = ((const struct sighting *)sighting)->number;
    return (wanted > found) - (wanted < found);
}

void witness_end(struct witness *witness, const struct record *record) {
    struct sighting *sighting = witness->count
                                    ? bsearch(&record->number, witness->sightings, witness->count,
                                              sizeof *sighting, by_number)
                                    : NULL;
    if (sighting) {
        sighting->ended_us = record->time_us + record->duration_us;
        sighting->abandoned = record->abandoned;
        sighting->delivered_tokens = record->delivered_tokens;
    }
}

void witness_free(struct witness *witness) {
    free(witness->sightings);
    *witness = (struct witness){0};
}
