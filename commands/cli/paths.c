/* Every file that a command reads or writes is listed as a claim, under its one true path. Two
 * claims on a file are a clash if either is to write. The table of flags says which are files. */
#include "commands/cli/command.h"
#include "commands/explain/explain.h"
#include "common/file.h"
#include "common/memory.h"
#include "reports/reports.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What is sent to standard output under several names is added to it, and replaces nothing. */
enum use { READ, WRITTEN, STREAMED };

struct claim {
    enum use use;
    char label[400]; /* "--junit ./a.xml" */
    struct text path;
};

struct claims {
    struct claim *items;
    size_t count;
    size_t capacity;
};

static void claim(struct claims *claims, enum use use, const char *role, const char *path) {
    static const char *const STREAMS[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2",
                                          NULL};
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        return; /* a terminal, a pipe or /dev/null holds nothing to lose */
    }
    claims->items =
        grow_array(claims->items, &claims->capacity, claims->count + 1, sizeof *claims->items);
    struct claim *added = &claims->items[claims->count++];
    *added = (struct claim){use == WRITTEN && index_of(path, STREAMS) >= 0 ? STREAMED : use};
    snprintf(added->label, sizeof added->label, "%s %.300s", role, path);
    path_resolve(path, &added->path);
}

/* There is no telling what a program reads, so any file that its command names counts. */
static void claim_words(struct claims *claims, const char *role, const char *text) {
    static const char *const SEPARATORS[] = {"", "'\"", " \t\n'\";&|()<>=,@"};
    for (size_t i = 0; i < COUNT_OF(SEPARATORS); i++) {
        char *copy = copy_string(text);
        for (char *rest = copy, *word; (word = strsep(&rest, SEPARATORS[i]));) {
            if (is_one_file(word, word) && !starts_with(word, "/dev/std")) {
                claim(claims, READ, role, word);
            }
        }
        free(copy);
    }
}

bool path_is_in_out(const struct arguments *arguments, const char *path, const char *name) {
    const char *folder = argument(arguments, FLAG_OUT);
    struct text own = {0};
    struct text given = {0};
    path_resolve(folder ? folder : "", &own);
    text_printf(&own, "/%s", name);
    path_resolve(path, &given);
    bool is_same = folder && strcmp(own.data, given.data) == 0;
    text_free(&own);
    text_free(&given);
    return is_same;
}

static void claim_flag(struct claims *claims, const struct arguments *arguments,
                       const struct given_flag *given) {
    const struct flag_spec *spec = &flag_specs[given->flag];
    const char *kind = spec->value ? spec->value : "";
    char role[32];
    snprintf(role, sizeof role, "--%s", spec->name);
    bool is_folders =
        given->flag == FLAG_MARKDOWN && path_is_in_out(arguments, given->value, "report.md");
    if (strcmp(kind, "COMMAND") == 0 ||
        (starts_with(kind, "KEY=") && strstr(given->value, "trace"))) {
        claim_words(claims, role, given->value);
    } else if (starts_with(kind, "FILE") && !spec->is_output) {
        claim(claims, READ, role, given->value);
    } else if (spec->is_output && given->value == argument(arguments, given->flag) && !is_folders) {
        claim(claims, WRITTEN, role, given->value);
        if (given->flag == FLAG_SAVE) {
            struct text jobs = {0};
            explain_jobs_path(given->value, &jobs);
            claim(claims, WRITTEN, role, jobs.data);
            text_free(&jobs);
        }
    }
}

static void claim_operands(struct claims *claims, const struct arguments *arguments) {
    /* `report DIR/result.json --out DIR` draws that result again, and puts the same one back. */
    bool redraws = strcmp(arguments->command, "report") == 0 && arguments->operand_count == 1 &&
                   !argument(arguments, FLAG_BASELINE) &&
                   path_is_in_out(arguments, arguments->operands[0], "result.json");
    for (const char **operand = arguments->operands; *operand && !redraws; operand++) {
        if (strcmp(arguments->command, "check") == 0) {
            claim_words(claims, "the program's", *operand);
        } else if (is_one_file(*operand, *operand)) { /* or else it is a built-in name */
            claim(claims, READ, "the input", *operand);
        }
    }
}

/* Which charts there will be is not known yet, so no other output may be named like one. An input
 * that is so named is either of the earlier report or the user's, which the folder never takes. */
static void claim_folder(struct claims *claims, const struct arguments *arguments) {
    static const char *const CHARTS[] = {".csv", ".gp", ".svg", ".png", NULL};
    struct strings names = {0};
    report_folder_names(argument(arguments, FLAG_OUT), &names);
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *other = &claims->items[i];
        const char *name = other->path.length ? strrchr(other->path.data, '/') + 1 : "";
        if ((other->use != READ && index_of(name + strcspn(name, "."), CHARTS) >= 0) ||
            (argument(arguments, FLAG_SHARD) && fnmatch("shard-*-of-*.json", name, 0) == 0) ||
            (argument(arguments, FLAG_VARY) && fnmatch("unfinished-*.jsonl", name, 0) == 0)) {
            strings_add(&names, "%s", name);
        }
    }
    struct text path = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (index_of(names.items[i], (const char *const *)names.items) == (int)i) {
            text_clear(&path);
            text_printf(&path, "%s/%s", argument(arguments, FLAG_OUT), names.items[i]);
            claim(claims, WRITTEN, "--out's", path.data);
        }
    }
    text_free(&path);
    strings_free(&names);
}

/* Or would have to be a folder for it. */
static bool is_at(const struct text *path, const struct text *inner) {
    return starts_with(inner->data, path->data) && strchr("/", inner->data[path->length]);
}

static bool clash(const struct claim *a, const struct claim *b) {
    return (a->use != b->use || a->use == WRITTEN) &&
           (is_at(&a->path, &b->path) || is_at(&b->path, &a->path) ||
            is_one_file(a->path.data, b->path.data));
}

bool paths_check(const struct arguments *arguments, const struct scenario *scenario,
                 struct error *error) {
    struct claims claims = {0};
    claim_operands(&claims, arguments);
    for (size_t i = 0; i < arguments->flag_count; i++) {
        claim_flag(&claims, arguments, &arguments->flags[i]);
    }
    for (size_t i = 0; scenario && i < scenario->classes.count; i++) {
        const char *trace = scenario->rows[i].workload->trace_config.path;
        if (trace) {
            claim(&claims, READ, "the scenario's trace", trace);
        }
    }
    claim(&claims, WRITTEN, "the file behind", "/dev/stdout");
    if (argument(arguments, FLAG_OUT)) {
        claim_folder(&claims, arguments);
    }
    bool apart = true;
    for (size_t i = 0; i < claims.count; i++) {
        for (size_t k = i + 1; apart && k < claims.count; k++) {
            apart = !clash(&claims.items[i], &claims.items[k]) ||
                    fail(error, "%s and %s lead to one file, which would be overwritten",
                         claims.items[i].label, claims.items[k].label);
        }
        text_free(&claims.items[i].path);
    }
    free(claims.items);
    return apart;
}
