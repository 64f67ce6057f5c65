/* Room on disk for what is too large for memory, and must not outlive the process. */
#pragma once

#include <stdbool.h>

/*
 * An open read-write file with no name, which is gone when closed: in the cache folder if
 * `may_use_cache`, else or failing that in $TMPDIR, /var/tmp or /tmp, else in memory. -1 if none.
 */
int temporary_file(bool may_use_cache);
