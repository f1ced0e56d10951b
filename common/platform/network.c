#include "common/platform/network.h"

#include "common/platform/descriptors.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

bool is_loopback_host(const char *host) {
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && starts_with(host, "127."));
}

bool socket_can_open(void) {
    int descriptor = open_socket(AF_INET);
    return descriptor >= 0 && close(descriptor) == 0;
}

size_t socket_raise_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
#ifdef OPEN_MAX /* a Mac calls its hard limit infinite, and refuses that */
    limit.rlim_cur = limit.rlim_max < OPEN_MAX ? limit.rlim_max : OPEN_MAX;
#endif
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}
