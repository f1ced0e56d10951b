/* Gathers a suite's probes by trial and kind of call, and puts them before the judges. */
#pragma once

#include "commands/check/suite.h"

/* A trial, aimed at one kind of call. */
struct aim {
    const struct trial *trial;
    size_t target;
    bool is_second; /* the probes that give a second opinion, at another speed */
};

/* The probes that a judge wants there to be. */
struct wish {
    struct aim aim;
    double speed;
    size_t processes;
};

size_t targets_of(const struct suite *suite, const struct trial *trial);
bool aim_applies(const struct suite *suite, struct aim aim);
struct aim aim_of(const struct probe_run *probe_run);
bool has_aim(const struct probe_run *probe_run, struct aim aim);

/* Once the aim's probes are over. */
struct wish wish_of(const struct suite *suite, const struct check *check, struct aim aim);

/* The gravest finding over the check's trials and the kinds of call. If there are several kinds,
 * `calls` gets the names of those that earned it. */
struct finding suite_judge(const struct suite *suite, const struct check *check,
                           struct strings *calls);
