/* The files of `--out`. Data and scripts are written whatever becomes of gnuplot. */
#include "reports/reports.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/random.h"
#include "reports/decoded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Which files of a folder are retrylab's to replace. A list in the folder has a checksum of each
 * file as it was written, so a file of the user's own, or one that they edited, is never lost.
 * Start from `{0}`. */
struct report_files {
    struct strings names;
    struct text *contents;
    size_t capacity;
};

#define LEDGER_NAME ".retrylab-files"
#define LEDGER_HEAD "# retrylab replaces only these files, and only while they are unchanged.\n"

#define REPORT_NAMES "index.html, report.md, result.json, results.csv"
static const char *const CHART_ENDINGS[] = {".csv", ".gp", ".svg", ".png", NULL};

enum owner {
    ABSENT,
    OURS,
    UNLISTED, /* like one of a report, but there is no telling whether it was edited */
    THEIRS,
};

struct ledger {
    const char *folder;
    int lock;
    struct text entries; /* after the head, a line of "CHECKSUM NAME" for each file */
    bool has_result;
    struct text path;
    struct text aside; /* the folder for unlisted files, once there is one */
};

/* Adds an empty file to write to. The pointer is good until the next one is added. */
static struct text *report_files_add(struct report_files *files, const char *stem,
                                     const char *ending) {
    strings_add(&files->names, "%s%s", stem, ending);
    files->contents =
        grow_array(files->contents, &files->capacity, files->names.count, sizeof *files->contents);
    return &files->contents[files->names.count - 1];
}

/* Good until the next call. */
static const char *path_of(struct ledger *ledger, const char *name) {
    text_clear(&ledger->path);
    text_printf(&ledger->path, "%s/%s", ledger->folder, name);
    return ledger->path.data;
}

static bool read_plain(struct ledger *ledger, const char *name, struct text *content) {
    struct stat status;
    return stat(path_of(ledger, name), &status) == 0 && S_ISREG(status.st_mode) &&
           file_read(ledger->path.data, RESULT_MOST_BYTES, content, &(struct error){0});
}

static bool exists(struct ledger *ledger, const char *name) {
    struct stat status;
    return lstat(path_of(ledger, name), &status) == 0;
}

static void add_entry(const char *name, const struct text *content, struct text *entries) {
    uint64_t checksum = hash_bytes(content->length, text_string(content), content->length);
    text_printf(entries, "%016llx %s\n", (unsigned long long)checksum, name);
}

static bool is_listed(const struct ledger *ledger, const char *name) {
    struct text ending = {0};
    text_printf(&ending, " %s\n", name);
    bool listed = strstr(ledger->entries.data, ending.data);
    text_free(&ending);
    return listed;
}

static bool is_unchanged(struct ledger *ledger, const char *name) {
    struct text content = {0};
    struct text entry = {0};
    if (read_plain(ledger, name, &content)) {
        add_entry(name, &content, &entry);
    }
    bool unchanged = entry.length && strstr(ledger->entries.data, entry.data);
    text_free(&content);
    text_free(&entry);
    return unchanged;
}

static bool holds(struct ledger *ledger, const char *name, const char *words) {
    struct text content = {0};
    bool found = read_plain(ledger, name, &content) &&
                 memmem(content.data, content.length, words, strlen(words));
    text_free(&content);
    return found;
}

static bool holds_result(struct ledger *ledger) {
    struct text content = {0};
    cJSON *result = read_plain(ledger, "result.json", &content)
                        ? json_parse(content.data, content.length, &(struct error){0})
                        : NULL;
    bool valid = result && report_validate(result, &(struct error){0});
    cJSON_Delete(result);
    text_free(&content);
    return valid;
}

/* A folder may have come without its list: from a version that kept none, or in a copy. */
static bool is_like_ours(struct ledger *ledger, const char *name) {
    static const char *const BESIDE_PAGE[] = {"index.html", "report.md", "results.csv", NULL};
    if (!ledger->has_result || strcmp(name, "result.json") == 0) {
        return ledger->has_result;
    }
    if (index_of(name, BESIDE_PAGE) >= 0) {
        return holds(ledger, "index.html", "content=\"default-src 'none'; img-src data:;");
    }
    int stem_length = (int)strcspn(name, ".");
    char script[80];
    char signature[160];
    snprintf(script, sizeof script, "%.*s.gp", stem_length, name);
    snprintf(signature, sizeof signature, CHART_SIGNATURE " `gnuplot %s`", script);
    return index_of(name + stem_length, CHART_ENDINGS) >= 0 && holds(ledger, script, signature) &&
           (!ends_with(name, ".svg") || holds(ledger, name, "GNUPLOT"));
}

