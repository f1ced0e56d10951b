#include "commands/check/diagnosis.h"

#include "sim/programs/unserved.h"

bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error) {
    const struct program *program = &probe->program;
    bool served = false;
    for (size_t i = 0; i < probe->observer.count; i++) {
        served = served || probe->observer.observations[i].cause == CAUSE_OK;
    }
    if (!served || (program->exit_status && *probe->observer.last_refusal.message)) {
        explain_unserved(program, &probe->observer, intercepts, error);
        return false;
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
