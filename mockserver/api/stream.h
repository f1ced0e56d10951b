/* Plays one streamed reply: the opening at the first byte, token k at k x per_token after it, then
 * the closing or the break. */
#pragma once

#include "mockserver/http/http_server.h"
#include "mockserver/model/provider.h"

struct stream {
    struct reply_writer writer; /* its `token` counts those sent */
    enum cause cause;
    bool clean;
    bool ended;
    int64_t tokens;

    int64_t first_byte_us; /* on the provider's clock, as are the rest */
    int64_t per_token_us;
    int64_t end_us;
    int64_t next_us; /* when there is more to write */
};

/* Writes the opening. `call` and `out` must outlive the stream. */
void stream_begin(struct stream *stream, const struct api_call *call,
                  const struct decision *decision, struct text *out);

/* Writes what is due by `now_us`. */
enum stream_state stream_continue(struct stream *stream, int64_t now_us);

/* Its request has waited so long in a queue. */
void stream_delay(struct stream *stream, int64_t wait_us);
