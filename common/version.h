#pragma once

#define RETRYLAB_VERSION "0.2.0"

/* The `format` of the result JSON. */
enum { RESULT_FORMAT = 1 };
