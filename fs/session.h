/* Mounting through libfuse, and what to tell the user when that fails. */
#pragma once

#include "fs/operations.h"
#include "fs/options.h"

/* Mounts at the absolute `path`, before any thread starts. NULL once it has said why not. */
struct fuse_session *session_open(const struct command *command, const char *path,
                                  struct served *served);

/* Unmounts, if that is still to do. */
void session_close(struct fuse_session *session);
