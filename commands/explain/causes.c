/* Why requests failed, in sentences with numbers. */

#include "commands/explain/incident.h"
#include "common/memory.h"
#include "reports/text/figures.h"

#include <math.h>
#include <stdlib.h>

/* A cause is named once it accounts for this share of the failures. */
#define NOTABLE_SHARE 0.03

/* One figure is clearly above another at so many times it. Counts need a few more besides. */
#define CLEARLY_MORE 1.3
#define CHANCE_COUNT 5

/* Refusals never let up if they take this share of requests, for longer than a limit remembers. */
#define NEARLY_ALL 0.99
#define TWO_WINDOWS_S 120

/* The first attempts alone, by one meter. */
struct metered_load {
    double mean;          /* a minute */
    double peak;          /* in the busiest span */
    double used;          /* input and output tokens, a minute */
    double output_tokens; /* these two for each request */
    double max_tokens;
};

static bool is_demand(const struct incident *incident, size_t i) {
    return !incident->is_retry[i] && !is_clients_error(&incident->log.requests[i]);
}

static struct metered_load load_of(const struct incident *incident, struct meter meter,
                                   double span_s) {
    const struct log *log = &incident->log;
    double minutes = fmax(1, incident->span_s / 60);
    struct metered_load load = {0};
    double recent = 0;
    for (size_t i = 0, oldest = 0; i < log->count; i++) {
        struct request request = request_of(&log->requests[i], meter.dialect);
        if (!is_demand(incident, i)) {
            continue;
        }
        for (; seconds_of(log->requests[i].time_us - log->requests[oldest].time_us) >= span_s;
             oldest++) {
            recent -=
                !is_demand(incident, oldest) ? 0 : meter_amount(meter, &log->requests[oldest]);
        }
        recent += meter_amount(meter, &log->requests[i]);
        load.peak = fmax(load.peak, recent);
        load.mean += meter_amount(meter, &log->requests[i]) / minutes;
        load.used += (double)(request.input_tokens + request.output_tokens) / minutes;
        load.output_tokens += (double)request.output_tokens / incident->outcomes.jobs;
        load.max_tokens += (double)request.max_tokens / incident->outcomes.jobs;
    }
    return load;
}

bool reserves_unused_tokens(const struct incident *incident, struct meter meter) {
    struct metered_load load = load_of(incident, meter, 60);
    /* What the log does not say was used must not be taken for unused. */
    return meter.key == LIMIT_TPM && load.mean > CLEARLY_MORE * load.used &&
           2 * incident->sized_answers > incident->by_cause[CAUSE_OK];
}

struct causes {
    const struct incident *incident;
    cJSON *list;
    struct text sentence; /* of the next cause; it may already hold a preface */
};

/* Keeps the list in order of weight, and equals in the order given. */
static void insert_cause(struct causes *causes, const char *kind, size_t failures) {
    const struct incident *incident = causes->incident;
    size_t all = incident->log.count - incident->by_cause[CAUSE_OK];
    if (failures >= (size_t)ceil(NOTABLE_SHARE * (double)all) && (failures || !all)) {
        cJSON *cause = cJSON_CreateObject();
        cJSON_AddStringToObject(cause, "kind", kind);
        cJSON_AddNumberToObject(cause, "failures", (double)failures);
        cJSON_AddStringToObject(cause, "sentence", causes->sentence.data);
        int place = 0;
        while (json_number(cJSON_GetArrayItem(causes->list, place), "failures") >=
               (double)failures) {
            place++;
        }
        cJSON_InsertItemInArray(causes->list, place, cause);
    }
    text_free(&causes->sentence);
}

/* Takes the sentence as printf would. */
#define add_cause(causes, kind, failures, ...)                                                     \
    (text_printf(&(causes)->sentence, __VA_ARGS__), insert_cause(causes, kind, failures))

static const char *const UNITS[] = {"requests", "tokens", "input tokens", "output tokens"};

