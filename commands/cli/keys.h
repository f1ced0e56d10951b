#pragma once

/* Every key of a scenario, by the path that --set takes. */
void list_keys(void);
