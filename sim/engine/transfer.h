/* One libcurl handle that makes one API request at a time and keeps the reply. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/dialect.h"
#include "mockserver/dialects/reply_reader.h"

#include <curl/curl.h>

struct transfer {
    CURL *curl;
    const struct dialect *dialect; /* the last request's */
    int sends;
    struct text url; /* the base, then the last request's path */
    size_t base_length;
    bool is_exact;   /* the base is the whole URL */
    bool is_foreign; /* a user's server, whose reply may be in any API, whatever was asked */
    struct text parsed_url;
    CURLU *parts;
    struct text request_body;
    struct text own_header; /* "Name: value", of this request alone; may be empty */
    struct curl_slist with_own_header;
    struct headers headers;
    struct text body;              /* the start of it; only an error's is read */
    const struct framing *framing; /* by the reply's Content-Type; NULL unless it is a stream */
    struct event_reader events;
};

/* Safe to call again, from any thread. */
void transfer_start_library(void);

/* The transfer must stay where it is until it is freed. It follows no redirect, and verifies
 * certificates, against `ca_file` if that is not NULL. */
void transfer_init(struct transfer *transfer, const char *url, const char *ca_file);
void transfer_free(struct transfer *transfer);

/* Readies the handle to send `own_header` and `request_body` to the request's path under the base
 * URL. The `usual` headers must outlive the exchange. */
void transfer_prepare(struct transfer *transfer, const struct request *request,
                      struct curl_slist *usual);

/* What a strategy sees of a finished exchange. */
void transfer_read(struct transfer *transfer, CURLcode result, bool streamed, int64_t now_unix_us,
                   struct retrylab_reply *reply);

/* The headers that every request has; `own`, which may be NULL, replace those of the same name. */
struct curl_slist *transfer_base_headers(const struct dialect *dialect, const struct strings *own);

void transfer_write_body(struct transfer *transfer, const struct request *request,
                         const char *prompt);
