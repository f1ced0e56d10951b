#include "mockserver/model/config.h"

#include "mockserver/model/service.h"

#include <fnmatch.h>

#define MOST_LIMIT 1e10

const char *const quota_codes[] = {"insufficient_quota",
                                   "credit_balance_exhausted",
                                   "organization_spend_limit_exceeded",
                                   "project_spend_limit_exceeded",
                                   "organization_usage_limit_exceeded",
                                   NULL};
static const char *const hint_form_names[] = {"seconds", "date", "ms", "none", NULL};

static const struct field ramp_fields[] = {
    {"floor_rpm", FIELD_COUNT, offsetof(struct ramp_config, floor_rpm), .least = 1,
     .most = MOST_LIMIT, .required = true,
     .help = "Requests a minute that a cold start is allowed."},
    {"growth", FIELD_NUMBER, offsetof(struct ramp_config, growth), "1.5", .most = 1000,
     .help = "How many times the minute before a minute may serve."},
    {0},
};
static const struct shape ramp_shape = {ramp_fields, sizeof(struct ramp_config)};

static bool check_quota(void *target, struct error *error) {
    const struct quota_config *quota = target;
    return quota->requests != UNSET || quota->tokens != UNSET ||
           fail(error, "requests: missing; a quota needs requests or tokens");
}

static const struct field quota_fields[] = {
    {"requests", FIELD_COUNT, offsetof(struct quota_config, requests), .most = 1e15,
     .help = "Requests served before the quota is spent."},
    {"tokens", FIELD_COUNT, offsetof(struct quota_config, tokens), .most = 1e15,
     .help = "Input and output tokens served before the quota is spent."},
    {"restore_at", FIELD_DURATION, offsetof(struct quota_config, restore_at_us),
     .help = "When the quota is lifted."},
    {"code", FIELD_CHOICE, offsetof(struct quota_config, code), "\"insufficient_quota\"",
     .choices = quota_codes, .help = "OpenAI's error code.", .says = " {code}",
     .needs = {"{quota_code?}", "another dialect"}},
    {0},
};
static const struct shape quota_shape = {quota_fields, sizeof(struct quota_config), NULL,
                                         check_quota};

static bool check_latency(void *target, struct error *error) {
    const struct latency_config *latency = target;
    if (latency->p99_us != UNSET && latency->p99_us < latency->median_us) {
        return fail(error, "p99: must be at least the median, %g s",
                    seconds_of(latency->median_us));
    }
    return latency->p99_us <= 0 || latency->median_us > 0 ||
           fail(error, "median: must be above 0 when p99 is");
}

static const struct field latency_fields[] = {
    {"median", FIELD_DURATION, offsetof(struct latency_config, median_us), "1", .most = 86400,
     .help = "Time to the first token.",
     .says = "[a median of {median} s (p99 {p99} s)|{median} s]"},
    {"p99", FIELD_DURATION, offsetof(struct latency_config, p99_us), .most = 86400,
     .help = "Makes that time log-normal."},
    {"per_token", FIELD_DURATION, offsetof(struct latency_config, per_token_us), "0", .most = 3600,
     .help = "Added for each output token.", .says = "{per_token?} plus {per_token} s a token"},
    {"per_input_token", FIELD_DURATION, offsetof(struct latency_config, per_input_token_us), "0",
     .most = 3600,
     .help = "Added to the time to the first token for each input token that is not cached.",
     .says = "{per_input_token?} plus {per_input_token} s an uncached input token"},
    {"at_capacity", FIELD_NUMBER, offsetof(struct latency_config, at_capacity), "1", .least = 1,
     .most = 1000,
     .help = "How many times as long a request takes when every other slot is in use.",
     .says = "{at_capacity?}{at_capacity~1}. Answers slow with load, to {at_capacity} times as "
             "long when it is full"},
    {0},
};
static const struct shape latency_shape = {latency_fields, sizeof(struct latency_config), "median",
                                           check_latency};

