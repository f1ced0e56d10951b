/* Replies asked for while the server runs: queued through the control API, or named in a header. */
#pragma once

#include "mockserver/model/provider.h"

struct queued_reply {
    struct fault fault;
    cJSON *json; /* owns the fault's strings */
    size_t bytes;
    struct queued_reply *next;
};

/* An item of a script: a kind, or an object. */
struct queued_reply *queued_reply_read(const cJSON *json, struct error *error);
void queued_reply_free(struct queued_reply *reply);

/* Start from `{0}`. */
struct reply_queue {
    struct queued_reply *first;
    struct queued_reply *last;
    struct queued_reply *spent; /* the provider may still be holding it */
    size_t count;
    int64_t scripted; /* how many more requests it is for */
    size_t bytes;
};

/* Adds a list of replies, or one; all or none. */
bool reply_queue_add(struct reply_queue *queue, const cJSON *replies, struct error *error);

/* NULL when the queue is empty, or while the provider holds a reply. */
const struct fault *reply_queue_take(struct reply_queue *queue, struct provider *provider,
                                     const struct request *request, int64_t now_us);

void reply_queue_free(struct reply_queue *queue);
