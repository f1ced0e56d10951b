#include "mockserver/api/render.h"

void render_error(const struct request *request, int status, const char *message, const char *param,
                  struct text *body) {
    struct api_error error = {
        .request = request, .status = status, .hint_us = UNSET, .message = message, .param = param};
    request->dialect->write_error(&error, body);
}

static void add_figures(const struct decision *decision, struct api_error *error) {
    const struct limiter *hit = &decision->set->limiters[decision->limit];
    error->has_figures = true;
    error->size = decision->set->limiters[error->limit].size;
    error->used = error->size - limiter_remaining(hit);
    error->requested = limit_reservation(error->limit, error->request);
    if (decision->cause == CAUSE_RATE_LIMIT) {
        int64_t amount = limit_set_amount(decision->set, decision->limit, error->request);
        error->fits_in_us = limiter_fits_at_us(hit, amount) - decision->now_us;
    }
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
        .now_unix_us = render_now_unix_us(judged),
        .hint_us = tells_hint ? decision->hint_us : UNSET,
        .message = decision->fault ? decision->fault->message : NULL,
        .cause = decision->cause,
        .overloaded = decision->overloaded,
        .quota_code = quota_codes[larger(0, judged->provider->config->quota.code)],
        .limit = limit_whole(decision->limit),
    };
    if (!decision->fault && !decision->overloaded &&
        (decision->cause == CAUSE_RATE_LIMIT || decision->cause == CAUSE_TOO_LARGE)) {
        add_figures(decision, &error);
    }
    judged->request->dialect->write_error(&error, body);
}

bool render_fixed_body(const struct judged *judged, struct text *body) {
    const struct decision *decision = judged->decision;
    const cJSON *own = decision->fault ? decision->fault->body : NULL;
    bool refuses =
        decision->status >= 300 || (decision->status == 200 && decision->cause == CAUSE_502);
    if (own && cJSON_IsString(own)) {
        text_add(body, own->valuestring);
    } else if (own) {
        char *printed = cJSON_PrintUnformatted(own);
        text_add(body, printed);
        cJSON_free(printed);
    } else if (refuses) {
        add_refusal(judged, body);
    }
    return own || refuses || decision->status > 200;
}
