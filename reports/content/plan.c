/* The report of a plan. */
#include "reports/content/content.h"

#include "reports/content/sentences.h"

#include <math.h>

struct plan {
    const char *key;
    bool greatest;
    struct roster roster;
    /* The places of the answers that ask for the least and for the most, or the roster's count. */
    size_t best;
    size_t worst;
};

static double value_of(const struct plan *plan, size_t index) {
    return index < plan->roster.count ? number_at(plan->roster.rows[index], "value") : NAN;
}

static bool is_unbounded(const struct plan *plan, size_t index) {
    return cJSON_IsTrue(json_get(plan->roster.rows[index], "unbounded"));
}

/* Whether the answer is one to recommend, or to compare others with. */
static bool counts(const struct plan *plan, size_t index) {
    const cJSON *row = cJSON_GetArrayItem(array_at(plan->roster.rows[index], "rows"), 0);
    return !isnan(value_of(plan, index)) && !is_unbounded(plan, index) &&
           !cJSON_IsFalse(json_get(row, "deployable"));
}

static void rank(struct plan *plan) {
    double sign = plan->greatest ? 1 : -1;
    plan->best = plan->worst = plan->roster.count;
    for (size_t i = 0; i < plan->roster.count; i++) {
        if (!counts(plan, i)) {
            continue;
        }
        if (!(sign * value_of(plan, i) <= sign * value_of(plan, plan->best))) {
            plan->best = i;
        }
        if (!(sign * value_of(plan, i) >= sign * value_of(plan, plan->worst))) {
            plan->worst = i;
        }
    }
}

static void add_amount(struct text *out, const struct plan *plan, double value) {
    static const char *const KEYS[] = {"server.rpm",       "server.tpm",    "server.capacity",
                                       "workload.workers", "workload.rate", NULL};
    static const char *const UNITS[][2] = {{"request", " a minute"},
                                           {"token", " a minute"},
                                           {"slot", ""},
                                           {"worker", ""},
                                           {"job", " a second"}};
    size_t place = 0;
    while (KEYS[place] && !ends_with(plan->key, KEYS[place])) { /* It may be a class's key. */
        place++;
    }
    if (!KEYS[place]) {
        text_printf(out, "%s = %s", plan->key, figure_exact(value).text);
    } else {
        text_printf(out, "%s %s%s%s", figure_exact(value).text, UNITS[place][0], plural(value),
                    UNITS[place][1]);
    }
}

static void add_headline(struct document *document, const struct plan *plan) {
    double best = value_of(plan, plan->best);
    struct text *out =
        &document_add_paragraph(document, isnan(best) ? TONE_BAD : TONE_PLAIN, "")->words;
    if (isnan(best)) {
        bool any = false;
        for (size_t i = 0; i < plan->roster.count; i++) {
            any = any || !isnan(value_of(plan, i));
        }
        text_printf(out,
                    any ? "There is no value of %s to recommend."
                        : "No value of %s that was tried meets the rules.",
                    plan->key);
        return;
    }
    text_printf(out, "The %s %s that meets the rules is %s, with ",
                plan->greatest ? "greatest" : "least", plan->key, figure_exact(best).text);
    size_t ties = 0;
    for (size_t i = 0; i < plan->roster.count; i++) {
        if (value_of(plan, i) == best && counts(plan, i)) {
            text_printf(out, "%s%s", ties++ ? " or " : "", lines_at(&plan->roster.labels, i));
        }
    }
    text_add(out, ".");
}

static void describe_need(const struct plan *plan, size_t index, struct text *out) {
    double value = value_of(plan, index);
    double worst = value_of(plan, plan->worst);
    text_add(out, plan->greatest ? "Takes up to " : "Needs ");
    add_amount(out, plan, value);
    if (value != worst && worst > 0) {
        text_printf(out, ", %s%% %s than %s", figure_points(fabs(value / worst - 1)).text,
                    plan->greatest ? "more" : "less", lines_at(&plan->roster.labels, plan->worst));
    }
    text_add(out, ".");
}

static void describe_range(const cJSON *answer, struct text *out) {
    double from = number_at(answer, "works_from");
    double to = number_at(answer, "works_to");
    if (isnan(from) && isnan(to)) {
        text_add(out, " It works at every value of the scan");
    } else if (isnan(from)) {
        text_printf(out, " It works up to %s", figure_exact(to).text);
    } else if (isnan(to)) {
        text_printf(out, " It works from %s up", figure_exact(from).text);
    } else {
        text_printf(out, " It works only from %s to %s", figure_exact(from).text,
                    figure_exact(to).text);
    }
    if (cJSON_GetArraySize(array_at(answer, "fails_at")) > 0) {
        text_add(out, ", but the edge is ragged: it fails at ");
        describe_list(array_at(answer, "fails_at"), " and ", out);
        text_add(out, ", so leave a margin");
    }
    text_add(out, ".");
}

static void describe_bounds(const struct plan *plan, const cJSON *answer, struct text *out) {
    if (cJSON_GetArraySize(array_at(answer, "binds")) > 0) {
        text_add(out, " What binds is ");
        describe_list(array_at(answer, "binds"), " or ", out);
        text_add(out, ".");
    }
    double headroom = number_at(answer, "headroom");
    if (!isnan(number_at(answer, "bound"))) {
        text_printf(out, " The arithmetic %s is %s", plan->greatest ? "ceiling" : "floor",
                    figure_rate(number_at(answer, "bound")).text);
        if (!isnan(headroom)) {
            text_printf(out, ", so the headroom is %s", figure_signed_percent(headroom).text);
        }
        text_add(out, ".");
    }
}

