/* Which files of a folder are retrylab's to replace. A list in the folder has a checksum of each
 * file as it was written, so a file of the user's own, or one that they edited, is never lost. */
#pragma once

#include "common/error.h"
#include "common/strings.h"
#include "common/text.h"
#include "reports/text/lines.h"

/* Start from `{0}`. */
struct report_files {
    struct lines names;
    struct lines contents;
};

/* Adds an empty file to write to. The pointer is good until the next one is added. */
struct text *report_files_add(struct report_files *files, const char *stem, const char *ending);
void report_files_free(struct report_files *files);

/* Adds the name of the list, and of each file that the next report would replace or remove. */
void ledger_names(const char *folder, struct strings *names);

/* Fails if a file of one of these names could not be replaced. */
bool ledger_check(const char *folder, const struct report_files *files, struct error *error);

/* Puts the files in place of the folder's earlier report, or touches nothing if one is in the way.
 * Others that write to the folder wait. `notes` gets a line if files were set aside. */
bool ledger_replace(const char *folder, const struct report_files *files, struct text *notes,
                    struct error *error);
