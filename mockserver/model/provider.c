#include "mockserver/model/provider.h"

#include "common/hot_path.h"
#include "common/memory.h"
#include "common/random.h"

#include <stdlib.h>

void provider_init(struct provider *provider, const struct server_config *config, uint64_t seed,
                   int64_t epoch_unix_us) {
    *provider = (struct provider){
        .config = config,
        .seed = random_derive(seed, STREAM_SERVER),
        .epoch_unix_us = epoch_unix_us,
        .service = {config},
        .faults = allocate(config->faults.count, sizeof *provider->faults),
    };
}

void provider_free(struct provider *provider) {
    free(provider->faults);
    service_free(&provider->service);
}

void account_init(struct account *account, const struct server_config *config) {
    *account =
        (struct account){.sets = allocate(config->models.count + 1, sizeof(struct limit_set *))};
}

void account_free(struct account *account, const struct server_config *config) {
    for (size_t i = 0; i <= config->models.count; i++) {
        for (struct limit_set *set; (set = account->sets[i]);) {
            account->sets[i] = set->next;
            limit_set_free(set);
            free(set);
        }
    }
    free((void *)account->sets);
}

static struct limit_set *limits_now(const struct provider *provider, struct account *account,
                                    const struct request *request, int64_t now_us) {
    const struct server_config *config = provider->config;
    const struct dialect *dialect = provider->path_decides ? request->dialect : config->dialect;
    size_t index = server_limits_index(config, request->model);
    struct limit_set **set = &account->sets[index];
    while (*set && (*set)->counting != dialect->counting) {
        set = &(*set)->next;
    }
    if (!*set) {
        *set = allocate(1, sizeof **set);
        limit_set_init(*set, config, server_limits_at(config, index), dialect);
    }
    limit_set_advance(*set, now_us);
    return *set;
}

const struct fault *provider_held(const struct provider *provider, int64_t now_us) {
    return now_us < provider->held_until_us ? provider->held : NULL;
}

static const struct fault *held_for(const struct provider *provider, const struct request *request,
                                    int64_t now_us) {
    const struct fault *faults = provider->config->faults.items;
    for (size_t i = 0; now_us < provider->last_held_until_us && i < provider->config->faults.count;
         i++) {
        if (now_us < provider->faults[i].held_until_us && fault_selects(&faults[i], request)) {
            return &faults[i];
        }
    }
    return provider_held(provider, now_us);
}

/* Where the end of its hold is kept. Faults for every request share one place. */
static int64_t *hold_ends_us(struct provider *provider, const struct fault *fault) {
    const struct fault *faults = provider->config->faults.items;
    return fault_is_selective(fault) ? &provider->faults[fault - faults].held_until_us
                                     : &provider->held_until_us;
}

static void hold(struct provider *provider, const struct fault *fault, int64_t now_us) {
    int64_t *until_us = hold_ends_us(provider, fault);
    if (fault_is_selective(fault)) {
        *until_us = now_us < *until_us ? *until_us : now_us + fault->hold_us;
    } else if (provider_held(provider, now_us) != fault) {
        provider->held = fault;
        *until_us = now_us + fault->hold_us;
    }
    provider->last_held_until_us = larger(provider->last_held_until_us, *until_us);
}

static const struct fault *next_scripted(struct provider *provider, const struct request *request) {
    const struct fault *script = provider->config->script.items;
    if (provider->script_index == provider->config->script.count ||
        !fault_can_strike(&script[provider->script_index], request)) {
        return NULL;
    }
    const struct fault *reply = &script[provider->script_index];
    if (++provider->script_repeats == reply->times) {
        provider->script_index++;
        provider->script_repeats = 0;
    }
    return reply;
}

int64_t provider_scripted(const struct provider *provider) {
    const struct fault *script = provider->config->script.items;
    int64_t left = -provider->script_repeats;
    for (size_t i = provider->script_index; i < provider->config->script.count; i++) {
        left += script[i].times;
    }
    return left;
}

static bool quota_spent(const struct quota_config *quota, const struct account *account,
                        int64_t now_us) {
    if (quota->restore_at_us != UNSET && now_us >= quota->restore_at_us) {
        return false;
    }
    return (quota->requests != UNSET && account->served_requests >= quota->requests) ||
           (quota->tokens != UNSET && account->served_tokens >= quota->tokens);
}

