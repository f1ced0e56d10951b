/* The control API: what a test uses to steer the mock and to read what its client did. */
#include "common/memory.h"
#include "common/platform/descriptors.h"
#include "common/version.h"
#include "mockserver/mock_state.h"

#include <gnutls/gnutls.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define MOST_CONTROL_BYTES (4 * MIB)

/* The queue of replies. */

enum { MOST_QUEUED = 10000 };
#define MOST_QUEUED_BYTES (4 * MIB)

struct queued_reply *queued_reply_read(const cJSON *json, struct error *error) {
    cJSON *holder = cJSON_CreateArray();
    cJSON *object = cJSON_Duplicate(json, true);
    cJSON_AddItemToArray(holder, object);
    fields_expand(&scripted_reply_shape, holder, &object);
    struct queued_reply *reply = allocate(1, sizeof *reply);
    reply->json = fields_read(&scripted_reply_shape, object, &reply->fault, error);
    cJSON_Delete(holder);
    if (!reply->json) {
        free(reply);
        return NULL;
    }
    char *printed = cJSON_PrintUnformatted(json);
    reply->bytes = strlen(printed);
    cJSON_free(printed);
    return reply;
}

void queued_reply_free(struct queued_reply *reply) {
    for (struct queued_reply *next; reply; reply = next) {
        next = reply->next;
        cJSON_Delete(reply->json);
        free(reply);
    }
}

static bool count_in(struct reply_queue *queue, const struct queued_reply *reply,
                     struct error *error) {
    queue->bytes += reply->bytes;
    queue->scripted += reply->fault.times;
    return (++queue->count <= MOST_QUEUED && queue->bytes <= MOST_QUEUED_BYTES) ||
           fail(error, "the queue is limited to %d replies and 4 MiB", MOST_QUEUED);
}

/* Adds a list of replies, or one; all or none. */
static bool reply_queue_add(struct reply_queue *queue, const cJSON *replies, struct error *error) {
    struct reply_queue grown = *queue;
    struct queued_reply **end = queue->first ? &queue->last->next : &grown.first;
    struct queued_reply **link = end;
    bool is_list = cJSON_IsArray(replies);
    for (const cJSON *item = is_list ? replies->child : replies; item;
         item = is_list ? item->next : NULL) {
        grown.last = *link = queued_reply_read(item, error);
        if (!(*link ? count_in(&grown, *link, error)
                    : fail_at(error, "reply %zu", grown.count - queue->count))) {
            queued_reply_free(*end);
            *end = NULL;
            return false;
        }
        link = &(*link)->next;
    }
    *queue = grown;
    return true;
}

const struct fault *reply_queue_take(struct reply_queue *queue, struct provider *provider,
                                     const struct request *request, int64_t now_us) {
    struct queued_reply *reply = queue->first;
    if (!reply || provider_held(provider, now_us) || !fault_can_strike(&reply->fault, request)) {
        return NULL;
    }
    queue->scripted--;
    if (--reply->fault.times == 0) {
        provider->held = NULL; /* its time is over, and it may be the one freed here */
        queued_reply_free(queue->spent);
        queue->spent = reply;
        queue->first = reply->next;
        reply->next = NULL;
        queue->count--;
        queue->bytes -= reply->bytes;
    }
    return &reply->fault;
}

void reply_queue_free(struct reply_queue *queue) {
    queued_reply_free(queue->first);
    queued_reply_free(queue->spent);
    *queue = (struct reply_queue){0};
}

/* Who may use the control API. A web page can make a browser send requests to loopback, and can
 * rebind its own name to it, so neither the address nor the port is protection enough. */

static bool is_loopback_name(const char *host) {
    char name[64];
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    snprintf(name, sizeof name, "%.*s", (int)length, host);
    return is_loopback_host(name);
}

