#include "common/parallel.h"

#include "common/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

struct team {
    const struct parallel *how;
    bool (*task)(void *context, size_t index, struct error *error);
    void *context;
    size_t count;
    pthread_mutex_t lock;
    size_t next;
    size_t done;
    size_t first_failed; /* `count` while all is well */
    struct error *error;
};

static void *work(void *argument) {
    struct team *team = argument;
    pthread_mutex_lock(&team->lock);
    while (team->next < team->first_failed) {
        size_t index = team->next++;
        struct error error;
        pthread_mutex_unlock(&team->lock);
        bool fine = team->task(team->context, index, &error);
        pthread_mutex_lock(&team->lock);
        if (!fine && index < team->first_failed) {
            team->first_failed = index;
            *team->error = error;
        }
        if (team->how->progress) {
            team->how->progress(++team->done, team->count);
        }
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

size_t usable_cores(void) {
#ifdef CPU_COUNT /* a container may be given only some of the cores */
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
#else
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
#endif
}

bool parallel_for(const struct parallel *how, size_t count,
                  bool (*task)(void *context, size_t index, struct error *error), void *context,
                  struct error *error) {
    struct team team = {.how = how,
                        .task = task,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .first_failed = count,
                        .error = error};
    size_t wanted = how->threads ? how->threads : usable_cores();
    pthread_t *helpers = allocate(wanted, sizeof *helpers);
    size_t started = 0;
    while (started + 1 < wanted && started + 1 < count &&
           pthread_create(&helpers[started], NULL, work, &team) == 0) {
        started++;
    }
    work(&team);
    for (size_t i = 0; i < started; i++) {
        pthread_join(helpers[i], NULL);
    }
    free(helpers);
    return team.first_failed == count;
}
