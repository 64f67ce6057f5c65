/*
 * The process in which the tool runs the program. Start it before any thread. From then on, the
 * signals that would end us are blocked, and are passed on to it while it runs.
 */
#pragma once

#include <signal.h>

#include "decoder/record/program.h"
#include "decoder/record/protocol.h"

struct child {
    struct shared_memory *shared;
    int socket;  /* to the tool */
    int log;     /* a file of Valgrind's own messages */
    int signals; /* a signalfd */
    sigset_t old_mask;
    pid_t pid;
    bool has_ended;
    int wait_status;
};

/* Makes the shared memory, for the caller to fill in. Close the child even if this fails. */
bool child_open(struct child *child, int *memory_id, struct error *error);

/* `command` is the program and its arguments. */
bool child_start(struct child *child, const struct program *program, char *const *command,
                 int memory_id, struct error *error);

/* Waits for the socket to be readable. False if that did not happen within about that time. */
bool child_poll(struct child *child, int milliseconds);

/* Hangs up on the tool, and waits for the program to end. */
void child_wait(struct child *child);

void child_close(struct child *child);
