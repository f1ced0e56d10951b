#include "sim/logs/columns.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 256, MOST_NAMES_SHOWN = 12, LONGEST_NAME_SHOWN = 40 };

/* How well a name fits a role. Each step down a list, or into an object, takes some off. */
enum { FITS_USUAL = 1000, FITS_FORMAT = 2000, FITS_GIVEN = 3000, NESTING_COST = 50 };

struct trace_meaning {
    int role; /* or -1 */
    int fit;
    int unit;
};

/* Lower case, with nothing between the words. */
struct plain_name {
    char text[LONGEST_NAME];
    size_t last_word;
};

static struct plain_name plain_name_of(const char *name) {
    struct plain_name plain = {0};
    size_t length = 0;
    unsigned char before = ' ';
    for (; *name && length + 1 < sizeof plain.text; name++) {
        unsigned char letter = (unsigned char)*name;
        if (isalnum(letter) || letter >= 0x80) {
            if (!(isalnum(before) || before >= 0x80) || (islower(before) && isupper(letter))) {
                plain.last_word = length;
            }
            plain.text[length++] = (char)tolower(letter);
        }
        before = letter;
    }
    return plain;
}

static int unit_in(const char *name) {
    static const char *const spellings[][7] = {
        [TRACE_UNIT_S] = {"s", "sec", "secs", "second", "seconds"},
        [TRACE_UNIT_MS] = {"ms", "msec", "millis", "millisecond", "milliseconds"},
        [TRACE_UNIT_US] = {"us", "\u00B5s", "\u03BCs", "usec", "micros", "microseconds"},
        [TRACE_UNIT_NS] = {"ns", "nsec", "nano", "nanos", "nanoseconds"},
    };
    struct plain_name plain = plain_name_of(name);
    for (size_t unit = 0; unit < COUNT_OF(spellings); unit++) {
        if (index_of(plain.text + plain.last_word, spellings[unit]) >= 0) {
            return (int)unit;
        }
    }
    return -1;
}

/* The place in `list` of a name in its plain form, or -1. */
static int place_of_plain(const char *list, const char *plain, bool only_dotted) {
    for (int place = 0; list && *list; place++) {
        size_t length = strcspn(list, "|");
        const char *rest = plain;
        size_t same = 0;
        while (same < length && (!isalnum((unsigned char)list[same]) || list[same] == *rest)) {
            rest += isalnum((unsigned char)list[same++]) != 0;
        }
        if (same == length && !*rest && (!only_dotted || memchr(list, '.', length))) {
            return place;
        }
        list += length + (list[length] == '|');
    }
    return -1;
}

static int place_in_format(const char *list, const char *name) {
    int place = place_of_plain(list, plain_name_of(name).text, false);
    for (const char *dot = name; list && place < 0 && (dot = strchr(dot, '.'));) {
        place = place_of_plain(list, plain_name_of(++dot).text, true);
    }
    return place;
}

static int place_in_usual(enum trace_role role, const char *name) {
    struct plain_name plain = plain_name_of(name);
    bool is_timed =
        role == TRACE_TIME || role == TRACE_END || role == TRACE_DURATION || role == TRACE_HINT;
    if (is_timed && (unit_in(name) >= 0 || strcmp(plain.text + plain.last_word, "utc") == 0)) {
        plain.text[plain.last_word] = '\0';
    }
    return place_of_plain(trace_roles[role].usual, plain.text, false);
}

/* The time and the sizes decide the jobs, so no name of theirs is quietly preferred. Of the rest,
 * one with a finer unit is. */
static int usual_fit(enum trace_role role, const char *name) {
    int fit = FITS_USUAL;
    int place = place_in_usual(role, name);
    const char *dot = trace_roles[role].may_be_nested ? name : "";
    for (; place < 0 && (dot = strchr(dot, '.')); fit -= NESTING_COST) {
        place = place_in_usual(role, ++dot);
    }
    return place < 0 || fit <= NESTING_COST ? 0
           : role <= TRACE_OUTPUT           ? fit
                                            : fit - place + 8 * (unit_in(name) + 1);
}

static const char *given_name(const struct trace_config *config, enum trace_role role) {
    size_t setting = trace_roles[role].setting;
    return setting ? *(const char *const *)((const char *)config + setting) : NULL;
}

bool trace_column_is_off(const struct trace_config *config, enum trace_role role) {
    const char *given = given_name(config, role);
    return role != TRACE_TIME && given && strcmp(given, "none") == 0;
}

/* 0 for no match. A name given letter for letter beats one that differs in case or spacing. */
static int fit_of(const struct trace_config *config, const struct trace_format *format,
                  enum trace_role role, const char *name) {
    const char *given = given_name(config, role);
    if (given) {
        struct plain_name found = plain_name_of(name);
        bool is_like = *found.text && strcmp(plain_name_of(given).text, found.text) == 0;
        return trace_column_is_off(config, role) ? 0
               : strcmp(given, name) == 0        ? FITS_GIVEN + 1
                                                 : FITS_GIVEN * is_like;
    }
    if (!format->columns[role]) {
        return usual_fit(role, name);
    }
    int place = place_in_format(format->columns[role], name);
    return place < 0 ? 0 : FITS_FORMAT - place;
}

static bool has_mark(const char *list, const struct trace_cells *names) {
    for (size_t i = 0; list && i < names->count; i++) {
        if (place_in_format(list, trace_cell(names, i)) >= 0) {
            return true;
        }
    }
    return !list;
}

const struct trace_format *trace_format_of(const struct trace_cells *names) {
    const struct trace_format *format = trace_formats;
    while (!has_mark(format->marks[0], names) || !has_mark(format->marks[1], names)) {
        format++;
    }
    return format;
}

