#include "sim/engine/live/mock_thread.h"

#include "common/memory.h"
#include "common/platform/waiting.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define STOP_CHECK_US (20 * MILLISECOND_US)

struct mock_thread {
    struct mock *mock;
    pthread_t thread;
    atomic_bool stopping;
};

static void *serve(void *argument) {
    struct mock_thread *thread = argument;
    struct http_server *server = mock_server(thread->mock);
    while (!thread->stopping && !interrupted()) {
        wait_readable(http_server_descriptor(server),
                      smaller(STOP_CHECK_US, http_server_wait_us(server)));
        http_server_run(server);
    }
    return NULL;
}

struct mock_thread *mock_thread_start(const struct server_config *config, uint64_t seed,
                                      const struct paced_clock *clock, struct text *url,
                                      struct error *error) {
    struct mock_options options = {.mode = MOCK_LIVE, .clock = clock, .seed = seed};
    struct mock *mock = mock_start(config, &options, error);
    if (!mock) {
        return NULL;
    }
    text_add(url, http_server_url(mock_server(mock)));
    struct mock_thread *thread = allocate(1, sizeof *thread);
    thread->mock = mock;
    if (pthread_create(&thread->thread, NULL, serve, thread) != 0) {
        error_set(error, "cannot start a thread for the mock");
        mock_free(mock);
        free(thread);
        return NULL;
    }
    return thread;
}

void mock_thread_stop(struct mock_thread *thread) {
    if (thread) {
        thread->stopping = true;
        pthread_join(thread->thread, NULL);
        mock_free(thread->mock);
        free(thread);
    }
}
