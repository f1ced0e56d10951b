/* What this process knows of itself. */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

/* The program's file, with no links in its path, for the caller to free. NULL if it is gone. */
char *own_program_path(void);

#endif
