/* Every strategy by name. Adding one is a definition, and a line in this list. */
#pragma once

#include "include/retrylab.h"
#include "strategies/host_settings.h"

/* Where a gateway departs from the usual way of a route. */
struct router_rules {
    bool (*fails_over)(const struct retrylab_reply *reply);

    /* Optional: sees each such failure, with the endpoint's state. */
    void (*note_failure)(void *process, int64_t now_us, const struct retrylab_reply *reply,
                         bool is_last_endpoint);
    bool picks_anew;  /* an endpoint that has failed the call may be picked again at once */
    int refuses_with; /* the status that its caller sees when no endpoint is left; 0: none */
};

extern const struct router_rules litellm_rules, nginx_rules, spillover_rules;

/* What the host does for a built-in strategy beyond the public interface. */
struct traits {
    bool takes_limits;   /* it reads rpm and tpm */
    bool is_told_limits; /* and they default to the server's */
    bool sees_provider;  /* as struct host_call says; needs virtual time, and is never advised */
    struct host_settings host;
    const struct router_rules *router; /* NULL: any but a gateway's preset */
};

/* clang-format off */
#define BUILT_IN_STRATEGIES(X) \
    X(no_retry_strategy) \
    X(naive_strategy) \
    X(exponential_strategy) \
    X(sdk_default_strategy) \
    X(sdk_patient_strategy) \
    X(textbook_strategy) \
    X(sdk_stacked_strategy) \
    X(full_jitter_strategy) \
    X(full_jitter_shared_strategy) \
    X(adaptive_strategy, .traits.takes_limits = true) \
    X(openai_python_strategy) \
    X(openai_python_3_strategy) \
    X(openai_node_strategy) \
    X(openai_node_7_strategy) \
    X(anthropic_python_strategy) \
    X(anthropic_node_strategy) \
    X(tenacity_strategy) \
    X(tenacity_stacked_strategy) \
    X(langchain_js_strategy) \
    X(vercel_ai_strategy) \
    X(p_retry_strategy) \
    X(urllib3_strategy) \
    X(litellm_router_strategy, .traits = {.host.route = ROUTE_WEIGHTED, .router = &litellm_rules}) \
    X(nginx_upstream_strategy, \
      .traits = {.host.route = ROUTE_ROUND_ROBIN, .router = &nginx_rules}) \
    X(azure_spillover_strategy, \
      .traits = {.host.route = ROUTE_FAILOVER, .router = &spillover_rules}) \
    X(fixed_delay_strategy) \
    X(semaphore_strategy) \
    X(equal_jitter_strategy) \
    X(decorrelated_jitter_strategy) \
    X(aws_standard_strategy) \
    X(aws_adaptive_strategy) \
    X(aws_legacy_strategy) \
    X(aws_js_strategy) \
    X(google_genai_strategy) \
    X(google_genai_retry_strategy) \
    X(grpc_throttle_strategy) \
    X(retry_budget_strategy, .traits.host = {.budget_ratio = 0.2, .budget_bucket = 100}) \
    X(sre_throttle_strategy) \
    X(circuit_breaker_strategy, \
      .traits.host = {.breaker_threshold = 5, .breaker_open_us = 30 * RETRYLAB_SECOND_US}) \
    X(aimd_strategy) \
    X(paced_strategy, .traits = {.takes_limits = true, .is_told_limits = true}) \
    X(oracle_strategy, .traits.sees_provider = true)
/* clang-format on */

#define DECLARE_STRATEGY(strategy, ...) extern const struct retrylab_strategy strategy;
BUILT_IN_STRATEGIES(DECLARE_STRATEGY)

/* The built-in ones, then those added; NULL past the last. */
const struct retrylab_strategy *registry_at(size_t index);
const struct retrylab_strategy *registry_find(const char *name);
bool registry_is_built_in(const struct retrylab_strategy *strategy);

/* A plug-in has none. */
struct traits registry_traits(const struct retrylab_strategy *strategy);

/* For plug-ins, before any run begins. False when there is no room. */
bool registry_add(const struct retrylab_strategy *strategy);
