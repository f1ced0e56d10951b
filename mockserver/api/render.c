#include "mockserver/api/render.h"

#include "common/hot_path.h"
#include "common/memory.h"
#include "common/times.h"
#include "mockserver/dialects/reply_reader.h"

#include <stdlib.h>

/* Where the reply has its hint in seconds, if it has one. */
static enum hint_place hint_place_of(const struct judged *judged) {
    enum hint_place place = judged->request->dialect->hint_place;
    const struct fault *fault = judged->decision->fault;
    if (judged->decision->hint_form != HINT_SECONDS) {
        return HINT_NOWHERE;
    }
    /* A fault's hint must reach the client, even where the dialect's body cannot take it. */
    bool is_homeless = fault && (place == HINT_NOWHERE || fault->body);
    return is_homeless && place != HINT_ALSO_IN_MS ? HINT_IN_RETRY_AFTER : place;
}

static int64_t judged_unix_us(const struct judged *judged) {
    return judged->provider->epoch_unix_us + judged->decision->now_us;
}

/* Whether the reply has retry-after-ms. */
static bool has_hint_in_ms(const struct judged *judged) {
    return judged->decision->hint_form == HINT_MS || hint_place_of(judged) == HINT_ALSO_IN_MS;
}

static void add_refusal(const struct judged *judged, struct text *body) {
    const struct decision *decision = judged->decision;
    enum hint_place place = judged->request->dialect->hint_place;
    bool tells_hint = place == HINT_IN_BODY || place == HINT_AS_INSTANT_IN_BODY
                          ? decision->hint_form == HINT_SECONDS
                          : decision->hint_form != HINT_NONE;
    struct api_error error = {
        .request = judged->request,
        .status = decision->status == 200 ? cause_status(decision->cause) : decision->status,
        .now_unix_us = judged_unix_us(judged),
        .hint_us = tells_hint ? decision->hint_us : UNSET,
        .message = decision->fault ? decision->fault->message : NULL,
        .cause = decision->cause,
        .overloaded = decision->overloaded,
        .quota_code = quota_codes[larger(0, judged->provider->config->quota.code)],
        .limit = limit_whole(decision->limit),
    };
    if (decision_refused_by(decision)) {
        const struct limiter *hit = &decision->set->limiters[decision->limit];
        error.has_figures = true;
        error.size = decision->set->limiters[error.limit].size;
        error.used = error.size - limiter_remaining(hit);
        error.requested = limit_reservation(error.limit, error.request);
        if (decision->cause == CAUSE_RATE_LIMIT) {
            int64_t amount = limit_set_amount(decision->set, decision->limit, error.request);
            error.fits_in_us = limiter_fits_at_us(hit, amount) - decision->now_us;
        }
    }
    judged->request->dialect->write_error(&error, body);
}

bool render_fixed_body(const struct judged *judged, struct text *body) {
    const struct decision *decision = judged->decision;
    const cJSON *own = decision->fault ? decision->fault->body : NULL;
    bool refuses =
        decision->status >= 300 || (decision->status == 200 && decision->cause == CAUSE_502);
    if (own) {
        char *printed = cJSON_IsString(own) ? NULL : cJSON_PrintUnformatted(own);
        text_add(body, printed ? printed : own->valuestring);
        cJSON_free(printed);
    } else if (refuses) {
        add_refusal(judged, body);
    }
    return own || refuses || decision->status > 200;
}

/* What a dialect's rate headers say about a limit, at the precision that they say it. */

/* For tokens it is the tightest per-minute limit, or else the daily one. It may be off. */
static enum limit limit_reported(const struct rate_headers *format, const struct limit_set *set,
                                 enum reported reported) {
    const struct limiter *limiters = set->limiters;
    if (reported == REPORTED_REQUESTS) {
        return limiters[LIMIT_RPM].size && !format->requests_are_daily ? LIMIT_RPM : LIMIT_RPD;
    }
    if (reported != REPORTED_TOKENS) {
        return reported == REPORTED_INPUT ? LIMIT_ITPM : LIMIT_OTPM;
    }
    enum limit tightest = LIMIT_TPD;
    for (enum limit limit = LIMIT_TPM; limit <= LIMIT_OTPM; limit++) {
        if (limiters[limit].size &&
            (tightest == LIMIT_TPD ||
             limiter_remaining(&limiters[limit]) < limiter_remaining(&limiters[tightest]))) {
            tightest = limit;
        }
    }
    return tightest;
}

