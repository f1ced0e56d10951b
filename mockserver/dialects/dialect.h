/* All that differs between providers, for the mock that plays one and the engines that call one.
 *
 * A dialect is one file in providers/, which fills in this table, and one line in dialect.c.
 * Nothing falls back to another provider's behaviour: a variant names the parts that it borrows
 * (see azure.c), and tests/unit/test_dialects.c fails for a part that is missing or that disagrees
 * with another. */
#pragma once

#include "common/headers.h"
#include "mockserver/dialects/api.h"

/* An error in no provider's terms. Each dialect puts it in its own envelope and words. */

struct api_error {
    const struct request *request;
    int status;
    int64_t hint_us; /* UNSET for none */
    int64_t now_unix_us;

    /* A request that the mock cannot take has these two, and CAUSE_OK. */
    const char *message;
    const char *param; /* may be NULL */

    enum cause cause;
    bool overloaded;        /* the server is at capacity */
    const char *quota_code; /* the scenario's `quota.code` */

    /* For CAUSE_RATE_LIMIT and CAUSE_TOO_LARGE. */
    enum limit limit; /* never a slice */
    bool has_figures; /* a limiter refused it, so the rest is known; a fault has none */
    int64_t size;
    int64_t used;
    int64_t requested;
    int64_t fits_in_us;
};

/* Adds `before`, then a sentence about the error as a JSON string, for where a provider has no
 * wording of its own. */
void put_error_message(struct text *out, const char *before, const struct api_error *error);

/* How the message of CAUSE_TOO_LARGE begins. Nothing else tells it from a limit that passes. */
#define REQUEST_TOO_LARGE "Request too large"
#define OVERLOADED "The model is overloaded. Try again later."

/* A table of words by status. It ends in a zero status, and has rows for 400 and 500. */
struct status_words {
    int status;
    const char *text;
    const char *code;
};

/* The status's own row, or else that of 400 or 500. */
const struct status_words *status_words_find(const struct status_words *table, int status);

/* In a path, this stands for the model's name. */
#define MODEL_IN_PATH "{model}"

enum streaming { STREAMS_IF_BODY_ASKS = 1, STREAMS_ALWAYS, STREAMS_NEVER };

struct api_route {
    const char *path; /* what follows a prefix; it may hold MODEL_IN_PATH */
    const struct api *api;
    enum streaming streaming;
};

/* The limits that rate headers can report. */
enum reported {
    REPORTED_REQUESTS,
    REPORTED_TOKENS,
    REPORTED_INPUT,
    REPORTED_OUTPUT,
    REPORTED_COUNT
};

/* How a rate header says when a limit is full again. */
enum reset_form {
    RESET_DURATION = 1, /* "6m0.5s", rounded down to a millisecond */
    RESET_SECONDS,      /* "361", rounded up */
    RESET_INSTANT,      /* "2026-01-01T00:06:01Z", rounded up */
};

struct rate_headers {
    const char *prefix; /* of every name; NULL for a provider that sends none */
    struct rate_header_names {
        const char *limit, *remaining, *reset;
    } names[REPORTED_COUNT]; /* NULL for a limit that it does not report */
    enum reset_form reset_form;
    int64_t token_step;      /* remaining tokens are rounded to the nearest multiple */
    bool requests_are_daily; /* optional: rpd is reported, and rpm never */
    bool sums_tokens;        /* optional: without tpm, "tokens" is itpm and otpm together */
};

/* Where a hint in seconds goes. The scenario's `retry_after` can ask for another form. */
enum hint_place {
    HINT_IN_RETRY_AFTER = 1,
    HINT_ALSO_IN_MS,         /* and in retry-after-ms */
    HINT_IN_BODY,            /* `write_error` writes it, and `read_hint` reads it */
    HINT_AS_INSTANT_IN_BODY, /* the same, as a Unix time in milliseconds */
    HINT_NOWHERE,            /* a limit gives none; a fault's own goes in Retry-After */
};

/* GET /models and /models/ID, as templates. A list begins with FIRST_MODEL. */
struct model_format {
    const char *opening, *each, *closing; /* in `closing`, $model is the last */
    const char *prefix;                   /* of a model's name */
};

