/* What this process knows of itself. */
#pragma once

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

/* The program's file, with no links in its path, for the caller to free. NULL if it is gone. */
char *own_program_path(void);