/* All zeros for a limit that is off or not reported. The reset counts from the decision. */
static struct retrylab_allowance allowance_of(const struct judged *judged, enum reported reported) {
    const struct rate_headers *format = &judged->request->dialect->rate_headers;
    const struct limit_set *set = judged->decision->set;
    enum limit limit = limit_reported(format, set, reported);
    if (!set->limiters[limit].size || !format->names[reported].limit) {
        return (struct retrylab_allowance){0};
    }
    const struct limiter *limiter = &set->limiters[limit];
    int64_t size = limiter->size;
    int64_t remaining = limiter_remaining(limiter);
    int64_t reset_us = limiter_full_at_us(limiter) - set->now_us;
    const struct limiter *other = &set->limiters[limit == LIMIT_ITPM ? LIMIT_OTPM : LIMIT_ITPM];
    if (format->sums_tokens && reported == REPORTED_TOKENS && !set->limiters[LIMIT_TPM].size &&
        other->size) {
        size += other->size;
        remaining += limiter_remaining(other);
        reset_us = larger(reset_us, limiter_full_at_us(other) - set->now_us);
    }
    if (format->reset_form == RESET_INSTANT) {
        int64_t now_unix_us = judged_unix_us(judged);
        reset_us = round_up(now_unix_us + reset_us, SECOND_US) - now_unix_us;
    }
    reset_us = smaller(reset_us, LONGEST_US);
    if (format->reset_form == RESET_DURATION) {
        reset_us = round_down(reset_us, MILLISECOND_US);
    } else if (format->reset_form == RESET_SECONDS) {
        reset_us = round_up(reset_us, SECOND_US);
    }
    if (format->token_step > 1 && reported != REPORTED_REQUESTS) {
        remaining = round_down(remaining + format->token_step / 2, format->token_step);
    }
    return (struct retrylab_allowance){size, remaining, reset_us};
}

