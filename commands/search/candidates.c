/* The strategies and settings that `tune` tries, and how libraries spell them. */
#include "commands/search/tuning.h"

#include "common/memory.h"
#include "strategies/registry.h"

#include <string.h>

static const double attempt_counts[] = {1,  2,  3,  4,  5,  6,  7,  8,  10,
                                        12, 15, 20, 25, 30, 40, 50, 70, 100};

/* For the base and the cap. The last is no cap. */
static const double waits_s[] = {0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1,  1.5, 2,   3,   4,       6, 8,
                                 12,  16,   24,   32,   45,  60,   90, 120, 180, 300, INFINITY};

/* The first is the strategy's own. */
static const int concurrencies[] = {0, 256, 128, 64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1};

/* The first is the strategy's own. */
static const struct {
    const char *name;
    double cooldown_s;
} routes[] = {
    {0}, {"failover", 0}, {"failover", 5}, {"failover", 30}, {"least-busy", 5}, {"round-robin", 5}};

/* A p99 of so many medians is a slow tail. */
#define SLOW_TAIL 5

/* In a queue a call can take far longer than the server's latency. */
#define QUEUE_TIMEOUT_S 120

enum {
    FOUR_ATTEMPTS = 3,
    TWENTY_ATTEMPTS = 11,
    ONE_SECOND = 6,
    FOURFOLD = 4, /* rungs of waits */
    NO_CAP = COUNT_OF(waits_s) - 1,
};

/* Long enough not to cut the attempts short. */
enum { PATIENCE_S = 3600 };

static void write_timeout(const struct library *library, const cJSON *settings, struct text *out) {
    double timeout_s = json_number(settings, "timeout");
    if (!isnan(timeout_s)) {
        text_printf(out, ", %s%.12g", library->timeout, timeout_s * library->timeout_units_per_s);
    }
}

static void write_retries(const struct library *library, const cJSON *settings, struct text *out) {
    text_printf(out, "%s%g", library->opening, json_number(settings, "max_attempts") - 1);
    write_timeout(library, settings, out);
    text_add(out, library->closing);
}

static void write_tenacity(const struct library *library, const cJSON *settings, struct text *out) {
    double base_s = json_number(settings, "base");
    text_add(out, "# Around a client with max_retries=0");
    write_timeout(library, settings, out);
    text_printf(out,
                ":\n"
                "@retry(\n"
                "    wait=wait_random_exponential(multiplier=%g, min=%g, max=%g),\n"
                "    stop=stop_after_attempt(%g),\n"
                ")",
                base_s, json_is(settings, "jitter", library->jitters[0]) ? base_s : 0,
                json_number(settings, "cap"), json_number(settings, "max_attempts"));
}

static void write_p_retry(const struct library *library, const cJSON *settings, struct text *out) {
    double cap_s = json_number(settings, "cap");
    text_add(out, "// Around a client with maxRetries: 0");
    write_timeout(library, settings, out);
    text_printf(out, "\nawait pRetry(call, { retries: %g, minTimeout: %g",
                json_number(settings, "max_attempts") - 1, 1000 * json_number(settings, "base"));
    if (json_is(settings, "jitter", library->jitters[0])) {
        text_add(out, isnan(cap_s) ? ", randomize: true" : ", factor: 1, randomize: true");
    } else if (!isnan(cap_s)) {
        text_printf(out, ", maxTimeout: %g", 1000 * cap_s);
    }
    text_add(out, " });");
}

#define PYTHON_TIMEOUT .timeout = "timeout=", 1
#define NODE_TIMEOUT .timeout = "timeout: ", 1000
#define PYTHON(class) write_retries, "client = " class "(max_retries=", ")", PYTHON_TIMEOUT
#define NODE(class)                                                                                \
    write_retries, "const client = new " class "({ maxRetries: ", " });", NODE_TIMEOUT

