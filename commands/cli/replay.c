#include "commands/cli/command.h"

#include "common/secrets.h"

#include <string.h>

/* Only these values can hold a secret. To hide more would change the run. */
static void add_hidden(const struct arguments *arguments, const struct given_flag *given,
                       struct text *out) {
    if (given->flag == FLAG_HEADER) {
        text_printf(out, "%.*s: REDACTED", (int)strcspn(given->value, ": "), given->value);
    } else if (given->flag == FLAG_CLIENT || given->flag == FLAG_URL) {
        secrets_hide_in_command(given->value, out);
    } else if (given->flag == FLAG_EXPECT && argument(arguments, FLAG_CLIENT)) {
        secrets_hide_in_message(given->value, out); /* a rule may name a client by its command */
    } else {
        text_add(out, given->value);
    }
}

void replay_command(const struct arguments *arguments, struct text *out) {
    struct text part = {0};
    text_printf(&part, "retrylab %s%s", arguments->command, arguments->operand_count ? " " : "");
    arguments_repeat_operands(arguments, &part);
    secrets_hide_in_command(part.data, out);
    for (size_t i = 0; i < arguments->flag_count; i++) {
        text_clear(&part);
        add_hidden(arguments, &arguments->flags[i], &part);
        struct given_flag hidden = {arguments->flags[i].flag, text_string(&part)};
        arguments_repeat(&(struct arguments){.flags = &hidden, .flag_count = 1}, BIT(hidden.flag),
                         out);
    }
    text_free(&part);
}
