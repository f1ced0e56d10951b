#include "reports/charts/chart.h"

#include "common/memory.h"
#include "common/platform/keeper.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEADING_PX = 42, RIGHT_PX = 22, KEY_MARK_PX = 16, KEY_GAP_PX = 14 };

bool chart_is_narrow(const struct chart *chart) {
    return chart->width_px < CHART_WIDE_PX;
}

int chart_mark(size_t index) {
    static const int MARKS[] = {7, 5, 9, 13, 11};
    return MARKS[index % COUNT_OF(MARKS)];
}

void chart_add_row(struct chart *chart, const char *name, const double *numbers, size_t count) {
    if (name) {
        csv_add_text(&chart->csv, name);
    }
    for (size_t i = 0; i < count; i++) {
        text_add(&chart->csv, name || i ? "," : "");
        csv_add_number(&chart->csv, numbers[i]);
        text_add(&chart->numbers, i ? " " : "");
        text_add(&chart->numbers, isfinite(numbers[i]) ? "" : "NaN");
        csv_add_number(&chart->numbers, numbers[i]);
    }
    text_add(&chart->csv, "\n");
    text_add(&chart->numbers, "\n");
}

void chart_add_label(struct chart *chart, const char *words, int x_px, int y_px,
                     const char *style) {
    text_add(&chart->commands, "set label ");
    gnuplot_add_string(&chart->commands, words);
    text_printf(&chart->commands, " at screen across(%d), down(%d) %s front\n", x_px, y_px, style);
}

void chart_add_short_label(struct chart *chart, const char *words, size_t columns, int x_px,
                           int y_px, const char *style) {
    struct text fitted = {0};
    add_shortened(&fitted, words, columns);
    chart_add_label(chart, text_string(&fitted), x_px, y_px, style);
    text_free(&fitted);
}

static void add_lines(struct chart *chart, const char *words, double column_px, int line_px,
                      const char *style) {
    struct text wrapped = {0};
    add_wrapped(&wrapped, words, 0, (size_t)((chart->width_px - 2 * CHART_MARGIN_PX) / column_px));
    for (char *line = wrapped.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        chart_add_label(chart, line, CHART_MARGIN_PX, chart->height_px + line_px / 2, style);
        chart->height_px += line_px;
    }
    text_free(&wrapped);
}

struct chart *charts_add(struct charts *charts, const char *stem, const char *title,
                         const char *explanation) {
    struct chart *chart = allocate(1, sizeof *chart);
    charts->items = (struct chart **)grow_array((void *)charts->items, &charts->capacity,
                                                charts->count + 1, sizeof(struct chart *));
    charts->items[charts->count++] = chart;
    snprintf(chart->stem, sizeof chart->stem, "%s", stem);
    text_add(&chart->title, title);
    chart->roster = &charts->roster;
    chart->width_px = charts->width_px;
    chart->height_px = CHART_MARGIN_PX;
    add_lines(chart, title, 10, 26, "left font ',18'");
    add_lines(chart, explanation, 7, CHART_LINE_PX, "left " CHART_GREY);
    /* Only a wide chart becomes a file, which may be seen without its page. */
    if (!chart_is_narrow(chart) && charts->result->origin) {
        struct text run = {0};
        describe_run(charts->result, &run);
        add_lines(chart, run.data, 7, CHART_LINE_PX, "left " CHART_GREY);
        text_free(&run);
    }
    chart->height_px += 6;
    return chart;
}

void chart_add_key(struct chart *chart, const char *words, const char *colour, int mark) {
    int width_px = KEY_MARK_PX + (int)columns_of(words) * CHART_COLUMN_PX;
    if (!chart->key_end_px || chart->key_end_px + width_px > chart->width_px) {
        chart->key_end_px = CHART_MARGIN_PX;
        chart->height_px += CHART_LINE_PX + 2;
    }
    int y_px = chart->height_px - CHART_LINE_PX / 2;
    struct text point = {0};
    text_printf(&point, "point pointtype %d pointsize 0.8 linecolor rgb '%s'", mark, colour);
    chart_add_label(chart, "", chart->key_end_px + KEY_MARK_PX / 3, y_px, point.data);
    chart_add_label(chart, words, chart->key_end_px + KEY_MARK_PX, y_px, "left");
    chart->key_end_px += width_px + KEY_GAP_PX;
    text_free(&point);
}

