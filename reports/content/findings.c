/* What the reader must be told besides the answer. Findings follow from the rest of a result, so
 * one that was saved without them gets them too. */
#include "common/memory.h"
#include "reports/content/content.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define UNDER_UNKNOWN                                                                              \
    "[{key=server.window}under a {setting} window|{key=workload.max_tokens}with a max_tokens of "  \
    "{setting}|if failed requests do not count]"
#define GIVE_MAX_TOKENS                                                                            \
    "[{key=workload.max_tokens} Give yours as {key}: the default is each reply's own length.]"

/* An error says that figures cannot be trusted, or that a load cannot be served. A warning could
 * change a decision. A note goes only where there is room. */
enum severity { NOTE, WARNING, ERROR };

static const struct finding_kind {
    const char *name;
    enum severity severity;
    const char *wording;
} KINDS[] = {
    {"partial", ERROR,
     "PARTIAL RESULT: interrupted with [{points} of the sweep's {all} points "
     "finished.|[{jobs}|some] jobs unfinished. The figures cover only the jobs that had ended, "
     "which favours the quick ones; no rule was judged.]"},
    {"shard", ERROR,
     "SHARD {index} of {count}: it has {points} of the sweep's {all} points. Give every shard's "
     "result to `retrylab report` to merge them."},
    {"cut_line", ERROR, "Line {line}, the journal's last, is half written and is left out."},
    {"no_statuses", ERROR, "The log has no statuses, so every request counts as answered."},
    {"never_sent", ERROR,
     "{row} never sent at least {jobs:count} of its jobs, which count as lost. It stopped early, "
     "or does not take their number from RETRYLAB_CALLS."},
    {"spoiled", ERROR,
     "DO NOT TRUST THESE FIGURES: retrylab itself could not keep up, and ran {late_s:seconds} late "
     "(p99). Lower the load, --speed or --threads, or use an idle machine."},
    {"overload", ERROR,
     "The load is {utilisation:ratio} times what the limits allow. While it lasts, no strategy can "
     "serve more than {share:percent} of what goes to those limits."},
    {"full", ERROR,
     "The load takes {utilisation:percent} of what the limits allow. That leaves no room for "
     "chance, so over a longer time it can do worse than here."},
    {"no_route", ERROR,
     "Without a route, the load is {utilisation:ratio} times what the first endpoint's limits "
     "allow."},
    {"queue_grows", ERROR,
     "In {count} row{count:s}, starting with {row} at {point}, the queue keeps growing, so "
     "jobs finish only because the simulated load stops.|The queue grows without end under {rows}. "
     "Its jobs finish only because the simulated load stops, so latency has no bound."},
    {"backlog", WARNING,
     "Under {rows}, jobs pile up for as long as they arrive. They finish because the load ends, "
     "and a longer one would wait longer."},
    {"rules_lost", WARNING,
     "But " UNDER_UNKNOWN ", the rules no longer hold [at {points}|for {rows}]." GIVE_MAX_TOKENS},
    {"fades", ERROR, "In the long run, success is lower than in the table for {rows}."},
    {"late_fault", ERROR,
     "The fault from {from_s:seconds} never struck: every run had ended by {end_s:seconds}."},
    {"no_streams", WARNING,
     "The stream faults do nothing here, since the workload does not stream: set workload.stream "
     "to true."},
    {"oversize", ERROR,
     "{share:percent} of the jobs can never be served: one takes {tokens:count} tokens on arrival, "
     "and the whole limit is {limit:count}. Lower max_tokens or the input, or raise the limit."},
    {"unsteady", WARNING,
     "But do not count on it: in {runs} more runs, its worst had {success_rate:percent} success. "
     "Compare again with --seed {seed} --runs {runs}.|But its worst run had {success_rate:percent} "
     "success."},
    {"other_winner", WARNING,
     "That does not hold " UNDER_UNKNOWN
     ": there [{best} does best, with {best_success_rate:percent} success, and {row} has "
     "{success_rate:percent}[{no_less?} but is slower or wastes more calls]|nothing wins, and "
     "{row} has {success_rate:percent} success]."},
    {"slow_there", WARNING,
     "But " UNDER_UNKNOWN
     ", {row} takes {ratio:ratio} times as long as a client that knew the limits."},
    {"unknown", WARNING,
     "But " UNDER_UNKNOWN ", {row}[ at {point}][ has {success_rate:percent} success in place of "
     "{own_success_rate:percent}| has a p99 of {p99_s:seconds} in place of "
     "{own_p99_s:seconds}][{fails?}[{moves?}, and] fails the rules]." GIVE_MAX_TOKENS},
    {"unknown_plan", WARNING,
     "But " UNDER_UNKNOWN ", [it is [{tier}, at ]{value}[ ({safe_value} under any window)]|nothing "
     "that was tried meets the rules], "
     "in place of {own_value}." GIVE_MAX_TOKENS},
    {"unbounded_wait", WARNING,
     "No rule bounds the time that jobs take. At that answer, {row} has a p99 latency of "
     "{p99_s:seconds}."},
    {"sdk_will_do", WARNING,
     "Here the official SDK with max_retries=10 (sdk-patient) does as well in success and latency, "
     "with {wasted_calls:count} wasted calls, and needs no package."},
    {"oracle", NOTE,
     "A client that knew the limits would end at {makespan_s:seconds}, with {success_rate:percent} "
     "success."},
    {"not_deployable", WARNING,
     "{row} is not deployable, and is not ranked: it knows what no real client can."},
    {"bottleneck", WARNING,
     "In {count} row{count:s}, starting with {row} at {point}, [{key=concurrency}the strategy's "
     "own `concurrency` is|the workers are] the bottleneck, and not the provider."
     "|The bottleneck of {rows} is [{key=concurrency}its own `concurrency`, and not the provider. "
     "With no cap on calls in flight|the {own_workers} worker{own_workers:s}, and not the "
     "provider. With "
     "[{class?}{workers} workers|--workers {digits}]], {row} has a p99 of [{p99_s:seconds}|-] in "
     "place of [{own_p99_s:seconds}|-], and {success_rate:percent} success."},
    {"unrecovered", WARNING, "After the spike or outage, [{recovered}; ]{stuck}."},
    {"collapse", ERROR,
     "{row} collapsed in {collapsed_runs} of {runs} run{runs:s}[, beginning "
     "[{collapsed_runs=1}at|as early as] {began_s} s]: from then on it lost most jobs "
     "[{to_429s?}to 429s, though the load would fit the limits without its "
     "retries|[{cause=timeout}to timeouts[{queued?} in "
     "the queue]|{cause=not_sent}before they were sent|to {cause} replies], though the server "
     "could carry the load]."
     "[{unrecovered_runs?} The collapse outlived its trigger.][{abandoned_work_share?} "
     "{abandoned_work_share:percent} of the server's work was for clients that had left.]"},
    {"no_effect", WARNING, "No effect here: {keys}."},
};

