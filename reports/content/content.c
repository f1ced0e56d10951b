#include "reports/content/content.h"

#include <string.h>

const char *label_at(const struct document *document, size_t index) {
    return lines_at(&document->roster.labels, index);
}

const char *label_of(const struct document *document, const struct result *result,
                     const char *name) {
    size_t place = lines_find(&result->names, name);
    return place < result->names.count ? label_at(document, place) : name;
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

void add_full_names(struct document *document, const struct lines *names) {
    if (!document->roster.numbered) {
        return;
    }
    document_add(document, BLOCK_HEADING, "Names in full");
    for (size_t i = 0; i < names->count; i++) {
        struct block *item = document_add_item(document, "", "");
        text_printf(&item->label, "#%zu", i + 1);
        text_printf(&item->words, "\"%s\"", lines_at(names, i));
    }
}

void add_rules(struct document *document, const cJSON *rules) {
    if (!rules || !rules->child) {
        return;
    }
    struct text *words = document_add_paragraph(document, TONE_FAINT, "");
    text_add(words, "The rules, to be met in every run: ");
    describe_list(rules, " and ", words);
    text_add(words, ".");
}

void add_warnings(struct document *document, const cJSON *notes) {
    const cJSON *note;
    cJSON_ArrayForEach (note, notes) {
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

static bool is_limit_key(const char *key) {
    return key && (starts_with(key, "server.") || starts_with(key, "endpoints.")) &&
           (ends_with(key, "pm") || ends_with(key, "pd"));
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
    for (char *at = out->data; (at = strchr(at, '\n'));) {
        *at = ' ';
    }
}

/* A terminal gets only what the user did not type: what was read, seen, or left without effect. */
void add_assumptions(struct document *document, const struct result *result) {
    /* A plan or a sweep can set a limit that the scenario lacks, and then its window matters too.
     */
    bool tries_limits = is_limit_key(result->searched_key);
    const cJSON *axis;
    cJSON_ArrayForEach (axis, array_at(result->json, "vary")) {
        tries_limits = tries_limits || is_limit_key(json_string(axis, "key", NULL));
    }
    cJSON *scenario = cJSON_Duplicate(result->scenario, true);
    if (cJSON_IsString(json_at(result->json, "live.url"))) {
        cJSON_DeleteItemFromObjectCaseSensitive(scenario, "server");
        cJSON_DeleteItemFromObjectCaseSensitive(scenario, "endpoints");
    }
    struct lines lines = {0};
    struct text idle = {0};
    describe_assumptions(scenario, tries_limits, &lines, &idle);
    cJSON_Delete(scenario);
    document->part = PART_ASSUMPTIONS;
    document->is_detail = true;
    document_add(document, BLOCK_HEADING, "Assumptions");
    for (size_t i = 0; i < lines.count; i++) {
        document_add(document, BLOCK_ITEM, lines_at(&lines, i));
    }
    lines_free(&lines);
    add_said(document, BLOCK_ITEM, TONE_PLAIN,
             "Driver: it ran {live.lateness_s.p50:seconds} late at the median, "
             "{live.lateness_s.p99:seconds} at p99 and {live.lateness_s.max:seconds} at worst.",
             result->json);
    document->is_detail = false;
    add_said(document, BLOCK_ITEM, TONE_PLAIN, "Server: {live.url}, with whatever limits it has.",
             result->json);
    add_trace(document, json_get(result->json, "trace"));
    const cJSON *trace;
    cJSON_ArrayForEach (trace, array_at(result->json, "class_traces")) {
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
    const char *program = result->program;
    if (document->is_detail && document->room.is_brief) {
        document->is_detail = false;
        document_add_paragraph(document, TONE_FAINT,
                               "--verbose adds the assumptions and more figures.");
    }
    document->part = PART_REPRODUCE;
    if (command) {
        document_add(document, BLOCK_HEADING, "Reproduce it");
        document_add(document, BLOCK_CODE, command);
    } else if (program) {
        document_add(document, BLOCK_HEADING, "Run the checks again");
        text_add(&document_add(document, BLOCK_CODE, "retrylab check -- ")->words, program);
    }
}
