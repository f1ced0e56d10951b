#include "mockserver/model/limit_set.h"

#include "common/hot_path.h"
#include "common/memory.h"
#include "common/random.h"

#include <stdlib.h>

/* Output is counted each second as it is produced, or in this many steps if it takes longer. The
 * steps of all requests share a grid, which leaves few for a hint to look through. So do the
 * settlements at an output rate above 1, which can be charges too. */
enum { MOST_STEPS = 16 };
#define STEP_GRID_US (100 * MILLISECOND_US)

static void add_limiter(struct limit_set *set, enum limit limit, enum window window, int64_t size,
                        int64_t period_us, int64_t burst) {
    set->active[set->count++] = limit;
    limiter_init(&set->limiters[limit], window, size, period_us, burst);
    set->limiters[limit].phase_us = larger(0, set->config->phase_us);
    set->limiters[limit].is_estimated = window == WINDOW_SLIDING && set->config->estimated;
}

void limit_set_init(struct limit_set *set, const struct server_config *config,
                    const struct limits_config *limits, const struct dialect *dialect) {
    *set = (struct limit_set){.config = config, .counting = dialect->counting};
    struct counting counting = server_counting(config, dialect);
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        int64_t size = limits->size[limit];
        if (size != UNSET) {
            add_limiter(set, limit, counting.window, size, limit_period_us(limit),
                        limit == LIMIT_RPM && limits->burst != UNSET ? limits->burst : size);
        }
        if (limits->starts_spent[limit]) {
            limiter_take(&set->limiters[limit], size);
        }
    }
    for (enum limit limit = 0; counting.slice_us != UNSET && limit < LIMIT_RPD; limit++) {
        int64_t size = limits->size[limit];
        if (size != UNSET && (limit == LIMIT_RPM || counting.slices_tokens)) {
            int64_t share = divide_up(size * counting.slice_us, MINUTE_US);
            bool refills = counting.window == WINDOW_BUCKET;
            add_limiter(set, LIMIT_SLICE + limit, counting.window, refills ? size : share,
                        refills ? MINUTE_US : counting.slice_us, share);
        }
    }
}

static void free_adjustments_before(struct limit_set *set, const struct adjustment *kept) {
    for (struct adjustment *first; (first = set->adjustments[0]) != kept; free(first)) {
        for (size_t level = 0; level < SKIP_LEVELS && set->adjustments[level] == first; level++) {
            set->adjustments[level] = first->next[level];
        }
    }
}

void limit_set_free(struct limit_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        limiter_free(&set->limiters[set->active[i]]);
    }
    history_free(&set->served);
    free_adjustments_before(set, NULL);
}

static int64_t next_due_us(const struct limit_set *set) {
    return set->next_due ? set->next_due->due_us : INT64_MAX;
}

/* The link that leads past `time_us`, at each level. */
static void find_links(struct limit_set *set, int64_t time_us, struct adjustment **links[]) {
    struct adjustment **next = set->adjustments;
    for (size_t level = SKIP_LEVELS; level--;) {
        while (next[level] && next[level]->due_us <= time_us) {
            next = next[level]->next;
        }
        links[level] = &next[level];
    }
}

static APART void schedule(struct limit_set *set, enum limit limit, int64_t amount,
                           int64_t due_us) {
    struct adjustment **links[SKIP_LEVELS];
    free_adjustments_before(set, set->next_due);
    find_links(set, due_us - 1, links);
    if (*links[0] && (*links[0])->due_us == due_us) {
        /* Charges of one instant add up, and so do refunds that go back to one period. */
        for (struct adjustment *same = *links[0]; same && same->due_us == due_us;
             same = same->next[0]) {
            if (same->limit == limit && (same->amount > 0) == (amount > 0) &&
                llabs(same->amount) < MOST_TOKENS &&
                limiter_is_current(&set->limiters[limit], same->reserved_us)) {
                same->amount += amount;
                return;
            }
        }
        find_links(set, due_us, links);
    }
    set->last_charge_us = larger(set->last_charge_us, amount > 0 ? due_us : 0);
    /* Each level has an eighth of those in the level below. */
    uint64_t draw = random_derive(0, set->scheduled++);
    size_t levels = (size_t)smaller(1 + __builtin_clzll(draw | 1) / 3, SKIP_LEVELS);
    struct adjustment *added =
        reallocate(NULL, 1, sizeof *added + levels * sizeof(struct adjustment *));
    *added = (struct adjustment){due_us, set->now_us, amount, limit};
    for (size_t level = 0; level < levels; level++) {
        added->next[level] = *links[level];
        *links[level] = added;
    }
    set->next_due = set->adjustments[0];
    set->pending++;
}

static void adjust_next(struct limit_set *set) {
    const struct adjustment *due = set->next_due;
    limiter_adjust(&set->limiters[due->limit], due->amount, due->reserved_us, due->due_us);
    set->next_due = due->next[0];
    set->pending--;
}

