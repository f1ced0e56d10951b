#include "reports/kind.h"

#include "reports/figures.h"
#include "reports/roster.h"

#include <string.h>

enum result_kind kind_of(const cJSON *result) {
    static const char *const COMMANDS[] = {"run", "check", "sweep", "plan", "tune", NULL};
    int place = index_of(json_string(result, "command", ""), COMMANDS);
    if (place >= 0) {
        return (enum result_kind)place;
    }
    return array_at(result, "checks") ? RESULT_CHECK : RESULT_RUN;
}

const cJSON *item_named(const cJSON *list, const char *key, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        const char *found = json_string(item, key, NULL);
        if (found && name && strcmp(found, name) == 0) {
            return item;
        }
    }
    return NULL;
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

void describe_point(const cJSON *point, struct text *out) {
    const cJSON *values = json_get(point, "values");
    const cJSON *value;
    cJSON_ArrayForEach (value, values) {
        text_printf(out, "%s%s=", value == values->child ? "" : ", ",
                    value->string ? value->string : "");
        describe_value(value, out);
    }
}

bool seeks_greatest(const cJSON *plan) {
    return strcmp(json_string(plan, "seeks", ""), "greatest") == 0;
}

bool has_classes(const cJSON *result) {
    return cJSON_GetArraySize(array_at(json_get(result, "scenario"), "classes")) > 0;
}

void describe_list(const cJSON *list, const char *last_joint, struct text *out) {
    enum { MOST_SHOWN = 8 };
    int shown = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (shown == MOST_SHOWN && item->next) {
            text_printf(out, "%s%d more", last_joint, cJSON_GetArraySize(list) - shown);
            return;
        }
        text_add(out, !shown++ ? "" : item->next ? ", " : last_joint);
        describe_value(item, out);
    }
}

void describe_varied_keys(const cJSON *result, struct text *out) {
    const cJSON *vary = array_at(result, "vary");
    const cJSON *varied;
    cJSON_ArrayForEach (varied, vary) {
        text_printf(out, "%s%s", varied == vary->child ? "" : " by ",
                    json_string(varied, "key", ""));
    }
}
