/* Means of a few runs, and whether two of them differ by more than chance (Student's t). */
#pragma once

#include <stddef.h>

/* Start from `{0}`. */
struct sample {
    size_t count;
    double mean;
    double squares; /* of the distances from the mean */
};

/* NaN is skipped. */
void sample_add(struct sample *sample, double value);

/* Half the width of the mean's 95% interval; NaN for fewer than two values. */
double sample_ci95(const struct sample *sample);

/* The sample that has this mean and that interval. */
struct sample sample_from_ci95(size_t count, double mean, double ci95);

/* The chance that noise alone puts the mean this far to one side of 0, or two samples' means this
 * far apart in one direction. NaN where there are too few values to tell. */
double sample_p_value(const struct sample *gaps);
double samples_p_value(const struct sample *a, const struct sample *b);

/* For qsort, of doubles or of structs whose first member is one. */
int compare_doubles(const void *a, const void *b);
void sort_doubles(double *values, size_t count);

/* The 97.5th percentile of Student's t. */
double student_t_975(size_t degrees_of_freedom);
