/* The mock's idea of a token: four characters. */
#pragma once

#include "common/json.h"

/* The keys in a prompt whose values are not text. */
extern const char *const prompt_labels[];

int64_t characters_in_text(const char *text);
int64_t tokens_in_text(const char *text);

/* Of the text under these keys, rounded up, and at least 1. Roles and part types are not text. An
 * image, sound or file counts as 256 tokens, and a token id as one. */
int64_t tokens_in_prompt(const cJSON *body, const char *const *keys);

/* Adds `count` tokens of `text`, from the one at `first`, as a JSON string. Without a text, each
 * token is a filler word. */
void tokens_write(const char *text, int64_t first, int64_t count, struct text *out);