/* Over the span in which the load most outran what the limiter lets through. */
static void add_bursts(struct causes *causes, const struct found_limit *limit,
                       struct metered_load load) {
    static const double SPANS_S[] = {1, 5, 10, 30, 60, 120, 300};
    const struct hypothesis *found = &limit->hypothesis;
    double span_s = found->period_s;
    double most_excess = -INFINITY;
    for (size_t i = 0; found->window == WINDOW_BUCKET && i < COUNT_OF(SPANS_S); i++) {
        double excess = load_of(causes->incident, found->meter, SPANS_S[i]).peak -
                        found->value * SPANS_S[i] / 60;
        span_s = excess > most_excess ? SPANS_S[i] : span_s;
        most_excess = fmax(most_excess, excess);
    }
    double through =
        hypothesis_size(found) + (found->window == WINDOW_BUCKET) * found->value * span_s / 60;
    add_cause(causes, "bursts", limit->refusals,
              "The load was uneven. It averaged %s %s a minute, under the limit of %s, but its "
              "busiest %s s had %s, where the limiter lets through %s.",
              figure_rate(load.mean).text, UNITS[found->meter.key], figure_count(found->value).text,
              figure_exact(span_s).text,
              figure_count(load_of(causes->incident, found->meter, span_s).peak).text,
              figure_count(through).text);
}

/* Retries that count against the limit can keep it shut, where first attempts alone would pass.
 * True if they account for most of it. */
static bool add_retries(struct causes *causes, const struct found_limit *limit,
                        struct metered_load load) {
    const struct incident *incident = causes->incident;
    const struct hypothesis *found = &limit->hypothesis;
    bool *refused = twin_replay(incident, false);
    double alone = 0;
    double together = 0;
    for (size_t i = 0; i < incident->log.count; i++) {
        alone += refused[i];
        together += !incident->is_retry[i] && incident->refused_by[i] >= 0;
    }
    free(refused);
    if (!found->meter.count_failed || incident->most_attempts == 1 ||
        together < CLEARLY_MORE * alone + CHANCE_COUNT) {
        return false;
    }
    const struct job_outcomes *outcomes = &incident->outcomes;
    add_cause(causes, "retries", limit->refusals,
              "Retries fed the throttle, since failed requests count against the limit of %s a "
              "minute. New jobs came at %s a minute, and retries were %s of all requests. Without "
              "them %s first attempts would have been refused, and not %s.",
              figure_count(found->value).text, figure_rate(load.mean).text,
              figure_percent(1 - outcomes->jobs / outcomes->attempts).text,
              figure_count(alone).text, figure_count(together).text);
    return together > 2 * alone;
}

static void add_limit_causes(struct causes *causes, const struct found_limit *limit) {
    const struct incident *incident = causes->incident;
    const struct hypothesis *found = &limit->hypothesis;
    const char *unit = UNITS[found->meter.key];
    struct metered_load load = load_of(incident, found->meter, 60);
    double stated = incident->fit.stated[meter_kind(found->meter)];
    text_add(&causes->sentence,
             limit->is_certain ? "" : "The log cannot tell for sure, but this fits it best. ");
    if (found->growth > 0) {
        add_cause(causes, "ramp", limit->refusals,
                  "Traffic grew faster than the provider's ramp allows: from %s requests a minute, "
                  "by %s times each minute. The busiest minute asked for %s.",
                  figure_count(found->value).text, figure_exact(found->growth).text,
                  figure_count(load.peak).text);
        return;
    }
    bool is_shared = stated > SHARED_ABOVE * found->value;
    if (is_shared) {
        add_cause(causes, "neighbour", limit->refusals,
                  "The limit is said to be %s %s a minute, but these requests were refused at %s. "
                  "Someone else on the key takes the other %s, or the limit is lower than is said.",
                  figure_count(stated).text, unit, figure_count(found->value).text,
                  figure_count(stated - found->value).text);
    }
    bool reserves = reserves_unused_tokens(incident, found->meter);
    if (reserves) {
        add_cause(
            causes, "max_tokens", limit->refusals,
            "The token limit was spent on max_tokens that were reserved and not used: "
            "requests asked for %s, and replies averaged %s. So new jobs were charged %s "
            "tokens a minute, and %s at their peak, against a limit of %s. They needed only %s.",
            figure_count(load.max_tokens).text, figure_count(load.output_tokens).text,
            figure_count(load.mean).text, figure_count(load.peak).text,
            figure_count(found->value).text, figure_count(load.used).text);
    }
    if ((reserves ? load.used : load.mean) > (is_shared ? stated : found->value)) {
        add_cause(causes, "over_limit", limit->refusals,
                  "The load was over the limit: %s %s %s a minute on average, against %s.",
                  incident->log.knows_retries ? "new jobs alone needed" : "the log has",
                  figure_rate(reserves ? load.used : load.mean).text, unit,
                  figure_count(found->value).text);
        add_retries(causes, limit, load);
    } else if (!add_retries(causes, limit, load) && !reserves && !is_shared) {
        add_bursts(causes, limit, load);
    }
}

