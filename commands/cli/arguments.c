#include "commands/cli/arguments.h"

#include "common/memory.h"
#include "common/secrets.h"
#include "common/times.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPEC_OF(flag, ...) [flag] = {__VA_ARGS__},
const struct flag_spec flag_specs[FLAG_COUNT] = {EACH_FLAG(SPEC_OF)};

/* getopt's codes for long flags, above those of letters. */
enum { FIRST_CODE = 256 };

static bool unknown_flag(const char *typed, uint64_t accepted, struct error *error) {
    struct strings names = {0};
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (accepted & BIT(flag)) {
            strings_add(&names, "--%s", flag_specs[flag].name);
        }
    }
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "="), typed);
    if (strings_have(&names, name)) {
        error_set(error, "%s takes no value", name);
    } else {
        error_set(error, "unknown flag %s", name);
        error_suggest(error, name, (const char *const *)names.items);
    }
    strings_free(&names);
    return false;
}

static enum flag flag_of(int code) {
    enum flag flag = 0;
    while (flag < FLAG_COUNT && code != FIRST_CODE + (int)flag && code != flag_specs[flag].letter) {
        flag++;
    }
    return flag;
}

static void add_flag(struct arguments *arguments, enum flag flag, const char *value) {
    const char *key = flag_specs[flag].key;
    const char *equals = flag == FLAG_SET ? strchr(value, '=') : NULL;
    struct given_flag *given = &arguments->flags[arguments->flag_count++];
    *given = (struct given_flag){flag, value, .key_value = equals ? equals + 1 : value};
    text_add(&given->key, key ? key : "");
    text_add_bytes(&given->key, value, equals ? (size_t)(equals - value) : 0);
    arguments->values[flag][arguments->counts[flag]++] = value;
    arguments->given |= BIT(flag);
}

bool arguments_parse(int argc, char **argv, uint64_t accepted, struct arguments *arguments,
                     struct error *error) {
    *arguments = (struct arguments){.command = argv[0],
                                    .flags = allocate((size_t)argc, sizeof *arguments->flags)};
    accepted |= BIT(FLAG_HELP);
    struct option options[FLAG_COUNT + 1] = {0};
    size_t count = 0;
    struct text letters = {0};
    /* A command to run has flags of its own, so ours end where it begins. */
    text_add(&letters, accepted & BIT(FLAG_ONLY) ? "+:" : ":");
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spec *spec = &flag_specs[flag];
        arguments->values[flag] = allocate((size_t)argc + 1, sizeof(char *));
        if (accepted & BIT(flag)) {
            options[count++] =
                (struct option){spec->name, spec->value != NULL, NULL, FIRST_CODE + (int)flag};
            if (spec->letter) {
                text_printf(&letters, "%c%s", spec->letter, spec->value ? ":" : "");
            }
        }
    }
    bool valid = true;
    for (int code; valid && (code = getopt_long(argc, argv, letters.data, options, NULL)) != -1;) {
        enum flag flag = flag_of(code);
        if (code == ':') {
            valid = fail(error, "%s needs a value", argv[optind - 1]);
        } else if (flag == FLAG_COUNT) {
            bool is_letter = optopt > 0 && optopt < FIRST_CODE;
            valid = unknown_flag(is_letter ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1],
                                 accepted, error);
        } else if (flag != FLAG_HELP || !argument(arguments, flag)) {
            add_flag(arguments, flag, optarg ? optarg : "");
        }
    }
    text_free(&letters);
    arguments->operands = (const char **)argv + optind;
    arguments->operand_count = (size_t)(argc - optind);
    return valid;
}

void arguments_free(struct arguments *arguments) {
    for (size_t i = 0; i < arguments->flag_count; i++) {
        text_free(&arguments->flags[i].key);
    }
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        free((void *)arguments->values[flag]);
    }
    free(arguments->flags);
}

const char *argument(const struct arguments *arguments, enum flag flag) {
    return arguments->given & BIT(flag) ? arguments->values[flag][arguments->counts[flag] - 1]
                                        : NULL;
}

void argument_split(const struct arguments *arguments, enum flag flag, struct strings *parts) {
    for (const char **value = arguments->values[flag]; *value; value++) {
        strings_split(parts, *value);
    }
}

bool argument_whole(const struct arguments *arguments, enum flag flag, uint64_t least,
                    uint64_t most, uint64_t *value, struct error *error) {
    const char *text = argument(arguments, flag);
    if (!text) {
        return true;
    }
    errno = 0;
    *value = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno || *value < least || *value > most) {
        return fail(error, "--%s: expected a whole number from %llu to %llu, not \"%.80s\"",
                    flag_specs[flag].name, (unsigned long long)least, (unsigned long long)most,
                    text);
    }
    return true;
}

bool argument_speed(const struct arguments *arguments, double *speed, struct error *error) {
    const char *text = argument(arguments, FLAG_SPEED);
    return !text || (number_parse(text, speed) && *speed >= 0.01 && *speed <= 10000) ||
           fail(error, "--speed: expected a number from 0.01 to 10000, not \"%.80s\"", text);
}

void argument_repeat(enum flag flag, const char *value, struct text *out) {
    text_printf(out, " --%s", flag_specs[flag].name);
    if (flag_specs[flag].value) {
        text_add(out, " ");
        text_add_shell_word(out, value);
    }
}

void arguments_repeat(const struct arguments *arguments, uint64_t flags, struct text *out) {
    for (size_t i = 0; i < arguments->flag_count; i++) {
        if (flags & BIT(arguments->flags[i].flag)) {
            argument_repeat(arguments->flags[i].flag, arguments->flags[i].value, out);
        }
    }
}

void arguments_repeat_operands(const struct arguments *arguments, struct text *out) {
    for (size_t i = 0; i < arguments->operand_count; i++) {
        text_add(out, i ? " " : "");
        text_add_shell_word(out, arguments->operands[i]);
    }
}

void replay_command(const struct arguments *arguments, struct text *out) {
    struct text part = {0};
    text_printf(&part, "retrylab %s%s", arguments->command, arguments->operand_count ? " " : "");
    arguments_repeat_operands(arguments, &part);
    secrets_hide_in_command(part.data, out);
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        text_clear(&part);
        /* Only these values can hold a secret. To hide more would change the run. */
        if (given->flag == FLAG_HEADER) {
            text_printf(&part, "%.*s: REDACTED", (int)strcspn(given->value, ": "), given->value);
        } else if (given->flag == FLAG_CLIENT || given->flag == FLAG_URL) {
            secrets_hide_in_command(given->value, &part);
        } else if (given->flag == FLAG_EXPECT && argument(arguments, FLAG_CLIENT)) {
            secrets_hide_in_message(given->value, &part); /* it may name a client by its command */
        } else {
            text_add(&part, given->value);
        }
        argument_repeat(given->flag, part.data, out);
    }
    text_free(&part);
}