/* A random stream that depends on the job and the attempt, not on the order of arrival, so that
 * strategies meet the same faults and latencies. Label 0 is the latency's; each fault has its own.
 */
static uint64_t random_for(const struct provider *provider, const struct request *request,
                           uint64_t label) {
    return random_derive(random_derive(provider->seed, request->job),
                         request->attempt << 16 | label);
}

/* Every fault counts the request, even when an earlier one takes it. */
static const struct fault *draw_fault(struct provider *provider, const struct request *request,
                                      int64_t now_us) {
    const struct fault *faults = provider->config->faults.items;
    const struct fault *drawn = NULL;
    for (size_t i = 0; i < provider->config->faults.count; i++) {
        const struct fault *fault = &faults[i];
        if (!fault_applies(fault, request, now_us)) {
            continue;
        }
        int64_t number = ++provider->faults[i].candidates;
        uint64_t random = random_for(provider, request, i + 1);
        if (!drawn && (fault->first == UNSET || number <= fault->first) &&
            (fault->every == UNSET || number % fault->every == 0) &&
            retrylab_uniform(&random) < fault->rate) {
            drawn = fault;
        }
    }
    return drawn;
}

static bool is_worked_on(const struct fault *fault) {
    return !fault || fault->cause == CAUSE_OK || fault_breaks_stream(fault);
}

/* `held`, if not NULL, strikes in place of a fault by chance. */
static void judge_unscripted(struct provider *provider, const struct account *account,
                             const struct request *request, const struct fault *held,
                             struct decision *decision) {
    decision->cause = quota_spent(&provider->config->quota, account, decision->now_us)
                          ? CAUSE_QUOTA
                          : limit_set_judge(decision->set, request, &decision->limit);
    if (decision->cause != CAUSE_OK) {
        return;
    }
    decision->fault = held ? held : draw_fault(provider, request, decision->now_us);
    if (is_worked_on(decision->fault) && service_refuses(&provider->service)) {
        decision->fault = NULL;
        decision->cause = request->dialect->overload;
        decision->overloaded = true;
    }
}

static void apply_fault(struct provider *provider, struct decision *decision) {
    const struct fault *fault = decision->fault;
    decision->cause = fault->cause;
    decision->limit = fault->cause == CAUSE_TOO_LARGE ? LIMIT_TPM : LIMIT_RPM;
    if (fault->hold_us > 0) {
        hold(provider, fault, decision->now_us);
    }
}

static int64_t draw_latency_us(const struct provider *provider, const struct request *request) {
    const struct latency_config *latency = &provider->config->latency;
    if (latency->p99_us <= latency->median_us) {
        return latency->median_us;
    }
    uint64_t random = random_for(provider, request, 0);
    double drawn_us =
        random_log_normal(&random, (double)latency->median_us, (double)latency->p99_us);
    return llround(fmin(drawn_us, (double)DAY_US));
}

static void set_status_and_timing(const struct provider *provider, const struct request *request,
                                  struct decision *decision) {
    const struct server_config *config = provider->config;
    const struct fault *fault = decision->fault;
    bool broken_stream = fault && fault_breaks_stream(fault);
    decision->status = fault && fault->status != UNSET ? (int)fault->status
                       : broken_stream                 ? 200
                                                       : dialect_status(request, decision->cause);
    if (decision->cause != CAUSE_OK && !broken_stream) {
        decision->delay_us =
            decision->cause == CAUSE_TIMEOUT ? NEVER_US : config->reject_latency_us;
        decision->first_byte_us = decision->delay_us;
        return;
    }
    int64_t tokens = request->output_tokens;
    if (broken_stream) {
        tokens = fault->after_tokens == UNSET ? divide_up(tokens, 2)
                                              : smaller(tokens, fault->after_tokens);
    }
    int64_t latency_us = draw_latency_us(provider, request) +
                         request->input_tokens * config->latency.per_input_token_us;
    decision->per_token_us = config->latency.per_token_us;
    if (config->latency.at_capacity > 1) {
        double slowdown = service_slowdown(&provider->service);
        latency_us = llround(fmin((double)latency_us * slowdown, LONGEST_US));
        decision->per_token_us = llround(fmin((double)decision->per_token_us * slowdown, HOUR_US));
    }
    decision->output_tokens = tokens;
    decision->delay_us = latency_us + tokens * decision->per_token_us;
    decision->first_byte_us = request->stream ? latency_us : decision->delay_us;
    if (broken_stream) {
        decision->delay_us =
            fault->stalls ? NEVER_US : decision->delay_us + config->reject_latency_us;
    }
}

