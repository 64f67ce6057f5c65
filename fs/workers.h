/*
 * The threads that take the kernel's requests. A request may wait for minutes, so a new thread
 * starts whenever the last free one is taken: there is always one to hear of an interrupt, or to
 * serve another file. libfuse's own loop stops at a fixed number, which differs between versions.
 */
#pragma once

#include "decoder/base/error.h"
#include "fs/libfuse.h"

struct workers;

struct workers *workers_start(struct fuse_session *session, struct error *error);

/* A descriptor that becomes readable once the kernel has ended the session. */
int workers_ended_fd(const struct workers *workers);

/* Waits for the requests under way, and frees the workers. */
void workers_stop(struct workers *workers);
