#include "cli/progress.h"

#include "common/clock.h"
#include "common/units.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static bool shown;

void progress_show(size_t done, size_t count) {
    static int64_t next_us;
    int64_t now_us = monotonic_now_us();
    if (now_us >= next_us && isatty(STDERR_FILENO)) {
        next_us = now_us + 100 * MILLISECOND_US;
        shown = true;
        fprintf(stderr, "\r%zu of %zu done\033[K", done, count);
    }
}

void progress_clear(void) {
    if (shown) {
        fputs("\r\033[K", stderr);
    }
    shown = false;
}