static enum owner owner_of(struct ledger *ledger, const char *name) {
    if (!exists(ledger, name)) {
        return ABSENT;
    }
    if (is_listed(ledger, name)) {
        return is_unchanged(ledger, name) ? OURS : THEIRS;
    }
    return is_like_ours(ledger, name) ? UNLISTED : THEIRS;
}

static bool in_the_way(struct ledger *ledger, const char *name, struct error *error) {
    return fail(error, "--out: %s %s and would be overwritten; move it, or choose another folder",
                path_of(ledger, name),
                is_listed(ledger, name) ? "was changed since retrylab wrote it"
                                        : "is not from retrylab");
}

/* Whatever the outcome, call ledger_close. */
static bool ledger_open(struct ledger *ledger, const char *folder, struct error *error) {
    *ledger = (struct ledger){folder, open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (ledger->lock < 0) {
        return fail(error, "cannot open folder %s: %s", folder, strerror(errno));
    }
    flock(ledger->lock, LOCK_EX); /* a file system without locks can still take a report */
    text_add(&ledger->entries, "");
    if (!exists(ledger, LEDGER_NAME)) {
        ledger->has_result = holds_result(ledger);
        return true;
    }
    return (read_plain(ledger, LEDGER_NAME, &ledger->entries) &&
            starts_with(ledger->entries.data, LEDGER_HEAD)) ||
           in_the_way(ledger, LEDGER_NAME, error);
}

static void ledger_close(struct ledger *ledger) {
    if (ledger->lock >= 0) {
        close(ledger->lock);
    }
    text_free(&ledger->entries);
    text_free(&ledger->path);
    text_free(&ledger->aside);
}

static bool check_names(struct ledger *ledger, const struct strings *names, struct error *error) {
    for (size_t i = 0; i < names->count; i++) {
        if (owner_of(ledger, names->items[i]) == THEIRS) {
            return in_the_way(ledger, names->items[i], error);
        }
    }
    return true;
}

/* An unlisted report may be of a version that hid no secrets, and the folder, or one above it, may
 * be published. So it is kept among the user's private state. */
static bool make_shelf(struct text *path, struct error *error) {
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && *state == '/';
    const char *base = has_state ? state : getenv("HOME");
    text_printf(path, "%s%s/retrylab", base ? base : "", has_state ? "" : "/.local/state");
    return (base && *base ? folder_make(path->data, error) : fail(error, "HOME is not set")) ||
           fail_at(error,
                   "--out: its earlier report needs a place; move it, or set XDG_STATE_HOME");
}

/* By a copy, since the shelf may be on another file system. */
static bool set_aside(struct ledger *ledger, const char *name, struct error *error) {
    struct text *aside = &ledger->aside;
    if (!aside->length) {
        bool made = make_shelf(aside, error);
        text_add(aside, "/earlier-XXXXXX");
        if (!made || !mkdtemp(aside->data)) {
            text_clear(aside);
            return made && fail(error, "cannot keep the earlier report: %s", strerror(errno));
        }
    }
    struct text target = {0};
    struct text content = {0};
    text_printf(&target, "%s/%s", aside->data, name);
    bool moved = file_read(path_of(ledger, name), RESULT_MOST_BYTES, &content, error) &&
                 file_write(target.data, &content, error) &&
                 (unlink(ledger->path.data) == 0 ||
                  fail(error, "cannot move %s: %s", ledger->path.data, strerror(errno)));
    text_free(&target);
    text_free(&content);
    return moved;
}

/* All files are judged before any is removed, because an unlisted chart is recognised by its
 * script, and an unlisted report.md by its page. */
static bool list_earlier_files(struct ledger *ledger, struct strings *earlier,
                               struct error *error) {
    DIR *listing = opendir(ledger->folder);
    if (!listing) {
        return fail(error, "cannot list %s: %s", ledger->folder, strerror(errno));
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        enum owner owner = owner_of(ledger, entry->d_name);
        if (owner == OURS || owner == UNLISTED) {
            strings_add(earlier, "%s", entry->d_name);
        }
    }
    closedir(listing);
    return true;
}

static bool write_entries(struct ledger *ledger, const char *earlier, const struct text *entries,
                          struct error *error) {
    struct text content = {0};
    text_printf(&content, "%s%s", *earlier ? earlier : LEDGER_HEAD, entries->data);
    bool written = file_write(path_of(ledger, LEDGER_NAME), &content, error);
    text_free(&content);
    return written;
}

/* While it writes, the ledger lists the files of both reports, so that after a kill or a full disk
 * every file is still known to be ours. */
static bool swap(struct ledger *ledger, const struct strings *earlier,
                 const struct report_files *files, struct error *error) {
    struct text entries = {0};
    bool fine = true;
    for (size_t i = 0; fine && i < earlier->count; i++) {
        fine = is_listed(ledger, earlier->items[i]) || set_aside(ledger, earlier->items[i], error);
    }
    for (size_t i = 0; i < files->names.count; i++) {
        add_entry(files->names.items[i], &files->contents[i], &entries);
    }
    fine = fine && write_entries(ledger, ledger->entries.data, &entries, error);
    for (size_t i = 0; fine && i < files->names.count; i++) {
        fine = file_write(path_of(ledger, files->names.items[i]), &files->contents[i], error);
    }
    /* A chart of an earlier result would pass for one of this result. */
    for (size_t i = 0; fine && i < earlier->count; i++) {
        fine = strings_have(&files->names, earlier->items[i]) ||
               unlink(path_of(ledger, earlier->items[i])) == 0 || errno == ENOENT ||
               fail(error, "cannot remove the earlier %s: %s", ledger->path.data, strerror(errno));
    }
    fine = fine && write_entries(ledger, "", &entries, error);
    text_free(&entries);
    return fine;
}

/* Puts the files in place of the folder's earlier report, or touches nothing if one is in the way.
 * Others that write to the folder wait. `notes` gets a line if files were set aside. */
static bool ledger_replace(const char *folder, const struct report_files *files, struct text *notes,
                           struct error *error) {
    struct ledger ledger;
    struct strings earlier = {0};
    bool replaced = ledger_open(&ledger, folder, error) &&
                    check_names(&ledger, &files->names, error) &&
                    list_earlier_files(&ledger, &earlier, error);
    /* Ctrl-C waits, so that it leaves one report or the other. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    replaced = replaced && swap(&ledger, &earlier, files, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ledger.aside.length) {
        text_add(notes, "The earlier report had no checksums to show that it was unedited, and it "
                        "may hold\nsecrets, so it was moved to ");
        add_printable(notes, ledger.aside.data);
        text_add(notes, ". Delete that if you do not need it.\n");
    }
    strings_free(&earlier);
    ledger_close(&ledger);
    return replaced;
}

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
    enum gnuplot_outcome outcome = chart_draw(chart, drawing == WIDE_PNG, error);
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

void report_folder_names(const char *folder, struct strings *names) {
    strings_split(names, REPORT_NAMES);
    struct ledger ledger;
    struct error reported_later;
    strings_add(names, LEDGER_NAME);
    if (ledger_open(&ledger, folder, &reported_later)) {
        list_earlier_files(&ledger, names, &reported_later);
    }
    ledger_close(&ledger);
}

bool report_prepare_folder(const char *command, const char *path, struct error *error) {
    struct strings names = {0};
    strings_split(&names, REPORT_NAMES);
    const struct kind *kind = kind_named(command);
    for (size_t i = 0; kind && i < MOST_SURE_CHARTS && kind->sure_charts[i]; i++) {
        for (size_t k = 0; CHART_ENDINGS[k]; k++) {
            strings_add(&names, "%s%s", kind->sure_charts[i], CHART_ENDINGS[k]);
        }
    }
    struct ledger ledger = {.lock = -1};
    bool ready = folder_make(path, error) && ledger_open(&ledger, path, error) &&
                 check_names(&ledger, &names, error) &&
                 (!ledger.has_result || make_shelf(&ledger.aside, error));
    ledger_close(&ledger);
    strings_free(&names);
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
    if (!folder_make(path, error)) {
        return false;
    }
    struct folder folder = {path, report_charts(report, CHART_WIDE_PX),
                            report_charts(report, CHART_NARROW_PX)};
    struct report_files files = {0};
    /* Even after a failure, no page or chart of an earlier result may stay. */
    bool whole = parallel_for(&(struct parallel){0}, folder.wide.count * DRAWINGS_A_CHART, draw,
                              &folder, error);
    add_files(&folder, report, &files);
    whole &= ledger_replace(path, &files, notes, error);
    if (whole) {
        add_notes(notes, &folder);
    }
    charts_free(&folder.wide);
    charts_free(&folder.narrow);
    for (size_t i = 0; i < files.names.count; i++) {
        text_free(&files.contents[i]);
    }
    free(files.contents);
    strings_free(&files.names);
    return whole;
}
