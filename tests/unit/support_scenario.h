/* Scenarios for tests, written with ' in place of ". */
#pragma once

#include "common/memory.h"
#include "sim/comparison.h"

#include <setjmp.h>
#include <stdarg.h>

/* The product has a fail() of its own; after this, use error_set, and fail_msg in a test. */
#undef fail
#include <cmocka.h>

cJSON *quoted_json(const char *text);

/* Each fails the test with the product's message. */
void read_scenario(struct scenario *scenario, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void simulate(const struct scenario *scenario, enum engine engine, uint64_t seed,
              struct comparison *comparison);

void assert_same_as_memory(const struct scenario *scenario, enum engine engine, uint64_t seed);

/* The means of the scenario's first strategy, on the memory engine. */
struct figures means_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A seeded whole number from `least` to `most`. */
int pick(uint64_t *random, int least, int most);

#define PICK_FROM(random, ...)                                                                     \
    ((const char *[]){__VA_ARGS__})[pick(random, 0, COUNT_OF(((const char *[]){__VA_ARGS__})) - 1)]

/* A scenario with a little of everything, and these `strategies`. */
void random_scenario(uint64_t *random, const char *strategies, struct text *out);

/* Unlike cmocka's float assertions, it keeps a double's precision and fails on NaN. */
#define assert_near(value, expected, margin) check_near(value, expected, margin, __FILE__, __LINE__)
void check_near(double value, double expected, double margin, const char *file, int line);
