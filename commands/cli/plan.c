#include "commands/search/plan.h"
#include "commands/cli/command.h"

/* Without a result, it only checks the request. */
static bool answer(const struct study *study, const struct arguments *arguments, cJSON *result,
                   struct error *error) {
    struct plan_request request = {argument(arguments, FLAG_FIND), argument(arguments, FLAG_TIERS),
                                   argument(arguments, FLAG_ENDPOINT),
                                   !argument(arguments, FLAG_NO_ADVICE), progress_note};
    return (request.key ? plan_key : plan_tiers)(study, &request, result, error);
}

static int work(const struct arguments *arguments, struct setup *setup, struct error *error) {
    const struct study *study = &setup->study;
    bool has_tiers = argument(arguments, FLAG_TIERS);
    if (has_tiers == (argument(arguments, FLAG_FIND) != NULL)) {
        error_set(error, has_tiers
                             ? "plan: give --find or --tiers, not both"
                             : "plan: say what to find, such as --find server.rpm or --tiers FILE");
        return EXIT_BAD_INPUT;
    }
    if (!has_tiers && argument(arguments, FLAG_ENDPOINT)) {
        error_set(error, "--endpoint goes with --tiers; a key is --find endpoints.NAME.server.KEY");
        return EXIT_BAD_INPUT;
    }
    cJSON *result = result_begin(arguments, setup);
    bool shown =
        answer(study, arguments, NULL, error) &&
        (study->base->rule_count ||
         fail(error, "plan: say what must hold, such as --expect 'success_rate>=0.999'")) &&
        output_prepare(arguments, error) && answer(study, arguments, result, error) &&
        result_add_if_retried(study, answer, arguments, result, error) &&
        output_result(arguments, result, error);
    bool all_found = true;
    JSON_EACH (found, json_get(result, "answers")) {
        all_found = all_found && !isnan(json_number(found, "value"));
    }
    cJSON_Delete(result);
    return exit_status_for(shown, all_found);
}

const struct command plan_command = {
    .name = "plan",
    .usage = "[SCENARIO] --find KEY --expect RULE... [OPTION]...",
    .summary = "Find the least limit or workers, or the most load, that meets your rules",
    .details =
        "KEY is server.rpm, tpm, itpm, otpm, rpd, tpd, capacity or queue.size, also after\n"
        "endpoints.NAME; workload.workers, rate or scale; or strategies.NAME.hedge_after or\n"
        "weights.ENDPOINT. --tiers takes a JSON list, each with a name, a price and limits.\n"
        "The exit status is 1 if some strategy has no answer.\n\n"
        "  retrylab plan --rate 8 --find server.rpm --expect 'success_rate>=0.999' \\\n"
        "      --expect 'latency_s.p99<=30'\n"
        "  retrylab plan --rpm 600 --find workload.workers --expect 'success_rate>=1' \\\n"
        "      --expect 'makespan_s<=90'\n",
    .flags =
        SIMULATION_FLAGS | OUTPUT_FLAGS | BIT(FLAG_FIND) | BIT(FLAG_TIERS) | BIT(FLAG_ENDPOINT),
    .work = work,
    .makes_many_runs = true,
};
