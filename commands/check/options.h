#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FASTEST_SPEED = 60 };

struct check_options {
    const char *const *command;
    const char *service; /* a shell command for a program that `command` only triggers; or NULL */
    const char *before;  /* a shell command that clears the program's state; or NULL */
    int port;            /* 0: any */
    double speed;        /* the most */
    bool demands_speed;  /* the user gave it, so it is an error if it does not take */
    bool intercepts;
    int64_t max_attempts;
    int64_t max_wait_us;
    int64_t patience_us; /* for the first request, and again after it */
    const char *result_file;
    const char *reply_text;
    struct tool_use *tools;
    void (*progress)(size_t done, size_t count);
};
