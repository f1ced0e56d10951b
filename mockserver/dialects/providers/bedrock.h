/* The parts of Bedrock's dialect. */
#pragma once

#include "mockserver/dialects/dialect.h"

extern const struct api converse_api;
extern const struct framing aws_event_stream;

/* The name of the event with which a stream fails, in Messages too. */
#define FAILURE_EVENT "error"
