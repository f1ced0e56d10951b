/* Sentences about what did best, and about collapses. */
#include "reports/content/sentences.h"

#include <math.h>

static const char *const GAP_WORDS[] = {
    [BEYOND_NOISE] = "; the gap is more than noise.",
    [WITHIN_NOISE] = "; the gap is within noise, so it is undecided between them: add --runs.",
    [NOISE_UNKNOWN] = "; one run cannot tell whether the gap is more than noise.",
};

static void add_runner_up(struct text *out, const struct advice *advice,
                          const struct roster *roster, const struct row *best,
                          const struct row *next) {
    text_printf(out, " Next is %s, with %s success", roster_label(roster, advice->runner_up),
                figure_percent(next->mean[SUCCESS]).text);
    if (advice->decided_by == BY_TIE) {
        text_add(out, "; nothing sets the two apart.");
        return;
    }
    if (advice->decided_by == BY_COLLAPSE) {
        text_add(out, " but a collapse");
    } else if (advice->decided_by == BY_LATENCY) {
        text_printf(out, " but a p99 of %s", figure_seconds(next->mean[P99]).text);
    } else if (advice->decided_by == BY_WASTE) {
        text_printf(out, " and a p99 of %s, but %s wasted calls against %s",
                    figure_seconds(next->mean[P99]).text, figure_count(next->mean[WASTED]).text,
                    figure_count(best->mean[WASTED]).text);
    }
    text_add(out, GAP_WORDS[advice->gap]);
}

/* A rival within this much success is close enough to be an alternative. Wider would name rivals
 * that are fast only because they drop jobs. */
#define CLOSE_RIVAL_GAP 0.1

/* The most successful close rival that has under half of `best`'s figure, or NULL. */
static const struct row *rival_with_half(struct rows rows, const struct row *best,
                                         enum measure_id id) {
    const struct row *rival = NULL;
    double least_success = fmax(1e-9, best->mean[SUCCESS] - CLOSE_RIVAL_GAP);
    FOR_EACH (row, rows) {
        double success = row->mean[SUCCESS];
        if (success >= least_success && best->mean[id] > 2 * row->mean[id] && row->deployable) {
            rival = row;
            least_success = nextafter(success, 2);
        }
    }
    return rival;
}

static void add_trade_offs(struct text *out, struct rows rows, const struct roster *roster,
                           const struct row *best) {
    const char *joint = "; that is a trade-off, as it has over twice";
    for (enum measure_id id = P99; id <= WASTED; id++) {
        const struct measure *measure = &MEASURES[id];
        const struct row *rival = rival_with_half(rows, best, id);
        if (rival) {
            text_printf(out, "%s the %s of %s (%s against %s, at %s success)", joint,
                        measure->words, roster_label(roster, rival->name),
                        measure->format(best->mean[id]).text, measure->format(rival->mean[id]).text,
                        figure_percent(rival->mean[SUCCESS]).text);
            joint = " and over twice";
        }
    }
}

/* The best of a poor list is still poor. */
void describe_slowness(const char *who, double makespan_vs_oracle, struct text *out) {
    if (makespan_vs_oracle > 2) {
        text_printf(out, " But %s takes %s times as long as a client that knew the limits.", who,
                    figure_ratio(makespan_vs_oracle).text);
    }
}

static void add_winner(struct text *out, const struct result *result, const struct roster *roster) {
    const struct advice *advice = &result->advice;
    const struct row *best = row_named(result->rows, advice->best);
    text_printf(out, "%s %s: %s success, with a p99 latency of %s",
                roster_label(roster, advice->best),
                advice->decided_by == BY_TIE ? "tied for best" : "did best",
                figure_percent(best->mean[SUCCESS]).text, figure_seconds(best->mean[P99]).text);
    add_trade_offs(out, result->rows, roster, best);
    text_add(out,
             result->has_oracle ? "." : ". Its time was not compared with the least possible.");
    describe_slowness("it", best->mean[MAKESPAN_VS_ORACLE], out);
    if (advice->runner_up) {
        add_runner_up(out, advice, roster, best, row_named(result->rows, advice->runner_up));
    }
}

