#include "common/sdk_lines.h"

#include "common/memory.h"
#include "common/text.h"

#define PYTHON(client, module, maker)                                                              \
    { client "/Python", client "(http_client=retrylab." maker "(" module "))" }
#define NODE(client)                                                                               \
    { client "/JS", "new " client "(adaptive())" }

static const struct {
    const char *product;
    const char *line;
} sdks[] = {
    PYTHON("OpenAI", "openai", "http_client"),
    PYTHON("AsyncOpenAI", "openai", "async_http_client"),
    PYTHON("AzureOpenAI", "openai", "http_client"),
    PYTHON("AsyncAzureOpenAI", "openai", "async_http_client"),
    PYTHON("Anthropic", "anthropic", "http_client"),
    PYTHON("AsyncAnthropic", "anthropic", "async_http_client"),
    NODE("OpenAI"),
    NODE("AzureOpenAI"),
    NODE("Anthropic"),
};

const char *sdk_line(const char *user_agent) {
    for (size_t i = 0; user_agent && i < COUNT_OF(sdks); i++) {
        if (starts_with(user_agent, sdks[i].product)) {
            return sdks[i].line;
        }
    }
    return NULL;
}
