/* Every strategy by name. Adding one is a row in the table in registry.c. */
#pragma once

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

/* Those with code of their own. */
extern const struct retrylab_strategy full_jitter_shared_strategy, adaptive_strategy,
    langchain_js_strategy, urllib3_strategy, litellm_router_strategy, nginx_upstream_strategy,
    azure_spillover_strategy, aws_standard_strategy, aws_adaptive_strategy, aws_js_strategy,
    google_genai_strategy, google_genai_retry_strategy, grpc_throttle_strategy,
    sre_throttle_strategy, aimd_strategy, paced_strategy, oracle_strategy;

/* The built-in ones, then those added; NULL past the last. */
const struct retrylab_strategy *registry_at(size_t index);
const struct retrylab_strategy *registry_find(const char *name);
bool registry_is_built_in(const struct retrylab_strategy *strategy);

/* A plug-in has none. */
struct traits registry_traits(const struct retrylab_strategy *strategy);

/* For plug-ins, before any run begins. False when there is no room. */
bool registry_add(const struct retrylab_strategy *strategy);
