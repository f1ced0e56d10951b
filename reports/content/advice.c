/* Sentences about what did best, and how a row met its expectations. */
#include "reports/content/content.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A rival within this much success is close enough to be an alternative. Wider would name rivals
 * that are fast only because they drop jobs. */
#define CLOSE_RIVAL_GAP 0.1

/* A worst run with less than this share of the usual success is worth a warning. */
#define STEADY 0.9

/* How near sdk-patient must come to do as well. */
#define SAME_SUCCESS 0.001
#define SAME_TIME 1.1

/* The best of a poor list is still poor: over so many times the oracle's time. */
#define SLOW 2

static double lasting(const struct result_row *row, const double *figures) {
    return fmin(figures[FIGURE_SUCCESS_RATE], row->mean[FIGURE_LONG_RUN_SUCCESS]);
}

void describe_arm(struct result_rows rows, const char *arm, const char *template,
                  struct text *out) {
    size_t count = 0;
    FOR_EACH (row, rows) {
        count += strcmp(row->arm, arm) == 0;
    }
    size_t place = 0;
    FOR_EACH (row, rows) {
        if (strcmp(row->arm, arm) == 0) {
            text_add(out, place++ ? "; " : "");
            say(out, template, row->json);
            if (row->mean[FIGURE_LONG_RUN_SUCCESS] <
                row->mean[FIGURE_SUCCESS_RATE] - SAME_SUCCESS) {
                say(out, " ({long_run.success_rate:percent} success in the long run)", row->json);
            }
            say(out, count > 1 ? " for {class}" : "", row->json);
        }
    }
}

void describe_slowness(double makespan_vs_oracle, struct text *out) {
    if (makespan_vs_oracle > SLOW) {
        text_printf(out, " But it takes %s times as long as a client that knew the limits.",
                    figure_ratio(makespan_vs_oracle).text);
    }
}

/* The most successful close rival, in the same class, that has under half of `best`'s figure; or
 * NULL. */
static const struct result_row *rival_with_half(struct result_rows rows,
                                                const struct result_row *best, enum figure_id id) {
    const struct result_row *rival = NULL;
    double least_success = fmax(1e-9, lasting(best, best->mean) - CLOSE_RIVAL_GAP);
    FOR_EACH (row, rows) {
        const struct result_row *worst = arm_row(rows, row->arm);
        double success = lasting(worst, worst->mean);
        if (success >= least_success && best->mean[id] > 2 * row->mean[id] && row->deployable &&
            (!best->class || (row->class && strcmp(row->class, best->class) == 0))) {
            rival = row;
            least_success = nextafter(success, 2);
        }
    }
    return rival;
}

static void add_trade_offs(struct text *out, const struct document *document,
                           struct result_rows rows, const char *winner) {
    const char *joint = "; that is a trade-off, as it has over twice";
    for (size_t i = 0; i < 2 * rows.count; i++) {
        const struct result_row *best = &rows.items[i / 2];
        enum figure_id id = i % 2 ? FIGURE_WASTED_CALLS : FIGURE_LATENCY_P99;
        const struct result_row *rival =
            strcmp(best->arm, winner) == 0 ? rival_with_half(rows, best, id) : NULL;
        if (rival) {
            text_printf(out, "%s the %s of %s (%s against %s, at %s success)", joint,
                        figure_specs[id].words, label_of(document, rival->name),
                        figure_of(id, best->mean[id]).text, figure_of(id, rival->mean[id]).text,
                        figure_percent(lasting(rival, rival->mean)).text);
            joint = " and over twice";
        }
    }
}

