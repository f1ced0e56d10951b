#include "mockserver/dialects/dialect.h"

#include <stddef.h>

/* One line a provider: X(name) stands for `name_dialect`, in providers/name.c. The first is the
 * default, and of two that serve the same path, the scenario's has it, or else the earlier. */
#define EACH_DIALECT(X)                                                                            \
    X(openai)                                                                                      \
    X(anthropic)                                                                                   \
    X(azure)                                                                                       \
    X(gemini)                                                                                      \
    X(vertex)                                                                                      \
    X(bedrock)                                                                                     \
    X(openrouter)                                                                                  \
    X(groq)                                                                                        \
    X(vllm)

#define DECLARE(name) extern const struct dialect name##_dialect;
#define ADDRESS(name) &name##_dialect,
#define QUOTE(name) #name,

EACH_DIALECT(DECLARE)
const struct dialect *const dialects[] = {EACH_DIALECT(ADDRESS) NULL};
const char *const dialect_names[] = {EACH_DIALECT(QUOTE) NULL};
