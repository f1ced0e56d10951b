/* The report of a plan: for each strategy, the least or greatest value that meets the rules. */
#include "reports/kinds/kind.h"

#include "common/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Longer than any one reply should take, or than the longest window. */
#define LONG_WAIT_S 60

enum scope { OWN_WINDOW, ANY_WINDOW };

static struct found found_in(const struct answer *answer, enum scope scope) {
    return scope == OWN_WINDOW ? answer->own : answer->safe;
}

static bool is_recommended(const struct answer *answer) {
    return !answer->unbounded && row_at(answer->rows, 0)->deployable;
}

static void add_amount(struct text *out, const struct plan *plan, double value) {
    static const struct {
        const char *key;
        const char *noun;
        const char *period;
    } UNITS[] = {
        {".rpm", "request", " a minute"},
        {".tpm", "token", " a minute"},
        {".itpm", "input token", " a minute"},
        {".otpm", "output token", " a minute"},
        {".rpd", "request", " a day"},
        {".tpd", "token", " a day"},
        {".capacity", "slot", ""},
        {".queue.size", "place", " in the queue"},
        {".hedge_after", "second", ""},
        {".workers", "worker", ""},
        {".rate", "job", " a second"},
        {".scale", "time", " the traffic"},
    };
    text_add(out, figure_exact(value).text);
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        if (ends_with(plan->key, UNITS[i].key)) {
            text_printf(out, " %s%s%s", UNITS[i].noun, plural(value), UNITS[i].period);
        }
    }
}

/* The answer with the best value, or NULL. */
static const struct answer *best_answer(const struct plan *plan, enum scope scope) {
    const struct answer *best = NULL;
    double sign = plan->seeks_greatest ? 1 : -1;
    FOR_EACH (answer, plan->answers) {
        double value = found_in(answer, scope).value;
        if (is_recommended(answer) && !isnan(value) &&
            (!best || sign * value > sign * found_in(best, scope).value)) {
            best = answer;
        }
    }
    return best;
}

/* "262 requests a minute, with adaptive or paced" */
static void add_best(struct text *out, const struct document *document, const struct plan *plan,
                     enum scope scope) {
    struct found best = found_in(best_answer(plan, scope), scope);
    if (plan->shown_tier) {
        text_printf(out, "%s, at ", best.tier);
    }
    add_amount(out, plan, best.value);
    struct text names = {0};
    size_t ties = 0;
    for (size_t i = 0; i < plan->answers.count; i++) {
        const struct answer *answer = &plan->answers.items[i];
        if (found_in(answer, scope).value == best.value && is_recommended(answer) &&
            strcmp(found_in(answer, scope).tier, best.tier) == 0) {
            text_printf(&names, "%s%s", ties++ ? " or " : "", label_at(document, i));
        }
    }
    text_printf(out, ", with %s",
                ties > 2 && ties == plan->answers.count ? "any strategy" : text_string(&names));
    text_free(&names);
}

static bool any_has_value(const struct plan *plan, enum scope scope) {
    bool any = false;
    FOR_EACH (answer, plan->answers) {
        any = any || !isnan(found_in(answer, scope).value);
    }
    return any;
}

static void add_safe_value(struct text *out, const struct document *document,
                           const struct plan *plan) {
    const struct answer *safest = best_answer(plan, ANY_WINDOW);
    text_add(out, " If you do not know your provider's window, ");
    if (safest) {
        text_add(out, "plan for ");
        add_best(out, document, plan, ANY_WINDOW);
        bool overdraws =
            plan->shown_tier
                ? safest->headroom < 0 && safest->safe.value == safest->own.value
                : (safest->safe.value - safest->bound) * (plan->seeks_greatest ? 1 : -1) > 0;
        text_add(out, overdraws ? ": that holds under all three, again only for this load."
                                : ": that is safe under all three.");
    } else {
        text_add(out, "nothing that was tried holds under all three.");
    }
}

