#include "mockserver/http/authority.h"

#include "common/memory.h"
#include "common/platform/clock.h"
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
#include <sys/stat.h>
#include <unistd.h>

enum { DAY_S = 86400, VALID_DAYS = 365 }; /* long enough for a program under a faster clock */

struct authority {
    gnutls_x509_privkey_t key;
    gnutls_x509_privkey_t server_key; /* one serves every host */
    gnutls_x509_crt_t certificate;
    char *path;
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

struct authority *authority_make(struct error *error) {
    struct authority *authority = allocate(1, sizeof *authority);
    gnutls_datum_t pem = {0};
    bool made = make_key(&authority->key) && make_key(&authority->server_key) &&
                begin(&authority->certificate, authority->key, "CN=retrylab throwaway authority") &&
                sign(authority, authority->certificate) &&
                gnutls_x509_crt_export2(authority->certificate, GNUTLS_X509_FMT_PEM, &pem) == 0;
    made = made ? save(authority, &pem, error) : fail(error, "GnuTLS could not make a certificate");
    gnutls_free(pem.data);
    if (!made) {
        authority_free(authority);
        return NULL;
    }
    return authority;
}

void authority_free(struct authority *authority) {
    if (authority->path) {
        unlink(authority->path);
    }
    free(authority->path);
    gnutls_x509_crt_deinit(authority->certificate);
    gnutls_x509_privkey_deinit(authority->key);
    gnutls_x509_privkey_deinit(authority->server_key);
    free(authority);
}

const char *authority_path(const struct authority *authority) {
    return authority->path;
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

gnutls_certificate_credentials_t authority_certify(const struct authority *authority,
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
