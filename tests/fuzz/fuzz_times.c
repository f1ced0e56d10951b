/* Numbers, durations and dates. What is read must survive being written and read again. */
#include "common/times.h"
#include "tests/fuzz/input.h"

#include <math.h>

static void try_duration(const char *text) {
    int64_t duration_us;
    if (!duration_parse(text, &duration_us)) {
        return;
    }
    require(duration_us >= 0 && duration_us < 2 * LONGEST_US, "a duration is in range");
    struct text written = {0};
    int64_t again_us;
    duration_format(&written, duration_us);
    require(duration_parse(written.data, &again_us) &&
                again_us == round_down(duration_us, MILLISECOND_US),
            "a duration survives the wire, to the millisecond");
    text_free(&written);
}

static void try_dates(const char *text) {
    struct text written = {0};
    int64_t unix_us;
    int64_t again_us;
    bool has_zone;
    if (http_date_parse(text, VIRTUAL_EPOCH_UNIX_US, &unix_us) && unix_us >= 0) {
        http_date_format(&written, unix_us);
        require(!http_date_parse(written.data, VIRTUAL_EPOCH_UNIX_US, &again_us) ||
                    again_us == unix_us,
                "an HTTP-date is never read back as another");
    }
    text_clear(&written);
    if (iso_time_parse(text, &unix_us, &has_zone) && unix_us >= 0) {
        iso_time_format(&written, unix_us);
        require(!iso_time_parse(written.data, &again_us, &has_zone) ||
                    again_us == round_down(unix_us, SECOND_US),
                "an ISO time is never read back as another");
    }
    text_free(&written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_string(data, size);
    double number;
    require(!number_parse(text, &number) || isfinite(number), "a number is finite");
    try_duration(text);
    try_dates(text);
    free(text);
    return 0;
}
