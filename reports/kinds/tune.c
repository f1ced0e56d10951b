/* The report of a tuning: candidate settings, and the one that meets the rules with least waste. */
#include "reports/kinds/kind.h"

#include <string.h>

enum { MOST_FRONT_ROWS = 12 };

static void describe_confirmed(const struct result *result, const cJSON *winner, struct text *out) {
    const char *name = json_string(winner, "name", "");
    const struct result_row *row = arm_row(result->rows, name);
    text_printf(out, "%s%s", name, row == &NO_ROW ? "" : ", with ");
    describe_arm(result->rows, name,
                 "{success_rate:percent} success, {wasted_calls:count} wasted calls[ and a p99 "
                 "latency of {latency_s.p99:seconds}][, at a cost of {cost:money} a run]",
                 out);
    text_add(out, ".");
    describe_slowness(row->mean[FIGURE_VS_ORACLE], out);
    if (is_true_at(winner, "narrow")) {
        text_add(out, " It met the rules in every run, but with little to spare.");
    }
}

static void add_search(struct document *document, const struct tuned *tuning,
                       const cJSON *confirmation) {
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    text_printf(out, "Of %zu candidate%s, %zu met the rules in the search.",
                tuning->candidates.count, plural((double)tuning->candidates.count),
                tuning->meeting_count);
    if (tuning->winner) {
        double runs = number_at(confirmation, "runs");
        text_printf(out,
                    " The winner wastes the fewest calls of those that met them again in %s fresh "
                    "run%s (seed ",
                    figure_exact(runs).text, plural(runs));
        describe_value(json_get(confirmation, "seed"), out);
        text_printf(out,
                    "), which its figures are from. So many runs rule out, with 95%% confidence, "
                    "that it breaks a rule in over %s of runs.",
                    figure_ruled_out(runs).text);
    }
    int rejected = cJSON_GetArraySize(array_at(confirmation, "rejected"));
    if (rejected) {
        text_printf(out, " On fresh seeds, %d candidate%s broke a rule or came too close to it.",
                    rejected, plural(rejected));
    }
}

static void add_winner(struct document *document, const struct result *result) {
    const struct tuned *tuning = result->details;
    document_add(document, BLOCK_HEADING, "Answer");
    if (tuning->winner) {
        describe_confirmed(result, json_get(result->json, "winner"),
                           document_add_paragraph(document, TONE_PLAIN, "The winner is "));
    } else if (is_true_at(result->json, "no_trouble")) {
        document_add_paragraph(document, TONE_PLAIN,
                               "Nothing was refused or faulted, so no setting was put to the test, "
                               "and there is no winner. Tighten a limit, or add a fault.");
    } else if (number_at(result->json, "overload") > 1) {
        text_printf(document_add_paragraph(document, TONE_BAD, "There is no winner: "),
                    "the load is %s times what the limits allow, and no retry setting makes up for "
                    "that. Find the limit that it needs with the plan command.",
                    figure_ratio(number_at(result->json, "overload")).text);
    } else {
        document_add_paragraph(document, TONE_BAD,
                               "There is no winner: none of the settings tried reliably meets the "
                               "rules, with no queue that keeps growing or collapses. Loosen "
                               "them, or find the limit that they need with the plan command.");
    }
    JSON_EACH (unknown, array_at(result->json, "unknowns")) {
        if (tuning->winner) {
            find_unknown(document, unknown, NULL, result->rows, NULL);
        } else {
            cJSON *lost = cJSON_CreateObject();
            note_rules_lost(lost, "rows", unknown, NULL, result->rows);
            find_rules_lost(document, unknown, "rows", lost->child);
            cJSON_Delete(lost);
        }
    }
    add_search(document, tuning, json_get(result->json, "confirmation"));
    add_rules(document, result->rules);
    const cJSON *settings = json_at(result->json, "winner.settings");
    if (settings) {
        document_add_paragraph(document, TONE_PLAIN,
                               "Its settings, for a scenario's \"strategies\":");
        json_print(&document_add(document, BLOCK_CODE, "")->words, settings);
    }
    if (json_get(settings, "hedge_after") || json_get(settings, "route")) {
        document_add_paragraph(document, TONE_FAINT,
                               "The official SDKs have no setting for a hedge or a route. Those "
                               "take code of your own, or a gateway.");
    }
}

static void add_libraries(struct document *document, const struct result *result) {
    const cJSON *libraries = array_at(result->json, "libraries");
    if (cJSON_GetArraySize(libraries)) {
        document_add(document, BLOCK_HEADING, "The best found for each library");
    }
    JSON_EACH (library, libraries) {
        struct block *item = document_add(document, BLOCK_ITEM, "");
        say(&item->label, "[{library:text}|?][ {version:text}]", library);
        if (cJSON_IsString(json_at(library, "candidate.name"))) {
            describe_confirmed(result, json_get(library, "candidate"), &item->words);
            document_add(document, BLOCK_CODE, json_string(library, "snippet", ""));
        } else {
            text_add(&item->words, "None of the settings tried reliably meets the rules.");
        }
    }
}

