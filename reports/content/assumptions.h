/* The parts of describe_assumptions. Each key that is away from its default shows in a sentence, or
 * else in the list of those that have no effect. */
#pragma once

#include "mockserver/dialects/dialect.h"
#include "reports/content/sentences.h"

struct assumptions {
    const cJSON *scenario;
    const cJSON *server;
    bool tries_limits; /* a plan or a sweep sets limits that the scenario may lack */
    struct lines *out;
    struct text idle;
    const cJSON *endpoint; /* whose server that is, or NULL */
};

void assume_limits(struct assumptions *all);
void assume_faults(struct assumptions *all);
void assume_load(struct assumptions *all);
void assume_strategies(struct assumptions *all);

/* The model that a workload asks the server for. */
const char *model_asked(const struct assumptions *all, const cJSON *workload);

/* Whether a fault or a scripted reply has a hint. */
bool faults_give_hints(const cJSON *server);

/* The scenario's own workload, or that of each class in turn; NULL past the last. */
const cJSON *workload_at(const cJSON *scenario, int index);

void note_idle(struct assumptions *all, bool is_idle, const char *key, const char *needs);

/* Of a model, a class or a strategy. */
const char *name_of(const cJSON *object);

/* The default one for a result that names none that we know. */
const struct dialect *dialect_of(const cJSON *server);

bool has_setting(const cJSON *object, const char *path);
bool setting_is(const cJSON *object, const char *key, const char *value);

/* Adds `before`, the setting and `after`, or nothing when the setting is off. */
void add_setting(struct text *out, const char *before, const cJSON *object, const char *path,
                 const char *after);
void add_prices(struct text *out, const cJSON *owner);
void add_counted(struct text *out, const char *before, double count, const char *noun);
void add_distribution(struct text *out, const cJSON *value, const char *unit);

/* A name as it is, and any other value as JSON. */
void add_value(struct text *out, const cJSON *value);
