#include "mockserver/dialects/dialect.h"

#include "common/random.h"
#include "common/times.h"

/* One line a provider: X(name) stands for `name_dialect`, in providers/. The first is the
 * default, and of two that serve the same path, the scenario's has it, or else the earlier. */
#define EACH_DIALECT(X)                                                                            \
    X(openai)                                                                                      \
    X(anthropic)                                                                                   \
    X(azure)                                                                                       \
    X(gemini)                                                                                      \
    X(vertex)                                                                                      \
    X(bedrock)                                                                                     \
    X(openrouter)                                                                                  \
    X(groq)                                                                                        \
    X(vllm)

#define DECLARE(name) extern const struct dialect name##_dialect;
#define ADDRESS(name) &name##_dialect,
#define QUOTE(name) #name,

EACH_DIALECT(DECLARE)
const struct dialect *const dialects[] = {EACH_DIALECT(ADDRESS) NULL};
const char *const dialect_names[] = {EACH_DIALECT(QUOTE) NULL};

const char *const window_names[WINDOW_COUNT + 1] = {"bucket", "sliding", "fixed", NULL};
const struct counting token_bucket = {WINDOW_BUCKET, UNSET, true};
const struct counting fixed_windows = {WINDOW_FIXED, UNSET, true};

int64_t charge_input_and_output(const struct request *request) {
    return request->input_tokens + request->output_tokens;
}

int64_t charge_input_and_max_tokens(const struct request *request) {
    return request->input_tokens + request->max_tokens;
}

int dialect_status(const struct request *request, enum cause cause) {
    int own = request->dialect->statuses[cause];
    /* A stream has an event for failing under a 200, which is CAUSE_STREAM_ERROR. */
    return own && !(own == 200 && request->stream) ? own : cause_status(cause);
}

const struct dialect *dialect_named(const char *name) {
    int index = index_of(name, dialect_names);
    return index < 0 ? NULL : dialects[index];
}

void dialect_write_request_id(const struct request *request, struct text *out) {
    char digits[32];
    uint64_t random = random_derive(request->job, request->attempt);
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof digits; i++, bits >>= 4) {
        bits = i % 16 ? bits : retrylab_random(&random);
        digits[i] = "0123456789abcdef"[bits & 15];
    }
    text_add(out, "req_");
    text_add_bytes(out, digits, request->dialect->request_id_digits);
}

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
                too_large ? REQUEST_TOO_LARGE : "Rate limit reached",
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

void put_error_message(struct text *out, const char *before, const struct api_error *error) {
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
        {503, OVERLOADED},
        {504, "The request timed out."},
        {529, "Overloaded"},
        {0},
    };
    if (error->message) {
        put_string(out, before, error->message);
    } else if (cause_is_limit(error->cause)) {
        struct text message = {0};
        describe_limit(error, &message);
        put_string(out, before, message.data);
        text_free(&message);
    } else if (error->cause == CAUSE_SLOW_DOWN) {
        put_string(out, before, "Traffic grew too fast. Slow down, then raise it gradually.");
    } else if (error->cause == CAUSE_QUOTA) {
        put_string(out, before,
                   "You exceeded your current quota. Waiting will not help; check billing.");
    } else {
        put_string(out, before, status_words_find(sentences, error->status)->text);
    }
}
