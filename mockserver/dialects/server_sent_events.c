/* Server-sent events (the HTML standard, section 9.2), with each event's data on one line. */
#include "mockserver/dialects/events.h"

#include <string.h>

/* Bounds what a server can make a client hold. The rest of a longer line is dropped. */
#define LONGEST_LINE ((size_t)1 << 20)

static void begin(const char *name, struct text *out) {
    if (name) {
        text_add(out, "event: ");
        text_add(out, name);
        text_add(out, "\n");
    }
    text_add(out, "data: ");
}

static void end(size_t start, struct text *out) {
    (void)start;
    text_add(out, "\n\n");
}

static void feed(struct event_reader *reader, const char *bytes, size_t count) {
    struct text *line = &reader->pending;
    for (const char *last = bytes + count; bytes < last;) {
        const char *newline = memchr(bytes, '\n', (size_t)(last - bytes));
        if (line->length < LONGEST_LINE) {
            text_add_bytes(line, bytes, (size_t)((newline ? newline : last) - bytes));
        }
        if (!newline) {
            return;
        }
        if (starts_with(line->data, "data:")) {
            const char *data = line->data + strlen("data:");
            event_reader_take(reader, data + strspn(data, " "));
        }
        text_clear(line);
        bytes = newline + 1;
    }
}

const struct framing server_sent_events = {"text/event-stream", begin, end, feed};