static void add_far_windows(struct text *out, const struct plan *plan, const struct answer *best) {
    const char *joint = " (";
    JSON_EACH (other, best->other_windows) {
        double value = number_at(other, "value");
        if (!plan->window_given && moves_much(best->own.value, value)) {
            text_printf(out, "%s%s under a %s one", joint,
                        isnan(value) ? "none" : figure_exact(value).text,
                        json_string(other, "window", ""));
            joint = ", ";
        }
    }
    text_add(out, *joint == ',' ? ")" : "");
}

static void add_headline(struct document *document, const struct result *result,
                         const struct answer *best) {
    const struct plan *plan = result->details;
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "The ");
    say(out,
        plan->shown_tier ? "cheapest tier[ for {endpoint:text}]"
                         : "[{seeks=greatest}greatest|least] {find}",
        result->json);
    text_add(out, " that meets the rules is ");
    add_best(out, document, plan, OWN_WINDOW);
    if (best->safe.was_sought && plan->windows_differ) {
        text_add(out, ", with each endpoint under its own window");
    } else if (best->other_windows || best->safe.was_sought) {
        text_printf(out, ", under a %s window", plan->window);
    }
    add_far_windows(out, plan, best);
    if (best->headroom < 0) {
        say_within(
            out,
            ", but only for this load and these rules: [arithmetic [{seeks=greatest}allows|asks "
            "for] {bound:rate}|it has no room] for a load that lasts and loses nothing",
            best->json, result->json);
    }
    text_add(out, ".");
    if (best->safe.was_sought && !plan->window_given) {
        add_safe_value(out, document, plan);
    }
}

static void find_reservations(struct document *document, const struct plan *plan,
                              const struct answer *best) {
    JSON_EACH (unknown, array_at(best->json, "unknowns")) {
        double safe = number_at(unknown, "safe_value");
        if (!json_get(unknown, "window") &&
            (moves_much(best->own.value, number_at(unknown, "value")) ||
             (!isnan(safe) && moves_much(best->safe.value, safe)))) {
            add_finding(document, "unknown_plan", "key",
                        json_text(json_string(unknown, "key", NULL)), "setting",
                        cJSON_Duplicate(json_get(unknown, "setting"), true), "tier",
                        json_text(json_string(unknown, "tier", NULL)), "value",
                        json_figure(number_at(unknown, "value")), "own_value",
                        json_figure(best->own.value), "safe_value", json_figure(safe), NULL);
        }
    }
    const struct result_row *slowest = row_at(best->rows, 0);
    FOR_EACH (row, best->rows) {
        slowest = row->mean[FIGURE_LATENCY_P99] > slowest->mean[FIGURE_LATENCY_P99] ? row : slowest;
    }
    if (!plan->bounds_time && slowest->mean[FIGURE_LATENCY_P99] > LONG_WAIT_S) {
        add_finding(document, "unbounded_wait", "row", json_text(slowest->name), "p99_s",
                    json_figure(slowest->mean[FIGURE_LATENCY_P99]), NULL);
    }
}

static void add_found(struct table *table, const char *heading, struct found found) {
    bool is_none = found.was_sought && isnan(found.value);
    table_add(table, heading, COLUMN_NUMBERS, is_none ? "none" : figure_exact(found.value).text)
        ->number = found.value;
}

static void add_values(struct document *document, const struct plan *plan) {
    static const char *const WINDOWS[] = {"bucket", "sliding", "fixed", "mixed"};
    size_t windows = 1;
    FOR_EACH (answer, plan->answers) {
        windows = answer->other_windows ? COUNT_OF(WINDOWS) - !plan->windows_differ : windows;
    }
    bool has_safe = any_has_value(plan, ANY_WINDOW);
    struct table *table = document_add_table(document);
    for (size_t row = 0; row < plan->answers.count; row++) {
        const struct answer *answer = &plan->answers.items[row];
        add_strategy_cell(document, table, false, row);
        for (size_t i = 0; i < windows; i++) {
            bool is_own = windows == 1 || strcmp(WINDOWS[i], plan->window) == 0;
            const char *heading = windows > 1 ? WINDOWS[i] : plan->key;
            if (is_own && answer->unbounded) {
                table_add(table, heading, COLUMN_NUMBERS, "no bound");
            } else {
                const cJSON *other = json_find(answer->other_windows, "window", WINDOWS[i]);
                struct found there = {number_at(other, "value"), json_get(other, "value")};
                add_found(table, heading, is_own ? answer->own : there);
            }
        }
        if (has_safe) {
            add_found(table, "any window", answer->safe);
        }
        table_end_row(table);
    }
}

