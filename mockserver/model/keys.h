/* An account for each API key. Only a hash of the key is kept. */
#pragma once

#include "mockserver/model/provider.h"

enum { MOST_KEYS = 10000 };

struct key {
    uint64_t hash;
    size_t number; /* from 1, in order of first use; 0 for requests without a key */
    struct account account;
};

/* Start from `{0}`. */
struct keys {
    struct key **table;
    size_t count;
};

/* `secret` may be NULL. Returns NULL for a new key past the limit. */
struct key *keys_find(struct keys *keys, const struct server_config *config, const char *secret);
void keys_free(struct keys *keys, const struct server_config *config);
