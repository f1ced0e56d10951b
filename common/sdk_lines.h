/* The line that gives each official SDK `adaptive`, through the packages in packages/. */
#pragma once

#define PACKAGES_PAGE "docs/packages.md"

/* For the SDK that sends this User-Agent. NULL for any other client, and for NULL. */
const char *sdk_line(const char *user_agent);
