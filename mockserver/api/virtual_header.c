#include "mockserver/api/render.h"

#include "common/memory.h"

#include <stdlib.h>

static void write_row(const int64_t *numbers, size_t count, struct text *out) {
    for (size_t i = 0; i < count; i++) {
        text_add(out, i ? " " : "");
        text_add_integer(out, numbers[i]);
    }
}

static bool read_row(const char *value, int64_t *numbers, size_t count) {
    for (size_t i = 0; value && i < count; i++) {
        char *end;
        numbers[i] = strtoll(value, &end, 10);
        value = end != value && numbers[i] >= 0 && numbers[i] <= NEVER_US ? end : NULL;
    }
    return value && !*value;
}

void virtual_request_write(int64_t now_us, const struct request *request, struct text *out) {
    const int64_t row[] = {now_us,
                           (int64_t)request->job,
                           (int64_t)request->attempt,
                           request->input_tokens,
                           request->output_tokens,
                           request->max_tokens,
                           request->cached_tokens};
    write_row(row, COUNT_OF(row), out);
}

bool virtual_request_read(const char *value, int64_t *now_us, struct request *request) {
    int64_t row[7];
    if (!read_row(value, row, COUNT_OF(row)) ||
        larger(larger(row[3], row[6]), larger(row[4], row[5])) > MOST_TOKENS) {
        return false;
    }
    *now_us = row[0];
    request->job = (uint64_t)row[1];
    request->attempt = (uint64_t)row[2];
    request->input_tokens = row[3];
    request->output_tokens = row[4];
    request->max_tokens = row[5];
    request->cached_tokens = row[6];
    return true;
}

void virtual_reply_write(const struct virtual_reply *reply, struct text *out) {
    const int64_t row[] = {reply->delay_us,    reply->first_byte_us, reply->output_tokens,
                           reply->streamed,    reply->injected,      reply->refused_by,
                           reply->per_token_us};
    write_row(row, COUNT_OF(row), out);
}

bool virtual_reply_read(const char *value, struct virtual_reply *reply) {
    int64_t row[7];
    if (!read_row(value, row, COUNT_OF(row)) || row[5] > LIMIT_COUNT) {
        return false;
    }
    *reply = (struct virtual_reply){row[0],      row[1],      row[2], row[3] != 0,
                                    row[4] != 0, (int)row[5], row[6]};
    return true;
}
