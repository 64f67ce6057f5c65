/* Whether the process behind a request still wants its answer. */
#pragma once

#include <stdbool.h>

/* A task's `interrupted`, for an asker that is a fuse_req_t. */
bool asker_gave_up(void *request);