void add_finding(struct document *document, const char *kind, ...) {
    static const char *const SEVERITIES[] = {"note", "warning", "error"};
    static const enum tone TONES[] = {TONE_PLAIN, TONE_WARNING, TONE_BAD};
    const struct finding_kind *row = FIND_IN_TABLE(KINDS, kind);
    cJSON *figures = cJSON_CreateObject();
    va_list pairs;
    va_start(pairs, kind);
    for (const char *key; (key = va_arg(pairs, const char *));) {
        cJSON_AddItemToObject(figures, key, va_arg(pairs, cJSON *));
    }
    va_end(pairs);
    bool was_detail = document->is_detail;
    document->is_detail = row->severity == NOTE;
    const struct block *block =
        add_said(document, document->part == PART_ASSUMPTIONS ? BLOCK_ITEM : BLOCK_PARAGRAPH,
                 TONES[row->severity], row->wording, figures);
    document->is_detail = was_detail;
    cJSON *finding = cJSON_CreateObject();
    cJSON_AddStringToObject(finding, "kind", kind);
    cJSON_AddStringToObject(finding, "severity", SEVERITIES[row->severity]);
    json_put(finding, "figures", figures);
    json_put(finding, "text", json_text(block ? block->words.data : NULL));
    cJSON_AddItemToArray(document->findings, finding);
}

static cJSON *copy_at(const cJSON *object, const char *path) {
    return cJSON_Duplicate(json_at(object, path), true);
}

static cJSON *taken(struct text *text) {
    cJSON *json = json_text(text->length ? text->data : NULL);
    text_free(text);
    return json;
}

