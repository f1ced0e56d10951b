/* A scenario as JSON, while flags are still changing it. scenario_read checks the outcome. */
#pragma once

#include "common/json.h"

/* Relative paths in the file are rewritten to work from the current folder. */
cJSON *scenario_json_from_file(const char *path, struct error *error);

/* `value` is JSON, or else plain text. A strategy's keys are strategies.NAME.KEY, an endpoint's
 * are endpoints.NAME.KEY, and a class's classes.NAME.KEY. There * is all, however they are spelled.
 */
bool override_key(cJSON *json, const char *key, const char *value, struct error *error);

/* Of the NAME in strategies.NAME.KEY; 0 for any other key. */
size_t key_strategy_length(const char *key);

/* Runs just these strategies, in this order, and drops the rules about the others. */
void override_strategies(cJSON *json, const char *const *names, size_t count);

/* Where the JSON lists no strategies, lists these (JSON) and those of plug-ins. */
void override_default_strategies(cJSON *json, const char *strategies);

void override_add_rule(cJSON *json, const char *rule);

struct scenario;

/* Where rules judge an arm but none says how many of a row's jobs may be lost, adds a rule that
 * none may. `scenario` was read from the JSON. False if there was nothing to add. */
bool override_forbid_losses(cJSON *json, const struct scenario *scenario);
