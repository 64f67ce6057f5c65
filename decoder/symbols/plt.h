/* Finds the stubs through which ELF code calls its imports, by their instructions. */
#pragma once

#include "decoder/symbols/catalog.h"

struct stub {
    uint64_t address, size;
    uint64_t slot; /* the address of the pointer that it jumps through */
};

/* Steps through what looks like a stub in `code`; `cursor` starts at 0. */
bool plt_next(const struct arch *arch, const struct code *code, uint64_t *cursor,
              struct stub *stub);
