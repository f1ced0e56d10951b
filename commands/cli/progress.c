/* Shows on standard error that long work goes on: one line that changes in a terminal, and a plain
 * line now and then elsewhere. Work that ends within a moment prints nothing. */
#include "commands/cli/command.h"
#include "common/platform/clock.h"
#include "common/units.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TICK_US (100 * MILLISECOND_US)
#define FIRST_PLAIN_LINE_US (1500 * MILLISECOND_US)
#define LONGEST_SILENCE_US (30 * SECOND_US)

/* A thread of its own keeps time, since one task can take minutes. */
static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    int64_t started_us; /* 0 while stopped */
    int64_t next_line_us;
    size_t done;
    size_t count;
    bool line_is_open;
    char note[80];
} progress = {PTHREAD_ONCE_INIT, PTHREAD_MUTEX_INITIALIZER};

static void print_line(int64_t now_us) {
    bool is_terminal = isatty(STDERR_FILENO);
    int64_t elapsed_us = now_us - progress.started_us;
    if (!progress.started_us || (!is_terminal && now_us < progress.next_line_us)) {
        return;
    }
    char share[64] = "";
    if (progress.count) {
        snprintf(share, sizeof share, ": %zu of %zu done", progress.done, progress.count);
    }
    dprintf(STDERR_FILENO,
            is_terminal ? "\rWorking for %.0f s%s%s\033[K" : "Working for %.0f s%s%s\n",
            seconds_of(elapsed_us), share, progress.note);
    progress.line_is_open = is_terminal;
    progress.next_line_us = now_us + smaller(2 * elapsed_us, LONGEST_SILENCE_US);
}

static void *tick(void *unused) {
    while (usleep(TICK_US) == 0) {
        pthread_mutex_lock(&progress.lock);
        print_line(monotonic_now_us());
        pthread_mutex_unlock(&progress.lock);
    }
    return unused;
}

/* Signals are for the threads that do the work. */
static void start_ticking(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, tick, NULL) == 0) {
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_show(size_t done, size_t count) {
    pthread_once(&progress.once, start_ticking);
    pthread_mutex_lock(&progress.lock);
    if (!progress.started_us) {
        progress.started_us = monotonic_now_us();
        progress.next_line_us = progress.started_us + FIRST_PLAIN_LINE_US;
    }
    progress.done = done;
    progress.count = count;
    pthread_mutex_unlock(&progress.lock);
}

void progress_note(const char *words) {
    pthread_mutex_lock(&progress.lock);
    snprintf(progress.note, sizeof progress.note, "; %s", words);
    pthread_mutex_unlock(&progress.lock);
}

void progress_clear(void) {
    pthread_mutex_lock(&progress.lock);
    if (progress.line_is_open) {
        dprintf(STDERR_FILENO, "\r\033[K");
    }
    progress.line_is_open = false;
    progress.started_us = 0;
    pthread_mutex_unlock(&progress.lock);
}
