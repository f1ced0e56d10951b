#include "mockserver/http/proxy.h"

#include "common/memory.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"
#include "common/units.h"
#include "mockserver/http/authority.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_HEAD_BYTES = 8192, TLS_HANDSHAKE = 22 /* a record's first byte */ };
#define CONNECT "CONNECT "
#define AGREEMENT "HTTP/1.1 200 OK\r\n\r\n"
#define REFUSAL "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

struct caller {
    bool waiting;                                 /* accepted, and not yet handed over */
    gnutls_certificate_credentials_t credentials; /* kept until the socket's number is used again */
};

struct proxy {
    struct authority *authority;
    int listener;
    int poller; /* edge-triggered, since bytes are looked at and left */
    proxy_receiver *receive;
    void *context;
    struct caller *callers; /* by socket */
    size_t count;
    size_t capacity;
};

static void watch(const struct proxy *proxy, int socket) {
    poller_add(proxy->poller, socket, POLLER_READ | POLLER_HANG_UP | POLLER_EDGE,
               (union poller_tag){.descriptor = socket});
}

struct proxy *proxy_start(int listener, proxy_receiver *receive, void *context,
                          struct error *error) {
    struct authority *authority = authority_make(error);
    if (!authority) {
        return NULL;
    }
    struct proxy *proxy = allocate(1, sizeof *proxy);
    *proxy = (struct proxy){authority, listener, poller_open(), receive, context};
    watch(proxy, listener);
    return proxy;
}

static void forget(struct caller *caller) {
    if (caller->credentials) {
        gnutls_certificate_free_credentials(caller->credentials);
    }
    *caller = (struct caller){0};
}

void proxy_stop(struct proxy *proxy) {
    for (size_t socket = 0; socket < proxy->count; socket++) {
        if (proxy->callers[socket].waiting) {
            close((int)socket);
        }
        forget(&proxy->callers[socket]);
    }
    close(proxy->listener);
    close(proxy->poller);
    authority_free(proxy->authority);
    free(proxy->callers);
    free(proxy);
}

int proxy_descriptor(const struct proxy *proxy) {
    return proxy->poller;
}

static void accept_callers(struct proxy *proxy) {
    for (int socket; (socket = accept_socket(proxy->listener)) >= 0;) {
        proxy->callers = grow_array(proxy->callers, &proxy->capacity, (size_t)socket + 1,
                                    sizeof *proxy->callers);
        while (proxy->count <= (size_t)socket) {
            proxy->callers[proxy->count++] = (struct caller){0};
        }
        forget(&proxy->callers[socket]);
        proxy->callers[socket].waiting = true;
        watch(proxy, socket);
    }
}

static void release(struct proxy *proxy, int socket) {
    proxy->callers[socket].waiting = false;
    poller_remove(proxy->poller, socket);
}

/* `head` is "CONNECT HOST:PORT HTTP/1.1" and its headers, with an IPv6 address in brackets. */
static gnutls_certificate_credentials_t certify(const struct proxy *proxy, const char *head) {
    char host[256];
    char digit[2];
    bool named = sscanf(head, CONNECT "[%255[0-9a-fA-F:.]]:%1[0-9]", host, digit) == 2 ||
                 sscanf(head, CONNECT "%255[0-9a-zA-Z._-]:%1[0-9]", host, digit) == 2;
    return named ? authority_certify(proxy->authority, host) : NULL;
}

/* Plain HTTP may come through a tunnel too, so what follows a CONNECT is looked at afresh. */
static void look_at(struct proxy *proxy, int socket, bool hung_up) {
    struct caller *caller = &proxy->callers[socket];
    char head[MOST_HEAD_BYTES + 1];
    size_t length = (size_t)larger(0, recv(socket, head, MOST_HEAD_BYTES, MSG_PEEK));
    head[length] = '\0';
    size_t shown = length < strlen(CONNECT) ? length : strlen(CONNECT);
    if (length && (caller->credentials || memcmp(head, CONNECT, shown) != 0)) {
        release(proxy, socket);
        proxy->receive(proxy->context, socket, caller->credentials && *head == TLS_HANDSHAKE);
        return;
    }
    const char *end = strstr(head, "\r\n\r\n");
    if (!end && !hung_up && length < MOST_HEAD_BYTES) {
        return;
    }
    forget(caller);
    *caller = (struct caller){.waiting = true, .credentials = end ? certify(proxy, head) : NULL};
    recv(socket, head, end ? (size_t)(end - head) + strlen("\r\n\r\n") : length, 0);
    const char *reply = caller->credentials ? AGREEMENT : REFUSAL;
    send(socket, reply, length ? strlen(reply) : 0, MSG_NOSIGNAL);
    if (caller->credentials) {
        look_at(proxy, socket, hung_up);
    } else {
        release(proxy, socket);
        close(socket);
    }
}

void proxy_run(struct proxy *proxy) {
    struct readiness ready[256];
    int count = poller_take(proxy->poller, ready, COUNT_OF(ready));
    for (int i = 0; i < count; i++) {
        if (ready[i].tag.descriptor != proxy->listener) {
            look_at(proxy, ready[i].tag.descriptor, ready[i].hung_up);
        }
    }
    accept_callers(proxy); /* every time, since the last may have run out of descriptors */
}

gnutls_certificate_credentials_t proxy_credentials(const struct proxy *proxy, int socket) {
    return proxy->callers[socket].credentials;
}

void proxy_add_variables(const struct proxy *proxy, const char *url, struct strings *variables) {
    static const char *const proxies[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY",
                                          "http_proxy",  "ALL_PROXY",   "all_proxy"};
    static const char *const trust[] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",  "CURL_CA_BUNDLE",
                                        "AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT"};
    for (size_t i = 0; i < COUNT_OF(proxies); i++) {
        strings_add(variables, "%s=%s", proxies[i], url);
    }
    /* Calls to a host that the user had exempted would go to the real one. */
    strings_add(variables, "NO_PROXY=127.0.0.1,localhost");
    strings_add(variables, "no_proxy=127.0.0.1,localhost");
    strings_add(variables, "NODE_USE_ENV_PROXY=1");
    for (size_t i = 0; i < COUNT_OF(trust); i++) {
        strings_add(variables, "%s=%s", trust[i], authority_path(proxy->authority));
    }
}

const char *proxy_path_of(const char *target) {
    if (strncasecmp(target, "http://", strlen("http://")) != 0 &&
        strncasecmp(target, "https://", strlen("https://")) != 0) {
        return target;
    }
    const char *path = strchr(strstr(target, "//") + 2, '/');
    return path ? path : "/";
}
