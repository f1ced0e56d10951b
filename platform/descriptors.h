/* Opens descriptors that no child inherits. Each fails as its POSIX call does. */
#ifndef PLATFORM_DESCRIPTORS_H
#define PLATFORM_DESCRIPTORS_H

int open_pipe(int ends[2]);
int open_socket_pair(int ends[2]);

/* These two are TCP sockets that never block. */
int open_socket(int family);
int accept_socket(int listener);

#endif
