/*
 * The process that the user started, while the daemon runs as its child. It copies what the daemon
 * writes to a pipe onto standard error, and ends when the daemon has succeeded or ended.
 */
#pragma once

#include "fs/say.h"

/* Bytes with a meaning of their own in the pipe. No escaped text holds them. */
enum launcher_news { NEWS_MOUNTED = 1, NEWS_SUCCEEDED = 2 };

/*
 * Forks. True in the daemon, with the pipe in `*fd`. False in the launcher, once its work is done,
 * with the command's exit status in `*status`.
 */
bool launcher_fork(int *fd, enum status *status);

void launcher_tell(int fd, enum launcher_news news);
