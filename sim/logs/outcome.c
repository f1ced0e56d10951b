#include "sim/logs/outcome.h"

#include "common/duration.h"
#include "common/memory.h"
#include "mockserver/dialects/exchange.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FINE_STATUSES                                                                              \
    "ok|success|succeeded|successful|completed|complete|done|true|yes|1|unset|status_code_ok|"     \
    "status_code_unset"
#define NO_ERRORS "ok|0|false|no|success"
#define FAILURES "err|fail|false|exception|cancel|abort|refus|reject|denied|invalid"

/* The first that fits is taken. Gemini says "exceeded your current quota" of a minute's limit
 * too, so the window that a message names comes before that. */
static const struct {
    const char *words;
    enum cause cause;
} signs[] = {
    {"slow_down|slow down|slowdown|acceleration limit", CAUSE_SLOW_DOWN},
    {"request too large|too_large", CAUSE_TOO_LARGE},
    {"per min|perminute|per_minute|per day|perday|per_day|retry in", CAUSE_RATE_LIMIT},
    {"insufficient_quota|current quota|billing|credit balance|spend limit|budget", CAUSE_QUOTA},
    {"ratelimit|rate_limit|rate limit|rate-limit|throttl|too many|toomanyrequests|exhausted",
     CAUSE_RATE_LIMIT},
    {"overloaded", CAUSE_529},
    {"unavailable", CAUSE_503},
    {"bad gateway|badgateway", CAUSE_502},
    {"gateway time|gatewaytime", CAUSE_504},
    {"timeout|timed out|deadline", CAUSE_TIMEOUT},
    {"connection|reset", CAUSE_RESET},
    {"internal|server_error|servererror", CAUSE_500},
    {"authentication|unauthorized|invalid_api_key", CAUSE_401},
    {"badrequest|bad request|invalid_request|validation", CAUSE_400},
};

static const struct {
    const char *words;
    const char *name;
    enum limit limit;
} limit_signs[] = {
    {"tokens per day|(tpd)|tokenspermodelperday", "tpd", LIMIT_TPD},
    {"requests per day|(rpd)|requestsperday", "rpd", LIMIT_RPD},
    {"input tokens per min|inputtokenspermodelperminute", "itpm", LIMIT_ITPM},
    {"output tokens per min", "otpm", LIMIT_OTPM},
    {"tokens per min|(tpm)|token rate limit|too many tokens", "tpm", LIMIT_TPM},
    {"requests per min|(rpm)|call rate limit|requestsperminute", "rpm", LIMIT_RPM},
};

/* The digits after the first of `leads` that has some, or NULL. */
static const char *digits_after(const char *text, const char *const *leads) {
    for (; *leads; leads++) {
        for (const char *at = text; (at = strcasestr(at, *leads));) {
            at += strlen(*leads);
            if (isdigit((unsigned char)*at)) {
                return at;
            }
        }
    }
    return NULL;
}

static int status_in(const char *text) {
    bool is_status = text && strspn(text, "0123456789") == 3 && *text >= '1' && *text <= '5';
    return is_status ? (int)strtol(text, NULL, 10) : 0;
}

static enum cause cause_in_words(const char *text, int status) {
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if ((!status || cause_is_429(signs[i].cause)) && trace_holds_any(text, signs[i].words)) {
            return signs[i].cause;
        }
    }
    return status ? CAUSE_RATE_LIMIT : CAUSE_OTHER_STATUS;
}

static void read_hint(const char *text, struct log_request *request) {
    const char *at =
        digits_after(text, (const char *[]){"try again in ", "retry after ", "retry in ", NULL});
    if (!at || request->hint_us >= 0) {
        return;
    }
    char word[32];
    int length = (int)strspn(at, "0123456789.hms");
    snprintf(word, sizeof word, "%.*s%s", length - (at[length - 1] == '.'), at,
             starts_with(at + length, " mil") || starts_with(at + length, " ms") ? "ms"
             : starts_with(at + length, " min")                                  ? "m"
             : starts_with(at + length, " hour")                                 ? "h"
                                                                                 : "");
    int64_t hint_us;
    request->hint_us = duration_parse(word, &hint_us) ? hint_us : UNSET;
}

