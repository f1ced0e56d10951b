/* The limits, how they are counted, and what a client is told of them. */
#include "reports/content/assumptions.h"

#include "common/memory.h"

#include <fnmatch.h>

enum {
    RPM = 1,
    TPM = 2,
    ITPM = 4,
    OTPM = 8,
    RPD = 16,
    TPD = 32,
    TOKENS = TPM | ITPM | OTPM | TPD,
    A_MINUTE = RPM | TPM | ITPM | OTPM
};

/* In the order of the bits above. */
static const struct {
    const char *key;
    const char *unit;
} LIMITS[] = {
    {"rpm", " requests a minute"},      {"tpm", " tokens a minute"},
    {"itpm", " input tokens a minute"}, {"otpm", " output tokens a minute"},
    {"rpd", " requests a day"},         {"tpd", " tokens a day"},
};

static unsigned kinds_in(const cJSON *limits) {
    unsigned kinds = 0;
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        kinds |= has_setting(limits, LIMITS[i].key) ? 1U << i : 0;
    }
    return kinds;
}

/* `limits` is the server, or one of its models. */
static bool binds_a_job(const struct assumptions *all, const cJSON *limits) {
    const cJSON *workload;
    for (int i = 0; (workload = workload_at(all->scenario, i)); i++) {
        const cJSON *model;
        cJSON_ArrayForEach (model, array_at(all->server, "models")) {
            if (fnmatch(name_of(model), model_asked(all, workload), 0) == 0) {
                break;
            }
        }
        if ((model ? model : all->server) == limits) {
            return true;
        }
    }
    return false;
}

static void add_sizes(struct assumptions *all, struct text *out, const cJSON *limits) {
    bool is_server = limits == all->server;
    bool tried = is_server && all->tries_limits;
    const char *before = tried ? ": those tried, and otherwise " : ": ";
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        add_setting(out, before, limits, LIMITS[i].key, LIMITS[i].unit);
        before = has_setting(limits, LIMITS[i].key) ? ", " : before;
    }
    if (!kinds_in(limits)) {
        text_add(out, tried ? ": those tried" : ": none on requests or tokens");
    }
    bool has_rpm = has_setting(limits, "rpm") || all->tries_limits;
    if (has_rpm && setting_is(all->server, "window", "bucket")) {
        add_setting(out, ", with bursts of at most ", limits, "burst", " requests");
    } else {
        struct text key = {0};
        text_printf(&key, "server%s%s.burst", is_server ? "" : ".models.",
                    json_string(limits, "name", ""));
        note_idle(all, has_setting(limits, "burst"), key.data, has_rpm ? "a bucket window" : "rpm");
        text_free(&key);
    }
    text_add(out, ".");
}

static void add_owner(struct assumptions *all, struct text *out, const cJSON *limits,
                      const char *name) {
    text_printf(out, "%sLimits for %s%s", out->length ? " " : "", name,
                binds_a_job(all, limits) ? "" : " (which no simulated job asks for)");
    add_sizes(all, out, limits);
}

/* Returns the kinds of limit that there are. */
static unsigned add_limits(struct assumptions *all, struct text *out) {
    unsigned kinds = kinds_in(all->server) | (all->tries_limits ? RPM | TPM : 0);
    bool server_matters =
        kinds || has_setting(all->server, "burst") || binds_a_job(all, all->server);
    const cJSON *model;
    cJSON_ArrayForEach (model, array_at(all->server, "models")) {
        add_owner(all, out, model, name_of(model));
        kinds |= kinds_in(model);
    }
    if (!out->length) {
        text_add(out, "Limits");
        add_sizes(all, out, all->server);
    } else if (server_matters) {
        add_owner(all, out, all->server, "other models");
    }
    return kinds;
}

