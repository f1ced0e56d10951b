/* Loaded into a user's program beside libfaketime, for two things that it does not do.
 *
 * It misses some timed waits, among them those of Python's threading, C++ and Rust. Their deadlines
 * are on the fast clock, which the kernel does not know, so they would never end. A deadline D
 * becomes real_now + (D - fast_now) / speed.
 *
 * And it cannot say whom it reached. A program that connects through the C library reads its clock
 * there too, which static and Go programs do not; so the port of each such socket is noted. */
#include "sim/programs/preload/timed_waits.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* The library's own, not the next in line: a newer libfaketime would scale the wait again. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(&(name)) found;                                                          \
        found ? found : (found = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), #name));          \
    })

static const long double BILLION = 1e9L;
static const char *ports_path;
static double speed = 1;

/* At the start, since the program may change its environment. */
__attribute__((constructor)) static void read_settings(void) {
    const char *given = getenv(SPEED_VARIABLE);
    speed = given ? strtod(given, NULL) : 1;
    ports_path = getenv(PORTS_VARIABLE);
}

static long double seconds_of(const struct timespec *time) {
    return time->tv_sec + time->tv_nsec / BILLION;
}

static struct timespec time_of(long double seconds) {
    seconds = seconds < 0 ? 0 : seconds > 1e15L ? 1e15L : seconds;
    return (struct timespec){(time_t)seconds, (long)((seconds - (time_t)seconds) * BILLION)};
}

static struct timespec real_deadline(clockid_t clock, const struct timespec *deadline) {
    struct timespec fast;
    struct timespec real;
    clock_gettime(clock, &fast);
    REAL(clock_gettime)(clock, &real);
    return time_of(seconds_of(&real) + (seconds_of(deadline) - seconds_of(&fast)) / speed);
}

/* Zero means "never", so a short time must not round to it. */
static struct timeval real_interval(struct timeval fast) {
    struct timespec real = time_of((fast.tv_sec + fast.tv_usec / 1e6L) / speed);
    long microseconds = real.tv_nsec / 1000;
    return (struct timeval){real.tv_sec, microseconds ? microseconds : timerisset(&fast)};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    struct timespec real = real_deadline(clock, deadline);
    return REAL(sem_clockwait)(semaphore, clock, &real);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    return sem_clockwait(semaphore, CLOCK_REALTIME, deadline);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
    struct timespec real = real_deadline(clock, deadline);
    return REAL(pthread_cond_clockwait)(condition, mutex, clock, &real);
}

long syscall(long number, ...) {
    enum { OPERATION = 1, TIMEOUT = 3 };
    void *words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) {
        words[i] = va_arg(list, void *);
    }
    va_end(list);
    struct timespec real;
    long operation = (long)words[OPERATION];
    if (number == SYS_futex && words[TIMEOUT] &&
        (int)(operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
        real = real_deadline(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                             words[TIMEOUT]);
        words[TIMEOUT] = &real;
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int setsockopt(int socket, int level, int name, const void *value, socklen_t length) {
    struct timeval real;
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO) &&
        length == sizeof real) {
        real = real_interval(*(const struct timeval *)value);
        value = &real;
    }
    return REAL(setsockopt)(socket, level, name, value, length);
}

int setitimer(__itimer_which_t which, const struct itimerval *fast, struct itimerval *old) {
    struct itimerval real;
    if (which == ITIMER_REAL && fast) {
        real = (struct itimerval){real_interval(fast->it_interval), real_interval(fast->it_value)};
        fast = &real;
    }
    return REAL(setitimer)(which, fast, old);
}

int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    int result = REAL(connect)(socket, address, length);
    int cause = errno;
    struct sockaddr_in6 own = {0}; /* both families keep the port in the same place */
    socklen_t own_length = sizeof own;
    int file = ports_path ? open(ports_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        getsockname(socket, (struct sockaddr *)&own, &own_length);
        uint16_t port = ntohs(own.sin6_port);
        (void)!write(file, &port, sizeof port);
        close(file);
    }
    errno = cause;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