static bool is_cross_origin(const struct control_claim *claim) {
    if (claim->fetch_site && strcmp(claim->fetch_site, "none") != 0 &&
        strcmp(claim->fetch_site, "same-origin") != 0) {
        return true;
    }
    return claim->origin && !(claim->host && starts_with(claim->origin, "http://") &&
                              strcasecmp(claim->origin + strlen("http://"), claim->host) == 0);
}

/* Takes as long however much of the token is right. */
static bool bears_token(const char *authorization, const char *token) {
    size_t prefix = strlen("Bearer ");
    return authorization && strncasecmp(authorization, "Bearer ", prefix) == 0 &&
           strlen(authorization) == prefix + strlen(token) &&
           gnutls_memcmp(token, authorization + prefix, strlen(token)) == 0;
}

int control_refusal(const struct control_claim *claim, bool on_loopback, const char *token,
                    const char **why) {
    if (is_cross_origin(claim)) {
        *why = "The control API refuses cross-origin browser requests.";
        return 403;
    }
    if (on_loopback && claim->host && !is_loopback_name(claim->host)) {
        *why = "The control API answers only to the Host localhost or a loopback address.";
        return 403;
    }
    if (token ? !bears_token(claim->authorization, token) : !on_loopback) {
        *why = "The control API needs \"Authorization: Bearer TOKEN\", with the token that serve "
               "was given in RETRYLAB_CONTROL_TOKEN.";
        return 401;
    }
    return 0;
}

/* The routes. One that fails sets `error` and writes no reply. */
struct control_call {
    struct mock *mock;
    const cJSON *body;
    struct text *reply;
    struct error error;
};

static void get_health(struct control_call *call) {
    text_add(call->reply, "{\"ok\":true,\"version\":\"" RETRYLAB_VERSION "\"}\n");
}

static void get_stats(struct control_call *call) {
    stats_write_json(&call->mock->stats, call->reply);
}

static void get_metrics(struct control_call *call) {
    stats_write_metrics(&call->mock->stats, call->reply);
}

static void get_journal(struct control_call *call) {
    journal_write(&call->mock->first->journal, call->reply);
}

static void get_scenario(struct control_call *call) {
    const struct mock *mock = call->mock;
    json_print(call->reply, mock->sent ? mock->sent->whole : mock->options.scenario);
}

static void post_reset(struct control_call *call) {
    mock_reset(call->mock);
    text_add(call->reply, "{\"ok\":true}\n");
}

/* Each endpoint has a port, which was opened at the start. */
static bool keeps_endpoints(const struct mock *first, const cJSON *endpoints, struct error *error) {
    const cJSON *endpoint = cJSON_IsArray(endpoints) ? endpoints->child : NULL;
    const struct mock *mock = first->options.endpoint ? first : NULL;
    while (mock && endpoint && json_is(endpoint, "name", mock->options.endpoint)) {
        mock = mock->next;
        endpoint = endpoint->next;
    }
    return (!mock && !endpoint) ||
           fail(error,
                "endpoints: each has its own port, so a scenario sent here needs %s. For "
                "others, start `serve` again",
                first->options.endpoint ? "the names that `serve` began with, in their order"
                                        : "one `server`, as `serve` began with");
}

/* As it was sent: the filled copy no longer tells whether the window is left to the path. */
static bool read_replacement(struct mock *mock, const cJSON *whole, const cJSON *server,
                             struct error *error) {
    struct sent_scenario *sent = mock->replacement = allocate(1, sizeof *sent);
    sent->whole = cJSON_Duplicate(whole, true);
    sent->server =
        fields_read(&server_shape, cJSON_IsObject(server) ? server : &(cJSON){.type = cJSON_Object},
                    &sent->config, error);
    return sent->server;
}

