#include "common/memory.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>

static void handle(void *context, struct http_exchange *exchange) {
    struct mock *mock = context;
    if (mock->options.starts_at_first_request && !mock->stats.requests) {
        mock_reset(mock);
    }
    if (mock->options.fill_scenario && starts_with(exchange->path, CONTROL_PREFIX)) {
        control_request(mock, exchange);
    } else {
        answer_request(mock, exchange);
    }
}

static void note_close(void *context, int port) {
    const struct mock *mock = context;
    if (mock->options.observer && mock->options.observer->watches_connections) {
        observer_close(mock->options.observer, port, paced_clock_now_us(&mock->clock));
    }
}

/* Under virtual time the engine moves the queue. */
static int64_t move_queue(void *context) {
    struct mock *mock = context;
    struct service *service = &mock->provider.service;
    if (!server_has_queue(mock->config) || mock->options.mode == MOCK_VIRTUAL) {
        return NEVER_US;
    }
    service_advance(service, paced_clock_now_us(&mock->clock));
    stats_note_queue(&mock->stats, service->waiting);
    return service->waiting ? paced_clock_monotonic_us(&mock->clock, service_next_start_us(service))
                            : NEVER_US;
}

static void begin(struct mock *mock, int64_t epoch_unix_us) {
    mock->clock = paced_clock_start(mock->options.speed > 0 ? mock->options.speed : 1);
    mock->clock.epoch_unix_us = epoch_unix_us;
    mock->now_us = 0;
    mock->stats = (struct stats){0};
    mock->journal.added = 0;
    provider_init(&mock->provider, mock->config, mock->options.seed, epoch_unix_us);
    mock->provider.service.on_start = answer_start;
    /* Only `serve` has a control API. A run or a check keeps to the limiter that it reports. */
    mock->provider.path_decides = mock->options.fill_scenario != NULL;
}

static void forget(struct mock *mock) {
    keys_free(&mock->keys, mock->config);
    provider_free(&mock->provider);
    reply_queue_free(&mock->queue);
    free(mock->hinted_calls);
    mock->hinted_calls = NULL;
}

void sent_scenario_free(struct sent_scenario *sent) {
    if (sent) {
        fields_free(&server_shape, &sent->config);
        cJSON_Delete(sent->server);
        cJSON_Delete(sent->whole);
        free(sent);
    }
}

void mock_reset(struct mock *mock) {
    struct mock *first = mock->first;
    /* The date goes on from where it was, which under a faster clock is not today's. */
    int64_t epoch_unix_us = first->clock.epoch_unix_us + paced_clock_now_us(&first->clock);
    for (mock = first; mock; mock = mock->next) {
        forget(mock);
        if (mock->replacement) {
            sent_scenario_free(mock->sent);
            mock->sent = mock->replacement;
            mock->replacement = NULL;
            mock->config = &mock->sent->config;
        }
        mock->resets++;
        begin(mock, epoch_unix_us);
        mock->clock = first->clock;
    }
}

void mock_recast(struct mock *mock, const struct server_config *config,
                 const struct mock_options *options) {
    forget(mock);
    mock->config = config;
    mock->options = *options;
    mock->resets++;
    begin(mock, unix_now_us());
}

struct mock *mock_start(const struct server_config *config, const struct mock_options *options,
                        struct error *error) {
    struct mock *mock = allocate(1, sizeof *mock);
    mock->first = mock;
    mock->config = config;
    mock->options = *options;
    struct http_handler handler = {
        mock,       sizeof(struct api_answer), handle, answer_continue, answer_finish, note_close,
        move_queue, options->intercepts};
    mock->server = http_server_start(options->host ? options->host : "127.0.0.1", options->port,
                                     &handler, error);
    if (!mock->server ||
        (options->journal_path && !journal_open(&mock->journal, options->journal_path, error))) {
        mock_free(mock);
        return NULL;
    }
    begin(mock, options->mode == MOCK_VIRTUAL ? VIRTUAL_EPOCH_UNIX_US
                : options->clock              ? options->clock->epoch_unix_us
                                              : unix_now_us());
    mock->clock = options->clock ? *options->clock : mock->clock;
    return mock;
}

struct mock *mock_start_beside(struct mock *first, const struct server_config *config,
                               const struct mock_options *options, struct error *error) {
    struct mock_options own = *options;
    own.clock = &first->clock;
    own.journal_path = NULL;
    struct mock *last = first;
    while (last->next) {
        last = last->next;
    }
    last->next = mock_start(config, &own, error);
    if (last->next) {
        last->next->first = first;
    }
    return last->next;
}

struct http_server *mock_server(const struct mock *mock) {
    return mock->server;
}

struct paced_clock mock_clock(const struct mock *mock) {
    return mock->clock;
}

bool mock_flush_journal(struct mock *mock, struct error *error) {
    return journal_flush(&mock->first->journal, error);
}

int64_t mock_admits_at_us(struct mock *mock, const struct request *request, int64_t now_us) {
    struct key *key = keys_find(&mock->keys, mock->config, NULL);
    return provider_admits_at_us(&mock->provider, &key->account, request, now_us);
}

struct service *mock_service(struct mock *mock) {
    return &mock->provider.service;
}

struct ticket *mock_last_ticket(const struct mock *mock) {
    return mock->last_ticket;
}

void mock_stop(struct mock *mock) {
    if (mock->server) {
        http_server_stop(mock->server);
    }
    mock->server = NULL;
}

const struct stats *mock_stats(const struct mock *mock) {
    return &mock->stats;
}

void mock_free(struct mock *mock) {
    mock_stop(mock);
    forget(mock);
    sent_scenario_free(mock->sent);
    journal_free(&mock->journal);
    free(mock);
}
