/* The resolved scenario in plain words. */
#include "reports/content/assumptions.h"

#include "reports/text/figures.h"

#include <math.h>
#include <string.h>

const char *name_of(const cJSON *object) {
    return json_string(object, "name", "");
}

bool has_setting(const cJSON *object, const char *path) {
    return !isnan(number_at(object, path));
}

const struct dialect *dialect_of(const cJSON *server) {
    const struct dialect *named = dialect_named(json_string(server, "dialect", ""));
    return named ? named : dialects[0];
}

bool setting_is(const cJSON *object, const char *key, const char *value) {
    return strcmp(json_string(object, key, ""), value) == 0;
}

void add_setting(struct text *out, const char *before, const cJSON *object, const char *path,
                 const char *after) {
    if (has_setting(object, path)) {
        text_printf(out, "%s%s%s", before, figure_exact(number_at(object, path)).text, after);
    }
}

void add_counted(struct text *out, const char *before, double count, const char *noun) {
    text_printf(out, "%s%s %s%s", before, figure_exact(count).text, noun, plural(count));
}

void add_distribution(struct text *out, const cJSON *value, const char *unit) {
    if (cJSON_IsNumber(value)) {
        text_printf(out, "%s%s", figure_exact(value->valuedouble).text, unit);
    } else if (has_setting(value, "min")) {
        add_setting(out, "", value, "min", "");
        add_setting(out, " to ", value, "max", unit);
    } else {
        text_printf(out, "%s%s%s", has_setting(value, "p99") ? "a median of " : "",
                    figure_exact(number_at(value, "median")).text, unit);
        add_setting(out, " (p99 ", value, "p99", starts_with(unit, " s") ? " s)" : ")");
    }
}

void add_value(struct text *out, const cJSON *value) {
    char *printed = cJSON_PrintUnformatted(value);
    text_add(out, cJSON_IsString(value) ? value->valuestring : printed);
    cJSON_free(printed);
}

void note_idle(struct assumptions *all, bool is_idle, const char *key, const char *needs) {
    if (is_idle) {
        text_add(&all->idle, all->idle.length ? "; " : "");
        if (all->endpoint) {
            text_printf(&all->idle, "endpoints.%s.", name_of(all->endpoint));
        }
        text_printf(&all->idle, "%s, which needs %s", key, needs);
    }
}

const char *model_asked(const struct assumptions *all, const cJSON *workload) {
    return json_string(all->endpoint, "model", json_string(workload, "model", ""));
}

const cJSON *workload_at(const cJSON *scenario, int index) {
    const cJSON *classes = array_at(scenario, "classes");
    const cJSON *owner =
        index || cJSON_GetArraySize(classes) ? cJSON_GetArrayItem(classes, index) : scenario;
    return json_get(owner, "workload");
}

static void assume_quota(struct assumptions *all, const cJSON *quota) {
    if (!has_setting(quota, "requests") && !has_setting(quota, "tokens")) {
        return;
    }
    struct text *out = lines_add(all->out);
    add_setting(out, "Quota: ", quota, "requests", " requests");
    add_setting(out, out->length ? " or " : "Quota: ", quota, "tokens", " tokens");
    text_add(out, ", then 429");
    const char *code = json_string(quota, "code", "insufficient_quota");
    if (dialect_of(all->server)->sends_quota_code) {
        text_printf(out, " %s", code);
    } else {
        note_idle(all, strcmp(code, "insufficient_quota") != 0, "server.quota.code",
                  "another dialect");
    }
    text_add(out, " without Retry-After");
    add_setting(out, " until ", quota, "restore_at", " s");
    text_add(out, ".");
}

static void add_real_clients(struct assumptions *all, struct text *out) {
    const char *reply = json_string(all->server, "reply_text", NULL);
    bool own_size =
        has_setting(all->server, "reply_tokens") && number_at(all->server, "reply_tokens") != 16;
    if (reply) {
        add_counted(out, " Real clients, but no simulated job, get a set reply of ",
                    (double)strlen(reply), "byte");
        text_add(out, ".");
        note_idle(all, own_size, "server.reply_tokens", "reply_text to be unset");
    } else if (own_size) {
        add_setting(out, " Real clients, but no simulated job, get replies of ", all->server,
                    "reply_tokens", " tokens.");
    }
    const cJSON *replies = array_at(all->server, "replies");
    if (cJSON_GetArraySize(replies)) {
        text_add(out, " Real clients whose requests match get set replies: ");
        add_value(out, replies);
        text_add(out, ".");
    }
    if (number_at(all->server, "tool_rounds") > 0) {
        add_setting(out, " Real clients' tools are called for ", all->server, "tool_rounds",
                    " rounds.");
    }
    const char *origin = json_string(all->server, "allow_origin", NULL);
    if (origin) {
        text_printf(out, " Browsers may call it from %s.", origin);
    }
    const cJSON *paths = array_at(all->server, "paths");
    const cJSON *path;
    cJSON_ArrayForEach (path, paths) {
        text_add(out, path == paths->child ? " Real clients can also call " : ", ");
        add_value(out, path);
        text_add(out, path->next ? "" : ".");
    }
}

