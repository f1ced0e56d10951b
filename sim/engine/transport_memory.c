/* The memory engine: an attempt is a function call. */
#include "common/hot_path.h"
#include "common/memory.h"
#include "mockserver/api/render.h"
#include "sim/engine/transport.h"

#include <stdlib.h>

struct memory_transport {
    struct transport transport;
    size_t count;
    struct memory_endpoint {
        struct provider provider;
        struct account account;
    } endpoints[];
};

static struct memory_endpoint *provider_at(struct transport *transport, size_t index) {
    return &((struct memory_transport *)transport)->endpoints[index];
}

static HOT bool send_attempt(struct transport *transport, struct attempt *attempt,
                             struct error *error) {
    (void)error;
    struct memory_endpoint *at = provider_at(transport, attempt->endpoint);
    struct decision decision;
    provider_judge(&at->provider, &at->account, &attempt->request, NULL, attempt->sent_us,
                   &decision);
    view_outcome(&(struct judged){&at->provider, &attempt->request, &decision}, &attempt->outcome);
    attempt->outcome.refused_by = decision_refused_by(&decision);
    return true;
}

static int64_t admits_at_us(struct transport *transport, size_t endpoint,
                            const struct request *request, int64_t now_us) {
    struct memory_endpoint *at = provider_at(transport, endpoint);
    return provider_admits_at_us(&at->provider, &at->account, request, now_us);
}

static void close_transport(struct transport *transport) {
    for (size_t i = 0; i < ((struct memory_transport *)transport)->count; i++) {
        struct memory_endpoint *at = provider_at(transport, i);
        account_free(&at->account, at->provider.config);
        provider_free(&at->provider);
    }
    free(transport);
}

struct transport *memory_transport_open(struct servers servers, uint64_t seed) {
    struct memory_transport *memory =
        allocate(1, sizeof *memory + servers.count * sizeof *memory->endpoints);
    memory->transport = (struct transport){
        .send = send_attempt, .admits_at_us = admits_at_us, .close = close_transport};
    memory->count = servers.count;
    for (size_t i = 0; i < servers.count; i++) {
        struct memory_endpoint *at = &memory->endpoints[i];
        provider_init(&at->provider, servers.of[i], endpoint_seed(seed, i), VIRTUAL_EPOCH_UNIX_US);
        account_init(&at->account, servers.of[i]);
        memory->transport.queues[i] =
            server_has_queue(servers.of[i]) ? &at->provider.service : NULL;
    }
    return &memory->transport;
}