static void add_winner(struct document *document, const struct result *result,
                       const cJSON *advice) {
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    const char *winner = json_string(advice, "best", "");
    const char *next = json_string(advice, "runner_up", NULL);
    const char *decider = json_string(advice, "decided_by", "");
    text_printf(out, "%s %s: ", label_of(document, winner),
                strcmp(decider, "tie") == 0 ? "tied for best" : "did best");
    describe_arm(result->rows, winner,
                 "{success_rate:percent} success[, with a p99 latency of {latency_s.p99:seconds}]",
                 out);
    add_trade_offs(out, document, result->rows, winner);
    say(out, "{oracle?}.|. Its time was not compared with the least possible.", result->json);
    double slowness = NAN;
    double wasted[2] = {0}; /* by the winner, and by the next */
    FOR_EACH (row, result->rows) {
        slowness =
            strcmp(row->arm, winner) == 0 ? fmax(slowness, row->mean[FIGURE_VS_ORACLE]) : slowness;
        wasted[0] += strcmp(row->arm, winner) == 0 ? row->mean[FIGURE_WASTED_CALLS] : 0;
        wasted[1] += next && strcmp(row->arm, next) == 0 ? row->mean[FIGURE_WASTED_CALLS] : 0;
    }
    describe_slowness(slowness, out);
    if (!next) {
        return;
    }
    bool by_waste = strcmp(decider, "wasted_calls") == 0;
    text_printf(out, " Next is %s, with ", label_of(document, next));
    describe_arm(result->rows, next,
                 by_waste ? "{success_rate:percent} success[ and a p99 of {latency_s.p99:seconds}]"
                 : strcmp(decider, "latency") == 0
                     ? "{success_rate:percent} success[ but a p99 of {latency_s.p99:seconds}]"
                     : "{success_rate:percent} success",
                 out);
    if (by_waste) {
        text_printf(out, ", but %s wasted calls against %s", figure_count(wasted[1]).text,
                    figure_count(wasted[0]).text);
    }
    say(out,
        "[{decided_by=collapse} but a collapse]; [{decided_by=tie}nothing sets the two "
        "apart|{beyond_noise?}the gap is more than noise"
        "|{beyond_noise=false}the gap is within noise, so it is undecided between them: add "
        "--runs|one run cannot tell whether the gap is more than noise].",
        advice);
}

/* Results of earlier versions have only `windows`, whose items have no key. The winner's own
 * `slowness` has been said, so only a worse one is news. */
static void add_other_rankings(struct document *document, const cJSON *unknowns, const char *winner,
                               double slowness) {
    struct text holding = {0};
    bool holds_everywhere = true;
    JSON_EACH (there, unknowns) {
        const char *key = json_string(there, "key", "server.window");
        const cJSON *setting = json_get(there, json_get(there, "setting") ? "setting" : "window");
        bool holds = is_true_at(there, "holds");
        const char *best = json_string(there, "best", NULL);
        if (holds) {
            say(&holding,
                holding.length ? " and a {window} window ({success_rate:percent} success)"
                               : "a {window} window ({success_rate:percent} success)",
                there);
        } else {
            holds_everywhere = false;
            add_finding(document, "other_winner", "key", json_text(key), "setting",
                        cJSON_Duplicate(setting, true), "row", json_text(winner), "best",
                        json_text(best ? label_of(document, best) : NULL), "success_rate",
                        json_figure(number_at(there, "success_rate")), "best_success_rate",
                        json_figure(number_at(there, "best_success_rate")), "no_less",
                        cJSON_CreateBool(number_at(there, "success_rate") >=
                                         number_at(there, "best_success_rate")),
                        NULL);
        }
        if (number_at(there, "makespan_vs_oracle") > fmax(SLOW, SAME_TIME * slowness)) {
            add_finding(document, "slow_there", "key", json_text(key), "setting",
                        cJSON_Duplicate(setting, true), "row",
                        json_text(holds || !best ? winner : label_of(document, best)), "ratio",
                        json_figure(number_at(there, "makespan_vs_oracle")), NULL);
        }
    }
    if (holding.length) {
        text_printf(document_add_paragraph(document, TONE_PLAIN,
                                           holds_everywhere ? "That also holds" : "It does hold"),
                    " under %s.", holding.data);
    }
    text_free(&holding);
}

static void add_reservations(struct document *document, const struct result *result,
                             const cJSON *advice, const struct result_row *best) {
    double fresh = number_at(advice, "fresh.worst_success");
    if (fresh < STEADY * best->worst[FIGURE_SUCCESS_RATE]) {
        add_finding(document, "unsteady", "success_rate", json_figure(fresh), "runs",
                    json_figure(number_at(advice, "fresh.runs")), "seed",
                    json_text(json_string(json_get(advice, "fresh"), "seed", "?")), NULL);
    } else if (best->worst[FIGURE_SUCCESS_RATE] < STEADY * best->mean[FIGURE_SUCCESS_RATE]) {
        add_finding(document, "unsteady", "success_rate",
                    json_figure(best->worst[FIGURE_SUCCESS_RATE]), NULL);
    }
    bool will_do =
        strcmp(best->arm, "adaptive") == 0 && arm_row(result->rows, "sdk-patient") != &NO_ROW;
    double wasted = 0;
    FOR_EACH (patient, result->rows) {
        FOR_EACH (ours, result->rows) {
            if (strcmp(patient->arm, "sdk-patient") == 0 && strcmp(ours->arm, best->arm) == 0 &&
                (!ours->class || json_is(patient->json, "class", ours->class))) {
                will_do &=
                    lasting(patient, patient->worst) >= lasting(ours, ours->worst) - SAME_SUCCESS &&
                    patient->mean[FIGURE_LATENCY_P99] <= SAME_TIME * ours->mean[FIGURE_LATENCY_P99];
                wasted += patient->mean[FIGURE_WASTED_CALLS];
            }
        }
    }
    if (will_do) {
        add_finding(document, "sdk_will_do", "wasted_calls", json_figure(wasted), NULL);
    }
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             "{best=sdk-patient}sdk-patient is the official SDK with max_retries=10.", advice);
}

