/* The replies that the scenario asks for: its script and its faults. An item of either is a kind,
 * or an object. */
#include "reports/content/assumptions.h"

#include "reports/text/figures.h"

#include <math.h>

enum { MOST_SCRIPT_SHOWN = 20 };

static const char *kind_of_reply(const cJSON *reply) {
    return cJSON_IsString(reply) ? reply->valuestring : json_string(reply, "kind", "");
}

static bool any_reply(const cJSON *server, bool (*test)(const cJSON *reply)) {
    bool found = false;
    for (const char *const *key = (const char *[]){"script", "faults", NULL}; *key; key++) {
        const cJSON *reply;
        cJSON_ArrayForEach (reply, array_at(server, *key)) {
            found = found || test(reply);
        }
    }
    return found;
}

static bool has_hint(const cJSON *reply) {
    return has_setting(reply, "retry_after");
}

static bool breaks_stream(const cJSON *reply) {
    return starts_with(kind_of_reply(reply), "stream_");
}

bool faults_give_hints(const cJSON *server) {
    return any_reply(server, has_hint);
}

static void add_kind(struct text *out, const cJSON *reply) {
    text_add(out, kind_of_reply(reply));
    if (!*kind_of_reply(reply)) {
        add_setting(out, "status ", reply, "status", "");
    }
}

static void add_details(struct text *out, const cJSON *server, const cJSON *reply) {
    add_setting(out, ", after ", reply, "after_tokens", " tokens");
    text_add(out, cJSON_IsTrue(json_get(reply, "clean")) ? ", with no reset" : "");
    add_setting(out,
                setting_is(server, "retry_after", "ms") ? ", with retry-after-ms for "
                                                        : ", with Retry-After ",
                reply, "retry_after",
                setting_is(server, "retry_after", "date") ? " s ahead as a date" : " s");
    if (json_string(reply, "message", NULL)) {
        text_printf(out, ", with the message \"%s\"", json_string(reply, "message", ""));
    }
    const cJSON *header;
    cJSON_ArrayForEach (header, json_get(reply, "headers")) {
        text_printf(out, ", with the header %s: ", header->string ? header->string : "");
        add_value(out, header);
    }
    const cJSON *body = json_get(reply, "body");
    if (body && !cJSON_IsNull(body)) {
        struct text sent = {0};
        add_value(&sent, body);
        add_counted(out, ", with its own body of ", (double)sent.length, "byte");
        text_free(&sent);
    }
    if (number_at(reply, "hold") > 0) {
        add_setting(out,
                    json_string(reply, "model", json_string(reply, "path", NULL))
                        ? ", and then to every such request for "
                        : ", and then to every request for ",
                    reply, "hold", " s");
    }
}

static void add_script(struct text *out, const cJSON *server) {
    struct text replies = {0};
    double count = 0;
    int shown = 0;
    bool holds = false;
    const cJSON *reply;
    cJSON_ArrayForEach (reply, array_at(server, "script")) {
        double times = fmax(1, number_at(reply, "times"));
        count += times;
        holds = holds || number_at(reply, "hold") > 0;
        if (shown++ < MOST_SCRIPT_SHOWN) {
            text_add(&replies, replies.length ? "; " : "");
            add_kind(&replies, reply);
            if (times > 1) {
                add_setting(&replies, " to ", reply, "times", " requests");
            }
            add_details(&replies, server, reply);
        }
    }
    text_printf(out,
                "A script gives the first %s repl%s%s, whatever the limits and capacity: %s%s.",
                figure_exact(count).text, count == 1 ? "y" : "ies",
                holds ? " besides those that it holds" : "", text_string(&replies),
                shown > MOST_SCRIPT_SHOWN ? "; and more" : "");
    text_free(&replies);
}

static void add_fault(struct text *out, const cJSON *server, const cJSON *fault) {
    add_kind(out, fault);
    double rate = has_setting(fault, "rate") ? number_at(fault, "rate") : 1;
    text_printf(out, " on %s%% of requests", figure_exact(100 * rate).text);
    if (json_string(fault, "model", NULL)) {
        text_printf(out, " for the model %s", json_string(fault, "model", ""));
    }
    if (json_string(fault, "path", NULL)) {
        text_printf(out, " to the path %s", json_string(fault, "path", ""));
    }
    if (number_at(fault, "from") > 0) {
        add_setting(out, " from ", fault, "from", " s");
    }
    add_setting(out, " until ", fault, "until", " s");
    add_setting(out, ", the first ", fault, "first", " only");
    add_setting(out, ", one in every ", fault, "every", "");
    add_details(out, server, fault);
}

static bool anything_streams(const cJSON *scenario) {
    bool streams = false;
    const cJSON *workload;
    for (int i = 0; (workload = workload_at(scenario, i)); i++) {
        streams = streams || cJSON_IsTrue(json_get(workload, "stream"));
    }
    return streams;
}

void assume_faults(struct assumptions *all) {
    bool scripted = cJSON_GetArraySize(array_at(all->server, "script")) > 0;
    if (scripted) {
        add_script(lines_add(all->out), all->server);
    }
    struct text *out = lines_add(all->out);
    const cJSON *fault;
    cJSON_ArrayForEach (fault, array_at(all->server, "faults")) {
        text_add(out, out->length ? "; " : "Faults: ");
        add_fault(out, all->server, fault);
    }
    text_add(out, out->length ? "." : scripted ? "Faults: none after that." : "Faults: none.");
    if (any_reply(all->server, breaks_stream) && !anything_streams(all->scenario)) {
        text_add(out, " The stream faults do nothing here, since the workload does not stream: set "
                      "workload.stream to true.");
    }
}
