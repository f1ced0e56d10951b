#include "commands/cli/keys.h"

#include "commands/cli/wrap.h"
#include "sim/scenario/scenario.h"

#include <stdio.h>

enum { PATH_WIDTH = 38 };

static void print_key(const char *path, const struct field *field) {
    struct text words = {0};
    text_add(&words, field->help);
    for (size_t i = 0; field->choices && field->choices[i]; i++) {
        text_printf(&words, "%s %s%s", i ? "" : " One of:", field->choices[i],
                    field->choices[i + 1] ? "," : ".");
    }
    if (field->type == FIELD_DURATION) {
        text_add(&words, " A duration.");
    }
    if (field->otherwise) {
        text_printf(&words, " Default: %s.", field->otherwise);
    }
    print_entry(path, PATH_WIDTH, words.data);
    text_free(&words);
}

static void print_keys(const char *prefix, const struct shape *shape) {
    for (const struct field *field = shape->fields; field->name; field++) {
        struct text path = {0};
        text_printf(&path, "%s%s", prefix, field->name);
        print_key(path.data, field);
        if (field->shape) {
            text_add(&path, field->type == FIELD_LIST ? ".N." : ".");
            print_keys(path.data, field->shape);
        }
        text_free(&path);
    }
}

void list_keys(void) {
    puts("Scenario keys (--set KEY=VALUE), where N is an item's index or name:");
    print_keys("", &scenario_shape);
}
