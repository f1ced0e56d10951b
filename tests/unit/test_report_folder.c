/* The files of `--out`, drawn by the real gnuplot. */
#include "common/file.h"
#include "common/memory.h"
#include "tests/unit/decoded_report.h"

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static cJSON *result;
static char folder[64];
static struct text notes;
static struct error error;

static int set_up(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/retrylab-report-XXXXXX");
    result = json_read_file("tests/data/results/three-strategies.json", MIB, &error);
    return result && mkdtemp(folder) ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    DIR *listing = opendir(folder);
    if (!listing) {
        return -1;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
    cJSON_Delete(result);
    text_free(&notes);
    return rmdir(folder);
}

static const char *path_of(const char *name) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static bool exists(const char *name) {
    return access(path_of(name), F_OK) == 0;
}

static bool holds(const char *name, const char *words) {
    struct text content = {0};
    bool found = file_read(path_of(name), MIB, &content, &error) && strstr(content.data, words);
    text_free(&content);
    return found;
}

static void create(const char *name, const char *words) {
    struct text content = {0};
    text_add(&content, words);
    assert_true(file_write(path_of(name), &content, &error));
    text_free(&content);
}

static bool write_folder(void) {
    return report_write_folder(decoded(result), folder, &notes, &error);
}

/* With only the test's own folder to find gnuplot in. */
static bool write_folder_without_path(void) {
    const char *current = getenv("PATH");
    char *path = copy_string(current ? current : "");
    setenv("PATH", folder, 1);
    bool written = write_folder();
    setenv("PATH", path, 1);
    free(path);
    return written;
}

static void every_chart_is_drawn_beside_its_data(void **state) {
    (void)state;
    assert_true(write_folder());
    assert_true(holds("result.json", "hopeless"));
    assert_true(holds("results.csv", "\npatient,1000,999.6,"));
    assert_true(holds("comparison.svg", "99.96%"));
    assert_true(holds("latency.svg", "70.0% success"));
    assert_true(holds("timeline-1.svg", "limit 600"));
    assert_true(holds("timeline-1.svg", "limit 450,000"));
    /* 320 sent, 300 served, 20 failed and 150,000 tokens in 10 s, times six. */
    assert_true(holds("timeline-1.csv", "\n0,10,1920,1800,0,120,900000,0,0,0\n"));
    /* Peaks of 18,900 and 1,920 a minute, against 600. */
    assert_true(holds("timeline-1.svg", "Close-up"));
    assert_false(holds("timeline-2.svg", "Close-up"));
}

static void names_stay_text_in_charts(void **state) {
    (void)state;
    static const char *const NAMES[] = {"`echo a`_\"b\"", "'' <i>%s\\", "&#x;]]>\nEOD"};
    for (int i = 0; i < 3; i++) {
        json_put(cJSON_GetArrayItem(json_get(result, "strategies"), i), "name",
                 cJSON_CreateString(NAMES[i]));
    }
    assert_true(write_folder());
    assert_true(holds("comparison.svg", "`echo a`_\"b\""));
    assert_true(holds("comparison.svg", "'' &lt;i>%s\\"));
    assert_false(holds("comparison.svg", "&#x;"));
    assert_false(holds("comparison.svg", ";]]>"));
}

static void only_our_own_stale_charts_are_removed(void **state) {
    (void)state;
    assert_true(write_folder());
    create("timeline-notes.svg", "mine");
    create("timeline-3.svg.bak", "mine");
    json_put(result, "strategies", cJSON_Parse("[{\"name\": \"bare\", \"success_rate\": 0}]"));
    assert_true(write_folder());
    assert_true(holds("latency.svg", "bare"));
    assert_false(exists("timeline-1.svg") || exists("timeline-2.gp") || exists("timeline-3.csv"));
    assert_true(exists("timeline-notes.svg") && exists("timeline-3.svg.bak"));
}

static void without_gnuplot_the_sources_are_still_written(void **state) {
    (void)state;
    assert_true(write_folder());
    assert_true(write_folder_without_path());
    assert_non_null(strstr(notes.data, "gnuplot-nox"));
    assert_true(exists("comparison.gp") && exists("latency.csv") && exists("timeline-3.gp"));
    assert_false(exists("comparison.svg"));
}

static void a_failing_gnuplot_leaves_no_half_chart(void **state) {
    (void)state;
    create("gnuplot", "#!/bin/sh\necho '<svg'\necho 'out of ink' >&2\nexit 1\n");
    assert_int_equal(chmod(path_of("gnuplot"), 0700), 0);
    assert_false(write_folder_without_path());
    assert_non_null(strstr(error.message, "out of ink"));
    assert_false(exists("comparison.svg"));
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(every_chart_is_drawn_beside_its_data),
        FOLDER_TEST(names_stay_text_in_charts),
        FOLDER_TEST(only_our_own_stale_charts_are_removed),
        FOLDER_TEST(without_gnuplot_the_sources_are_still_written),
        FOLDER_TEST(a_failing_gnuplot_leaves_no_half_chart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
