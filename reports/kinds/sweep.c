/* The report of a sweep: the rows of a run at each point of a grid. */
#include "reports/kinds/kind.h"

#include <math.h>
#include <string.h>

enum { MOST_STRETCHES = 6 };

/* What the table may take of a page, and what a cell takes beyond its words. */
enum { MOST_TABLE_BYTES = 1000000, CELL_BYTES = 80 };

static void describe_span(const struct swept *sweep, size_t index, enum figure_id id,
                          struct text *out) {
    double least = NAN;
    double most = NAN;
    FOR_EACH (point, sweep->points) {
        least = fmin(least, row_at(point->rows, index)->mean[id]);
        most = fmax(most, row_at(point->rows, index)->mean[id]);
    }
    if (isnan(least)) {
        text_add(out, "has no value");
    } else if (least == most) {
        text_printf(out, "is %s throughout", figure_of(id, least).text);
    } else {
        text_printf(out, "is between %s and %s", figure_of(id, least).text,
                    figure_of(id, most).text);
    }
}

static void describe_knee(const struct swept *sweep, const cJSON *knee, size_t index,
                          struct text *out) {
    enum figure_id id = figure_named(json_string(knee, "figure", NULL));
    double value = number_at(knee, "value");
    const struct swept_axis *axis = sweep->axes.items;
    if (id == NO_FIGURE || isnan(value)) {
        text_add(out, "No knee stands out. ");
        return;
    }
    text_printf(out, "The knee in %s is at %s = %s", figure_specs[id].words, axis->key,
                figure_exact(value).text);
    FOR_EACH (point, sweep->points) {
        if (cJSON_GetNumberValue(point_value(point, axis)) == value) {
            text_printf(out, ", where it is %s",
                        figure_of(id, row_at(point->rows, index)->mean[id]).text);
            break;
        }
    }
    text_add(out, ". ");
}

/* "600 to 900, 1,200". A stretch ends at a missing point, since nothing is known there. */
static size_t describe_stretches(const struct swept *sweep, size_t index, struct text *out) {
    const struct swept_axis *axis = sweep->axes.items;
    const struct point *last = &sweep->points.items[sweep->points.count - 1];
    size_t count = 0;
    FOR_EACH (point, sweep->points) {
        if (point_rules(point, index) != RULES_MET) {
            continue;
        }
        const struct point *first = point;
        while (axis->numeric && point < last && point_rules(point + 1, index) == RULES_MET &&
               point[1].index == point->index + 1) {
            point++;
        }
        text_add(out, count++ ? "; " : "");
        describe_value(point_value(first, axis), out);
        if (point != first) {
            text_add(out, " to ");
            describe_value(point_value(point, axis), out);
        }
    }
    return count;
}

static void describe_rules(const struct swept *sweep, size_t index, struct text *out) {
    size_t met = 0;
    size_t judged = 0;
    FOR_EACH (point, sweep->points) {
        enum rules_outcome outcome = point_rules(point, index);
        met += outcome == RULES_MET;
        judged += outcome != RULES_ABSENT;
    }
    struct text stretches = {0};
    if (met == 0 || met == judged) {
        text_add(out, !judged ? ""
                      : met   ? "The rules hold at every point. "
                              : "The rules hold at no point. ");
    } else if (sweep->axes.count == 1 &&
               describe_stretches(sweep, index, &stretches) <= MOST_STRETCHES) {
        text_printf(out, "The rules hold at %s = %s. ", sweep->axes.items->key,
                    text_string(&stretches));
    } else {
        text_printf(out, "The rules hold at %zu of %zu points. ", met, judged);
    }
    text_free(&stretches);
}

/* The same rule appears once for each strategy that it covers. */
static void add_rules_of_points(struct document *document, struct result_rows rows) {
    cJSON *rules = cJSON_CreateArray();
    FOR_EACH (expectation, rows.expectations) {
        if (FIND_NAMED(rows.expectations, expectation->rule) == expectation) {
            cJSON_AddItemToArray(rules, cJSON_CreateString(expectation->rule));
        }
    }
    add_rules(document, rules);
    cJSON_Delete(rules);
}

