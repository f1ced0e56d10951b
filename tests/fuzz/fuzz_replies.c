/* A server's reply: a status, header lines, an empty line, and a body or a stream of events. */
#include "mockserver/dialects/dialect.h"
#include "mockserver/dialects/reply_reader.h"
#include "tests/fuzz/input.h"

static void read_as_stream(const struct dialect *dialect, const char *bytes, size_t length) {
    struct event_reader whole = {length % 2 ? dialect_client_api(dialect) : NULL};
    struct event_reader halved = whole;
    dialect->framing->feed(&whole, bytes, length);
    dialect->framing->feed(&halved, bytes, length / 2);
    dialect->framing->feed(&halved, bytes + length / 2, length - length / 2);
    require(whole.text_events == halved.text_events &&
                event_reader_ending(&whole) == event_reader_ending(&halved),
            "a stream reads the same however it is cut into packets");
    text_free(&whole.pending);
    text_free(&halved.pending);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_string(data, size);
    char *rest = text;
    int status = (int)(strtoul(take_line(&rest), NULL, 10) % 1000);
    struct headers headers = {0};
    for (const char *line; *(line = take_line(&rest));) {
        headers_add_line(&headers, line, strlen(line));
    }
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
        struct retrylab_reply reply = {0};
        reply_read(*dialect, status, &headers, rest, VIRTUAL_EPOCH_UNIX_US, &reply);
        require(reply.status == status, "the status is kept");
        read_as_stream(*dialect, rest, size - (size_t)(rest - text));
    }
    text_free(&headers.pairs);
    free(text);
    return 0;
}
