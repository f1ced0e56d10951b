#include "mockserver/http/exchanges.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"
#include "mockserver/http/proxy.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STREAM_BLOCK_BYTES = 4096,
    PAUSE_US_PER_SUSPENDED = 1, /* see exchanges_resume */
    SMALL_BODY_BYTES = 8192,    /* always has room, and its buffer is kept for the next exchange */
};
#define MOST_BUFFERED_BYTES (256 * MIB)

/* Slots are reused but never freed while the server runs, so a stale timer can point to one. */
struct slot {
    struct http_exchange exchange; /* first, so that each can be cast to the other */
    struct exchanges *exchanges;
    struct MHD_Connection *connection;
    struct slot *next_free;
    struct slot *next_made;
    uint64_t timer;        /* the order of its entry in `timers`, or 0 */
    uint64_t name_lengths; /* a bit for that of each request header, as most lookups find none */
    size_t sent_bytes;
    size_t held_bytes; /* of the reply, counted in `reply_bytes` */
    bool handled;
    bool suspended;
    bool abandoned;
    bool was_reset;
};

struct peer {
    bool has_left;
    struct slot *waiter; /* if not NULL, it is resumed when the peer leaves */
};

static int socket_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct peer *peer_of(const struct slot *slot) {
    return &slot->exchanges->peers[socket_of(slot->connection)];
}

static bool suspend_unless_due(struct slot *slot) {
    struct exchanges *exchanges = slot->exchanges;
    int64_t due_us = slot->exchange.due_us;
    if (due_us == 0 || due_us <= monotonic_now_us()) {
        return false;
    }
    peer_of(slot)->waiter = slot;
    slot->abandoned = peer_of(slot)->has_left;
    due_us = slot->abandoned ? 0 : due_us;
    slot->timer = due_us < NEVER_US ? heap_push(&exchanges->timers, due_us, slot) : 0;
    slot->suspended = true;
    exchanges->suspended++;
    MHD_suspend_connection(slot->connection);
    return true;
}

static void resume(struct slot *slot) {
    peer_of(slot)->waiter = NULL;
    slot->timer = 0;
    slot->suspended = false;
    slot->exchanges->suspended--;
    MHD_resume_connection(slot->connection);
}

static void reset(struct slot *slot) {
    slot->was_reset = true;
    socket_reset(socket_of(slot->connection));
}