static const char *why_unbounded(const struct plan *plan) {
    bool is_queue = ends_with(plan->key, ".queue.size");
    if (starts_with(plan->key, "workload.") || starts_with(plan->key, "classes.") ||
        (starts_with(plan->key, "server.") && !is_queue)) {
        return "Add a rule on latency or makespan, or leave out --jobs for a load that lasts.";
    }
    return plan->seeks_greatest ? "They need no hedge."
           : is_queue           ? "They need no longer queue there."
                                : "Other endpoints take the load, or the rules let it wait.";
}

/* Only what the table cannot say. */
static void describe_answer(const struct plan *plan, const struct answer *answer,
                            struct text *out) {
    if (isnan(answer->own.value)) {
        text_printf(out, " No answer. %s", answer->reason);
    } else if (answer->unbounded) {
        text_printf(out, " The rules set no bound: they hold even at %s, where the search ends. %s",
                    figure_exact(answer->own.value).text, why_unbounded(plan));
        return;
    } else if (!plan->seeks_greatest) {
        double most = number_at(answer->json, "works_to");
        say(out, " More is not better: it fails above {works_to}.", answer->json);
        JSON_EACH (other, answer->other_windows) {
            if (!plan->window_given && !(number_at(other, "works_to") >= most)) {
                say(out, " Under a {window} window it fails above {works_to}.", other);
            }
        }
    }
    const char *joint = " What holds it back is ";
    JSON_EACH (key, array_at(answer->json, "binds")) {
        if (strcmp(string_of(key), plan->key) != 0) {
            text_printf(out, "%s%s", joint, string_of(key));
            joint = " or ";
        }
    }
    text_add(out, strcmp(joint, " or ") == 0 ? "." : "");
}

static void add_notes(struct document *document, const struct plan *plan) {
    struct strings notes = {0};
    bool all_alike = plan->answers.count > 1;
    FOR_EACH (answer, plan->answers) {
        struct text note = {0};
        describe_answer(plan, answer, &note);
        strings_add(&notes, "%s", text_string(&note));
        all_alike = all_alike && strcmp(text_string(&note), notes.items[0]) == 0;
        text_free(&note);
    }
    for (size_t i = 0; i < notes.count && !(all_alike && i > 0); i++) {
        if (*notes.items[i]) {
            struct block *item = all_alike ? document_add_item(document, "each", "")
                                           : add_strategy_item(document, i);
            text_add(&item->words, notes.items[i] + 1);
        }
    }
    strings_free(&notes);
}

/* The tier of each strategy, and why each cheaper one fails. */
static void add_tiers(struct document *document, const struct plan *plan) {
    enum scope widest =
        plan->answers.items->safe.was_sought && !plan->window_given ? ANY_WINDOW : OWN_WINDOW;
    struct table *table = document_add_table(document);
    for (size_t row = 0; row < plan->answers.count; row++) {
        const struct answer *answer = &plan->answers.items[row];
        add_strategy_cell(document, table, false, row);
        for (enum scope scope = OWN_WINDOW; scope <= widest; scope++) {
            table_add(table, scope == OWN_WINDOW ? "tier" : "any window", COLUMN_NAMES,
                      found_in(answer, scope).tier);
            table_add_number(table, "price", found_in(answer, scope).value, figure_exact);
        }
        table_end_row(table);
    }
    for (size_t row = 0; row < plan->answers.count; row++) {
        JSON_EACH (tier, array_at(plan->answers.items[row].json, "tiers")) {
            if (!json_string(tier, "reason", NULL)) {
                continue;
            }
            struct text *out = &add_strategy_item(document, row)->words;
            text_printf(out, "%s, at %s, ", json_string(tier, "name", ""),
                        figure_exact(number_at(tier, "price")).text);
            say(out, "[{passed=true}holds, but|fails:] {reason}.", tier);
            say(out, array_at(tier, "binds") ? "{binds?} What holds it back is {binds:or}." : "",
                tier);
        }
    }
}

