/* The command line. The strings of a command point into argv, which parsing rewrites. */
#pragma once

#include "views/tree.h"

enum action {
    ACTION_MOUNT,
    ACTION_UNMOUNT,
    ACTION_CAT,
    ACTION_LIST,
    ACTION_CHECK,
    ACTION_RECORD,
    ACTION_CONVERT,
    ACTION_HELP,
    ACTION_VERSION,
};

enum { MAX_RECORDED_MODULES = 64 };

/* What --record is to record. */
struct record_request {
    const char *modules[MAX_RECORDED_MODULES];
    unsigned module_count;
    const char *function;
    uint64_t limit; /* in instructions; 0 for none */
    bool overwrite; /* also for --convert */
};

enum { MAX_SYMBOL_FILES = 256 };

struct command {
    enum action action;
    struct tree_options tree;
    const char *more_images[MAX_SYMBOL_FILES], *more_symbols[MAX_SYMBOL_FILES]; /* for `tree` */
    const char *mountpoint;
    char **paths; /* the operands after the trace: paths in it, a program and its arguments, or a
                     file to write */
    int path_count;
    struct record_request record;
    bool foreground, quiet, allow_other, direct_io;
};

extern const char command_help[];

/* Fills a zeroed command. False on wrong usage. */
bool command_parse(struct command *command, int argc, char **argv, struct error *error);
