/* From a path to a dialect and a route, for the mock; and back, for the engines. */
#pragma once

#include "mockserver/dialects/dialect.h"

struct destination {
    const struct dialect *dialect; /* the route's, or else the prefix's, or else the default */
    const struct api_route *route; /* NULL for none */
    const char *rest;              /* the path after its prefix */
};

/* Strips the longest prefix of any dialect, then looks for the rest among that dialect's routes,
 * and then among everyone's. A model in the path is copied to `model`. Where two dialects have the
 * same prefix and route, `preferred` gets them. */
struct destination routing_find(const char *path, const struct dialect *preferred,
                                char model[LONGEST_MODEL + 1]);

/* Adds the path, with any query, that a client posts this request to. */
void routing_write_path(const struct request *request, struct text *url);

/* The same as the mock sees it: decoded, and without its query. */
void routing_write_seen_path(const struct request *request, struct text *out);
