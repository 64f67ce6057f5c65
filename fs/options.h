/* The command line. The strings of a command point into argv, which parsing rewrites. */
#pragma once

#include "views/tree.h"

enum action {
    ACTION_MOUNT,
    ACTION_UNMOUNT,
    ACTION_CAT,
    ACTION_LIST,
    ACTION_CHECK,
    ACTION_HELP,
    ACTION_VERSION,
};

struct command {
    enum action action;
    struct tree_options tree;
    const char *mountpoint;
    char **paths; /* for --cat and --ls */
    int path_count;
    bool foreground, quiet, allow_other, direct_io;
};

extern const char command_help[];

/* Fills a zeroed command. False on wrong usage. */
bool command_parse(struct command *command, int argc, char **argv, struct error *error);
