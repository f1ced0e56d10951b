#include "common/statistics.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* Welford's way gives equal values a spread of exactly 0. */
void sample_add(struct sample *sample, double value) {
    if (!isnan(value)) {
        double gap = value - sample->mean;
        sample->mean += gap / (double)++sample->count;
        sample->squares += gap * (value - sample->mean);
    }
}

double student_t_975(size_t degrees_of_freedom) {
    static const double few[] = {NAN,      12.706205, 4.302653, 3.182446, 2.776445, 2.570582,
                                 2.446912, 2.364624,  2.306004, 2.262157, 2.228139};
    if (degrees_of_freedom < COUNT_OF(few)) {
        return few[degrees_of_freedom];
    }
    /* Fisher's expansion in 1/n around the normal quantile; within 0.00001 from here on. */
    double n = (double)degrees_of_freedom;
    return 1.959964 + (2.372271 + (2.822499 + (2.555850 + 1.589534 / n) / n) / n) / n;
}

double sample_ci95(const struct sample *sample) {
    double n = (double)sample->count;
    return n > 1 ? student_t_975(sample->count - 1) * sqrt(sample->squares / (n - 1) / n) : NAN;
}

struct sample sample_from_ci95(size_t count, double mean, double ci95) {
    double n = (double)count;
    return (struct sample){count, mean,
                           n > 1 ? pow(ci95 / student_t_975(count - 1), 2) * n * (n - 1) : 0};
}

/* P(T > |t|), by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double student_tail(double gap, double standard_error, size_t degrees_of_freedom) {
    double angle = atan2(fabs(gap), standard_error * sqrt((double)degrees_of_freedom));
    size_t odd = degrees_of_freedom % 2;
    double term = odd ? cos(angle) : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= degrees_of_freedom; power += 2) {
        sum += term;
        term *= pow(cos(angle), 2) * (double)(power + 1) / (double)(power + 2);
    }
    return (1 - (odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum)) / 2;
}

double sample_p_value(const struct sample *gaps) {
    double n = (double)gaps->count;
    return n > 1 ? student_tail(gaps->mean, sqrt(gaps->squares / (n - 1) / n), gaps->count - 1)
                 : NAN;
}

double samples_p_value(const struct sample *a, const struct sample *b) {
    if (!a->count || !b->count || a->count + b->count < 3) {
        return NAN;
    }
    size_t degrees_of_freedom = a->count + b->count - 2;
    double variance = (a->squares + b->squares) / (double)degrees_of_freedom;
    return student_tail(a->mean - b->mean,
                        sqrt(variance / (double)a->count + variance / (double)b->count),
                        degrees_of_freedom);
}

int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}
