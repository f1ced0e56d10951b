#include "common/secrets.h"

#include "common/text.h"

#include <ctype.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define REDACTED "REDACTED"
#define SECRET_NAME                                                                                \
    "(keys?[-_]?[0-9]*|token[-_]?[0-9]*|api[-_]tokens|access[-_]tokens|auth[-_]tokens|"            \
    "secret|pass(words?|wd|phrase)?|[-_.]pwd|[-_]pat|credentials?|auth|authorization|"             \
    "bearer|cookie|signature)"
#define UNQUOTED "[^[:space:]\"']"

enum { MOST_NESTING = 8, SHORTEST_LEARNED = 4, SHORTEST_INSIDE_A_WORD = 8 };

/* The first few hold for any text. The next would also match retrylab's own sentences. */
enum secret_pattern {
    URL_USER,
    URL_QUERY,
    KNOWN_KEY,
    LONG_WORD,
    SECRET_HEADER,
    BEARER,
    NAMED_VALUE,
    SECRET_FLAG,
    SECRET_VARIABLE,
    USER_FLAG,
    HEADER_FLAG,
    SCRIPT_FLAG,
    HEADER,
    VARIABLE,
    FLAG_WITH_VALUE,
    PATTERN_COUNT,
};

/* Where a pattern finds a secret, `group` is the secret. */
static const struct {
    const char *source;
    size_t group;
} patterns[PATTERN_COUNT] = {
    [URL_USER] = {"://([^[:space:]/]+|[^[:space:]/:]*:[^[:space:]]+)@", 1},
    [URL_QUERY] = {"(://|\\{url\\}|_URL)[^[:space:]?]*\\?(" UNQUOTED "+)", 2},
    [KNOWN_KEY] = {"\\<(sk-[[:alnum:]_-]{6,}|(AKIA|ASIA)[[:alnum:]]{16}\\>|"
                   "([sr]k_|gsk_|hf_|gh[opsur]_|github_pat_|glpat-|xai-|xox[a-z]-|AIza|ya29\\.|"
                   "eyJ[[:alnum:]_-]{8,}\\.)[[:alnum:]_.-]{16,})"},
    [LONG_WORD] = {"[[:alnum:]_+-]{20,}"},
    [SECRET_HEADER] = {"(authorization|cookie): *([^\"'\r\n]+)", 2},
    [BEARER] = {"\\<bearer +(" UNQUOTED "+)", 1},
    [NAMED_VALUE] = {SECRET_NAME "[\"']? *[:=] *(\"[^\"]+\"|'[^']+'|" UNQUOTED "+)", 3},
    [SECRET_FLAG] = {"^(-[[:alnum:]_.-]*(" SECRET_NAME
                     "|(secret|password)[[:alnum:]_-]*)|bearer|--tokens)$"},
    [SECRET_VARIABLE] = {"^[^=]*(" SECRET_NAME "|secret[^=]*)="},
    [USER_FLAG] = {"^(-[a-z]*u|--([a-z]+-)?user)$"},
    [HEADER_FLAG] = {"^(-[a-z]*H|--([a-z]+-)?headers?)$"},
    [SCRIPT_FLAG] = {"^-[a-z]*c$"},
    [HEADER] = {"^([[:alnum:]_-]+: +|[[:alnum:]]+-[[:alnum:]-]+:)"},
    [VARIABLE] = {"^[[:alpha:]_][[:alnum:]_]*="},
    [FLAG_WITH_VALUE] = {"^(-[[:alnum:]_.-]+=|-[Hu])"},
};

static regex_t compiled[PATTERN_COUNT];
static struct strings learned;

static void compile(void) {
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        int flags = i == KNOWN_KEY || i == HEADER_FLAG || i == FLAG_WITH_VALUE ? 0 : REG_ICASE;
        if (regcomp(&compiled[i], patterns[i].source, REG_EXTENDED | flags) != 0) {
            abort();
        }
    }
}

