/* Attempts a second on one core for each engine, and how often each calls the allocator. */
#include "common/platform/clock.h"
#include "sim/comparison.h"

#include <stdio.h>
#include <stdlib.h>

static volatile long allocations;

/* NOLINTBEGIN: counts calls on their way to glibc's own allocator, under its own names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}
/* NOLINTEND */

static void measure(enum engine engine, int jobs) {
    struct text source = {0};
    text_printf(&source,
                "{\"server\": {\"rpm\": 600}, \"workload\": {\"jobs\": %d, \"rate\": 20},"
                " \"strategies\": [\"full-jitter\"], \"runs\": 1}",
                jobs);
    cJSON *json = cJSON_Parse(source.data);
    struct scenario scenario;
    struct comparison comparison;
    struct error error;
    struct run_options options = {.engine = engine, .seed = 1, .parallel.threads = 1};
    bool ready = scenario_read(json, &scenario, &error);
    long allocations_before = allocations;
    int64_t started_us = monotonic_now_us();
    if (!ready || !comparison_run(&scenario, &options, &comparison, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    double seconds = seconds_of(monotonic_now_us() - started_us);
    double attempts = comparison.summaries[0].mean.of[FIGURE_ATTEMPTS];
    printf("%-6s engine: %10.0f attempts/s  (%.0f attempts, %ld allocations)\n",
           engine_names[engine], attempts / seconds, attempts, allocations - allocations_before);
    comparison_free(&comparison);
    scenario_free(&scenario);
    cJSON_Delete(json);
    text_free(&source);
}

int main(void) {
    int divisor = getenv("SMOKE") ? 100 : 1;
    measure(ENGINE_HTTP, 10000 / divisor);
    measure(ENGINE_MEMORY, 2000000 / divisor);
    return EXIT_SUCCESS;
}