static void set_hint(struct provider *provider, const struct request *request,
                     struct decision *decision) {
    const struct server_config *config = provider->config;
    const struct fault *fault = decision->fault;
    bool limited = (decision->cause == CAUSE_RATE_LIMIT && !decision->overloaded) ||
                   decision->cause == CAUSE_SLOW_DOWN;
    if (fault ? fault->retry_after_us == UNSET : !limited || config->hint_form == HINT_NONE) {
        return;
    }
    enum hint_form form = config->hint_form == HINT_NONE ? HINT_SECONDS : config->hint_form;
    int64_t now_us = decision->now_us;
    int64_t unit_us = form == HINT_MS ? MILLISECOND_US : SECOND_US;
    /* Whole dates lie on the calendar's grid; the other forms count from now. */
    int64_t past_grid_us = form == HINT_DATE ? (provider->epoch_unix_us + now_us) % SECOND_US : 0;
    decision->hint_form = form;
    if (fault) {
        int64_t waited_us =
            fault->hold_us > 0 ? now_us + fault->hold_us - *hold_ends_us(provider, fault) : 0;
        int64_t left_us = larger(0, fault->retry_after_us - waited_us);
        decision->hint_us = round_up(left_us + past_grid_us, unit_us) - past_grid_us;
        return;
    }
    /* A client counts a delay from when the refusal reaches it. */
    int64_t slack_us = form == HINT_DATE ? 0 : config->reject_latency_us;
    decision->hint_us = limit_set_passes_at_us(decision->set, request,
                                               now_us - past_grid_us + unit_us, unit_us, slack_us) -
                        now_us;
}

/* A stalled stream never ends, so it keeps its slot for as long as its whole answer would have. */
static void charge_work(struct provider *provider, struct account *account,
                        const struct request *request, struct decision *decision) {
    struct request done = *request;
    done.output_tokens = decision->output_tokens;
    int64_t per_token_us = decision->per_token_us;
    int64_t busy_us = decision->delay_us < NEVER_US
                          ? decision->delay_us
                          : decision->first_byte_us + request->output_tokens * per_token_us;
    int64_t producing_us = done.output_tokens * per_token_us;
    int64_t from_us =
        decision->now_us + (request->stream ? decision->first_byte_us : busy_us - producing_us);
    limit_set_serve(decision->set, &done, from_us, from_us + producing_us);
    account->served_requests++;
    account->served_tokens += done.input_tokens + done.output_tokens;
    if (provider->config->capacity != UNSET) {
        decision->ticket = service_enter(&provider->service, decision->now_us, busy_us);
    }
}

/* The request, or its `copy` with the scenario's way to charge it. */
static const struct request *as_charged(const struct server_config *config,
                                        const struct request *request, struct request *copy) {
    if (!config->charging.output_rate) {
        return request;
    }
    *copy = *request;
    copy->charging = config->charging;
    return copy;
}

/* The reply that comes ahead of the limits, if any. A stream that is held broken comes after them,
 * and is left in `held`. */
static APART const struct fault *imposed_reply(struct provider *provider,
                                               const struct request *request,
                                               const struct fault *forced, int64_t now_us,
                                               const struct fault **held) {
    const struct fault *imposed = forced ? forced : held_for(provider, request, now_us);
    if (!imposed || !fault_can_strike(imposed, request)) {
        return next_scripted(provider, request);
    }
    *held = !forced && fault_breaks_stream(imposed) ? imposed : NULL;
    return *held ? NULL : imposed;
}

