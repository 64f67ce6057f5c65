/* What --module and --function ask for, and which modules and symbols those names mean. */
#pragma once

#include "decoder/symbols/symbols.h"

struct selection {
    const char *const *modules; /* all are recorded if there are none */
    unsigned module_count;      /* at most 64 */
    const char *function;       /* or NULL */
    const char *program;        /* as the user named it */
};

/* A bit for each of `modules` that names the module at `path`. */
uint64_t selection_match_module(const struct selection *selection, const char *path, bool is_main);

/*
 * Finds the static addresses at which `function` starts in a module, whose `symbols` may be NULL.
 * Gives how many there are, up to `most`.
 */
unsigned selection_find_entries(const struct selection *selection, const char *path, bool is_main,
                                const struct symbols *symbols, uint64_t *entries, unsigned most);
