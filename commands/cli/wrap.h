#pragma once

/* Prints `label` in a column `width` wide, and beside it `words`, wrapped to 100 columns. */
void print_entry(const char *label, int width, const char *words);
