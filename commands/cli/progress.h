/* Shows on standard error that long work goes on: one line that changes in a terminal, and a plain
 * line now and then elsewhere. Work that ends within a moment prints nothing. */
#pragma once

#include <stddef.h>

/* Starts the clock, if it is not running. `count` may be 0 while it is unknown. */
void progress_show(size_t done, size_t count);

/* Says more on that line, such as how far a search has come. */
void progress_note(const char *words);

/* Stops it, and clears its line. */
void progress_clear(void);