void find_doubts(struct document *document, const struct result *result) {
    const cJSON *json = result->json;
    if (result->partial) {
        add_finding(document, "partial", "jobs", copy_at(json, "live.unfinished_jobs"), NULL);
    }
    if (number_at(json, "cut_line") > 0) {
        add_finding(document, "cut_line", "line", copy_at(json, "cut_line"), NULL);
    }
    if (!result->engine && !result->scenario && result->rows.count &&
        cJSON_IsNull(json_get(json_get(result->json, "trace"), "failed"))) {
        add_finding(document, "no_statuses", NULL);
    }
    FOR_EACH (row, result->rows) {
        if (row->mean[FIGURE_NEVER_SENT] > 0) {
            add_finding(document, "never_sent", "row", json_text(row->name), "jobs",
                        json_figure(row->mean[FIGURE_NEVER_SENT]), NULL);
        }
    }
    if (is_true_at(json, "live.spoiled")) {
        add_finding(document, "spoiled", "late_s", copy_at(json, "live.lateness_s.p99"), NULL);
    }
}

/* A rule passes all too easily when the fault that it was meant for never came. */
static void find_idle_faults(struct document *document, const struct result *result) {
    double end_s = NAN;
    FOR_EACH (row, result->rows) {
        end_s = fmax(end_s, row->worst[FIGURE_MAKESPAN]);
    }
    bool streams = false;
    bool breaks_streams = false;
    const cJSON *part;
    for (int i = 0; (part = part_at(result->scenario, "classes", "workload", i)); i++) {
        streams |= is_true_at(part, "stream");
    }
    for (int i = 0; (part = part_at(result->scenario, "endpoints", "server", i / 2)); i++) {
        JSON_EACH (fault, array_at(part, i % 2 ? "script" : "faults")) {
            breaks_streams |= starts_with(json_string(fault, "kind", string_of(fault)), "stream_");
            if (number_at(fault, "from") > end_s) {
                add_finding(document, "late_fault", "from_s", copy_at(fault, "from"), "end_s",
                            json_figure(end_s), NULL);
            }
        }
    }
    if (breaks_streams && !streams) {
        add_finding(document, "no_streams", NULL);
    }
}

/* A smaller fall in success over the long run would be the noise of its estimate. */
#define NOTABLE_FALL 0.02
#define NEARLY_FULL 0.99
#define ROUNDING 1e-9

void find_overload(struct document *document, const struct result *result) {
    double least = NAN; /* over the arms, of the class that has least room; a route has most */
    double most = NAN;
    struct text behind = {0};
    struct text piling = {0};
    struct text fading = {0};
    FOR_EACH (row, result->rows) {
        double own = NAN;
        FOR_EACH (other, result->rows) {
            own = strcmp(other->arm, row->arm) == 0 ? fmax(own, other->mean[FIGURE_UTILISATION])
                                                    : own;
        }
        least = fmin(least, own);
        most = fmax(most, own);
        const char *label = label_at(document, (size_t)(row - result->rows.items));
        double lasting = row->mean[FIGURE_LONG_RUN_SUCCESS];
        if (row->mean[FIGURE_FALLS_BEHIND] > 0) {
            text_printf(&behind, "%s%s", behind.length ? ", " : "", label);
        } else if (row->mean[FIGURE_QUEUE_GROWS] > 0) {
            text_printf(&piling, "%s%s", piling.length ? ", " : "", label);
        } else if (lasting < row->worst[FIGURE_SUCCESS_RATE] - NOTABLE_FALL ||
                   (row->mean[FIGURE_OVERDRAWS] > 0 && lasting < row->mean[FIGURE_SUCCESS_RATE])) {
            text_printf(&fading, "%s%s (%s)", fading.length ? ", " : "", label,
                        figure_percent(lasting).text);
        }
    }
    if (least > 1 + ROUNDING) {
        add_finding(document, "overload", "utilisation", json_figure(least), "share",
                    json_figure(1 / least), NULL);
    } else if (least > NEARLY_FULL) {
        add_finding(document, "full", "utilisation", json_figure(fmin(1, least)), NULL);
    }
    if (most > fmax(1, least) + ROUNDING) {
        add_finding(document, "no_route", "utilisation", json_figure(most), NULL);
    }
    if (behind.length) {
        add_finding(document, "queue_grows", "rows", taken(&behind), NULL);
    }
    if (piling.length) {
        add_finding(document, "backlog", "rows", taken(&piling), NULL);
    }
    if (fading.length) {
        add_finding(document, "fades", "rows", taken(&fading), NULL);
    }
    find_idle_faults(document, result);
    const cJSON *oversize = json_get(result->json, "oversize");
    if (number_at(oversize, "share") > 0) {
        add_finding(document, "oversize", "share", copy_at(oversize, "share"), "tokens",
                    copy_at(oversize, "tokens"), "limit", copy_at(oversize, "limit"), NULL);
    }
}

