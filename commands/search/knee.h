/* The knee of a curve: the point farthest from the straight line between its ends. */
#pragma once

#include "common/json.h"

/* Adds `knees` to a sweep of one numeric key. */
void knees_add(cJSON *result);
