#include "commands/explain/explain.h"

#include "commands/explain/incident.h"
#include "common/file.h"
#include "common/memory.h"
#include "reports/result/details.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each cure is a simulation of all the jobs, so a longer log gets only its worst stretch tried. */
enum { MOST_SIMULATED_REQUESTS = 150000, MOST_BINS = 120 };

#define TWIN_NAME "twin"

static void add_timeline(const struct incident *incident, const bool *replayed, cJSON *happened) {
    static const double BINS_S[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800};
    const struct log *log = &incident->log;
    double bin_s = 3600 * ceil((incident->span_s + 1) / MOST_BINS / 3600);
    for (size_t i = COUNT_OF(BINS_S); i-- > 0 && incident->span_s < MOST_BINS * BINS_S[i];) {
        bin_s = BINS_S[i];
    }
    double counts[LOG_SERIES][MOST_BINS] = {0};
    size_t bin = 0;
    for (size_t i = 0; i < log->count; i++) {
        enum cause cause = log->requests[i].cause;
        bin = (size_t)(seconds_of(log->requests[i].time_us - log->requests->time_us) / bin_s);
        counts[incident->is_retry[i]][bin]++;
        counts[cause_is_429(cause) ? LOG_REFUSED : LOG_FAILED][bin] += cause != CAUSE_OK;
        counts[LOG_REPRODUCED][bin] += replayed[i];
    }
    cJSON *timeline = cJSON_AddObjectToObject(happened, "timeline");
    cJSON_AddNumberToObject(timeline, "bin_s", bin_s);
    for (size_t i = 0; i < LOG_SERIES - !incident->fit.count; i++) {
        json_put(timeline, LOG_SERIES_KEYS[i], cJSON_CreateDoubleArray(counts[i], (int)bin + 1));
    }
}

static cJSON *happened_json(const struct incident *incident, const bool *replayed) {
    const struct job_outcomes *outcomes = &incident->outcomes;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "jobs", outcomes->jobs);
    cJSON_AddNumberToObject(json, "attempts", outcomes->attempts);
    cJSON_AddNumberToObject(json, "retries", outcomes->attempts - outcomes->jobs);
    cJSON_AddNumberToObject(json, "refused", outcomes->refused);
    cJSON_AddNumberToObject(json, "failed",
                            outcomes->attempts - outcomes->refused -
                                (double)incident->by_cause[CAUSE_OK]);
    cJSON_AddNumberToObject(json, "lost_jobs",
                            round(outcomes->jobs * (1 - outcomes->success_rate)));
    json_put(json, "span_s", json_figure(incident->span_s));
    cJSON_AddBoolToObject(json, "knows_retries", incident->log.knows_retries);
    add_timeline(incident, replayed, json);
    return json;
}

static cJSON *hypothesis_json(const struct hypothesis *limit) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", limit_keys[limit->meter.key]);
    json_put(json, "value", json_figure(round(limit->value)));
    cJSON_AddStringToObject(json, "window",
                            limit->growth > 0 ? "ramp" : window_names[limit->window]);
    json_put(json, "period_s", json_figure(limit->period_s));
    json_put(json, "burst", json_figure(limit->burst > 0 ? limit->burst : NAN));
    return json;
}

static cJSON *limit_json(const struct found_limit *found) {
    const struct hypothesis *limit = &found->hypothesis;
    cJSON *json = hypothesis_json(limit);
    json_put(json, "low", json_figure(round(limit->low)));
    json_put(json, "high", json_figure(round(limit->high)));
    json_put(json, "phase_s", json_figure(limit->window == WINDOW_FIXED ? limit->phase_s : NAN));
    json_put(json, "count_failed",
             limit->meter.key == LIMIT_RPM && !found->may_differ_on_failures
                 ? cJSON_CreateBool(limit->meter.count_failed)
                 : cJSON_CreateNull());
    json_put(json, "charge",
             json_text(limit->meter.key == LIMIT_TPM ? limit->meter.dialect->charge_help : NULL));
    cJSON_AddStringToObject(json, "source", found->is_from_headers ? "headers" : "inferred");
    cJSON_AddBoolToObject(json, "certain", found->is_certain);
    cJSON_AddNumberToObject(json, "refusals", (double)found->refusals);
    cJSON *rivals = cJSON_AddArrayToObject(json, "rivals");
    for (size_t i = 0; i < found->rival_count; i++) {
        cJSON_AddItemToArray(rivals, hypothesis_json(&found->rivals[i]));
    }
    return json;
}

