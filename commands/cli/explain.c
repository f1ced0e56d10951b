#include "commands/explain/explain.h"
#include "commands/cli/command.h"
#include "sim/scenario/overrides.h"

#include <math.h>

static bool read_options(const struct arguments *arguments, struct explain_options *options,
                         struct error *error) {
    static const enum flag BELIEFS[] = {[LOG_REQUESTS] = FLAG_RPM, [LOG_TOKENS] = FLAG_TPM};
    *options = (struct explain_options){.save_path = argument(arguments, FLAG_SAVE),
                                        .run = {ENGINE_MEMORY}};
    for (enum log_meter kind = 0; kind < LOG_METER_COUNT; kind++) {
        uint64_t limit = 0;
        if (!argument_whole(arguments, BELIEFS[kind], 1, UINT64_C(10000000000), &limit, error)) {
            return false;
        }
        options->believed[kind] = limit ? (double)limit : NAN;
    }
    return read_seed_and_threads(arguments, &options->run, error) &&
           (!options->save_path || explain_can_save(options->save_path, error));
}

/* The log is named as a scenario's trace would be, so that the same settings say how to read it. */
static bool name_log(const struct arguments *arguments, struct scenario *scenario,
                     struct error *error) {
    if (!arguments->operand_count) {
        return fail(error, "explain: name a log, as in `retrylab explain calls.csv`");
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(json, "workload"), "trace",
                            arguments->operands[0]);
    bool valid = true;
    for (size_t i = 0; valid && i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->flag == FLAG_SET) {
            valid = starts_with(given->key.data, "workload.trace.")
                        ? override_key(json, given->key.data, given->key_value, error)
                        : fail(error, "--set: explain takes only workload.trace.KEY=VALUE, which "
                                      "says how to read the log");
        }
    }
    valid = valid && scenario_read(json, scenario, error);
    cJSON_Delete(json);
    return valid;
}

static int run(const struct arguments *arguments, struct error *error) {
    struct explain_options options;
    struct scenario scenario = {0};
    struct log log = {0};
    bool shown = false;
    if (name_log(arguments, &scenario, error) && read_options(arguments, &options, error) &&
        output_prepare(arguments, error)) {
        progress_show(0, 0);
        cJSON *result = result_begin(arguments, NULL);
        json_put(result, "origin", json_printf("log %s", arguments->operands[0]));
        cJSON_AddStringToObject(result, "engine", engine_names[ENGINE_MEMORY]);
        json_put(result, "seed", json_seed(options.run.seed));
        shown = log_read(&scenario.rows->workload->trace_config, &log, error) &&
                explain_log(&log, &options, result, error) &&
                output_result(arguments, result, error);
        cJSON_Delete(result);
    }
    log_free(&log);
    scenario_free(&scenario);
    return exit_status_for(shown, true);
}

const struct command explain_command = {
    .name = "explain",
    .usage = "LOG [OPTION]...",
    .summary = "Find why a log has 429s, and what would cure them",
    .details = "It fits a limiter to the log, names the cause, and tries cures on a twin of the\n"
               "provider. --rpm and --tpm say what you believe the limits are, and --set takes\n"
               "only workload.trace.KEY=VALUE, for how to read the log.\n\n"
               "  retrylab explain calls.csv --save twin.json --out out\n",
    .flags = SERVER_FLAGS | BIT(FLAG_SAVE) | BIT(FLAG_SEED) | BIT(FLAG_THREADS) | OUTPUT_FLAGS,
    .run = run,
};