static void add_candidate(struct table *table, bool has_makespan, bool has_cost,
                          const struct tuned_candidate *candidate) {
    table_add(table, "candidate", COLUMN_NAMES, candidate->name)->colour =
        strategy_colour(candidate->family_place);
    table_add_figure(table, FIGURE_SUCCESS_RATE, candidate->figures.success_rate);
    table_add_figure(table, FIGURE_WASTED_CALLS, candidate->figures.wasted_calls);
    table_add_figure(table, FIGURE_LATENCY_P99, candidate->figures.p99_s);
    if (has_makespan) {
        table_add_figure(table, FIGURE_MAKESPAN, candidate->figures.makespan_s);
    }
    if (has_cost) {
        table_add_figure(table, FIGURE_COST, candidate->cost);
    }
}

static void add_front(struct document *document, const struct tuned *tuning, bool has_makespan) {
    document_add(document, BLOCK_HEADING, "The trade-off front");
    struct table *table = document_add_table(document);
    size_t count = tuning->front.count;
    if (!count) { /* A row that is never ended leaves only its headings. */
        add_candidate(table, has_makespan, tuning->has_cost, &(struct tuned_candidate){""});
    }
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_FRONT_ROWS || i == count - 1) {
            add_candidate(table, has_makespan, tuning->has_cost, &tuning->front.items[i]);
            table_end_row(table);
        }
    }
    struct text *caption = document_add_paragraph(document, TONE_FAINT, "");
    text_add(caption, tuning->meeting_count
                          ? "These meet the rules, and no other that does has both fewer wasted "
                            "calls and a lower p99."
                          : "None meets the rules. No other candidate has both more success and "
                            "fewer wasted calls than one of these.");
    if (count > MOST_FRONT_ROWS + 1) {
        text_printf(caption, " %zu more lie before the last row.", count - MOST_FRONT_ROWS - 1);
    }
    text_add(caption, " Figures are means over the search's runs. Every candidate is in "
                      "results.csv, which --out DIR writes.");
}

static void add_sections(struct document *document, const struct result *result) {
    add_opening(document, result, "Retry settings to ship", "");
    document->part = PART_ANSWER;
    add_winner(document, result);
    document->part = PART_RULES;
    add_libraries(document, result);
    document->part = PART_FIGURES;
    add_front(document, result->details, !result->is_steady);
    add_assumptions(document, result);
}

static void add_csv(struct text *out, const struct result *result) {
    const struct tuned *tuning = result->details;
    const char *cost = tuning->has_cost ? "cost" : NULL;
    const char *const keys[] = {"name",  "success_rate", "wasted_calls", "p99_s", "makespan_s",
                                "meets", "on_front",     "settings",     cost,    NULL};
    csv_add_list(out, array_at(result->json, "candidates"), keys);
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct tuned *tuning = result->details;
    const char *winner = tuning->winner;
    junit_add_expectations(junit, result->rows, NULL);
    junit_add_case(junit, "retrylab tune", "a setting meets the rules",
                   winner ? CASE_PASSED : CASE_FAILED, winner ? winner : "there is no winner");
}

/* Only the winners are compared, by their figures on the fresh seeds. */
static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct tuned *old_tuning = old->details;
    const struct tuned *new_tuning = new->details;
    const char *before = old_tuning->winner;
    const char *after = new_tuning->winner;
    bool same_winner = before && after ? strcmp(before, after) == 0 : before == after;
    comparison->pairs++;
    comparison->old_runs = run_count(number_at(old->json, "confirmation.runs"));
    comparison->new_runs = run_count(number_at(new->json, "confirmation.runs"));
    if (!same_winner) {
        comparison_add_figure(comparison, NULL,
                              before && after ? CHANGED
                              : after         ? BETTER
                                              : worse_unless_chance(comparison),
                              "winner", json_text(before), json_text(after));
    }
    const struct result_row *old_row = arm_row(old->rows, before);
    const struct result_row *new_row = arm_row(new->rows, after);
    if (old_row != &NO_ROW && new_row != &NO_ROW &&
        (same_winner || worse_unless_chance(comparison) == WORSE)) {
        compare_rows(comparison, old_row, new_row);
    }
}

const struct kind tune_kind = {
    .command = "tune",
    .decode = decode_tuning,
    .add_sections = add_sections,
    .add_charts = {chart_front},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"tune-front"},
};
