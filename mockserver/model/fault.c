#include "mockserver/model/fault.h"

#include "mockserver/dialects/routing.h"

#include <fnmatch.h>
#include <strings.h>

static const char *const kind_names[] = {
    "ok",    "429",  "slow_down",  "quota",        "too_large",    "400",
    "401",   "500",  "502",        "503",          "504",          "529",
    "reset", "hang", "stream_cut", "stream_error", "stream_stall", NULL};

static enum cause cause_of_kind(const char *kind) {
    int same_name = index_of(strcmp(kind, "429") == 0 ? "rate_limit" : kind, cause_names);
    return same_name < 0 ? CAUSE_TIMEOUT : (enum cause)same_name;
}

static bool can_set_header(const char *name) {
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
    bool is_reserved = !strcasecmp(name, "content-length") ||
                       !strcasecmp(name, "transfer-encoding") || !strcasecmp(name, "connection") ||
                       strcasestr(name, "x-retrylab-") == name;
    return *name && !name[strspn(name, allowed)] && !is_reserved;
}

static bool check_headers(const cJSON *headers, struct error *error) {
    const size_t most_bytes = 4096; /* they must fit in a connection's buffer */
    size_t bytes = 0;
    if (!cJSON_IsObject(headers)) {
        return fail(error, "headers: expected an object of names and values");
    }
    const cJSON *header;
    cJSON_ArrayForEach (header, headers) {
        const char *name = header->string;
        const char *value = cJSON_GetStringValue(header);
        if (!can_set_header(name)) {
            return fail(error, "headers: \"%.80s\" is not a header that a scenario can set", name);
        }
        if (json_get(headers, name) != header) {
            return fail(error, "headers.%.80s: the key is given twice", name);
        }
        if (!cJSON_IsNumber(header) &&
            (!value || !value[strspn(value, " ")] || !is_printable(value))) {
            return fail(error, "headers.%.80s: expected a number or one line of text", name);
        }
        bytes += strlen(name) + (value ? strlen(value) : 0) + 32;
        if (bytes > most_bytes) {
            return fail(error, "headers: over the limit of %zu bytes", most_bytes);
        }
    }
    return true;
}

static bool check_own_reply(const struct fault *fault, struct error *error) {
    bool is_whole = fault->cause == CAUSE_OTHER_STATUS ||
                    (cause_status(fault->cause) && !fault_breaks_stream(fault));
    if (!is_whole && (fault->status != UNSET || fault->headers || fault->body)) {
        return fail(error, "kind: \"%s\" takes no status, headers or body",
                    kind_names[fault->kind]);
    }
    if (fault->message && (fault->body || fault->cause == CAUSE_OK || !is_whole)) {
        return fail(error, "message: only for an error status without a body of your own");
    }
    if (fault->kind >= 0 && fault->status != UNSET && fault->status != cause_status(fault->cause)) {
        return fail(error, "status: kind \"%s\" has status %d; give one of the two",
                    kind_names[fault->kind], cause_status(fault->cause));
    }
    return !fault->headers || check_headers(fault->headers, error);
}

static bool check_reply(void *target, struct error *error) {
    struct fault *fault = target;
    if (fault->kind < 0 && fault->status == UNSET) {
        return fail(error, "kind: missing; give a kind, such as \"503\", or a status");
    }
    fault->cause = fault->kind < 0 ? cause_of_status((int)fault->status)
                                   : cause_of_kind(kind_names[fault->kind]);
    fault->stalls = fault->kind == index_of("stream_stall", kind_names);
    bool can_hint = fault->cause > CAUSE_OK && fault->cause <= CAUSE_OTHER_STATUS &&
                    fault->cause != CAUSE_QUOTA && fault->cause != CAUSE_TOO_LARGE;
    if (fault->retry_after_us != UNSET && !can_hint) {
        return fail(error, "retry_after: the reply \"%s\" never has a hint",
                    fault->kind < 0 ? "ok" : kind_names[fault->kind]);
    }
    if (fault->after_tokens != UNSET && !fault_breaks_stream(fault)) {
        return fail(error, "after_tokens: only for stream_cut, stream_error and stream_stall");
    }
    if (fault->clean && fault->cause != CAUSE_STREAM_CUT) {
        return fail(error, "clean: only for stream_cut");
    }
    return check_own_reply(fault, error);
}

static bool check_fault(void *target, struct error *error) {
    const struct fault *fault = target;
    if (fault->until_us != UNSET && fault->until_us <= fault->from_us) {
        return fail(error, "until: must be later than from");
    }
    if (fault->path && *fault->path != '/' && *fault->path != '*') {
        return fail(error, "path: must start with / or *, as in \"/v1/messages\"");
    }
    return check_reply(target, error);
}