static const struct field queue_fields[] = {
    {"size", FIELD_COUNT, offsetof(struct queue_config, size), .most = MOST_WAITING,
     .help = "Requests that may wait; more are refused. Without it there is no limit."},
    {"order", FIELD_CHOICE, offsetof(struct queue_config, order), "\"fifo\"",
     .choices = (const char *const[]){"fifo", "lifo", NULL},
     .help = "Who gets a free slot: the oldest or the newest.",
     .says = ", [{order=lifo}newest|oldest] first, [and are refused once {size} are waiting|of any "
             "length]"},
    {"cancel", FIELD_FLAG, offsetof(struct queue_config, cancel), "false",
     .help = "A request whose client has left is dropped, and not worked on.",
     .says = ". A request whose client has left is [{cancel?}dropped|still worked on]"},
    {0},
};
static const struct shape queue_shape = {queue_fields, sizeof(struct queue_config)};

#define LIMIT_FIELD(name, base, member, text)                                                      \
    {                                                                                              \
        name, FIELD_COUNT, (base) + offsetof(struct limits_config, member),                        \
            .least = 1, .most = MOST_LIMIT, .help = (text)                                         \
    }

/* clang-format off */
#define LIMIT_FIELDS(base)                                                                         \
    LIMIT_FIELD("rpm", base, size[LIMIT_RPM], "Requests a minute."),                               \
    LIMIT_FIELD("tpm", base, size[LIMIT_TPM], "Tokens a minute."),                                 \
    LIMIT_FIELD("itpm", base, size[LIMIT_ITPM], "Input tokens a minute."),                         \
    LIMIT_FIELD("otpm", base, size[LIMIT_OTPM], "Output tokens a minute."),                        \
    LIMIT_FIELD("rpd", base, size[LIMIT_RPD], "Requests a day."),                                  \
    LIMIT_FIELD("tpd", base, size[LIMIT_TPD], "Tokens a day."),                                    \
    {"burst", FIELD_COUNT, (base) + offsetof(struct limits_config, burst), .least = 1,             \
     .most = MOST_LIMIT, .help = "Requests that a bucket window holds; rpm by default.",           \
     .says = " It allows bursts of at most {burst} requests.",                                     \
     .needs = {"{window=bucket}{has_rpm?}", "[{has_rpm?}a bucket window|rpm]"}}
/* clang-format on */

static const struct field model_fields[] = {
    {"name", FIELD_TEXT, offsetof(struct limits_config, model), .most = 200, .required = true,
     .help = "A model, or a pattern with * for models that share these limits.",
     .says = " Limits for {name}[{unasked?} (which no simulated job asks for)]: {sizes}."},
    LIMIT_FIELDS(0),
    {0},
};
static const struct shape model_shape = {model_fields, sizeof(struct limits_config)};

static bool check_set_reply(void *target, struct error *error) {
    const struct set_reply *reply = target;
    if (!!reply->text + !!reply->refusal + !!reply->tool != 1) {
        return fail(error, "text: a reply needs exactly one of text, refusal and tool");
    }
    return !reply->arguments || (reply->tool && cJSON_IsObject(reply->arguments)) ||
           fail(error, "arguments: expected an object, beside a tool");
}

#define IN_REPLY(member) offsetof(struct set_reply, member)

static const struct field reply_fields[] = {
    {"contains", FIELD_TEXT, IN_REPLY(contains), .most = 65536, .multiline = true,
     .help = "Matches a request whose last message holds this text."},
    {"model", FIELD_TEXT, IN_REPLY(model), .most = 200,
     .help = "Matches a model, or a pattern with *."},
    {"text", FIELD_TEXT, IN_REPLY(text), .most = 65536, .multiline = true, .help = "The answer."},
    {"refusal", FIELD_TEXT, IN_REPLY(refusal), .most = 65536, .multiline = true,
     .help = "The model declines, in these words."},
    {"tool", FIELD_TEXT, IN_REPLY(tool), .most = 200,
     .help = "Calls this tool, if the request has it."},
    {"arguments", FIELD_JSON, IN_REPLY(arguments), .schema = "{\"type\": [\"object\"]}",
     .help = "The tool's arguments; by default they are made from its schema."},
    {0},
};
static const struct shape reply_shape = {reply_fields, sizeof(struct set_reply), NULL,
                                         check_set_reply};

