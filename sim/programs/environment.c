#include "sim/programs/environment.h"

#include "common/memory.h"
#include "common/platform/process.h"
#include "mockserver/dialects/dialect.h"

#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DUMMY_KEY "retrylab-dummy-key"

/* Wider than the registry on purpose: no real key may reach a program under test, least of all that
 * of a provider whose calls do not come to the mock. */
#define OF_AI                                                                                      \
    "^([^=]*(OPENAI|ANTHROPIC|CLAUDE|GEMINI|GOOGLE_API|GOOGLE_GENERATIVE|VERTEX|MISTRAL|COHERE|"   \
    "GROQ|DEEPSEEK|XAI|OPENROUTER|TOGETHER|FIREWORKS|OLLAMA|AZURE_API|AZURE_INFERENCE|"            \
    "BEDROCK)[^=]*|([^=]*_)?(AI|FAL|[A-Z]*LLM)(_[^=]*)?)"

/* The cloud's account itself, which opens its models, and not one service such as AZURE_SQL. */
#define OF_CLOUD "^([^=]*_)?(AZURE(_AD|_ENTRA|_SP)?|ARM|GOOGLE(_CLOUD)?|GCP|GCLOUD)"

enum treatment { KEEP, DUMMY, REDIRECT, NO_HEADERS };

/* For the other variables. The first that matches NAME=VALUE, in either case, decides. A redirected
 * URL keeps its path, since the mock serves under any prefix. The packages' variables.json has the
 * same rules. */
static const struct {
    enum treatment treatment;
    const char *pattern;
} RULES[] = {
    {DUMMY, "^[^=]*API_?KEYS?[_0-9]*=."},
    {DUMMY, "^[^=]*=(sk-|gsk_|hf_|AIza)[-_a-z0-9]*[a-z0-9]{20}[-_a-z0-9]*$"}, /* under any name */
    {NO_HEADERS, OF_AI "_HEADERS?(_JSON)?=([{]|[^:=]*[:=]|$)"},
    {KEEP, "^[^=]*=([-.0-9]{0,12}|true|false|yes|no|on|off|<[^>]*>)$"}, /* as in EOS_TOKEN */
    {REDIRECT, "^[^=]*_API_BASE=https?://"},
    {REDIRECT, OF_AI "_(BASE_URL|API_URL|ENDPOINT|HOST)=https?://"},
    {DUMMY, "(" OF_AI "|^[^=]*AWS(_[^=]*)?)_(KEYS?|SECRET|TOKEN)[0-9]*(_[^=]*)?="},
    {DUMMY, OF_AI "_CREDENTIALS?(_JSON|_BASE64|_B64)?="},
    {DUMMY, OF_CLOUD "_(CLIENT_CERTIFICATE_PATH|FEDERATED_TOKEN_FILE)="},
    {DUMMY, "^(MSI_SECRET|IDENTITY_HEADER)="},                /* Azure's managed identity */
    {KEEP, "^[^=]*_(FILE|PATH|DIR|URL|NAME|HEADER|ENV|ID)="}, /* it only says where a key is */
    {DUMMY, "^[^=]*(API_?(KEY|SECRET|TOKEN)S?(_[^=]*)?|_TOKEN[_0-9]*|_PAT)="},
    {DUMMY, OF_CLOUD "_(CLIENT_?(SECRET|CERTIFICATE|ASSERTION)|PASSWORD|(APPLICATION_)?CREDENTIALS|"
                     "PRIVATE_KEY|(SA|SERVICE_ACCOUNT)_(KEY|JSON)|KEYFILE_JSON)[0-9]*(_[^=]*)?="},
};

static regex_t compiled[COUNT_OF(RULES)];

static void compile(void) {
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (regcomp(&compiled[i], RULES[i].pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
            abort();
        }
    }
}

static enum treatment treatment_of(const char *entry) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (regexec(&compiled[i], entry, 0, NULL, 0) == 0) {
            return RULES[i].treatment;
        }
    }
    return KEEP;
}

/* Cloud SDKs look for credentials in files and at metadata servers, and LiteLLM fetches a price
 * list. A name with no value is taken out of the environment. */
