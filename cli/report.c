#include "cli/command.h"
#include "cli/output.h"
#include "sim/journal_result.h"

static int run(const struct arguments *arguments, struct error *error) {
    if (!arguments->operand_count) {
        error_set(error, "report: name a result file, such as out/result.json");
        return EXIT_BAD_INPUT;
    }
    const char *path = arguments->operands[0];
    cJSON *result =
        is_journal(path) ? journal_result(path, error) : output_read_result(path, error);
    bool shown =
        result && output_prepare(arguments, error) && output_result(arguments, result, error);
    cJSON_Delete(result);
    return shown ? EXIT_FINE : EXIT_BAD_INPUT;
}

const struct command report_command = {
    .name = "report",
    .usage = "RESULT.json|JOURNAL [OPTION]...",
    .summary = "Show a saved result, or what a journal of serve holds",
    .details = "  retrylab report out/result.json --out charts\n",
    .flags = OUTPUT_FLAGS,
    .most_operands = 1,
    .run = run,
};
