/* Makes one call to RETRYLAB_URL. Linked statically, it is beyond libfaketime's reach. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    static const char body[] =
        "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}]}";
    const char *url = getenv("RETRYLAB_URL");
    const char *port = url ? strrchr(url, ':') : NULL;
    if (!port) {
        return 1;
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port + 1, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
        return 1;
    }
    dprintf(connection, "POST /v1/chat/completions HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
            strlen(body), body);
    char reply[4096] = "";
    return read(connection, reply, sizeof reply - 1) <= 0 || !strstr(reply, " 200 ");
}
