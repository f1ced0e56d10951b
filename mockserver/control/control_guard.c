#include "mockserver/control/control_guard.h"

#include "common/platform/descriptors.h"
#include "common/text.h"

#include <gnutls/gnutls.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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
