#include "mockserver/api/stream.h"

/* Bounds a connection's buffer when many tokens are due at once; less would mean more writes. */
enum { MOST_BYTES_AT_ONCE = 4096 };

static void plan_next(struct stream *stream) {
    int64_t next = stream->writer.token + 1;
    stream->next_us = next <= stream->tokens ? stream->first_byte_us + next * stream->per_token_us
                                             : stream->end_us;
}

void stream_begin(struct stream *stream, const struct api_call *call,
                  const struct decision *decision, struct text *out) {
    int64_t choices = 1 + call->more_copies; /* each token goes to them all */
    *stream = (struct stream){
        .writer = {call, out, call->request.dialect->framing},
        .cause = decision->cause,
        .tokens = smaller(call->reply.tokens, decision->output_tokens / choices),
        .clean = decision->fault && decision->fault->clean,
        .first_byte_us = decision->now_us + decision->first_byte_us,
        .per_token_us = decision->per_token_us * choices,
        .end_us = decision->now_us + decision->delay_us,
    };

    bool error_is_first = !decision->output_tokens && stream->cause == CAUSE_STREAM_ERROR;
    if (call->api->stream->opening && !error_is_first) {
        rows_write(&stream->writer, call->api->stream->opening);
    }
    plan_next(stream);
}

void stream_delay(struct stream *stream, int64_t wait_us) {
    stream->first_byte_us += wait_us;
    stream->end_us += wait_us;
    plan_next(stream);
}

enum stream_state stream_continue(struct stream *stream, int64_t now_us) {
    if (stream->ended) {
        return stream->cause == CAUSE_STREAM_CUT && !stream->clean ? STREAM_RESET : STREAM_END;
    }
    struct reply_writer *writer = &stream->writer;
    const struct api_stream *events = writer->call->api->stream;
    while (writer->token < stream->tokens && stream->next_us <= now_us &&
           writer->out->length < MOST_BYTES_AT_ONCE) {
        rows_write(writer, events->piece);
        writer->token++;
        plan_next(stream);
    }
    stream->ended = writer->token == stream->tokens && stream->end_us <= now_us;
    if (stream->ended && (stream->cause == CAUSE_OK || stream->cause == CAUSE_STREAM_ERROR)) {
        rows_write(writer, stream->cause == CAUSE_OK ? events->closing : events->failure);
    }
    return STREAM_MORE;
}
