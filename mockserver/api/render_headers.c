#include "mockserver/api/render.h"

#include "common/calendar.h"
#include "common/duration.h"
#include "common/hot_path.h"
#include "mockserver/model/allowance.h"

static void add_rate_headers(const struct judged *judged, struct headers *headers) {
    const struct decision *decision = judged->decision;
    const struct rate_headers *format = judged->request->dialect->rate_headers;
    for (enum reported reported = 0; reported < REPORTED_COUNT; reported++) {
        const struct rate_header_names *names = &format->names[reported];
        struct retrylab_allowance allowance =
            allowance_of(judged->provider, format, decision->set, reported);
        if (!allowance.limit) {
            continue;
        }
        text_add_integer(headers_begin(headers, names->limit), allowance.limit);
        text_add_integer(headers_begin(headers, names->remaining), allowance.remaining);
        struct text *reset = headers_begin(headers, names->reset);
        if (format->reset_form == RESET_INSTANT) {
            iso_time_format(reset, judged->provider->epoch_unix_us + decision->now_us +
                                       allowance.reset_us);
        } else if (format->reset_form == RESET_SECONDS) {
            text_add_integer(reset, allowance.reset_us / SECOND_US);
        } else {
            duration_format(reset, allowance.reset_us);
        }
    }
}

/* draft-ietf-httpapi-ratelimit-headers has no unit for tokens, so only request limits appear. */
static void add_ietf_header(const struct limit_set *set, bool policy, struct headers *headers) {
    struct text *value = NULL;
    for (size_t i = 0; i < set->count; i++) {
        enum limit limit = set->active[i];
        const struct limiter *limiter = &set->limiters[limit];
        if (limit != LIMIT_RPM && limit != LIMIT_RPD) {
            continue;
        }
        if (value) {
            text_add(value, ", ");
        } else {
            value = headers_begin(headers, policy ? "RateLimit-Policy" : "RateLimit");
        }
        int64_t remaining = limiter_remaining(limiter);
        int64_t more_at_us = limiter_full_at_us(limiter);
        if (more_at_us > set->now_us) {
            more_at_us = limiter_fits_at_us(limiter, remaining + 1);
        }
        text_add(value, limit == LIMIT_RPM ? "\"rpm\"" : "\"rpd\"");
        text_add(value, policy ? ";q=" : ";r=");
        text_add_integer(value, policy ? limiter->size : remaining);
        text_add(value, policy ? ";w=" : ";t=");
        text_add_integer(
            value, divide_up(policy ? limiter->period_us : more_at_us - set->now_us, SECOND_US));
    }
}

static void add_hint(const struct judged *judged, struct headers *headers) {
    const struct decision *decision = judged->decision;
    enum hint_form form = decision->hint_form;
    enum hint_place place = render_hint_place(judged);
    if (form == HINT_DATE) {
        http_date_format(headers_begin(headers, "retry-after"),
                         judged->provider->epoch_unix_us + decision->now_us + decision->hint_us);
    } else if (place == HINT_IN_RETRY_AFTER || place == HINT_ALSO_IN_MS) {
        text_add_integer(headers_begin(headers, "retry-after"), decision->hint_us / SECOND_US);
    }
    if (render_has_hint_in_ms(judged)) {
        text_add_integer(headers_begin(headers, "retry-after-ms"),
                         decision->hint_us / MILLISECOND_US);
    }
}

static APART void replace_with_own(const cJSON *own, struct headers *headers) {
    struct headers kept = {0};
    for (struct header header = {0}; headers_next(headers, &header);) {
        if (!cJSON_GetObjectItem(own, header.name)) { /* in any letter case */
            headers_add(&kept, header.name, header.value);
        }
    }
    struct text line = {0};
    const cJSON *header;
    cJSON_ArrayForEach (header, own) {
        text_clear(&line);
        if (cJSON_IsNumber(header)) {
            text_printf(&line, "%s:%.15g", header->string, header->valuedouble);
        } else {
            text_printf(&line, "%s:%s", header->string, header->valuestring);
        }
        headers_add_line(&kept, line.data, line.length);
    }
    text_free(&line);
    text_free(&headers->pairs);
    *headers = kept;
}

static const char *own_content_type(const cJSON *body) {
    const char *text = cJSON_GetStringValue(body);
    if (!text || *text == '{' || *text == '[') {
        return "application/json";
    }
    return *text == '<' ? "text/html; charset=utf-8" : "text/plain; charset=utf-8";
}

HOT void render_headers(const struct judged *judged, const char *content_type,
                        struct headers *headers) {
    const struct decision *decision = judged->decision;
    const struct server_config *config = judged->provider->config;
    const struct fault *fault = decision->fault;
    const struct dialect *dialect = judged->request->dialect;
    /* A date hint is measured against Date, so both must come from the same instant. */
    int64_t stamp_us = decision->now_us + (decision->cause ? 0 : decision->first_byte_us);
    http_date_format(headers_begin(headers, "Date"), judged->provider->epoch_unix_us + stamp_us);
    headers_add(headers, "Content-Type",
                fault && fault->body ? own_content_type(fault->body) : content_type);
    dialect_write_request_id(judged->request, headers_begin(headers, dialect->request_id_header));
    if (dialect->error_header && decision->status >= 300 && !(fault && fault->body)) {
        headers_add(headers, dialect->error_header,
                    dialect->error_name(decision->status, decision->cause));
    }
    if (config->rate_headers) {
        add_rate_headers(judged, headers);
    }
    if (config->ietf_headers) {
        add_ietf_header(decision->set, true, headers);
        add_ietf_header(decision->set, false, headers);
    }
    add_hint(judged, headers);
    if (fault && fault->headers) {
        replace_with_own(fault->headers, headers);
    }
}
