#include "check/diagnosis.h"

bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error) {
    const struct program *program = &probe->program;
    const char *refusal = probe->observer.last_refusal.message;
    bool served = false;
    for (size_t i = 0; i < probe->observer.count; i++) {
        served = served || probe->observer.observations[i].cause == CAUSE_OK;
    }
    if (!served && *refusal) {
        return fail(error, "the mock could not serve the program's request, and answered %s",
                    refusal);
    }
    if (!served) {
        error_set(error, program->exited ? "exited with status %d" : "ran out of time",
                  program->exit_status);
        return fail(
            error, "the program %s without calling the mock. It must %s", error->message,
            intercepts
                ? "use the proxy in HTTPS_PROXY and trust the authority in SSL_CERT_FILE; Node's "
                  "fetch needs Node 22.21 or 24 for that"
                : "take its base URL from OPENAI_BASE_URL, ANTHROPIC_BASE_URL, RETRYLAB_URL or a "
                  "{url} argument; --intercept reaches one whose address is fixed");
    }
    if (!program->exited) {
        return fail(error,
                    "the program got its answer, but did not exit in time; --timeout allows more");
    }
    return program->exit_status == 0 ||
           fail(error,
                "the program got a normal reply, yet exited with status %d. If it parses the "
                "answer, give it one with --reply-text",
                program->exit_status);
}
