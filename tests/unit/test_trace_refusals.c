/* What is ambiguous, broken or too large gets a message with its line and cause. */
#include "tests/unit/test_trace_support.h"

#define HEADER "time,input_tokens,output_tokens\n"

static void doubtful_times(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {.content = "time\n0\n5\n",
         .expected = "line 2: the unit of the time \"0\" is unknown; give it with --set "
                     "workload.trace.time_unit=s"},
        {.content = "time\n45372.375\n", .expected = "day numbers"},
        {.content = "{\"timestamp\":5,\"input_length\":1}", .expected = "line 1: the unit"},
        {.content = "{\"timestamp\":0,\"input_length\":1}\n{\"timestamp\":0.5,\"input_length\":1}",
         .expected = "line 2: the unit"},
        {.content = "time\n1700000000\n1700000000000\n",
         .expected = "line 3: the time \"1700000000000\" is on another scale"},
        {.content = "time\n1.70016E+12\n", .expected = "lost its last digits"},
        {.content = "time_ms\n900\n1,250\n",
         .expected = "line 3: the time \"1,250\" could have decimals"},
        {.content = "time\n2024-03-01 09:00Z\n2024-03-01 09:01\n",
         .expected = "without a zone, but line 2 has a date with a zone"},
        {.content = "time\n01/02/2024 09:00\n",
         .expected = "line 2: \"01/02/2024 09:00\" could have the day or the month first"},
        {.content = "time\n13/02/2024 09:00\n02/14/2024 09:00\n",
         .expected = "line 3: \"02/14/2024 09:00\" cannot have the day first"},
        {.content = "time\n13/02/2024 09:00\n",
         .options = "\"date_order\":\"mdy\"",
         .expected = "cannot have the month first"},
        {.content = "time\n24/03/21 09:00\n", .expected = "could be the year"},
        {.content = "time\n2023-02-29 09:00\n", .expected = "is not a time"},
        {.content = "time\n2024-03-21\n", .expected = "is not a time"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

static void doubtful_tokens(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {.content = "time_s;input_tokens\n0;5\n1;-1\n", .expected = "is negative"},
        {.content = "time_s;input_tokens\n0;5\n1;2.5\n", .expected = "not a whole number"},
        {.content = "time_s;input_tokens\n0;5.000\n1;1.000\n", .expected = "thousands separator"},
        {.content = "time_s;input_tokens\n0;5,0\n1;1,200\n", .expected = "thousands separator"},
        {.content = "time_s;input_tokens\n0;5\n1;few\n", .expected = "not a number"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

static void doubtful_columns(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {.content = "time,timestamp\n0,0\n", .expected = "line 1: both \"time\" and \"timestamp\""},
        {.content = "time_s,input_tokens,prompt_tokens\n0,1,1\n", .expected = "input_column=NAME"},
        {.content = "time_s,inptu_tokens\n0,1\n", .expected = "\"inptu_tokens\" may count tokens"},
        {.content = "Title\nwhen,input_tokens\n0,1\n",
         .expected = "line 2: no time column among \"when\", \"input_tokens\""},
        {.content = "time_s,a\n0,1\n",
         .options = "\"input_column\":\"b\"",
         .expected = "no b column"},
        {.content = "time_s,a\n0,1\n",
         .options = "\"input_column\":\"a\",\"output_column\":\"a\"",
         .expected = "output_column=NAME"},
        {.content = "1700000000,1,2\n", .expected = "line 1: no header"},
        {.content = "0,1\ntime_s,input_tokens\n1,1\n", .expected = "line 1: no header"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

static void broken_rows(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {.content = "", .expected = "no rows"},
        {.content = HEADER "\n", .expected = "no rows"},
        {.content = "time_s,input_tokens\n1,1\n,1\n", .expected = "line 3: the time is empty"},
        {.content = "time_s,input_tokens\n1,1,200\n",
         .expected = "line 2: 3 cells, but the header has 2"},
        {.content = "time_s,input_tokens,status\n0,7,200\n1,200\n",
         .expected = "line 3: 2 cells, but the header has 3"},
        {.content = "time_s,input_tokens,status\n1,200\n", .expected = "line 2: 2 cells"},
        {.content = "time_s,input_tokens,status,\n0,7,200,\n1,200,\n",
         .expected = "line 3: 3 cells"},
        {.content = "time_s,note\n1,\"a\n2,b\n", .expected = "line 2: a double quote"},
        {.content = "time_s,note\n1,\"a\n2,\"b\"\n", .expected = "line 2: a double quote"},
        {.content = "time_s,note\r\n1,\"a\r\nb\"\r\nx,c\r\n",
         .expected = "line 4: \"x\" is not a time"},
        {.content = "{\"time_s\":0}\n{\"time_s\":1",
         .expected = "line 2: not one whole JSON object"},
        {.content = "# log\n{\"time_s\":0}", .expected = "line 2: JSON has nothing but"},
        {.content = "[{\"time_s\":0},", .expected = "array is never closed"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

static void values_past_the_limits(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {.content = "time_s;input_tokens\n0;5\n1;100000001\n",
         .expected = "above the limit of 100000000"},
        {.content = "time_s\n0\n315360001\n",
         .expected = "lines 2 and 3 are further apart than the limit of 3650 days"},
        {.content = "time_s\n1e300\n", .expected = "too large"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

static void files_that_are_not_utf8_text(void **state) {
    (void)state;
    static const struct sample samples[] = {
        {"PK\x03\x04", NULL, "xlsx"},
        {"\xD0\xCF\x11\xE0", NULL, "(xls)"},
        {"\x1F\x8B\x08\x08", NULL, "gzip data is cut short"},
        {"\xFF\xFEt", NULL, "UTF-16"},
        {"time_s,note\n0,caf\xE9\n", NULL, "line 2: not UTF-8"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
    assert_file_refused(file_holding("time_s\n1\0002\n", 11), NULL, "line 2: not UTF-8");
}

static void sizes_past_the_limits(void **state) {
    (void)state;
    int sparse = file_holding("", 0);
    assert_int_equal(ftruncate(sparse, (1 << 30) + 1), 0);
    assert_file_refused(sparse, NULL, "limit of 1 GiB");

    struct text line = {0};
    text_printf(&line, "time_s\n%*d\n", (16 << 20) + 1, 0);
    assert_file_refused(file_holding(line.data, line.length), NULL,
                        "line 2: longer than the limit of 16 MiB");
    text_free(&line);
}

static void rows_past_the_limit(void **state) {
    (void)state;
    assert_all_refused(&(struct sample){.content = "time_s,requests\n0,1\n60,20000000\n",
                                        .expected = "limit of 20000000 rows"},
                       1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubtful_times),         cmocka_unit_test(doubtful_tokens),
        cmocka_unit_test(doubtful_columns),       cmocka_unit_test(broken_rows),
        cmocka_unit_test(values_past_the_limits), cmocka_unit_test(files_that_are_not_utf8_text),
        cmocka_unit_test(sizes_past_the_limits),  cmocka_unit_test(rows_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
