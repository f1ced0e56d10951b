#include "mockserver/dialects/reply_reader.h"

#include "common/times.h"
#include "mockserver/dialects/dialect.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

static bool read_amount(const char *text, int64_t unit, int64_t *amount) {
    double value;
    if (!number_parse(text, &value)) {
        return false;
    }
    *amount = llround(fmax(-(double)LONGEST_US, fmin(value * (double)unit, (double)LONGEST_US)));
    return true;
}

static void read_retry_after(const char *value, const struct headers *headers, int64_t now_unix_us,
                             struct retrylab_reply *reply) {
    int64_t unix_us;
    if (read_amount(value, SECOND_US, &reply->retry_after_us)) {
        reply->retry_after = RETRYLAB_SECONDS;
    } else if (http_date_parse(value, now_unix_us, &unix_us)) {
        reply->retry_after = RETRYLAB_DATE;
        reply->retry_after_us = unix_us - now_unix_us;
        const char *date = headers_find(headers, "date");
        if (date && http_date_parse(date, now_unix_us, &unix_us)) {
            reply->date_lag_us = now_unix_us - unix_us;
        }
    } else {
        char leading[32];
        snprintf(leading, sizeof leading, "%.*s", (int)strspn(value, "0123456789."), value);
        read_amount(leading, SECOND_US, &reply->retry_after_us);
        reply->retry_after = RETRYLAB_UNREADABLE;
    }
}

static struct retrylab_allowance tighter(struct retrylab_allowance one,
                                         struct retrylab_allowance other) {
    bool is_less = other.remaining < one.remaining ||
                   (other.remaining == one.remaining && other.limit < one.limit);
    return other.limit && (!one.limit || is_less) ? other : one;
}

void reply_set_allowances(const struct retrylab_allowance *reported, struct retrylab_reply *reply) {
    struct retrylab_allowance total = reported[REPORTED_TOKENS];
    reply->requests = reported[REPORTED_REQUESTS];
    reply->tokens = tighter(tighter(total, reported[REPORTED_INPUT]), reported[REPORTED_OUTPUT]);
    reply->input_is_apart = reported[REPORTED_INPUT].limit;
    /* The plain `tokens` headers may only repeat the limit on output. */
    if (reply->input_is_apart || total.limit != reported[REPORTED_OUTPUT].limit) {
        reply->input = reply->input_is_apart ? reported[REPORTED_INPUT] : total;
    }
}

/* `words` follows the prefix, in either order: "limit-requests" or "requests-limit". */
static enum reported reported_in(const char *words) {
    if (strchr(words, '-') != strrchr(words, '-')) {
        return strcasestr(words, "input-tokens")    ? REPORTED_INPUT
               : strcasestr(words, "output-tokens") ? REPORTED_OUTPUT
                                                    : REPORTED_COUNT;
    }
    return strcasestr(words, "requests") ? REPORTED_REQUESTS
           : strcasestr(words, "tokens") ? REPORTED_TOKENS
                                         : REPORTED_COUNT;
}

static void read_rate_header(const char *words, const char *value, int64_t now_unix_us,
                             struct retrylab_allowance *allowance) {
    int64_t unix_us;
    bool has_zone;
    if (strcasestr(words, "limit")) {
        read_amount(value, 1, &allowance->limit);
    } else if (strcasestr(words, "remaining")) {
        read_amount(value, 1, &allowance->remaining);
    } else if (strcasestr(words, "reset") && !duration_parse(value, &allowance->reset_us) &&
               iso_time_parse(value, &unix_us, &has_zone)) {
        allowance->reset_us = larger(0, unix_us - now_unix_us);
    }
}

static const char *after_rate_prefix(const char *name) {
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
        const char *prefix = (*dialect)->rate_headers.prefix;
        if (prefix && strncasecmp(name, prefix, strlen(prefix)) == 0) {
            return name + strlen(prefix);
        }
    }
    return NULL;
}

/* Strategies rely on a code coming only with a 429, or what the dialect sends instead. */
static bool may_have_code(const struct dialect *dialect, const struct retrylab_reply *reply) {
    return reply->status == 429 ||
           (reply->code == RETRYLAB_QUOTA && reply->status == dialect->statuses[CAUSE_QUOTA]) ||
           (reply->code == RETRYLAB_TOO_LARGE &&
            reply->status == dialect->statuses[CAUSE_TOO_LARGE]);
}

static void read_error(const struct dialect *own, const struct headers *headers, const char *body,
                       int64_t now_unix_us, struct retrylab_reply *reply) {
    cJSON *json = cJSON_Parse(body);
    const char *name = own->error_header ? headers_find(headers, own->error_header) : NULL;
    if (name && cJSON_IsObject(json)) {
        json_put(json, ERROR_NAME_KEY, cJSON_CreateString(name));
    }
    reply->code = own->read_error(json);
    for (const struct dialect *const *each = dialects; *each; each++) {
        reply->code = reply->code ? reply->code : (*each)->read_error(json);
        int64_t hint_us = !reply->retry_after && (*each)->read_hint
                              ? (*each)->read_hint(json, now_unix_us)
                              : UNSET;
        if (hint_us != UNSET) {
            reply->retry_after = RETRYLAB_SECONDS;
            reply->retry_after_us = hint_us;
        }
    }
    reply->code = may_have_code(own, reply) ? reply->code : RETRYLAB_NO_CODE;
    if (reply->status == 200 && cJSON_IsObject(json_get(json, "error"))) {
        reply->ending = RETRYLAB_STREAM_ERROR;
    }
    cJSON_Delete(json);
}

void reply_read(const struct dialect *dialect, int status, const struct headers *headers,
                const char *body, int64_t now_unix_us, struct retrylab_reply *reply) {
    *reply = (struct retrylab_reply){.status = status};
    struct retrylab_allowance allowances[REPORTED_COUNT + 1] = {0}; /* the last is for any other */
    for (struct header header = {0}; headers_next(headers, &header);) {
        const char *words = after_rate_prefix(header.name);
        if (words) {
            read_rate_header(words, header.value, now_unix_us, &allowances[reported_in(words)]);
        } else if (strcasecmp(header.name, "retry-after") == 0) {
            read_retry_after(header.value, headers, now_unix_us, reply);
        } else if (strcasecmp(header.name, "retry-after-ms") == 0) {
            reply->has_retry_after_ms =
                read_amount(header.value, MILLISECOND_US, &reply->retry_after_ms_us);
        } else if (strcasecmp(header.name, "x-should-retry") == 0) {
            reply->should_retry = strcmp(header.value, "true") == 0    ? RETRYLAB_DO_RETRY
                                  : strcmp(header.value, "false") == 0 ? RETRYLAB_DO_NOT_RETRY
                                                                       : RETRYLAB_UNSAID;
        }
    }
    reply_set_allowances(allowances, reply);
    if (status >= 300 || (status == 200 && dialect->statuses[CAUSE_502] == 200)) {
        read_error(dialect, headers, body, now_unix_us, reply);
    }
}
