#include "reports/content/content.h"

#include "reports/content/sentences.h"

size_t label_room(const struct document *document) {
    return document->room.is_terminal ? 28 : 60;
}

struct block *add_strategy_item(struct document *document, const struct roster *roster,
                                size_t index) {
    struct block *item = document_add_item(document, lines_at(&roster->labels, index), "");
    item->colour = strategy_colour(index);
    return item;
}

void add_strategy_cell(struct table *table, const struct roster *roster, size_t index) {
    table_add_words(table, lines_at(&roster->labels, index))->colour = strategy_colour(index);
}

void add_full_names(struct document *document, const struct roster *roster) {
    if (!roster->numbered) {
        return;
    }
    document_add(document, BLOCK_HEADING, "Names in full");
    for (size_t i = 0; i < roster->count; i++) {
        struct block *item = document_add_item(document, "", "");
        text_printf(&item->label, "#%zu", i + 1);
        text_printf(&item->words, "\"%s\"", row_name(roster->rows[i]));
    }
}

void add_rules(struct document *document, const cJSON *result) {
    const cJSON *rules = array_at(result, "rules");
    if (!rules || !rules->child) {
        return;
    }
    struct text *words = &document_add_paragraph(document, TONE_FAINT, "")->words;
    text_add(words, "The rules, to be met in every run: ");
    describe_list(rules, " and ", words);
    text_add(words, ".");
}

void add_assumptions(struct document *document, const cJSON *result, const struct roster *roster) {
    struct lines lines = {0};
    describe_setting(result, roster, &lines);
    document->part = PART_ASSUMPTIONS;
    if (lines.count) {
        document_add(document, BLOCK_HEADING, "Assumptions");
    }
    document_take_lines(document, BLOCK_ITEM, TONE_PLAIN, &lines);
}

static void add_title(struct document *document, const cJSON *result) {
    struct text *title = &document_add(document, BLOCK_TITLE, "")->words;
    enum result_kind kind = kind_of(result);
    if (!document->room.is_terminal) {
        static const char *const TITLES[] = {
            [RESULT_RUN] = "Retry strategies compared",
            [RESULT_CHECK] = "retrylab check: ",
            [RESULT_SWEEP] = "Sweep of ",
            [RESULT_PLAN] = "Capacity plan for ",
            [RESULT_TUNE] = "Retry settings to ship",
        };
        text_add(title, kind != RESULT_RUN            ? TITLES[kind]
                        : !json_get(result, "engine") ? "What the server saw"
                        : has_classes(result)         ? "Mixed traffic on one key"
                                                      : TITLES[kind]);
        text_add(title, json_string(result, kind == RESULT_PLAN ? "find" : "program", ""));
        describe_varied_keys(result, title);
        if (kind == RESULT_CHECK) {
            return;
        }
        title = &document_add_paragraph(document, TONE_FAINT, "")->words;
    }
    describe_run(result, title);
    const char *description = json_string(json_get(result, "scenario"), "description", "");
    if (*description) {
        document_add_paragraph(document, TONE_PLAIN, description);
    }
    struct lines warnings = {0};
    describe_warnings(result, &warnings);
    document_take_lines(document, BLOCK_PARAGRAPH, TONE_BAD, &warnings);
}

static void add_reproduce(struct document *document, const cJSON *result) {
    const char *command = json_string(result, "reproduce", NULL);
    const char *program = json_string(result, "program", NULL);
    document->part = PART_REPRODUCE;
    if (command) {
        document_add(document, BLOCK_HEADING, "Reproduce it");
        document_add(document, BLOCK_CODE, command);
    } else if (program) {
        document_add(document, BLOCK_HEADING, "Run the checks again");
        text_add(&document_add(document, BLOCK_CODE, "retrylab check -- ")->words, program);
    }
}

struct document document_make(const cJSON *result, struct room room) {
    static void (*const BUILDERS[])(struct document *, const cJSON *) = {
        [RESULT_RUN] = add_run,   [RESULT_CHECK] = add_check, [RESULT_SWEEP] = add_sweep,
        [RESULT_PLAN] = add_plan, [RESULT_TUNE] = add_tune,
    };
    struct document document = {.room = room, .part = PART_TITLE};
    /* In a terminal, the user has only just typed the program's name. */
    if (!room.is_terminal || kind_of(result) != RESULT_CHECK) {
        add_title(&document, result);
    }
    add_changes(&document, result);
    BUILDERS[kind_of(result)](&document, result);
    add_reproduce(&document, result);
    return document;
}
