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
        .tokens = smaller(call->reply.tokens, decision->output_tokens / choices),
        .clean = decision->fault && decision->fault->clean,
        .first_byte_us = decision->now_us + decision->first_byte_us,
        .per_token_us = decision->per_token_us * choices,
        .end_us = decision->now_us + decision->delay_us,
    };

    bool error_is_first = !decision->output_tokens && stream->cause == CAUSE_STREAM_ERROR;
    if (stream->api->write_opening && !error_is_first) {
        stream->api->write_opening(call, &stream->events);
    }
    plan_next(stream);
}

void stream_delay(struct stream *stream, int64_t wait_us) {
    stream->first_byte_us += wait_us;
    stream->end_us += wait_us;
    plan_next(stream);
}

static void write_ending(struct stream *stream) {
    if (stream->cause == CAUSE_OK) {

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
        text_clear(&scratch);
        tokens_write(stream->call->reply.text, stream->tokens_sent++, 1, &scratch);
        stream->api->write_piece(stream->call, scratch.data, &stream->events);
        plan_next(stream);
    }
    text_free(&scratch);
    if (stream->tokens_sent == stream->tokens && stream->end_us <= now_us) {
        write_ending(stream);
    }
    return STREAM_MORE;
}