static void describe_windows(const struct plan *plan, const cJSON *answer, struct text *out) {
    size_t holding = 0;
    size_t failing = 0;
    const cJSON *window;
    cJSON_ArrayForEach (window, array_at(answer, "windows")) {
        if (cJSON_IsTrue(json_get(window, "holds"))) {
            text_printf(out, "%s a %s", holding++ ? " or" : " It also holds under",
                        json_string(window, "window", "different"));
        }
    }
    text_add(out, holding ? " window." : "");
    cJSON_ArrayForEach (window, array_at(answer, "windows")) {
        if (cJSON_IsTrue(json_get(window, "holds"))) {
            continue;
        }
        double value = number_at(window, "value");
        text_printf(out, "%s a %s window (", failing++ ? " or" : " It does not hold under",
                    json_string(window, "window", "different"));
        if (isnan(value)) {
            text_add(out, "nothing works there)");
        } else {
            text_printf(out, "%s %s)", plan->greatest ? "takes" : "needs",
                        figure_exact(value).text);
        }
    }
    text_add(out, failing ? "." : "");
}

static void add_headroom_warning(struct document *document, const struct plan *plan) {
    struct text *out = NULL;
    for (size_t i = 0; i < plan->roster.count; i++) {
        if (counts(plan, i) && number_at(plan->roster.rows[i], "headroom") < 0) {
            const char *separator = out ? ", " : "The headroom is below 0 for ";
            out = out ? out : &document_add_paragraph(document, TONE_WARNING, "")->words;
            text_printf(out, "%s%s", separator, lines_at(&plan->roster.labels, i));
        }
    }
    if (out) {
        text_add(
            out,
            ". Either the run is short enough to live off the allowance that it starts with, or "
            "the rules allow losses or a backlog. For a load that lasts, plan with more --jobs.");
    }
}

static void add_answers(struct document *document, const struct plan *plan) {
    document_add(document, BLOCK_HEADING, "Answer");
    add_headline(document, plan);
    for (size_t i = 0; i < plan->roster.count; i++) {
        const cJSON *answer = plan->roster.rows[i];
        struct text *out = &add_strategy_item(document, &plan->roster, i)->words;
        if (isnan(value_of(plan, i))) {
            text_printf(out, "No answer. %s", json_string(answer, "reason", ""));
        } else if (is_unbounded(plan, i)) {
            text_printf(out,
                        "The rules set no bound: they hold even at %s, where the search ends, "
                        "since the jobs just queue or fit one burst. Add a rule on latency or "
                        "makespan, or more --jobs.",
                        figure_exact(value_of(plan, i)).text);
            continue;
        } else {
            describe_need(plan, i, out);
            describe_range(answer, out);
        }
        describe_bounds(plan, answer, out);
        describe_windows(plan, answer, out);
    }
    add_headroom_warning(document, plan);
}

static void add_table_row(struct table *table, const struct plan *plan, size_t index,
                          const cJSON *row, bool by_class) {
    const cJSON *answer = plan->roster.rows[index];
    add_strategy_cell(table, &plan->roster, index);
    if (by_class) {
        table_add_words(table, json_string(row, "class", "-"));
    }
    table_add_number(table, value_of(plan, index), figure_exact);
    table_add_number(table, number_at(answer, "bound"), figure_rate);
    table_add_number(table, number_at(answer, "headroom"), figure_signed_percent);
    for (size_t i = 0; i <= MAKESPAN; i++) {
        if (i != GOODPUT) {
            table_add_number(table, number_at(row, MEASURES[i].path), MEASURES[i].format);
        }
    }
}

static void add_table(struct document *document, const struct plan *plan, bool by_class) {
    document_add(document, BLOCK_HEADING, "At each answer");
    struct table *table = document_add_table(document);
    table_add_column(table, "strategy", COLUMN_NAMES);
    if (by_class) {
        table_add_column(table, "class", COLUMN_NAMES);
    }
    table_add_column(table, plan->key, COLUMN_NUMBERS);
    table_add_column(table, plan->greatest ? "ceiling" : "floor", COLUMN_NUMBERS);
    table_add_column(table, "headroom", COLUMN_NUMBERS);
    for (size_t i = 0; i <= MAKESPAN; i++) {
        if (i != GOODPUT) {
            table_add_column(table, MEASURES[i].brief, COLUMN_NUMBERS);
        }
    }
    for (size_t i = 0; i < plan->roster.count; i++) {
        const cJSON *row = cJSON_GetArrayItem(array_at(plan->roster.rows[i], "rows"), 0);
        do { /* A null answer has no rows, and still gets a line. */
            add_table_row(table, plan, i, row, by_class);
            row = row ? row->next : NULL;
        } while (row);
    }
    text_printf(&document_add_paragraph(document, TONE_FAINT, "")->words,
                "%s: what arithmetic allows for a load that lasts. headroom: the margin kept from "
                "it. The rest are "
                "means over the runs. p99: latency of the jobs that succeeded. wasted: calls that "
                "brought no answer. makespan: when the last job ended.",
                plan->greatest ? "ceiling" : "floor");
}

void add_plan(struct document *document, const cJSON *result) {
    struct plan plan = {.key = json_string(result, "find", "the key"),
                        .greatest = seeks_greatest(result),
                        .roster = roster_of(array_at(result, "answers"), label_room(document))};
    rank(&plan);
    document->part = PART_ANSWER;
    add_answers(document, &plan);
    add_rules(document, result);
    document->part = PART_FIGURES;
    add_table(document, &plan, has_classes(result));
    add_full_names(document, &plan.roster);
    add_assumptions(document, result, &plan.roster);
    text_printf(&document_add_item(document, "", "")->words,
                "Searched, in place of any value above: %s.", plan.key);
    roster_free(&plan.roster);
}
