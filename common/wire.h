/* Reads an HTTP reply into what a strategy sees: hints, rate headers and error codes. */
#ifndef COMMON_WIRE_H
#define COMMON_WIRE_H

#include "common/exchange.h"
#include "common/text.h"

/* Start from `{0}`. Names and values alternate, each ending in NUL. */
struct headers {
    struct text pairs;
};

struct header {
    const char *name;
    const char *value;
};

void headers_add(struct headers *headers, const char *name, const char *value);

/* Starts a header whose value the caller then appends to the text returned. */
struct text *headers_begin(struct headers *headers, const char *name);

/* Adds a raw "Name: value\r\n" line; ignores any other. */
void headers_add_line(struct headers *headers, const char *line, size_t length);

/* Steps through the headers. Start from `{0}`. */
bool headers_next(const struct headers *headers, struct header *header);

/* The first value of that name in any letter case, or NULL. */
const char *headers_find(const struct headers *headers, const char *name);

/* `now_unix_us` is the client's clock when the reply arrives. */
void wire_read_reply(int status, const struct headers *headers, const char *body,
                     int64_t now_unix_us, struct retrylab_reply *reply);

#endif