static const struct library libraries[] = {
    {"sdk-default", "openai (Python)", "2.29.0", PYTHON("OpenAI")},
    {"openai-python", "openai (Python)", "2.29.0", PYTHON("OpenAI")},
    {"openai-python-3", "openai (Python)", "3.3.1", PYTHON("OpenAI")},
    {"openai-node", "openai (Node)", "6.49.0", NODE("OpenAI")},
    {"openai-node-7", "openai (Node)", "7.5.0", NODE("OpenAI")},
    {"anthropic-python", "anthropic (Python)", "1.4.0", PYTHON("Anthropic")},
    {"anthropic-node", "anthropic (Node)", "1.25.0", NODE("Anthropic")},
    {"langchain-js", "@langchain/openai", "1.5.8", write_retries,
     "const model = new ChatOpenAI({ model: name, maxRetries: ", " });", NODE_TIMEOUT},
    {"vercel-ai", "ai (Vercel)", "6.0.347", write_retries,
     "await generateText({ ...request, maxRetries: ", " });", .timeout = NULL},
    {"tenacity", "tenacity", "9.2.1", write_tenacity, .jitters = {"above-base", "full"},
     PYTHON_TIMEOUT},
    {"p-retry", "p-retry", "7.1.1", write_p_retry, .jitters = {"double", "none"}, NODE_TIMEOUT},
};

/* What the scenario changes in a built-in strategy's own row, which `extends` would not inherit. */
static cJSON *changes_to(const struct scenario *scenario, const struct row *row) {
    cJSON *changes = cJSON_CreateObject();
    const cJSON *item =
        json_find(json_get(scenario->filled, "strategies"), "name", row->stack.name);
    JSON_EACH (setting, item) {
        if (!json_string(item, "extends", NULL) && !cJSON_IsNull(setting) &&
            index_of(setting->string, (const char *[]){"name", "listed", NULL}) < 0) {
            json_put(changes, setting->string, cJSON_Duplicate(setting, true));
        }
    }
    return changes;
}

static int rung_reaching(const double *ladder, int top, double value) {
    int rung = 0;
    while (rung < top && ladder[rung] < value) {
        rung++;
    }
    return rung;
}

static struct delays delays_between(double shortest_s, double longest_s) {
    int longest = rung_reaching(waits_s, NO_CAP - 1, longest_s);
    return (struct delays){longest, 1 + longest - rung_reaching(waits_s, longest, shortest_s)};
}

static bool minds_latency(const struct scenario *scenario, const struct row *row) {
    bool minds = row->workload->deadline_us != UNSET;
    for (size_t i = 0; i < scenario->rule_count; i++) {
        enum figure_id figure = scenario->rules[i].figure;
        minds = minds || figure == FIGURE_MAKESPAN || figure == FIGURE_GOODPUT ||
                figure_is_latency(figure);
    }
    return minds;
}

/* A hedge or a route is offered only for a loop that users write themselves, or for a plug-in. */
static bool is_own_code(const struct stack *stack) {
    static const char *const loops[] = {"no-retry",
                                        "naive",
                                        "exponential",
                                        "textbook",
                                        "full-jitter",
                                        "full-jitter-shared",
                                        "adaptive",
                                        "fixed-delay",
                                        "semaphore",
                                        "equal-jitter",
                                        "decorrelated-jitter",
                                        "retry-budget",
                                        "sre-throttle",
                                        "circuit-breaker",
                                        "aimd",
                                        "paced",
                                        NULL};
    const struct retrylab_strategy *strategy = stack->layers[0].strategy;
    return index_of(strategy->name, loops) >= 0 || !registry_is_built_in(strategy);
}

static void open_ladders(struct family *family) {
    const struct stack *stack = &family->row->stack;
    struct servers servers = scenario_servers(family->scenario);
    double median_s = INFINITY;
    double slow_s = 0;
    bool has_tail = false;
    bool hangs = false;
    for (size_t i = 0; i < servers.count; i++) {
        const struct latency_config *latency = &servers.of[i]->latency;
        struct request request = {0};
        workload_request(family->row->workload, 0, 0, 0, &request);
        int64_t tokens_us = request.output_tokens * latency->per_token_us;
        median_s =
            fmin(median_s, seconds_of(latency->median_us + (request.stream ? 0 : tokens_us)));
        slow_s = fmax(slow_s, seconds_of(larger(latency->median_us, latency->p99_us) + tokens_us));
        has_tail = has_tail || latency->p99_us >= SLOW_TAIL * larger(1, latency->median_us);
        const struct fault *faults = servers.of[i]->faults.items;
        for (size_t k = 0; k < servers.of[i]->faults.count; k++) {
            hangs = hangs || faults[k].cause == CAUSE_TIMEOUT || faults[k].stalls;
        }
    }
    bool straggles = hangs || (has_tail && minds_latency(family->scenario, family->row));
    bool queues = scenario_has_queue(family->scenario);
    if ((straggles || queues) && (!family->library || family->library->timeout)) {
        family->timeouts =
            delays_between(1.5 * median_s, fmax(4 * slow_s, queues ? QUEUE_TIMEOUT_S : 0));
    }
    if (straggles && is_own_code(stack)) {
        family->hedges = delays_between(median_s, 2 * slow_s);
    }
    if (servers.count > 1 && is_own_code(stack) && (!stack_routes(stack) || !stack->route_level)) {
        family->route_count = COUNT_OF(routes) - 1;
    }
}

