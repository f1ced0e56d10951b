#include "mockserver/api/stream.h"

#include "mockserver/dialects/tokens.h"

/* Bounds a connection's buffer when many tokens are due at once; less would mean more writes. */
enum { MOST_BYTES_AT_ONCE = 4096 };

static void plan_next(struct stream *stream) {
    stream->next_us = stream->tokens_sent < stream->tokens
                          ? stream->first_byte_us + (stream->tokens_sent + 1) * stream->per_token_us
                          : stream->end_us;
}

void stream_begin(struct stream *stream, const struct api *api, const struct api_call *call,
                  const struct decision *decision, struct text *out) {
    int64_t choices = 1 + call->more_choices; /* each token goes to them all */
    *stream = (struct stream){
        .api = api->stream,
        .call = call,
        .events = {call->request.dialect->framing, out},
        .cause = decision->cause,
        .clean = decision->fault && decision->fault->clean,
        .first_byte_us = decision->now_us + decision->first_byte_us,
        .per_token_us = decision->per_token_us * choices,
        .end_us = decision->now_us + decision->delay_us,
    };
    for (size_t i = 0; i < call->part_count; i++) {
        stream->tokens += call->parts[i].tokens;
    }
    stream->tokens = smaller(stream->tokens, decision->output_tokens / choices);
    if (decision->output_tokens ||
        stream->cause != CAUSE_STREAM_ERROR) { /* or the error is first */
        stream->api->write_opening(call, &stream->events);
        stream->api->start_part(call, 0, &stream->events);
    }
    plan_next(stream);
}

void stream_delay(struct stream *stream, int64_t wait_us) {
    stream->first_byte_us += wait_us;
    stream->end_us += wait_us;
    plan_next(stream);
}

/* Ends the open part and starts the next. False if that was the last. */
static bool next_part(struct stream *stream) {
    const struct api_call *call = stream->call;
    stream->api->end_part(call, stream->part, &stream->events);
    stream->part_begins += call->parts[stream->part].tokens;
    if (++stream->part == call->part_count) {
        return false;
    }
    stream->api->start_part(call, stream->part, &stream->events);
    return true;
}

static void write_token(struct stream *stream, struct text *scratch) {
    const struct reply_part *parts = stream->call->parts;
    while (stream->tokens_sent == stream->part_begins + parts[stream->part].tokens) {
        next_part(stream);
    }
    text_clear(scratch);
    tokens_write(parts[stream->part].text, stream->tokens_sent++ - stream->part_begins, 1, scratch);
    stream->api->write_piece(stream->call, stream->part, scratch->data, &stream->events);
}

static void write_ending(struct stream *stream) {
    if (stream->cause == CAUSE_OK) {
        while (next_part(stream)) {
        }
        stream->api->write_closing(stream->call, &stream->events);
    } else if (stream->cause == CAUSE_STREAM_ERROR) {
        stream->api->write_failure(&stream->events);
    }
    stream->ended = true;
}

enum stream_state stream_continue(struct stream *stream, int64_t now_us) {
    if (stream->ended) {
        return stream->cause == CAUSE_STREAM_CUT && !stream->clean ? STREAM_RESET : STREAM_END;
    }
    struct text scratch = {0};
    while (stream->tokens_sent < stream->tokens && stream->next_us <= now_us &&
           stream->events.out->length < MOST_BYTES_AT_ONCE) {
        write_token(stream, &scratch);
        plan_next(stream);
    }
    text_free(&scratch);
    if (stream->tokens_sent == stream->tokens && stream->end_us <= now_us) {
        write_ending(stream);
    }
    return STREAM_MORE;
}
