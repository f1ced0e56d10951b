#include "sim/check/attempts.h"

static bool is_attempt(const struct probe *probe, const struct sighting *sighting) {
    return probe->ground->normal_requests <= 1 || sighting->call == probe->witness.sightings->call;
}

size_t attempt_count(const struct probe *probe) {
    size_t count = 0;
    for (size_t i = 0; i < probe->witness.count; i++) {
        count += is_attempt(probe, &probe->witness.sightings[i]);
    }
    return count;
}

const struct sighting *attempt_at(const struct probe *probe, size_t index) {
    const struct sighting *sighting = probe->witness.sightings;
    if (probe->ground->normal_requests <= 1) {
        return sighting + index;
    }
    while (!is_attempt(probe, sighting) || index-- > 0) {
        sighting++;
    }
    return sighting;
}

int64_t gap_after_us(const struct probe *probe, size_t index) {
    return attempt_at(probe, index + 1)->time_us - attempt_at(probe, index)->time_us;
}

bool retried(const struct probe *probe) {
    size_t count = attempt_count(probe);
    for (size_t i = 1; i < count; i++) {
        if (i >= probe->ground->normal_repeats || attempt_at(probe, i)->sdk_retry > 0) {
            return true;
        }
    }
    return false;
}

bool cannot_tell_calls_apart(const struct probe *probe, struct finding *finding) {
    if (probe->ground->normal_repeats > 1) {
        conclude(finding, VERDICT_INCONCLUSIVE,
                 "the program sends the same request %zu times anyway, so a retry cannot be told "
                 "from its next call",
                 probe->ground->normal_repeats);
    }
    return probe->ground->normal_repeats > 1;
}

bool is_still_waiting(const struct probe *probe, struct finding *finding) {
    if (!probe->program.exited) {
        size_t count = attempt_count(probe);
        conclude(finding, VERDICT_INCONCLUSIVE,
                 "still running after %zu request%s when its time was up%s", count,
                 count == 1 ? "" : "s",
                 probe->trial->most_speed > 0 && probe->speed == 1 ? "; --speed covers longer waits"
                                                                   : "");
    }
    return !probe->program.exited;
}

bool never_retried(const struct probe *probe, enum verdict verdict, struct finding *finding) {
    if (retried(probe)) {
        return false;
    }
    if (is_still_waiting(probe, finding) ||
        (attempt_count(probe) > 1 && cannot_tell_calls_apart(probe, finding))) {
        return true;
    }
    if (probe->witness.count > probe->ground->normal_requests) {
        conclude(finding, VERDICT_INCONCLUSIVE,
                 "made more requests than usual, but none was the same as the refused one");
    } else {
        conclude(finding, verdict, "exited with status %d, without a retry",
                 probe->program.exit_status);
    }
    return true;
}