struct family family_of_row(const struct scenario *scenario, const struct row *row) {
    struct family family = {scenario, row, NULL};
    cJSON *changes = changes_to(scenario, row);
    /* A snippet would leave out the other settings of a strategy of the scenario's own. */
    bool has_timeout = json_get(changes, "timeout");
    bool is_as_it_comes = cJSON_GetArraySize(changes) == has_timeout && row->stack.depth == 1 &&
                          strcmp(row->stack.name, row->stack.layers[0].strategy->name) == 0;
    const struct library *library =
        is_as_it_comes ? FIND_IN_TABLE(libraries, row->stack.name) : NULL;
    family.library = library && (!has_timeout || library->timeout) ? library : NULL;
    cJSON_Delete(changes);
    open_ladders(&family);
    const struct retrylab_settings *own = &row->stack.layers[0].settings;
    family.home = (struct rungs){{
        [AXIS_ATTEMPTS] =
            rung_reaching(attempt_counts, COUNT_OF(attempt_counts) - 1, (double)own->max_attempts),
        [AXIS_BASE] = rung_reaching(waits_s, NO_CAP, seconds_of(own->base_us)),
        [AXIS_CAP] = rung_reaching(waits_s, NO_CAP, seconds_of(own->cap_us)),
    }};
    return family;
}

/* No timeout or hedge of ours, a long one, a middling and a short, with each route. */
static bool start_beyond_retries(const struct family *family, size_t index, struct rungs *rungs) {
    enum { LEVELS = 4 };
    int place = (int)index;
    *rungs = (struct rungs){{
        [AXIS_ATTEMPTS] = FOUR_ATTEMPTS,
        [AXIS_BASE] = 2,
        [AXIS_CAP] = 2 + FOURFOLD,
        [AXIS_TIMEOUT] = (place % LEVELS * family->timeouts.count + LEVELS - 1) / LEVELS,
        [AXIS_HEDGE] = (place / LEVELS % LEVELS * family->hedges.count + LEVELS - 1) / LEVELS,
        [AXIS_ROUTE] = place / (LEVELS * LEVELS),
    }};
    return (family->timeouts.count || family->hedges.count || family->route_count) &&
           place < LEVELS * LEVELS * (1 + family->route_count);
}

/* Few attempts and many, with each backoff, and with each limit on concurrency. */
bool family_start(const struct family *family, size_t index, struct rungs *rungs) {
    static const struct {
        int base;
        int cap_above;
        int concurrency;
    } starts[] = {
        {2, FOURFOLD, 0}, {2, 10, 0},        {6, 0, 0},   {6, FOURFOLD, 0}, {6, 10, 0},
        {10, 0, 0},       {10, FOURFOLD, 0}, {10, 10, 0}, {14, 0, 0},       {14, FOURFOLD, 0},
        {18, 0, 0},       {6, 10, 3},        {6, 10, 7},  {6, 10, 11},
    };
    size_t start = index / 4;
    if (start >= COUNT_OF(starts)) {
        return start_beyond_retries(family, index - 4 * COUNT_OF(starts), rungs);
    }
    *rungs = (struct rungs){{
        [AXIS_ATTEMPTS] = index % 2 ? TWENTY_ATTEMPTS : FOUR_ATTEMPTS,
        [AXIS_JITTER] = (int)(index / 2 % 2),
        [AXIS_BASE] = starts[start].base,
        [AXIS_CAP] = starts[start].base + starts[start].cap_above,
        [AXIS_CONCURRENCY] = starts[start].concurrency,
        [AXIS_ROUTE] = !stack_routes(&family->row->stack),
    }};
    return true;
}

static bool is_gateway(const struct family *family) {
    return family->row->stack.layers[0].traits.router;
}

static bool varies_backoff(const struct family *family) {
    return family->library ? family->library->jitters[0] != NULL : !is_gateway(family);
}

