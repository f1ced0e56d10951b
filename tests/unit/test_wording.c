/* Sentences from templates. */
#include "reports/text/wording.h"
#include "tests/unit/support_scenario.h"

#define FACTS                                                                                      \
    "{'name': 'naive', 'one': 1, 'many': 1500, 'zero': 0, 'none': null, 'empty': [],"              \
    " 'share': 0.25, 'latency': {'p99': 0.02}, 'windows': ['fixed', 'sliding', 'bucket']}"

static void a_template_is_filled_in_or_says_nothing(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"{name} made {many} call{many:s}", "naive made 1,500 calls"},
        {"{one} call{one:s}", "1 call"},
        {"{share:percent} in {latency.p99:seconds}", "25.0% in 20 ms"},
        {"{windows}", "fixed, sliding, bucket"},
        {"{windows:or}", "fixed, sliding or bucket"},
        {"{name:bytes}", "5 bytes"},
        {"{zero}", "0"},
        {"{one?}{zero!}{none!}{empty!}{absent!}on", "on"},
        {"{name=naive}{name~paced}{absent~paced}so", "so"},
        {"[{none} a|{zero?}b|{name} c|d]", "naive c"},
        {"a[ {absent}] b", "a b"},
        {"[a[{none}|b]{absent}|c[{none}|d]]", "cd"},
        {"{absent} a|b", "b"},
        {"{absent:-count} call{absent:-s}, {many:-count}", "- calls, 1,500"},
        {"{name:text}[{one:text}]", "naive"},
        {"{many>1}{share>0}[{one>1}a][{name>0}b][{absent>0}c]d", "d"},
        {"a {absent}", NULL},
        {"a {none}", NULL},
        {"a {empty?}", NULL},
        {"a {name=paced}", NULL},
        {"a {name~naive}", NULL},
    };
    cJSON *facts = quoted_json(FACTS);
    struct text out = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        text_clear(&out);
        text_add(&out, ">");
        bool held = say(&out, CASES[i][0], facts);
        assert_string_equal(text_string(&out) + 1, CASES[i][1] ? CASES[i][1] : "");
        assert_int_equal(held, CASES[i][1] != NULL);
    }
    text_free(&out);
    cJSON_Delete(facts);
}

static void a_missing_key_is_sought_outside_and_a_value_is_never_a_template(void **state) {
    (void)state;
    cJSON *outer = quoted_json(FACTS);
    cJSON *inner = quoted_json("{'name': '[{one}|]'}");
    struct text out = {0};
    assert_true(say_within(&out, "{name} {many}", inner, outer));
    assert_string_equal(text_string(&out), "[{one}|] 1,500");
    text_free(&out);
    cJSON_Delete(inner);
    cJSON_Delete(outer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_is_filled_in_or_says_nothing),
        cmocka_unit_test(a_missing_key_is_sought_outside_and_a_value_is_never_a_template),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
