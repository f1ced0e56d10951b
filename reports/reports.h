/* Result JSON in, text and files out. The format is in docs/results.md. */
#pragma once

#include "common/error.h"
#include "common/json.h"
#include "common/text.h"

/* A result, decoded. It points into the JSON, which must stay as it is until report_free. */
struct report;
struct report *report_decode(const cJSON *result);
void report_free(struct report *report);

/* Whether a document from a file decodes without a flaw. What is merely missing is no flaw: it is
 * shown as "-", or left out. */
bool report_validate(const cJSON *result, struct error *error);

/* Adds `changes` to `result`: what differs from `baseline` by more than noise. Fails when the two
 * are results of different commands. */
bool report_compare(const cJSON *baseline, cJSON *result, bool *regressed, struct error *error);

/* Adds `findings` to a new result. */
void report_add_findings(cJSON *result);

/* Within 100 columns, but for commands and code, which are never wrapped. */
enum { TERMINAL_COLOUR = 1, TERMINAL_VERBOSE = 2 };
void report_terminal(const struct report *report, unsigned style, struct text *out);

void report_junit(const struct report *report, struct text *out);
void report_markdown(const struct report *report, struct text *out);

/* Adds the names that every report writes there, and those of the earlier one that it removes. */
void report_folder_names(const char *folder, struct strings *names);

/* Makes the folder, and fails if the report of this command would overwrite a file of the user's.
 */
bool report_prepare_folder(const char *command, const char *folder, struct error *error);

/* Writes index.html, report.md, result.json, CSV, gnuplot scripts and charts. `notes` gets lines
 * for the user: what was written, and what to install if gnuplot is missing, which is no failure.
 */
bool report_write_folder(const struct report *report, const char *folder, struct text *notes,
                         struct error *error);