static cJSON *held_out_json(const struct incident *incident, const bool *replayed) {
    double outcomes[2][2] = {0}; /* really refused, and refused in the replay */
    for (size_t i = 0; i < incident->log.count; i++) {
        const struct log_request *request = &incident->log.requests[i];
        outcomes[is_refused(request)][replayed[i]] += is_held_out(request);
    }
    double all = outcomes[0][0] + outcomes[0][1] + outcomes[1][0] + outcomes[1][1];
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "held_out", all);
    json_put(json, "reproduced", json_figure((outcomes[0][0] + outcomes[1][1]) / all));
    cJSON_AddNumberToObject(json, "refused", outcomes[1][0] + outcomes[1][1]);
    cJSON_AddNumberToObject(json, "reproduced_refused", outcomes[0][1] + outcomes[1][1]);
    cJSON_AddNumberToObject(json, "unexplained", (double)incident->stray_refusals.failures);
    return json;
}

/* The least limit that would have served it all, under the most lenient window and charge. */
static cJSON *at_least_json(const struct incident *incident) {
    struct evidence all = evidence_of_all(&incident->log);
    struct meter meters[MOST_METERS];
    double least[] = {[LIMIT_RPM] = NAN, [LIMIT_TPM] = NAN};
    for (size_t i = meters_of(&all, false, meters); i-- > 0;) {
        if (meters[i].key <= LIMIT_TPM && !meters[i].count_failed) {
            least[meters[i].key] = fmin(least[meters[i].key], least_limit(&all, meters[i]));
        }
    }
    evidence_free(&all);
    cJSON *json = cJSON_CreateObject();
    json_put(json, "rpm", json_figure(floor(least[LIMIT_RPM])));
    json_put(json, "tpm", json_figure(floor(least[LIMIT_TPM])));
    return json;
}

static void add_findings(const struct incident *incident, cJSON *result) {
    bool *replayed = twin_replay(incident, true);
    json_put(result, "happened", happened_json(incident, replayed));
    cJSON *limits = cJSON_AddArrayToObject(result, "limits");
    for (size_t i = 0; i < incident->fit.count; i++) {
        cJSON_AddItemToArray(limits, limit_json(&incident->fit.limits[i]));
    }
    if (incident->fit.count) {
        json_put(result, "fit", held_out_json(incident, replayed));
    }
    if (incident->outcomes.refused == 0 && incident->log.has_outcomes) {
        json_put(result, "at_least", at_least_json(incident));
    }
    json_put(result, "causes", causes_json(incident));
    free(replayed);
}

#define add_note(notes, ...) cJSON_AddItemToArray(notes, json_printf(__VA_ARGS__))

static void note_scope(const struct log *log, const struct incident *incident, cJSON *notes) {
    struct log_scope scope = incident->fit.scope;
    if (incident->log.count < log->count) {
        add_note(notes,
                 "Limits are counted apart here, so this is about the %s of %s "
                 "requests that were hit hardest: those%s%s%s.",
                 figure_count((double)incident->log.count).text,
                 figure_count((double)log->count).text, scope.model < 0 ? "" : " to ",
                 scope.model < 0 ? "" : log->models.items[scope.model],
                 scope.key < 0 ? "" : " on one of the keys");
    }
    if (!incident->has_durations) {
        add_note(notes, "The log has no durations, so each answer is taken to need 1 s, "
                        "in every p99 here.");
    }
    if (log->is_sums) {
        add_note(notes, "The log has only sums, so bursts within them are unknown, and "
                        "no limiter is fitted.");
    }
}

void explain_jobs_path(const char *path, struct text *out) {
    size_t stem = strlen(path) - (ends_with(path, ".json") ? strlen(".json") : 0);
    text_printf(out, "%.*s.jobs.csv", (int)stem, path);
}

bool explain_can_save(const char *path, struct error *error) {
    struct text jobs = {0};
    explain_jobs_path(path, &jobs);
    cJSON *earlier = json_read_file(path, MIB, &(struct error){0});
    const char *taken = access(path, F_OK) == 0        ? path
                        : access(jobs.data, F_OK) == 0 ? jobs.data
                                                       : NULL;
    bool can = !taken || json_is(earlier, "name", TWIN_NAME) ||
               fail(error, "--save: %s is no twin's and would be overwritten", taken);
    cJSON_Delete(earlier);
    text_free(&jobs);
    return can;
}