/* One for all the rows that a key holds back, with the figures of the winner if it is one. */
static void find_bottleneck(struct document *document, const struct result *result,
                            const char *key) {
    const char *winner = json_string(json_get(result->json, "advice"), "best", "");
    struct text names = {0};
    const struct result_row *shown = NULL;
    size_t count = 0;
    FOR_EACH (row, result->rows) {
        if (strcmp(row->bottleneck, key) == 0) {
            text_printf(&names, "%s%s", count++ ? ", " : "", label_of(document, row->name));
            shown = !shown || strcmp(row->arm, winner) == 0 ? row : shown;
        }
    }
    if (count > 2 && count == result->rows.count) {
        text_clear(&names);
        text_add(&names, "every strategy");
    }
    if (shown) {
        const cJSON *lifted = json_get(shown->json, "bottleneck");
        char digits[32];
        snprintf(digits, sizeof digits, "%.0f", fmin(fmax(0, number_at(lifted, "workers")), 1e15));
        const cJSON *class =
            shown->class ? json_find(array_at(result->scenario, "classes"), "name", shown->class)
                         : result->scenario;
        add_finding(document, "bottleneck", "key", json_text(key), "rows", taken(&names), "row",
                    json_text(label_of(document, shown->name)), "class", json_text(shown->class),
                    "workers", copy_at(lifted, "workers"), "digits", json_text(digits),
                    "own_workers", copy_at(class, "workload.workers"), "p99_s",
                    copy_at(lifted, "p99_s"), "own_p99_s",
                    json_figure(shown->mean[FIGURE_LATENCY_P99]), "success_rate",
                    copy_at(lifted, "success_rate"), NULL);
    }
}

static void find_unrecovered(struct document *document, const struct result *result) {
    enum { MOST_NAMED = 3 };
    struct text stuck = {0};
    struct text well = {0};
    size_t recovered = 0;
    double slowest_s = 0;
    FOR_EACH (row, result->rows) {
        struct text *list = row->mean[FIGURE_UNRECOVERED] > 0   ? &stuck
                            : isnan(row->mean[FIGURE_RECOVERY]) ? NULL
                                                                : &well;
        if (list) {
            text_printf(list, "%s%s", list->length ? "; " : "", label_of(document, row->name));
            say_within(list,
                       "{unrecovered_runs?} never recovers ({unrecovered_runs} of {runs} "
                       "run{runs:s})| recovers in {recovery_s:seconds}",
                       row->json, result->json);
        }
        recovered += list == &well;
        slowest_s = list == &well ? fmax(slowest_s, row->mean[FIGURE_RECOVERY]) : slowest_s;
    }
    if (recovered > MOST_NAMED) {
        text_clear(&well);
        text_printf(&well, "%zu recover, the slowest in %s", recovered,
                    figure_seconds(slowest_s).text);
    }
    if (stuck.length) {
        add_finding(document, "unrecovered", "recovered", taken(&well), "stuck", taken(&stuck),
                    NULL);
    }
    text_free(&well);
}

static void find_collapse(struct document *document, const struct result *result,
                          const struct result_row *row, const char *label) {
    bool can_fill = false; /* or else 5xx are faults, and so not what keeps a collapse going */
    const cJSON *server;
    for (int i = 0; (server = part_at(result->scenario, "endpoints", "server", i)); i++) {
        can_fill = can_fill || number_at(server, "capacity") >= 0;
    }
    const char *cause = "rate_limit";
    double most = 0;
    JSON_EACH (lost, counts_at(row->json, "lost_to")) {
        if ((can_fill || !starts_with(lost->string, "5")) && cJSON_GetNumberValue(lost) > most) {
            cause = lost->string;
            most = lost->valuedouble;
        }
    }
    add_finding(
        document, "collapse", "row", json_text(label), "collapsed_runs",
        json_figure(row->mean[FIGURE_COLLAPSED]), "runs", json_figure(result->runs), "began_s",
        json_figure(row->mean[FIGURE_COLLAPSE_BEGAN]), "cause", json_text(cause), "to_429s",
        cJSON_CreateBool(strcmp(cause, "rate_limit") == 0 || strcmp(cause, "slow_down") == 0),
        "queued", cJSON_CreateBool(row->mean[FIGURE_QUEUE_WAIT_MEAN] > 0), "unrecovered_runs",
        json_figure(row->mean[FIGURE_UNRECOVERED]), "abandoned_work_share",
        json_figure(row->mean[FIGURE_ABANDONED_WORK]), NULL);
}

