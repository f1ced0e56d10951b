#include "common/platform/descriptors.h"

#include "common/platform/system.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#if LINUX_CALLS
/* In one step, so that a child that another thread starts cannot come between. */
int open_pipe(int ends[2]) {
    return pipe2(ends, O_CLOEXEC);
}

int open_socket_pair(int ends[2]) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

int open_socket(int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int accept_socket(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
#else
static int mark_pair(int result, const int ends[2]) {
    for (int i = 0; result == 0 && i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    }
    return result;
}

static int mark_socket(int descriptor) {
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
    }
    return descriptor;
}

int open_pipe(int ends[2]) {
    return mark_pair(pipe(ends), ends);
}

int open_socket_pair(int ends[2]) {
    return mark_pair(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ends);
}

int open_socket(int family) {
    return mark_socket(socket(family, SOCK_STREAM, 0));
}

int accept_socket(int listener) {
    return mark_socket(accept(listener, NULL, NULL));
}
#endif
