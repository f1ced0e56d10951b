/* The files of `--out`. Data and scripts are written whatever becomes of gnuplot. */
#include "reports/reports.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "reports/charts/gnuplot.h"
#include "reports/decoded.h"
#include "reports/kinds/registry.h"
#include "reports/ledger.h"
#include "reports/render/render.h"
#include "reports/text/columns.h"

#include <stdatomic.h>

struct folder {
    const char *path;
    struct charts wide;
    struct charts narrow; /* Only for the page. */
    atomic_bool lacks_gnuplot;
    atomic_bool lacks_png;
};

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

static void add_copy(struct report_files *files, const char *stem, const char *ending,
                     const struct text *content) {
    if (content->length) {
        text_add_bytes(report_files_add(files, stem, ending), content->data, content->length);
    }
}

static void add_files(const struct folder *folder, const struct report *report,
                      struct report_files *files) {
    json_print(report_files_add(files, "result", ".json"), report->result.json);
    report_csv(report, report_files_add(files, "results", ".csv"));
    for (size_t i = 0; i < folder->wide.count; i++) {
        const struct chart *chart = folder->wide.items[i];
        add_copy(files, chart->stem, ".csv", &chart->csv);
        chart_script(chart, report_files_add(files, chart->stem, ".gp"));
        add_copy(files, chart->stem, ".svg", &chart->svg);
        add_copy(files, chart->stem, ".png", &chart->png);
    }
    struct document page = report_document(report, PAGE_ROOM);
    struct document markdown = report_document(report, MARKDOWN_ROOM);
    render_html(&page, &folder->wide, &folder->narrow, report_files_add(files, "index", ".html"));
    render_markdown(&markdown, &folder->wide, report_files_add(files, "report", ".md"));
    document_free(&page);
    document_free(&markdown);
}

static const char *const NAMES[] = {"index.html", "report.md", "result.json", "results.csv"};

void report_folder_names(const char *folder, struct strings *names) {
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        strings_add(names, "%s", NAMES[i]);
    }
    ledger_names(folder, names);
}

bool report_prepare_folder(const char *command, const char *path, struct error *error) {
    static const char *const ENDINGS[] = {".csv", ".gp", ".svg", ".png"};
    struct report_files files = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        report_files_add(&files, NAMES[i], "");
    }
    const struct kind *kind = kind_named(command);
    for (size_t i = 0; kind && i < MOST_SURE_CHARTS && kind->sure_charts[i]; i++) {
        for (size_t k = 0; k < COUNT_OF(ENDINGS); k++) {
            report_files_add(&files, kind->sure_charts[i], ENDINGS[k]);
        }
    }
    bool ready = folder_make(path, error) && ledger_check(path, &files, error);
    report_files_free(&files);
    return ready;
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

bool report_write_folder(const struct report *report, const char *path, struct text *notes,
                         struct error *error) {
    struct folder folder = {.path = path,
                            .wide = report_charts(report, CHART_WIDE_PX),
                            .narrow = report_charts(report, CHART_NARROW_PX)};
    struct report_files files = {0};
    bool whole = folder_make(path, error);
    if (whole) {
        /* Even after a failure, no page or chart of an earlier result may stay. */
        whole = parallel_for(&(struct parallel){0}, folder.wide.count * DRAWINGS_A_CHART, draw,
                             &folder, error);
        add_files(&folder, report, &files);
        whole &= ledger_replace(path, &files, notes, error);
    }
    if (whole) {
        add_notes(notes, &folder);
    }
    charts_free(&folder.wide);
    charts_free(&folder.narrow);
    report_files_free(&files);
    return whole;
}