void find_in_rows(struct document *document, const struct result *result) {
    const cJSON *oracle = json_get(result->json, "oracle");
    if (number_at(oracle, "makespan_s") >= 0) {
        add_finding(document, "oracle", "makespan_s", copy_at(oracle, "makespan_s"), "success_rate",
                    copy_at(oracle, "success_rate"), NULL);
    }
    find_bottleneck(document, result, "workload.workers");
    find_bottleneck(document, result, "concurrency");
    find_unrecovered(document, result);
    FOR_EACH (row, result->rows) {
        if (!row->deployable) {
            add_finding(document, "not_deployable", "row", json_text(label_of(document, row->name)),
                        NULL);
        }
        if (row->mean[FIGURE_COLLAPSED] > 0) {
            find_collapse(document, result, row, label_of(document, row->name));
        }
    }
}

bool moves_much(double own, double other) {
    const double share = 0.1;
    return fabs(other - own) > share * own || isnan(own) != isnan(other);
}

static bool fails_only_there(const cJSON *there, struct result_rows rows) {
    bool meets = true;
    FOR_EACH (expectation, rows.expectations) {
        meets &= expectation->passed ||
                 strcmp(expectation->strategy, json_string(there, "name", "")) != 0;
    }
    return meets && !is_true_at(there, "passed");
}

void note_rules_lost(cJSON *lost, const char *name, const cJSON *unknown, const cJSON *point,
                     struct result_rows rows) {
    JSON_EACH (there, array_at(unknown, "strategies")) {
        if (fails_only_there(there, rows) && !is_true_at(unknown, "given")) {
            struct text place = {0};
            describe_point(point, &place);
            say(&place, !point ? "{name}" : rows.count > 1 ? " ({name})" : "", there);
            json_append(lost, name, taken(&place));
        }
    }
}

void find_rules_lost(struct document *document, const cJSON *unknown, const char *what,
                     const cJSON *list) {
    if (cJSON_GetArraySize(list)) {
        add_finding(document, "rules_lost", "key", copy_at(unknown, "key"), "setting",
                    copy_at(unknown, "setting"), what, cJSON_Duplicate(list, true), NULL);
    }
}

static void add_unknown(struct document *document, const cJSON *unknown, const cJSON *point,
                        struct result_rows rows, const cJSON *shown) {
    const struct result_row *row = row_named(rows, json_string(shown, "name", ""));
    bool moves_success =
        moves_much(row->mean[FIGURE_SUCCESS_RATE], number_at(shown, "success_rate"));
    bool moves_p99 = moves_much(row->mean[FIGURE_LATENCY_P99], number_at(shown, "p99_s"));
    struct text place = {0};
    describe_point(point, &place);
    add_finding(document, "unknown", "key", copy_at(unknown, "key"), "setting",
                copy_at(unknown, "setting"), "row", json_text(row->name), "point", taken(&place),
                "success_rate", moves_success ? copy_at(shown, "success_rate") : NULL,
                "own_success_rate", json_figure(row->mean[FIGURE_SUCCESS_RATE]), "p99_s",
                moves_p99 ? copy_at(shown, "p99_s") : NULL, "own_p99_s",
                json_figure(row->mean[FIGURE_LATENCY_P99]), "moves",
                cJSON_CreateBool(moves_success || moves_p99), "fails",
                cJSON_CreateBool(fails_only_there(shown, rows)), NULL);
}

/* It names the answer's row that moves most, in success and then in p99, and one whose rule breaks.
 */
bool find_unknown(struct document *document, const cJSON *unknown, const cJSON *point,
                  struct result_rows rows, const char *winner) {
    const cJSON *moved = NULL;
    const cJSON *broken = NULL;
    double most = 0;
    const cJSON *tried = is_true_at(unknown, "given") ? NULL : array_at(unknown, "strategies");
    JSON_EACH (there, tried) {
        const struct result_row *row = row_named(rows, json_string(there, "name", ""));
        double own = row->mean[FIGURE_SUCCESS_RATE];
        double success = number_at(there, "success_rate");
        double weight = moves_much(own, success)
                            ? 2 + fabs(success - own)
                            : moves_much(row->mean[FIGURE_LATENCY_P99], number_at(there, "p99_s"));
        if (weight > most && (!winner || strcmp(row->arm, winner) == 0)) {
            most = weight;
            moved = there;
        }
        broken = fails_only_there(there, rows) && (!broken || there == moved) ? there : broken;
    }
    if (moved) {
        add_unknown(document, unknown, point, rows, moved);
    }
    if (broken && broken != moved) {
        add_unknown(document, unknown, point, rows, broken);
    }
    return moved || broken;
}
