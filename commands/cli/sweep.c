#include "commands/search/sweep.h"

#include "commands/cli/command.h"
#include "commands/cli/output.h"
#include "commands/cli/progress.h"
#include "commands/cli/setup.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/random.h"
#include "common/secrets.h"
#include "common/version.h"

#include <stdlib.h>
#include <unistd.h>

static bool read_grid(const struct arguments *arguments, struct grid *grid, struct error *error) {
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->flag == FLAG_VARY && !grid_add_axis(grid, given->value, error)) {
            return fail_at(error, "--vary %.200s", given->value);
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
    for (size_t i = 0; i < arguments->flag_count; i++) {
        struct error loaded_already;
        if (arguments->flags[i].flag == FLAG_PLUGIN) {
            file_read(arguments->flags[i].value, 256 * MIB, &bytes, &loaded_already);
        }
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
    cJSON *result = result_begin(arguments, setup, "sweep");
    json_put(result, "vary", grid_json(sweep->grid));
    json_put(result, "fingerprint", json_seed(fingerprint_of(arguments, &setup->scenario, result)));
    if (argument(arguments, FLAG_SHARD)) {
        cJSON *shard = cJSON_AddObjectToObject(result, "shard");
        cJSON_AddNumberToObject(shard, "index", (double)sweep->shard_index + 1);
        cJSON_AddNumberToObject(shard, "count", (double)sweep->shard_count);
    }
    return result;
}

static bool resume(const char *folder, const cJSON *result, struct sweep *sweep,
                   struct error *error) {
    char name[96];
    snprintf(name, sizeof name, "%s-%zu-of-%zu", json_string(result, "fingerprint", ""),
             sweep->shard_index + 1, sweep->shard_count);
    size_t before = sweep_missing(sweep);
    if (!sweep_resume(sweep, folder, name, error)) {
        return false;
    }
    if (sweep_missing(sweep) < before) {
        fprintf(stderr, "Resuming: %zu of %zu points are done.\n", before - sweep_missing(sweep),
                before);
    }
    return true;
}

/* Shards may share a folder, so each writes just one file, under a name of its own. */
static bool name_shard(const char *folder, const struct sweep *sweep, struct text *path,
                       struct error *error) {
    text_printf(path, "%s/shard-%zu-of-%zu.json", folder, sweep->shard_index + 1,
                sweep->shard_count);
    if (access(path->data, F_OK) != 0) {
        return true;
    }
    cJSON *earlier = output_read_result(path->data, error);
    bool is_shard = json_get(earlier, "shard");
    cJSON_Delete(earlier);
    return is_shard || fail(error,
                            "--out: %s is not from retrylab and would be overwritten; move it, or "
                            "choose another folder",
                            path->data);
}

static bool can_save(const struct arguments *arguments, const struct sweep *sweep,
                     struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    struct text path = {0};
    bool can = output_prepare(arguments, error) && (!folder || !argument(arguments, FLAG_SHARD) ||
                                                    name_shard(folder, sweep, &path, error));
    text_free(&path);
    return can;
}

static bool save_shard(const char *folder, const struct sweep *sweep, const cJSON *result,
                       struct error *error) {
    struct text path = {0};
    struct text json = {0};
    json_print(&json, result);
    bool written = name_shard(folder, sweep, &path, error) && file_write(path.data, &json, error);
    if (written) {
        fprintf(stderr, "Wrote %s. `retrylab report` merges all the shards.\n", path.data);
    }
    text_free(&path);
    text_free(&json);
    return written;
}

static int finish(const struct arguments *arguments, struct sweep *sweep, cJSON *result,
                  struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    size_t missing = sweep_missing(sweep);
    progress_clear();
    if (missing) {
        fprintf(stderr, "Interrupted, with %zu points to go. %s\n", missing,
                folder ? "The same command goes on from here."
                       : "With --out, a sweep can be resumed.");
        cJSON_AddTrueToObject(result, "partial");
    }
    sweep_put_points(sweep->points, sweep->grid->point_count, result);
    secrets_hide_in_result(result);
    bool is_shard = argument(arguments, FLAG_SHARD);
    struct arguments shown = arguments_without(arguments, missing    ? FILE_FLAGS
                                                          : is_shard ? BIT(FLAG_OUT)
                                                                     : 0);
    bool saved = (missing || !is_shard || !folder || save_shard(folder, sweep, result, error)) &&
                 output_result(&shown, result, error);
    arguments_free(&shown);
    if (!saved || missing) {
        return saved ? EXIT_INTERRUPTED : EXIT_BAD_INPUT;
    }
    return sweep_meets_rules(result) ? EXIT_FINE : EXIT_UNMET;
}

static int work(const struct arguments *arguments, const struct setup *setup,
                const struct study *study, struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    struct grid grid = {0};
    struct sweep sweep = {
        .study = study, .grid = &grid, .experiments = !argument(arguments, FLAG_NO_ADVICE)};
    int status = EXIT_BAD_INPUT;
    if (read_grid(arguments, &grid, error) &&
        read_shard(argument(arguments, FLAG_SHARD), &sweep, error) && sweep_check(&sweep, error) &&
        can_save(arguments, &sweep, error)) {
        sweep.points = allocate(grid.point_count, sizeof(cJSON *));
        cJSON *result = begin_result(arguments, setup, &sweep);
        interrupts_catch();
        if ((!folder || resume(folder, result, &sweep, error)) && sweep_run(&sweep, error)) {
            status = finish(arguments, &sweep, result, error);
        }
        for (size_t i = 0; i < grid.point_count; i++) {
            cJSON_Delete(sweep.points[i]);
        }
        free((void *)sweep.points);
        cJSON_Delete(result);
    }
    sweep_close(&sweep, status == EXIT_FINE || status == EXIT_UNMET);
    grid_free(&grid);
    return status;
}

static int run(const struct arguments *arguments, struct error *error) {
    return setup_and_work(arguments, &(struct setup_defaults){.engine = ENGINE_MEMORY}, work,
                          error);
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
    .most_operands = 1,
    .run = run,
};
