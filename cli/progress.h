/* A line of progress on standard error, when that is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

void progress_show(size_t done, size_t count);
void progress_clear(void);

#endif
