/* Rejects what would be shown wrongly. What is merely missing is shown as "-" or left out. */
#include "reports/reports.h"

#include "common/memory.h"
#include "common/version.h"
#include "reports/kind.h"
#include "reports/roster.h"

#include <math.h>

static bool is_absent(const cJSON *value) {
    return !value || cJSON_IsNull(value);
}

static bool check_figures(const cJSON *group, const char *prefix, struct error *error) {
    static const char *const PATHS[] = {
        "jobs",          "succeeded",     "attempts",       "success_rate",
        "wasted_calls",  "amplification", "makespan_s",     "latency_s.p50",
        "latency_s.p95", "latency_s.p99", "collapsed_runs", "collapse_began_s",
    };
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        if (!is_absent(json_at(group, PATHS[i])) && !(number_at(group, PATHS[i]) >= 0)) {
            return fail(error, "%s%s must be null or a number, 0 or more", prefix, PATHS[i]);
        }
    }
    return true;
}

static bool check_row(const cJSON *row, struct error *error) {
    if (!json_string(row, "name", NULL)) {
        return fail(error, "must be an object with a name");
    }
    double success_rate = number_at(row, "success_rate");
    bool unknown = cJSON_IsTrue(json_get(row, "observed")) && isnan(success_rate);
    if (!unknown && !(success_rate >= 0 && success_rate <= 1)) {
        return fail(error, "success_rate must be a number from 0 to 1");
    }
    return check_figures(row, "", error) && check_figures(json_get(row, "ci95"), "ci95.", error) &&
           check_figures(json_get(row, "worst"), "worst.", error);
}

static bool check_expectation(const cJSON *expectation, struct error *error) {
    if (!json_string(expectation, "rule", NULL) || !cJSON_IsBool(json_get(expectation, "passed"))) {
        return fail(error, "must have a rule, and passed as true or false");
    }
    return true;
}

static bool check_check(const cJSON *check, struct error *error) {
    static const char *const VERDICTS[] = {"pass", "warn", "fail", "inconclusive", NULL};
    return (json_string(check, "id", NULL) &&
            index_of(json_string(check, "verdict", ""), VERDICTS) >= 0) ||
           fail(error, "must have an id, and a verdict of pass, warn, fail or inconclusive");
}

static bool check_each(const cJSON *result, const char *key,
                       bool (*check)(const cJSON *item, struct error *error), struct error *error) {
    if (!is_absent(json_get(result, key)) && !array_at(result, key)) {
        return fail(error, "%s must be a list", key);
    }
    size_t index = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, array_at(result, key)) {
        if (!check(item, error)) {
            return fail_at(error, "%s[%zu]", key, index);
        }
        index++;
    }
    return true;
}

static bool check_some(const cJSON *result, const char *key,
                       bool (*check)(const cJSON *item, struct error *error), struct error *error) {
    if (cJSON_GetArraySize(array_at(result, key)) == 0) {
        return fail(error, "%s must be a list with at least one row", key);
    }
    return check_each(result, key, check, error);
}

static bool check_rows(const cJSON *result, struct error *error) {
    return check_some(result, "strategies", check_row, error) &&
           check_each(result, "expectations", check_expectation, error);
}

static bool check_varied(const cJSON *varied, struct error *error) {
    return (json_string(varied, "key", NULL) &&
            cJSON_GetArraySize(array_at(varied, "values")) > 0) ||
           fail(error, "must have a key and a list of values");
}

static bool check_point(const cJSON *point, struct error *error) {
    if (!(number_at(point, "index") >= 0) || !cJSON_IsObject(json_get(point, "values"))) {
        return fail(error, "must have an index and values");
    }
    return check_rows(point, error);
}

static bool check_answer(const cJSON *answer, struct error *error) {
    if (!json_string(answer, "strategy", NULL) ||
        !(is_absent(json_get(answer, "value")) || number_at(answer, "value") >= 0)) {
        return fail(error, "must have a strategy, and a value that is null or a number, 0 or more");
    }
    return check_each(answer, "rows", check_row, error);
}

static bool check_candidate(const cJSON *candidate, struct error *error) {
    return (json_string(candidate, "name", NULL) || fail(error, "must be an object with a name")) &&
           check_figures(candidate, "", error);
}

bool report_validate(const cJSON *result, struct error *error) {
    double format = number_at(result, "format");
    if (isnan(format)) {
        return fail(error, "not a retrylab result: it has no format number; `retrylab run --json` "
                           "or `--out DIR` makes one");
    }
    if (format != RESULT_FORMAT) {
        return fail(error, "the result has format %g, and retrylab %s reads only format %d", format,
                    RETRYLAB_VERSION, RESULT_FORMAT);
    }
    switch (kind_of(result)) {
    case RESULT_CHECK:
        return check_some(result, "checks", check_check, error);
    case RESULT_SWEEP: /* A shard or an interrupted sweep may have no point. */
        return check_some(result, "vary", check_varied, error) &&
               (array_at(result, "points") || fail(error, "points must be a list")) &&
               check_each(result, "points", check_point, error);
    case RESULT_PLAN:
        return (json_string(result, "find", NULL) || fail(error, "find must be a key")) &&
               check_some(result, "answers", check_answer, error);
    case RESULT_TUNE:
        return check_some(result, "candidates", check_candidate, error) &&
               check_each(result, "strategies", check_row, error);
    default:
        return check_rows(result, error);
    }
}
