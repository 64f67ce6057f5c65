/*
 * The folder of saved indexes, $XDG_CACHE_HOME/qbdtfs. Any number of processes may use it at once:
 * a file is written as a draft under a name of its own, and renamed when it is whole.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CACHE_FOLDER_BYTES ((uint64_t)1 << 30)
enum { CACHE_FOLDER_FILES = 1000, CACHE_NAME_BYTES = 48 };

/* Its descriptor, or -1 if it is missing and not to be made, or is not this user's alone. */
int cache_folder_open(bool make);

/* Opens the file `id` for reading, and marks it as just used. -1 if there is none. */
int cache_folder_read(int folder, uint64_t id);

struct draft {
    int folder, fd;
    uint64_t id;
    char name[CACHE_NAME_BYTES];
};

bool draft_open(struct draft *draft, int folder, uint64_t id);

/* Closes the draft, and makes it the file `id` if it is `whole`; otherwise removes it. */
void draft_close(struct draft *draft, bool whole);

/* Removes drafts whose writers died, then the least recently used files that pass the limits. */
void cache_folder_prune(int folder);
