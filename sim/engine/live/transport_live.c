/* The live engine: many real requests at once, on the wall clock. */
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"
#include "common/times.h"
#include "mockserver/api/render.h"
#include "mockserver/mock.h"
#include "sim/engine/live/target.h"
#include "sim/engine/transport.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* libcurl's multi-socket interface on a poller: a turn costs what is active, not what is open. */
struct socket_watch {
    unsigned events;    /* that the poller has for it; 0 if it is not there */
    bool is_wanted;     /* by libcurl, now */
    bool is_connection; /* and not a resolver's, which is closed without our hearing of it */
};

struct sockets {
    CURLM *multi;
    int poller;
    int64_t timer_us;             /* monotonic; when libcurl wants a turn */
    struct socket_watch *watches; /* by socket */
    size_t capacity;
};

/* By default the cache shrinks just when most jobs are backing off. */
#define MOST_IDLE_CONNECTIONS 65536L

static struct socket_watch *watch_of(struct sockets *sockets, int socket) {
    sockets->watches = grow_array(sockets->watches, &sockets->capacity, (size_t)socket + 1,
                                  sizeof *sockets->watches);
    return &sockets->watches[socket];
}

static void stop_watching(struct sockets *sockets, int socket) {
    poller_remove(sockets->poller, socket);
    watch_of(sockets, socket)->events = 0;
}

/* libcurl drops a connection's socket after each request, and wants it again for the next. So that
 * stays in the poller until it is closed, or stirs unwanted. */
static int on_socket(CURL *curl, curl_socket_t socket, int wanted, void *argument, void *known) {
    (void)curl;
    (void)known;
    struct sockets *sockets = argument;
    struct socket_watch *watch = watch_of(sockets, socket);
    unsigned events =
        (wanted & CURL_POLL_IN ? POLLER_READ : 0U) | (wanted & CURL_POLL_OUT ? POLLER_WRITE : 0U);
    watch->is_wanted = events;
    if (!events && !watch->is_connection) {
        stop_watching(sockets, socket);
    } else if (events && events != watch->events) {
        (watch->events ? poller_change : poller_add)(sockets->poller, socket, events,
                                                     (union poller_tag){.descriptor = socket});
        watch->events = events;
    }
    return 0;
}

static int on_open(void *sockets, curl_socket_t socket, curlsocktype purpose) {
    (void)purpose;
    *watch_of(sockets, socket) = (struct socket_watch){.is_connection = true};
    return CURL_SOCKOPT_OK;
}

static int on_close(void *sockets, curl_socket_t socket) {
    poller_remove(((struct sockets *)sockets)->poller, socket);
    *watch_of(sockets, socket) = (struct socket_watch){0};
    return close(socket);
}

static int on_timer(CURLM *multi, long wait_ms, void *argument) {
    (void)multi;
    struct sockets *sockets = argument;
    sockets->timer_us = wait_ms < 0 ? NEVER_US : monotonic_now_us() + wait_ms * MILLISECOND_US;
    return 0;
}

/* The struct must stay where it is until it is closed. */
static void sockets_open(struct sockets *sockets) {
    transfer_start_library();
    *sockets = (struct sockets){curl_multi_init(), poller_open(), NEVER_US};
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETDATA, sockets);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERDATA, sockets);
    curl_multi_setopt(sockets->multi, CURLMOPT_MAXCONNECTS, MOST_IDLE_CONNECTIONS);
}

/* Waits for a socket, but not past `until_us` (monotonic), and lets libcurl work. */
static void sockets_turn(struct sockets *sockets, int64_t until_us) {
    int running;
    wait_readable(sockets->poller,
                  smaller(HOUR_US, smaller(until_us, sockets->timer_us) - monotonic_now_us()));
    if (sockets->timer_us <= monotonic_now_us()) {
        /* libcurl rounds its wait down, and says nothing new if it is woken too soon. */
        sockets->timer_us = monotonic_now_us() + MILLISECOND_US;
        curl_multi_socket_action(sockets->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    struct poller_event ready[64];
    int count = poller_take(sockets->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        if (!watch_of(sockets, ready[i].tag.descriptor)->is_wanted) {
            stop_watching(sockets, ready[i].tag.descriptor);
            continue;
        }
        curl_multi_socket_action(sockets->multi, ready[i].tag.descriptor,
                                 (ready[i].readable || ready[i].hung_up ? CURL_CSELECT_IN : 0) |
                                     (ready[i].writable ? CURL_CSELECT_OUT : 0),
                                 &running);
    }
}

#define STOP_CHECK_US (20 * MILLISECOND_US)

/* A libcurl handle and its connection, which carry one attempt after another. It must be freed
 * before the sockets are closed. */
struct flight {
    struct transfer transfer;
    CURLSH *connection_cache;
    struct attempt *attempt; /* its latest */
};

struct live_endpoint {
    struct mock *mock; /* our own, served by `thread`; NULL for a target */
    pthread_t thread;
    atomic_bool stopping;
    struct curl_slist *headers;
    struct pool flights;
};

struct live_transport {
    struct transport transport;
    const struct target *target; /* NULL: our own mocks */
    struct live_endpoint endpoints[MOST_ENDPOINTS];
    struct paced_clock clock;
    struct sockets sockets;
    struct text prompt;
};

static struct flight *take_flight(struct live_transport *live, struct live_endpoint *endpoint) {
    struct flight *flight = pool_take(&endpoint->flights);
    if (flight->transfer.curl) {
        return flight;
    }
    const struct target *target = live->target;
    const char *url = target ? target->url.data : http_server_url(mock_server(endpoint->mock));
    transfer_init(&flight->transfer, url, target ? target->ca_file : NULL);
    CURL *curl = flight->transfer.curl;
    curl_easy_setopt(curl, CURLOPT_PRIVATE, flight);
    flight->transfer.is_foreign = target;
    flight->transfer.is_exact = target && target->is_exact;
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_open);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, &live->sockets);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, &live->sockets);
    /* For each request libcurl searches its cache from the start, busy connections and all, which
     * is quadratic in the requests in flight. So each flight keeps its one connection to itself. */
    flight->connection_cache = curl_share_init();
    curl_share_setopt(flight->connection_cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    curl_easy_setopt(curl, CURLOPT_SHARE, flight->connection_cache);
    return flight;
}