static void add_window(struct assumptions *all, struct text *out, unsigned kinds) {
    const cJSON *server = all->server;
    const char *period = !(kinds & ~A_MINUTE) ? "minute"
                         : kinds & A_MINUTE   ? "minute or day"
                                              : "day";
    bool is_estimated = setting_is(server, "window", "sliding") && is_true_at(server, "estimated");
    if (!kinds) {
        const char *own = window_names[dialect_of(server)->counting->window];
        note_idle(all, json_get(server, "window") && !setting_is(server, "window", own),
                  "server.window", "a limit");
    } else if (setting_is(server, "window", "bucket")) {
        text_add(out, " The window is a bucket that starts full and refills steadily.");
    } else if (setting_is(server, "window", "sliding")) {
        text_printf(out, " The window is sliding: it counts the last %s.", period);
        text_add(out, is_estimated ? " That count is estimated from two fixed windows." : "");
    } else if (setting_is(server, "window", "fixed")) {
        text_printf(out, " The window is fixed: the count clears each %s.", period);
    }
    bool has_phase = kinds && (setting_is(server, "window", "fixed") || is_estimated);
    if (has_phase) {
        add_setting(out, " The run starts ", server, "phase", " s into one.");
    }
    note_idle(all, has_setting(server, "phase") && !has_phase, "server.phase",
              "a limit with a fixed window");
    note_idle(all, is_true_at(server, "estimated") && !(kinds && is_estimated), "server.estimated",
              "a limit with a sliding window");
}

static void add_slices(struct assumptions *all, struct text *out, unsigned kinds) {
    const cJSON *server = all->server;
    const struct dialect *dialect = dialect_of(server);
    const struct counting *own = dialect->counting;
    if (kinds & (own->slices_tokens ? A_MINUTE : RPM)) {
        add_setting(out, " Each ", server, "enforce_per",
                    own->slices_tokens ? " s is held to its share of the minute's limits."
                                       : " s is held to its share of the minute's requests.");
        return;
    }
    bool is_default = setting_is(server, "window", window_names[own->window]) &&
                      number_at(server, "enforce_per") == seconds_of(own->slice_us);
    struct text needs = {0};
    text_printf(&needs, "rpm under %s", dialect->name);
    note_idle(all, has_setting(server, "enforce_per") && !is_default, "server.enforce_per",
              own->slices_tokens ? "a per-minute limit" : needs.data);
    text_free(&needs);
}

static void add_token_charge(const struct assumptions *all, struct text *out, unsigned kinds) {
    const cJSON *workload = workload_at(all->scenario, 0);
    const struct dialect *dialect = dialect_of(all->server);
    bool provisioned = is_true_at(all->server, "provisioned");
    double given = number_at(all->server, "output_rate");
    struct request request = {.dialect = dialect,
                              .model = model_asked(all, workload),
                              .charging.output_rate = given >= 1 && given <= INT32_MAX
                                                          ? (int32_t)given
                                                      : provisioned ? PROVISIONED_OUTPUT_RATE
                                                                    : 0};
    long long rate = request_output_rate(&request);
    bool has_total = kinds & (TPM | TPD);
    if (provisioned && (kinds & TOKENS)) {
        text_add(out, " The deployment is provisioned: any request enters while tokens are left.");
    }
    if (has_total && rate) {
        text_printf(out,
                    " A request reserves its input plus max_tokens%s, and is settled when it ends "
                    "at its input plus its output, with an output rate of %lld",
                    provisioned ? " at the output rate" : "", rate);
        text_add(out, !request.charging.output_rate && workload_at(all->scenario, 1)
                          ? " for the first class's model."
                          : ".");
    } else if (has_total) {
        text_printf(out, " A request is charged %s.", dialect->charge_help);
    } else if (rate && (kinds & OTPM)) {
        text_add(out, " A request reserves max_tokens of output, and is settled when it ends.");
    }
    if (request_pays_as_produced(&request) && (has_total || (kinds & OTPM))) {
        text_add(out, " Output is counted as it is produced.");
    }
}

