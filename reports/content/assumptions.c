/* The scenario in plain words, from the templates in its tables of fields. Each key that is away
 * from its default shows in a sentence, or else in the list of those that have no effect. A copy of
 * the scenario first gets the facts that templates ask about and that no key states. */
#include "common/memory.h"
#include "reports/content/content.h"
#include "sim/scenario/scenario.h"

#include <fnmatch.h>
#include <stdio.h>

enum { MOST_ITEMS_SHOWN = 20, MOST_SEGMENTS_SHOWN = 6 };

#define KIND(limit) (1U << LIMIT_##limit)

static void note(cJSON *object, const char *fact, bool holds) {
    json_put(object, fact, cJSON_CreateBool(holds));
}

static void note_text(cJSON *object, const char *fact, struct text *text) {
    json_put(object, fact, json_text(text_string(text)));
    text_free(text);
}

/* `limits` is a server, or one of its models. Returns the kinds of limit that it has. */
static unsigned note_sizes(cJSON *limits, bool tried, bool any_is_tried) {
    static const char *const UNITS[] = {"requests a minute",     "tokens a minute",
                                        "input tokens a minute", "output tokens a minute",
                                        "requests a day",        "tokens a day"};
    struct text sizes = {0};
    unsigned kinds = 0;
    text_add(&sizes, tried ? "those tried" : "");
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        double size = number_at(limits, limit_keys[limit]);
        if (!isnan(size)) {
            text_printf(&sizes, "%s%s %s",
                        kinds   ? ", "
                        : tried ? ", and otherwise "
                                : "",
                        figure_exact(size).text, UNITS[limit]);
            kinds |= 1U << limit;
        }
    }
    text_add(&sizes, sizes.length ? "" : "none on requests or tokens");
    note_text(limits, "sizes", &sizes);
    note(limits, "has_rpm", any_is_tried || kinds & KIND(RPM));
    note(limits, "unasked", true);
    return kinds | (tried ? KIND(RPM) | KIND(TPM) : 0);
}

/* Returns the model that the first class asks for. */
static const char *note_loads(const cJSON *scenario, const char *own_model, cJSON *server,
                              unsigned kinds) {
    const cJSON *workload;
    for (int i = 0; (workload = part_at(scenario, "classes", "workload", i)); i++) {
        cJSON *model;
        cJSON_ArrayForEach (model, array_at(server, "models")) {
            if (fnmatch(json_string(model, "name", ""),
                        own_model ? own_model : json_string(workload, "model", ""), 0) == 0) {
                break;
            }
        }
        note(model ? model : server, "unasked", false);
        if (kinds & (KIND(TPM) | KIND(TPD) | KIND(ITPM)) &&
            (number_at(workload, "cached_share") > 0 || !is_absent(json_get(workload, "trace")))) {
            note(server, "reads_cache", true);
        }
    }
    return own_model ? own_model
                     : json_string(part_at(scenario, "classes", "workload", 0), "model", "");
}

static void note_dialect(cJSON *server, unsigned kinds, const char *model, bool has_classes) {
    static const char *const HINTS[] = {
        [HINT_IN_RETRY_AFTER] = "Retry-After in seconds",
        [HINT_ALSO_IN_MS] = "Retry-After in seconds, and retry-after-ms",
        [HINT_IN_BODY] = "a hint in its body",
        [HINT_AS_INSTANT_IN_BODY] = "the time of the reset in its body",
        [HINT_NOWHERE] = "no hint",
    };
    const struct dialect *named = dialect_named(json_string(server, "dialect", ""));
    const struct dialect *dialect = named ? named : dialects[0];
    const struct counting *own = dialect->counting;
    bool provisioned = is_true_at(server, "provisioned");
    double given = number_at(server, "output_rate");
    struct request request = {.dialect = dialect,
                              .model = model,
                              .charging.output_rate = given >= 1 && given <= INT32_MAX
                                                          ? (int32_t)given
                                                      : provisioned ? PROVISIONED_OUTPUT_RATE
                                                                    : 0};
    int64_t rate = request_output_rate(&request);
    json_put(server, "settled_rate", json_figure(rate ? (double)rate : NAN));
    note(server, "rate_differs", has_classes && !request.charging.output_rate);
    note(server, "as_produced", request_pays_as_produced(&request));
    json_put(server, "charge", json_text(dialect->charge_help));
    json_put(server, "hint", json_text(HINTS[dialect->hint_place]));
    note(server, "free_cache", dialect->cache_reads_are_free || provisioned);
    note(server, "quota_code", dialect->sends_quota_code);
    bool is_own = strcmp(json_string(server, "window", window_names[own->window]),
                         window_names[own->window]) == 0;
    note(server, "own_window", is_own);
    note(server, "own_slice",
         is_own && number_at(server, "enforce_per") == seconds_of(own->slice_us));
    note(server, "slices_tokens", own->slices_tokens);
    note(server, "sliced", kinds & (own->slices_tokens ? KIND(RPD) - 1 : KIND(RPM)));
}

