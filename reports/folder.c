/* The files of `--out`. Data and scripts come first, so that they never depend on gnuplot. */
#include "reports/reports.h"

#include "common/file.h"
#include "common/parallel.h"
#include "reports/charts/gnuplot.h"
#include "reports/columns.h"
#include "reports/csv.h"
#include "reports/render/render.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct folder {
    const char *path;
    struct charts wide;
    struct charts narrow; /* Only for the page. */
    struct lines written; /* File names. */
    atomic_bool lacks_gnuplot;
    atomic_bool lacks_png;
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

static bool put_sources(struct folder *folder, const cJSON *result, struct error *error) {
    struct text json = {0};
    struct text csv = {0};
    json_print(&json, result);
    csv_of_results(result, &csv);
    bool written =
        put(folder, "result", ".json", &json, error) && put(folder, "results", ".csv", &csv, error);
    for (size_t i = 0; written && i < folder->wide.count; i++) {
        const struct chart *chart = folder->wide.items[i];
        struct text script = {0};
        chart_script(chart, &script);
        written = put(folder, chart->stem, ".csv", &chart->csv, error) &&
                  put(folder, chart->stem, ".gp", &script, error);
        text_free(&script);
    }
    text_free(&json);
    text_free(&csv);
    return written;
}

enum { WIDE_SVG, NARROW_SVG, WIDE_PNG, DRAWINGS_A_CHART };

static bool draw(void *context, size_t index, struct error *error) {
    struct folder *folder = context;
    size_t drawing = index % DRAWINGS_A_CHART;
    struct charts *charts = drawing == NARROW_SVG ? &folder->narrow : &folder->wide;
    struct chart *chart = charts->items[index / DRAWINGS_A_CHART];
    struct text script = {0};
    chart_script(chart, &script);
    enum gnuplot_outcome outcome =
        drawing == WIDE_PNG ? gnuplot_run(&script, CHART_PNG_TO_STDOUT, &chart->png, error)
                            : gnuplot_run(&script, CHART_SVG_TO_STDOUT, &chart->svg, error);
    text_free(&script);
    if (outcome == GNUPLOT_MISSING) {
        folder->lacks_gnuplot = true;
    } else if (outcome == GNUPLOT_FAILED && drawing == WIDE_PNG) {
        folder->lacks_png = true; /* Some builds of gnuplot have no cairo. */
    } else if (outcome == GNUPLOT_FAILED) {
        return fail_at(error, "%s/%s.gp", folder->path, chart->stem);
    }
    return true;
}

static bool put_drawings_and_pages(struct folder *folder, const cJSON *result,
                                   struct error *error) {
    bool written = true;
    for (size_t i = 0; written && i < folder->wide.count; i++) {
        const struct chart *chart = folder->wide.items[i];
        written = (!chart->svg.length || put(folder, chart->stem, ".svg", &chart->svg, error)) &&
                  (!chart->png.length || put(folder, chart->stem, ".png", &chart->png, error));
    }
    struct text html = {0};
    struct text markdown = {0};
    render_html(result, &folder->wide, &folder->narrow, &html);
    render_markdown(result, &folder->wide, &markdown);
    written = written && put(folder, "index", ".html", &html, error) &&
              put(folder, "report", ".md", &markdown, error);
    text_free(&html);
    text_free(&markdown);
    return written;
}

static bool is_chart_stem(const char *stem) {
    static const char *const STEMS[] = {"comparison",   "latency",          "check-requests",
                                        "sweep-curves", "heat-map-success", "heat-map-goodput",
                                        "heat-map-p99", "heat-map-wasted",  "plan-values",
                                        "plan-search",  "tune-front",       NULL};
    const char *number = starts_with(stem, "timeline-") ? stem + strlen("timeline-") : "";
    return index_of(stem, STEMS) >= 0 || (*number && !number[strspn(number, "0123456789")]);
}

/* The name alone proves nothing: a user may have a latency.csv of their own. */
static bool is_our_chart(const char *folder, const char *stem) {
    struct text path = {0};
    struct text script = {0};
    struct error not_ours;
    text_printf(&path, "%s/%s.gp", folder, stem);
    bool ours = is_chart_stem(stem) && file_read(path.data, 64 * MIB, &script, &not_ours) &&
                starts_with(script.data, CHART_SIGNATURE);
    text_free(&path);
    text_free(&script);
    return ours;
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
        static const char *const ENDINGS[] = {".svg", ".png", ".csv", ".gp", NULL};
        char stem[64];
        snprintf(stem, sizeof stem, "%.*s", (int)strcspn(entry->d_name, "."), entry->d_name);
        bool ours = ends_with(entry->d_name, ".gp") && is_our_chart(folder->path, stem);
        for (const char *const *ending = ENDINGS; ours && removed && *ending; ending++) {
            char name[80];
            snprintf(name, sizeof name, "%s%s", stem, *ending);
            if (!was_written(folder, name) && unlinkat(dirfd(listing), name, 0) != 0 &&
                errno != ENOENT) {
                removed = fail(error, "cannot remove the earlier chart %s/%s: %s", folder->path,
                               name, strerror(errno));
            }
        }
    }
    closedir(listing);
    return removed;
}

static void add_notes(struct text *notes, const struct folder *folder) {
    text_add(notes, "Wrote ");
    add_printable(notes, folder->path);
    text_add(notes, folder->wide.count
                        ? "/index.html, with report.md, result.json, results.csv and the charts' "
                          "files beside it.\n"
                        : "/index.html, with report.md, result.json and results.csv beside it.\n");
    if (folder->lacks_gnuplot) {
        text_add(notes, "The charts were not drawn, because gnuplot is not installed. Install it "
                        "(Debian and Ubuntu:\n`sudo apt-get install gnuplot-nox`), then run "
                        "`retrylab report result.json --out .` in that folder.\n");
    } else if (folder->lacks_png) {
        text_add(notes, "This gnuplot could not draw PNG files; it needs the pngcairo terminal.\n");
    }
}

bool report_write_folder(const cJSON *result, const char *path, struct text *notes,
                         struct error *error) {
    struct folder folder = {.path = path,
                            .wide = charts_make(result, CHART_WIDE_PX),
                            .narrow = charts_make(result, CHART_NARROW_PX)};
    bool whole = folder_make(path, error) && put_sources(&folder, result, error);
    if (whole) {
        /* Even after a failure, no page or chart of an earlier result may stay. */
        struct error later_error;
        whole = parallel_for(&(struct parallel){0}, folder.wide.count * DRAWINGS_A_CHART, draw,
                             &folder, error);
        whole &= put_drawings_and_pages(&folder, result, whole ? error : &later_error);
        whole &= remove_stale_charts(&folder, whole ? error : &later_error);
    }
    if (whole) {
        add_notes(notes, &folder);
    }
    charts_free(&folder.wide);
    charts_free(&folder.narrow);
    lines_free(&folder.written);
    return whole;
}
