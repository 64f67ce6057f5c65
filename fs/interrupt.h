/* Whether the process behind a request still wants its answer. */
#pragma once

#include <stdbool.h>

/* A task's `interrupted`, for a requester that is a fuse_req_t. */
bool request_is_interrupted(void *request);
