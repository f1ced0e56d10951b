#include "sim/programs/program.h"

#include "common/memory.h"
#include "common/platform/descriptors.h"
#include "common/secrets.h"
#include "mockserver/dialects/dialect.h"
#include "mockserver/http/http_server.h"
#include "sim/logs/words.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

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
    return FIND_IN_TABLE(ISOLATION, name) || strcmp(name, "RETRYLAB_CALLS") == 0 ||
           strcmp(name, "RETRYLAB_STREAM") == 0;
}

static bool is_set(const struct strings *environment, size_t count, const char *entry) {
    size_t length = strcspn(entry, "=");
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environment->items[i], entry, length) == 0 &&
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

/* Our own environment, with base URLs that point at the mock, dummies for keys and tokens, and
 * loopback exempt from proxies. What is there already, and the proxy's variables, win over any
 * others of their names. */
static void add_environment(const struct launch *launch, struct strings *environment) {
    const char *url = http_server_url(launch->server);
    struct strings ours = {0};
    add_own(url, &ours);
    for (const char *const *variable = launch->variables; variable && *variable; variable++) {
        strings_add(&ours, "%s", *variable);
    }
    http_server_add_proxy_variables(launch->server, environment);
    size_t winners = environment->count;
    for (char **entry = ours.items; *entry; entry++) {
        if (!is_set(environment, winners, *entry)) {
            strings_add(environment, "%s", *entry);
        }
    }
    strings_free(&ours);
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

enum { KEPT_OUTPUT_BYTES = 4096 };

#define NEEDS_FAKETIME                                                                             \
    "; a faster clock needs the faketime package (Debian and Ubuntu: `sudo apt-get install "       \
    "faketime`)"

static void add_arguments(const struct launch *launch, struct strings *arguments) {
    struct text word = {0};
    for (const char *const *given = launch->command; *given; given++) {
        const char *rest = *given;
        text_clear(&word);
        for (const char *mark; (mark = strstr(rest, "{url}")); rest = mark + strlen("{url}")) {
            text_printf(&word, "%.*s%s", (int)(mark - rest), rest, http_server_url(launch->server));
        }
        strings_add(arguments, "%s%s", text_string(&word), rest);
    }
    text_free(&word);
}

static void close_output(struct program *program) {
    if (program->output >= 0) {
        close(program->output);
    }
    program->output = -1;
}

bool program_start(struct program *program, const struct launch *launch, struct error *error) {
    *program = (struct program){.output = -1, .sped = launch->speed != 1};
    if (!launch->command[0]) {
        return fail(error, "cannot start an empty command");
    }
    int ends[2];
    if (open_pipe(ends) != 0) {
        return fail(error, "cannot start %s: %s", launch->command[0], strerror(errno));
    }
    struct strings arguments = {0};
    struct strings environment = {0};
    if (!program->sped ||
        faketime_begin(&program->faketime, launch->speed, &arguments, &environment, error)) {
        add_arguments(launch, &arguments);
        add_environment(launch, &environment);
        int cause = keeper_start(&program->keeper, arguments.items, environment.items, ends[1]);
        program->started = !cause || fail(error, "cannot start %s: %s%s", arguments.items[0],
                                          strerror(cause), program->sped ? NEEDS_FAKETIME : "");
        if (cause && program->sped) {
            faketime_end(&program->faketime, 0);
        }
    }
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    program->output = ends[0];
    if (!program->started) {
        close_output(program);
    }
    strings_free(&arguments);
    strings_free(&environment);
    return program->started;
}

void program_poll(struct program *program) {
    if (program->started && !program->exited) {
        program->exited = keeper_take_exit(&program->keeper, &program->exit_status);
    }
    char block[65536];
    ssize_t count = program->output < 0 ? -1 : read(program->output, block, sizeof block);
    if (count == 0) {
        close_output(program);
    }
    struct text *kept = &program->last_output;
    text_add_bytes(kept, block, count > 0 ? (size_t)count : 0);
    if (kept->length > KEPT_OUTPUT_BYTES) {
        memmove(kept->data, kept->data + kept->length - KEPT_OUTPUT_BYTES, KEPT_OUTPUT_BYTES + 1);
        kept->length = KEPT_OUTPUT_BYTES;
        program->output_cut = true;
    }
}

void program_add_output(const struct program *program, size_t most_bytes, struct text *out) {
    const char *at = text_string(&program->last_output);
    const char *end = at + program->last_output.length;
    if (program->output_cut) { /* the rest of a secret would not be recognised */
        at += strcspn(at, strcspn(at, "\n") < KEPT_OUTPUT_BYTES / 2 ? "\n" : " \n");
    }
    struct text valid = {0};
    while (at < end) {
        ssize_t length = (ssize_t)mbrlen(at, (size_t)(end - at), &(mbstate_t){0});
        text_add_bytes(&valid, length > 0 ? at : "?", length > 0 ? (size_t)length : 1);
        at += length > 0 ? length : 1;
    }
    struct text hidden = {0};
    secrets_hide_in_output(text_string(&valid), &hidden);
    while (ends_with(hidden.data, "\n")) {
        hidden.data[--hidden.length] = '\0';
    }
    at = hidden.data + (hidden.length > most_bytes ? hidden.length - most_bytes : 0);
    while ((*at & 0xC0) == 0x80 || *at == '\n') {
        at++;
    }
    text_add(out, at);
    text_free(&valid);
    text_free(&hidden);
}

void program_end(struct program *program) {
    if (!program->started) {
        return;
    }
    keeper_end(&program->keeper);
    if (program->sped) {
        faketime_end(&program->faketime, program->keeper.program);
    }
    close_output(program);
    program->started = false;
}

/* The mock knows of requests that it refused. Of those that never came, only the program's output
 * tells, in words that its runtime chooses. */

/* The first that fits is taken, as an SDK wraps a TLS error in one about the connection. */
static const struct symptom {
    const char *cause;
    const char *cure; /* NULL: point it at the mock */
    const char *signs;
} SYMPTOMS[] = {
    {"It did not trust the certificate that it was shown", NULL,
     "certificate verify failed|certificate problem|unable to verify|unknown authority|"
     "self-signed certificate|PKIX path"},
    {"It tried HTTPS, but the mock's address is plain HTTP",
     "Use the base URL as it is given, with its http://",
     "wrong version number|wrong_version_number|record layer failure|packet length too long|"
     "HTTP response to HTTPS client|plaintext connection|unrecognized SSL message|"
     "InvalidContentType|Protocol \"http:\" not supported|do_handshake|"
     "unexpected eof while reading|SSL_ERROR_SYSCALL|before secure TLS connection|https://http|"
     "host='http'|resolve host: http\n|ENOTFOUND http\n|EAI_AGAIN http\n"},
    {"It could not load its own code or a library",
     "Install what is missing, or name the interpreter that has it, as in .venv/bin/python",
     "ModuleNotFoundError|ImportError|No module named|Cannot find module|Cannot find package|"
     "LoadError|ClassNotFoundException|NoClassDefFoundError|can't open file|command not found|"
     ": not found\n|loading shared libraries"},
    {"It called another address", NULL,
     "Connection refused|ECONNREFUSED|Failed to connect|Could not connect|Could not resolve|"
     "name resolution|service not known|ENOTFOUND|EAI_AGAIN|no such host|Network is unreachable|"
     "ConnectionError|Connection error|Incorrect API key|invalid x-api-key|API key not valid"},
};

static const struct symptom *symptom_of(const struct program *program) {
    struct text output = {0};
    program_add_output(program, SIZE_MAX, &output);
    text_add(&output, "\n");
    const struct symptom *found = NULL;
    for (size_t i = 0; i < COUNT_OF(SYMPTOMS) && !found; i++) {
        found = trace_holds_any(output.data, SYMPTOMS[i].signs) ? &SYMPTOMS[i] : NULL;
    }
    text_free(&output);
    return found;
}

static void explain_silence(const struct program *program, bool intercepts, struct error *error) {
    const char *pointing =
        intercepts ? "use the proxy in HTTPS_PROXY and trust the authority in SSL_CERT_FILE; "
                     "Node's fetch needs Node 22.21 or 24 for that"
                   : "take its base URL from OPENAI_BASE_URL, ANTHROPIC_BASE_URL, RETRYLAB_URL or "
                     "a {url} argument; --intercept reaches one whose address is fixed";
    const struct symptom *symptom = symptom_of(program);
    char ending[40];
    snprintf(ending, sizeof ending, program->exited ? "exited with status %d" : "ran out of time",
             program->exit_status);
    bool crashed = !symptom && program->exited && program->exit_status;
    const char *advice = crashed ? "It seems to have crashed at its start, so see that the command "
                                   "works by itself. If it does, it must "
                                 : "It must ";
    bool has_cure = symptom && symptom->cure;
    error_set(error, "the program %s without calling the mock. %s%s%s%s", ending,
              symptom ? symptom->cause : "", symptom ? ". " : "", has_cure ? symptom->cure : advice,
              has_cure ? "" : pointing);
}

void explain_unserved(const struct program *program, const struct observer *observer,
                      bool intercepts, struct error *error) {
    const char *refusal = observer->last_refusal.message;
    if (starts_with(refusal, "404") && !observer->count) {
        error_set(error,
                  "the program reached the mock, but at a wrong path. OPENAI_BASE_URL ends in /v1; "
                  "ANTHROPIC_BASE_URL, RETRYLAB_URL and {url} do not. The mock answered %s",
                  refusal);
    } else if (*refusal) {
        error_set(error, "the mock could not serve the program's request, and answered %s",
                  refusal);
    } else {
        explain_silence(program, intercepts, error);
    }
}