/* Four characters a token, and unlike any other job's from the start, so that no cache helps. */
static const char *write_prompt(struct live_transport *live, const struct request *request) {
    static const char filler[] = " the and for you the and for you the and for you the and for you";
    struct text *prompt = &live->prompt;
    text_clear(prompt);
    text_add(prompt, "job-");
    text_add_integer(prompt, (int64_t)request->job);
    for (int64_t left; (left = 4 * request->input_tokens - (int64_t)prompt->length) > 0;) {
        text_add_bytes(prompt, filler, (size_t)smaller(left, sizeof filler - 1));
    }
    return prompt->data;
}

static void write_request(struct live_transport *live, struct flight *flight) {
    const struct request *request = &flight->attempt->request;
    const struct target *target = live->target;
    struct text *header = &flight->transfer.own_header;
    text_clear(header);
    if (!target) {
        text_add(header, VIRTUAL_REQUEST_HEADER ": ");
        virtual_request_write(0, request, header);
        transfer_write_body(&flight->transfer, request, "Hello");
    } else if (target->body_template.length) {
        target_fill_template(target, request, target->has_prompt ? write_prompt(live, request) : "",
                             &flight->transfer.request_body);
    } else {
        transfer_write_body(&flight->transfer, request, write_prompt(live, request));
    }
    if (target && target->loopback) { /* it may be `retrylab serve` */
        text_add(header, OUTPUT_TOKENS_HEADER ": ");
        text_add_integer(header, smaller(request->output_tokens, MOST_REPLY_TOKENS));
    }
    struct curl_slist *usual = live->endpoints[flight->attempt->endpoint].headers;
    transfer_prepare(&flight->transfer, request, usual);
}

static bool send_attempt(struct transport *transport, struct attempt *attempt,
                         struct error *error) {
    struct live_transport *live = (struct live_transport *)transport;
    struct flight *flight = take_flight(live, &live->endpoints[attempt->endpoint]);
    flight->attempt = attempt;
    attempt->handle = flight;
    write_request(live, flight);
    double timeout_ms = ceil((double)attempt->timeout_us / 1000 / live->clock.speed) + 1;
    curl_easy_setopt(flight->transfer.curl, CURLOPT_TIMEOUT_MS, (long)fmin(timeout_ms, INT32_MAX));
    CURLMcode result = curl_multi_add_handle(live->sockets.multi, flight->transfer.curl);
    return !result || fail(error, "libcurl: %s", curl_multi_strerror(result));
}

/* Removing a handle in mid-transfer closes its connection, which is how the server can tell. */
static void release_flight(struct live_transport *live, struct flight *flight) {
    curl_multi_remove_handle(live->sockets.multi, flight->transfer.curl);
    flight->attempt->handle = NULL;
    pool_give_back(&live->endpoints[flight->attempt->endpoint].flights, flight);
}

static void cancel_attempt(struct transport *transport, struct attempt *attempt) {
    if (attempt->handle) {
        release_flight((struct live_transport *)transport, attempt->handle);
    }
}

static bool has_first_byte(const struct attempt *attempt) {
    const struct flight *flight = attempt->handle;
    return !flight || flight->transfer.headers.pairs.length;
}

static int64_t now_us(struct transport *transport) {
    return paced_clock_now_us(&((struct live_transport *)transport)->clock);
}

/* Another process's faster clock began at a time that only its Date header tells. */
static int64_t client_unix_us(const struct live_transport *live, const struct headers *headers,
                              int64_t time_us) {
    int64_t unix_us = live->clock.epoch_unix_us + time_us;
    const char *date =
        live->target && live->clock.speed != 1 ? headers_find(headers, "date") : NULL;
    int64_t date_us;
    return date && http_date_parse(date, unix_us, &date_us) ? date_us : unix_us;
}