static void add_answer(struct document *document, const struct result *result) {
    const struct swept *sweep = result->details;
    document_add(document, BLOCK_HEADING, "Answer");
    if (result->names.count == 0) {
        document_add_paragraph(document, TONE_PLAIN, "There is no point to show.");
        return;
    }
    for (size_t i = 0; i < result->names.count; i++) {
        struct text *words = &add_strategy_item(document, i)->words;
        const cJSON *knee = json_find(sweep->knees, "strategy", result->names.items[i]);
        if (knee) {
            describe_knee(sweep, knee, i, words);
        }
        describe_rules(sweep, i, words);
        text_add(words, "Success ");
        describe_span(sweep, i, FIGURE_SUCCESS_RATE, words);
        bool fades = false;
        FOR_EACH (point, sweep->points) {
            const struct result_row *row = row_at(point->rows, i);
            fades |= row->mean[FIGURE_LONG_RUN_SUCCESS] < row->worst[FIGURE_SUCCESS_RATE];
        }
        if (fades) {
            text_add(words, ", but in the long run it ");
            describe_span(sweep, i, FIGURE_LONG_RUN_SUCCESS, words);
        }
        text_add(words, ", and p99 ");
        describe_span(sweep, i, FIGURE_LATENCY_P99, words);
        if (sweep->has_cost) {
            text_add(words, ". The cost of a run ");
            describe_span(sweep, i, FIGURE_COST, words);
        }
        text_add(words, ".");
    }
    add_rules_of_points(document, sweep->points.items->rows);
}

static void add_row(const struct document *document, struct table *table,
                    const struct result *result, const struct point *point, size_t index) {
    static const char *const WORDS[] = {"-", "met", "not met"};
    static const enum tone TONES[] = {TONE_PLAIN, TONE_GOOD, TONE_BAD};
    const struct swept *sweep = result->details;
    const struct result_row *row = row_at(point->rows, index);
    FOR_EACH (axis, sweep->axes) {
        const cJSON *value = point_value(point, axis);
        struct cell *cell =
            table_add(table, axis->key, axis->numeric ? COLUMN_NUMBERS : COLUMN_NAMES, "");
        describe_value(value, &cell->words);
        cell->number = cJSON_GetNumberValue(value);
    }
    add_strategy_cell(document, table, result->has_classes, index);
    if (sweep->points.items->rows.expectations.count) {
        enum rules_outcome outcome = point_rules(point, index);
        table_add(table, "rules", COLUMN_NAMES, WORDS[outcome])->tone = TONES[outcome];
    }
    table_add_figure(table, FIGURE_SUCCESS_RATE, row->mean[FIGURE_SUCCESS_RATE]);
    table_add_figure(table, FIGURE_GOODPUT, row->mean[FIGURE_GOODPUT]);
    table_add_figure(table, FIGURE_LATENCY_P99, row->mean[FIGURE_LATENCY_P99]);
    table_add_figure(table, FIGURE_WASTED_CALLS, row->mean[FIGURE_WASTED_CALLS]);
    if (!result->is_steady) {
        table_add_figure(table, FIGURE_MAKESPAN, row->mean[FIGURE_MAKESPAN]);
    }
    if (sweep->has_cost) {
        table_add_figure(table, FIGURE_COST, row->mean[FIGURE_COST]);
    }
    table_end_row(table);
}

