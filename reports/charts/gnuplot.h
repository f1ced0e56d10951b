/* Running gnuplot, and handing it text safely. */
#pragma once

#include "common/error.h"
#include "common/text.h"

enum gnuplot_outcome { GNUPLOT_DREW, GNUPLOT_MISSING, GNUPLOT_FAILED };

/* Runs a script with `settings` (gnuplot commands) ahead of it, and adds what it prints to
 * `image`. No shell is involved. */
enum gnuplot_outcome gnuplot_run(const struct text *script, const char *settings,
                                 struct text *image, struct error *error);

/* Adds any text as a gnuplot string that can neither run a command nor break the SVG. */
void gnuplot_add_string(struct text *script, const char *string);
