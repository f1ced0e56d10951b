/* A decision as HTTP: its headers and its error body, in the request's dialect. */
#pragma once

#include "common/headers.h"
#include "mockserver/model/provider.h"

/* A request, with what the provider decided about it. */
struct judged {
    const struct provider *provider;
    const struct request *request;
    const struct decision *decision;
};

/* Every header, with the fault's own in place of those of the same name. */
void render_headers(const struct judged *judged, const char *content_type, struct headers *headers);

/* The fault's own body, or the dialect's error. False for a success that has the API's body. */
bool render_fixed_body(const struct judged *judged, struct text *body);

/* A decision as a client would read it off the wire, without the wire. It is what makes the memory
 * engine fast, and tests hold it to what render_headers and the reply reader give together. */
void view_outcome(const struct judged *judged, struct outcome *outcome);
