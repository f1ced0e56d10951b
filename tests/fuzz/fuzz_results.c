/* A saved result, as `report` and --baseline read it, and then shown in each form of text. */
#include "reports/reports.h"
#include "tests/fuzz/input.h"

static void show(const cJSON *result) {
    struct report *report = report_decode(result);
    struct text out = {0};
    report_terminal(report, 0, &out);
    report_terminal(report, TERMINAL_VERBOSE, &out);
    report_markdown(report, &out);
    report_junit(report, &out);
    text_free(&out);
    report_free(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_string(data, size);
    struct error error;
    cJSON *result = json_parse(text, size, &error);
    if (result && report_validate(result, &error)) {
        cJSON *baseline = cJSON_Duplicate(result, true);
        bool regressed = false;
        report_compare(baseline, result, &regressed, &error);
        show(result);
        cJSON_Delete(baseline);
    }
    cJSON_Delete(result);
    free(text);
    return 0;
}