#define FIRST_MODEL "mock"

/* A variable from which the provider's SDKs take their base URL: the mock's URL plus `path`. */
struct url_variable {
    const char *name;
    const char *path;
};

/* Every list ends in zeros. Only parts marked "optional" may be left out. */
struct dialect {
    const char *name;

    /* Paths that the mock serves: a prefix, then a route. A prefix may end in MODEL_IN_PATH, and
     * a star in it stands for any one step. */
    const char *prefixes[MOST_LISTED];
    struct api_route routes[MOST_LISTED];
    const char *routes_help; /* optional: what a 404 says in place of a list of the routes */
    struct model_format models;

    /* The paths that the engines call. Each must lead to a route with the API of the first. */
    const char *call_path;
    const char *stream_path; /* optional: where it differs */
    bool has_deployments; /* optional: a run calls one model, whose name is one step of the path */

    /* Headers. */
    const char *key_header;
    const char *key_prefix;       /* ahead of the key in that header; "" for none */
    struct header version_header; /* optional: clients send it, so it also tells whose they are */
    const char *request_id_header;
    size_t request_id_digits;         /* up to 32 */
    struct rate_headers rate_headers; /* optional */
    enum hint_place hint_place;

    /* Limits. Under `serve`, dialects with the same `counting` share a key's limiters. */
    int64_t (*charge)(const struct request *request); /* tokens, against tpm and tpd */
    const char *charge_help;                          /* ends "A request is charged ..." */
    const struct counting *counting;
    enum cause overload; /* the reply when the server is at capacity */

    /* Optional: input + max_tokens is reserved, and settled at the end at the input plus the output
     * times this rate, which `server.output_rate` can replace. `model` may be NULL. */
    int64_t (*output_rate)(const char *model);
    bool counts_output_as_produced; /* optional: so a request's own output never refuses it */
    bool cache_reads_are_free;      /* optional: or else `charge` is given them as input */

    /* Errors. `read_error` gives RETRYLAB_NO_CODE for a body that it does not know. */
    void (*write_error)(const struct api_error *error, struct text *body);
    enum retrylab_code (*read_error)(const cJSON *body);
    unsigned codes;            /* CODE_BITs of the 429s that a client can tell apart */
    bool sends_quota_code;     /* optional: `write_error` uses the scenario's `quota.code` */
    int statuses[CAUSE_COUNT]; /* optional: where it differs from cause_status */

    /* Optional: the wait that a body asks for, or UNSET. */
    int64_t (*read_hint)(const cJSON *body, int64_t now_unix_us);

    /* Optional: a header that names the error. `read_error` finds the name at ERROR_NAME_KEY. */
    const char *error_header;
    const char *(*error_name)(int status, enum cause cause);

    const struct framing *framing;

    /* What points a user's program at the mock. */
    struct url_variable url_variables[MOST_LISTED];
    const char *key_variable;
};

#define ERROR_NAME_KEY "__type"
#define CODE_BIT(code) (1U << (code))

/* The registry, and the same in names. Each ends in NULL; the first is the default. */
extern const struct dialect *const dialects[];
extern const char *const dialect_names[];

/* NULL for an unknown name. */
const struct dialect *dialect_named(const char *name);

/* Charges that several providers have. The macros are members of a dialect. */
int64_t charge_input_and_output(const struct request *request);
int64_t charge_input_and_max_tokens(const struct request *request);
#define CHARGES_INPUT_AND_OUTPUT                                                                   \
    .charge = charge_input_and_output, .charge_help = "its input plus its output"
#define CHARGES_INPUT_AND_MAX_TOKENS                                                               \
    .charge = charge_input_and_max_tokens, .charge_help = "its input plus max_tokens"

/* 0 where no status line is sent. */
int dialect_status(const struct request *request, enum cause cause);

/* "req_...", the same for the same job and attempt. */
void dialect_write_request_id(const struct request *request, struct text *out);

/* The API that the engines call. */
static inline const struct api *dialect_client_api(const struct dialect *dialect) {
    return dialect->routes[0].api;
}
