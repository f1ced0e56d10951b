#include "sim/scenario/rule.h"

#include "common/times.h"

#include <stdio.h>
#include <string.h>

static void copy_trimmed(const char *start, const char *end, struct text *out) {
    start += strspn(start, " ");
    while (end > start && end[-1] == ' ') {
        end--;
    }
    text_clear(out);
    text_add_bytes(out, start, (size_t)(end - start));
}

static bool find_figure(const char *path, enum figure_id *figure, struct error *error) {
    *figure = figure_at(path);
    if (*figure != NO_FIGURE && !figure_is(*figure, NO_RULES)) {
        return true;
    }
    struct strings names = {0};
    for (enum figure_id each = 0; each < FIGURE_COUNT; each++) {
        if (!figure_is(each, NO_RULES)) {
            strings_add(&names, "%s", figure_path(each).text);
        }
    }
    char latency[64];
    snprintf(latency, sizeof latency, "latency_s.%s", path);
    error_set(error, "unknown field \"%.80s\"", path);
    error_suggest(error, strings_have(&names, latency) ? latency : path,
                  (const char *const *)names.items);
    strings_free(&names);
    return false;
}

static bool read_operator(const char *symbol, struct rule *rule, struct error *error) {
    static const char *const symbols[] = {">=", "<=", ">", "<", "==", "=", "!=", NULL};
    if (index_of(symbol, symbols) < 0) {
        return fail(error, "expected [STRATEGY:]FIELD OP NUMBER with OP one of >= <= > < == !=, "
                           "in quotes, such as 'success_rate>=0.99'");
    }
    rule->allows_less = *symbol == '<' || *symbol == '!';
    rule->allows_more = *symbol == '>' || *symbol == '!';
    rule->allows_equal = *symbol != '!' && strchr(symbol, '=');
    return true;
}

/* A name can hold any of these characters, so the rule is read from its last colon. */
bool rule_parse(const char *text, struct rule *rule, struct error *error) {
    const char *colon = strrchr(text, ':');
    const char *field = colon ? colon + 1 : text;
    const char *symbol = field + strcspn(field, "<>=!");
    const char *number = symbol + strspn(symbol, "<>=!");
    *rule = (struct rule){.text = text, .strategy_length = colon ? (size_t)(colon - text) : 0};
    struct text part = {0};
    copy_trimmed(symbol, number, &part);
    bool valid = read_operator(part.data, rule, error);
    copy_trimmed(field, symbol, &part);
    valid = valid && find_figure(part.data, &rule->figure, error);
    copy_trimmed(number, number + strlen(number), &part);
    bool is_fraction = rule->figure == FIGURE_SUCCESS_RATE;
    if (valid && (!number_parse(part.data, &rule->bound) || (is_fraction && rule->bound > 1))) {
        valid = fail(error, "expected %s, not \"%.80s\"",
                     is_fraction ? "a fraction from 0 to 1, such as 0.99" : "a plain number",
                     part.data);
    }
    text_free(&part);
    return valid || fail_at(error, "rule \"%.250s\"", text);
}

bool rule_covers(const struct rule *rule, const char *row) {
    size_t length = rule->strategy_length;
    const char *separator = rule->may_name_class ? strstr(row, CLASS_SEPARATOR) : NULL;
    const char *arm = separator ? separator + strlen(CLASS_SEPARATOR) : row;
    return !length ||
           (strncmp(row, rule->text, length) == 0 && (!row[length] || row + length == separator)) ||
           (strncmp(arm, rule->text, length) == 0 && !arm[length]);
}

bool rule_is_about_program(const struct rule *rule) {
    return rule->figure == FIGURE_EXIT_STATUS || rule->figure == FIGURE_NEVER_SENT;
}

bool rules_check_programs(const struct rule *rules, size_t count, const char *const *programs,
                          struct error *error) {
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        bool has_meaning = !rule_is_about_program(rule);
        for (const char *const *program = programs; *program; program++) {
            has_meaning = has_meaning || rule_covers(rule, *program);
        }
        if (!has_meaning) {
            return fail(error,
                        "rule \"%.250s\": only a real program has %s, in `check --check` or "
                        "`run --client`",
                        rule->text, figure_path(rule->figure).text);
        }
    }
    return true;
}