/* Replaces the text of `out`, and returns it. */
static const char *describe(const struct episode *episode, struct text *out) {
    text_clear(out);
    if (episode->rate > 0) {
        text_printf(out, "%s of requests from %.0f s into the log ",
                    figure_percent(episode->rate).text, episode->from_s);
        text_printf(out, isinf(episode->until_s) ? "to its end" : "to %.0f s", episode->until_s);
        text_printf(out, ", and %s at other times.", figure_percent(episode->steady_rate).text);
    } else {
        text_printf(out, "%s of requests, throughout.", figure_percent(episode->steady_rate).text);
    }
    return out->data;
}

static void add_other_causes(struct causes *causes) {
    const struct incident *incident = causes->incident;
    const size_t *by_cause = incident->by_cause;
    struct text words = {0};
    add_cause(causes, "quota", by_cause[CAUSE_QUOTA],
              "The quota, or a daily limit, was spent: %s requests were refused for it, and no "
              "retry cures that.",
              figure_count((double)by_cause[CAUSE_QUOTA]).text);

    add_cause(causes, "too_large", by_cause[CAUSE_TOO_LARGE],
              "%s requests were each larger than the whole token limit, so they can never pass.",
              figure_count((double)by_cause[CAUSE_TOO_LARGE]).text);

    size_t errors = incident->errors.failures;
    add_cause(causes, "overload", errors,
              "The provider itself was overloaded or failing, and %s requests got its errors: %s",
              figure_count((double)errors).text, describe(&incident->errors, &words));

    size_t own_errors = incident->clients_errors.failures;
    add_cause(causes, "client_error", own_errors,
              "%s requests failed with %s, which no limit causes and no retry cures: %s",
              figure_count((double)own_errors).text,
              2 * by_cause[CAUSE_401] > own_errors   ? "401, a bad key"
              : 2 * by_cause[CAUSE_400] > own_errors ? "400, a bad request"
                                                     : "errors of the client's own",
              describe(&incident->clients_errors, &words));

    size_t refusals = by_cause[CAUSE_RATE_LIMIT] + by_cause[CAUSE_SLOW_DOWN];
    add_cause(causes, "concurrency", incident->fit.capacity ? refusals : 0,
              "The provider caps the requests in flight, and not their rate: the %s refusals "
              "came when %zu were.",
              figure_count((double)refusals).text, incident->fit.capacity);

    const struct episode *strays = &incident->stray_refusals;
    double end_s = seconds_of(incident->log.requests[incident->log.count - 1].time_us);
    bool never_ends =
        strays->steady_rate > NEARLY_ALL || (strays->rate > NEARLY_ALL && isinf(strays->until_s) &&
                                             end_s - strays->from_s > TWO_WINDOWS_S);
    add_cause(causes, never_ends ? "quota" : "unexplained", strays->failures,
              "No limit that is counted by the minute explains %s refusals: %s They %s.",
              figure_count((double)strays->failures).text, describe(strays, &words),
              never_ends ? "never let up, as when a quota or a daily limit is spent"
                         : "may be the provider's own overload, or someone else on the key");
    text_free(&words);
}

cJSON *causes_json(const struct incident *incident) {
    struct causes causes = {incident, cJSON_CreateArray()};
    size_t failures = incident->log.count - incident->by_cause[CAUSE_OK];
    if (failures >= LEAST_REFUSALS) {
        for (size_t i = 0; i < incident->fit.count && incident->fit.limits[i].refusals; i++) {
            add_limit_causes(&causes, &incident->fit.limits[i]);
        }
        add_other_causes(&causes);
    }
    if (!failures) {
        add_cause(&causes, "none", 0,
                  incident->log.has_outcomes
                      ? "No request in the log was refused, so there is nothing to explain."
                      : "The log does not say how its requests ended, so it shows no refusal.");
    } else if (!causes.list->child) {
        add_cause(&causes, "none", failures,
                  "%s of the log's %s requests failed. That is too few to tell a cause from.",
                  figure_count((double)failures).text,
                  figure_count((double)incident->log.count).text);
    }
    return causes.list;
}