void chart_add_strategy_keys(struct chart *chart, size_t count) {
    for (size_t i = 0; i < count; i++) {
        chart_add_key(chart, chart->roster->labels.items[i], strategy_colour(i), chart_mark(i));
    }
}

struct box chart_add_panel(struct chart *chart, struct tiling tiling, size_t place,
                           const char *heading) {
    int columns = chart_is_narrow(chart) ? 1 : tiling.columns;
    int column = (int)place % columns;
    if (column == 0) {
        chart->height_px += HEADING_PX + tiling.height_px + tiling.below_px;
    }
    chart->key_end_px = 0;
    int tile_px = chart->width_px / columns;
    struct box box = {.left_px = column * tile_px + tiling.left_px,
                      .top_px = chart->height_px - tiling.below_px - tiling.height_px,
                      .width_px = tile_px - tiling.left_px - RIGHT_PX,
                      .height_px = tiling.height_px};
    text_printf(&chart->commands,
                "set lmargin at screen across(%d); set rmargin at screen across(%d)\n"
                "set tmargin at screen down(%d); set bmargin at screen down(%d)\n",
                box.left_px, box.left_px + box.width_px, box.top_px, box.top_px + box.height_px);
    chart_add_label(chart, heading, column * tile_px + CHART_MARGIN_PX, box.top_px - 19,
                    "left font ',15'");
    return box;
}

struct box chart_add_axes(struct chart *chart, int columns, int height_px, size_t place,
                          const char *heading) {
    return chart_add_panel(chart, (struct tiling){columns, height_px, Y_AXIS_PX, X_AXIS_PX}, place,
                           heading);
}

void chart_end_panel(struct chart *chart) {
    text_add(&chart->commands, "\nunset label; unset arrow\n");
}

void chart_script(const struct chart *chart, struct text *script) {
    text_printf(script,
                CHART_SIGNATURE " `gnuplot %s.gp` draws the SVG again, and\n"
                                "# `gnuplot -e png=1 %s.gp` the PNG.\n"
                                "reset\nset encoding utf8\nstem = '%s'; width = %d; height = %d\n",
                chart->stem, chart->stem, chart->stem, chart->width_px, chart->height_px);
    text_add(
        script,
        "if (exists('png')) {\n"
        "  set terminal pngcairo size 1.5*width,1.5*height noenhanced font 'sans-serif,13' \\\n"
        "    fontscale 1.1 linewidth 1.5 pointscale 2.2 background '#ffffff'\n"
        "} else {\n"
        "  set terminal svg size width,height noenhanced font 'sans-serif,13' background "
        "'#ffffff'\n"
        "}\n"
        "if (!exists('to_stdout')) { set output stem.(exists('png') ? '.png' : '.svg') }\n"
        "across(px) = 1.0 * px / width; down(px) = 1 - 1.0 * px / height\n"
        "colour(number) = int(word('");
    for (size_t i = 0; i < COLOUR_COUNT; i++) {
        text_printf(script, "%s0x%s", i ? " " : "", strategy_colour(i) + 1);
    }
    text_printf(script,
                "', \\\n  (int(number) - 1) %% %d + 1))\n\n"
                "# The numbers of %s.csv.\n$data << EOD\n%sEOD\n\n"
                "set border 3 linecolor rgb '#555555'\n"
                "set tics nomirror out scale 0.5\nunset key\n"
                "set pointintervalbox 0 # or gnuplot 6 blanks a disc in each error bar\n"
                "set multiplot\n%sunset multiplot\n",
                COLOUR_COUNT, chart->stem, text_string(&chart->numbers),
                text_string(&chart->commands));
}

void charts_free(struct charts *charts) {
    for (size_t i = 0; i < charts->count; i++) {
        struct chart *chart = charts->items[i];
        struct text *texts[] = {&chart->title,    &chart->csv, &chart->numbers,
                                &chart->commands, &chart->svg, &chart->png};
        for (size_t j = 0; j < COUNT_OF(texts); j++) {
            text_free(texts[j]);
        }
        free(chart);
    }
    free((void *)charts->items);
    strings_free(&charts->roster.labels);
    *charts = (struct charts){0};
}

