/* Every API request that a mock saw, for judging a real program from the server's side.
 * recording.c fills it in. */
#pragma once

#include "mockserver/dialects/api.h"

#include <stdlib.h>

/* Calls to one model that programs often make from different code. */
enum { STYLE_STREAMED = 1, STYLE_AFTER_TOOL = 2 };

struct observation {
    uint64_t number;
    uint64_t call; /* equal for requests with the same API and body */
    uint64_t kind; /* equal for the same API and model */
    unsigned style;
    bool names_model;
    const char *kind_name; /* as in "chat gpt-4o"; only while the observer has `names_kinds` */
    uint64_t prompt;
    int64_t job; /* the I of "job-I" in the request, or UNSET */
    size_t key_number;
    size_t prompt_bytes;
    struct request request;
    int64_t earliest_us; /* it arrived between this and `time_us`, when the mock took it up */
    int64_t time_us;
    int64_t ended_us;  /* NEVER_US while in flight */
    int64_t closed_us; /* when the connection whose last request this is ended, or NEVER_US */
    int64_t hint_us;
    int64_t sdk_retry;
    int64_t delivered_tokens;
    int port; /* the client's, which tells connections apart */
    int status;
    enum cause cause;
    bool hinted;
    bool abandoned;
};

/* Start from `{0}`. */
struct observer {
    struct observation *observations; /* in order of arrival */
    size_t count;
    size_t capacity;
    struct error last_refusal; /* of a request that was not valid; empty without one */

    int64_t quiet_us;         /* optional: when the mock was last seen with nothing to read */
    char user_agent[80];      /* of the first request */
    bool watches_connections; /* or else `closed_us` stays NEVER_US */
    bool names_kinds;
    struct strings kind_names;

    /* Optional: until a request of this one's kind and style arrives, others are answered well and
     * only counted. */
    const struct observation *awaited;
    unsigned ignored_styles;
    size_t spared_count;

    /* Optional; called while the client of the first request still waits. */
    void (*on_first)(void *context);

    /* Optional: this call gets a normal answer, whatever the scenario says. */
    bool (*spares)(const void *context, uint64_t call);
    void *context;
};

static inline void observer_free(struct observer *observer) {
    free(observer->observations);
    strings_free(&observer->kind_names);
    *observer = (struct observer){0};
}
