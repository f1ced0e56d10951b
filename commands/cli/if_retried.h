/* Where a log cannot tell retries from new jobs, every row is a job. This is the other bound. */
#pragma once

#include "commands/study/study.h"

typedef bool bound_answer(const struct study *study, const void *context, cJSON *into,
                          struct error *error);

/* Adds `if_retried` to the result, unless the log tells or the user chose. `answer` fills it in
 * from the study in which every failed row was retried later. */
bool result_add_if_retried(const struct study *study, bound_answer *answer, const void *context,
                           cJSON *result, struct error *error);
