#include "common/platform/clock.h"

#include "common/memory.h"
#include "common/platform/descriptors.h"
#include "common/platform/system.h"
#include "common/units.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static int64_t read_us(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t monotonic_now_us(void) {
    return read_us(CLOCK_MONOTONIC);
}

int64_t unix_now_us(void) {
    return read_us(CLOCK_REALTIME);
}

struct paced_clock paced_clock_start(double speed) {
    return (struct paced_clock){monotonic_now_us(), unix_now_us(), speed};
}

int64_t paced_clock_now_us(const struct paced_clock *clock) {
    return (int64_t)((double)(monotonic_now_us() - clock->started_us) * clock->speed);
}

int64_t paced_clock_monotonic_us(const struct paced_clock *clock, int64_t time_us) {
    return clock->started_us +
           (int64_t)fmin(ceil((double)time_us / clock->speed), (double)NEVER_US);
}

static atomic_bool caught;

/* Readable from the first signal on, so one that comes just before a wait still ends it. */
static int bell[2] = {-1, -1};

static void on_interrupt(int signal_number) {
    (void)signal_number;
    if (!atomic_exchange(&caught, true)) {
        (void)!write(bell[1], "", 1);
    }
}

void interrupts_catch(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    open_pipe(bell);
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN) { /* nohup */
            sigaction(signals[i], &action, NULL);
        }
    }
}

bool interrupted(void) {
    return caught;
}

static void *read_to_end(void *unused) {
    for (char bytes[256]; read(STDIN_FILENO, bytes, sizeof bytes) > 0;) {
    }
    on_interrupt(SIGHUP);
    return unused;
}

void interrupt_at_end_of_input(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_to_end, NULL) == 0) {
        pthread_detach(thread);
    }
}

void wait_readable(int descriptor, int64_t timeout_us) {
    wait_any_readable(&descriptor, 1, timeout_us);
}

void wait_any_readable(const int *descriptors, size_t count, int64_t timeout_us) {
    struct pollfd watched[MOST_AWAITED + 1] = {{.fd = bell[0], .events = POLLIN}};
    for (size_t i = 0; i < count; i++) {
        watched[i + 1] = (struct pollfd){.fd = descriptors[i], .events = POLLIN};
    }
    /* Linux may overrun a timeout by up to 0.5%, so end early and let the caller wait again. */
    timeout_us -= timeout_us / 100;
    if (timeout_us > 0) {
        poll_us(watched, count + 1, timeout_us);
    }
}

int poll_us(struct pollfd *watched, size_t count, int64_t timeout_us) {
#if LINUX_CALLS
    struct timespec timeout = {timeout_us / SECOND_US, timeout_us % SECOND_US * 1000};
    return ppoll(watched, count, &timeout, NULL);
#else
    int64_t timeout_ms = (smaller(timeout_us, HOUR_US) + MILLISECOND_US - 1) / MILLISECOND_US;
    return poll(watched, (nfds_t)count, (int)timeout_ms);
#endif
}
