/* A turn of a conversation, in the APIs that name each part's kind by its key. */
#pragma once

#include "common/json.h"

static inline bool turn_has(const cJSON *parts, const char *kind) {
    const cJSON *part = parts ? parts->child : NULL;
    while (part && !json_get(part, kind)) {
        part = part->next;
    }
    return part;
}
