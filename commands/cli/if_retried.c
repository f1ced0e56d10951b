#include "commands/cli/if_retried.h"

#include "sim/scenario/overrides.h"

#include <string.h>
#include <sys/stat.h>

bool result_add_if_retried(const struct study *study, bound_answer *answer, const void *context,
                           cJSON *result, struct error *error) {
    const struct trace_config *config = &study->base->workload.trace_config;
    struct stat status; /* a pipe cannot be read twice */
    if (strcmp(json_string(json_get(result, "trace"), "retries", ""), "lost") != 0 ||
        config->failures >= 0 || stat(config->path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return true;
    }
    cJSON *json = cJSON_Duplicate(study->json, true);
    struct scenario scenario = {0};
    bool fine = true;
    /* It has no answer if `workload.jobs` asks for more jobs than are then left. */
    if (override_key(json, "workload.trace.failures", "retried", error) &&
        scenario_read(json, &scenario, error) && scenario_load_traces(&scenario, error)) {
        cJSON *bound = cJSON_AddObjectToObject(result, "if_retried");
        cJSON_AddNumberToObject(bound, "jobs", (double)scenario.workload.jobs);
        fine = answer(&(struct study){json, &scenario, study->options}, context, bound, error);
    }
    scenario_free(&scenario);
    cJSON_Delete(json);
    return fine;
}