static void add_confirmation(struct document *document, const struct plan *plan) {
    double fresh_runs = NAN;
    FOR_EACH (answer, plan->answers) {
        if (is_recommended(answer) && !isnan(answer->own.value)) {
            fresh_runs = fmin(fresh_runs, number_at(answer->json, "fresh_runs"));
        }
    }
    if (fresh_runs > 0 && plan->shown_tier) {
        text_printf(document_add_paragraph(document, TONE_FAINT, ""),
                    "Each tier chosen met the rules on at least %s fresh seeds. That rules out, "
                    "with 95%% confidence, that it breaks one in over %s of runs.",
                    figure_exact(fresh_runs).text, figure_ruled_out(fresh_runs).text);
    } else if (fresh_runs > 0) {
        text_printf(document_add_paragraph(document, TONE_FAINT, ""),
                    "Each value covers at least %s fresh seeds, with a margin where they differ.",
                    figure_exact(fresh_runs).text);
    }
}

/* A figure that a rule names is shown as it was ruled on: in the worst run. */
static void add_figure_cells(struct table *table, const struct result_row *row, const bool *usual,
                             const bool *ruled) {
    for (enum figure_id id = 0; id < FIGURE_COUNT; id++) {
        bool is_shown = usual[id] || ruled[id];
        bool is_worst = ruled[id] && figure_is(id, HAS_SPREAD);
        if (is_shown && id < FIGURE_REPLIES) {
            const struct figure_spec *spec = &figure_specs[id];
            char heading[64];
            snprintf(heading, sizeof heading, "%s%s", is_worst ? "worst " : "",
                     spec->brief ? spec->brief : spec->path);
            table_add_number(table, heading, (is_worst ? row->worst : row->mean)[id],
                             figure_format(spec));
        } else if (is_shown) {
            struct figure_path path = figure_path(id);
            table_add_number(table, path.text, fmax(0, number_at(row->json, path.text)),
                             figure_count);
        }
    }
}

static void add_table(struct document *document, const struct result *result) {
    const struct plan *plan = result->details;
    if (!any_has_value(plan, OWN_WINDOW)) {
        return;
    }
    bool usual[FIGURE_COUNT] = {[FIGURE_SUCCESS_RATE] = true,
                                [FIGURE_LATENCY_P99] = true,
                                [FIGURE_WASTED_CALLS] = true,
                                [FIGURE_MAKESPAN] = !result->is_steady};
    FOR_EACH (answer, plan->answers) {
        usual[FIGURE_COST] |= !isnan(row_at(answer->rows, 0)->mean[FIGURE_COST]);
    }
    document_add(document, BLOCK_HEADING, "At each answer");
    struct table *table = document_add_table(document);
    const char *key = strchr(plan->key, '.') == strrchr(plan->key, '.') ? plan->key : "value";
    for (size_t i = 0; i < plan->answers.count; i++) {
        const struct answer *answer = &plan->answers.items[i];
        /* An answer with no value has no rows, and still gets a line. */
        for (size_t k = 0; k == 0 || k < answer->rows.count; k++) {
            add_strategy_cell(document, table, false, i);
            if (result->has_classes) {
                table_add(table, "class", COLUMN_NAMES,
                          json_string(row_at(answer->rows, k)->json, "class", "-"));
            }
            table_add_number(table, key, answer->own.value, figure_exact);
            if (!plan->shown_tier) {
                table_add_number(table, plan->seeks_greatest ? "ceiling" : "floor", answer->bound,
                                 figure_rate);
                table_add_number(table, "headroom", answer->headroom, figure_signed_percent);
            }
            add_figure_cells(table, row_at(answer->rows, k), usual, plan->ruled);
            table_end_row(table);
        }
    }
    add_said(document, BLOCK_PARAGRAPH, TONE_FAINT,
             "[{shown_tier!}[{seeks=greatest}ceiling|floor]: what arithmetic allows for a load "
             "that lasts. headroom: the margin kept from it. ]"
             "worst: of the runs; the rest are means. wasted: calls that brought no answer.",
             result->json);
}