void provider_judge(struct provider *provider, struct account *account,
                    const struct request *request, const struct fault *forced, int64_t now_us,
                    struct decision *decision) {
    const struct server_config *config = provider->config;
    struct request copy;
    request = as_charged(config, request, &copy);
    struct limit_set *set = limits_now(provider, account, request, now_us);
    if (provider->service.ends.count) {
        service_advance(&provider->service, now_us);
    }
    clear_in_halves(decision, sizeof *decision);
    decision->now_us = now_us;
    decision->hint_form = HINT_NONE;
    decision->set = set;

    const struct fault *held = NULL;
    if (forced || now_us < provider->last_held_until_us || config->script.count) {
        decision->fault = imposed_reply(provider, request, forced, now_us, &held);
    }
    if (!decision->fault) {
        judge_unscripted(provider, account, request, held, decision);
    }
    if (decision->fault) {
        apply_fault(provider, decision);
    }
    set_status_and_timing(provider, request, decision);

    if (decision->fault ? is_worked_on(decision->fault) : decision->cause == CAUSE_OK) {
        charge_work(provider, account, request, decision);
        return;
    }
    if (config->count_failed) {
        limit_set_count_failure(set);
    }
    set_hint(provider, request, decision);
}

int64_t outage_ends_us(const struct server_config *config, const struct request *request,
                       int64_t now_us) {
    const struct fault *faults = config->faults.items;
    for (const struct fault *fault = faults; fault < faults + config->faults.count; fault++) {
        if (fault_applies(fault, request, now_us) && fault->cause != CAUSE_OK && fault->rate == 1 &&
            fault->first == UNSET && fault->every <= 1) {
            return fault->until_us == UNSET ? NEVER_US : fault->until_us;
        }
    }
    return now_us;
}

int64_t provider_admits_at_us(struct provider *provider, struct account *account,
                              const struct request *request, int64_t now_us) {
    const struct server_config *config = provider->config;
    struct request copy;
    request = as_charged(config, request, &copy);
    struct limit_set *set = limits_now(provider, account, request, now_us);
    enum limit hit;
    if (limit_set_judge(set, request, &hit) == CAUSE_TOO_LARGE || config->capacity == 0) {
        return NEVER_US;
    }
    if (quota_spent(&config->quota, account, now_us)) {
        return config->quota.restore_at_us == UNSET ? NEVER_US : config->quota.restore_at_us;
    }
    int64_t ready_us = larger(outage_ends_us(config, request, now_us),
                              limit_set_passes_at_us(set, request, now_us, 1, 0));
    const struct fault *held = held_for(provider, request, now_us);
    if (held) {
        ready_us = larger(ready_us, *hold_ends_us(provider, held));
    }
    service_advance(&provider->service, now_us);
    return service_has_free_slot(&provider->service)
               ? ready_us
               : larger(ready_us, service_next_end_us(&provider->service));
}

/* One more than the hashed places, for requests without a key. */
enum { HASHED_PLACES = 16384, PLACES = HASHED_PLACES + 1 };

/* An AWS signature differs with each request. Only the key's id in it names the caller. */
static uint64_t hash_caller(const char *secret) {
    const char *id = starts_with(secret, "AWS4-") ? strstr(secret, "Credential=") : NULL;
    return id ? hash_bytes(0, id, strcspn(id, "/")) : hash_bytes(0, secret, strlen(secret));
}

struct account *keys_find(struct keys *keys, const struct server_config *config,
                          const char *secret) {
    if (!keys->table) {
        keys->table = allocate(PLACES, sizeof(struct account *));
    }
    uint64_t hash = secret ? hash_caller(secret) : 0;
    size_t place = secret ? hash % HASHED_PLACES : HASHED_PLACES;
    while (keys->table[place] && keys->table[place]->key_hash != hash) {
        place = (place + 1) % HASHED_PLACES;
    }
    if (!keys->table[place] && (!secret || keys->count < MOST_KEYS)) {
        struct account *account = keys->table[place] = allocate(1, sizeof *account);
        account_init(account, config);
        account->key_hash = hash;
        account->key_number = secret ? ++keys->count : 0;
    }
    return keys->table[place];
}

void keys_free(struct keys *keys, const struct server_config *config) {
    for (size_t i = 0; keys->table && i < PLACES; i++) {
        if (keys->table[i]) {
            account_free(keys->table[i], config);
            free(keys->table[i]);
        }
    }
    free(keys->table);
    *keys = (struct keys){0};
}