struct rungs family_settle(const struct family *family, struct rungs rungs) {
    int *on = rungs.on;
    on[AXIS_ATTEMPTS] = within(on[AXIS_ATTEMPTS], 0, COUNT_OF(attempt_counts) - 1);
    on[AXIS_CONCURRENCY] =
        within(on[AXIS_CONCURRENCY], 0,
               family->library || is_gateway(family) ? 0 : COUNT_OF(concurrencies) - 1);
    on[AXIS_TIMEOUT] = within(on[AXIS_TIMEOUT], 0, family->timeouts.count);
    on[AXIS_HEDGE] = within(on[AXIS_HEDGE], 0, family->hedges.count);
    on[AXIS_ROUTE] = within(on[AXIS_ROUTE], 0, family->route_count);
    bool waits = varies_backoff(family) && on[AXIS_ATTEMPTS];
    on[AXIS_JITTER] = within(on[AXIS_JITTER], 0, waits && family->library);
    on[AXIS_BASE] = waits ? within(on[AXIS_BASE], 0, NO_CAP - 1) : ONE_SECOND;
    on[AXIS_CAP] = waits ? within(on[AXIS_CAP], on[AXIS_BASE], NO_CAP - 1) : ONE_SECOND;
    double last_wait_s = ldexp(waits_s[on[AXIS_BASE]], (int)attempt_counts[on[AXIS_ATTEMPTS]] - 2);
    while (on[AXIS_CAP] > on[AXIS_BASE] && waits_s[on[AXIS_CAP] - 1] >= last_wait_s) {
        on[AXIS_CAP]--;
    }
    /* p-retry caps after its jitter and the model before, so they agree only if the backoff never
     * grows, or grows for ever. */
    if (family->library && family->library->write_snippet == write_p_retry && !on[AXIS_JITTER] &&
        on[AXIS_CAP] > on[AXIS_BASE]) {
        on[AXIS_CAP] = NO_CAP;
    }
    return rungs;
}

static void put_number(cJSON *item, struct text *name, const char *key, double value) {
    text_printf(name, " %s=%g", key, value);
    json_put(item, key, cJSON_CreateNumber(value));
}

cJSON *family_settings(const struct family *family, struct rungs rungs) {
    const struct row *row = family->row;
    const int *on = rungs.on;
    struct text name = {0};
    cJSON *item = changes_to(family->scenario, row);
    text_printf(&name, "%.90s attempts=%g", row->stack.name, attempt_counts[on[AXIS_ATTEMPTS]]);
    cJSON_AddStringToObject(item, "name", "");
    cJSON_AddStringToObject(item, "extends", row->stack.name);
    json_put(item, "max_attempts", cJSON_CreateNumber(attempt_counts[on[AXIS_ATTEMPTS]]));
    if (varies_backoff(family)) {
        put_number(item, &name, "base", waits_s[on[AXIS_BASE]]);
        if (on[AXIS_CAP] != NO_CAP) {
            put_number(item, &name, "cap", waits_s[on[AXIS_CAP]]);
        }
    }
    if (family->library && varies_backoff(family)) {
        const char *jitter = family->library->jitters[on[AXIS_JITTER]];
        cJSON_AddStringToObject(item, "jitter", jitter);
        if (on[AXIS_JITTER]) {
            text_printf(&name, " jitter=%s", jitter);
        }
    }
    if (row->stack.layers[0].settings.max_elapsed_us) {
        json_put(item, "max_elapsed", cJSON_CreateNumber(PATIENCE_S));
    }
    if (on[AXIS_CONCURRENCY]) {
        put_number(item, &name, "concurrency", concurrencies[on[AXIS_CONCURRENCY]]);
    }
    if (on[AXIS_TIMEOUT]) {
        put_number(item, &name, "timeout",
                   waits_s[family->timeouts.longest + 1 - on[AXIS_TIMEOUT]]);
    }
    if (on[AXIS_HEDGE]) {
        put_number(item, &name, "hedge_after",
                   waits_s[family->hedges.longest + 1 - on[AXIS_HEDGE]]);
    }
    if (on[AXIS_ROUTE]) {
        text_printf(&name, " route=%s", routes[on[AXIS_ROUTE]].name);
        json_put(item, "route", cJSON_CreateString(routes[on[AXIS_ROUTE]].name));
        put_number(item, &name, "cooldown", routes[on[AXIS_ROUTE]].cooldown_s);
    }
    json_put(item, "name", json_take_text(&name));
    return item;
}
