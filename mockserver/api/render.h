/* A decision as HTTP: its headers, its error body and its stream, in the request's dialect. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"
#include "mockserver/http/http_server.h"
#include "mockserver/model/provider.h"

/* A request, with what the provider decided about it. */
struct judged {
    const struct provider *provider;
    const struct request *request;
    const struct decision *decision;
};

/* Every header, with the fault's own in place of those of the same name. */
void render_headers(const struct judged *judged, const char *content_type, struct headers *headers);

/* The fault's own body, or the dialect's error. False for a success that has the API's body. */
bool render_fixed_body(const struct judged *judged, struct text *body);

/* A decision as a client would read it off the wire, without the wire. It is what makes the memory
 * engine fast, and tests hold it to what render_headers and the reply reader give together. */
void view_outcome(const struct judged *judged, struct outcome *outcome);

/* Plays one streamed reply: the opening at the first byte, token k at k x per_token after it, then
 * the closing or the break. */
struct stream {
    struct reply_writer writer;     /* its `token` counts those sent */
    const struct reply_row *ending; /* NULL for one that is cut, or stalls */
    enum stream_state last_state;
    bool ended;
    int64_t tokens;
    int64_t per_token_us;
    int64_t first_byte_us, end_us; /* on the provider's clock */
    int64_t next_us;               /* when there is more to write */
};

/* Writes the opening. `call` and `out` must outlive the stream. */
void stream_begin(struct stream *stream, const struct api_call *call,
                  const struct decision *decision, struct text *out);

/* Writes what is due by `now_us`. */
enum stream_state stream_continue(struct stream *stream, int64_t now_us);

/* Its request has waited so long in a queue. */
void stream_delay(struct stream *stream, int64_t wait_us);

/* The two private headers that carry, under virtual time, what a real exchange has implicitly.
 * Each is a row of whole numbers. */
#define VIRTUAL_REQUEST_HEADER "x-retrylab-request"
#define VIRTUAL_REPLY_HEADER "x-retrylab-reply"

/* A client of `serve` may ask for this much output. */
#define OUTPUT_TOKENS_HEADER "x-retrylab-output-tokens"

/* The time, the job, the attempt and the exact token counts. Readers take NULL, and refuse it. */
void virtual_request_write(int64_t now_us, const struct request *request, struct text *out);
bool virtual_request_read(const char *value, int64_t *now_us, struct request *request);

/* An outcome without its ticket, and of its reply only the output's size. */
void virtual_reply_write(const struct decision *decision, bool streamed, struct text *out);
bool virtual_reply_read(const char *value, struct outcome *outcome, bool *streamed);
