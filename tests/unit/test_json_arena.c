#include "common/json_arena.h"
#include "tests/unit/support_scenario.h"

static void a_document_of_any_size_is_read_whole_and_spoils_no_other(void **state) {
    (void)state;
    struct error error;
    struct text text = {0};
    text_add(&text, "[\"first\"");
    cJSON *kept = NULL;
    for (int count = 1; count < 300; count++) {
        text_add(&text, "]");
        cJSON *brief = json_parse_briefly(text.data, text.length, &error);
        assert_int_equal(cJSON_GetArraySize(brief), count);
        assert_string_equal(cJSON_GetArrayItem(brief, 0)->valuestring, "first");
        kept = kept ? kept : cJSON_CreateString("made meanwhile");
        cJSON_AddItemToArray(brief, cJSON_CreateNull()); /* a sanitizer sees if it leaks */
        json_forget(brief);
        text.length--;
        text_printf(&text, ",{\"key\":\"%*d\"}", count % 40, count);
    }
    assert_string_equal(kept->valuestring, "made meanwhile");
    cJSON_Delete(kept);
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_of_any_size_is_read_whole_and_spoils_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
