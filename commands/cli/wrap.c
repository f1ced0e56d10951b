#include "commands/cli/wrap.h"

#include <stdio.h>
#include <string.h>

enum { COLUMNS = 100, INDENT = 2 };

void print_entry(const char *label, int width, const char *words) {
    int column = printf("%*s%-*s", INDENT, "", width, label);
    while (*words) {
        int length = (int)strcspn(words, " ");
        if (column + 1 + length > COLUMNS) {
            column = printf("\n%*s", INDENT + width, "") - 1;
        }
        column += printf(" %.*s", length, words);
        words += length;
        words += strspn(words, " ");
    }
    putchar('\n');
}