static bool check_paths(const cJSON *paths, struct error *error) {
    bool valid = cJSON_IsArray(paths);
    const cJSON *path;
    cJSON_ArrayForEach (path, paths) {
        valid = valid && cJSON_IsString(path) && path->valuestring[0] == '/' &&
                is_printable(path->valuestring);
    }
    return valid || fail(error, "paths: expected a list of paths such as \"/orders/*\"");
}

struct counting server_counting(const struct server_config *config, const struct dialect *dialect) {
    struct counting counting = *dialect->counting;
    bool window_is_set =
        config->window_given || dialect == config->dialect || config->charging.provisioned;
    if (window_is_set && config->window != (int)counting.window) {
        counting.window = (enum window)config->window;
        counting.slice_us = UNSET; /* a provider's slices belong to its own window */
    }
    if (config->enforce_per_us != UNSET) {
        counting.slice_us = config->enforce_per_us;
    }
    return counting;
}

static cJSON *implied_window(const void *target) {
    const struct server_config *config = target;
    return cJSON_CreateString(window_names[config->window]);
}

static cJSON *implied_slice(const void *target) {
    const struct server_config *config = target;
    int64_t slice_us = server_counting(config, config->dialect).slice_us;
    return slice_us == UNSET ? cJSON_CreateNull() : cJSON_CreateNumber(seconds_of(slice_us));
}

static bool check_server(void *target, struct error *error) {
    struct server_config *config = target;
    config->dialect = dialects[config->dialect_index];
    config->window_given = config->window >= 0;
    struct charging *charging = &config->charging;
    if (!config->window_given) {
        config->window = charging->provisioned ? WINDOW_BUCKET : config->dialect->counting->window;
    }
    int32_t usual_rate = charging->provisioned ? PROVISIONED_OUTPUT_RATE : 0;
    charging->output_rate = config->output_rate == UNSET ? usual_rate : config->output_rate;
    if (config->models.count > 100 || config->faults.count > 1000) {
        return fail(error, "%s: over the limit of 100 models and 1000 faults",
                    config->models.count > 100 ? "models" : "faults");
    }
    if (config->capacity < 1 && (server_has_queue(config) || config->latency.at_capacity > 1)) {
        return fail(error, "%s: needs a capacity of at least 1",
                    server_has_queue(config) ? "queue" : "latency.at_capacity");
    }
    return check_paths(config->paths, error);
}

#define AT(member) offsetof(struct server_config, member)