/* At least the first and the last. */
static size_t fitting_points(const struct document *document, const struct swept *sweep,
                             size_t columns) {
    struct text words = {0};
    size_t longest = 0;
    FOR_EACH (point, sweep->points) {
        text_clear(&words);
        describe_point(point->values, &words);
        longest = words.length > longest ? words.length : longest;
    }
    text_free(&words);
    /* Markup can double the words. */
    size_t row_bytes =
        columns * CELL_BYTES + 2 * (longest + widest_columns(&document->roster.labels));
    size_t rows = MOST_TABLE_BYTES / row_bytes;
    size_t fitting = smaller(rows, document->room.most_rows) / document->roster.labels.count;
    return fitting >= sweep->points.count ? sweep->points.count : fitting < 2 ? 2 : fitting;
}

static void add_points(struct document *document, const struct result *result) {
    const struct swept *sweep = result->details;
    document_add(document, BLOCK_HEADING, "Points");
    struct table *table = document_add_table(document);
    size_t count = sweep->points.count;
    size_t wanted = count;
    size_t shown = 0;
    for (size_t place = 0; place < count; place++) {
        /* Evenly spread, from the first to the last. */
        if (place * (wanted - 1) < shown * (count - 1)) {
            continue;
        }
        for (size_t i = 0; i < result->names.count; i++) {
            add_row(document, table, result, &sweep->points.items[place], i);
        }
        if (!shown++) { /* The columns are now known. */
            wanted = fitting_points(document, sweep, table->column_count);
        }
    }
    struct text *caption = document_add_paragraph(document, TONE_FAINT, "");
    if (shown < count) {
        text_printf(caption,
                    "These are %zu of %zu points. All are in results.csv, which --out DIR writes, "
                    "and in --json. ",
                    shown, count);
    }
    text_add(caption, "Means over the runs. goodput: jobs done a second. p99: latency of the jobs "
                      "that succeeded. wasted: calls that brought no answer.");
    text_add(caption, result->is_steady ? "" : " makespan: when the last job ended.");
    text_add(caption, sweep->has_cost ? " cost: of a run's tokens." : "");
}

/* Where the client, and not the provider, sets the pace. `key` is NULL for a queue that grows. */
static void find_pace(struct document *document, const struct swept *sweep, const char *key) {
    const struct result_row *first = NULL;
    struct text place = {0};
    double count = 0;
    FOR_EACH (point, sweep->points) {
        FOR_EACH (row, point->rows) {
            bool is_hit =
                key ? strcmp(row->bottleneck, key) == 0 : row->mean[FIGURE_QUEUE_GROWS] > 0;
            count += is_hit;
            if (is_hit && !first) {
                first = row;
                describe_point(point->values, &place);
            }
        }
    }
    if (first && !FIND_NAMED(sweep->axes, key)) {
        add_finding(document, key ? "bottleneck" : "queue_grows", "key", json_text(key), "count",
                    json_figure(count), "row", json_text(first->name), "point",
                    json_text(text_string(&place)), NULL);
    }
    text_free(&place);
}

static const char *name_of(const cJSON *unknown) {
    return json_string(unknown, "window", json_string(unknown, "key", ""));
}

/* Each once: where it breaks the rules, or else at the first point that it moves. */
static void find_unknowns(struct document *document, const struct swept *sweep) {
    cJSON *lost = cJSON_CreateObject();
    FOR_EACH (point, sweep->points) {
        JSON_EACH (unknown, array_at(point->json, "unknowns")) {
            note_rules_lost(lost, name_of(unknown), unknown, point->values, point->rows);
        }
    }
    cJSON *told = cJSON_CreateObject();
    FOR_EACH (point, sweep->points) {
        JSON_EACH (unknown, array_at(point->json, "unknowns")) {
            const cJSON *points = json_get(lost, name_of(unknown));
            if (json_get(told, name_of(unknown))) {
                continue;
            }
            find_rules_lost(document, unknown, "points", points);
            if (points || find_unknown(document, unknown, point->values, point->rows, NULL)) {
                cJSON_AddTrueToObject(told, name_of(unknown));
            }
        }
    }
    cJSON_Delete(told);
    cJSON_Delete(lost);
}

