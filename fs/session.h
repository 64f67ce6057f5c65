/* Mounting through libfuse, and what to tell the user when that fails. */
#pragma once

#include "fs/operations.h"
#include "fs/options.h"

struct session {
    struct fuse_session *fuse;
    const char *path; /* absolute */
    dev_t device;     /* tells this mount from a later one on the same folder */
    int spare_fd;
};

/* Mounts on `session->path`, before any thread starts. False once it has said why not. */
bool session_open(struct session *session, const struct command *command, struct served *served);

/* Unmounts, if that is still to do. */
void session_close(struct session *session);
