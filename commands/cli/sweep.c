#include "commands/search/sweep.h"
#include "commands/cli/command.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/random.h"
#include "common/secrets.h"
#include "common/version.h"

#include <stdlib.h>
#include <unistd.h>

#define MOST_PLUGIN_BYTES (256 * MIB)

static bool read_grid(const struct arguments *arguments, struct grid *grid, struct error *error) {
    for (const char **axis = arguments->values[FLAG_VARY]; *axis; axis++) {
        if (!grid_add_axis(grid, *axis, error)) {
            return fail_at(error, "--vary %.200s", *axis);
        }
    }
    return grid->axis_count ||
           fail(error, "sweep: say what to vary, such as --vary server.rpm=300..900:100");
}

static bool read_shard(const char *text, struct sweep *sweep, struct error *error) {
    char *slash = NULL;
    char *end = NULL;
    long index = text ? strtol(text, &slash, 10) : 1;
    long count = slash && *slash == '/' ? strtol(slash + 1, &end, 10) : 1;
    if (text && (!end || *end || index < 1 || index > count || count > MOST_POINTS)) {
        return fail(error, "--shard: expected I/N with I from 1 to N, not \"%.80s\"", text);
    }
    sweep->shard_index = (size_t)index - 1;
    sweep->shard_count = (size_t)count;
    return true;
}

/* Of all that the points' figures depend on. */
static uint64_t fingerprint_of(const struct arguments *arguments, const struct scenario *scenario,
                               const cJSON *result) {
    static const char *const keys[] = {"engine", "seed", "scenario", "vary"};
    struct text bytes = {0};
    text_add(&bytes, RETRYLAB_VERSION);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_print(&bytes, json_get(result, keys[i]));
    }
    for (const char **plugin = arguments->values[FLAG_PLUGIN]; *plugin; plugin++) {
        file_read(*plugin, MOST_PLUGIN_BYTES, &bytes,
                  &(struct error){0}); /* it was loaded already */
    }
    uint64_t hash = hash_bytes(0, bytes.data, bytes.length);
    text_free(&bytes);
    for (size_t i = 0; i < scenario->classes.count; i++) {
        const struct trace *trace = scenario->rows[i].workload->trace;
        hash = trace
                   ? hash_bytes(hash, (const char *)trace->rows, trace->count * sizeof *trace->rows)
                   : hash;
    }
    return hash;
}

static cJSON *begin_result(const struct arguments *arguments, const struct setup *setup,
                           const struct sweep *sweep) {
    cJSON *result = result_begin(arguments, setup);
    json_put(result, "vary", grid_json(&sweep->grid));
    json_put(result, "fingerprint", json_seed(fingerprint_of(arguments, &setup->scenario, result)));
    if (argument(arguments, FLAG_SHARD)) {
        cJSON *shard = cJSON_AddObjectToObject(result, "shard");
        cJSON_AddNumberToObject(shard, "index", (double)sweep->shard_index + 1);
        cJSON_AddNumberToObject(shard, "count", (double)sweep->shard_count);
    }
    return result;
}

static bool can_replace_shard(const char *path, struct error *error) {
    if (access(path, F_OK) != 0) {
        return true;
    }
    cJSON *earlier = output_read_result(path, error);
    bool is_shard = json_get(earlier, "shard");
    cJSON_Delete(earlier);
    return is_shard || fail(error,
                            "--out: %s is not from retrylab and would be overwritten; move it, or "
                            "choose another folder",
                            path);
}

static bool save_shard(const char *path, const cJSON *result, struct error *error) {
    struct text json = {0};
    json_print(&json, result);
    bool written = can_replace_shard(path, error) && file_write(path, &json, error);
    if (written) {
        fprintf(stderr, "Wrote %s. `retrylab report` merges all the shards.\n", path);
    }
    text_free(&json);
    return written;
}

/* `shard_path` is NULL unless there is a shard to save. */
static int finish(const struct arguments *arguments, struct sweep *sweep, const char *shard_path,
                  cJSON *result, struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    size_t missing = sweep_missing(sweep);
    progress_clear();
    if (missing) {
        fprintf(stderr, "Interrupted, with %zu points to go. %s\n", missing,
                folder ? "The same command goes on from here."
                       : "With --out, a sweep can be resumed.");
        cJSON_AddTrueToObject(result, "partial");
    }
    sweep_put_points(sweep, result);
    secrets_hide_in_result(result);
    struct arguments shown = *arguments;
    shown.given &= ~(missing ? FILE_FLAGS : shard_path ? BIT(FLAG_OUT) : 0);
    bool saved = (missing || !shard_path || save_shard(shard_path, result, error)) &&
                 output_result(&shown, result, error);
    return saved && missing ? EXIT_INTERRUPTED : exit_status_for(saved, sweep_meets_rules(result));
}

static int work(const struct arguments *arguments, struct setup *setup, struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    struct sweep sweep = {&setup->study, .experiments = !argument(arguments, FLAG_NO_ADVICE)};
    int status = EXIT_BAD_INPUT;
    bool valid = read_grid(arguments, &sweep.grid, error) &&
                 read_shard(argument(arguments, FLAG_SHARD), &sweep, error) &&
                 sweep_check(&sweep, error) && output_prepare(arguments, error);
    struct text shard_path = {0};
    if (valid && folder && argument(arguments, FLAG_SHARD)) {
        /* Shards may share a folder, so each writes just one file, under a name of its own. */
        text_printf(&shard_path, "%s/shard-%zu-of-%zu.json", folder, sweep.shard_index + 1,
                    sweep.shard_count);
        valid = can_replace_shard(shard_path.data, error);
    }
    if (valid) {
        cJSON *result = begin_result(arguments, setup, &sweep);
        const char *fingerprint = json_string(result, "fingerprint", "");
        interrupts_catch();
        if ((!folder || sweep_resume(&sweep, folder, fingerprint, error)) &&
            sweep_run(&sweep, error)) {
            status = finish(arguments, &sweep, shard_path.data, result, error);
        }
        cJSON_Delete(result);
    }
    sweep_free(&sweep, status == EXIT_FINE || status == EXIT_UNMET);
    text_free(&shard_path);
    return status;
}

const struct command sweep_command = {
    .name = "sweep",
    .usage = "[SCENARIO] --vary KEY=VALUES... [OPTION]...",
    .summary = "Run a scenario over a range of settings",
    .details =
        "VALUES is a list, A,B,C, or a range: FROM..TO (10 points), FROM..TO:STEP or\n"
        "FROM..TO:xFACTOR. One key gives curves, and two give heat maps. With --out, an\n"
        "interrupted sweep goes on where it stopped.\n\n"
        "  retrylab sweep --vary server.rpm=200..2000:200 --out out\n"
        "  retrylab sweep --vary workload.workers=1..64:x2 --vary server.window=bucket,fixed\n",
    .flags = SIMULATION_FLAGS | OUTPUT_FLAGS | BIT(FLAG_VARY) | BIT(FLAG_SHARD),
    .work = work,
    .makes_many_runs = true,
};