static void put_scenario(struct control_call *call) {
    struct mock *first = call->mock->first;
    const cJSON *endpoints = json_get(call->body, "endpoints");
    cJSON *whole = first->options.fill_scenario(call->body, &call->error);
    bool valid = whole && keeps_endpoints(first, endpoints, &call->error);
    int index = 0;
    for (struct mock *mock = first; valid && mock; mock = mock->next) {
        const cJSON *owner =
            first->options.endpoint ? cJSON_GetArrayItem(endpoints, index++) : call->body;
        valid = read_replacement(mock, whole, json_get(owner, "server"), &call->error);
    }
    cJSON_Delete(whole);
    for (struct mock *mock = first; !valid && mock; mock = mock->next) {
        sent_scenario_free(mock->replacement);
        mock->replacement = NULL;
    }
    if (valid) {
        mock_reset(first);
        get_scenario(call);
    }
}

static void post_script(struct control_call *call) {
    if (reply_queue_add(&call->mock->queue, call->body, &call->error)) {
        text_printf(call->reply, "{\"queued\":%zu}\n", call->mock->queue.count);
    }
}

static const struct control_route {
    const char *method;
    const char *name;
    void (*carry_out)(struct control_call *call);
    bool has_body;
} routes[] = {
    {"GET", "health", get_health, false},     {"GET", "stats", get_stats, false},
    {"GET", "metrics", get_metrics, false},   {"GET", "journal", get_journal, false},
    {"GET", "scenario", get_scenario, false}, {"PUT", "scenario", put_scenario, true},
    {"POST", "scenario", put_scenario, true}, {"POST", "script", post_script, true},
    {"POST", "reset", post_reset, false},
};

static int follow(const struct control_route *route, const struct http_exchange *exchange,
                  struct control_call *call) {
    const struct text *text = &exchange->request_body;
    if (route->has_body &&
        (exchange->body_state != BODY_WHOLE || text->length > MOST_CONTROL_BYTES)) {
        error_set(&call->error, "The body is over the limit of 4 MiB.");
        return 413;
    }
    cJSON *body =
        route->has_body ? json_parse(text_string(text), text->length, &call->error) : NULL;
    call->body = body;
    if (body || !route->has_body) {
        route->carry_out(call);
    }
    cJSON_Delete(body);
    return call->reply->length ? 200 : 400;
}

static int dispatch(const struct http_exchange *exchange, struct control_call *call) {
    struct control_claim claim = {http_request_header(exchange, "Host"),
                                  http_request_header(exchange, "Origin"),
                                  http_request_header(exchange, "Sec-Fetch-Site"),
                                  http_request_header(exchange, "Authorization")};
    const char *why;
    int refusal = control_refusal(&claim, http_server_is_loopback(call->mock->server),
                                  call->mock->options.control_token, &why);
    if (refusal) {
        error_set(&call->error, "%s", why);
        return refusal;
    }
    const char *name = exchange->path + strlen(CONTROL_PREFIX);
    int status = 404;
    struct error known = {"The control API has"};
    for (const struct control_route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (strcmp(route->name, name) == 0 && strcmp(route->method, exchange->method) == 0) {
            return follow(route, exchange, call);
        }
        status = strcmp(route->name, name) == 0 ? 405 : status;
        error_set(&known, "%s%s %s " CONTROL_PREFIX "%s", known.message, route == routes ? "" : ",",
                  route->method, route->name);
    }
    call->error = known;
    return status;
}

void control_request(struct mock *mock, struct http_exchange *exchange) {
    mock->stats.scripted = mock->queue.scripted + provider_scripted(&mock->provider);
    struct control_call call = {.mock = mock, .reply = &exchange->body};
    exchange->status = dispatch(exchange, &call);
    if (exchange->status != 200) {
        put_string(call.reply, "{\"error\":", call.error.message);
        text_add(call.reply, "}\n");
    }
    bool is_json = *text_string(call.reply) == '{';
    headers_add(&exchange->headers, "Content-Type",
                is_json ? "application/json" : "text/plain; version=0.0.4; charset=utf-8");
}
