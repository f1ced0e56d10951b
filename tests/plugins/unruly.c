/* Strategies that load well and then misbehave. */
#include "../../include/retrylab.h"

#include <signal.h>
#include <stdlib.h>

static struct retrylab_step retry_at_once(const struct retrylab_call *call,
                                          const struct retrylab_reply *reply) {
    (void)call;
    (void)reply;
    return retrylab_send();
}

static struct retrylab_step put_off(const struct retrylab_call *call) {
    return retrylab_wait_until(call->now_us + 1);
}

static struct retrylab_step park(const struct retrylab_call *call) {
    (void)call;
    return retrylab_park();
}

static struct retrylab_step wait_for_now(const struct retrylab_call *call) {
    return retrylab_wait_until(call->now_us);
}

static struct retrylab_step spin(const struct retrylab_call *call) {
    const volatile int64_t *now_us = &call->now_us;
    while (*now_us >= 0) {
    }
    return retrylab_send();
}

static struct retrylab_step crash(const struct retrylab_call *call) {
    (void)call;
    raise(SIGSEGV);
    return retrylab_send();
}

static struct retrylab_step recurse(const struct retrylab_call *call) {
    struct retrylab_call copy = *call;
    return call->now_us >= 0 ? recurse(&copy) : retrylab_send();
}

static void close_badly(void *process) {
    (void)process;
    abort();
}

#define UNRULY(its_name, ...)                                                                      \
    &(const struct retrylab_strategy) {                                                            \
        .name = (its_name), .settings.max_attempts = INT64_MAX, __VA_ARGS__                        \
    }

RETRYLAB_PLUGIN(UNRULY("endless", .retry = retry_at_once), UNRULY("dawdler", .admit = put_off),
                UNRULY("parker", .admit = park), UNRULY("time-stopper", .admit = wait_for_now),
                UNRULY("spinner", .admit = spin), UNRULY("crasher", .admit = crash),
                UNRULY("recurser", .admit = recurse),
                UNRULY("bad-closer", .retry = retry_at_once, .process_size = 1,
                       .close = close_badly));