static void read_limit(const char *text, const char *named, struct log_request *request) {
    for (size_t i = 0; i < COUNT_OF(limit_signs) && request->refused_by < 0; i++) {
        if (strcasecmp(named, limit_signs[i].name) == 0 ||
            (*text && trace_holds_any(text, limit_signs[i].words))) {
            request->refused_by = (int8_t)limit_signs[i].limit;
        }
    }
    const char *at = digits_after(text, (const char *[]){"limit ", "limit: ", "limit of ", NULL});
    int64_t size = 0;
    for (; at && size <= INT32_MAX && (isdigit((unsigned char)*at) || *at == ','); at++) {
        size = *at == ',' ? size : 10 * size + (*at - '0');
    }
    /* `limit` is of a minute, so a day's size has no place there. */
    int32_t *limit = &request->limit[request->refused_by == LIMIT_RPM ? LOG_REQUESTS : LOG_TOKENS];
    if (request->refused_by >= 0 && request->refused_by < LIMIT_RPD && *limit < 0 && size > 0 &&
        size <= INT32_MAX) {
        *limit = (int32_t)size;
    }
}

/* An exact name, as our journal writes it, and then the status, outrank the words. */
static enum cause cause_of_failure(const char *const cells[TRACE_ROLE_COUNT], const char *text) {
    int status = 0;
    for (int role = TRACE_STATUS; role <= TRACE_ERROR; role++) {
        int named = index_of(cells[role], cause_names);
        if (named > CAUSE_RATE_LIMIT && !status_in(cells[role])) {
            return (enum cause)named;
        }
        status = status < 300 ? status_in(cells[role]) : status;
    }
    if (status < 300) {
        status = status_in(digits_after(
            text, (const char *[]){"error code: ", "status code ", "status ", "HTTP ", NULL}));
    }
    if (status == 402 || (status / 100 == 4 && trace_holds_any(text, "credit balance"))) {
        return CAUSE_QUOTA;
    }
    if (status == 499) { /* nginx's mark of a client that left */
        return CAUSE_TIMEOUT;
    }
    return status >= 300 && status != 429 ? cause_of_status(status)
                                          : cause_in_words(text, status == 429 ? status : 0);
}

bool log_read_outcome(const struct trace_format *format, const char *const cells[TRACE_ROLE_COUNT],
                      struct log_request *request) {
    const char *status = cells[TRACE_STATUS];
    struct text words = {0};
    for (int role = TRACE_ERROR_TYPE; role <= TRACE_ERROR; role++) {
        if (*cells[role] && trace_place_in(NO_ERRORS, cells[role]) < 0) {
            text_printf(&words, "%.2000s\n", cells[role]);
        }
    }
    bool has_error = words.length > 0;
    bool is_fine =
        !*status || status_in(status) / 100 == 2 || trace_place_in(FINE_STATUSES, status) >= 0;
    /* Such a format's message may be a mere warning. */
    bool is_declared_fine = trace_place_in(format->fine_statuses, status) >= 0;
    if ((is_fine && !has_error) || (is_declared_fine && !*cells[TRACE_ERROR_TYPE])) {
        text_free(&words);
        return true;
    }
    bool is_number = isdigit((unsigned char)*status);
    text_add(&words, is_number ? (*status == '0' ? "connection" : "") : status);
    const char *text = text_string(&words);
    enum cause cause = cause_of_failure(cells, text);
    bool is_known =
        cause != CAUSE_OTHER_STATUS || has_error || is_number || trace_holds_any(status, FAILURES);
    request->cause = (uint8_t)(is_known ? cause : CAUSE_OK);
    read_hint(text, request);
    if (cause_is_429(cause)) {
        read_limit(text, cells[TRACE_REFUSED_BY], request);
    }
    text_free(&words);
    return is_known;
}