/* Returns where the first match ends, or 0 for none. That and `start` are places in `text`. */
static size_t find(enum secret_pattern pattern, const char *text, size_t *start) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    regmatch_t groups[4];
    size_t group = patterns[pattern].group;
    if (regexec(&compiled[pattern], text, group + 1, groups, 0) != 0) {
        return 0;
    }
    *start = (size_t)groups[group].rm_so;
    return (size_t)groups[group].rm_eo;
}

/* The length of the start of `word` that matches; 0 if none does. */
static size_t match(enum secret_pattern pattern, const char *word) {
    return find(pattern, word, &(size_t){0});
}

/* Random characters keep changing between digits and letters, and from small letters to capitals:
 * almost every second one does, in hexadecimal and in base 64. Words seldom do. */
static bool looks_random(const char *word, size_t length) {
    size_t changes = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char before = (unsigned char)word[i - 1];
        unsigned char after = (unsigned char)word[i];
        changes += (isdigit(before) && isalpha(after)) || (isalpha(before) && isdigit(after)) ||
                   (islower(before) && isupper(after));
    }
    return 4 * changes >= length ||
           (changes && length >= 32 && strspn(word, "0123456789abcdefABCDEF-") >= length);
}

/* A program may repeat just a part: the key after "Bearer", a password, a query's value, or what
 * the shell put in place of a $NAME. */
static void add_parts(struct strings *found, const char *secret) {
    struct text part = {0};
    for (const char *at = secret; *at; at += strspn(at, " :=&;${}")) {
        size_t length = strcspn(at, " :=&;${}");
        text_clear(&part);
        text_add_bytes(&part, at, length);
        const char *value = at > secret && strchr("${", at[-1]) ? getenv(part.data) : part.data;
        at += length;
        if (value && *at != '=' && *at != ' ' && strlen(value) >= SHORTEST_LEARNED) {
            strings_add(found, "%s", value);
        }
    }
    text_free(&part);
}

/* `found` may be NULL, here and below. */
static void hide(const char *secret, size_t length, struct strings *found, struct text *out) {
    if (found && length >= SHORTEST_LEARNED) {
        strings_add(found, "%.*s", (int)length, secret);
        add_parts(found, found->items[found->count - 1]);
    }
    text_add(out, length ? REDACTED : "");
}

/* By each pattern from the first to `last`. */
static void hide_patterns(enum secret_pattern last, struct text *text, struct strings *found) {
    for (enum secret_pattern pattern = 0; pattern <= last; pattern++) {
        struct text kept = {0};
        const char *rest = text_string(text);
        for (size_t start, end; (end = find(pattern, rest, &start)); rest += end) {
            bool stays = starts_with(rest + start, REDACTED) ||
                         (pattern == LONG_WORD && !looks_random(rest + start, end - start));
            size_t quote = rest[start] == '"' || rest[start] == '\'';
            end -= quote;
            start = stays ? end : start + quote;
            text_add_bytes(&kept, rest, start);
            hide(rest + start, end - start, found, &kept);
        }
        text_add(&kept, rest);
        text_free(text);
        *text = kept;
    }
}

