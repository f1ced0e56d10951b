#include "cli/command.h"
#include "cli/output.h"
#include "common/file.h"
#include "reports/reports.h"

#define MOST_RESULT_BYTES (256 * MIB)

static int run(const struct arguments *arguments, struct error *error) {
    if (!arguments->operand_count) {
        error_set(error, "report: name a result file, such as out/result.json");
        return EXIT_BAD_INPUT;
    }
    const char *path = arguments->operands[0];
    cJSON *result = json_read_file(path, MOST_RESULT_BYTES, error);
    bool shown = result && (report_validate(result, error) || fail_at(error, "%s", path)) &&
                 output_prepare(arguments, error) && output_result(arguments, result, error);
    cJSON_Delete(result);
    return shown ? EXIT_FINE : EXIT_BAD_INPUT;
}

const struct command report_command = {
    .name = "report",
    .usage = "RESULT.json [OPTION]...",
    .summary = "Show a saved result again, or draw its charts",
    .details = "  retrylab report out/result.json --out charts\n",
    .flags = OUTPUT_FLAGS,
    .most_operands = 1,
    .run = run,
};