static void add_cache_reads(const struct assumptions *all, struct text *out, unsigned kinds) {
    bool reads_cache = false;
    const cJSON *workload;
    for (int i = 0; (workload = workload_at(all->scenario, i)); i++) {
        reads_cache =
            reads_cache || number_at(workload, "cached_share") > 0 ||
            json_string(workload, "trace", json_string(json_get(workload, "trace"), "path", NULL));
    }
    bool are_free =
        dialect_of(all->server)->cache_reads_are_free || is_true_at(all->server, "provisioned");
    if (reads_cache && (kinds & (TPM | TPD | ITPM))) {
        text_add(out, (kinds & (TPM | TPD)) && !are_free
                          ? " Cache reads count as input in that charge."
                          : " Cache reads do not count against the limits.");
    }
}

static void add_charges(struct assumptions *all, struct text *out, unsigned kinds) {
    const cJSON *server = all->server;
    add_token_charge(all, out, kinds);
    add_cache_reads(all, out, kinds);
    note_idle(all, has_setting(server, "output_rate") && !(kinds & (TPM | TPD | OTPM)),
              "server.output_rate", "tpm or tpd");
    note_idle(all, is_true_at(server, "provisioned") && !(kinds & TOKENS), "server.provisioned",
              "a token limit");
    bool spares_failed = cJSON_IsFalse(json_get(server, "count_failed"));
    if (kinds & (RPM | RPD)) {
        text_printf(out, " Failed requests %s.", spares_failed ? "do not count" : "count too");
    } else {
        note_idle(all, spares_failed, "server.count_failed", "rpm or rpd");
    }
}

static void add_hints(struct assumptions *all, struct text *out, bool refuses) {
    static const char *const FORMS[] = {"seconds", "date", "ms", "none", NULL};
    static const char *const WORDS[] = {NULL, "Retry-After as an HTTP date", "retry-after-ms",
                                        "no Retry-After"};
    const cJSON *server = all->server;
    int form = index_of(json_string(server, "retry_after", ""), FORMS);
    if (form >= 0 && refuses) {
        static const char *const PLACES[] = {
            [HINT_IN_RETRY_AFTER] = "Retry-After in seconds",
            [HINT_ALSO_IN_MS] = "Retry-After in seconds, and retry-after-ms",
            [HINT_IN_BODY] = "a hint in its body",
            [HINT_AS_INSTANT_IN_BODY] = "the time of the reset in its body",
            [HINT_NOWHERE] = "no hint",
        };
        text_printf(out, " A 429 carries %s.",
                    form ? WORDS[form] : PLACES[dialect_of(server)->hint_place]);
    } else {
        bool shapes_faults =
            faults_give_hints(server) && !setting_is(server, "retry_after", "none");
        note_idle(all, form > 0 && !shapes_faults, "server.retry_after", "a limit or a ramp");
    }
}

static void add_headers(struct assumptions *all, struct text *out, unsigned kinds) {
    if (cJSON_IsFalse(json_get(all->server, "rate_headers"))) {
        text_add(out, kinds ? " The dialect's rate-limit headers are off." : "");
        note_idle(all, !kinds, "server.rate_headers", "a limit");
    }
    if (cJSON_IsTrue(json_get(all->server, "ietf_headers"))) {
        text_add(out, kinds & (RPM | RPD) ? " Replies carry RateLimit and RateLimit-Policy." : "");
        note_idle(all, !(kinds & (RPM | RPD)), "server.ietf_headers", "rpm or rpd");
    }
}

void assume_limits(struct assumptions *all) {
    struct text *out = lines_add(all->out);
    unsigned kinds = add_limits(all, out);
    add_window(all, out, kinds);
    add_slices(all, out, kinds);
    add_charges(all, out, kinds);
    bool ramped = has_setting(all->server, "slow_down.floor_rpm");
    if (ramped) {
        add_setting(out, " A ramp answers slow_down at ", all->server, "slow_down.floor_rpm",
                    " requests a minute");
        add_setting(out, " or ", all->server, "slow_down.growth",
                    " times the minute before, whichever is more");
        text_add(out, ".");
    }
    add_hints(all, out, kinds || ramped);
    add_headers(all, out, kinds);
}
