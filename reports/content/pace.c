/* Sentences about what sets the pace: a load above the limits, or the client's own caps. */
#include "reports/content/sentences.h"

#include <math.h>
#include <string.h>

/* A fall in success over the long run that is worth a sentence. Less would flag the noise of its
 * estimate. */
#define NOTABLE_FALL 0.02

static void add_name(struct text *names, const struct roster *roster, size_t index) {
    text_printf(names, "%s%s", names->length ? ", " : "", lines_at(&roster->labels, index));
}

void describe_overload(const struct result *result, const struct roster *roster,
                       struct lines *out) {
    /* A row with no route has only the first endpoint's limits, which do not bind the others. */
    bool has_endpoints = row_at(result->rows, 0)->endpoints.count;
    double utilisation = has_endpoints ? INFINITY : 0;
    struct text behind = {0};
    struct text fading = {0};
    for (size_t i = 0; i < roster->count; i++) {
        const struct row *row = &result->rows.items[i];
        double lasting_success = row->mean[LONG_RUN_SUCCESS];
        utilisation =
            (has_endpoints ? fmin : fmax)(utilisation, fmax(0, row->long_run.utilisation));
        if (row->long_run.falls_behind) {
            add_name(&behind, roster, i);
        } else if (lasting_success < row->worst[SUCCESS] - NOTABLE_FALL ||
                   row->long_run.overdraws) {
            add_name(&fading, roster, i);
            text_printf(&fading, " (%s)", figure_percent(lasting_success).text);
        }
    }
    if (utilisation > 1 + 1e-9) {
        text_printf(lines_add(out),
                    "The load is %s times what the limits allow. While it lasts, no strategy can "
                    "serve more than %s of it.",
                    figure_ratio(utilisation).text, figure_percent(1 / utilisation).text);
    } else if (utilisation > 0.99) {
        text_printf(lines_add(out),
                    "The load takes %s of what the limits allow. That leaves no room for chance, "
                    "so over a longer time it can do worse than here.",
                    figure_percent(fmin(1, utilisation)).text);
    }
    for (size_t i = 0; has_endpoints && i < roster->count; i++) {
        double own = result->rows.items[i].long_run.utilisation;
        if (own > fmax(1, utilisation) + 1e-9) {
            text_printf(
                lines_add(out),
                "Without a route, the load is %s times what the first endpoint's limits allow.",
                figure_ratio(own).text);
            break;
        }
    }
    if (behind.length) {
        text_printf(lines_add(out),
                    "The queue grows without end under %s. Its jobs finish only because the "
                    "simulated load stops, so latency has no bound.",
                    behind.data);
    }
    if (fading.length) {
        text_printf(lines_add(out), "In the long run, success is lower than in the table for %s.",
                    fading.data);
    }
    text_free(&behind);
    text_free(&fading);
}

/* One line for all the rows that a key holds back, with the figures of the winner if it is one. */
static void describe_bottleneck(const struct result *result, const struct roster *roster,
                                const char *key, struct lines *out) {
    struct text names = {0};
    const struct row *shown = NULL;
    size_t count = 0;
    const char *best = result->advice.best ? result->advice.best : "";
    for (size_t i = 0; i < roster->count; i++) {
        const struct row *row = &result->rows.items[i];
        if (strcmp(row->bottleneck.key, key) == 0) {
            add_name(&names, roster, i);
            count++;
            shown = !shown || strcmp(row->name, best) == 0 ? row : shown;
        }
    }
    if (!shown) {
        return;
    }
    if (count > 2 && count == roster->count) {
        text_clear(&names);
        text_add(&names, "every strategy");
    }
    struct text *line = lines_add(out);
    if (strcmp(key, "concurrency") == 0) {
        text_printf(line,
                    "The bottleneck of %s is its own `concurrency`, and not the provider. With no "
                    "cap on calls in flight",
                    names.data);
    } else {
        text_printf(line,
                    "The bottleneck of %s is the %s workers, and not the provider. With --workers "
                    "%.0f",
                    names.data, figure_exact(number_at(result->scenario, "workload.workers")).text,
                    fmax(0, shown->bottleneck.workers));
    }
    text_printf(line, ", %s has a p99 of %s in place of %s, and %s success.",
                roster_label(roster, shown->name),
                figure_seconds(shown->bottleneck.lifted.p99_s).text,
                figure_seconds(shown->mean[P99]).text,
                figure_percent(shown->bottleneck.lifted.success_rate).text);
    text_free(&names);
}

void describe_bottlenecks(const struct result *result, const struct roster *roster,
                          struct lines *out) {
    describe_bottleneck(result, roster, "workload.workers", out);
    describe_bottleneck(result, roster, "concurrency", out);
}
