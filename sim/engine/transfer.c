#include "sim/engine/transfer.h"

#include "mockserver/dialects/routing.h"

#include <pthread.h>
#include <string.h>
#include <strings.h>

/* Of a reply's headers, and of its body: room for any error, and little for each call in flight. */
enum { MOST_KEPT_BYTES = 65536 };

static const struct framing *framing_of(const struct headers *headers) {
    const char *type = headers_find(headers, "content-type");
    bool is_stream = type && strcasestr(type, "stream");
    for (const struct dialect *const *dialect = dialects; is_stream && *dialect; dialect++) {
        const char *framed = (*dialect)->framing->content_type;
        if (!strncasecmp(type, framed, strcspn(framed, ";"))) {
            return (*dialect)->framing;
        }
    }
    return NULL;
}

static size_t on_header(char *line, size_t size, size_t count, void *argument) {
    struct transfer *transfer = argument;
    if (transfer->headers.pairs.length < MOST_KEPT_BYTES) {
        headers_add_line(&transfer->headers, line, size * count);
    }
    if (*line == '\r' || *line == '\n') {
        transfer->framing = framing_of(&transfer->headers);
    }
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *argument) {
    struct transfer *transfer = argument;
    if (transfer->body.length < MOST_KEPT_BYTES) {
        text_add_bytes(&transfer->body, bytes, size * count);
    }
    if (transfer->framing) {
        transfer->framing->feed(&transfer->events, bytes, size * count);
    }
    return size * count;
}

/* When a reused connection dies, libcurl sends again unasked. One attempt is one request. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature */
static int forbid_resend(void *argument, char *server_ip, char *local_ip, int server_port,
                         int local_port) {
    (void)server_ip;
    (void)local_ip;
    (void)server_port;
    (void)local_port;
    struct transfer *transfer = argument;
    return transfer->sends++ ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static void start_libcurl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void transfer_start_library(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);
}

/* libcurl would parse it afresh for each request. */
static void aim(struct transfer *transfer) {
    if (strcmp(transfer->url.data, text_string(&transfer->parsed_url)) != 0) {
        text_clear(&transfer->parsed_url);
        text_add(&transfer->parsed_url, transfer->url.data);
        curl_url_set(transfer->parts, CURLUPART_URL, transfer->url.data, 0);
    }
}

void transfer_init(struct transfer *transfer, const char *url, const char *ca_file) {
    transfer_start_library();
    CURL *curl = curl_easy_init();
    *transfer = (struct transfer){.curl = curl, .parts = curl_url(), .base_length = strlen(url)};
    text_add(&transfer->url, url);
    aim(transfer);
    curl_easy_setopt(curl, CURLOPT_CURLU, transfer->parts);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* proxy variables would capture even loopback */
    if (ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    }
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, forbid_resend);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
}

void transfer_free(struct transfer *transfer) {
    curl_easy_cleanup(transfer->curl);
    curl_url_cleanup(transfer->parts);
    text_free(&transfer->url);
    text_free(&transfer->parsed_url);
    text_free(&transfer->request_body);
    text_free(&transfer->own_header);
    text_free(&transfer->headers.pairs);
    text_free(&transfer->body);
    text_free(&transfer->events.pending);
}

void transfer_prepare(struct transfer *transfer, const struct request *request,
                      struct curl_slist *usual) {
    if (!transfer->is_exact) {
        transfer->url.length = transfer->base_length;
        routing_write_path(request, &transfer->url);
        aim(transfer);
    }
    transfer->dialect = request->dialect;
    transfer->sends = 0;
    transfer->framing = NULL;
    text_clear(&transfer->headers.pairs);
    text_clear(&transfer->body);
    text_clear(&transfer->events.pending);
    transfer->events =
        (struct event_reader){transfer->is_foreign ? NULL : dialect_client_api(request->dialect),
                              transfer->events.pending};
    transfer->with_own_header = (struct curl_slist){transfer->own_header.data, usual};
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER,
                     transfer->own_header.length ? &transfer->with_own_header : usual);
    curl_easy_setopt(transfer->curl, CURLOPT_POSTFIELDSIZE, (long)transfer->request_body.length);
    curl_easy_setopt(transfer->curl, CURLOPT_POSTFIELDS, transfer->request_body.data);
}

void transfer_read(struct transfer *transfer, CURLcode result, bool streamed, int64_t now_unix_us,
                   struct retrylab_reply *reply) {
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    streamed = streamed && status == 200;
    bool timed_out = result == CURLE_OPERATION_TIMEDOUT;
    if (result != CURLE_OK && !streamed) {
        *reply = (struct retrylab_reply){.ending = timed_out ? RETRYLAB_TIMED_OUT : RETRYLAB_RESET};
        return;
    }
    reply_read(transfer->dialect, (int)status, &transfer->headers, text_string(&transfer->body),
               now_unix_us, reply);
    if (streamed) {
        reply->ending = timed_out ? RETRYLAB_TIMED_OUT : event_reader_ending(&transfer->events);
        reply->output_tokens = transfer->events.text_events;
    }
}

struct curl_slist *transfer_base_headers(const struct dialect *dialect, const struct strings *own) {
    struct text version = {0};
    if (dialect->version_header.name) {
        text_printf(&version, "%s: %s", dialect->version_header.name,
                    dialect->version_header.value);
    }
    /* Without the empty Expect, a large body would wait a second. */
    const char *usual[] = {"Content-Type: application/json", "Expect:", "User-Agent: retrylab",
                           version.data, NULL};
    size_t own_count = own ? own->count : 0;
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < own_count; i++) {
        headers = curl_slist_append(headers, own->items[i]);
    }
    for (const char *const *line = usual; *line; line++) {
        bool replaced = false;
        for (size_t i = 0; i < own_count; i++) {
            replaced = replaced || strncasecmp(own->items[i], *line, strcspn(*line, ":") + 1) == 0;
        }
        headers = replaced ? headers : curl_slist_append(headers, *line);
    }
    text_free(&version);
    return headers;
}

void transfer_write_body(struct transfer *transfer, const struct request *request,
                         const char *prompt) {
    text_clear(&transfer->request_body);
    dialect_client_api(request->dialect)->write_request(request, prompt, &transfer->request_body);
}
