/* A decision as HTTP: its headers and its error body, in the request's dialect. */
#pragma once

#include "common/headers.h"
#include "mockserver/model/provider.h"

/* A request, with what the provider decided about it. */
struct judged {
    const struct provider *provider;
    const struct request *request;
    const struct decision *decision;
};

/* Where the reply has its hint in seconds, if it has one. */
static inline enum hint_place render_hint_place(const struct judged *judged) {
    enum hint_place place = judged->request->dialect->hint_place;
    const struct fault *fault = judged->decision->fault;
    if (judged->decision->hint_form != HINT_SECONDS) {
        return HINT_NOWHERE;
    }
    /* A fault's hint must reach the client, even where the dialect's body cannot take it. */
    bool is_homeless = fault && (place == HINT_NOWHERE || fault->body);
    return is_homeless && place != HINT_ALSO_IN_MS ? HINT_IN_RETRY_AFTER : place;
}

static inline int64_t render_now_unix_us(const struct judged *judged) {
    return judged->provider->epoch_unix_us + judged->decision->now_us;
}

/* Whether the reply has retry-after-ms. */
static inline bool render_has_hint_in_ms(const struct judged *judged) {
    return judged->decision->hint_form == HINT_MS || render_hint_place(judged) == HINT_ALSO_IN_MS;
}

/* Every header, with the fault's own in place of those of the same name. */
void render_headers(const struct judged *judged, const char *content_type, struct headers *headers);

/* The fault's own body, or the dialect's error. False for a success that has the API's body. */
bool render_fixed_body(const struct judged *judged, struct text *body);

/* An error about the request itself, in the dialect's envelope. `param` may be NULL. */
void render_error(const struct request *request, int status, const char *message, const char *param,
                  struct text *body);