static void note_replies(cJSON *server) {
    double scripted = 0;
    const cJSON *reply;
    cJSON_ArrayForEach (reply, array_at(server, "script")) {
        scripted += fmax(1, number_at(reply, "times"));
        note(server, "holds", is_true_at(server, "holds") || number_at(reply, "hold") > 0);
        note(server, "fault_hints",
             is_true_at(server, "fault_hints") || number_at(reply, "retry_after") >= 0);
    }
    cJSON *faults = (cJSON *)array_at(server, "faults");
    for (cJSON *fault = faults ? faults->child : NULL; fault; fault = fault->next) {
        fields_expand(&fault_shape, faults, &fault);
        note(fault, "is_fault", true);
        note(server, "fault_hints",
             is_true_at(server, "fault_hints") || number_at(fault, "retry_after") >= 0);
    }
    struct text replies = {0};
    describe_value(json_get(server, "replies"), &replies);
    note_text(server, "set_replies", &replies);
    json_put(server, "scripted", json_figure(scripted));
    json_put(server, "hint_form", json_text(json_string(server, "retry_after", NULL)));
}

static void note_server(const cJSON *scenario, int index, cJSON *server, bool tries_limits) {
    const unsigned a_day = KIND(RPD) | KIND(TPD);
    const unsigned requests = KIND(RPM) | KIND(RPD);
    unsigned own = note_sizes(server, tries_limits, tries_limits);
    unsigned kinds = own;
    cJSON *model;
    cJSON_ArrayForEach (model, array_at(server, "models")) {
        kinds |= cJSON_IsObject(model) ? note_sizes(model, false, tries_limits) : 0;
    }
    const char *asked =
        note_loads(scenario, cJSON_GetStringValue(part_at(scenario, "endpoints", "model", index)),
                   server, kinds);
    note(server, "matters", own || !is_true_at(server, "unasked"));
    note(server, "limit", kinds);
    note(server, "requests", kinds & requests);
    note(server, "tokens", kinds & ~requests);
    note(server, "total", kinds & (KIND(TPM) | KIND(TPD)));
    note(server, "output", kinds & KIND(OTPM));
    note(server, "refuses", kinds || cJSON_IsObject(json_get(server, "slow_down")));
    json_put(server, "period",
             json_text(!(kinds & a_day) ? "minute"
                       : kinds & ~a_day ? "minute or day"
                                        : "day"));
    note_dialect(server, kinds, asked, part_at(scenario, "classes", "workload", 1));
    note_replies(server);
}

static void note_workload(cJSON *workload) {
    double length_s = 0;
    double rates[2] = {NAN, NAN};
    cJSON *segment;
    cJSON_ArrayForEach (segment, array_at(workload, "load")) {
        double from = number_at(segment, "rate");
        double to = number_at(segment, "to");
        length_s += number_at(segment, "for");
        rates[0] = fmin(rates[0], fmin(from, to));
        rates[1] = fmax(rates[1], fmax(from, to));
        if (fabs(to - from) > 0) {
            note(segment, "is_ramp", true);
        }
    }
    int count = cJSON_GetArraySize(array_at(workload, "load"));
    json_put(workload, "segments", json_figure(count > MOST_SEGMENTS_SHOWN ? (double)count : NAN));
    json_put(workload, "load_s", json_figure(length_s));
    json_put(workload, "least_rate", json_figure(rates[0]));
    json_put(workload, "most_rate", json_figure(rates[1]));
}

/* An object of the scenario, with the facts of its server, and the path to it. */
struct stating {
    const struct shape *shape;
    cJSON *object;
    const cJSON *facts;
    const char *path;
    struct text *idle;
};

