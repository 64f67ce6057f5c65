/* The answers to the kernel's requests. They run on any number of threads at once. */
#pragma once

#include <sys/types.h>

#include "fs/dirents.h"
#include "fs/inodes.h"
#include "fs/libfuse.h"
#include "views/tree.h"

/* The session's user data. */
struct served {
    struct tree *tree;
    struct inodes inodes;
    struct open_dirents open_dirents;
    uid_t owner;
    gid_t group;
    bool direct_io;
    atomic_bool stopping;        /* calls off the requests under way */
    int fault_fd;                /* for say_to() */
    _Atomic uint64_t last_fault; /* its hash */
};

extern const struct fuse_lowlevel_ops operations;

/* Tells the user of a fault, unless it is the last one over again. */
void served_log(struct served *served, const struct error *error);
