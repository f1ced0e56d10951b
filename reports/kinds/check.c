/* The verdicts of `check` on a real program. */
#include "reports/kinds/kind.h"

static void add_csv(struct text *out, const struct result *result) {
    static const char *const KEYS[] = {"id",       "verdict",  "blocking", "excused",
                                       "requests", "expected", "observed", "fix",
                                       "rerun",    "cause",    "example",  NULL};
    csv_add_list(out, array_at(result->json, "checks"), KEYS);
}

static bool is_undecided(const struct check_result *check) {
    return check->verdict == VERDICT_INCONCLUSIVE || check->verdict == VERDICT_SKIP;
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct checks *checks = result->details;
    FOR_EACH (check, *checks) {
        struct text message = {0};
        describe_check(check, &message);
        junit_add_case(junit, "retrylab check", check->id,
                       check->blocking       ? CASE_FAILED
                       : is_undecided(check) ? CASE_SKIPPED
                                             : CASE_PASSED,
                       message.data);
        text_free(&message);
    }
}

/* A fault that is known in one kind of call is news in another. An entry with no names knows of
 * one. */
static bool has_spread(const cJSON *known, const cJSON *calls) {
    int news = cJSON_GetArraySize(calls) - !cJSON_GetArraySize(known);
    const cJSON *call;
    const cJSON *earlier;
    cJSON_ArrayForEach (call, calls) {
        cJSON_ArrayForEach (earlier, known) {
            news -= cJSON_Compare(call, earlier, true);
        }
    }
    return news > 0;
}

static void compare_checks(struct baseline *comparison, const void *old, const void *new) {
    static const int SEVERITY[VERDICT_COUNT] = {[VERDICT_WARN] = 1, [VERDICT_FAIL] = 2};
    const struct check_result *before = old;
    const struct check_result *after = new;
    const cJSON *known = json_get(before->json, "calls");
    const cJSON *calls = json_get(after->json, "calls");
    bool was_known =
        before->verdict == after->verdict || SEVERITY[before->verdict] > SEVERITY[after->verdict];
    if (was_known && is_finding(after) && has_spread(known, calls)) {
        comparison_add_figure(comparison, after->id, WORSE, "calls", cJSON_Duplicate(known, true),
                              cJSON_Duplicate(calls, true));
    }
    if (before->verdict == after->verdict) {
        return;
    }
    bool lost_evidence = before->verdict == VERDICT_PASS && after->verdict == VERDICT_INCONCLUSIVE;
    bool lost_call = cJSON_GetArraySize(known) && after->verdict == VERDICT_PASS &&
                     (!cJSON_GetArraySize(calls) || has_spread(calls, known));
    enum direction direction = lost_evidence || SEVERITY[after->verdict] > SEVERITY[before->verdict]
                                   ? WORSE
                               : is_undecided(after) || lost_call ? CHANGED
                                                                  : BETTER;
    comparison_add_figure(comparison, after->id, direction, "verdict",
                          json_text(VERDICT_NAMES[before->verdict]),
                          json_text(VERDICT_NAMES[after->verdict]));
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct checks *before = old->details;
    const struct checks *after = new->details;
    COMPARE_LISTS(comparison, *before, *after, compare_checks);
}

const struct kind check_kind = {
    .command = "check",
    .decode = decode_checks,
    .add_sections = add_check,
    .add_charts = {chart_requests},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"check-requests"},
};
