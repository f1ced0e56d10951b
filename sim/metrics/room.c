#include "sim/metrics/room.h"

#include "mockserver/model/limit_set.h"

/* More than rounding can cause. */
#define SLIGHT_OVERDRAFT 1.0001

static void mean_call(const struct tally *tally, double calls, int64_t amounts[LIMIT_SLICE]) {
    double offered_calls = (double)larger(1, tally->collapse.offered[LIMIT_RPM]);
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        amounts[limit] = llround((double)tally->collapse.offered[limit] / offered_calls * calls);
    }
}

struct limits_config room_of_all(const struct list *list, const struct tally *tally) {
    const double many = 1e6; /* so that the amounts are whole numbers */
    const struct endpoint *endpoints = list->items;
    int64_t amounts[LIMIT_SLICE];
    mean_call(tally, many, amounts);
    double a_day = 0;
    for (size_t i = 0; i < list->count; i++) {
        a_day += many / limits_utilisation(endpoint_limits(&endpoints[i], tally->workload), amounts,
                                           seconds_of(DAY_US));
    }
    struct limits_config room = {0};
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        room.size[limit] = limit == LIMIT_RPD && a_day < 1e15 ? larger(1, llround(a_day)) : UNSET;
    }
    return room;
}

void room_note_overdraft(const struct list *list, const struct tally *tally,
                         struct long_run *long_run) {
    const struct endpoint *endpoints = list->items;
    double span_s = seconds_of(tally->workload->duration_us);
    for (size_t i = 0; i < tally->endpoint_count; i++) {
        const struct limits_config *limits = endpoint_limits(&endpoints[i], tally->workload);
        int64_t served[LIMIT_SLICE];
        mean_call(tally, (double)tally->endpoints[i].counts.replies[CAUSE_OK], served);
        long_run->spends_allowance |= limits_utilisation(limits, served, span_s) > SLIGHT_OVERDRAFT;
        for (enum limit limit = LIMIT_RPD; limit < LIMIT_SLICE; limit++) {
            double spent = (double)served[limit] / (double)limits->size[limit];
            long_run->overdraws |=
                spent > span_s / seconds_of(DAY_US) * SLIGHT_OVERDRAFT && spent < 1;
        }
    }
}

/* A day's limit becomes a minute's, or all of it would be spent in the run's first minutes. */
void room_without_allowance(struct limits_config *limits, int64_t duration_us) {
    static const enum limit by_minute[LIMIT_SLICE] = {
        [LIMIT_RPD] = LIMIT_RPM, [LIMIT_TPD] = LIMIT_TPM};
    double minutes = (double)duration_us / MINUTE_US;
    for (enum limit limit = LIMIT_SLICE; limit-- > 0;) {
        int64_t *size = &limits->size[limit];
        if (*size != UNSET && limit >= LIMIT_RPD) {
            int64_t *short_size = &limits->size[by_minute[limit]];
            *short_size = smaller(*short_size == UNSET ? INT64_MAX : *short_size,
                                  divide_up(*size, DAY_US / MINUTE_US));
            *size = UNSET;
        } else if (*size != UNSET) {
            *size = (int64_t)ceil((double)*size * minutes / (minutes + 1));
        }
    }
}
