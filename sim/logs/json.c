/* JSON Lines, arrays and indented objects. Each object is flattened to dotted keys and values. */
#include "sim/logs/rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* So many objects may be other events before one shows the format. */
enum { MOST_KEY_DEPTH = 8, LONGEST_KEY_PATH = 256, MOST_HELD = 200 };

struct flat_object {
    struct trace_cells keys;
    struct trace_cells values;
    size_t line;
};

struct json_reader {
    struct trace_rows *rows;
    struct flat_object held[MOST_HELD]; /* once the format is known, only the first is used */
    size_t held_count;
    struct trace_cells chosen_keys;
    struct flat_object first; /* for a message */

    /* An object that is not a line of its own. */
    struct text pending;
    size_t line; /* where it starts */
    size_t depth;
    bool in_string, after_backslash, in_array;
};

static void add_value(struct trace_cells *cells, const cJSON *value) {
    char digits[32] = "";
    const char *text = digits;
    if (cJSON_IsString(value)) {
        text = value->valuestring;
    } else if (cJSON_IsNumber(value) && value->valuedouble == value->valueint) {
        snprintf(digits, sizeof digits, "%d", value->valueint);
    } else if (cJSON_IsNumber(value)) {
        double number = value->valuedouble;
        /* In full, since "1.7e+18" would count as rounded and "1.234" as doubtful. */
        bool whole = number == floor(number) && fabs(number) < 1e20;
        snprintf(digits, sizeof digits,
                 whole                 ? "%.0f"
                 : fabs(number) < 1e15 ? "%.7f"
                                       : "%g",
                 number);
    } else {
        text = cJSON_IsTrue(value)     ? "true"
               : cJSON_IsFalse(value)  ? "false"
               : value && value->child ? "[...]"
                                       : "";
    }
    trace_cells_add(cells, text, strlen(text));
}

static void flatten(struct flat_object *flat, const cJSON *object, char *path, size_t start,
                    int depth) {
    JSON_EACH (item, object) {
        /* OTLP writes a map as [{"key": K, "value": {"intValue": V}}]. */
        const char *key = item->string ? item->string : json_string(item, "key", "");
        const cJSON *value = item->string ? item : cJSON_GetArrayItem(json_get(item, "value"), 0);
        size_t end = start + strnlen(key, LONGEST_KEY_PATH - 1 - start);
        memcpy(path + start, key, end - start);
        bool is_map = cJSON_IsObject(value) || (cJSON_IsArray(value) && !strcmp(key, "attributes"));
        if (is_map && value->child && depth + 1 < MOST_KEY_DEPTH && end + 1 < LONGEST_KEY_PATH) {
            path[end] = '.';
            flatten(flat, value, path, end + 1, depth + 1);
        } else {
            trace_cells_add(&flat->keys, path, end);
            add_value(&flat->values, value);
        }
    }
}

static bool take_flat(struct json_reader *reader, struct flat_object *flat, struct error *error) {
    struct trace_rows *rows = reader->rows;
    if (!reader->chosen_keys.count || !trace_cells_equal(&flat->keys, &reader->chosen_keys)) {
        if (!trace_columns_choose(&rows->columns, &flat->keys, error)) {
            return false;
        }
        struct trace_cells spare = reader->chosen_keys;
        reader->chosen_keys = flat->keys;
        flat->keys = spare;
    }
    if (!reader->first.line) {
        reader->first.line = flat->line;
        for (size_t i = 0; i < reader->chosen_keys.count; i++) {
            const char *key = trace_cell(&reader->chosen_keys, i);
            trace_cells_add(&reader->first.keys, key, strlen(key));
        }
    }
    bool has_no_time = !rows->columns.first_name[TRACE_TIME] &&
                       rows->columns.place[TRACE_INPUT] != TRACE_NO_COLUMN;
    return has_no_time ? trace_columns_check(&rows->columns, &reader->chosen_keys, error)
                       : trace_rows_add(rows, &flat->values, flat->line, error);
}

static bool take_held(struct json_reader *reader, const struct trace_format *format,
                      struct error *error) {
    if (!reader->rows->columns.format && !trace_rows_set_format(reader->rows, format, error)) {
        return false;
    }
    for (struct flat_object *flat = reader->held; reader->held_count; flat++) {
        reader->held_count--;
        if (!take_flat(reader, flat, error)) {
            return fail_at(error, "line %zu", flat->line);
        }
        trace_cells_clear(&flat->keys);
        trace_cells_clear(&flat->values);
    }
    return true;
}

/* The list of rows that an export wraps, or NULL. A logged reply may have `data` of its own. */
static const cJSON *rows_within(const cJSON *object) {
    static const char *const wrappers[] = {"resourceSpans", "scopeSpans", "spans",
                                           "data",          "results",    NULL};
    const cJSON *list = NULL;
    JSON_EACH (item, object) {
        list = cJSON_IsArray(item) && index_of(item->string, wrappers) >= 0 ? item : list;
    }
    if (!list || json_is(object, "object", "bucket")) {
        return list;
    }
    JSON_EACH (item, object) {
        if (trace_column_role(&(struct trace_config){0}, item->string) == TRACE_TIME) {
            return NULL;
        }
    }
    return list;
}

