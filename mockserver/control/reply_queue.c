#include "mockserver/control/reply_queue.h"

#include "common/file.h"
#include "common/memory.h"

#include <stdlib.h>

enum { MOST_QUEUED = 10000 };
#define MOST_QUEUED_BYTES (4 * MIB)

struct queued_reply *queued_reply_read(const cJSON *json, struct error *error) {
    cJSON *holder = cJSON_CreateArray();
    cJSON *object = cJSON_Duplicate(json, true);
    cJSON_AddItemToArray(holder, object);
    fields_expand(&scripted_reply_shape, holder, &object);
    struct queued_reply *reply = allocate(1, sizeof *reply);
    reply->json = fields_read(&scripted_reply_shape, object, &reply->fault, error);
    cJSON_Delete(holder);
    if (!reply->json) {
        free(reply);
        return NULL;
    }
    char *printed = cJSON_PrintUnformatted(json);
    reply->bytes = strlen(printed);
    cJSON_free(printed);
    return reply;
}

void queued_reply_free(struct queued_reply *reply) {
    for (struct queued_reply *next; reply; reply = next) {
        next = reply->next;
        cJSON_Delete(reply->json);
        free(reply);
    }
}

static bool count_in(struct reply_queue *queue, const struct queued_reply *reply,
                     struct error *error) {
    queue->bytes += reply->bytes;
    queue->scripted += reply->fault.times;
    return (++queue->count <= MOST_QUEUED && queue->bytes <= MOST_QUEUED_BYTES) ||
           fail(error, "the queue is limited to %d replies and 4 MiB", MOST_QUEUED);
}

bool reply_queue_add(struct reply_queue *queue, const cJSON *replies, struct error *error) {
    struct reply_queue grown = *queue;
    struct queued_reply **end = queue->first ? &queue->last->next : &grown.first;
    struct queued_reply **link = end;
    bool is_list = cJSON_IsArray(replies);
    for (const cJSON *item = is_list ? replies->child : replies; item;
         item = is_list ? item->next : NULL) {
        grown.last = *link = queued_reply_read(item, error);
        if (!(*link ? count_in(&grown, *link, error)
                    : fail_at(error, "reply %zu", grown.count - queue->count))) {
            queued_reply_free(*end);
            *end = NULL;
            return false;
        }
        link = &(*link)->next;
    }
    *queue = grown;
    return true;
}

const struct fault *reply_queue_take(struct reply_queue *queue, struct provider *provider,
                                     const struct request *request, int64_t now_us) {
    struct queued_reply *reply = queue->first;
    if (!reply || provider_held(provider, now_us) || !fault_can_strike(&reply->fault, request)) {
        return NULL;
    }
    queue->scripted--;
    if (--reply->fault.times == 0) {
        provider->held = NULL; /* its time is over, and it may be the one freed here */
        queued_reply_free(queue->spent);
        queue->spent = reply;
        queue->first = reply->next;
        reply->next = NULL;
        queue->count--;
        queue->bytes -= reply->bytes;
    }
    return &reply->fault;
}

void reply_queue_free(struct reply_queue *queue) {
    queued_reply_free(queue->first);
    queued_reply_free(queue->spent);
    *queue = (struct reply_queue){0};
}
