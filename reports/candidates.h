/* Reading the candidates of a tuning. Those that extend one strategy are a family, and share its
 * colour. */
#ifndef REPORTS_CANDIDATES_H
#define REPORTS_CANDIDATES_H

#include "reports/roster.h"

/* Of a candidate such as `winner`, which may be null; then NULL. */
const char *candidate_name(const cJSON *holder, const char *key);

const char *family_of(const cJSON *candidate);

/* The place of a candidate's family, in order of first appearance. */
size_t family_place(const cJSON *tuning, const cJSON *candidate);

/* Those on the front, by rising wasted calls, ending in NULL. The caller frees the list. */
const cJSON **front_of(const cJSON *tuning);

size_t count_meeting_rules(const cJSON *tuning);

#endif
