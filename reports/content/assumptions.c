/* The scenario in plain words, from the templates in its tables of fields. Each key that is away
 * from its default shows in a sentence, or else in the list of those that have no effect. A copy of
 * the scenario first gets the facts that templates ask about and that no key states. */
#include "common/memory.h"
#include "reports/content/content.h"
#include "sim/scenario/scenario.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ITEMS_SHOWN = 20, MOST_SEGMENTS_SHOWN = 6 };

#define KIND(limit) (1U << LIMIT_##limit)

static void note(cJSON *object, const char *fact, bool holds) {
    json_put(object, fact, cJSON_CreateBool(holds));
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
    json_put(limits, "sizes", json_take_text(&sizes));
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
    JSON_EACH (reply, array_at(server, "script")) {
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
    json_put(server, "set_replies", json_take_text(&replies));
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
            if (stating.shape == &endpoint_shape) {
                text_replace(&inner, '\n', ' '); /* an endpoint is one item */
            }
            json_put(stating.object, "*", json_text(is_there ? text_string(&inner) : NULL));
            say_within(out, field->says, stating.object, stating.facts);
        }
        text_free(&inner);
    }
}

static bool is_limit_key(const char *key) {
    return key && (starts_with(key, "server.") || starts_with(key, "endpoints.")) &&
           (ends_with(key, "pm") || ends_with(key, "pd"));
}

static void add_scenario(struct document *document, const struct result *result,
                         struct text *idle) {
    /* A plan or a sweep can set a limit that the scenario lacks, and then its window matters. */
    bool tries_limits = is_limit_key(result->searched_key);
    JSON_EACH (axis, array_at(result->json, "vary")) {
        tries_limits = tries_limits || is_limit_key(json_string(axis, "key", NULL));
    }
    cJSON *copy = cJSON_IsObject(result->scenario) ? cJSON_Duplicate(result->scenario, true)
                                                   : cJSON_CreateObject();
    const cJSON *endpoints = array_at(result->scenario, "endpoints");
    if (cJSON_IsString(json_at(result->json, "live.url"))) {
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "server");
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "endpoints");
        endpoints = NULL;
    }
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
            document_add(document, BLOCK_ITEM, line + strspn(line, " "));
        }
    }
    add_strategies(document, array_at(result->scenario, "strategies"), endpoints, idle);
    text_free(&all);
    cJSON_Delete(copy);
}

void add_trace(struct document *document, const cJSON *trace) {
    static const char *const NOTES[] = {
        "{retries=lost}The log does not tell retries from new jobs, so every row counts as a job.",
        "{retries=retried}The log does not tell retries from new jobs, so every failed row counts "
        "as retried later.",
        "{filled_rows?}Sizes were filled in, from a retry or a like request, for {filled_rows} "
        "row{filled_rows:s} without usage.",
        "{bucket_s?}The rows are sums over {bucket_s:seconds}, whose requests are spread evenly. "
        "Bursts within that time are unknown, and may need a higher limit.",
        "{unread_cells?}Cells that are no valid number or time, and count as empty: "
        "{unread_cells}.",
        "{unknown_statuses?}Rows with an unknown status, which count as served: "
        "{unknown_statuses}.",
    };
    if (!cJSON_IsObject(trace)) {
        return;
    }
    struct text *out = &document_add_item(document, "", "")->words;
    say(out,
        "Read [{path}|the log] ([{format}|unknown format]): [{rows} row{rows:s}][{skipped_rows?} "
        "({skipped_rows} left out as no requests)][, {jobs} job{jobs:s}]",
        trace);
    say(out,
        json_number(trace, "requests") > json_number(trace, "jobs") ? " in {requests} attempts"
                                                                    : "",
        trace);
    say(out,
        "[ over {span_s:seconds}].[{input_tokens!}{output_tokens!}{cached_tokens!}| Tokens: "
        "[{input_tokens?}{input_tokens} in]"
        "[{output_tokens?}[{input_tokens?}, ]{output_tokens} "
        "out][{cached_tokens?}[{input_tokens!}{output_tokens!}|, ]{cached_tokens} more read from "
        "cache].]"
        "[{failed?} In the log, {failed} failed, and {refused} of those by a rate limit or quota.]",
        trace);
    out = &document_add_item(document, "", "")->words;
    say(out, "Columns: [{columns.time}|time] ([{unit~date}in {unit}|as a date])", trace);
    JSON_EACH (column, json_get(trace, "columns")) {
        if (cJSON_IsString(column) && column != json_at(trace, "columns.time")) {
            text_printf(out, ", %s", column->valuestring);
        }
    }
    say(out,
        ".[ {unitless_column} is not used, since its name gives no unit such as _ms or _s.][ "
        "{unread_column} is not a known name, so its tokens are not counted.]",
        trace);
    for (size_t i = 0; i < COUNT_OF(NOTES); i++) {
        add_said(document, BLOCK_ITEM, TONE_PLAIN, NOTES[i], trace);
    }
}

static void add_observed(struct document *document, const struct result *result,
                         const struct result_row *row, const char *label) {
    struct text *out = &document_add_item(document, "", label)->words;
    say_within(
        out,
        ": as the server saw it, from the first request."
        "[{trace?}{scenario!} These figures are of requests, not jobs, so success and latency are "
        "left out; `retrylab explain` counts the jobs that were lost."
        "|{success_rate~0}{success_rate!} The server cannot tell which requests were one job, so "
        "success and latency are unknown."
        "[{scenario?} Give --jobs the number that the program does, or put job-0, job-1, ... in "
        "the prompts of jobs that take several calls.]]"
        "[{limits.tpm?} Its own prompts count against the token limit, not the scenario's sizes.]"
        "[{early_retries?} Calls that came back before their hint was over: {early_retries:count}.]"
        "[{exit.status?} With jobs unanswered, it exited with status {exit.status}[{exit.output?} "
        "and printed: {exit.output}|.]]",
        row->json, result->json);
    text_replace(out, '\n', ' ');
}

/* A terminal gets only what the user did not type: what was read, seen, or left without effect. */
void add_assumptions(struct document *document, const struct result *result) {
    struct text idle = {0};
    document->part = PART_ASSUMPTIONS;
    document->is_detail = true;
    document_add(document, BLOCK_HEADING, "Assumptions");
    add_scenario(document, result, &idle);
    add_said(document, BLOCK_ITEM, TONE_PLAIN,
             "Driver: it ran {live.lateness_s.p50:seconds} late at the median, "
             "{live.lateness_s.p99:seconds} at p99 and {live.lateness_s.max:seconds} at worst.",
             result->json);
    document->is_detail = false;
    add_said(document, BLOCK_ITEM, TONE_PLAIN, "Server: {live.url}, with whatever limits it has.",
             result->json);
    add_trace(document, json_get(result->json, "trace"));
    JSON_EACH (trace, array_at(result->json, "class_traces")) {
        add_trace(document, trace);
    }
    for (size_t i = 0; i < result->rows.count && i < result->names.count; i++) {
        if (result->rows.items[i].observed) {
            add_observed(document, result, &result->rows.items[i], label_at(document, i));
        }
    }
    if (idle.length) {
        add_finding(document, "no_effect", "keys", json_text(idle.data), NULL);
    }
    text_free(&idle);
    document->is_detail = true;
}