static void add_failing_window(struct text *out, const struct other_window *window,
                               const char *winner, const struct roster *roster) {
    const char *best = window->best;
    struct figure success = figure_percent(window->success_rate);
    text_printf(out, "%sThat does not hold under a %s window: ", out->length ? " " : "",
                window->window);
    if (best) {
        text_printf(out, "there %s does best, with %s success, and %s has %s",
                    roster_label(roster, best), figure_percent(window->best_success_rate).text,
                    winner, success.text);
        bool no_less = window->success_rate >= window->best_success_rate;
        text_add(out, no_less ? " but is slower or wastes more calls." : ".");
    } else {
        text_printf(out, "there nothing wins, and %s has %s success.", winner, success.text);
    }
}

static void add_windows(struct text *out, const struct advice *advice,
                        const struct roster *roster) {
    const char *winner = roster_label(roster, advice->best);
    struct text holding = {0};
    FOR_EACH (window, advice->windows) {
        if (window->holds) {
            text_printf(&holding, "%sa %s window (%s success)", holding.length ? " and " : "",
                        window->window, figure_percent(window->success_rate).text);
        } else {
            add_failing_window(out, window, winner, roster);
        }
    }
    if (holding.length) {
        text_printf(out, "%s under %s.", out->length ? " It does hold" : "That also holds",
                    holding.data);
    }
    FOR_EACH (window, advice->windows) {
        text_clear(&holding);
        text_printf(&holding, "under a %s window, %s", window->window,
                    window->holds || !window->best ? winner : roster_label(roster, window->best));
        describe_slowness(holding.data, window->makespan_vs_oracle, out);
    }
    text_free(&holding);
}

static void add_oracles(const struct result *result, const struct roster *roster,
                        struct lines *out) {
    if (!isnan(result->oracle.makespan_s)) {
        text_printf(lines_add(out),
                    "A client that knew the limits would end at %s, with %s success.",
                    figure_seconds(result->oracle.makespan_s).text,
                    figure_percent(result->oracle.success_rate).text);
    }
    for (size_t i = 0; i < roster->count; i++) {
        if (!result->rows.items[i].deployable) {
            text_printf(
                lines_add(out),
                "%s is not deployable, and is not ranked: it knows what no real client can.",
                lines_at(&roster->labels, i));
        }
    }
}

void describe_advice(const struct result *result, const struct roster *roster, struct lines *out) {
    const struct advice *advice = &result->advice;
    bool fades = false;
    FOR_EACH (row, result->rows) {
        fades = fades || row->long_run.overdraws;
    }
    if (advice->decided_by == NO_TROUBLE && fades) {
        text_add(lines_add(out), "The run ended before a limit was met, so there is no winner. "
                                 "Give a longer workload.duration to meet it.");
    } else if (advice->decided_by == NO_TROUBLE) {
        text_add(lines_add(out),
                 "Nothing was refused or faulted, so there is no winner. Raise the "
                 "load, lower a limit or add a fault to tell the strategies apart.");
    } else if (advice->decided_by == NO_SUCCESS) {
        text_add(lines_add(out), "No job succeeded with any strategy, so there is no winner.");
    } else if (advice->best) {
        add_winner(lines_add(out), result, roster);
        const struct row *best = row_named(result->rows, advice->best);
        if (advice->fresh.worst_success < 0.9 * best->worst[SUCCESS]) {
            text_printf(
                lines_add(out),
                "But do not count on it: in %s more runs, its worst had %s success. Compare "
                "again with --seed %s --runs %.0f.",
                figure_exact(advice->fresh.runs).text,
                figure_percent(advice->fresh.worst_success).text, advice->fresh.seed,
                fmax(0, advice->fresh.runs));
        } else if (best->worst[SUCCESS] < 0.9 * best->mean[SUCCESS]) {
            text_printf(lines_add(out), "But its worst run had %s success.",
                        figure_percent(best->worst[SUCCESS]).text);
        }
        if (advice->windows.count) {
            add_windows(lines_add(out), advice, roster);
        }
        const struct row *patient = row_named(result->rows, "sdk-patient");
        if (best == patient) {
            text_add(lines_add(out), "sdk-patient is the official SDK with max_retries=10.");
        } else if (best == row_named(result->rows, "adaptive") &&
                   patient->worst[SUCCESS] >= best->worst[SUCCESS] - 0.001 &&
                   patient->mean[P99] <= 1.1 * best->mean[P99]) {
            text_printf(lines_add(out),
                        "Here the official SDK with max_retries=10 (sdk-patient) does as well in "
                        "success and latency, with %s wasted calls, and needs no package.",
                        figure_count(patient->mean[WASTED]).text);
        }
    }
    add_oracles(result, roster, out);
}
