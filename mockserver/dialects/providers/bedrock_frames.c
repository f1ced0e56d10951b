/* AWS's event stream. A frame is its length, its headers' length, a CRC-32 of those two, the
 * headers, the payload, and a CRC-32 of all before. Numbers are big-endian. */
#include "common/base64.h"
#include "mockserver/dialects/providers/bedrock.h"

#include <arpa/inet.h>
#include <string.h>
#include <zlib.h>

/* LONGEST_FRAME bounds what a server can make a client hold. */
enum { WORD = 4, PRELUDE = 3 * WORD, STRING_TYPE = 7, LONGEST_FRAME = 1 << 20 };

static void add_word(size_t value, struct text *out) {
    uint32_t word = htonl((uint32_t)value);
    text_add_bytes(out, (const char *)&word, WORD);
}

static size_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, WORD);
    return ntohl(word);
}

static void add_checksum(size_t start, struct text *out) {
    add_word(crc32_z(0, (const unsigned char *)out->data + start, out->length - start), out);
}

/* Names and values are ours, and shorter than 128 bytes. */
static void add_header(const char *name, const char *value, struct text *out) {
    text_add_bytes(out, &(char){(char)strlen(name)}, 1);
    text_add(out, name);
    text_add_bytes(out, (char[]){STRING_TYPE, 0, (char)strlen(value)}, 3);
    text_add(out, value);
}

/* The name waits ahead of the data, until `end` puts a frame in place of both. */
static void begin(const char *name, struct text *out) {
    text_add_bytes(out, name, strlen(name) + 1);
}

static void end(size_t start, struct text *out) {
    static const char *const converse_events[] = {"messageStart",
                                                  "contentBlockStart",
                                                  "contentBlockDelta",
                                                  "contentBlockStop",
                                                  "messageStop",
                                                  "metadata",
                                                  NULL};
    const char *name = out->data + start;
    const char *data = name + strlen(name) + 1;
    bool fails = strcmp(name, FAILURE_EVENT) == 0;
    struct text frame = {0};
    add_header(":message-type", fails ? "exception" : "event", &frame);
    add_header(":content-type", "application/json", &frame);
    bool is_converse = index_of(name, converse_events) >= 0;
    add_header(fails ? ":exception-type" : ":event-type",
               fails         ? "serviceUnavailableException"
               : is_converse ? name
                             : "chunk",
               &frame);
    size_t headers_length = frame.length;
    if (fails || is_converse) {
        text_add(&frame, fails ? "{\"message\":\"The model is overloaded.\"}" : data);
    } else { /* InvokeModel wraps the model's own event */
        text_add(&frame, "{\"bytes\":\"");
        base64_add((const unsigned char *)data, strlen(data), &frame);
        text_add(&frame, "\"}");
    }
    out->length = start;
    add_word(PRELUDE + frame.length + WORD, out);
    add_word(headers_length, out);
    add_checksum(start, out);
    text_add_bytes(out, frame.data, frame.length);
    add_checksum(start, out);
    text_free(&frame);
}

/* A prelude that makes no sense stays where it is, so the rest is dropped and the stream is cut. */
static void feed(struct event_reader *reader, const char *bytes, size_t count) {
    struct text *frame = &reader->pending;
    while (count) {
        bool has_prelude = frame->length >= PRELUDE;
        size_t wanted = has_prelude ? word_at(frame->data) : PRELUDE;
        size_t payload = has_prelude ? PRELUDE + word_at(frame->data + WORD) : 0;
        if (wanted > LONGEST_FRAME || payload + WORD > wanted) {
            return;
        }
        size_t taken = count < wanted - frame->length ? count : wanted - frame->length;
        text_add_bytes(frame, bytes, taken);
        bytes += taken;
        count -= taken;
        if (has_prelude && frame->length == wanted) {
            frame->data[wanted - WORD] = '\0';
            event_reader_take(reader, frame->data + payload);
            text_clear(frame);
        }
    }
}

const struct framing aws_event_stream = {"application/vnd.amazon.eventstream", begin, end, feed};
