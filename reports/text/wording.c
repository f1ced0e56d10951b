#include "reports/text/wording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct figure figure_of(enum figure_id id, double value) {
    return figure_format(&figure_specs[id])(value);
}

void describe_value(const cJSON *value, struct text *out) {
    if (cJSON_IsNumber(value)) {
        text_add(out, figure_exact(value->valuedouble).text);
    } else if (cJSON_IsString(value)) {
        text_add(out, value->valuestring);
    } else {
        char *printed = cJSON_PrintUnformatted(value);
        text_add(out, printed ? printed : "-");
        cJSON_free(printed);
    }
}

void describe_point(const cJSON *values, struct text *out) {
    JSON_EACH (value, values) {
        text_printf(out, "%s%s=", value == values->child ? "" : ", ",
                    value->string ? value->string : "");
        describe_value(value, out);
    }
}

void describe_list(const cJSON *list, const char *last_joint, struct text *out) {
    enum { MOST_SHOWN = 8 };
    int shown = 0;
    JSON_EACH (item, list) {
        if (shown == MOST_SHOWN && item->next) {
            text_printf(out, "%s%d more", last_joint, cJSON_GetArraySize(list) - shown);
            return;
        }
        text_add(out, !shown++ ? "" : item->next ? ", " : last_joint);
        describe_value(item, out);
    }
}

static bool is_on(const cJSON *value) {
    return value && (cJSON_IsTrue(value) || value->child || cJSON_GetNumberValue(value) > 0 ||
                     (cJSON_IsString(value) && *value->valuestring));
}

static void add_formed(struct text *out, const cJSON *value, const char *form) {
    static const char *const names[] = {"count", "percent", "points", "seconds",
                                        "ratio", "rate",    "money",  NULL};
    static figure_writer *const writers[] = {figure_count,   figure_percent, figure_points,
                                             figure_seconds, figure_ratio,   figure_rate,
                                             figure_money};
    size_t start = out->length;
    if (index_of(form, names) >= 0) {
        text_add(out, writers[index_of(form, names)](cJSON_GetNumberValue(value)).text);
    } else if (strcmp(form, "s") == 0) {
        text_add(out, plural(cJSON_GetNumberValue(value)));
    } else if (cJSON_IsArray(value) && strcmp(form, "bytes") != 0) {
        describe_list(value, *form ? " or " : ", ", out);
    } else {
        describe_value(value, out);
    }
    if (strcmp(form, "bytes") == 0) {
        double bytes = (double)(out->length - start);
        out->length = start;
        text_printf(out, "%s byte%s", figure_exact(bytes).text, plural(bytes));
    }
}

struct filling {
    struct text *out;
    const cJSON *json;
    const cJSON *outer;
    const char *at;
};

static bool fill_blank(struct filling *filling) {
    char key[96];
    size_t length = strcspn(filling->at, "}");
    snprintf(key, sizeof key, "%.*s", (int)length, filling->at);
    filling->at += length + 1;
    char *mark = key + strcspn(key, ":?!=~>");
    const char *rest = *mark ? mark + 1 : "";
    char test = *mark;
    *mark = '\0';
    const cJSON *value =
        json_at(filling->json, key) ? json_at(filling->json, key) : json_at(filling->outer, key);
    if (test == '?' || test == '!') {
        return is_on(value) == (test == '?');
    }
    if (test == '>') {
        return cJSON_GetNumberValue(value) > strtod(rest, NULL);
    }
    const char *form = test == ':' ? rest : "";
    if (*form == '-') {
        form++;
    } else if (strcmp(form, "text") == 0 ? !cJSON_IsString(value) : !value || cJSON_IsNull(value)) {
        return test == '~';
    }
    size_t start = filling->out->length;
    add_formed(filling->out, value, form);
    if (test != '=' && test != '~') {
        return true;
    }
    filling->out->length = start;
    return (strcmp(text_string(filling->out) + start, rest) == 0) == (test == '=');
}

/* Up to and past the closing bracket. */
static bool fill_choice(struct filling *filling) {
    struct text *out = filling->out;
    bool is_chosen = false;
    bool holds = true;
    size_t kept = out->length;
    for (;;) {
        char next = *filling->at;
        filling->at += next != '\0';
        if (next == '{') {
            holds &= fill_blank(filling);
        } else if (next == '[') {
            fill_choice(filling);
        } else if (!strchr("|]", next)) {
            text_add_bytes(out, &next, 1);
        } else {
            kept = out->length = holds && !is_chosen ? out->length : kept;
            text_add(out, "");
            is_chosen |= holds;
            holds = true;
            if (next != '|') {
                return is_chosen;
            }
        }
    }
}

bool say_within(struct text *out, const char *template, const cJSON *json, const cJSON *outer) {
    return fill_choice(&(struct filling){out, json, outer, template});
}
