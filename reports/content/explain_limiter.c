/* The limiter that `explain` fitted to a log, and how sure that is. */
#include "reports/content/explain.h"

#include <string.h>

static const char *unit_of(const struct limit_shape *shape) {
    static const char *const KEYS[] = {"rpm", "tpm", "itpm", "otpm", NULL};
    static const char *const UNITS[] = {"requests", "tokens", "input tokens", "output tokens"};
    int place = index_of(shape->key, KEYS);
    return place < 0 ? shape->key : UNITS[place];
}

static void describe_shape(const struct limit_shape *shape, struct text *out) {
    text_printf(out, "%s %s a minute", figure_count(shape->value).text, unit_of(shape));
    if (strcmp(shape->window, "ramp") == 0) {
        text_add(out, " at first, on a ramp that rises with the traffic");
    } else if (strcmp(shape->window, "bucket") == 0) {
        text_add(out, ", from a bucket that refills steadily");
    } else {
        text_printf(out, ", in a %s window", shape->window);
    }
    if (shape->burst > 0) {
        text_printf(out, " and holds %s", figure_count(shape->burst).text);
    } else if (shape->period_s > 0 && shape->period_s != 60) {
        text_printf(out, ", enforced as %s in %s s",
                    figure_count(shape->value * shape->period_s / 60).text,
                    figure_exact(shape->period_s).text);
    }
}

static void describe_details(const struct fitted_limit *limit, struct text *out) {
    if (limit->from_headers) {
        text_add(out, " The number is from the log's rate headers.");
    } else if (strcmp(figure_count(limit->low).text, figure_count(limit->high).text) != 0) {
        text_printf(out, " Any number from %s to %s fits as well.", figure_count(limit->low).text,
                    figure_count(limit->high).text);
    }
    if (limit->charge) {
        text_printf(out, " A request is charged %s.", limit->charge);
    }
    if (limit->phase_s > 0) {
        text_printf(out, " The log starts %s into a window.", figure_seconds(limit->phase_s).text);
    }
    if (cJSON_IsBool(limit->count_failed)) {
        text_printf(out, " Refused requests %s against it.",
                    cJSON_IsTrue(limit->count_failed) ? "count" : "do not count");
    }
    if (limit->refusals == 0) {
        text_add(out, " It refused nothing.");
    } else {
        text_printf(out, " It explains %s refusal%s.", figure_count(limit->refusals).text,
                    plural(limit->refusals));
    }
}

static void add_limit(struct document *document, const struct fitted_limit *limit, bool is_first) {
    const char *opening = limit->certain ? is_first ? "The limit is " : "Another limit is "
                          : is_first
                              ? "The log cannot tell for sure what the limiter is. The best fit is "
                              : "The log cannot tell for sure what else limits. The best fit is ";
    struct text *out = document_add_paragraph(document, TONE_PLAIN, opening);
    describe_shape(&limit->shape, out);
    text_add(out, ".");
    describe_details(limit, out);
    text_add(out, limit->rivals.count ? " These fit about as well:" : "");
    FOR_EACH (rival, limit->rivals) {
        describe_shape(rival, &document_add_item(document, "", "")->words);
    }
}

static void add_fit(struct document *document, const struct explained_log *log) {
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    if (log->fit.held_out > 0) {
        text_printf(out,
                    "Of %s requests that were kept out of the fit, a replay gives %s the outcome "
                    "that they had. It refuses %s of them, and the provider refused %s.",
                    figure_count(log->fit.held_out).text, figure_percent(log->fit.reproduced).text,
                    figure_count(log->fit.reproduced_refused).text,
                    figure_count(log->fit.refused).text);
    } else {
        text_add(out, "No request was kept out of the fit, so it is untested.");
    }
    if (log->fit.unexplained > 0) {
        text_printf(out, " Of the log's %s refusals, %s %s unexplained.",
                    figure_count(log->happened.refused).text,
                    figure_count(log->fit.unexplained).text,
                    log->fit.unexplained == 1 ? "stays" : "stay");
    }
}

static void add_lower_bound(struct document *document, const struct explained_log *log) {
    struct text *out = document_add_paragraph(document, TONE_PLAIN,
                                              "Nothing was refused, so the log shows no limit.");
    if (log->least_rpm > 0) {
        text_printf(out, " The provider allowed at least %s request%s",
                    figure_count(log->least_rpm).text, plural(log->least_rpm));
        if (log->least_tpm > 0) {
            text_printf(out, " and %s tokens", figure_count(log->least_tpm).text);
        }
        text_add(out, " a minute.");
    }
}

void add_limiter(struct document *document, const struct explained_log *log) {
    if (!log->limits.count && !log->happened.knows_outcomes) {
        return;
    }
    document_add(document, BLOCK_HEADING, "The limiter");
    FOR_EACH (limit, log->limits) {
        add_limit(document, limit, limit == log->limits.items);
    }
    if (log->limits.count) {
        add_fit(document, log);
    } else if (log->happened.refused > 0) {
        document_add_paragraph(document, TONE_PLAIN,
                               "No limit was found that explains the refusals.");
    } else {
        add_lower_bound(document, log);
    }
}
