/* The sections that several kinds of result share. */
#include "reports/content/content.h"

const char *label_at(const struct document *document, size_t index) {
    return document->roster.labels.items[index];
}

const char *label_of(const struct document *document, const char *name) {
    char *const *listed = FIND_NAMED(*document->names, name);
    return listed ? label_at(document, (size_t)(listed - document->names->items)) : name;
}

struct block *add_strategy_item(struct document *document, size_t index) {
    struct block *item = document_add_item(document, label_at(document, index), "");
    item->colour = strategy_colour(index);
    return item;
}

void add_strategy_cell(const struct document *document, struct table *table, bool is_class,
                       size_t index) {
    table_add(table, is_class ? "class" : "strategy", COLUMN_NAMES, label_at(document, index))
        ->colour = strategy_colour(index);
}

void add_full_names(struct document *document) {
    if (!document->roster.numbered) {
        return;
    }
    document_add(document, BLOCK_HEADING, "Names in full");
    for (size_t i = 0; i < document->names->count; i++) {
        struct block *item = document_add_item(document, "", "");
        text_printf(&item->label, "#%zu", i + 1);
        text_printf(&item->words, "\"%s\"", document->names->items[i]);
    }
}

void add_rules(struct document *document, const cJSON *rules) {
    if (!rules || !rules->child) {
        return;
    }
    struct text *words =
        document_add_paragraph(document, TONE_FAINT, "The rules, to be met in every run: ");
    describe_list(rules, " and ", words);
    text_add(words, ".");
}

void add_warnings(struct document *document, const cJSON *notes) {
    JSON_EACH (note, notes) {
        document_add_paragraph(document, TONE_WARNING, string_of(note));
    }
}

struct block *add_said(struct document *document, enum block_kind kind, enum tone tone,
                       const char *template, const cJSON *json) {
    struct text words = {0};
    struct block *block =
        say(&words, template, json) ? document_add(document, kind, words.data) : NULL;
    if (block) {
        block->tone = tone;
    }
    text_free(&words);
    return block;
}

void add_title(struct document *document, const struct result *result, const char *title,
               const char *subject) {
    struct text *words = &document_add(document, BLOCK_TITLE, "")->words;
    if (!document->room.is_terminal) {
        text_printf(words, "%s%s", title, subject);
        words = document_add_paragraph(document, TONE_FAINT, "");
    }
    describe_run(result, words);
    const char *description = json_string(result->scenario, "description", "");
    if (*description) {
        document_add_paragraph(document, TONE_PLAIN, description);
    }
}

void add_opening(struct document *document, const struct result *result, const char *title,
                 const char *subject) {
    add_title(document, result, title, subject);
    find_doubts(document, result);
    add_changes(document, result);
}

void add_reproduce(struct document *document, const struct result *result) {
    const char *command = json_string(result->json, "reproduce", NULL);
    if (document->is_detail && document->room.is_brief) {
        document->is_detail = false;
        document_add_paragraph(document, TONE_FAINT,
                               "--verbose adds the assumptions and more figures.");
    }
    document->part = PART_REPRODUCE;
    if (command) {
        document_add(document, BLOCK_HEADING, "Reproduce it");
        document_add(document, BLOCK_CODE, command);
    } else if (result->program) {
        document_add(document, BLOCK_HEADING, "Run the checks again");
        text_add(&document_add(document, BLOCK_CODE, "retrylab check -- ")->words, result->program);
    }
}

static void add_side(struct text *out, enum figure_id id, const cJSON *value) {
    if (is_absent(value)) {
        text_add(out, "none");
    } else if (id != NO_FIGURE && cJSON_IsNumber(value)) {
        text_add(out, figure_of(id, value->valuedouble).text);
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
        text_add(out, out->length ? ": " : "");
        text_add(out, id != NO_FIGURE        ? figure_specs[id].words
                      : result->searched_key ? result->searched_key
                                             : figure);
        text_add(out, " went from ");
        add_side(out, id, json_get(item, "before"));
        text_add(out, " to ");
        add_side(out, id, json_get(item, "after"));
    }
}

static enum direction direction_of(const cJSON *item) {
    int direction = index_of(json_string(item, "change", ""), DIRECTION_NAMES);
    return direction < 0 ? UNCHANGED : (enum direction)direction;
}

static void add_change_totals(struct document *document, const cJSON *items) {
    int counts[UNCHANGED + 1] = {0};
    JSON_EACH (item, items) {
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
        JSON_EACH (item, items) {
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

void add_if_retried(struct document *document, const struct result *result) {
    const cJSON *bound = json_get(result->json, "if_retried");
    const cJSON *items = array_at(bound, result->searched_key ? "answers" : "strategies");
    if (!items) {
        return;
    }
    document_add(document, BLOCK_HEADING, "If the failed rows were retried");
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             "The log does not tell retries from new jobs, so the rest of this report takes every "
             "row for a job. Choose with --set "
             "workload.trace.failures=lost or =retried. If every failed row was retried later, "
             "that leaves {jobs} job{jobs:s}:",
             bound);
    size_t index = 0;
    for (const cJSON *item = items->child; item && index < result->names.count; item = item->next) {
        say_within(&add_strategy_item(document, index++)->words,
                   result->searched_key ? "{unbounded?}no bound.|{find} {value}[, or {safe_value} "
                                          "under any window].|no answer."
                                        : "{success_rate:percent} succeed[, with a p99 latency of "
                                          "{latency_s.p99:seconds}].",
                   item, result->json);
    }
}
