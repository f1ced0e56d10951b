#include "reports/text/figures.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void only_all_and_none_read_as_100_and_0(void **state) {
    (void)state;
    assert_string_equal(figure_percent(1).text, "100%");
    assert_string_equal(figure_percent(0).text, "0%");
    assert_string_equal(figure_percent(0.4006).text, "40.1%");
    assert_string_equal(figure_percent(0.9996).text, "99.96%");
    assert_string_equal(figure_percent(0.00004).text, "0.004%");
    assert_string_equal(figure_percent(1 - 1e-9).text, ">99.9999%");
    assert_string_equal(figure_percent(1e-9).text, "<0.0001%");
}

static void a_little_waste_is_not_rounded_away(void **state) {
    (void)state;
    assert_string_equal(figure_count(0.02).text, "0.02");
    assert_string_equal(figure_ratio(1).text, "1.00");
    assert_string_equal(figure_ratio(1.001).text, "1.001");
}

static void magnitudes_get_their_units(void **state) {
    (void)state;
    assert_string_equal(figure_seconds(0.02).text, "20 ms");
    assert_string_equal(figure_seconds(0.9999).text, "1.00 s");
    assert_string_equal(figure_seconds(3599).text, "3,599 s");
    assert_string_equal(figure_seconds(3600).text, "1 h 0 min");
    assert_string_equal(figure_seconds(50 * 3600).text, "50 h 0 min");
    assert_string_equal(figure_seconds(100 * 3600).text, "4 d 4 h");
    assert_string_equal(figure_count(1234567.2).text, "1,234,567");
    assert_string_equal(figure_count(25e6).text, "25M");
}

static void null_is_a_dash_and_nothing_is_over_eleven_wide(void **state) {
    (void)state;
    struct figure (*const formats[])(double) = {figure_percent, figure_points, figure_count,
                                                figure_seconds, figure_ratio};
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        assert_string_equal(formats[i](NAN).text, "-");
        for (int exponent = -3000; exponent <= 3000; exponent++) {
            assert_in_range(strlen(formats[i](pow(10, exponent / 10.0)).text), 1, 11);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_all_and_none_read_as_100_and_0),
        cmocka_unit_test(a_little_waste_is_not_rounded_away),
        cmocka_unit_test(magnitudes_get_their_units),
        cmocka_unit_test(null_is_a_dash_and_nothing_is_over_eleven_wide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
