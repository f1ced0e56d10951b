/* Opens descriptors that no child inherits. Each fails as its POSIX call does. */
#pragma once

int open_pipe(int ends[2]);
int open_socket_pair(int ends[2]);

/* These two are TCP sockets that never block. */
int open_socket(int family);
int accept_socket(int listener);