#define ZERO_WIDTH_SPACE "\u200B"

void gnuplot_add_string(struct text *script, const char *string) {
    struct text printable = {0};
    add_printable(&printable, string);
    /* Single quotes, because backquotes run a command inside double ones. */
    text_add(script, "'");
    for (const char *at = text_string(&printable); *at; at++) {
        if (*at == '\'') {
            /* Joined on, because gnuplot misreads a doubled quote beside another quote. */
            text_add(script, "'.\"'\".'");
            continue;
        }
        text_add_bytes(script, at, 1);
        /* gnuplot copies the first two into the SVG unescaped, and decodes the third. */
        if (starts_with(at, "&#") || starts_with(at, "]>") || starts_with(at, "\\U+")) {
            text_add(script, ZERO_WIDTH_SPACE);
        }
    }
    text_add(script, "'");
    text_free(&printable);
}

/* Returns 0 or an errno value. `files` become its standard input, output and error. */
static int start(pid_t *child, bool as_png, FILE *const *files) {
    /* These send the image to stdout instead of its file. */
    const char *settings = as_png ? "to_stdout = 1; png = 1" : "to_stdout = 1";
    /* Named as a file, because gnuplot carries on after an error in plain standard input. */
    const char *arguments[] = {"gnuplot", "-d", "-e", settings, "/dev/stdin", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        posix_spawn_file_actions_adddup2(&actions, fileno(files[stream]), stream);
    }
    int cause = posix_spawnp(child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool ends_well(pid_t child) {
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

static void read_back(FILE *file, struct text *content) {
    char block[16384];
    ssize_t count;
    for (off_t at = 0; (count = pread(fileno(file), block, sizeof block, at)) > 0; at += count) {
        text_add_bytes(content, block, (size_t)count);
    }
}

/* gnuplot echoes the faulty command first, and gives the reason last. */
static void explain_failure(FILE *messages, struct error *error) {
    struct text said = {0};
    read_back(messages, &said);
    while (said.length && said.data[said.length - 1] == '\n') {
        said.data[--said.length] = '\0';
    }
    const char *last_line = strrchr(text_string(&said), '\n');
    error_set(error, "gnuplot could not draw it: %s",
              last_line     ? last_line + 1
              : said.length ? said.data
                            : "it gave no reason");
    text_free(&said);
}

static enum gnuplot_outcome run_with(bool as_png, FILE *const *files, struct text *image,
                                     struct error *error) {
    pid_t child;
    int cause = start(&child, as_png, files);
    if (cause) {
        error_set(error, "cannot run gnuplot: %s", strerror(cause));
        /* EACCES is also what a search ends in when PATH has a folder that we cannot read. */
        return cause == ENOENT || cause == EACCES ? GNUPLOT_MISSING : GNUPLOT_FAILED;
    }
    if (ends_well(child)) {
        read_back(files[STDOUT_FILENO], image);
    }
    if (image->length == 0) {
        explain_failure(files[STDERR_FILENO], error);
        return GNUPLOT_FAILED;
    }
    return GNUPLOT_DREW;
}

enum gnuplot_outcome chart_draw(struct chart *chart, bool as_png, struct error *error) {
    struct text script = {0};
    chart_script(chart, &script);
    enum gnuplot_outcome outcome = GNUPLOT_FAILED;
    FILE *files[] = {tmpfile(), tmpfile(), tmpfile()};
    if (files[STDIN_FILENO] && files[STDOUT_FILENO] && files[STDERR_FILENO] &&
        pwrite(fileno(files[STDIN_FILENO]), script.data, script.length, 0) ==
            (ssize_t)script.length) {
        outcome = run_with(as_png, files, as_png ? &chart->png : &chart->svg, error);
    } else {
        error_set(error, "cannot make a temporary file for gnuplot: %s", strerror(errno));
    }
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (files[stream]) {
            fclose(files[stream]);
        }
    }
    text_free(&script);
    return outcome;
}