/* Adds the shell word at `at` without its quotes, and returns what follows it. */
static const char *read_word(const char *at, struct text *word) {
    text_add(word, "");
    char quote = 0;
    for (int brackets = 0; *at && (quote || brackets || !strchr(" \t\n;&|()<>", *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'') {
            text_add_bytes(word, ++at, 1);
        } else if (quote ? *at == quote : strchr("'\"`", *at) != NULL) {
            quote = quote ? 0 : *at;
        } else {
            /* NAME=$(a command) is one word. */
            brackets += !quote && (starts_with(at, "=$(") || (brackets && starts_with(at, " $(")));
            brackets -= !quote && *at == ')';
            text_add_bytes(word, at, 1);
        }
    }
    return at;
}

static void hide_in_line(const char *line, int depth, struct strings *found, struct text *out);

/* How much of `word` comes before a secret that fills the rest of it, or SIZE_MAX. */
static size_t secret_start(const char *previous, const char *word) {
    size_t header_name = strcspn(word, ":=");
    if ((match(SECRET_FLAG, previous) && !starts_with(previous, "--no-") &&
         !starts_with(word, "--")) ||
        (match(USER_FLAG, previous) && strchr(word, ':'))) {
        return 0;
    }
    if (match(HEADER_FLAG, previous) && word[header_name]) {
        return header_name + 1 + strspn(word + header_name + 1, " ");
    }
    size_t name = match(HEADER, word) + match(VARIABLE, word);
    bool is_script = match(SCRIPT_FLAG, previous) && strchr(word, ' ');
    return name && !is_script ? name : SIZE_MAX;
}

static void hide_in_word(const char *previous, const char *word, int depth, struct strings *found,
                         struct text *out) {
    size_t start = depth < MOST_NESTING ? secret_start(previous, word) : 0;
    size_t flag_length = match(FLAG_WITH_VALUE, word);
    struct text part = {0};
    if (start != SIZE_MAX) {
        text_add_bytes(out, word, start);
        hide(word + start, strlen(word + start), found, out);
    } else if (flag_length) {
        text_add_bytes(out, word, flag_length);
        text_add_bytes(&part, word, flag_length - (word[flag_length - 1] == '='));
        hide_in_word(part.data, word + flag_length, depth + 1, found, out);
    } else {
        /* A word with spaces may be a command in its turn, as after `sh -c` or `ssh HOST`. */
        if (strpbrk(word, " \t\n")) {
            hide_in_line(word, depth + 1, found, &part);
        } else {
            text_add(&part, word);
        }
        hide_patterns(NAMED_VALUE, &part, found);
        text_add(out, part.data);
    }
    text_free(&part);
}

static void hide_in_line(const char *line, int depth, struct strings *found, struct text *out) {
    struct text previous = {0};
    text_add(out, "");
    while (*line) {
        struct text word = {0};
        struct text hidden = {0};
        const char *end = read_word(line, &word);
        hide_in_word(text_string(&previous), word.data, depth, found, &hidden);
        if (strcmp(hidden.data, word.data) == 0) {
            text_add_bytes(out, line, (size_t)(end - line));
        } else {
            text_add_shell_word(out, hidden.data);
        }
        size_t gap = strspn(end, " \t\n;&|()<>");
        text_add_bytes(out, end, gap);
        line = end + gap;
        text_free(&hidden);
        text_free(&previous);
        previous = word;
    }
    text_free(&previous);
}

void secrets_hide_in_command(const char *command, struct text *out) {
    hide_in_line(command, 0, NULL, out);
}

void secrets_learn_command(const char *command) {
    struct text hidden = {0};
    hide_in_line(command, 0, &learned, &hidden);
    text_free(&hidden);
}

void secrets_learn_environment(char *const *variables) {
    for (; *variables; variables++) {
        const char *value = strchr(*variables, '=');
        if (value && strlen(value + 1) >= SHORTEST_INSIDE_A_WORD &&
            match(SECRET_VARIABLE, *variables)) {
            strings_add(&learned, "%s", value + 1);
        }
    }
}

/* The length of the longest learned secret at `at`. A message may have cut one short, before a
 * quote. A short one counts only as a whole word, since `MODE=fail` says nothing of "failed". */
static size_t learned_length(const char *text, const char *at) {
    size_t longest = 0;
    for (size_t i = 0; i < learned.count; i++) {
        size_t length = 0;
        while (at[length] && at[length] == learned.items[i][length]) {
            length++;
        }
        bool stands_alone =
            (at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]);
        bool counts = learned.items[i][length]
                          ? stands_alone && length >= SHORTEST_LEARNED && at[length] == '"'
                          : stands_alone || length >= SHORTEST_INSIDE_A_WORD;
        longest = counts && length > longest ? length : longest;
    }
    return longest;
}