static void add_rate_headers(const struct judged *judged, struct headers *headers) {
    const struct rate_headers *format = &judged->request->dialect->rate_headers;
    for (enum reported reported = 0; reported < REPORTED_COUNT; reported++) {
        const struct rate_header_names *names = &format->names[reported];
        struct retrylab_allowance allowance = allowance_of(judged, reported);
        if (!allowance.limit) {
            continue;
        }
        text_add_integer(headers_begin(headers, names->limit), allowance.limit);
        text_add_integer(headers_begin(headers, names->remaining), allowance.remaining);
        struct text *reset = headers_begin(headers, names->reset);
        if (format->reset_form == RESET_INSTANT) {
            iso_time_format(reset, judged_unix_us(judged) + allowance.reset_us);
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
        put_integer(value, policy ? ";q=" : ";r=", policy ? limiter->size : remaining);
        put_integer(value, policy ? ";w=" : ";t=",
                    divide_up(policy ? limiter->period_us : more_at_us - set->now_us, SECOND_US));
    }
}

static void add_hint(const struct judged *judged, struct headers *headers) {
    const struct decision *decision = judged->decision;
    enum hint_place place = hint_place_of(judged);
    if (decision->hint_form == HINT_DATE) {
        http_date_format(headers_begin(headers, "retry-after"),
                         judged_unix_us(judged) + decision->hint_us);
    } else if (place == HINT_IN_RETRY_AFTER || place == HINT_ALSO_IN_MS) {
        text_add_integer(headers_begin(headers, "retry-after"), decision->hint_us / SECOND_US);
    }
    if (has_hint_in_ms(judged)) {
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
    JSON_EACH (header, own) {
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

/* Where a dialect has no code for a request that is too large, its reply is that of the limit. */
static enum retrylab_code code_of(const struct judged *judged) {
    const struct decision *decision = judged->decision;
    unsigned told = judged->request->dialect->codes;
    enum retrylab_code code = RETRYLAB_NO_CODE;
    if (decision->cause == CAUSE_SLOW_DOWN || decision->cause == CAUSE_QUOTA) {
        code = decision->cause == CAUSE_QUOTA ? RETRYLAB_QUOTA : RETRYLAB_SLOW_DOWN;
    } else if (decision->cause == CAUSE_TOO_LARGE && told & CODE_BIT(RETRYLAB_TOO_LARGE)) {
        code = RETRYLAB_TOO_LARGE;
    } else if (cause_is_429(decision->cause) && !decision->overloaded) {
        code =
            limit_counts_requests(decision->limit) ? RETRYLAB_REQUEST_LIMIT : RETRYLAB_TOKEN_LIMIT;
    }
    return told & CODE_BIT(code) ? code : RETRYLAB_NO_CODE;
}

static void view_hint(const struct judged *judged, struct retrylab_reply *reply) {
    const struct decision *decision = judged->decision;
    enum hint_place place = hint_place_of(judged);
    if (place == HINT_AS_INSTANT_IN_BODY) { /* the client measures it on receipt */
        int64_t now_unix_us = judged_unix_us(judged);
        reply->retry_after = RETRYLAB_SECONDS;
        reply->retry_after_us =
            larger(0, round_up(now_unix_us + decision->hint_us, MILLISECOND_US) - now_unix_us -
                          decision->first_byte_us);
    } else if (place != HINT_NOWHERE) {
        reply->retry_after = RETRYLAB_SECONDS;
        reply->retry_after_us = decision->hint_us;
    } else if (decision->hint_form == HINT_DATE) {
        reply->retry_after = RETRYLAB_DATE;
        reply->retry_after_us = decision->hint_us - decision->first_byte_us;
        reply->date_lag_us = decision->first_byte_us + judged_unix_us(judged) % SECOND_US;
    }
    if (has_hint_in_ms(judged)) {
        reply->has_retry_after_ms = true;
        reply->retry_after_ms_us = decision->hint_us;
    }
}

static void view_allowances(const struct judged *judged, struct retrylab_reply *reply) {
    const struct rate_headers *format = &judged->request->dialect->rate_headers;
    struct retrylab_allowance reported[REPORTED_COUNT] = {0};
    for (enum reported each = 0; each < REPORTED_COUNT && format->names[each].limit; each++) {
        reported[each] = allowance_of(judged, each);
        if (format->reset_form == RESET_INSTANT) { /* the client measures it on receipt */
            reported[each].reset_us =
                larger(0, reported[each].reset_us - judged->decision->first_byte_us);
        }
    }
    reply_set_allowances(reported, reply);
}

/* A scenario's own headers and body can say anything, so they go through the real reader. */
static APART void read_rendered(const struct judged *judged, struct retrylab_reply *reply) {
    const struct decision *decision = judged->decision;
    struct headers headers = {0};
    struct text body = {0};
    render_headers(judged, "application/json", &headers);
    render_fixed_body(judged, &body);
    reply_read(judged->request->dialect, decision->status, &headers, text_string(&body),
               judged_unix_us(judged) + decision->first_byte_us, reply);
    text_free(&headers.pairs);
    text_free(&body);
}

void view_outcome(const struct judged *judged, struct outcome *outcome) {
    static const enum retrylab_ending endings[CAUSE_COUNT] = {
        [CAUSE_RESET] = RETRYLAB_RESET,
        [CAUSE_TIMEOUT] = RETRYLAB_TIMED_OUT,
        [CAUSE_STREAM_CUT] = RETRYLAB_STREAM_CUT,
        [CAUSE_STREAM_ERROR] = RETRYLAB_STREAM_ERROR,
    };
    const struct decision *decision = judged->decision;
    const struct fault *fault = decision->fault;
    struct retrylab_reply *reply = &outcome->reply;
    outcome->delay_us = decision->delay_us;
    outcome->first_byte_us = decision->first_byte_us;
    outcome->per_token_us = decision->per_token_us;
    outcome->ticket = decision->ticket;
    outcome->injected = fault || decision->overloaded;
    if (fault && (fault->headers || fault->body || fault->message ||
                  (fault->cause == CAUSE_502 && decision->status == 200))) {
        read_rendered(judged, reply);
        reply->ending = reply->ending ? reply->ending : endings[decision->cause];
    } else {
        clear_in_halves(reply, sizeof *reply);
        reply->ending = endings[decision->cause];
        reply->status = decision->status;
        reply->code = code_of(judged);
        view_hint(judged, reply);
        if (decision->status && !judged->request->ignores_rate_headers &&
            judged->provider->config->rate_headers) {
            view_allowances(judged, reply);
        }
    }
    reply->output_tokens = decision->output_tokens;
}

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
    bool fails = decision->cause == CAUSE_STREAM_ERROR;
    bool resets = decision->cause == CAUSE_STREAM_CUT && !decision->fault->clean;
    *stream = (struct stream){
        .writer = {call, out, call->request.dialect->framing},
        .ending = !decision->cause ? call->api->closing
                  : fails          ? call->api->failure
                                   : NULL,
        .last_state = resets ? STREAM_RESET : STREAM_END,
        .tokens = smaller(call->reply.tokens, decision->output_tokens / choices),
        .first_byte_us = decision->now_us + decision->first_byte_us,
        .per_token_us = decision->per_token_us * choices,
        .end_us = decision->now_us + decision->delay_us,
    };
    if (!fails || decision->output_tokens) { /* or else the error is the first event */
        rows_write(&stream->writer, call->api->opening);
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
        return stream->last_state;
    }
    struct reply_writer *writer = &stream->writer;
    while (writer->token < stream->tokens && stream->next_us <= now_us &&
           writer->out->length < MOST_BYTES_AT_ONCE) {
        rows_write(writer, writer->call->api->piece);
        writer->token++;
        plan_next(stream);
    }
    stream->ended = writer->token == stream->tokens && stream->end_us <= now_us;
    if (stream->ended && stream->ending) {
        rows_write(writer, stream->ending);
    }
    return STREAM_MORE;
}

static void write_row(const int64_t *numbers, size_t count, struct text *out) {
    for (size_t i = 0; i < count; i++) {
        put_integer(out, i ? " " : "", numbers[i]);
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

void virtual_reply_write(const struct decision *decision, bool streamed, struct text *out) {
    bool injected = decision->fault || decision->overloaded;
    const int64_t row[] = {
        decision->delay_us, decision->first_byte_us,       decision->output_tokens, streamed,
        injected,           decision_refused_by(decision), decision->per_token_us};
    write_row(row, COUNT_OF(row), out);
}

bool virtual_reply_read(const char *value, struct outcome *outcome, bool *streamed) {
    int64_t row[7];
    if (!read_row(value, row, COUNT_OF(row)) || row[5] > LIMIT_COUNT) {
        return false;
    }
    *outcome = (struct outcome){.delay_us = row[0],
                                .first_byte_us = row[1],
                                .reply.output_tokens = row[2],
                                .injected = row[4],
                                .refused_by = (int)row[5],
                                .per_token_us = row[6]};
    *streamed = row[3];
    return true;
}
