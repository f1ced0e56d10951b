/* A trace is taken as one draw of a Poisson process whose rate changes. Scaling multiplies the
 * rate, so it must multiply the bursts and not the noise of that draw.
 *
 * Below 1, rows are kept at random, which thins such a process exactly. Above 1, every row stays,
 * and copies are added at random times within each steady stretch: one in which no test tells a
 * part from the rest. A Poisson trace is one stretch, so the sum is Poisson again. Where the rate
 * changes too fast for any stretch, a row's copies follow it closely.
 *
 * Each test is a log-likelihood ratio. That of m and n gaps, lasting s and t, having two rates is
 *
 *   m ln(m / s) + n ln(n / t) - (m + n) ln((m + n) / (s + t))
 *
 * and that of rows having two mean sizes is half the square of their z-score. Luck takes one above
 * x about once in e^x times, and there are about as many tests as rows. */
#include "sim/scenario/workload.h"

#include "common/random.h"
#include "common/units.h"

/* Fewer gaps than this would pass for steady whatever they hold. */
enum { LEAST_STEADY_GAPS = 16 };

/* The logarithm of the mean gap, less the gaps' mean logarithm. It is 0.58 for Poisson arrivals,
 * and above this for bursts that come too regularly to fail the tests. */
#define MOST_CLUMPING 1.0

/* A gap so many times the one before it ends a burst, and the burst's copies stay out of it. */
enum { SILENCE_IN_GAPS = 16 };

/* About one Poisson trace in so many fails a test somewhere. */
#define TRACES_A_FALSE_ALARM 50.0

/* A prime above any count of rows, so that steps of it visit each row of a stretch in turn. */
#define SHUFFLE_STEP UINT64_C(2654435761)

/* Some rows, each with the gap that follows it. */
struct steady_stretch {
    bool is_steady;
    double rows;
    double length_us;
    double longest_gap_us;
    double log_gaps;
    double tokens;
    double squared_tokens;
};

/* Rows with one stamp show that the clock is coarse. Its tick divides every time. */
static int64_t tick_of(const struct trace *trace) {
    int64_t tick_us = 0;
    bool has_tie = false;
    for (size_t row = 1; row < trace->count && tick_us != 1; row++) {
        int64_t gap_us = trace->rows[row].due_us - trace->rows[row - 1].due_us;
        has_tie = has_tie || !gap_us;
        while (gap_us) {
            int64_t rest_us = tick_us % gap_us;
            tick_us = gap_us;
            gap_us = rest_us;
        }
    }
    return has_tie && tick_us ? tick_us : 1;
}

/* How many rows next to this one, on one side (1 or -1), have its stamp. */
static int64_t ties_beside(const struct trace *trace, size_t row, int64_t side) {
    int64_t most = side < 0 ? (int64_t)row : (int64_t)(trace->count - 1 - row);
    const struct trace_row *own = &trace->rows[row];
    int64_t ties = 0;
    for (int64_t step = 1; step;) {
        bool is_tie = ties + step <= most && own[side * (ties + step)].due_us == own->due_us;
        ties += is_tie ? step : 0;
        step = is_tie ? 2 * step : step / 2;
    }
    return ties;
}

/* Rows with one stamp are spread over their tick. The row after the last is at that tick's end. */
static double time_us(const struct scaling *scaling, size_t row) {
    const struct trace *trace = scaling->trace;
    if (row == trace->count) {
        return (double)(trace->rows[row - 1].due_us + scaling->tick_us);
    }
    double before = (double)ties_beside(trace, row, -1);
    double share = before ? before / (before + 1 + (double)ties_beside(trace, row, 1)) : 0;
    return (double)trace->rows[row].due_us + share * (double)scaling->tick_us;
}

static double rate_fit(double gaps, double length_us) {
    return gaps * log(gaps / fmax(length_us, 1e-9));
}

static double two_rates_ratio(const struct steady_stretch *whole, double gaps, double length_us) {
    return rate_fit(gaps, length_us) + rate_fit(whole->rows - gaps, whole->length_us - length_us) -
           rate_fit(whole->rows, whole->length_us);
}

static double two_sizes_ratio(const struct steady_stretch *whole,
                              const struct steady_stretch *part) {
    double mean = whole->tokens / whole->rows;
    double variance = fmax(1, whole->squared_tokens / whole->rows - mean * mean);
    double excess = part->tokens - part->rows * mean;
    return excess * excess / (2 * variance * part->rows * (1 - part->rows / whole->rows));
}

static struct steady_stretch join(const struct scaling *scaling, struct steady_stretch a,
                                  struct steady_stretch b) {
    struct steady_stretch whole = {.rows = a.rows + b.rows,
                                   .length_us = a.length_us + b.length_us,
                                   .longest_gap_us = fmax(a.longest_gap_us, b.longest_gap_us),
                                   .log_gaps = a.log_gaps + b.log_gaps,
                                   .tokens = a.tokens + b.tokens,
                                   .squared_tokens = a.squared_tokens + b.squared_tokens};
    double most = log(TRACES_A_FALSE_ALARM * (double)scaling->trace->count);
    whole.is_steady = a.is_steady && b.is_steady &&
                      two_rates_ratio(&whole, a.rows, a.length_us) < most &&
                      two_rates_ratio(&whole, 1, whole.longest_gap_us) < most &&
                      two_sizes_ratio(&whole, &a) < most;
    return whole;
}