/* Points the twin at a file of jobs beside it, so that it needs neither the log nor this folder. */
static bool save_twin(const struct incident *incident, const char *path, cJSON *twin,
                      struct error *error) {
    struct text jobs = {0};
    struct text csv = {0};
    struct text json = {0};
    explain_jobs_path(path, &jobs);
    twin_jobs(incident, false, &csv);
    const char *slash = strrchr(jobs.data, '/');
    json_put(json_get(twin, "workload"), "trace", json_text(slash ? slash + 1 : jobs.data));
    json_print(&json, twin);
    bool written = file_write(jobs.data, &csv, error) && file_write(path, &json, error);
    text_free(&jobs);
    text_free(&csv);
    text_free(&json);
    return written;
}

/* Completes the twin for all of the incident's jobs, though only some may have been simulated. */
static bool finish_twin(const struct incident *incident, cJSON *twin, const char *save_path,
                        cJSON *result, struct error *error) {
    cJSON *server = twin_server(incident);
    const char *hints = json_string(json_get(twin, "server"), "retry_after", NULL);
    if (hints) {
        json_put(server, "retry_after", json_text(hints));
    }
    json_put(twin, "server", server);
    cJSON_AddStringToObject(twin, "name", TWIN_NAME);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(twin, "workload"), "trace",
                            json_string(result, "origin", "log"));
    cJSON_AddItemToArray(json_get(twin, "strategies"), cJSON_CreateString("full-jitter-shared"));
    cJSON_AddItemToArray(json_get(twin, "strategies"), cJSON_CreateString("adaptive"));
    struct scenario scenario;
    if (!scenario_read(twin, &scenario, error)) {
        return false;
    }
    cJSON *stated = cJSON_AddObjectToObject(result, "scenario");
    json_put(stated, "server", cJSON_Duplicate(json_get(scenario.filled, "server"), true));
    scenario_free(&scenario);
    json_put(result, "saved", json_text(save_path));
    return !save_path || save_twin(incident, save_path, twin, error);
}

/* A limit that fits well below the stated one is a cause, and is told there. */
static void note_disagreements(const struct fit *fit, const double *believed, cJSON *notes) {
    for (const struct found_limit *found = fit->limits; found < fit->limits + fit->count; found++) {
        const struct hypothesis *limit = &found->hypothesis;
        enum log_meter kind = meter_kind(limit->meter);
        bool is_whole = limit->meter.key == LIMIT_RPM || limit->meter.key == LIMIT_TPM;
        bool is_told =
            fit->stated[kind] == believed[kind] && believed[kind] > SHARED_ABOVE * limit->value;
        if (is_whole && limit->growth == 0 && !is_told &&
            fabs(limit->value / believed[kind] - 1) > 0.01) {
            add_note(notes, "You gave --%s %s, but the log fits %s, which is used here.",
                     limit_keys[limit->meter.key], figure_count(believed[kind]).text,
                     figure_count(limit->value).text);
        }
    }
}

bool explain_log(const struct log *log, const struct explain_options *options, cJSON *result,
                 struct error *error) {
    struct fit fit = log->is_sums ? (struct fit){{-1, -1}, .stated = {NAN, NAN}}
                                  : fit_limits(log, options->believed, &options->run.parallel);
    struct incident incident = incident_of(log, &fit, 0, SIZE_MAX, true);
    json_put(result, "trace", cJSON_Duplicate(log->summary, true));
    bool is_long = incident.log.count > MOST_SIMULATED_REQUESTS;
    struct incident part =
        incident_of(log, &fit, is_long ? fit.from_us : 0, MOST_SIMULATED_REQUESTS, false);
    cJSON *notes = cJSON_AddArrayToObject(result, "notes");
    note_scope(log, &incident, notes);
    note_disagreements(&fit, options->believed, notes);
    if (is_long) {
        add_note(notes, "The twin and the cures are tried on %s jobs, from %.0f s into the log.",
                 figure_count(part.outcomes.jobs).text, seconds_of(fit.from_us));
    } else if (part.log.count < incident.log.count) {
        add_note(notes,
                 "The twin and the cures leave out the requests that the client itself got wrong.");
    }
    add_findings(&incident, result);

    cJSON *twin = cJSON_CreateObject();
    bool fine = cures_add(&part, &options->run, twin, result, error) &&
                finish_twin(&incident, twin, options->save_path, result, error);
    cJSON_Delete(twin);
    incident_free(&part);
    incident_free(&incident);
    return fine;
}
