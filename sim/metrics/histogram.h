/* Durations in 128 buckets to each doubling. A bucket remembers its greatest value, so a
 * percentile is a value that really occurred, never low and at most 0.8% high. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct histogram_bucket {
    int64_t count;
    int64_t greatest_us;
};

/* Start from `{0}`. */
struct histogram {
    struct histogram_bucket *buckets;
    size_t capacity;
    int64_t count;
    double sum_us;
};

void histogram_add(struct histogram *histogram, int64_t value_us);

/* Adds the counts. The sum is left alone, since it would depend on the order of merging. */
void histogram_merge(struct histogram *into, const struct histogram *from);

/* By nearest rank; NaN when empty. */
double histogram_percentile_s(const struct histogram *histogram, double percent);

void histogram_free(struct histogram *histogram);
