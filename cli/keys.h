#ifndef CLI_KEYS_H
#define CLI_KEYS_H

/* Every key of a scenario, by the path that --set takes. */
void list_keys(void);

#endif
