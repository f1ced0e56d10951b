#include "mockserver/api/view.h"

#include "common/hot_path.h"
#include "mockserver/dialects/reply_reader.h"
#include "mockserver/model/allowance.h"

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
    enum hint_form form = decision->hint_form;
    enum hint_place place = render_hint_place(judged);
    if (place == HINT_AS_INSTANT_IN_BODY) { /* the client measures it on receipt */
        int64_t now_unix_us = render_now_unix_us(judged);
        reply->retry_after = RETRYLAB_SECONDS;
        reply->retry_after_us =
            larger(0, round_up(now_unix_us + decision->hint_us, MILLISECOND_US) - now_unix_us -
                          decision->first_byte_us);
    } else if (place != HINT_NOWHERE) {
        reply->retry_after = RETRYLAB_SECONDS;
        reply->retry_after_us = decision->hint_us;
    } else if (form == HINT_DATE) {
        reply->retry_after = RETRYLAB_DATE;
        reply->retry_after_us = decision->hint_us - decision->first_byte_us;
        reply->date_lag_us = decision->first_byte_us +
                             (judged->provider->epoch_unix_us + decision->now_us) % SECOND_US;
    }
    if (render_has_hint_in_ms(judged)) {
        reply->has_retry_after_ms = true;
        reply->retry_after_ms_us = decision->hint_us;
    }
}

static struct retrylab_allowance view_allowance(const struct judged *judged,
                                                enum reported reported) {
    const struct rate_headers *format = judged->request->dialect->rate_headers;
    struct retrylab_allowance allowance =
        allowance_of(judged->provider, format, judged->decision->set, reported);
    if (format->reset_form == RESET_INSTANT) { /* the client measures it on receipt */
        allowance.reset_us = larger(0, allowance.reset_us - judged->decision->first_byte_us);
    }
    return allowance;
}

/* A scenario's own headers and body can say anything, so they go through the real reader. */
static APART void read_rendered(const struct judged *judged, struct retrylab_reply *reply) {
    const struct decision *decision = judged->decision;
    struct headers headers = {0};
    struct text body = {0};
    render_headers(judged, "application/json", &headers);
    render_fixed_body(judged, &body);
    reply_read(judged->request->dialect, decision->status, &headers, text_string(&body),
               judged->provider->epoch_unix_us + decision->now_us + decision->first_byte_us, reply);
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
    } else {
        clear_in_halves(reply, sizeof *reply);
        reply->status = decision->status;
        reply->code = code_of(judged);
        view_hint(judged, reply);
        if (decision->status && !judged->request->ignores_rate_headers &&
            judged->provider->config->rate_headers) {
            struct retrylab_allowance reported[REPORTED_COUNT] = {0};
            const struct rate_headers *format = judged->request->dialect->rate_headers;
            for (enum reported each = 0; each < REPORTED_COUNT && format->names[each].limit;
                 each++) {
                reported[each] = view_allowance(judged, each);
            }
            reply_set_allowances(reported, reply);
        }
    }
    reply->ending = reply->ending ? reply->ending : endings[decision->cause];
    reply->output_tokens = decision->output_tokens;
}