void limit_set_advance(struct limit_set *set, int64_t now_us) {
    while (next_due_us(set) <= now_us) {
        adjust_next(set);
    }
    set->now_us = now_us;
    for (size_t i = 0; i < set->count; i++) {
        limiter_advance(&set->limiters[set->active[i]], now_us);
    }
}

int64_t limit_period_us(enum limit limit) {
    return limit == LIMIT_RPD || limit == LIMIT_TPD ? DAY_US : MINUTE_US;
}

int64_t limit_amount(enum limit limit, const struct request *request) {
    if (limit_counts_requests(limit)) {
        return 1;
    }
    if (limit == LIMIT_ITPM) {
        return request->input_tokens;
    }
    return limit == LIMIT_OTPM ? request->output_tokens : request_charge(request);
}

int64_t limit_reservation(enum limit limit, const struct request *request) {
    if (limit == LIMIT_TPM || limit == LIMIT_TPD) {
        return request_reservation(request);
    }
    if (limit != LIMIT_OTPM) {
        return limit_amount(limit, request);
    }
    if (request_pays_as_produced(request)) {
        return 0;
    }
    return request_output_rate(request) ? request->max_tokens : request->output_tokens;
}

static int64_t within_slice(const struct limit_set *set, enum limit limit, int64_t amount) {
    return limit < LIMIT_SLICE ? amount : smaller(amount, limiter_burst(&set->limiters[limit]));
}

int64_t limit_set_amount(const struct limit_set *set, enum limit limit,
                         const struct request *request) {
    if (limit_counts_requests(limit) || request->charging.provisioned) {
        return 1;
    }
    int64_t amount = limit_reservation(limit_whole(limit), request);
    bool needs_any_room = !amount && request->output_tokens && limit_whole(limit) != LIMIT_ITPM;
    return needs_any_room ? 1 : within_slice(set, limit, amount);
}

/* The ramp is the limit behind `slow_down`: a request is refused once those served in the last 60 s
 * reach max(floor, growth x those served in the 60 s before). As the earlier minute's requests age
 * out the threshold falls, so an instant that passes can be followed by one that does not. */
static bool passes_ramp(const struct ramp_config *ramp, int64_t recent, int64_t earlier) {
    /* The margin keeps 1.1 x 100 at 110, which a double puts just above. */
    return recent < ramp->floor_rpm ||
           (double)recent < ramp->growth * (double)earlier * (1 - 1e-14);
}

/* `time_us` if a request would pass then, with no other traffic. Otherwise a later instant before
 * which none can. */
static int64_t ramp_chance_us(const struct limit_set *set, int64_t time_us) {
    const struct ramp_config *ramp = &set->config->slow_down;
    if (ramp->floor_rpm == UNSET) {
        return time_us;
    }
    int64_t recent = history_sum_after(&set->served, time_us - MINUTE_US);
    int64_t both = history_sum_after(&set->served, time_us - 2 * MINUTE_US);
    if (passes_ramp(ramp, recent, both - recent)) {
        return time_us;
    }
    /* The most that may still be recent, if none left the earlier minute meanwhile. */
    int64_t passing = 0;
    for (int64_t failing = recent; failing - passing > 1;) {
        int64_t middle = passing + (failing - passing) / 2;
        *(passes_ramp(ramp, middle, both - middle) ? &passing : &failing) = middle;
    }
    return history_time_leaving(&set->served, passing) + MINUTE_US;
}

enum cause limit_set_judge(const struct limit_set *set, const struct request *request,
                           enum limit *hit) {
    enum cause cause = CAUSE_OK;
    for (size_t i = 0; i < set->count; i++) {
        const struct limiter *limiter = &set->limiters[set->active[i]];
        int64_t amount = limit_set_amount(set, set->active[i], request);
        if (amount > limiter->size) {
            *hit = set->active[i];
            return CAUSE_TOO_LARGE;
        }
        if (cause == CAUSE_OK && amount > limiter_remaining(limiter)) {
            *hit = set->active[i];
            cause = CAUSE_RATE_LIMIT;
        }
    }
    if (cause == CAUSE_OK && ramp_chance_us(set, set->now_us) > set->now_us) {
        return CAUSE_SLOW_DOWN;
    }
    return cause;
}

static int64_t cost_of(const struct limit_set *set, enum limit limit,
                       const struct request *request) {
    return within_slice(set, limit, limit_amount(limit_whole(limit), request));
}

static void note_served(struct limit_set *set) {
    if (set->config->slow_down.floor_rpm != UNSET) {
        history_forget_until(&set->served, set->now_us - 2 * MINUTE_US);
        history_add(&set->served, set->now_us, 1);
    }
}

void limit_set_charge(struct limit_set *set, const struct request *request) {
    for (size_t i = 0; i < set->count; i++) {
        limiter_take(&set->limiters[set->active[i]], cost_of(set, set->active[i], request));
    }
    note_served(set);
}

