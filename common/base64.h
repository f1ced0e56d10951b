/* Base64 with padding (RFC 4648, section 4). */
#pragma once

#include "common/text.h"

void base64_add(const unsigned char *bytes, size_t count, struct text *out);
