/* The mock knows of requests that it refused. Of those that never came, only the program's output
 * tells, in words that its runtime chooses. */
#include "sim/programs/unserved.h"

#include "common/memory.h"

#include <string.h>

enum { MOST_SIGNS = 20 };

struct symptom {
    const char *cause;
    const char *cure; /* NULL: point it at the mock */
    const char *signs[MOST_SIGNS + 1];
};

/* The first that fits is taken, as an SDK wraps a TLS error in one about the connection. */
static const struct symptom SYMPTOMS[] = {
    {"It did not trust the certificate that it was shown",
     NULL,
     {"certificate verify failed", "certificate problem", "unable to verify", "unknown authority",
      "self-signed certificate", "PKIX path"}},
    {"It tried HTTPS, but the mock's address is plain HTTP",
     "Use the base URL as it is given, with its http://",
     {"wrong version number", "wrong_version_number", "record layer failure",
      "packet length too long", "HTTP response to HTTPS client", "plaintext connection",
      "unrecognized SSL message", "InvalidContentType", "Protocol \"http:\" not supported",
      "do_handshake", "unexpected eof while reading", "SSL_ERROR_SYSCALL",
      "before secure TLS connection", "https://http", "host='http'", "resolve host: http\n",
      "ENOTFOUND http\n", "EAI_AGAIN http\n"}},
    {"It could not load its own code or a library",
     "Install what is missing, or name the interpreter that has it, as in .venv/bin/python",
     {"ModuleNotFoundError", "ImportError", "No module named", "Cannot find module",
      "Cannot find package", "LoadError", "ClassNotFoundException", "NoClassDefFoundError",
      "can't open file", "command not found", ": not found\n", "loading shared libraries"}},
    {"It called another address",
     NULL,
     {"Connection refused", "ECONNREFUSED", "Failed to connect", "Could not connect",
      "Could not resolve", "name resolution", "service not known", "ENOTFOUND", "EAI_AGAIN",
      "no such host", "Network is unreachable", "ConnectionError", "Connection error",
      "Incorrect API key", "invalid x-api-key", "API key not valid"}},
};

static const struct symptom *symptom_of(const struct program *program) {
    struct text output = {0};
    program_add_output(program, SIZE_MAX, &output);
    text_add(&output, "\n");
    const struct symptom *found = NULL;
    for (size_t i = 0; i < COUNT_OF(SYMPTOMS) && !found; i++) {
        for (const char *const *sign = SYMPTOMS[i].signs; *sign; sign++) {
            found = strcasestr(output.data, *sign) ? &SYMPTOMS[i] : found;
        }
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
    struct text words = {0};
    text_printf(&words,
                program->exited ? "the program exited with status %d"
                                : "the program ran out of time",
                program->exit_status);
    text_add(&words, " without calling the mock. ");
    if (symptom && symptom->cure) {
        text_printf(&words, "%s. %s", symptom->cause, symptom->cure);
    } else if (symptom) {
        text_printf(&words, "%s. It must %s", symptom->cause, pointing);
    } else if (program->exited && program->exit_status) {
        text_printf(&words,
                    "It seems to have crashed at its start, so see that the command works by "
                    "itself. If it does, it must %s",
                    pointing);
    } else {
        text_printf(&words, "It must %s", pointing);
    }
    error_set(error, "%s", words.data);
    text_free(&words);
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
