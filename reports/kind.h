/* The kinds of result, and what the reports of several kinds read from them. */
#ifndef REPORTS_KIND_H
#define REPORTS_KIND_H

#include "common/json.h"

/* A journal is shown as a run. */
enum result_kind { RESULT_RUN, RESULT_CHECK, RESULT_SWEEP, RESULT_PLAN, RESULT_TUNE };

enum result_kind kind_of(const cJSON *result);

/* Whether a plan is for a load, of which more is better. */
bool seeks_greatest(const cJSON *plan);

bool has_classes(const cJSON *result);

/* The first item of `list` whose `key` is `name`, or NULL. */
const cJSON *item_named(const cJSON *list, const char *key, const char *name);

/* A value of a scenario key: "1,500", "sliding", or JSON on one line. */
void describe_value(const cJSON *value, struct text *out);

/* "1, 2 and 3", with `last_joint` as " and ". A long list ends in how many more there are. */
void describe_list(const cJSON *list, const char *last_joint, struct text *out);

/* "server.rpm by workload.workers". Nothing unless it is a sweep. */
void describe_varied_keys(const cJSON *result, struct text *out);

/* A sweep's point: "server.rpm=600, server.window=fixed". */
void describe_point(const cJSON *point, struct text *out);

#endif
