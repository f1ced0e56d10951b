/* The parts of results.csv. */
#include "reports/render/render.h"

#include "common/memory.h"

#include <stdio.h>
#include <string.h>

/* The columns of a row, in runs of figures. New ones come last, so that no column moves. */
static const struct {
    const char *within; /* "ci95." or "worst.", or "" for the mean */
    enum figure_id first;
    enum figure_id last;
} COLUMNS[] = {
    {"", FIGURE_JOBS, FIGURE_COLLAPSE_BEGAN},
    {"ci95.", FIGURE_JOBS, FIGURE_LATENCY_MAX},
    {"worst.", FIGURE_JOBS, FIGURE_LATENCY_MAX},
    {"", FIGURE_GAVE_UP, FIGURE_LOST_TO - 1},
    {"", FIGURE_REPLIES, FIGURE_REPLIES + CAUSE_NOT_SENT - 1},
    {"", FIGURE_UNUSED_TOKENS, FIGURE_VS_ORACLE},
    {"deployable", NO_FIGURE, NO_FIGURE},
    {"", FIGURE_QUEUE_WAIT_MEAN, FIGURE_REPLIES - 1},
};

static void add_cell(struct text *out, const struct result_row *row, enum figure_id id,
                     char *path) {
    if (!row) {
        text_add(out, path);
    } else if (id == NO_FIGURE) {
        text_add(out, row == &NO_ROW ? "" : row->deployable ? "true" : "false");
    } else if (id < FIGURE_REPLIES || json_at(row->json, path)) {
        csv_add_value(out, json_at(row->json, path));
    } else { /* a cause that is not listed had none, if any are known */
        *strchr(path, '.') = '\0';
        text_add(out, counts_at(row->json, path) ? "0" : "");
    }
}

/* One walk writes either line, so the heading cannot drift from the cells. */
void csv_add_row(struct text *out, const struct result_row *row) {
    csv_add_text(out, row ? row->name : "name");
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
        for (enum figure_id id = COLUMNS[i].first; id <= COLUMNS[i].last; id++) {
            char path[64];
            snprintf(path, sizeof path, "%s%s", COLUMNS[i].within,
                     id == NO_FIGURE ? "" : figure_path(id).text);
            if (!figure_is(id, ONLY_RULES)) {
                text_add(out, ",");
                add_cell(out, row, id, path);
            }
        }
    }
    text_add(out, "\n");
}

void csv_add_fields(struct text *out, const cJSON *item, const char *const *keys,
                    const char *ending) {
    for (; *keys; keys++) {
        text_add(out, item ? "" : *keys);
        csv_add_value(out, json_get(item, *keys));
        text_add(out, keys[1] ? "," : ending);
    }
}

void csv_add_list(struct text *out, const cJSON *list, const char *const *keys) {
    csv_add_fields(out, NULL, keys, "\n");
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        csv_add_fields(out, item, keys, "\n");
    }
}
