/* A server of the user's own for the live engine to call. Only flags can name one. */
#pragma once

#include "sim/engine/transfer.h"
#include "sim/scenario/scenario.h"

/* Start from `{0}`. */
struct target {
    struct text url; /* the base, without /v1, unless it is exact */
    bool is_exact;
    const struct api *api; /* that an exact URL names; NULL for one of the user's own */
    bool loopback;
    bool encrypted;
    struct strings headers; /* "Name: value"; these and the template reach no result */
    struct text body_template;
    bool has_prompt; /* in that template */
    const char *ca_file;
};

/* A URL is exact if its path ends as a dialect's calls do, or if it ends in #. */
bool target_set_url(struct target *target, const char *url, struct error *error);
bool target_add_header(struct target *target, const char *line, struct error *error);
bool target_add_key(struct target *target, const struct dialect *dialect, const char *key,
                    struct error *error);

/* A JSON file in which {{model}}, {{prompt}}, {{max_tokens}}, {{stream}} and {{job}} are filled in.
 */
bool target_read_template(struct target *target, const char *path, struct error *error);
void target_fill_template(const struct target *target, const struct request *request,
                          const char *prompt, struct text *body);

/* Fails if the URL names an API whose requests are not the dialect's, and there is no template. */
bool target_check_api(const struct target *target, const struct dialect *dialect,
                      struct error *error);

/* How a whole 200 ended, given what the stream's events or the status said. */
enum retrylab_ending target_ending(const struct target *target, const struct transfer *transfer,
                                   enum retrylab_ending said);

/* Connects, and for HTTPS verifies the certificate. It sends no request. */
bool target_reach(const struct target *target, struct error *error);

void target_free(struct target *target);

/* Load costs money and can hurt a service, so a host other than loopback needs the user's word. */
enum consent { CONSENT_NOT_NEEDED, CONSENT_GIVEN, CONSENT_TO_ASK, CONSENT_MISSING };

enum consent consent_for(const struct target *target, bool said_yes, bool can_ask);
bool consent_is_yes(const char *answer);

/* The most that a run could send, if every attempt of every job were made. */
struct exposure {
    double requests;
    double tokens; /* input and max_tokens */
};

struct exposure exposure_of(const struct scenario *scenario, uint64_t seed);
