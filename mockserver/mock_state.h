/* What the files at the top of mockserver/ share. They join the folders below, none of which
 * includes them: api/ uses model/ and http/, and control/ uses dialects/. */
#pragma once

#include "mockserver/api/render.h"
#include "mockserver/control/journal.h"
#include "mockserver/mock.h"

#define CONTROL_PREFIX "/_retrylab/"

/* A reply asked for while the server runs: queued through the control API, or named in a header. */
struct queued_reply {
    struct fault fault;
    cJSON *json; /* owns the fault's strings */
    size_t bytes;
    struct queued_reply *next;
};

/* Start from `{0}`. */
struct reply_queue {
    struct queued_reply *first;
    struct queued_reply *last;
    struct queued_reply *spent; /* the provider may still be holding it */
    size_t count;
    int64_t scripted; /* how many more requests it is for */
    size_t bytes;
};

/* A scenario that came through the control API. */
struct sent_scenario {
    cJSON *whole;
    cJSON *server; /* owns the config's strings */
    struct server_config config;
};

struct mock {
    struct mock_options options;
    struct http_server *server;
    const struct server_config *config;
    struct sent_scenario *sent;
    struct sent_scenario *replacement; /* which the next reset takes up */
    struct mock *first, *next;         /* of a scenario's endpoints; a lone mock is its own first */
    struct journal journal;            /* only the first's is used */
    uint64_t resets;

    /* Begun anew by a reset. */
    struct paced_clock clock;
    int64_t now_us;
    struct provider provider;
    struct keys keys;
    struct reply_queue queue;
    struct watched_call *hinted_calls; /* recording.c's, to notice early returns */
    struct stats stats;
    struct ticket *last_ticket; /* under virtual time, where the engine holds it */
};

/* The state of one exchange. It points to nothing that a reset frees. */
struct api_answer {
    struct api_call call;
    struct stream stream;
    struct record record;
    struct paced_clock clock;
    uint64_t resets;
    struct ticket *ticket; /* which a reset leaves to it to free */
    int64_t first_byte_us; /* from the start of its work */
};

/* Forgets all that clients did, and starts again from time 0. Every endpoint does. */
void mock_reset(struct mock *mock);
void sent_scenario_free(struct sent_scenario *sent);

/* recording.c, in this order. A request that is refused ahead of the provider has no decision. */
void recording_note_decision(struct mock *mock, const struct http_exchange *exchange,
                             const struct judged *judged);
void recording_note_arrival(struct mock *mock, const struct http_exchange *exchange);
void recording_note_end(struct mock *mock, struct api_answer *answer, bool delivered);

/* For `struct http_handler`. */
void recording_note_close(void *context, int port);

/* Whether the call gets a normal answer, whatever the scenario says. `observer` may be NULL. */
bool observer_spares(const struct observer *observer, const struct api_call *call);

/* control_api.c */
void control_request(struct mock *mock, struct http_exchange *exchange);

/* A request's headers; NULL where absent. */
struct control_claim {
    const char *host;
    const char *origin;
    const char *fetch_site;
    const char *authorization;
};

/* 0 to allow, or else a status, with its reason in `*why`. `token` may be NULL. */
int control_refusal(const struct control_claim *claim, bool on_loopback, const char *token,
                    const char **why);

/* An item of a script: a kind, or an object. */
struct queued_reply *queued_reply_read(const cJSON *json, struct error *error);
void queued_reply_free(struct queued_reply *reply);

/* NULL when the queue is empty, or while the provider holds a reply. */
const struct fault *reply_queue_take(struct reply_queue *queue, struct provider *provider,
                                     const struct request *request, int64_t now_us);
void reply_queue_free(struct reply_queue *queue);