/* The mock serves an API under any prefix, and with or without /v1. */
static bool ends_as(const char *pattern, const char *path) {
    const char *bare = starts_with(pattern, "/v1/") && pattern[4] != '*' ? pattern + 3 : pattern;
    for (; path; path = *path ? strchr(path + 1, '/') : NULL) {
        if (fnmatch(pattern, path, 0) == 0 || fnmatch(bare, path, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool fault_selects(const struct fault *fault, const struct request *request) {
    if (fault->model && (!request->model || fnmatch(fault->model, request->model, 0) != 0)) {
        return false;
    }
    struct text own = {0};
    if (fault->path && !request->path) {
        routing_write_seen_path(request, &own);
    }
    bool selects =
        !fault->path || ends_as(fault->path, request->path ? request->path : text_string(&own));
    text_free(&own);
    return selects;
}

#define AT(member) .offset = offsetof(struct fault, member)

#define HEADERS_SCHEMA                                                                             \
    "{\"type\": [\"object\"], \"additionalProperties\": {\"type\": [\"string\", \"number\"]}}"

/* clang-format off */
#define REPLY_FIELDS \
    {"kind", FIELD_CHOICE, AT(kind), .choices = kind_names, .help = "What the server does.", \
     .says = "[{kind}|status {status}][{times?}{times~1} to {times} requests][{is_fault?} on [{rate:points}|100]% of requests]"}, \
    {"status", FIELD_COUNT, AT(status), .least = 200, .most = 599, \
     .help = "Any HTTP status, in place of a kind."}, \
    {"headers", FIELD_JSON, AT(headers), .schema = HEADERS_SCHEMA, \
     .help = "Headers to add or replace.", \
     .says = ", with the headers {headers}"}, \
    {"body", FIELD_JSON, AT(body), .help = "The body: a string as it is, anything else as JSON.", \
     .says = ", with its own body of {body:bytes}"}, \
    {"message", FIELD_TEXT, AT(message), .most = 1000, \
     .help = "The error's message, in the provider's own form of error.", \
     .says = ", with the message \"{message}\""}, \
    {"retry_after", FIELD_DURATION, AT(retry_after_us), \
     .help = "A hint, sent in the server's form.", \
     .says = ", with [{hint_form=ms}retry-after-ms for|Retry-After] {retry_after} s[{hint_form=date} ahead as a date]"}, \
    {"hold", FIELD_DURATION, AT(hold_us), \
     .help = "Gives every request this reply for so long, while the hint counts down.", \
     .says = "{hold?}, and then to every [{model?}such |{path?}such ]request for {hold} s"}, \
    {"after_tokens", FIELD_COUNT, AT(after_tokens), .most = MOST_TOKENS, \
     .help = "Output before a stream breaks; half of it by default.", \
     .says = ", after {after_tokens} tokens"}, \
    {"clean", FIELD_FLAG, AT(clean), "false", \
     .help = "A stream_cut ends the body properly instead of resetting the connection.", \
     .says = "{clean?}, with no reset"}
/* clang-format on */

static const struct field fault_fields[] = {
    REPLY_FIELDS,
    {"rate", FIELD_NUMBER, AT(rate), "1", .most = 1, .help = "The chance for each request."},
    {"from", FIELD_DURATION, AT(from_us), "0", .help = "When the fault begins.",
     .says = "{from?} from {from} s"},
    {"until", FIELD_DURATION, AT(until_us), .help = "When it is over.", .says = " until {until} s"},
    {"first", FIELD_COUNT, AT(first), .most = 1e12, .help = "Only the first N requests.",
     .says = ", the first {first} only"},
    {"every", FIELD_COUNT, AT(every), .least = 1, .most = 1e12, .help = "Only every Nth request.",
     .says = ", one in every {every}"},
    {"model", FIELD_TEXT, AT(model), .most = 200,
     .help = "Only requests for this model, or for those that match a pattern with *.",
     .says = " for the model {model}"},
    {"path", FIELD_TEXT, AT(path), .most = 1000,
     .help = "Only requests whose path ends so. * matches anything.",
     .says = " to the path {path}"},
    {0},
};

static const struct field scripted_reply_fields[] = {
    REPLY_FIELDS,
    {"times", FIELD_COUNT, AT(times), "1", .least = 1, .most = 1e12,
     .help = "How many requests in a row get this reply."},
    {0},
};

const struct shape fault_shape = {fault_fields, sizeof(struct fault), "kind", check_fault};
const struct shape scripted_reply_shape = {scripted_reply_fields, sizeof(struct fault), "kind",
                                           check_reply};
