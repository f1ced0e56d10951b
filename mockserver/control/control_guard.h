/* Who may use the control API. A web page can make a browser send requests to loopback, and can
 * rebind its own name to it, so neither the address nor the port is protection enough. */
#pragma once

#include <stdbool.h>

/* A request's headers; NULL where absent. */
struct control_claim {
    const char *host;
    const char *origin;
    const char *fetch_site;
    const char *authorization;
};

/* 0 to allow, or else a status, with its reason in `*why`. `token` may be NULL. */
int control_refusal(const struct control_claim *claim, bool on_loopback, const char *token,
                    const char **why);