static bool take_object(struct json_reader *reader, const cJSON *object, const cJSON *wrapper,
                        struct error *error) {
    if (!cJSON_IsObject(object)) {
        return fail(error, "line %zu: not one whole JSON object; mend or remove it", reader->line);
    }
    const cJSON *list = rows_within(object);
    JSON_EACH (item, list) {
        if (!take_object(reader, item, object, error)) {
            return false;
        }
    }
    if (list) {
        return true;
    }
    char path[LONGEST_KEY_PATH];
    struct flat_object *flat = &reader->held[reader->held_count++];
    flat->line = reader->line;
    flatten(flat, object, path, 0, 0);
    /* A bucket has the times of its results. */
    flatten(flat, json_get(wrapper, "start_time") ? wrapper : NULL, path, 0, 0);
    const struct trace_format *format = reader->rows->columns.format;
    bool is_settled = format || reader->held_count == MOST_HELD;
    format = format ? format : trace_format_of(&flat->keys);
    return !(is_settled || format->name) || take_held(reader, format, error);
}

/* Not json_parse, which refuses a \u0000 that a logged prompt may well hold. */
static cJSON *parse(const char *text) {
    return cJSON_ParseWithOpts(text, NULL, true);
}

static bool take_parsed(struct json_reader *reader, cJSON *object, struct error *error) {
    bool taken = take_object(reader, object, NULL, error);
    cJSON_Delete(object);
    text_clear(&reader->pending);
    return taken;
}

/* Follows the text up to the brace that closes the pending object, and returns what is after. */
static const char *scan(struct json_reader *reader, const char *at) {
    do {
        if (reader->in_string) {
            reader->in_string = reader->after_backslash || *at != '"';
            reader->after_backslash = !reader->after_backslash && *at == '\\';
        } else {
            reader->in_string = *at == '"';
            reader->depth += (size_t)((*at == '{') - (*at == '}'));
        }
    } while (*++at && reader->depth);
    return at;
}

static bool take_line(struct json_reader *reader, const struct trace_lines *lines,
                      struct error *error) {
    const char *at = text_string(&lines->line);
    cJSON *whole = !reader->depth && !reader->in_array && *at == '{' ? parse(at) : NULL;
    if (whole) {
        reader->line = lines->number;
        return take_parsed(reader, whole, error);
    }
    while (*at) {
        if (!reader->depth) {
            reader->line = lines->number;
            if (strchr(reader->in_array ? " \t,]" : " \t,[", *at)) {
                reader->in_array = *at == '[' || (reader->in_array && *at != ']');
                at++;
                continue;
            }
            if (*at != '{') {
                return take_parsed(reader, NULL, error);
            }
        }
        const char *end = scan(reader, at);
        text_add_bytes(&reader->pending, at, (size_t)(end - at));
        at = end;
        if (!reader->depth && !take_parsed(reader, parse(reader->pending.data), error)) {
            return false;
        }
    }
    if (reader->in_string && !lines->unfinished) {
        return take_parsed(reader, NULL, error);
    }
    return reader->pending.length <= TRACE_MOST_LINE_BYTES ||
           fail(error, "line %zu: an object is never closed, or is over the limit of %zu MiB",
                reader->line, TRACE_MOST_LINE_BYTES / MIB);
}

static bool finish(struct json_reader *reader, struct error *error) {
    if (reader->depth) {
        return take_parsed(reader, NULL, error);
    }
    if (reader->in_array) {
        return fail(error, "line %zu: the JSON array is never closed, so the file is cut short",
                    reader->line);
    }
    return take_held(reader, trace_format_of(&(struct trace_cells){0}), error) &&
           (!reader->first.line ||
            trace_columns_check(&reader->rows->columns, &reader->first.keys, error) ||
            fail_at(error, "line %zu", reader->first.line));
}

bool trace_read_json(struct trace_rows *rows, struct error *error) {
    struct trace_lines *lines = &rows->lines;
    struct json_reader reader = {rows};
    rows->framing = "JSON";
    rows->times.dot_is_decimal = true;
    bool fine = true;
    while (fine && !lines->ended) {
        fine = take_line(&reader, lines, error);
        lines->is_journal = rows->columns.format && rows->columns.format->is_journal;
        fine = fine && trace_lines_next(lines, error);
    }
    fine = fine && finish(&reader, error);
    for (size_t i = 0; i < MOST_HELD; i++) {
        trace_cells_free(&reader.held[i].keys);
        trace_cells_free(&reader.held[i].values);
    }
    trace_cells_free(&reader.chosen_keys);
    trace_cells_free(&reader.first.keys);
    text_free(&reader.pending);
    return fine;
}
