/* Each stream is derived from the seed and a stable label, never from another stream's position,
 * so a change of strategy leaves arrivals, sizes and each attempt's own draws as they were. */
#pragma once

#include "include/retrylab.h"

#include <math.h>
#include <string.h>

/* The 99th percentile of the standard normal distribution. */
#define NORMAL_P99 2.3263478740408408

enum stream_label { STREAM_ARRIVALS = 1, STREAM_SIZES, STREAM_SERVER, STREAM_STRATEGY };

static inline uint64_t random_derive(uint64_t seed, uint64_t label) {
    uint64_t stream = seed ^ retrylab_random(&label);
    return retrylab_random(&stream);
}

/* The seed whose stream 0 is this one's stream `label`. */
static inline uint64_t random_seed_to_begin_at(uint64_t seed, uint64_t label) {
    return seed ^ retrylab_random(&label) ^ retrylab_random(&(uint64_t){0});
}

/* For tables, not for secrecy. */
static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t count) {
    for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (count - done >= sizeof word) { /* a copy of a known size is one load */
            memcpy(&word, bytes + done, sizeof word);
        } else {
            memcpy(&word, bytes + done, count - done);
        }
        hash ^= word;
        hash = retrylab_random(&hash);
    }
    return hash;
}

static inline double random_exponential(uint64_t *stream) {
    return -log(1 - retrylab_uniform(stream));
}

static inline double random_log_normal(uint64_t *stream, double median, double p99) {
    double radius = sqrt(2 * random_exponential(stream)); /* Box-Muller */
    double normal = radius * cos(2 * M_PI * retrylab_uniform(stream));
    return median * pow(p99 / median, normal / NORMAL_P99);
}