static struct steady_stretch measure(const struct scaling *scaling, size_t first, size_t end) {
    if (end - first == 1) {
        const struct trace_row *row = &scaling->trace->rows[first];
        double gap_us = time_us(scaling, end) - time_us(scaling, first);
        double tokens = (double)row->input_tokens + row->output_tokens;
        return (struct steady_stretch){
            true, 1, gap_us, gap_us, log(fmax(gap_us, 1e-3)), tokens, tokens * tokens};
    }
    size_t middle = first + (end - first) / 2;
    struct steady_stretch half = measure(scaling, first, middle);
    return half.is_steady ? join(scaling, half, measure(scaling, middle, end)) : half;
}

/* Doubles the stretch for as long as it stays steady. */
static struct steady_stretch longest_stretch(const struct scaling *scaling, size_t first) {
    size_t last = scaling->trace->count - 1;
    struct steady_stretch stretch = measure(scaling, first, first + 1);
    for (size_t middle = first + 1; middle < last; middle = first + (size_t)stretch.rows) {
        size_t end = (size_t)smaller((int64_t)(2 * middle - first), (int64_t)last);
        struct steady_stretch doubled = join(scaling, stretch, measure(scaling, middle, end));
        if (!doubled.is_steady) {
            break;
        }
        stretch = doubled;
    }
    return stretch;
}

/* Rows in no steady stretch go one by one. The last has no gap, and goes with the one before. */
static size_t end_of_stretch(struct scaling *scaling, size_t first) {
    size_t end = first + 1;
    if (first >= scaling->bursty_end_row) {
        struct steady_stretch stretch = longest_stretch(scaling, first);
        if (log(stretch.length_us / stretch.rows) - stretch.log_gaps / stretch.rows >
            MOST_CLUMPING) {
            scaling->bursty_end_row = first + (size_t)stretch.rows;
        } else if (stretch.rows >= LEAST_STEADY_GAPS) {
            end = first + (size_t)stretch.rows;
        }
    }
    return end + (end + 1 == scaling->trace->count);
}

/* The least of so many uniform points in the time that is left. */
static void draw_copy_time(struct scaling *scaling) {
    if (scaling->copies_left) {
        double share = -expm1(-random_exponential(&scaling->random) / (double)scaling->copies_left);
        scaling->copy_us += share * (scaling->end_us - scaling->copy_us);
    }
}

static void begin_stretch(struct scaling *scaling) {
    size_t first = scaling->first_row = scaling->end_row;
    size_t end = scaling->end_row = end_of_stretch(scaling, first);
    scaling->copy_us = time_us(scaling, first);
    scaling->end_us = time_us(scaling, end);
    if (first && end == first + 1) {
        double before_us = scaling->copy_us - time_us(scaling, first - 1);
        if (scaling->end_us - scaling->copy_us > SILENCE_IN_GAPS * before_us) {
            scaling->end_us = scaling->copy_us + before_us;
        }
    }
    int64_t jobs_by_end = scaling->jobs * (int64_t)end / larger(1, (int64_t)scaling->trace->count);
    scaling->copies_left = jobs_by_end - scaling->jobs_given - (int64_t)(end - first);
    scaling->shuffle = (uint64_t)(retrylab_uniform(&scaling->random) * (double)(end - first));
    draw_copy_time(scaling);
}

int64_t scaled_job_count(const struct trace *trace, double scale) {
    return larger(1, llround((double)trace->count * scale));
}

void scaling_start(struct scaling *scaling, const struct trace *trace, double scale,
                   uint64_t random) {
    *scaling = (struct scaling){.trace = trace,
                                .random = random,
                                .jobs = scaled_job_count(trace, scale),
                                .tick_us = scale > 1 ? tick_of(trace) : 1};
}

size_t scaling_next(struct scaling *scaling, int64_t *due_us) {
    const struct trace *trace = scaling->trace;
    bool adds_copies = scaling->jobs > (int64_t)trace->count;
    if (adds_copies && scaling->next_row == scaling->end_row && !scaling->copies_left) {
        begin_stretch(scaling);
    }
    double wanted = (double)(scaling->jobs - scaling->jobs_given++);
    /* Selection sampling: a row's chance is the jobs still wanted over the rows still left. */
    while (!adds_copies &&
           retrylab_uniform(&scaling->random) * (double)(trace->count - scaling->next_row) >=
               wanted) {
        scaling->next_row++;
    }
    int64_t copy_us = round_down((int64_t)scaling->copy_us, scaling->tick_us);
    if (!scaling->copies_left || (scaling->next_row < scaling->end_row &&
                                  trace->rows[scaling->next_row].due_us <= copy_us)) {
        *due_us = trace->rows[scaling->next_row].due_us;
        return scaling->next_row++;
    }
    *due_us = copy_us;
    scaling->copies_left--;
    draw_copy_time(scaling);
    int64_t stretch_rows = larger(1, (int64_t)(scaling->end_row - scaling->first_row));
    scaling->shuffle = (scaling->shuffle + SHUFFLE_STEP) % (uint64_t)stretch_rows;
    return scaling->first_row + scaling->shuffle;
}
