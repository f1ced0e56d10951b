/* The line that gives each official SDK `adaptive`, through the packages in packages/. */
#ifndef COMMON_SDK_LINES_H
#define COMMON_SDK_LINES_H

#define PACKAGES_PAGE "docs/packages.md"

/* For the SDK that sends this User-Agent. NULL for any other client, and for NULL. */
const char *sdk_line(const char *user_agent);

#endif