void add_advice(struct document *document, const struct result *result) {
    const cJSON *advice = json_get(result->json, "advice");
    const cJSON *unknowns = array_at(result->json, "unknowns");
    const char *winner = json_string(advice, "best", NULL);
    bool fades = false;
    FOR_EACH (row, result->rows) {
        fades = fades || row->mean[FIGURE_OVERDRAWS] > 0;
    }
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             fades
                 ? "{decided_by=no_trouble}The run ended before a limit was met, so there is no "
                   "winner. Give a longer workload.duration to meet it."
                 : "{decided_by=no_trouble}Nothing was refused or faulted, so there is no winner. "
                   "Raise the load, lower a limit or add a fault to tell the strategies apart.",
             advice);
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             "{decided_by=no_success}No job succeeded with any strategy, so there is no winner.",
             advice);
    if (winner) {
        add_winner(document, result, advice);
        add_reservations(document, result, advice, arm_row(result->rows, winner));
        add_other_rankings(document, unknowns ? unknowns : array_at(advice, "windows"),
                           label_of(document, winner),
                           arm_row(result->rows, winner)->mean[FIGURE_VS_ORACLE]);
    }
    JSON_EACH (unknown, unknowns) {
        find_unknown(document, unknown, NULL, result->rows, winner);
    }
}

#define RULED_OUT_CHANCE 0.05

static int side_of(double value, double threshold) {
    return (value > threshold) - (value < threshold);
}

/* With as many digits as it takes to stay on its own side of the rule's number, and of 1. */
static void add_observed(struct text *out, double observed, const char *rule) {
    const char *number = rule + strlen(rule);
    while (number > rule && !strchr("<>=", number[-1])) {
        number--;
    }
    double threshold = strtod(number, NULL);
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, observed);
        double shown = strtod(digits, NULL);
        if (side_of(shown, threshold) == side_of(observed, threshold) &&
            side_of(shown, 1) == side_of(observed, 1)) {
            break;
        }
    }
    text_add(out, digits);
}

void describe_observation(const struct expectation *expectation, struct result_rows rows,
                          struct text *out) {
    const char *field = expectation->field;
    double observed = expectation->observed;
    const struct result_row *row = row_named(rows, expectation->strategy);
    if (isnan(observed) && row->mean[FIGURE_FALLS_BEHIND] > 0) {
        text_printf(out, "%s has no bound, since the queue grows while the load lasts", field);
    } else if (isnan(observed) && row->mean[FIGURE_OVERDRAWS] > 0) {
        text_printf(out, "%s will not last, since the load is over a limit", field);
    } else if (isnan(observed)) {
        text_printf(out, "%s had no value in at least one run", field);
    } else {
        text_printf(out, "%s was ", field);
        add_observed(out, observed, expectation->rule);
        bool is_long_run = strcmp(field, figure_path(FIGURE_GOODPUT).text) == 0
                               ? observed < row->worst[FIGURE_GOODPUT]
                               : observed == row->mean[FIGURE_LONG_RUN_SUCCESS] &&
                                     observed < row->worst[FIGURE_SUCCESS_RATE];
        is_long_run |= starts_with(field, "latency_s") && row->mean[FIGURE_OVERDRAWS] > 0;
        text_add(out, is_long_run ? " in the long run" : " at worst");
    }
    if (starts_with(field, "latency_s")) {
        text_printf(out, " (success %s)", figure_percent(row->mean[FIGURE_SUCCESS_RATE]).text);
    }
}

struct figure figure_ruled_out(double tries) {
    return figure_percent(1 - pow(RULED_OUT_CHANCE, 1 / tries));
}