static ssize_t read_stream(void *argument, uint64_t position, char *buffer, size_t room) {
    (void)position;
    struct slot *slot = argument;
    struct http_exchange *exchange = &slot->exchange;
    const struct http_handler *handler = &slot->exchanges->handler;
    while (slot->sent_bytes == exchange->body.length) {
        if (slot->abandoned || slot->exchanges->stopping) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        if (suspend_unless_due(slot)) {
            return 0;
        }
        text_clear(&exchange->body);
        slot->sent_bytes = 0;
        enum stream_state state = handler->continue_stream(handler->context, exchange);
        if (state == STREAM_END) {
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        if (state == STREAM_RESET) {
            reset(slot);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t count = (size_t)smaller(exchange->body.length - slot->sent_bytes, room);
    memcpy(buffer, exchange->body.data + slot->sent_bytes, count);
    slot->sent_bytes += count;
    return (ssize_t)count;
}

static enum MHD_Result send_reply(struct slot *slot) {
    struct http_exchange *exchange = &slot->exchange;
    if (slot->abandoned || slot->exchanges->stopping) {
        return MHD_NO;
    }
    if (suspend_unless_due(slot)) {
        return MHD_YES;
    }
    if (exchange->status == 0) {
        reset(slot);
        return MHD_NO;
    }
    struct MHD_Response *response =
        exchange->streamed
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                slot, NULL)
            : MHD_create_response_from_buffer(exchange->body.length, exchange->body.data,
                                              MHD_RESPMEM_PERSISTENT);
    for (struct header header = {0}; headers_next(&exchange->headers, &header);) {
        MHD_add_response_header(response, header.name, header.value);
    }
    enum MHD_Result queued =
        MHD_queue_response(slot->connection, (unsigned)exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void recycle(struct text *text) {
    if (text->capacity > SMALL_BODY_BYTES) {
        text_free(text);
    }
    text_clear(text);
}

static void drop_request_body(struct slot *slot) {
    slot->exchanges->request_bytes -= slot->exchange.request_body.length;
    recycle(&slot->exchange.request_body);
}

static void collect_body(struct slot *slot, const char *bytes, size_t count) {
    struct http_exchange *exchange = &slot->exchange;
    size_t length = exchange->request_body.length + count;
    if (exchange->body_state != BODY_WHOLE) {
        return;
    }
    if (length > MOST_BODY_BYTES ||
        (length > SMALL_BODY_BYTES && slot->exchanges->request_bytes > MOST_BUFFERED_BYTES)) {
        exchange->body_state = length > MOST_BODY_BYTES ? BODY_TOO_LARGE : BODY_NO_ROOM;
        drop_request_body(slot);
        return;
    }
    text_add_bytes(&exchange->request_body, bytes, count);
    slot->exchanges->request_bytes += count;
}

static uint64_t length_bit(size_t length) {
    return UINT64_C(1) << length % 64;
}

static enum MHD_Result note_header(void *lengths, enum MHD_ValueKind kind, const char *name,
                                   size_t name_length, const char *value, size_t value_length) {
    (void)kind, (void)name, (void)value, (void)value_length;
    *(uint64_t *)lengths |= length_bit(name_length);
    return MHD_YES;
}

static struct slot *take_slot(struct exchanges *exchanges, struct MHD_Connection *connection) {
    struct slot *slot = exchanges->free_slots;
    if (slot) {
        exchanges->free_slots = slot->next_free;
    } else {
        slot = allocate(1, sizeof *slot);
        slot->exchange.state = allocate(1, exchanges->handler.state_size);
        slot->next_made = exchanges->made_slots;
        exchanges->made_slots = slot;
    }
    struct http_exchange kept = {.request_body = slot->exchange.request_body,
                                 .headers = slot->exchange.headers,
                                 .body = slot->exchange.body,
                                 .state = slot->exchange.state};
    memset(kept.state, 0, exchanges->handler.state_size);
    *slot = (struct slot){.exchange = kept,
                          .exchanges = exchanges,
                          .connection = connection,
                          .next_made = slot->next_made};
    MHD_get_connection_values_n(connection, MHD_HEADER_KIND, note_header, &slot->name_lengths);
    return slot;
}

/* A body a little too large is read and dropped, since a client that is still sending would miss
 * the reply. One far too large, or not yet sent, is refused at once. */
static bool refuses_unread(struct http_exchange *exchange) {
    const char *declared = http_request_header(exchange, "Content-Length");
    unsigned long long bytes = declared ? strtoull(declared, NULL, 10) : 0;
    if (bytes <= MOST_BODY_BYTES) {
        return false;
    }
    exchange->body_state = BODY_TOO_LARGE;
    return bytes > 8 * MOST_BODY_BYTES || http_request_header(exchange, "Expect");
}

enum MHD_Result exchanges_on_request(void *argument, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *upload, size_t *upload_bytes,
                                     void **slot_pointer) {
    (void)version;
    struct exchanges *exchanges = argument;
    struct slot *slot = *slot_pointer;
    if (!slot) {
        *slot_pointer = slot = take_slot(exchanges, connection);
        if (!refuses_unread(&slot->exchange)) {
            return MHD_YES; /* a reply now would close the connection */
        }
    } else if (*upload_bytes) {
        collect_body(slot, upload, *upload_bytes);
        *upload_bytes = 0;
        return MHD_YES;
    }
    if (!slot->handled && !exchanges->stopping) {
        slot->handled = true;
        slot->exchange.method = method;
        slot->exchange.path = proxy_path_of(path);
        if (exchanges->request_bytes + exchanges->reply_bytes >
            2 * MOST_BUFFERED_BYTES) { /* replies that nobody reads */
            slot->exchange.body_state = BODY_NO_ROOM;
        }
        exchanges->handler.handle(exchanges->handler.context, &slot->exchange);
        slot->held_bytes = slot->exchange.body.length;
        exchanges->reply_bytes += slot->held_bytes;
        drop_request_body(slot);
    }
    return send_reply(slot);
}

void exchanges_on_completed(void *argument, struct MHD_Connection *connection, void **slot_pointer,
                            enum MHD_RequestTerminationCode code) {
    struct exchanges *exchanges = argument;
    struct slot *slot = *slot_pointer;
    if (!slot) {
        return;
    }
    if (slot->handled) {
        exchanges->handler.finish(exchanges->handler.context, &slot->exchange,
                                  slot->was_reset || code == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    }
    /* The library frees a stream that broke on resuming only after every older connection has
     * stirred. With a timeout of its own, it is looked at on each run. */
    if (slot->exchange.streamed && code != MHD_REQUEST_TERMINATED_COMPLETED_OK) {
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
        exchanges->run_again = true;
    }
    drop_request_body(slot);
    exchanges->reply_bytes -= slot->held_bytes;
    recycle(&slot->exchange.body);
    recycle(&slot->exchange.headers.pairs);
    slot->next_free = exchanges->free_slots;
    exchanges->free_slots = slot;
    *slot_pointer = NULL;
}

/* Both families keep the port in the same place. */
static int connection_port(struct MHD_Connection *connection) {
    const void *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

/* At the connection limit, accepting restarts only on the run after a close. */
void exchanges_on_connection(void *argument, struct MHD_Connection *connection, void **context,
                             enum MHD_ConnectionNotificationCode code) {
    (void)context;
    struct exchanges *exchanges = argument;
    int socket = socket_of(connection);
    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        poller_remove(exchanges->poller, socket);
        exchanges->leavers -= exchanges->peers[socket].has_left;
        exchanges->peers[socket] = (struct peer){0};
        exchanges->handler.closed(exchanges->handler.context, connection_port(connection));
        exchanges->run_again = true;
        return;
    }
    exchanges->peers = grow_array(exchanges->peers, &exchanges->peer_capacity, (size_t)socket + 1,
                                  sizeof *exchanges->peers);
    poller_add(exchanges->poller, socket, POLLER_HANG_UP | POLLER_EDGE,
               (union poller_tag){.descriptor = socket});
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (tls) {
        gnutls_credentials_set(tls->tls_session, GNUTLS_CRD_CERTIFICATE,
                               proxy_credentials(exchanges->proxy, socket));
    }
}

static void resume_leavers(struct exchanges *exchanges) {
    struct poller_event ready[POLLER_MOST_TAKEN];
    int count = poller_take(exchanges->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        struct peer *peer = &exchanges->peers[ready[i].tag.descriptor];
        if (ready[i].hung_up && !peer->has_left) {
            peer->has_left = true;
            exchanges->leavers++;
            if (peer->waiter) {
                peer->waiter->abandoned = true;
                resume(peer->waiter);
            }
        }
    }
}

/* After any resume the library walks every suspended connection, so the more there are, the more
 * timers are gathered into one batch: 10 ms of them at 10,000 connections, 0.1 ms at 100. */
void exchanges_resume(struct exchanges *exchanges) {
    resume_leavers(exchanges);
    int64_t now_us = exchanges->timers.count ? monotonic_now_us() : 0;
    if (now_us < exchanges->timers_paused_until_us) {
        return;
    }
    while (exchanges->timers.count && heap_first(&exchanges->timers)->key <= now_us) {
        struct heap_entry timer = heap_pop(&exchanges->timers);
        struct slot *slot = timer.item;
        if (slot->timer == timer.order) {
            resume(slot);
            exchanges->timers_paused_until_us =
                now_us + (int64_t)exchanges->suspended * PAUSE_US_PER_SUSPENDED;
        }
    }
}

void exchanges_stop(struct exchanges *exchanges) {
    exchanges->stopping = true;
    for (struct slot *slot = exchanges->made_slots; slot; slot = slot->next_made) {
        if (slot->suspended) {
            resume(slot);
        }
    }
}

void exchanges_free(struct exchanges *exchanges) {
    for (struct slot *slot = exchanges->made_slots, *next; slot; slot = next) {
        next = slot->next_made;
        text_free(&slot->exchange.request_body);
        text_free(&slot->exchange.headers.pairs);
        text_free(&slot->exchange.body);
        free(slot->exchange.state);
        free(slot);
    }
    heap_free(&exchanges->timers);
    close(exchanges->poller);
    free(exchanges->peers);
}

void http_exchange_wake(struct http_exchange *exchange) {
    struct slot *slot = (struct slot *)exchange;
    if (slot->suspended && !slot->abandoned) {
        slot->timer = heap_push(&slot->exchanges->timers, exchange->due_us, slot);
    }
}

const char *http_request_header(const struct http_exchange *exchange, const char *name) {
    const struct slot *slot = (const struct slot *)exchange;
    const char *value = NULL;
    if (slot->name_lengths & length_bit(strlen(name))) {
        MHD_lookup_connection_value_n(slot->connection, MHD_HEADER_KIND, name, strlen(name), &value,
                                      NULL);
    }
    return value;
}

int http_client_port(const struct http_exchange *exchange) {
    return connection_port(((const struct slot *)exchange)->connection);
}

void exchanges_sweep(struct exchanges *exchanges) {
    if (!exchanges->leavers || monotonic_now_us() < exchanges->next_sweep_us) {
        return;
    }
    exchanges->next_sweep_us = monotonic_now_us() + LEAVERS_SWEEP_US;
    for (size_t socket = 0; socket < exchanges->peer_capacity; socket++) {
        if (exchanges->peers[socket].has_left) {
            /* On Linux unread bytes stay, and a reply can still go out. */
            shutdown((int)socket, SHUT_RD);
        }
    }
}
