/* The section on what changed since a baseline. */
#include "reports/content/content.h"

static void add_side(struct text *out, const struct figure_spec *measure, const cJSON *value) {
    if (is_absent(value)) {
        text_add(out, "none");
    } else if (measure && cJSON_IsNumber(value)) {
        text_add(out, figure_format(measure)(value->valuedouble).text);
    } else {
        describe_value(value, out);
    }
}

static void describe_change(const struct result *result, const cJSON *item, struct text *out) {
    text_add(out, json_string(item, "name", ""));
    if (json_get(item, "values")) {
        text_add(out, out->length ? " at " : "the point ");
        describe_point(json_get(item, "values"), out);
    }
    const char *figure = json_string(item, "figure", NULL);
    if (figure) {
        enum figure_id id = figure_named(figure);
        const struct figure_spec *measure = id == NO_FIGURE ? NULL : &figure_specs[id];
        text_add(out, out->length ? ": " : "");
        text_add(out, measure                ? measure->words
                      : result->searched_key ? result->searched_key
                                             : figure);
        text_add(out, " went from ");
        add_side(out, measure, json_get(item, "before"));
        text_add(out, " to ");
        add_side(out, measure, json_get(item, "after"));
    }
}

static enum direction direction_of(const cJSON *item) {
    int direction = index_of(json_string(item, "change", ""), DIRECTION_NAMES);
    return direction < 0 ? UNCHANGED : (enum direction)direction;
}

static void add_change_totals(struct document *document, const cJSON *items) {
    int counts[UNCHANGED + 1] = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, items) {
        counts[direction_of(item)]++;
    }
    enum tone tone = counts[WORSE] ? TONE_BAD : counts[UNDECIDED] ? TONE_WARNING : TONE_GOOD;
    struct text *words = document_add_paragraph(document, tone, "");
    if (counts[UNDECIDED] && !counts[WORSE]) {
        text_printf(words, "Undecided: %d figure%s worse, but chance may explain it.",
                    counts[UNDECIDED], counts[UNDECIDED] == 1 ? " looks" : "s look");
    } else if (counts[WORSE] || counts[BETTER]) {
        text_printf(words, "%s: %d worse and %d better, by more than noise.",
                    counts[WORSE] ? "REGRESSION" : "No regression", counts[WORSE], counts[BETTER]);
    } else {
        text_add(words, "No regression: nothing is better or worse by more than noise.");
    }
}

void add_changes(struct document *document, const struct result *result) {
    static const enum tone TONES[UNCHANGED] = {[WORSE] = TONE_BAD,
                                               [UNDECIDED] = TONE_WARNING,
                                               [BETTER] = TONE_GOOD,
                                               [REMOVED] = TONE_WARNING};
    const cJSON *items = array_at(result->changes, "items");
    if (!result->changes) {
        return;
    }
    document->part = PART_CHANGES;
    document_add(document, BLOCK_HEADING, "Changes since the baseline");
    add_change_totals(document, items);
    size_t count = 0;
    for (enum direction direction = WORSE; direction < UNCHANGED; direction++) {
        const cJSON *item;
        cJSON_ArrayForEach (item, items) {
            if (direction_of(item) == direction && count++ < document->room.most_rows) {
                struct block *block = document_add_item(document, DIRECTION_NAMES[direction], "");
                block->tone = TONES[direction];
                describe_change(result, item, &block->words);
            }
        }
    }
    if (count > document->room.most_rows) {
        text_printf(document_add_paragraph(document, TONE_FAINT, ""),
                    "%zu more are under `changes` in the JSON.", count - document->room.most_rows);
    }
    add_warnings(document, array_at(result->changes, "notes"));
}
