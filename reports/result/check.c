#include "reports/result/details.h"

const char *const VERDICT_NAMES[] = {"pass", "warn", "fail", "inconclusive", "skip", NULL};

static void decode_request(struct decoder *decoder, const cJSON *json, void *item) {
    (void)decoder;
    *(struct seen_request *)item =
        (struct seen_request){number_at(json, "at_s"), json_string(json, "cause", ""),
                              number_at(json, "hint_s"), number_at(json, "status")};
}

static void decode_check(struct decoder *decoder, const cJSON *json, void *item) {
    int verdict = index_of(json_string(json, "verdict", ""), VERDICT_NAMES);
    REQUIRE(decoder, json_string(json, "id", NULL) && verdict >= 0,
            "must have an id, and a verdict of pass, warn, fail, inconclusive or skip");
    struct check_result *check = item;
    *check = (struct check_result){
        .id = json_string(json, "id", ""),
        .json = json,
        .verdict = verdict < 0 ? VERDICT_INCONCLUSIVE : (enum verdict)verdict,
        .blocking = is_true_at(json, "blocking"),
        .excused = json_string(json, "excused", NULL),
        .observed = json_string(json, "observed", ""),
        .cause = json_string(json, "cause", NULL),
        .requests = number_at(json, "requests"),
    };
    DECODE_LIST(decoder, check->timeline, json, "timeline", decode_request);
}

void decode_checks(struct decoder *decoder, struct result *result) {
    struct checks *checks = decoder_allocate(decoder, 1, sizeof *checks);
    require_items(decoder, result->json, "checks");
    DECODE_LIST(decoder, *checks, result->json, "checks", decode_check);
    checks->strict = is_true_at(result->json, "strict");
    checks->tools_left_alone = array_at(result->json, "tools_left_alone");
    checks->unjudged = json_string(result->json, "unjudged", NULL);
    result->details = checks;
}

bool is_finding(const struct check_result *check) {
    return check->verdict == VERDICT_FAIL || check->verdict == VERDICT_WARN || check->blocking;
}
