/* Finds the program that is to be recorded and the tool that can do it, or says why there is none.
 */
#pragma once

#include <limits.h>

#include "decoder/arch/arch.h"
#include "decoder/base/error.h"

struct program {
    char path[PATH_MAX];
    const struct arch *arch;
    char tool[PATH_MAX];
    char emulator[PATH_MAX];  /* empty if this machine runs the tool itself */
    const char *library_root; /* where the emulator finds the program's libraries, or NULL */
};

/* `name` is looked up in PATH, as by a shell. */
bool program_find(struct program *program, const char *name, struct error *error);