static void hide_in_prose(enum secret_pattern last, const char *prose, struct text *out) {
    struct text kept = {0};
    for (const char *at = prose; *at;) {
        size_t length = learned_length(prose, at);
        text_add_bytes(&kept, length ? REDACTED : at, length ? strlen(REDACTED) : 1);
        at += length ? length : 1;
    }
    hide_patterns(last, &kept, NULL);
    text_add(out, kept.data);
    text_free(&kept);
}

void secrets_hide_in_message(const char *message, struct text *out) {
    hide_in_prose(KNOWN_KEY, message, out);
}

void secrets_hide_in_output(const char *output, struct text *out) {
    hide_in_prose(NAMED_VALUE, output, out);
}

/* Each command of a result, and what is shown in its place. */
struct aliases {
    struct strings commands;
    struct strings shown;
};

/* As it is, and as `reproduce` has it inside quotes. */
static void add_both_forms(struct strings *strings, const char *string) {
    strings_add(strings, "%s", string);
    struct text quoted = {0};
    text_add_shell_word(&quoted, string);
    int quote = *quoted.data == '\'';
    strings_add(strings, "%.*s", (int)quoted.length - 2 * quote, quoted.data + quote);
    text_free(&quoted);
}

/* The number is a comment to the shell. A digest would let a weak secret be guessed, and would
 * part a row from its baseline whenever the key is changed. */
static void add_alias(struct aliases *aliases, const char *command) {
    if (!command || !*command) {
        return;
    }
    struct text shown = {0};
    secrets_hide_in_command(command, &shown);
    size_t length = shown.length;
    for (int number = 2; strings_have(&aliases->shown, shown.data); number++) {
        shown.length = length;
        text_printf(&shown, " #%d", number);
    }
    add_both_forms(&aliases->commands, command);
    add_both_forms(&aliases->shown, shown.data);
    text_free(&shown);
}

static void add_with_aliases(const struct aliases *aliases, const char *string, struct text *out) {
    for (const char *at = string; *at;) {
        size_t longest = 0;
        const char *shown = NULL;
        for (size_t i = 0; i < aliases->commands.count; i++) {
            const char *command = aliases->commands.items[i];
            if (*at == *command && starts_with(at, command) && strlen(command) > longest) {
                longest = strlen(command);
                shown = aliases->shown.items[i];
            }
        }
        text_add_bytes(out, shown ? shown : at, shown ? strlen(shown) : 1);
        at += shown ? longest : 1;
    }
}

static void hide_in_strings(const struct aliases *aliases, cJSON *item) {
    if (cJSON_IsString(item)) {
        struct text hidden = {0};
        add_with_aliases(aliases, item->valuestring, &hidden);
        hide_patterns(KNOWN_KEY, &hidden, NULL);
        cJSON_SetValuestring(item, hidden.data);
        text_free(&hidden);
    }
    for (cJSON *child = item->child; child; child = child->next) {
        hide_in_strings(aliases, child);
    }
}

void secrets_hide_in_result(cJSON *result) {
    struct aliases aliases = {0};
    add_alias(&aliases, json_string(result, "program", NULL));
    add_alias(&aliases, json_string(result, "before", NULL));
    add_alias(&aliases, json_string(result, "service", NULL));
    add_alias(&aliases, json_string(json_get(result, "live"), "url", NULL));
    JSON_EACH (row, json_get(result, "strategies")) {
        if (cJSON_IsTrue(json_get(row, "observed"))) {
            add_alias(&aliases, json_string(row, "name", NULL));
        }
    }
    hide_in_strings(&aliases, result);
    strings_free(&aliases.commands);
    strings_free(&aliases.shown);
}
