/* A JSON Schema from tables of fields. It cannot see a shape's `check`, so it lets through what
 * breaks a rule between fields. */
#pragma once

#include "common/fields.h"

cJSON *schema_document(const struct shape *shape, const char *title);