/* Our own lack of sockets must not pass for the server's failure. */
static bool check_own_resources(const struct live_transport *live, CURL *curl, CURLcode result,
                                struct error *error) {
    long cause = 0;
    if (result != CURLE_COULDNT_CONNECT && result != CURLE_COULDNT_RESOLVE_HOST) {
        return true;
    }
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    return (live->target && cause != EADDRNOTAVAIL && socket_can_open()) ||
           fail(error, "this machine ran out of sockets; lower --workers, or raise `ulimit -n`");
}

static void read_outcome(struct live_transport *live, struct flight *flight, CURLcode result,
                         int64_t time_us) {
    const struct headers *headers = &flight->transfer.headers;
    struct attempt *attempt = flight->attempt;
    struct outcome declared = {0};
    if (!live->target) {
        virtual_reply_read(headers_find(headers, VIRTUAL_REPLY_HEADER), &declared, &(bool){false});
    }
    attempt->outcome = (struct outcome){.delay_us = time_us - attempt->sent_us,
                                        .injected = declared.injected,
                                        .refused_by = live->target ? UNSET : declared.refused_by};
    transfer_read(&flight->transfer, result,
                  flight->transfer.framing && (live->target || attempt->request.stream),
                  client_unix_us(live, headers, time_us), &attempt->outcome.reply);
    if (live->target && result == CURLE_OK && attempt->outcome.reply.status == 200) {
        attempt->outcome.reply.ending =
            target_ending(live->target, &flight->transfer, attempt->outcome.reply.ending);
    }
}

static bool exchange(struct transport *transport, int64_t until_us,
                     void (*deliver)(struct attempt *), struct error *error) {
    struct live_transport *live = (struct live_transport *)transport;
    sockets_turn(&live->sockets, paced_clock_monotonic_us(&live->clock, until_us));
    int64_t time_us = now_us(transport);
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(live->sockets.multi, &left));) {
        CURL *curl = message->easy_handle;
        CURLcode result = message->data.result;
        struct flight *flight;
        curl_easy_getinfo(curl, CURLINFO_PRIVATE, (char **)&flight);
        if (!check_own_resources(live, curl, result, error)) {
            return false;
        }
        read_outcome(live, flight, result, time_us);
        deliver(flight->attempt);
        release_flight(live, flight);
    }
    return true;
}

static void *serve(void *argument) {
    struct live_endpoint *endpoint = argument;
    struct http_server *server = mock_server(endpoint->mock);
    while (!endpoint->stopping && !interrupted()) {
        wait_readable(http_server_descriptor(server),
                      smaller(STOP_CHECK_US, http_server_wait_us(server)));
        http_server_run(server);
    }
    return NULL;
}

/* The provider shares the client's `clock`. */
static bool start_mock(struct live_endpoint *endpoint, const struct server_config *config,
                       uint64_t seed, const struct paced_clock *clock, struct error *error) {
    struct mock_options options = {.mode = MOCK_LIVE, .clock = clock, .seed = seed};
    endpoint->mock = mock_start(config, &options, error);
    if (!endpoint->mock) {
        return false;
    }
    if (pthread_create(&endpoint->thread, NULL, serve, endpoint) != 0) {
        mock_free(endpoint->mock);
        endpoint->mock = NULL;
    }
    return endpoint->mock || fail(error, "cannot start a thread for the mock");
}

static void close_transport(struct transport *transport) {
    struct live_transport *live = (struct live_transport *)transport;
    for (struct live_endpoint *at = live->endpoints; at < live->endpoints + MOST_ENDPOINTS; at++) {
        for (size_t i = 0; i < at->flights.count; i++) {
            struct flight *flight = pool_at(&at->flights, i);
            transfer_free(&flight->transfer);
            curl_share_cleanup(flight->connection_cache);
        }
        pool_free(&at->flights);
        if (at->mock) {
            at->stopping = true;
            pthread_join(at->thread, NULL);
            mock_free(at->mock);
        }
        curl_slist_free_all(at->headers);
    }
    curl_multi_cleanup(live->sockets.multi);
    close(live->sockets.poller);
    free(live->sockets.watches);
    text_free(&live->prompt);
    free(live);
}

struct transport *live_transport_open(struct servers servers, uint64_t seed, double speed,
                                      const struct target *target, struct error *error) {
    struct live_transport *live = allocate(1, sizeof *live);
    live->transport = (struct transport){.send = send_attempt,
                                         .cancel = cancel_attempt,
                                         .close = close_transport,
                                         .now_us = now_us,
                                         .has_first_byte = has_first_byte,
                                         .exchange = exchange};
    live->target = target;
    socket_raise_limit();
    sockets_open(&live->sockets);
    live->clock = paced_clock_start(speed);
    for (size_t i = 0; i < servers.count; i++) {
        struct live_endpoint *endpoint = &live->endpoints[i];
        endpoint->flights.item_bytes = sizeof(struct flight);
        endpoint->headers =
            transfer_base_headers(servers.of[i]->dialect, target ? &target->headers : NULL);
        if (!target &&
            !start_mock(endpoint, servers.of[i], endpoint_seed(seed, i), &live->clock, error)) {
            close_transport(&live->transport);
            return NULL;
        }
    }
    return &live->transport;
}
