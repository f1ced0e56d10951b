#include "strategies/host/stack.h"

#include "common/memory.h"
#include "common/units.h"
#include "strategies/registry.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The event loop catches a strategy whose answers never end a job. This catches one that does not
 * answer at all, or crashes: the program then exits with a line that names it. */

enum { PATIENCE_S = 5, MOST_THREADS = 2048, SIGNAL_STACK_BYTES = 32768 };

/* A guard's process state. `close` is given nothing else, so this has to name the strategy. */
struct guarded_process {
    const struct retrylab_strategy *strategy; /* NULL until it is first called */
    max_align_t state[];
};

/* A cache line each, since every thread writes to its own on every call. */
struct thread_watch {
    _Alignas(64) _Atomic(const char *) running; /* the strategy's name, while it has the thread */
    atomic_bool taken;
    atomic_ulong calls;
    unsigned long calls_seen;
    int stuck_s;
};

static pthread_key_t release_key;
static struct thread_watch watches[MOST_THREADS];
static _Thread_local struct thread_watch *own_watch;

/* Runs in a signal handler, perhaps over a broken heap, and perhaps in several threads at once. */
static void quit(const char *name, const char *what) {
    static atomic_flag quitting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&quitting)) {
        pause();
    }
    const char *const parts[] = {"retrylab: strategy \"", name, "\" ", what, "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) {
            break;
        }
    }
    _Exit(EXIT_BAD_INPUT);
}

static void *patrol(void *unused) {
    for (;;) {
        sleep(1);
        for (struct thread_watch *watch = watches; watch < watches + MOST_THREADS; watch++) {
            const char *name = watch->running;
            unsigned long calls = watch->calls;
            watch->stuck_s = name && calls == watch->calls_seen ? watch->stuck_s + 1 : 0;
            watch->calls_seen = calls;
            if (watch->stuck_s >= PATIENCE_S) {
                quit(name, "never ends: it has not answered for 5 s");
            }
        }
    }
    return unused;
}

static void on_crash(int signal_number) {
    if (own_watch && own_watch->running) {
        quit(own_watch->running, "crashed");
    }
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void release(void *watch) {
    ((struct thread_watch *)watch)->taken = false;
}

static void start(void) {
    pthread_key_create(&release_key, release);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        sigaction(crashes[i], &action, NULL);
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, patrol, NULL) == 0) {
        pthread_detach(thread);
    }
}

/* A thread keeps its watch until it ends. It also gets a stack for signals, since endless recursion
 * leaves no room on its own for the handler. */
static void watch_thread(void) {
    own_watch = watches;
    while (atomic_exchange(&own_watch->taken, true) && own_watch + 1 < watches + MOST_THREADS) {
        own_watch++;
    }
    pthread_setspecific(release_key, own_watch);
    static _Thread_local char bytes[SIGNAL_STACK_BYTES];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE)) {
        sigaltstack(&(stack_t){.ss_sp = bytes, .ss_size = sizeof bytes}, NULL);
    }
}

static void begin_watch(const struct retrylab_strategy *strategy) {
    if (!own_watch) {
        watch_thread();
    }
    own_watch->calls++;
    own_watch->running = strategy->name;
}

/* A guard's `rules` are the strategy that it guards. */
static const struct retrylab_strategy *enter(struct retrylab_call *call) {
    const struct retrylab_strategy *strategy = call->rules;
    call->rules = strategy->rules;
    if (strategy->process_size) {
        struct guarded_process *process = call->process;
        process->strategy = strategy;
        call->process = process->state;
    }
    begin_watch(strategy);
    return strategy;
}

static struct retrylab_step leave(struct retrylab_step step) {
    own_watch->running = NULL;
    return step;
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct retrylab_call inner = *call;
    return leave(enter(&inner)->admit(&inner));
}

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct retrylab_call inner = *call;
    enter(&inner)->observe(&inner, reply);
    own_watch->running = NULL;
}

static struct retrylab_step retry(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply) {
    struct retrylab_call inner = *call;
    return leave(enter(&inner)->retry(&inner, reply));
}

static void close_process(void *state) {
    struct guarded_process *process = state;
    if (process->strategy) {
        begin_watch(process->strategy);
        process->strategy->close(process->state);
        own_watch->running = NULL;
    }
}

/* The same strategy, watched. It lasts as long as the program. */
static const struct retrylab_strategy *watchdog_guard(const struct retrylab_strategy *strategy) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    struct retrylab_strategy *guard = allocate(1, sizeof *guard);
    *guard = *strategy;
    guard->rules = strategy;
    guard->admit = strategy->admit ? admit : NULL;
    guard->observe = strategy->observe ? observe : NULL;
    guard->retry = strategy->retry ? retry : NULL;
    if (strategy->process_size) {
        guard->process_size += sizeof(struct guarded_process);
        guard->close = strategy->close ? close_process : NULL;
    }
    return guard;
}

/* Loading. */

enum { MOST_JOB_BYTES = 4096, MOST_PROCESS_BYTES = 1 << 24 };

static bool are_settings_valid(const struct retrylab_settings *settings) {
    const int64_t amounts[] = {
        settings->base_us,    settings->cap_us,      settings->max_elapsed_us,
        settings->timeout_us, settings->concurrency, settings->rpm,
        settings->tpm};
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        if (amounts[i] < 0 || amounts[i] > LONGEST_US) {
            return false;
        }
    }
    return settings->max_attempts >= 1 && settings->jitter >= 0 &&
           settings->jitter <= RETRYLAB_JITTER_FIFTH;
}

static bool add(const struct retrylab_strategy *strategy, struct error *error) {
    const char *name = strategy->name;
    if (!name || !*name || strlen(name) > 200 || !is_printable(name)) {
        return fail(error, "a strategy needs a printable name of up to 200 bytes");
    }
    if (registry_find(name)) {
        return fail(error, "there is a strategy \"%s\" already", name);
    }
    if (!are_settings_valid(&strategy->settings)) {
        return fail(
            error,
            "\"%s\": max_attempts must be at least 1, and no setting negative or over ten years",
            name);
    }
    if (strategy->job_size > MOST_JOB_BYTES || strategy->process_size > MOST_PROCESS_BYTES) {
        return fail(error, "\"%s\": state is limited to 4 KiB a job and 16 MiB a process", name);
    }
    return registry_add(watchdog_guard(strategy)) || fail(error, "too many strategies");
}

bool plugin_load(const char *path, struct error *error) {
    struct text file = {0};
    text_printf(&file, "%s%s", strchr(path, '/') ? "" : "./", path); /* never the search path */
    void *library = dlopen(file.data, RTLD_NOW | RTLD_LOCAL);
    text_free(&file);
    if (!library) {
        return fail(error, "--plugin: %s", dlerror());
    }
    const struct retrylab_plugin *plugin = dlsym(library, "retrylab_plugin");
    if (!plugin) {
        return fail(error, "%s: not a retrylab plug-in; it has no RETRYLAB_PLUGIN(...)", path);
    }
    if (plugin->version < 1 || plugin->version > RETRYLAB_INTERFACE_VERSION) {
        return fail(error,
                    "%s: built for interface version %d, but this retrylab has version %d; "
                    "rebuild it against this retrylab.h",
                    path, plugin->version, RETRYLAB_INTERFACE_VERSION);
    }
    for (const struct retrylab_strategy *const *each = plugin->strategies; *each; each++) {
        if (!add(*each, error)) {
            return fail_at(error, "%s", path);
        }
    }
    return true;
}