static void add_queue(struct text *out, const cJSON *queue) {
    if (!cJSON_IsObject(queue)) {
        return;
    }
    text_printf(out, " Others wait in a queue, %s first",
                setting_is(queue, "order", "lifo") ? "newest" : "oldest");
    add_setting(out, ", and are refused once ", queue, "size", " are waiting.");
    text_add(out, has_setting(queue, "size") ? "" : ", of any length.");
    text_printf(out, " A request whose client has left is %s.",
                is_true_at(queue, "cancel") ? "dropped" : "still worked on");
}

static void assume_server(struct assumptions *all) {
    const cJSON *server = all->server;
    struct text *out = lines_add(all->out);
    text_printf(out, "Server: %s dialect.", json_string(server, "dialect", "unknown"));
    if (has_setting(server, "latency") || has_setting(server, "latency.median")) {
        text_add(out, " An answer takes ");
        add_distribution(out, json_get(server, "latency"), " s");
        if (number_at(server, "latency.per_token") > 0) {
            add_setting(out, " plus ", server, "latency.per_token", " s a token");
        }
        if (number_at(server, "latency.per_input_token") > 0) {
            add_setting(out, " plus ", server, "latency.per_input_token",
                        " s an uncached input token");
        }
        add_setting(out, ", an error ", server, "reject_latency", " s");
        text_add(out, ".");
    }
    add_setting(out, " It serves at most ", server, "capacity", " at once.");
    if (number_at(server, "latency.at_capacity") > 1) {
        add_setting(out, " Answers slow with load, to ", server, "latency.at_capacity",
                    " times as long when it is full.");
    }
    add_queue(out, json_get(server, "queue"));
    add_real_clients(all, out);
}

static void assume_provider(struct assumptions *all) {
    assume_limits(all);
    assume_quota(all, json_get(all->server, "quota"));
    assume_server(all);
    assume_faults(all);
}

/* All that a lone server gets, on one line. */
static void assume_endpoint(struct assumptions *all, const cJSON *endpoint) {
    struct lines parts = {0};
    struct assumptions own = {all->scenario,     json_get(endpoint, "server"),
                              all->tries_limits, &parts,
                              all->idle,         endpoint};
    assume_provider(&own);
    all->idle = own.idle;
    struct text *out = lines_add(all->out);
    text_printf(out, "Endpoint %s.", name_of(endpoint));
    for (size_t i = 0; i < parts.count; i++) {
        text_printf(out, " %s", lines_at(&parts, i));
    }
    if (json_string(endpoint, "model", NULL)) {
        text_printf(out, " Jobs ask it for the model %s.", model_asked(&own, NULL));
    }
    add_prices(out, endpoint);
    lines_free(&parts);
}

void add_prices(struct text *out, const cJSON *owner) {
    add_setting(out, " A million tokens cost ", owner, "prices.input", " in");
    add_setting(out, " and ", owner, "prices.output", " out.");
    add_setting(out, " A million cache reads cost ", owner, "prices.cached", ".");
}

void describe_assumptions(const cJSON *scenario, bool tries_limits, struct lines *out) {
    struct assumptions all = {scenario, json_get(scenario, "server"), tries_limits, out, {0}};
    if (cJSON_IsObject(all.server)) {
        assume_provider(&all);
    }
    const cJSON *endpoint;
    cJSON_ArrayForEach (endpoint, array_at(scenario, "endpoints")) {
        assume_endpoint(&all, endpoint);
    }
    assume_load(&all);
    assume_strategies(&all);
    if (all.idle.length) {
        text_printf(lines_add(out), "No effect here: %s.", all.idle.data);
    }
    text_free(&all.idle);
}
