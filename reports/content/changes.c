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

static void describe_change(const struct result *result, const struct change *item,
                            struct text *out) {
    text_add(out, item->name);
    if (item->point) {
        text_add(out, out->length ? " at " : "the point ");
        describe_point(item->point, out);
    }
    const char *figure = item->figure;
    if (figure) {
        enum figure_id id = figure_named(figure);
        const struct figure_spec *measure = id == NO_FIGURE ? NULL : &figure_specs[id];
        text_add(out, out->length ? ": " : "");
        text_add(out, measure                ? measure->words
                      : result->searched_key ? result->searched_key
                                             : figure);
        text_add(out, " went from ");
        add_side(out, measure, item->before);
        text_add(out, " to ");
        add_side(out, measure, item->after);
    }
}

static void add_totals(struct document *document, const struct changes *changes) {
    int worse = 0;
    int better = 0;
    int undecided = 0;
    FOR_EACH (item, *changes) {
        worse += item->direction == WORSE;
        better += item->direction == BETTER;
        undecided += item->direction == UNDECIDED;
    }
    enum tone tone = worse ? TONE_BAD : undecided ? TONE_WARNING : TONE_GOOD;
    struct text *words = document_add_paragraph(document, tone, "");
    if (undecided && !worse) {
        text_printf(words, "Undecided: %d figure%s worse, but chance may explain it.", undecided,
                    undecided == 1 ? " looks" : "s look");
    } else if (worse || better) {
        text_printf(words, "%s: %d worse and %d better, by more than noise.",
                    worse ? "REGRESSION" : "No regression", worse, better);
    } else {
        text_add(words, "No regression: nothing is better or worse by more than noise.");
    }
}

void add_changes(struct document *document, const struct result *result) {
    static const enum tone TONES[UNCHANGED] = {[WORSE] = TONE_BAD,
                                               [UNDECIDED] = TONE_WARNING,
                                               [BETTER] = TONE_GOOD,
                                               [REMOVED] = TONE_WARNING};
    const struct changes *changes = &result->changes;
    if (!changes->exists) {
        return;
    }
    document->part = PART_CHANGES;
    document_add(document, BLOCK_HEADING, "Changes since the baseline");
    add_totals(document, changes);
    size_t count = 0;
    for (enum direction direction = WORSE; direction < UNCHANGED; direction++) {
        FOR_EACH (item, *changes) {
            if (item->direction == direction && count++ < document->room.most_rows) {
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
    FOR_EACH (note, changes->notes) {
        document_add_paragraph(document, TONE_WARNING, *note);
    }
}
