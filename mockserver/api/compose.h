/* Settles what a reply says, for every API: text, JSON that meets a schema, or a tool call. */
#pragma once

#include "mockserver/model/config.h"

/* A program really runs a tool that the mock calls, so that takes the user's leave. */
struct tool_use {
    struct strings allowed; /* the patterns of --tools */
    bool keeps_names;       /* in these two: */
    struct strings called, withheld;
};

struct composer {
    const struct server_config *config;
    uint64_t seed;
    const char *url;        /* the mock's own */
    struct tool_use *tools; /* may be NULL */
    int64_t filler_tokens;
    const cJSON *prompt; /* a text, or a list of messages */
};

/* Sets the call's reply and its output's size, from its wishes. False calls for a 400. */
bool compose_reply(const struct composer *composer, struct api_call *call, struct error *error);
