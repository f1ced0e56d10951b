/* The files of `--out`. Data and scripts come first, so that they never depend on gnuplot. */
#include "reports/reports.h"

#include "common/file.h"
#include "reports/chart.h"
#include "reports/columns.h"
#include "reports/csv.h"
#include "reports/gnuplot.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

struct folder {
    const char *path;
    struct lines stems;   /* Of this result's charts. */
    struct lines written; /* File names. */
};

static bool put(struct folder *folder, const char *stem, const char *ending,
                const struct text *content, struct error *error) {
    struct text path = {0};
    text_printf(&path, "%s/%s%s", folder->path, stem, ending);
    bool written = file_write(path.data, content, error);
    if (written) {
        text_printf(lines_add(&folder->written), "%s%s", stem, ending);
    }
    text_free(&path);
    return written;
}

static bool put_results(struct folder *folder, const cJSON *result, struct error *error) {
    struct text json = {0};
    struct text csv = {0};
    json_print(&json, result);
    csv_of_results(result, &csv);
    bool written =
        put(folder, "result", ".json", &json, error) && put(folder, "results", ".csv", &csv, error);
    text_free(&json);
    text_free(&csv);
    return written;
}

/* Leaves `chart` zeroed for the next one. */
static bool put_sources(struct folder *folder, struct chart *chart, struct error *error) {
    struct text script = {0};
    chart_script(chart, &script);
    bool written = put(folder, chart->stem, ".csv", &chart->csv, error) &&
                   put(folder, chart->stem, ".gp", &script, error);
    text_add(lines_add(&folder->stems), chart->stem);
    text_free(&script);
    chart_free(chart);
    return written;
}

static bool put_all_sources(struct folder *folder, const cJSON *result, struct error *error) {
    struct roster roster = roster_make(result, CHART_LABEL_COLUMNS);
    struct chart chart = {0};
    chart_comparison(&chart, result, &roster);
    bool written = put_sources(folder, &chart, error);
    if (written) {
        chart_latency(&chart, result, &roster);
        written = put_sources(folder, &chart, error);
    }
    for (size_t i = 0; written && i < roster.count; i++) {
        if (chart_timeline(&chart, result, &roster, i)) {
            written = put_sources(folder, &chart, error);
        }
    }
    roster_free(&roster);
    return written;
}

static bool is_chart_file(const char *name) {
    static const char *const ENDINGS[] = {".svg", ".gp", ".csv", NULL};
    const char *ending = name;
    if (starts_with(name, "comparison.") || starts_with(name, "latency.")) {
        ending = strchr(name, '.');
    } else if (starts_with(name, "timeline-")) {
        const char *number = name + strlen("timeline-");
        size_t digits = strspn(number, "0123456789");
        ending = digits > 0 && digits <= 4 && *number != '0' ? number + digits : name;
    }
    return ending != name && index_of(ending, ENDINGS) >= 0;
}

static bool was_written(const struct folder *folder, const char *name) {
    for (size_t i = 0; i < folder->written.count; i++) {
        if (strcmp(lines_at(&folder->written, i), name) == 0) {
            return true;
        }
    }
    return false;
}

/* A chart of an earlier result would pass for one of this result. */
static bool remove_stale_charts(const struct folder *folder, struct error *error) {
    DIR *listing = opendir(folder->path);
    if (!listing) {
        return fail(error, "cannot list %s: %s", folder->path, strerror(errno));
    }
    bool removed = true;
    for (const struct dirent *entry; removed && (entry = readdir(listing));) {
        if (is_chart_file(entry->d_name) && !was_written(folder, entry->d_name) &&
            unlinkat(dirfd(listing), entry->d_name, 0) != 0 && errno != ENOENT) {
            removed = fail(error, "cannot remove the earlier chart %s/%s: %s", folder->path,
                           entry->d_name, strerror(errno));
        }
    }
    closedir(listing);
    return removed;
}

static enum gnuplot_outcome draw_all(struct folder *folder, struct error *error) {
    enum gnuplot_outcome outcome = GNUPLOT_DREW;
    for (size_t i = 0; outcome == GNUPLOT_DREW && i < folder->stems.count; i++) {
        const char *stem = lines_at(&folder->stems, i);
        struct text script_path = {0};
        struct text image = {0};
        text_printf(&script_path, "%s/%s.gp", folder->path, stem);
        outcome = gnuplot_run(script_path.data, CHART_TO_STDOUT, &image, error);
        if (outcome == GNUPLOT_DREW && !put(folder, stem, ".svg", &image, error)) {
            outcome = GNUPLOT_FAILED;
        }
        text_free(&script_path);
        text_free(&image);
    }
    return outcome;
}

static void add_notes(struct text *notes, const struct folder *folder, bool drawn) {
    text_add(notes, "Wrote to ");
    add_printable(notes, folder->path);
    text_add(notes, ": result.json, results.csv, and each chart's data and gnuplot script.\n");
    if (!drawn) {
        text_add(notes, "The charts were not drawn, because gnuplot is not installed. Install it "
                        "(Debian and Ubuntu:\n`sudo apt-get install gnuplot-nox`), then run "
                        "`gnuplot *.gp` in that folder.\n");
        return;
    }
    text_add(notes, "Charts: comparison.svg, latency.svg");
    bool has_timeline = starts_with(lines_at(&folder->stems, folder->stems.count - 1), "timeline");
    text_add(notes, has_timeline ? ", and timeline-N.svg for row N of the table.\n" : ".\n");
}

bool report_write_folder(const cJSON *result, const char *path, struct text *notes,
                         struct error *error) {
    struct folder folder = {.path = path};
    bool whole = folder_make(path, error) && put_results(&folder, result, error);
    if (whole) {
        enum gnuplot_outcome outcome =
            put_all_sources(&folder, result, error) ? draw_all(&folder, error) : GNUPLOT_FAILED;
        struct error later_error;
        whole = outcome != GNUPLOT_FAILED;
        whole &= remove_stale_charts(&folder, whole ? error : &later_error);
        if (whole) {
            add_notes(notes, &folder, outcome == GNUPLOT_DREW);
        }
    }
    lines_free(&folder.stems);
    lines_free(&folder.written);
    return whole;
}
