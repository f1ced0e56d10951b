#include "common/json.h"

#include "common/file.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cJSON would cut a string short there. */
static const char *find_escaped_nul(const char *text) {
    for (const char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (starts_with(at, "\\u0000")) {
            return at;
        }
    }
    return NULL;
}

/* How many brackets are open at `place`. */
static int depth_at(const char *text, const char *place) {
    int depth = 0;
    for (bool in_string = false; text < place; text++) {
        if (in_string && *text == '\\') {
            text++;
        } else if (*text == '"') {
            in_string = !in_string;
        } else if (!in_string) {
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        }
    }
    return depth;
}

/* Decoding is slow, and most requests are ASCII throughout. */
static bool is_utf8(const char *text) {
    while (*text && (unsigned char)*text < 0x80) {
        text++;
    }
    return !*text || mbstowcs(NULL, text, 0) != (size_t)-1;
}

cJSON *json_parse(const char *text, size_t length, struct error *error) {
    if (strlen(text) != length || !is_utf8(text)) {
        error_set(error, "not UTF-8 text; save it as UTF-8");
        return NULL;
    }
    const char *end = find_escaped_nul(text);
    cJSON *document = end ? NULL : cJSON_ParseWithLengthOpts(text, length + 1, &end, true);
    if (document) {
        return document;
    }
    if (depth_at(text, end) >= CJSON_NESTING_LIMIT) {
        error_set(error, "line %zu: nested deeper than the limit of %d levels",
                  line_number(text, end), CJSON_NESTING_LIMIT);
        return NULL;
    }
    /* cJSON's pointer can be a byte late, which at the very end looks like a file cut short. */
    if (end > text && (!*end || *end == '\n') && strchr("}]", end[-1])) {
        end--;
    }
    if (!text[strspn(text, " \t\r\n")]) {
        error_set(error, "it is empty");
        return NULL;
    }
    if (!*end) {
        error_set(error, "line %zu: the JSON ends too early", line_number(text, end));
        return NULL;
    }
    const char *start = end;
    while (start > text && start[-1] != '\n' && (end - start < 20 || (*start & 0xC0) == 0x80)) {
        start--;
    }
    size_t shown = strcspn(start, "\r\n");
    for (shown = shown < 40 ? shown : 40; (start[shown] & 0xC0) == 0x80;) {
        shown++;
    }
    error_set(error,
              "line %zu: not valid JSON near `%.*s` (JSON has matching brackets, straight double "
              "quotes, no comments and no comma after the last item)",
              line_number(text, end), (int)shown, start);
    return NULL;
}

cJSON *json_read_file(const char *path, size_t most_bytes, struct error *error) {
    struct text content = {0};
    bool was_read = file_read(path, most_bytes, &content, error);
    cJSON *document = was_read ? json_parse(content.data, content.length, error) : NULL;
    if (was_read && !document) {
        error_prefix(error, "%s", path);
    }
    text_free(&content);
    return document;
}

/* Most keys that a request is asked for are absent, and their first letter shows it. */
cJSON *json_get(const cJSON *object, const char *key) {
    cJSON *item = object && object->type & cJSON_Object ? object->child : NULL;
    while (item && (*item->string != *key || strcmp(item->string, key) != 0)) {
        item = item->next;
    }
    return item;
}

double json_number(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(json_get(object, key));
}

const char *json_string(const cJSON *object, const char *key, const char *otherwise) {
    const char *string = cJSON_GetStringValue(json_get(object, key));
    return string ? string : otherwise;
}

bool json_is(const cJSON *object, const char *key, const char *value) {
    return strcmp(json_string(object, key, ""), value) == 0;
}

const cJSON *json_find(const cJSON *list, const char *key, const char *value) {
    JSON_EACH (item, list) {
        if (json_is(item, key, value)) {
            return item;
        }
    }
    return NULL;
}

cJSON *json_at(const cJSON *object, const char *path) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        char key[128];
        snprintf(key, sizeof key, "%.*s", (int)(dot - path), path);
        object = json_get(object, key);
    }
    return json_get(object, path);
}

void json_put(cJSON *object, const char *key, cJSON *value) {
    if (json_get(object, key)) {
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    } else {
        cJSON_AddItemToObject(object, key, value);
    }
}

cJSON *json_append(cJSON *object, const char *key, cJSON *item) {
    cJSON *list = json_get(object, key);
    cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(object, key), item);
    return item;
}

cJSON *json_add_to(cJSON *object, const char *key) {
    return json_append(object, key, cJSON_CreateObject());
}

cJSON *json_figure(double value) {
    if (!isfinite(value)) {
        return cJSON_CreateNull();
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", value);
    return cJSON_CreateNumber(strtod(digits, NULL));
}

cJSON *json_text(const char *string) {
    return string ? cJSON_CreateString(string) : cJSON_CreateNull();
}

cJSON *json_printf(const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *string = NULL;
    cJSON *json = vasprintf(&string, format, values) < 0 ? cJSON_CreateNull() : json_text(string);
    va_end(values);
    free(string);
    return json;
}

cJSON *json_take_text(struct text *text) {
    cJSON *json = cJSON_CreateString(text_string(text));
    text_free(text);
    return json;
}

cJSON *json_seed(uint64_t seed) {
    return json_printf("%llu", (unsigned long long)seed);
}

void json_print(struct text *out, const cJSON *document) {
    char *printed = cJSON_Print(document);
    if (!printed) {
        fputs("retrylab: out of memory, or the result is over the limit of 2048 MiB\n", stderr);
        _Exit(EXIT_BAD_INPUT);
    }
    text_add(out, printed);
    text_add(out, "\n");
    cJSON_free(printed);
}