static const struct field server_fields[] = {
    {"models", FIELD_LIST, AT(models), "[]", .shape = &model_shape,
     .help = "Models with limits of their own.",
     .says = "\n[{*}][{models!}Limits: {sizes}.|{matters?} Limits for other models[{unasked?} "
             "(which no simulated job asks for)]: {sizes}.]"},
    LIMIT_FIELDS(AT(limits)),
    {"window", FIELD_CHOICE, AT(window), .choices = window_names, .implied = implied_window,
     .help = "How limits are counted; by default a bucket, or fixed under azure.",
     .says = "{limit?} The window is [{window=bucket}a bucket that starts full and refills "
             "steadily|{window=sliding}sliding: it counts the last {period}|fixed: the count "
             "clears each {period}].",
     .needs = {"{limit?}|{own_window?}", "a limit"}},
    {"estimated", FIELD_FLAG, AT(estimated), "false",
     .help = "A sliding window is estimated from two fixed ones, as HAProxy does.",
     .says = "{estimated?} That count is estimated from two fixed windows.",
     .needs = {"{limit?}{window=sliding}", "a limit with a sliding window"}},
    {"phase", FIELD_DURATION, AT(phase_us), .most = 86400,
     .help = "How far into a fixed window the run starts.",
     .says = " The run starts {phase} s into one.",
     .needs = {"{limit?}{window=fixed}|{limit?}{window=sliding}{estimated?}",
               "a limit with a fixed window"}},
    {"enforce_per", FIELD_DURATION, AT(enforce_per_us), .least = 0.1, .most = 60,
     .implied = implied_slice,
     .help = "Also holds each such span to its share of the per-minute limits. Under azure it is "
             "for rpm alone, and 1 s by default in a fixed window.",
     .says = "{sliced?} Each {enforce_per} s is held to its share of the minute's "
             "[{slices_tokens?}limits|requests].",
     .needs = {"{sliced?}|{own_slice?}",
               "[{slices_tokens?}a per-minute limit|rpm under {dialect}]"}},
    {"output_rate", FIELD_COUNT, AT(output_rate), .least = 1, .most = 100,
     .help = "Reserves max_tokens, then settles with each output token costing so many.",
     .says = "[{total?}[ A request reserves its input plus max_tokens[{provisioned?} at the output "
             "rate], and is settled when it ends at its input plus its output, with an output rate "
             "of {settled_rate}[{rate_differs?} for the first class's model].| A request is "
             "charged {charge}.]|{settled_rate?} A request reserves max_tokens of output, and is "
             "settled when it ends.][{as_produced?} Output is counted as it is produced.]",
     .needs = {"{total?}|{output?}", "tpm or tpd"}},
    {"provisioned", FIELD_FLAG, AT(charging.provisioned), "false",
     .help = "Admits any request while the token limits have room, as Azure's provisioned "
             "deployments do.",
     .says = "[{provisioned?} The deployment is provisioned: any request enters while tokens are "
             "left.][{reads_cache?} Cache reads [{total?}{free_cache!}count as input in that "
             "charge|do not count against the limits].]",
     .needs = {"{tokens?}", "a token limit"}},
    {"count_failed", FIELD_FLAG, AT(count_failed), "true",
     .help = "A refused or faulted request counts as one request.",
     .says = " Failed requests [{count_failed?}count too|do not count].",
     .needs = {"{requests?}", "rpm or rpd"}},
    {"retry_after", FIELD_CHOICE, AT(hint_form), "\"seconds\"", .choices = hint_form_names,
     .help = "The form of the hint on a limit's 429.",
     .says = "{refuses?} A 429 carries [{retry_after=date}Retry-After as an HTTP "
             "date|{retry_after=ms}retry-after-ms|{retry_after=none}no Retry-After|{hint}].",
     .needs = {"{refuses?}|{fault_hints?}{retry_after~none}", "a limit or a ramp"}},
    {"rate_headers", FIELD_FLAG, AT(rate_headers), "true",
     .help = "Sends the dialect's limit, remaining and reset headers.",
     .says = "{rate_headers!} The dialect's rate-limit headers are off.",
     .needs = {"{limit?}", "a limit"}},
    {"ietf_headers", FIELD_FLAG, AT(ietf_headers), "false",
     .help = "Sends RateLimit and RateLimit-Policy.",
     .says = "{ietf_headers?} Replies carry RateLimit and RateLimit-Policy.",
     .needs = {"{requests?}", "rpm or rpd"}},
    {"slow_down", FIELD_OBJECT, AT(slow_down), .shape = &ramp_shape,
     .help = "A limit on how fast traffic grows.",
     .says = " A ramp answers slow_down at {slow_down.floor_rpm} requests a minute or "
             "{slow_down.growth} times the minute before, whichever is more."},
    {"quota", FIELD_OBJECT, AT(quota), .shape = &quota_shape,
     .help = "A budget that waiting does not renew.",
     .says = "\nQuota: [{quota.requests} requests or {quota.tokens} tokens|{quota.requests} "
             "requests|{quota.tokens} tokens], then 429{*} without Retry-After[ until "
             "{quota.restore_at} s]."},
    {"dialect", FIELD_CHOICE, AT(dialect_index), "\"openai\"", .choices = dialect_names,
     .help = "Whose API a run calls. Under serve, the path decides.",
     .says = "\nServer: {dialect} dialect."},
    {"latency", FIELD_OBJECT, AT(latency), "1", .shape = &latency_shape,
     .help = "How long a served request takes.", .says = " An answer takes {*}."},
    {"reject_latency", FIELD_DURATION, AT(reject_latency_us), "0.02", .most = 86400,
     .help = "How long an error or a reset takes.", .says = " An error takes {reject_latency} s."},
    {"capacity", FIELD_COUNT, AT(capacity), .most = 1e9, .help = "Requests in service at once.",
     .says = " It serves at most {capacity} at once."},
    {"queue", FIELD_OBJECT, AT(queue), .shape = &queue_shape,
     .help = "Requests over capacity wait for a slot, and are not refused.",
     .says = " Others wait in a queue{*}."},
    {"reply_tokens", FIELD_COUNT, AT(reply_tokens), "16", .least = 1, .most = MOST_REPLY_TOKENS,
     .help = "Output of a reply to a real client, at most its max_tokens.",
     .says = "{reply_tokens~16} Real clients, but no simulated job, get replies of {reply_tokens} "
             "tokens.",
     .needs = {"{reply_text!}", "reply_text to be unset"}},
    {"reply_text", FIELD_TEXT, AT(reply_text), .most = 65536, .multiline = true,
     .help = "The text of every reply to a real client, such as JSON that it parses.",
     .says = " Real clients, but no simulated job, get a set reply of {reply_text:bytes}."},
    {"replies", FIELD_LIST, AT(replies), "[]", .shape = &reply_shape,
     .help = "Replies to real clients' requests that match; the first that does is used.",
     .says = "{replies?} Real clients whose requests match get set replies: {set_replies}."},
    {"tool_rounds", FIELD_COUNT, AT(tool_rounds), "0", .most = 1000,
     .help = "Above 0, the mock may call any tool that a real client offers, so many times ahead "
             "of the answer.",
     .says = "{tool_rounds?} Real clients' tools are called for {tool_rounds} rounds."},
    {"allow_origin", FIELD_TEXT, AT(allow_origin), .most = 200,
     .help = "The origin, or *, whose pages may call the APIs from a browser.",
     .says = " Browsers may call it from {allow_origin}."},
    {"paths", FIELD_JSON, AT(paths), "[]", .help = "Further paths to limit and fault.",
     .schema = "{\"type\": [\"array\"], \"items\": {\"type\": \"string\", \"pattern\": \"^/\"}}",
     .says = "{paths?} Real clients can also call {paths}."},
    {"script", FIELD_LIST, AT(script), "[]", .shape = &scripted_reply_shape,
     .help = "Replies in order, ahead of all else.",
     .says = "\nA script gives the first {scripted} repl[{scripted=1}y|ies][{holds?} besides those "
             "that it holds], whatever the limits and capacity: {*}."},
    {"faults", FIELD_LIST, AT(faults), "[]", .shape = &fault_shape,
     .help = "Failures of requests that passed the limits.",
     .says = "\nFaults: [{*}|{script?}none after that|none]."},
    {0},
};

const struct shape server_shape = {server_fields, sizeof(struct server_config), NULL, check_server};

size_t server_limits_index(const struct server_config *config, const char *model) {
    const struct limits_config *models = config->models.items;
    for (size_t i = 0; model && i < config->models.count; i++) {
        if (fnmatch(models[i].model, model, 0) == 0) {
            return i + 1;
        }
    }
    return 0;
}

const struct limits_config *server_limits_at(const struct server_config *config, size_t index) {
    const struct limits_config *models = config->models.items;
    return index ? &models[index - 1] : &config->limits;
}

bool limits_any(const struct limits_config *limits) {
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        if (limits->size[limit] != UNSET) {
            return true;
        }
    }
    return false;
}
