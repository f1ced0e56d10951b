/* Built for a later interface, so nothing after the version may be read. */
#include "../../include/retrylab.h"

const struct retrylab_plugin retrylab_plugin = {RETRYLAB_INTERFACE_VERSION + 1, NULL};
