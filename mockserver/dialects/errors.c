#include "mockserver/dialects/errors.h"

#include "common/duration.h"
#include "mockserver/dialects/json_writing.h"

#define TOO_LARGE "Request too large"

const struct status_words *status_words_find(const struct status_words *table, int status) {
    for (const struct status_words *row = table; row->status; row++) {
        if (row->status == status) {
            return row;
        }
    }
    return status_words_find(table, status >= 500 ? 500 : 400);
}

static void describe_limit(const struct api_error *error, struct text *message) {
    static const char *const names[LIMIT_SLICE] = {
        [LIMIT_RPM] = "requests per min (RPM)",      [LIMIT_TPM] = "tokens per min (TPM)",
        [LIMIT_ITPM] = "input tokens per min (TPM)", [LIMIT_OTPM] = "output tokens per min (TPM)",
        [LIMIT_RPD] = "requests per day (RPD)",      [LIMIT_TPD] = "tokens per day (TPD)",
    };
    bool too_large = error->cause == CAUSE_TOO_LARGE;
    text_printf(message, "%s for %s in organization org-retrylab",
                too_large ? TOO_LARGE : "Rate limit reached",
                error->request->model ? error->request->model : "this model");
    if (too_large || error->has_figures) {
        text_printf(message, " on %s", names[error->limit]);
    }
    if (error->has_figures && too_large) {
        text_printf(message, ": Limit %lld, Requested %lld", (long long)error->size,
                    (long long)error->requested);
    } else if (error->has_figures) {
        text_printf(message, ": Limit %lld, Used %lld, Requested %lld. Please try again in ",
                    (long long)error->size, (long long)error->used, (long long)error->requested);
        duration_format(message, round_up(error->fits_in_us, MILLISECOND_US));
    }
    text_add(message, ".");
}

void api_error_describe(const struct api_error *error, struct text *message) {
    static const struct status_words sentences[] = {
        {400, "The request is not valid."},
        {401, "Incorrect API key provided."},
        {402, "Payment is required."},
        {403, "This key may not do that."},
        {404, "Not found."},
        {409, "The request conflicts with another."},
        {413, "The body is too large."},
        {429, "Too many requests."},
        {500, "The server failed to handle the request."},
        {502, "The model failed to answer."},
        {503, "The model is overloaded. Try again later."},
        {504, "The request timed out."},
        {529, "Overloaded"},
        {0},
    };
    if (error->message) {
        text_add(message, error->message);
    } else if (error->cause == CAUSE_RATE_LIMIT || error->cause == CAUSE_TOO_LARGE) {
        describe_limit(error, message);
    } else if (error->cause == CAUSE_SLOW_DOWN) {
        text_add(message, "Traffic grew too fast. Slow down, then raise it gradually.");
    } else if (error->cause == CAUSE_QUOTA) {
        text_add(message, "You exceeded your current quota. Waiting will not help; check billing.");
    } else {
        text_add(message, status_words_find(sentences, error->status)->text);
    }
}

void put_error_message(struct text *out, const char *before, const struct api_error *error) {
    struct text message = {0};
    api_error_describe(error, &message);
    put_string(out, before, message.data);
    text_free(&message);
}

bool api_error_says_too_large(const char *message) {
    return starts_with(message, TOO_LARGE);
}