static void state_object(struct stating stating, struct text *out);

static const char *joint_before(int place, const struct shape *shape) {
    if (place == 0 || place > MOST_ITEMS_SHOWN) {
        return "";
    }
    bool are_clauses = shape == &fault_shape || shape == &scripted_reply_shape;
    return place == MOST_ITEMS_SHOWN ? "; and more" : are_clauses ? "; " : ", then ";
}

/* Lest the server's key of the same name be taken for one that is left out. */
static void add_absent_keys(const struct shape *shape, cJSON *item) {
    for (const struct field *own = shape->fields; cJSON_IsObject(item) && own->name; own++) {
        if (!json_get(item, own->name)) {
            cJSON_AddNullToObject(item, own->name);
        }
    }
}

static void state_inside(struct stating outer, const struct field *field, struct text *out) {
    cJSON *value = json_get(outer.object, field->name);
    bool is_list = field->type == FIELD_LIST;
    cJSON *item = is_list ? cJSON_GetArrayItem(array_at(outer.object, field->name), 0) : value;
    for (int i = 0; !is_absent(item); item = is_list ? item->next : NULL, i++) {
        char path[512];
        const char *name = is_list ? json_string(item, "name", "") : "";
        snprintf(path, sizeof path, "%s%s.%s%s", outer.path, field->name, name, *name ? "." : "");
        text_add(out, *name ? "" : joint_before(i, field->shape));
        fields_expand(field->shape, is_list ? value : outer.object, &item);
        add_absent_keys(field->shape, item);
        if (cJSON_IsObject(item) && (*name || i < MOST_ITEMS_SHOWN)) {
            state_object((struct stating){field->shape, item,
                                          outer.shape == &server_shape ? outer.object : NULL, path,
                                          outer.idle},
                         out);
        }
    }
}

static bool is_default(const struct field *field, const cJSON *value) {
    cJSON *usual = cJSON_Parse(field->otherwise ? field->otherwise : "null");
    bool is_same = is_absent(value) || cJSON_Compare(value, usual, true);
    cJSON_Delete(usual);
    return is_same;
}

static void state_object(struct stating stating, struct text *out) {
    for (const struct field *field = stating.shape->fields; field->name; field++) {
        struct text inner = {0};
        if (field->needs[0] &&
            !say_within(&inner, field->needs[0], stating.object, stating.facts)) {
            if (!is_default(field, json_get(stating.object, field->name))) {
                text_printf(stating.idle, "%s%s%s, which needs ", stating.idle->length ? "; " : "",
                            stating.path, field->name);
                say_within(stating.idle, field->needs[1], stating.object, stating.facts);
            }
        } else if (field->says) {
            if (field->shape && strstr(field->says, "{*}")) {
                state_inside(stating, field, &inner);
            }
            bool is_there = inner.length || (field->type == FIELD_OBJECT &&
                                             !is_absent(json_get(stating.object, field->name)));
            for (char *at = inner.data;
                 stating.shape == &endpoint_shape && at && (at = strchr(at, '\n'));) {
                *at = ' '; /* an endpoint is one item */
            }
            json_put(stating.object, "*", json_text(is_there ? text_string(&inner) : NULL));
            say_within(out, field->says, stating.object, stating.facts);
        }
        text_free(&inner);
    }
}

void describe_assumptions(const cJSON *scenario, bool tries_limits, struct lines *out,
                          struct text *idle) {
    cJSON *copy = cJSON_IsObject(scenario) ? cJSON_Duplicate(scenario, true) : cJSON_CreateObject();
    cJSON *part;
    for (int i = 0; cJSON_IsObject(part = part_at(copy, "endpoints", "server", i)); i++) {
        note_server(copy, i, part, tries_limits);
    }
    for (int i = 0; cJSON_IsObject(part = part_at(copy, "classes", "workload", i)); i++) {
        note_workload(part);
    }
    struct text all = {0};
    state_object((struct stating){&scenario_shape, copy, NULL, "", idle}, &all);
    for (char *rest = all.data, *line; (line = strsep(&rest, "\n"));) {
        if (*line) {
            text_add(lines_add(out), line + strspn(line, " "));
        }
    }
    describe_strategies(scenario, out, idle);
    text_free(&all);
    cJSON_Delete(copy);
}