static void add_sections(struct document *document, const struct result *result) {
    const struct plan *plan = result->details;
    add_opening(document, result, "Capacity plan for ",
                plan->shown_tier ? "a list of tiers" : plan->key);
    document->part = PART_ANSWER;
    document_add(document, BLOCK_HEADING, "Answer");
    const struct answer *best = best_answer(plan, OWN_WINDOW);
    if (best) {
        add_headline(document, result, best);
        find_reservations(document, plan, best);
    } else if (any_has_value(plan, OWN_WINDOW)) {
        say(document_add_paragraph(document, TONE_BAD, "There is no "),
            plan->shown_tier ? "tier to recommend." : "value of {find} to recommend.",
            result->json);
    } else {
        say(document_add_paragraph(document, TONE_BAD, "No "),
            plan->shown_tier ? "tier meets the rules."
                             : "value of {find} that was tried meets the rules.",
            result->json);
    }
    if (plan->shown_tier) {
        add_tiers(document, plan);
    } else {
        add_values(document, plan);
        add_notes(document, plan);
    }
    add_rules(document, result->rules);
    add_confirmation(document, plan);
    add_if_retried(document, result);
    document->part = PART_FIGURES;
    add_table(document, result);
    add_full_names(document);
    add_assumptions(document, result);
    text_printf(&document_add_item(document, "", "")->words,
                plan->shown_tier ? "The limits above are those of the tier %s."
                                 : "Searched, in place of any value above: %s.",
                plan->shown_tier ? plan->shown_tier : plan->key);
}

/* An answer that moves by less than this share is no change. Less would report the search's own
 * steps; more would hide a real loss of capacity. */
#define LEAST_CHANGE_SHARE 0.01

static void add_csv(struct text *out, const struct result *result) {
    static const char *const KEYS[] = {"strategy", "value", "works_from", "works_to", "bound",
                                       "headroom", "binds", "reason",     NULL};
    static const char *const TIER_KEYS[] = {"strategy",   "tier",   "value", "safe_tier",
                                            "safe_value", "reason", NULL};
    const struct plan *plan = result->details;
    const char *const *keys = plan->shown_tier ? TIER_KEYS : KEYS;
    csv_add_fields(out, NULL, keys, ",");
    csv_add_row(out, NULL);
    FOR_EACH (answer, plan->answers) {
        /* An answer with no value has no rows, and still gets a line. */
        for (size_t i = 0; i == 0 || i < answer->rows.count; i++) {
            csv_add_fields(out, answer->json, keys, ",");
            csv_add_row(out, row_at(answer->rows, i));
        }
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct plan *plan = result->details;
    FOR_EACH (answer, plan->answers) {
        double value = answer->own.value;
        junit_add_case(junit, answer->strategy, plan->key, isnan(value) ? CASE_FAILED : CASE_PASSED,
                       isnan(value) ? answer->reason : figure_exact(value).text);
    }
}

static void compare_answers(struct baseline *comparison, const void *old_item,
                            const void *new_item) {
    const struct answer *old = old_item;
    const struct answer *new = new_item;
    double before = old->own.value;
    double after = new->own.value;
    double spread =
        fmax(0, number_at(old->json, "spread")) + fmax(0, number_at(new->json, "spread"));
    double noise = comparison->same_seeds ? 0 : spread;
    if (isnan(before) != isnan(after) ||
        fabs(after - before) > fmax(noise, LEAST_CHANGE_SHARE * before)) {
        bool better =
            isnan(before) || (comparison->seeks_greatest ? after > before : after < before);
        bool is_clear = fabs(after - before) > 2 * noise + 1;
        comparison_add_figure(comparison, new->strategy,
                              better     ? BETTER
                              : is_clear ? WORSE
                                         : worse_unless_chance(comparison),
                              "value", number_or_none(before), number_or_none(after));
    }
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct plan *before = old->details;
    const struct plan *after = new->details;
    comparison->seeks_greatest = after->seeks_greatest;
    COMPARE_LISTS(comparison, before->answers, after->answers, compare_answers);
}

const struct kind plan_kind = {
    .command = "plan",
    .decode = decode_plan,
    .add_sections = add_sections,
    .add_charts = {chart_plan_values, chart_plan_search},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"plan-values"},
};
