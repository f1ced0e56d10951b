#include "sim/planning/candidates.h"

#include "common/memory.h"
#include "strategies/registry.h"

#include <string.h>

static const int attempt_counts[] = {1, 2, 3, 4, 6, 8, 12, 20};
static const double bases_s[] = {0.25, 1, 4, 16};
static const int concurrencies[] = {0, 4, 16};

/* The cap is so many times the base, and the patience long enough not to cut the attempts short. */
enum { CAP_IN_BASES = 32, PATIENCE_S = 3600 };

static void write_sdk(const cJSON *settings, struct text *out) {
    double retries = json_number(settings, "max_attempts") - 1;
    text_printf(out,
                "client = OpenAI(max_retries=%g)  # Python; the same for Anthropic(...)\n"
                "const client = new OpenAI({ maxRetries: %g }); // Node; the same for Anthropic",
                retries, retries);
}

static void write_tenacity(const cJSON *settings, struct text *out) {
    double base_s = json_number(settings, "base");
    text_printf(out,
                "# Around a client with max_retries=0:\n"
                "@retry(\n"
                "    wait=wait_random_exponential(multiplier=%g, min=%g, max=%g),\n"
                "    stop=stop_after_attempt(%g),\n"
                ")",
                base_s, base_s, json_number(settings, "cap"),
                json_number(settings, "max_attempts"));
}

/* p-retry caps after its jitter, so its cap is left off, and so is the candidate's. */
static void write_p_retry(const cJSON *settings, struct text *out) {
    text_printf(out,
                "// Around a client with maxRetries: 0\n"
                "await pRetry(call, { retries: %g, minTimeout: %g, randomize: true });",
                json_number(settings, "max_attempts") - 1, 1000 * json_number(settings, "base"));
}

static const struct library sdk = {"official SDKs", write_sdk};
static const struct library tenacity = {"tenacity", write_tenacity};
static const struct library p_retry = {"p-retry", write_p_retry};

/* What the scenario changes in a built-in strategy's own row, which `extends` would not inherit. */
static cJSON *changes_to(const struct scenario *scenario, const struct row *row) {
    cJSON *changes = cJSON_CreateObject();
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(scenario->filled, "strategies")) {
        if (strcmp(json_string(item, "name", ""), row->name) != 0 ||
            json_string(item, "extends", NULL)) {
            continue;
        }
        const cJSON *setting;
        cJSON_ArrayForEach (setting, item) {
            if (!cJSON_IsNull(setting) &&
                index_of(setting->string, (const char *[]){"name", "listed", NULL}) < 0) {
                json_put(changes, setting->string, cJSON_Duplicate(setting, true));
            }
        }
    }
    return changes;
}

const struct library *library_of(const struct scenario *scenario, const struct row *row) {
    const struct retrylab_strategy *strategy = row->stack.layers[0].strategy;
    cJSON *changes = changes_to(scenario, row);
    bool is_changed = changes->child;
    cJSON_Delete(changes);
    if (is_changed || row->stack.depth > 1 || strcmp(row->name, strategy->name) != 0) {
        return NULL; /* the scenario's own, whose other settings a snippet would leave out */
    }
    if (strategy == &tenacity_strategy || strategy == &p_retry_strategy) {
        return strategy == &tenacity_strategy ? &tenacity : &p_retry;
    }
    return strategy == &sdk_default_strategy || starts_with(strategy->name, "openai-") ||
                   starts_with(strategy->name, "anthropic-")
               ? &sdk
               : NULL;
}

static void add_one(const struct scenario *scenario, const struct row *row, int attempts,
                    double base_s, int concurrency, cJSON *list) {
    const struct library *library = library_of(scenario, row);
    struct text name = {0};
    cJSON *item = changes_to(scenario, row);
    text_printf(&name, "%.150s attempts=%d", row->name, attempts);
    cJSON_AddStringToObject(item, "name", "");
    cJSON_AddStringToObject(item, "extends", row->name);
    json_put(item, "max_attempts", cJSON_CreateNumber(attempts));
    if (library != &sdk) {
        text_printf(&name, " base=%g", base_s);
        json_put(item, "base", cJSON_CreateNumber(base_s));
    }
    if (library == &p_retry) {
        cJSON_AddStringToObject(item, "jitter", "double");
    } else if (library != &sdk) {
        json_put(item, "cap", cJSON_CreateNumber(CAP_IN_BASES * base_s));
    }
    if (row->stack.layers[0].settings.max_elapsed_us) {
        json_put(item, "max_elapsed", cJSON_CreateNumber(PATIENCE_S));
    }
    if (concurrency) {
        text_printf(&name, " concurrency=%d", concurrency);
        json_put(item, "concurrency", cJSON_CreateNumber(concurrency));
    }
    json_put(item, "name", cJSON_CreateString(name.data));
    cJSON_AddItemToArray(list, item);
    text_free(&name);
}

void candidates_add(const struct scenario *scenario, const struct row *row, cJSON *list) {
    const struct library *library = library_of(scenario, row);
    for (size_t a = 0; a < COUNT_OF(attempt_counts); a++) {
        size_t bases = library == &sdk || attempt_counts[a] == 1 ? 1 : COUNT_OF(bases_s);
        for (size_t b = 0; b < bases; b++) {
            for (size_t c = 0; c < (library ? 1 : COUNT_OF(concurrencies)); c++) {
                add_one(scenario, row, attempt_counts[a], bases == 1 ? 1 : bases_s[b],
                        concurrencies[c], list);
            }
        }
    }
}