static void add_missing_points(struct document *document, const struct result *result,
                               const char *kind) {
    const struct swept *sweep = result->details;
    add_finding(document, kind, "index", json_figure(number_at(result->json, "shard.index")),
                "count", json_figure(number_at(result->json, "shard.count")), "points",
                json_figure((double)sweep->points.count), "all", json_figure(sweep->grid_size),
                NULL);
}

static void add_sections(struct document *document, const struct result *result) {
    const struct swept *sweep = result->details;
    struct text keys = {0};
    FOR_EACH (axis, sweep->axes) {
        text_printf(&keys, "%s%s", axis == sweep->axes.items ? "" : " by ", axis->key);
    }
    add_title(document, result, "Sweep of ", text_string(&keys));
    if (cJSON_IsObject(json_get(result->json, "shard"))) {
        add_missing_points(document, result, "shard");
    }
    if (result->partial) {
        add_missing_points(document, result, "partial");
    }
    add_changes(document, result);
    document->part = PART_ANSWER;
    add_answer(document, result);
    find_unknowns(document, sweep);
    find_pace(document, sweep, "workload.workers");
    find_pace(document, sweep, "concurrency");
    find_pace(document, sweep, NULL);
    document->part = PART_FIGURES;
    if (result->names.count) {
        add_points(document, result);
    }
    add_full_names(document);
    add_assumptions(document, result);
    text_printf(&document_add_item(document, "", "")->words,
                "Varied, in place of any value above: %s (%s point%s).", text_string(&keys),
                figure_exact(sweep->grid_size).text, plural(sweep->grid_size));
    text_free(&keys);
}

static void add_csv(struct text *out, const struct result *result) {
    static const char *const OUTCOMES[] = {
        [RULES_ABSENT] = ",", [RULES_MET] = "true,", [RULES_UNMET] = "false,"};
    const struct swept *sweep = result->details;
    FOR_EACH (axis, sweep->axes) {
        csv_add_text(out, axis->key);
        text_add(out, ",");
    }
    text_add(out, "rules_met,");
    csv_add_row(out, NULL);
    FOR_EACH (point, sweep->points) {
        for (size_t i = 0; i < point->rows.count; i++) {
            FOR_EACH (axis, sweep->axes) {
                csv_add_value(out, point_value(point, axis));
                text_add(out, ",");
            }
            text_add(out, OUTCOMES[point_rules(point, i)]);
            csv_add_row(out, &point->rows.items[i]);
        }
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct swept *sweep = result->details;
    FOR_EACH (point, sweep->points) {
        junit_add_expectations(junit, point->rows, point->values);
    }
}

/* Starts at the last match and wraps around, so that grids in the same order take one pass. */
static const struct point *find_point(const struct swept *sweep, const cJSON *values,
                                      size_t *last) {
    for (size_t step = 0; step < sweep->points.count; step++) {
        size_t place = (*last + step) % sweep->points.count;
        if (cJSON_Compare(sweep->points.items[place].values, values, true)) {
            *last = place;
            return &sweep->points.items[place];
        }
    }
    return NULL;
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct swept *before = old->details;
    const struct swept *after = new->details;
    size_t last = 0;
    FOR_EACH (point, after->points) {
        const struct point *earlier = find_point(before, point->values, &last);
        comparison->point = point->values;
        comparison->rows = after->points.count * after->points.items->rows.count;
        if (earlier) {
            COMPARE_LISTS(comparison, earlier->rows, point->rows, compare_rows);
        } else {
            comparison_add(comparison, NULL, ADDED);
        }
    }
    last = 0;
    FOR_EACH (point, before->points) {
        comparison->point = point->values;
        if (!find_point(after, point->values, &last)) {
            comparison_add(comparison, NULL, REMOVED);
        }
    }
}

const struct kind sweep_kind = {
    .command = "sweep",
    .decode = decode_sweep,
    .add_sections = add_sections,
    .add_charts = {chart_curves, chart_heat_maps},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
};
