#include "mockserver/http/proxy.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"
#include "common/text.h"
#include "common/units.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A throwaway certificate authority. Its key stays in memory, and its certificate is a temporary
 * file, for one program to trust. */

enum { DAY_S = 86400, VALID_DAYS = 365 }; /* long enough for a program under a faster clock */

struct authority {
    gnutls_x509_privkey_t key;
    gnutls_x509_privkey_t server_key; /* one serves every host */
    gnutls_x509_crt_t certificate;
    char *path; /* of the certificate, in PEM */
};

/* GnuTLS returns 0 for success, so `||` stops at the first step that fails. */
static bool make_key(gnutls_x509_privkey_t *key) {
    return !(gnutls_x509_privkey_init(key) ||
             gnutls_x509_privkey_generate(*key, GNUTLS_PK_ECDSA,
                                          GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0));
}

static bool begin(gnutls_x509_crt_t *certificate, gnutls_x509_privkey_t key, const char *subject) {
    unsigned char serial[16] = {1}; /* a first byte that keeps it positive */
    time_t now_s = unix_now_us() / SECOND_US;
    return !(gnutls_x509_crt_init(certificate) ||
             gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof serial - 1) ||
             gnutls_x509_crt_set_version(*certificate, 3) ||
             gnutls_x509_crt_set_serial(*certificate, serial, sizeof serial) ||
             gnutls_x509_crt_set_dn(*certificate, subject, NULL) ||
             gnutls_x509_crt_set_key(*certificate, key) ||
             gnutls_x509_crt_set_activation_time(*certificate, now_s - DAY_S) ||
             gnutls_x509_crt_set_expiration_time(*certificate, now_s + (time_t)VALID_DAYS * DAY_S));
}

/* Strict verifiers, such as Python's since 3.13, insist on the key's usage and on its id. */
static bool sign(const struct authority *authority, gnutls_x509_crt_t certificate) {
    bool is_own = certificate == authority->certificate;
    unsigned char id[64];
    size_t id_bytes = sizeof id;
    return !(gnutls_x509_crt_set_basic_constraints(certificate, is_own, is_own ? 0 : -1) ||
             gnutls_x509_crt_set_key_usage(certificate, is_own ? GNUTLS_KEY_KEY_CERT_SIGN
                                                               : GNUTLS_KEY_DIGITAL_SIGNATURE) ||
             gnutls_x509_privkey_get_key_id(authority->key, 0, id, &id_bytes) ||
             (is_own ? gnutls_x509_crt_set_subject_key_id(certificate, id, id_bytes)
                     : gnutls_x509_crt_set_authority_key_id(certificate, id, id_bytes)) ||
             gnutls_x509_crt_sign2(certificate, authority->certificate, authority->key,
                                   GNUTLS_DIG_SHA256, 0));
}

static bool save(struct authority *authority, const gnutls_datum_t *pem, struct error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    struct text name = {0};
    text_printf(&name, "%s/retrylab-ca-XXXXXX.pem", folder);
    int file = mkostemps(name.data, (int)strlen(".pem"), O_CLOEXEC);
    /* It is no secret, and the program may run as another user, or in another folder. */
    bool saved = file >= 0 && write(file, pem->data, pem->size) == (ssize_t)pem->size &&
                 fchmod(file, 0644) == 0 && (authority->path = realpath(name.data, NULL));
    if (!saved) {
        error_set(error, "cannot write a certificate in %s: %s", folder, strerror(errno));
    }
    if (file >= 0) {
        close(file);
        if (!saved) {
            unlink(name.data);
        }
    }
    text_free(&name);
    return saved;
}

/* Removes the file too. */
static void authority_free(struct authority *authority) {
    if (authority->path) {
        unlink(authority->path);
    }
    free(authority->path);
    gnutls_x509_crt_deinit(authority->certificate);
    gnutls_x509_privkey_deinit(authority->key);
    gnutls_x509_privkey_deinit(authority->server_key);
}

static bool authority_make(struct authority *authority, struct error *error) {
    gnutls_datum_t pem = {0};
    bool made = make_key(&authority->key) && make_key(&authority->server_key) &&
                begin(&authority->certificate, authority->key, "CN=retrylab throwaway authority") &&
                sign(authority, authority->certificate) &&
                gnutls_x509_crt_export2(authority->certificate, GNUTLS_X509_FMT_PEM, &pem) == 0;
    made = made ? save(authority, &pem, error) : fail(error, "GnuTLS could not make a certificate");
    gnutls_free(pem.data);
    return made;
}

static bool name_host(gnutls_x509_crt_t certificate, const char *host) {
    struct in6_addr address;
    unsigned bytes = inet_pton(AF_INET, host, &address) == 1    ? sizeof(struct in_addr)
                     : inet_pton(AF_INET6, host, &address) == 1 ? sizeof address
                                                                : 0;
    return !(bytes ? gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS,
                                                          &address, bytes, GNUTLS_FSAN_SET)
                   : gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, host,
                                                          (unsigned)strlen(host), GNUTLS_FSAN_SET));
}

/* A server's certificate and key for a name or a numeric address, or NULL. The caller frees it. */
static gnutls_certificate_credentials_t authority_certify(const struct authority *authority,
                                                          const char *host) {
    gnutls_x509_crt_t certificate = NULL;
    gnutls_certificate_credentials_t credentials = NULL;
    if (begin(&certificate, authority->server_key, "O=retrylab") && name_host(certificate, host) &&
        gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0) == 0 &&
        sign(authority, certificate) &&
        gnutls_certificate_allocate_credentials(&credentials) == 0 &&
        gnutls_certificate_set_x509_key(credentials, &certificate, 1, authority->server_key) < 0) {
        gnutls_certificate_free_credentials(credentials);
        credentials = NULL;
    }
    gnutls_x509_crt_deinit(certificate);
    return credentials;
}

/* The proxy. */

enum { MOST_HEAD_BYTES = 8192, TLS_HANDSHAKE = 22 /* a record's first byte */ };
#define CONNECT "CONNECT "
#define AGREEMENT "HTTP/1.1 200 OK\r\n\r\n"
#define REFUSAL "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

struct caller {
    bool waiting;                                 /* accepted, and not yet handed over */
    gnutls_certificate_credentials_t credentials; /* kept until the socket's number is used again */
};

struct proxy {
    struct authority authority;
    int listener;
    int poller; /* edge-triggered, since bytes are looked at and left */
    proxy_receiver *receive;
    void *context;
    struct caller *callers; /* by socket */
    size_t capacity;
};

static void watch(const struct proxy *proxy, int socket) {
    poller_add(proxy->poller, socket, POLLER_READ | POLLER_HANG_UP | POLLER_EDGE,
               (union poller_tag){.descriptor = socket});
}

struct proxy *proxy_start(int listener, proxy_receiver *receive, void *context,
                          struct error *error) {
    struct authority authority = {0};
    if (!authority_make(&authority, error)) {
        authority_free(&authority);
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
    for (size_t socket = 0; socket < proxy->capacity; socket++) {
        if (proxy->callers[socket].waiting) {
            close((int)socket);
        }
        forget(&proxy->callers[socket]);
    }
    close(proxy->listener);
    close(proxy->poller);
    authority_free(&proxy->authority);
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
    return named ? authority_certify(&proxy->authority, host) : NULL;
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
    struct poller_event ready[256];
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
        strings_add(variables, "%s=%s", trust[i], proxy->authority.path);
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
