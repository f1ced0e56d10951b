/* cJSON makes up to three allocations a value, which is much of the cost of a small request. Its
 * first values come from a buffer of the thread's instead. */
#pragma once

#include "common/json.h"

/* As json_parse, but the document must be forgotten, on this thread, before the next such call. */
cJSON *json_parse_briefly(const char *text, size_t length, struct error *error);
void json_forget(cJSON *document);
