/* Values of scenario keys, in words. */
#pragma once

#include "common/json.h"

/* "1,500", "sliding", or JSON on one line. */
void describe_value(const cJSON *value, struct text *out);

/* "1, 2 and 3", with `last_joint` as " and ". A long list ends in how many more there are. */
void describe_list(const cJSON *list, const char *last_joint, struct text *out);

/* The values of a sweep's point: "server.rpm=600, server.window=fixed". */
void describe_point(const cJSON *values, struct text *out);