void limit_set_serve(struct limit_set *set, const struct request *request, int64_t from_us,
                     int64_t until_us) {
    bool in_steps = request_pays_as_produced(request);
    if (!in_steps && !request_output_rate(request)) {
        limit_set_charge(set, request);
        return;
    }
    if (request_output_rate(request) > 1) {
        until_us = larger(set->now_us, round_down(until_us, STEP_GRID_US));
    }
    int64_t span_us = until_us - from_us;
    int64_t steps = in_steps ? larger(1, smaller(divide_up(span_us, SECOND_US), MOST_STEPS)) : 1;
    for (size_t i = 0; i < set->count; i++) {
        enum limit limit = set->active[i];
        if (limit_counts_requests(limit)) {
            limiter_take(&set->limiters[limit], 1);
            continue;
        }
        int64_t reserved = within_slice(set, limit, limit_reservation(limit_whole(limit), request));
        int64_t rest = cost_of(set, limit, request) - reserved;
        int64_t last_us = limiter_hold(&set->limiters[limit], reserved, larger(0, -rest), until_us);
        for (int64_t step = 1; rest && step <= steps; step++) {
            int64_t due_us =
                round_down(from_us + span_us * step / steps, in_steps ? STEP_GRID_US : 1);
            schedule(set, limit, rest * step / steps - rest * (step - 1) / steps,
                     larger(smaller(due_us, last_us), set->now_us));
        }
    }
    note_served(set);
}

void limit_set_count_failure(struct limit_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        if (limit_counts_requests(set->active[i])) {
            limiter_take(&set->limiters[set->active[i]], 1);
        }
    }
}

/* As limit_set_passes_at_us, if no adjustment were to come. With `skips_output` it looks only at
 * the limits that are never adjusted. */
static int64_t passes_unadjusted_us(const struct limit_set *set, const struct request *request,
                                    int64_t first_us, int64_t step_us, int64_t slack_us,
                                    bool skips_output) {
    int64_t earliest_us = first_us;
    for (size_t i = 0; i < set->count; i++) {
        enum limit limit = set->active[i];
        if (!skips_output || limit_counts_requests(limit) || limit_whole(limit) == LIMIT_ITPM) {
            earliest_us = limiter_fits_from_us(&set->limiters[limit],
                                               limit_set_amount(set, limit, request), earliest_us);
        }
    }
    for (;;) {
        int64_t time_us = earliest_us == first_us
                              ? first_us
                              : first_us + round_up(earliest_us - first_us, step_us);
        earliest_us = larger(ramp_chance_us(set, time_us),
                             ramp_chance_us(set, time_us + slack_us) - slack_us);
        if (earliest_us == time_us) {
            return time_us;
        }
    }
}

static bool passes_then(const struct limit_set *set, const struct request *request,
                        int64_t time_us) {
    struct limit_set forecast = *set;
    enum limit hit;
    limit_set_advance(&forecast, time_us);
    return limit_set_judge(&forecast, request, &hit) == CAUSE_OK;
}

/* Plays the adjustments on a copy of the set, which shares their list and the histories. While any
 * charge is to come, that takes all those before the answer, which the grid keeps few. */
static APART int64_t passes_adjusted_us(struct limit_set *set, const struct request *request,
                                        int64_t first_us, int64_t step_us, int64_t slack_us) {
    while (next_due_us(set) <= set->now_us) { /* a copy may add only at later times */
        adjust_next(set);
    }
    for (size_t i = 0; i < set->count; i++) {
        history_reserve(&set->limiters[set->active[i]].history, set->pending);
    }
    struct limit_set forecast = *set;
    if (next_due_us(set) > set->last_charge_us) { /* skip the wait that no refund shortens */
        first_us = passes_unadjusted_us(set, request, first_us, step_us, slack_us, true);
    }
    for (;;) {
        int64_t time_us =
            passes_unadjusted_us(&forecast, request, first_us, step_us, slack_us, false);
        int64_t due_us = next_due_us(&forecast);
        bool only_refunds = due_us > set->last_charge_us;
        if (due_us > time_us + slack_us ||
            (only_refunds && (time_us == first_us || due_us > time_us))) {
            return time_us;
        }
        if (due_us <= time_us) {
            first_us += round_up(larger(0, due_us - first_us), step_us);
            if (only_refunds) { /* the first few are usually enough */
                adjust_next(&forecast);
            } else {
                limit_set_advance(&forecast, first_us);
            }
        } else if (passes_then(&forecast, request, time_us + slack_us)) {
            return time_us;
        } else {
            first_us = time_us + step_us;
        }
    }
}

int64_t limit_set_passes_at_us(struct limit_set *set, const struct request *request,
                               int64_t first_us, int64_t step_us, int64_t slack_us) {
    int64_t time_us = passes_unadjusted_us(set, request, first_us, step_us, slack_us, false);
    return next_due_us(set) > time_us + slack_us
               ? time_us
               : passes_adjusted_us(set, request, first_us, step_us, slack_us);
}