static const struct header ISOLATION[] = {
    {"AWS_SECRET_ACCESS_KEY", DUMMY_KEY},
    {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
    {"AWS_CONFIG_FILE", "/dev/null"},
    {"AWS_EC2_METADATA_DISABLED", "true"},
    {"AWS_PROFILE"},
    {"AWS_DEFAULT_PROFILE"},
    {"AWS_ROLE_ARN"},
    {"AWS_WEB_IDENTITY_TOKEN_FILE"},
    {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
    {"AWS_CONTAINER_CREDENTIALS_FULL_URI"},
    {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"},
    {"GOOGLE_APPLICATION_CREDENTIALS", "/dev/null"},
    {"NO_GCE_CHECK", "true"},
    {"METADATA_SERVER_DETECTION", "none"},
    {"LITELLM_LOCAL_MODEL_COST_MAP", "True"},
};

static bool is_withheld(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ISOLATION); i++) {
        if (strcmp(name, ISOLATION[i].name) == 0) {
            return true;
        }
    }
    return strcmp(name, "RETRYLAB_CALLS") == 0 || strcmp(name, "RETRYLAB_STREAM") == 0;
}

static bool is_set(const struct strings *environment, size_t count, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environment->items[i], name, length) == 0 &&
            environment->items[i][length] == '=') {
            return true;
        }
    }
    return false;
}

static void add_own(const char *url, struct strings *environment) {
    strings_add(environment, "RETRYLAB_URL=%s", url);
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++) {
        for (const struct url_variable *base = (*dialect)->url_variables; base->name; base++) {
            strings_add(environment, "%s=%s%s", base->name, url, base->path);
        }
        strings_add(environment, "%s=" DUMMY_KEY, (*dialect)->key_variable);
    }
    for (size_t i = 0; i < COUNT_OF(ISOLATION); i++) {
        if (ISOLATION[i].value) {
            strings_add(environment, "%s=%s", ISOLATION[i].name, ISOLATION[i].value);
        }
    }
    /* AWS's SDKs need a region, and it may have been in the file that is now hidden. */
    const char *region = getenv("AWS_REGION");
    region = region ? region : getenv("AWS_DEFAULT_REGION");
    strings_add(environment, "AWS_REGION=%s", region ? region : "us-east-1");
    strings_add(environment, "AWS_DEFAULT_REGION=%s", region ? region : "us-east-1");
    const char *exempt = getenv("no_proxy");
    exempt = exempt && *exempt ? exempt : getenv("NO_PROXY");
    exempt = exempt ? exempt : "";
    bool all = strcmp(exempt, "*") == 0;
    const char *loopback = all ? "" : *exempt ? ",127.0.0.1,localhost" : "127.0.0.1,localhost";
    strings_add(environment, "no_proxy=%s%s", exempt, loopback);
    strings_add(environment, "NO_PROXY=%s%s", exempt, loopback);
}

void environment_for_client(const char *url, const char *const *variables,
                            struct strings *environment) {
    add_own(url, environment);
    for (; variables && *variables; variables++) {
        strings_add(environment, "%s", *variables);
    }
    size_t own = environment->count;
    struct text name = {0};
    for (char **entry = environ; *entry; entry++) {
        text_clear(&name);
        text_add_bytes(&name, *entry, strcspn(*entry, "="));
        if (is_set(environment, own, name.data) || is_withheld(name.data)) {
            continue;
        }
        enum treatment treatment = treatment_of(*entry);
        if (treatment == DUMMY) {
            strings_add(environment, "%s=" DUMMY_KEY, name.data);
        } else if (treatment == NO_HEADERS) { /* any may hold a key; JSON must still parse */
            bool is_json = (*entry)[name.length + 1] == '{';
            strings_add(environment, "%s=%s", name.data, is_json ? "{}" : "");
        } else if (treatment == REDIRECT) {
            const char *host = strstr(*entry + name.length, "://") + strlen("://");
            const char *path = host + strcspn(host, "/?#");
            strings_add(environment, "%s=%s%.*s", name.data, url, (int)strcspn(path, "?#"), path);
        } else {
            strings_add(environment, "%s", *entry);
        }
    }
    text_free(&name);
}