int trace_column_role(const struct trace_config *config, const char *name) {
    for (int role = 0; role <= TRACE_OUTPUT; role++) {
        bool fits = fit_of(config, &(struct trace_format){0}, role, name);
        for (const struct trace_format *format = trace_formats; format->name && !fits; format++) {
            fits = format->columns[role] && fit_of(config, format, role, name);
        }
        if (fits) {
            return role;
        }
    }
    return -1;
}

static void keep_first(char **kept, const char *name) {
    *kept = *kept ? *kept : copy_string(name);
}

/* Wide on purpose: a needless question costs less than sizes that are quietly ignored. */
static void note_stranger(struct trace_columns *columns, const char *name) {
    if (usual_fit(TRACE_INPUT, name) || usual_fit(TRACE_OUTPUT, name)) {
        return;
    }
    if (trace_holds_any(name, "tok|tkn|toek|input|output|prompt|completion|generated")) {
        keep_first(&columns->token_like, name);
    }
    if (strcasestr(name, "tok") && strcasestr(name, "cache") && !strcasestr(name, "uncached")) {
        keep_first(&columns->cache_like, name);
    }
}

/* Objects may change their keys on every line, so each name is worked out only once. */
static const struct trace_meaning *meaning_of(struct trace_columns *columns, const char *name) {
    size_t known = columns->names.count;
    size_t number = number_of_text(&columns->names, name);
    if (number < known) {
        return &columns->meanings[number];
    }
    columns->meanings =
        grow_array(columns->meanings, &columns->capacity, number + 1, sizeof *columns->meanings);
    struct trace_meaning *meaning = &columns->meanings[number];
    *meaning = (struct trace_meaning){-1, 0, unit_in(name)};
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        int fit = fit_of(columns->config, columns->format, role, name);
        if (fit > meaning->fit) {
            meaning->role = role;
            meaning->fit = fit;
        }
    }
    if (meaning->role < 0) {
        note_stranger(columns, name);
    }
    return meaning;
}

bool trace_columns_choose(struct trace_columns *columns, const struct trace_cells *names,
                          struct error *error) {
    int best[TRACE_ROLE_COUNT] = {0};
    size_t rival[TRACE_ROLE_COUNT] = {0};
    memset(columns->place, 0xFF, sizeof columns->place);
    for (size_t i = 0; i < names->count; i++) {
        const struct trace_meaning *meaning = meaning_of(columns, trace_cell(names, i));
        int role = meaning->role;
        if (role < 0 || meaning->fit < best[role]) {
            continue;
        }
        rival[role] = meaning->fit == best[role] ? i : 0;
        if (!rival[role]) {
            best[role] = meaning->fit;
            columns->place[role] = i;
            columns->unit[role] = meaning->unit;
        }
    }
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        const char *name = trace_cell(names, columns->place[role]);
        if (role <= TRACE_OUTPUT && rival[role]) {
            return fail(error,
                        "both \"%.80s\" and \"%.80s\" could be the %s; choose with " TRACE_OPTION
                        "%s_column=NAME",
                        name, trace_cell(names, rival[role]), trace_roles[role].key,
                        trace_roles[role].key);
        }
        if (best[role]) {
            keep_first(&columns->first_name[role], name);
        }
    }
    /* "prompt_tokens" includes the cache wherever it is used. */
    columns->input_has_cache = columns->format->input_has_cache ||
                               strcasestr(trace_cell(names, columns->place[TRACE_INPUT]), "prompt");
    return true;
}

/* A file without a header has data where its names should be, and that may be a prompt or a key. */
static const char *shown_name(const char *name) {
    size_t spaces = 0;
    size_t digits = 0;
    for (const char *at = name; *at; at++) {
        spaces += *at == ' ';
        digits += isdigit((unsigned char)*at) != 0;
    }
    bool is_name = strlen(name) <= LONGEST_NAME_SHOWN && spaces <= 2 && digits <= 1 &&
                   !strpbrk(name, "@\"{") && !starts_with(name, "sk-");
    return is_name ? name : "...";
}

static bool refuse_missing(const struct trace_config *config, enum trace_role role,
                           const struct trace_cells *names, struct error *error) {
    struct text list = {0};
    for (size_t i = 0; i < names->count && i < MOST_NAMES_SHOWN; i++) {
        text_printf(&list, "%s\"%s\"", i ? ", " : "", shown_name(trace_cell(names, i)));
    }
    const char *given = given_name(config, role);
    error_set(error, "no %.80s column among %s%s; name it with " TRACE_OPTION "%s_column=NAME",
              given ? given : trace_roles[role].key, text_string(&list),
              names->count > MOST_NAMES_SHOWN ? ", ..." : "", trace_roles[role].key);
    text_free(&list);
    return false;
}

bool trace_columns_check(const struct trace_columns *columns, const struct trace_cells *names,
                         struct error *error) {
    const struct trace_config *config = columns->config;
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        if (columns->first_name[role] || trace_column_is_off(config, role)) {
            continue;
        }
        if (role == TRACE_TIME || given_name(config, role)) {
            return refuse_missing(config, role, names, error);
        }
        if (role <= TRACE_OUTPUT && columns->token_like && !columns->format->logs_failures) {
            return fail(error,
                        "no known column holds the %s tokens, yet \"%s\" may count tokens; "
                        "use " TRACE_OPTION "%s_column=NAME, or =none for the workload's sizes",
                        trace_roles[role].key, shown_name(columns->token_like),
                        trace_roles[role].key);
        }
    }
    return true;
}

void trace_columns_free(struct trace_columns *columns) {
    for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
        free(columns->first_name[role]);
    }
    free(columns->token_like);
    free(columns->cache_like);
    free(columns->meanings);
    numbering_free(&columns->names);
}
